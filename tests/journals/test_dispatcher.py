"""`answer` replies to any line with one message, and `complete` offers only what the user may type."""

from random import Random

import pytest
from support import random_play
from support.helpers import RULESETS

from campaign_journal.cli.app import run_program
from campaign_journal.journals import Journal, UsageError


@pytest.fixture
def journal(game):
    script = (
        "add Mira str=9 agi=7 wit=6\nadd Tor str=9 agi=7 wit=6\nnote --secret mimic\nadjust Mira str-1 --why poison"
    )
    return game("murdham", script).journal


@pytest.mark.parametrize("line", ["status", "sheet Mira", "log --all", "why Mira str", "stats", "rule"])
def test_answer_matches_command_line_output_for_each_audience(line, tmp_path, capsys):
    with Journal.create(tmp_path / "c.db", "T", "murdham") as journal:
        journal.play("add Mira str=9 agi=7 wit=6\nroll d20 --secret --for mimic\nadjust Mira str-1 --why mimic")
        for option, reader in (([], journal), (["--players"], journal.seat("Mira"))):
            assert run_program(["-j", str(tmp_path / "c.db"), *line.split(), *option]) == 0
            printed = capsys.readouterr().out
            assert printed == reader.answer(line) + "\n"
    assert not any(word in printed for word in ("mimic", "[4]", "d20"))


def test_help_lists_only_permitted_verbs(journal):
    seat, spectator = journal.seat("Mira"), journal.players_view()
    assert [
        ("amend" in item, "forage" in item, "sheet" in item)
        for item in (item.answer("help") for item in (journal, seat, spectator))
    ] == [
        (True, True, True),
        (False, True, True),
        (False, False, True),
    ]
    assert all(item in journal.answer("note --help") for item in ("--secret", "--as", "Example: note"))
    assert not any(item in seat.answer("help note") for item in ("--secret", "--as", "--force"))
    assert seat.answer("help undo") == "undo\n  Take back the last thing that you typed."
    assert "only read" in spectator.answer("forage")
    assert "command line" in journal.answer("export")


def test_completion_offers_only_permitted_words(journal):
    seat = journal.seat("Mira")
    assert (journal.complete("forage "), seat.complete("forage ")) == (["forage Mira", "forage Tor"], ["forage Mira"])
    assert seat.complete("give Mira t") == ["give Mira Tor"]
    assert (journal.complete("amend 4 -- fo"), seat.complete("amend 4 -- fo")) == (["amend 4 -- forage"], [])
    assert (journal.complete("note --sec"), seat.complete("note --sec")) == (["note --secret"], [])


def test_answer_escapes_player_text(journal):
    line = "note @everyone <@&12> ```\x1b[31m"
    assert not any(unsafe_text in journal.seat("Mira").answer(line) for unsafe_text in ("@everyone", "<@", "\x1b"))
    assert journal.answer("log", style="discord").count("```") == 2


@pytest.mark.parametrize("style", ["text", "discord"])
def test_long_answer_is_truncated_to_one_message(journal, style):
    journal.play([*(f"note {'🎲' * n}" for n in range(1, 90)), "note the end"])
    log, note = journal.answer("log", style=style), journal.answer(f"note start {'🎲' * 3000}", style=style)
    assert all(1500 < len(message.encode("utf-16-le")) / 2 <= 2000 and "left out" in message for message in (log, note))
    assert ("the end" in log, "start" in note) == (True, True)
    assert "left out" not in journal.answer("log", limit=None)


@pytest.mark.parametrize("ruleset", RULESETS)
def test_answer_accepts_random_lines(game, ruleset):
    rng = Random(5)
    journal = game(ruleset, random_play.generate_setup_script(ruleset, rng).split("\n", 1)[1]).journal
    edge_case_words = (
        "--",
        '"',
        "-h",
        "--all",
        "--session",
        "--who",
        "0",
        "-1",
        "Ash",
        ",",
        "\ud800",
        "\n",
        "=",
        "@",
        "",
    )
    for reader in (journal, journal.seat("Ash"), journal.players_view()):
        for verb in (*journal.verbs(), *journal.queries(), "help", "") * 2:
            line = " ".join([verb, *rng.sample(edge_case_words, rng.randint(0, 3))])
            assert reader.answer(line).encode(), line
            assert all(completion.startswith(line[:1].strip()) for completion in reader.complete(line))


@pytest.mark.parametrize("style", ["text", "discord"])
def test_answer_enforces_minimum_limit(journal, style):
    assert all(len(journal.answer(line, style=style, limit=50)) <= 50 for line in ("log", "sheet"))
    with pytest.raises(UsageError, match="at least 50"):
        journal.answer("note hi", style=style, limit=1)
