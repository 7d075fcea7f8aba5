"""The declarations that relate fields to one another, in a game other than 5e."""

import pytest
from support.helpers import build_adopt_line

from campaign_journal.domain.rule_files.diagnostics import RuleFileError

RULES = """
name = "delve"
[tables]
talent_stat.rows = { Climb = "str", "Pick Locks" = "dex" }
die_of.rows = { thief = 6, mage = 4 }
weapon_of.rows = { thief = "dagger", mage = "staff" }
spells_by.rows = { mage = { 1-2 = 1, "3+" = 4 } }
rank_at.rows = { 1-2 = { mage = 1 }, "3+" = { mage = 2 } }
[fields]
"{key}" = { each = ["str", "dex"], default = 9 }
class = { kind = "text" }
level = { default = 1, min = 1, max = 9 }
classes = { kind = "items", total = "level", first = "class" }
weapon = { kind = "text", follows = "@weapon_of.{class}" }
hit_dice = { max = "@level", default = "max", die_per = "classes", die_size = "@die_of.{item}" }
talents = { kind = "list", choices = ["@talent_stat"], item_field = "{item}_roll" }
"{key}_roll" = { each = ["@talent_stat"], on_demand = true, formula = "@{row} / 3 + 2 * @talents.{key}" }
"""


def start_game(game, extra_fields=""):
    return game("freeform").play(build_adopt_line(RULES + extra_fields))


def test_related_fields_follow_changes(game):
    start_game(game).play("""
        add A classes=thief:2,mage dex=12 talents=pick_locks
        expect A level=3 weapon=dagger pick_locks_roll=6 climb_roll=3
        adjust A hit_dice-1 dex+3
        expect A "hit_dice_sizes=1d6 + 1d4" pick_locks_roll=7
        adjust A classes-thief:2
        expect A class=mage level=1 weapon=staff
    """)


@pytest.mark.parametrize(
    ("declaration", "before", "after"),
    [
        ('x = { follows = "@spells_by.{class}.{level}" }', 1, 4),
        ('x = { on_demand = true, formula = "@spells_by.{class}.{level}" }', 1, 4),
        ('x = { formula = "@rank_at.{level}.{class}" }', 1, 2),
    ],
)
def test_field_reads_table_with_two_placeholder_keys(game, declaration, before, after):
    start_game(game, declaration).play(f"""
        add A class=mage level=2
        expect A x={before}
        adjust A level+1
        expect A x={after}
        adjust A class=thief
        expect A x=0
    """)


def test_following_text_keeps_assigned_value(game):
    start_game(game).play("add A class=thief weapon=bow\nadjust A class=mage\nexpect A weapon=bow classes=mage")


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ('x = { each = ["a", "b"] }', "Put {key} in the name"),
        ("x = { on_demand = true }", "goes with formula"),
        ('x = { on_demand = true, formula = "@climb_roll" }', "not climb_roll"),
        ('x = { on_demand = true, formula = "@hit_dice.next" }', "not hit_dice.next"),
        ('x = { follows = "@x" }', "its own field"),
        ('x = { kind = "text", follows = "dagger" }', "row of a table"),
        ('x = { kind = "items", total = "levl", first = "class" }', "Did you mean level?"),
        ('x = { kind = "items", total = "level" }', "goes with first"),
        ('x = { max = "@level", die_per = "class", die_size = "6" }', "no items field"),
        ('x = { kind = "list", choices = ["a"], item_field = "{item}_roll" }', '"a_roll"'),
        ("\n".join(f'"{name}{{key}}" = {{ each = {[*range(100)]} }}' for name in "xy"), "limit of 200 fields"),
    ],
)
def test_invalid_relation_is_reported(game, declaration, cause):
    with pytest.raises(RuleFileError) as caught:
        start_game(game, declaration)
    assert cause in str(caught.value)
