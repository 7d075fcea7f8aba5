PYTHON ?= python3
PACKAGES = cli domain journals projections server
BENCHMARKS = realistic interfaces rule_files murdham_skills reads memory prompt corrections gear importing publishing server seats bot club_night

.PHONY: demo test lint bench reference freeze

demo: .venv-demo/ready
	@.venv-demo/bin/campaign demo

test: .venv/ready
	.venv/bin/pytest -n auto --dist=worksteal

lint: .venv/ready build/links
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PYTHONPATH=build/links .venv/bin/lint-imports

bench: .venv/ready
	.venv/bin/python benchmarks/run.py $(SIZES)
	set -e; for name in $(BENCHMARKS); do .venv/bin/python benchmarks/$$name.py; done

reference freeze: .venv/ready
	PYTHONPATH=tests .venv/bin/python -m support.$@
	PYTHONPATH=tests .venv/bin/python -m support.stored_names
	.venv/bin/campaign check-rules --schema > docs/rule-file.schema.json

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@

# The checkers find packages by directory, so they get the layout that the wheel has.
build/links:
	mkdir -p $@/campaign_journal
	for package in $(PACKAGES); do ln -s ../../../$$package $@/campaign_journal/$$package; done
