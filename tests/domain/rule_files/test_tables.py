"""Tables whose rows hold dice, and tables with two keys."""

import pytest
from support.helpers import build_adopt_line

RULES = """
name = "delve"
[fields]
class = { kind = "text" }
level = { default = 1 }
fear = {}
attack = { formula = "@attacks.{class}.{level}" }
hit_die = { formula = "@classes.{class}.hit_die" }
slots2 = { formula = "@slots.{level}.2" }
[tables]
crypt.rows = ["{d8} acolytes", "a ghoul with {2d6*100} silver and {d4} keys", "a sign: {keep out}"]
attacks.rows = { fighter = { 1-3 = 0, 4-6 = 2, "7+" = 5 }, "Magic User" = [0, 0, 1] }
classes.rows = { fighter = { hit_die = 8, motto = "Onward" }, "Magic User" = { hit_die = 4 } }
slots.rows = [[1, 0], [2, 0], [2, 1]]
encounters.rows = { forest = ["{d6+@party_size} wolves", "a bear"], marsh = ["fog"] }
depths.rows = { 1-2 = ["rats"], "3+" = ["{d4} trolls"] }
[procedures.delve]
steps = [{ table = "crypt" }, { if = "@result.acolytes", adjust = "fear+1", say = "{who} meets {result}." }]
[procedures.wander]
arguments.TERRAIN = { choices = ["forest", "marsh"] }
steps = [{ for = "party", table = "encounters.{terrain}", say = "They meet {result}." }]
[procedures.descend]
who = "NAME"
steps = [{ table = "depths.{level}", say = "{classes.fighter.motto}: {result}." }]
"""


@pytest.fixture
def delve(game):
    campaign = game("freeform", "")
    campaign.journal.run(build_adopt_line(RULES))
    return campaign.play('add Ash class=fighter level=4\nadd Bo class="magic user" level=9\nadd Cy class=bard')


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("roll-on crypt --dice 1,5", "5 acolytes."),
        ("roll-on crypt --dice 2,6,6,3", "a ghoul with 1,200 silver and 3 keys."),
        ("roll-on crypt --dice 3", "a sign: {keep out}."),
        ("roll-on encounters.marsh --dice 1", "fog."),
        ("wander forest --dice 1,2", "They meet 5 wolves."),
        ("descend Bo --dice 1,3", "Onward: 3 trolls."),
        ("descend Cy --dice 1", "Onward: rats."),
    ],
)
def test_rolled_row_has_totals_in_place_of_dice(delve, line, expected):
    assert expected in delve.run_and_render(line)


def test_result_matches_row_without_its_dice(delve):
    delve.play("delve --dice 1,7,3,3\nexpect Ash fear=1\nexpect Bo fear=0")


def test_formula_looks_up_two_keys(delve):
    delve.play("""
        expect Ash attack=2 hit_die=8 slots2=1
        expect Bo attack=1 hit_die=4
        expect Cy attack=0 hit_die=0 slots2=0
        adjust Ash level=12
        adjust Cy class=fighter
        expect Ash attack=5
        expect Cy hit_die=8
    """)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("@attacks.{class}.{level}", "@attacks.{class}", "has two keys"),
        ("@attacks.{class}.{level}", "@attacks.figher.1", "Did you mean fighter?"),
        ("{class}.hit_die", "{class}.hit_dye", "Did you mean hit_die?"),
        ("4-6 = 2", "5-6 = 2", "No row has 4."),
        ('marsh = ["fog"]', 'marsh = "fog"', "Other rows have a second key"),
        ("{d8} acolytes", "{d8+} acolytes", "is not a formula"),
        ("encounters.{terrain}", "encounters", "no table to roll on"),
    ],
)
def test_invalid_table_is_diagnosed(delve, old, new, cause):
    delve.assert_refused(build_adopt_line(RULES.replace(old, new)), cause)
