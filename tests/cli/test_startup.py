"""What a one-shot command imports, which decides how long it takes, and how its process ends."""

import subprocess
import sys

import pytest

from campaign_journal.journals import Journal

UNUSED_MODULES = {
    *("PIL", "chardet", "difflib", "email.parser", "fastapi", "jinja2", "logging", "markdown_it"),
    *("prompt_toolkit", "psycopg", "rich", "tomli"),
    *(
        f"campaign_journal.{name}"
        for name in (
            *("domain.rule_files.checker", "domain.sunder", "journals.export", "journals.importers", "journals.seat"),
            *("journals.parsing.completion", "journals.storage.migrations", "projections.recap", "server"),
        )
    ),
}
QUERY_MODULE = "campaign_journal.journals.parsing.query"
CORRECTION_MODULE = "campaign_journal.domain.corrections.propagation"
LIST_IMPORTS_PROGRAM = """
import sys
from campaign_journal.cli.app import run_program
print(max(run_program(["-j", sys.argv[1], *line.split()]) for line in sys.argv[2:]), *sys.modules)
"""


def run_main(setup_code, *arguments):
    """Run `setup_code` and then the program with `arguments`, in a new process."""
    code = f"import atexit, sys\nfrom campaign_journal.cli import app, main\n{setup_code}\nmain()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("game", ["murdham", "5e"])
@pytest.mark.parametrize(
    ("lines", "unused_module"),
    [(["adjust Mira gear+rope", "undo"], QUERY_MODULE), (["status", "sheet"], CORRECTION_MODULE)],
    ids=["writes", "queries"],
)
def test_one_shot_command_imports_no_unused_module(tmp_path, game, lines, unused_module):
    with Journal.create(tmp_path / "campaign.db", "Test", game) as journal:
        journal.run("add Mira str=9 agi=6 wit=7" if game == "murdham" else "add Mira hp=10")
        journal.run("adjust Mira gear+torch")
    command = [sys.executable, "-c", LIST_IMPORTS_PROGRAM, tmp_path / "campaign.db", *lines]
    exit_code, *modules = subprocess.check_output(command).decode().splitlines()[-1].split()
    assert (exit_code, {*UNUSED_MODULES, unused_module}.intersection(modules)) == ("0", set())


def test_exit_runs_exit_handlers_and_flushes_their_output():
    process = run_main("app.run_program = lambda _: atexit.register(print, 'closed', end='') and 3")
    assert (process.returncode, process.stdout) == (3, "closed")


def test_exit_after_unhandled_exception_prints_traceback():
    process = run_main("app.run_program = lambda _: 1 / 0")
    assert (process.returncode, "ZeroDivisionError" in process.stderr) == (1, True)
