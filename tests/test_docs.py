"""Runs each documentation page's examples, in order, in an empty directory.

A `console` block holds `$ campaign` lines and what they print, where `...` matches anything. A `python` block is
run, and a `text` block right after it is what it prints. `<!-- file: NAME -->` saves the block that follows, and
`<!-- file: NAME, continued -->` adds it to the end.
"""

import re
import shlex
import subprocess
import sys
from pkgutil import resolve_name

import pytest
from support.helpers import ROOT
from support.reference import REFERENCE_PATH, generate_reference

from campaign_journal.cli.app import run_program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES_TESTED_SEPARATELY = (
    "server.md",
    "postgresql.md",
    "adding-a-ruleset.md",
)  # They need a server, or a package installed.
CODE_BLOCK = re.compile(
    r"^(?:<!-- file: (\S+|\S+, continued) -->\n)?```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M
)
CONSOLE_COMMAND = re.compile(r"^\$ campaign (.*)\n((?:(?!\$ ).*\n)*)", re.M)
PAGES_WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.name not in PAGES_TESTED_SEPARATELY and re.search("^```(console|python)", page.read_text("utf-8"), re.M)
]


def assert_output_matches(expected, actual):
    """Assert that `actual` matches `expected`, in which `...` matches any text."""
    lines = (
        r"(?:.*\n)*?" if line == "...\n" else re.escape(line).replace(r"\.\.\.", ".*")
        for line in expected.splitlines(True)
    )
    if not re.fullmatch("".join(lines), actual):
        assert actual == expected


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_documented_examples_print_documented_output(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAMPAIGN_JOURNAL", raising=False)
    monkeypatch.setenv("CAMPAIGN_USER", "gm")
    namespace = {}
    for file, language, code, output in CODE_BLOCK.findall(page.read_text("utf-8")):
        if file:
            name, _, continued = file.partition(", ")
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            with (tmp_path / name).open("a" if continued else "w", encoding="utf-8") as output_file:
                output_file.write(code)
        elif language == "python":
            exec(code, namespace)
            assert_output_matches(output, capsys.readouterr().out)
        elif language == "console":
            for line, expected in CONSOLE_COMMAND.findall(code):
                status = run_program(shlex.split(line))
                out, err = capsys.readouterr()
                assert not (status and expected == "...\n"), err
                assert_output_matches(expected, out + err)


def test_documented_game_package_installs_and_plays(shell, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    blocks = CODE_BLOCK.findall((ROOT / "docs/adding-a-ruleset.md").read_text("utf-8"))
    for file, _, code, _ in blocks:
        if file:
            (source / file).write_text(code, encoding="utf-8")
    install = ["install", "--no-index", "--no-build-isolation", "--no-compile", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    environment = {"PYTHONPATH": str(site)}
    [session] = [code for _, language, code, _ in blocks if language == "console"]
    for line, expected in CONSOLE_COMMAND.findall(session):
        assert_output_matches(expected, shell.run_in_subprocess(*shlex.split(line), env=environment))
    assert "nothing bites" in shell.run_in_subprocess("recap", env=environment)

    for line in ("log", "fish Mira"):
        assert "campaign-angling" in shell(*line.split(), code=3)
    assert len(shell("export", "--format", "jsonl").splitlines()) == 4

    game = site / "angling.py"
    game.write_text(game.read_text("utf-8").replace("@sentences.tells(CatchLanded)", ""), encoding="utf-8")
    assert "has no sentence for CatchLanded" in shell.run_in_subprocess("fish", "Mira", env=environment, code=3)
    assert len(shell("export", "--format", "jsonl").splitlines()) == 4


def test_command_reference_is_current():
    assert REFERENCE_PATH.read_text("utf-8") == "\n".join(generate_reference()), "Run: make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_resolve_and_readme_links_to_page(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", page.read_text("utf-8")), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_name_existing_headings(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
    assert [
        f"{path}#{anchor}" for path, anchor in links if anchor not in list_anchors(page.parent / (path or page.name))
    ] == []


def test_every_name_in_api_page_exists():
    rows = re.findall(r"^\| `(\S+)` \| (.*?) \|", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    names = [(owner, name) for owner, cell in rows for name in re.findall(r"`(\w+)`", cell)]
    assert len(names) > 100
    assert [
        (owner, name) for owner, name in names if not hasattr(resolve_name(f"campaign_journal.{owner}"), name)
    ] == []
