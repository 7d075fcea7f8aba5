"""Classifying a line as help, a query or a write."""

import pytest

from campaign_journal.cli.app import run_program
from campaign_journal.journals.parsing.parser import tokenize_line
from campaign_journal.journals.parsing.queries import HouseRules, Sheet
from campaign_journal.journals.parsing.requests import HelpRequest, QueryRequest, WriteRequest, parse_request


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", HelpRequest([])),
        ("?", HelpRequest([])),
        ("HELP log", HelpRequest(["log"])),
        ("forage -h Mira", HelpRequest(["forage", "Mira"])),
        ("sheet Mira --help", HelpRequest(["sheet", "Mira"])),
        ("Sheet Mira --json", QueryRequest(Sheet(names=("Mira",)), as_json=True)),
        ("rule --players", QueryRequest(HouseRules(players=True))),
        ("rule share=no", WriteRequest(["rule", "share=no"])),
        ("note help", WriteRequest(["note", "help"])),
        ("note -- --help", WriteRequest(["note", "--", "--help"])),
    ],
)
def test_parse_request_classifies_line(line, expected):
    request = parse_request(tokenize_line(line))
    assert (type(request), request) == (type(expected), expected)


@pytest.mark.parametrize("words", [[], ["log"], ["note"], ["export"]])
def test_command_line_help_verb_matches_help_option(words, tmp_path, capsys):
    location = ["-j", str(tmp_path / "missing.db")]
    assert run_program([*location, *words, "--help"]) == 0
    expected = capsys.readouterr().out
    assert run_program([*location, "help", *words]) == 0
    assert capsys.readouterr().out == expected
