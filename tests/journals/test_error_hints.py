"""Errors carry their argument and typed hints, which each interface words in its own terms."""

import pytest

from campaign_journal.domain.hints import CommandHint, NameHint
from campaign_journal.journals import Journal, JournalError, Refusal

MURDHAM = "add Mira str=9 agi=7 wit=6\nadd Tor str=9 agi=7 wit=6\n"
WELL_RULES = """
title = "Wells"
[procedures.draw]
help = "Draw water."
example = "draw Ana"
who = "NAME"
players = true
steps = [{ refuse = "The well is dry.\\nTo move on: session" }]
"""


def catch_error(writer, line):
    with pytest.raises(JournalError) as caught:
        writer.run(line)
    return caught.value


def test_refusal_accepts_advice_as_text():
    refusal = Refusal("The well is dry.", advice="Dig deeper.")
    assert (refusal.cause, refusal.advice) == ("The well is dry.", "Dig deeper.")
    assert str(refusal) == "The well is dry.\nDig deeper."


@pytest.mark.parametrize(
    ("line", "argument"),
    [
        ("give Mira Nobody coins=1", "to"),
        ("check Mira luck", "ability"),
        ("undo x", "entry"),
        ("afflict Mira", "affliction"),
    ],
)
def test_error_names_argument_at_fault(game, line, argument):
    assert catch_error(game("murdham", MURDHAM).journal, line).argument == argument


def test_misspelled_name_gives_name_hint(game):
    error = catch_error(game("murdham", MURDHAM).journal, "away Mirra")
    assert error.hints == (NameHint("Mira", inline=True),)
    assert str(error) == 'No character is called "Mirra". Did you mean Mira?'


def test_only_overrulable_refusal_can_be_forced(game):
    journal = game("murdham", f"{MURDHAM}go Oakby --town").journal
    assert catch_error(journal, "forage Mira").can_force
    assert not catch_error(journal, "adjust Mira coins-999").can_force


def test_gm_error_includes_command_hint(game):
    error = catch_error(game("murdham", f"{MURDHAM}away Mira").journal, "forage Mira")
    assert error.hints == (CommandHint("back Mira", "To bring them in"),)


@pytest.mark.parametrize(
    ("rules", "script", "line", "gm_advice"),
    [
        ("murdham", f"{MURDHAM}go Oakby --town", "forage Mira", "--force"),
        ("murdham", f"{MURDHAM}away Mira", "forage Mira", "back Mira"),
        ("murdham", MURDHAM, "advance Mira --omen", "grant Mira"),
        ("murdham", MURDHAM, "adjust Mira xp+1", "track xp"),
        ("murdham", MURDHAM, "adjust Mira away=yes", "Use away"),
        ("murdham", MURDHAM, "forage Mira --zzz", "--force"),
        ("murdham", MURDHAM, "forage Mira --forc", "--force"),
        ("murdham", MURDHAM, "zzz", "campaign --help"),
        ("murdham", MURDHAM, "sesion", "session"),
    ],
)
def test_seat_gets_no_gm_only_advice(game, rules, script, line, gm_advice):
    journal = game(rules, script).journal
    gm_error, seat_error = catch_error(journal, line), catch_error(journal.seat("Mira"), line)
    assert seat_error.cause == gm_error.cause
    assert gm_advice in str(gm_error)
    assert gm_advice not in str(seat_error)
    assert gm_advice not in journal.seat("Mira").answer(line)


def test_rule_file_advice_for_gm_verb_is_hidden_from_seat(tmp_path):
    rules = tmp_path / "wells.toml"
    rules.write_text(WELL_RULES)
    with Journal.create(tmp_path / "campaign.db", "Wells", rules=str(rules)) as journal:
        journal.run("add Ana")
        assert str(catch_error(journal, "draw Ana")) == "The well is dry.\nTo move on: session"
        assert str(catch_error(journal.seat("Ana"), "draw Ana")) == "The well is dry.\nTo move on: ask the GM."


def test_chat_error_refers_to_help_verb(game):
    assert game("freeform").journal.answer("zzz").endswith("For the verbs, see: help")


def test_chat_quotes_user_text_unchanged(game):
    assert '"campaign --help"' in game("freeform").journal.answer('away "campaign --help"')


def test_verb_that_writes_nothing_is_not_treated_as_typo(game):
    journal = game("freeform").journal
    assert "expect" in str(catch_error(journal, "expcet"))
    assert "expect" not in str(catch_error(journal, "export"))
