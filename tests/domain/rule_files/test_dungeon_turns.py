"""A dungeon procedure as a rule file: torches, the party's effects, and encounters with numbers."""

import pytest
from support.helpers import build_adopt_line

RULES = """
name = "barrow"
[clock]
start = 8
units = { turn = "10m" }
[tables.monsters]
rows = ["{d6 + @party_size - 2 giant rat|giant rats} and {d4 ghoul|ghouls}", "silence"]
[fields]
light = { shared = true }
torch_count = { formula = "@gear.torch" }
skill = { default = 2 }
[procedures.light]
who = "NAME"
steps = [
  { if = "not @gear.torch", refuse = "{who} has no torch." },
  { adjust = "gear-torch" },
  { adjust = "light+1", duration = "6 turns", effect = "{who}'s torch" },
]
[procedures.camp]
who = "NAME"
steps = [{ go = "{who}'s camp", duration = "1 turn", effect = "Watch {+skill}" }]
[procedures.turn]
steps = [
  { for = "party", pass_minutes = 10, table = "monsters" },
  { if = "@result.giant_rats_and_ghouls", say = "They meet {result}." },
]
"""


@pytest.fixture
def barrow(game):
    return game("freeform", build_adopt_line(RULES) + "\nadd Ash gear=Torches:2\nadd Bo gear=torch")


def test_effect_and_place_names_accept_sentence_placeholders(barrow):
    barrow.play("camp Bo")
    status = barrow.journal.status()
    assert (status["place"], status["effects"]) == ("Bo's camp", {"Bo": ["Watch +2 (10 minutes left)"]})


def test_why_names_effect_of_step_without_sentence(barrow):
    barrow.play("light Bo")
    assert [*barrow.journal.why("Bo", "light")["changes"]][-1]["rule"] == "A change to light comes from Bo's torch."


def test_shared_effect_is_on_every_sheet_except_stash(barrow):
    barrow.play("add Cart --stash\nlight Bo")
    assert barrow.sheet("Ash")["in effect"] == barrow.sheet("Bo")["in effect"] == ["Bo's torch (1 hour left)"]
    assert "in effect" not in barrow.sheet("Cart")


def test_shared_effect_can_be_ended_through_any_character(barrow):
    barrow.play("light Bo")
    assert "Bo's torch ends." in barrow.journal.answer('adjust Ash --end "Bo\'s torch"')
    barrow.play("expect Bo light=0")


def test_plural_item_name_matches_singular_in_formula_and_removal(barrow):
    barrow.play("""
        expect Ash torch_count=2
        light Ash
        expect Ash gear=Torches torch_count=1
        give Bo Ash gear=torches
        expect Bo gear=
    """)


def test_both_forms_of_item_name_cannot_exceed_held_count(barrow):
    barrow.assert_refused("adjust Ash gear-torch:2,torches", "has only 2")


@pytest.mark.parametrize(
    ("dice", "expected"), [("1,1,3", "1 giant rat and 3 ghouls"), ("1,4,1", "4 giant rats and 1 ghoul")]
)
def test_row_noun_agrees_with_rolled_number(barrow, dice, expected):
    assert f"They meet {expected}." in barrow.journal.answer(f"turn --dice {dice}")


def test_log_lists_shared_change_under_end_of_effect(barrow):
    barrow.play("camp Ash\nlight Bo")
    assert "Bo's torch ends.\n    The party: light 1 → 0" in barrow.journal.answer("pass 1h")


def test_status_lists_shared_effect_once_after_its_starter_dies(barrow):
    barrow.play("light Bo\nadjust Bo dead=yes")
    assert barrow.journal.status()["effects"] == {"The party": ["Bo's torch (1 hour left)"]}
