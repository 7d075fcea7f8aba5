import json
import re
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import SHARED_DIRECTORY, requires_shared_directory

from campaign_journal.domain.dice.expression import MAX_DICE, evaluate_formula, validate_formula
from campaign_journal.domain.dice.faces import MAX_DICE_PER_ENTRY, DiceSource, Die
from campaign_journal.domain.dice.formatter import format_formula
from campaign_journal.domain.dice.parser import parse_formula
from campaign_journal.domain.dice.tree import contains_dice, find_references
from campaign_journal.domain.events import DiceRolled, validate_event
from campaign_journal.domain.state import State
from campaign_journal.journals import Refusal

SHEET = {"level": 3, "hit_die": 8, "str_mod": -1, "nerve.die": 6}


def roll_with_faces(formula, *faces, logic=False):
    left = list(faces)
    result = evaluate_formula(formula, lambda sides: left.pop(0), SHEET.__getitem__, logic)
    assert left == []
    return result


@pytest.mark.parametrize(
    ("formula", "faces", "total", "dropped"),
    [
        ("(2d6 + 3) * 2", (1, 2), 12, ()),
        ("3d6/2", (6, 5, 4), 7, ()),
        ("10 - 7/2", (), 7, ()),
        ("(7 - 10)/2", (), -2, ()),
        ("ceil(d6/2) + round(5/2) + floor(5/2) + abs(-1)", (3,), 8, ()),
        ("1.5 * d6", (3,), 4, ()),
        ("1d20 +  - 2 + + -1", (9,), 6, ()),
        ("2D6 × 10 − 1", (1, 2), 29, ()),
        ("max(1, d4 - 3)", (2,), 1, (0,)),
        ("min(d20, d20)", (20, 3), 3, (0,)),
        ("2d20kl", (20, 3), 3, (0,)),
        ("1d20adv+5", (3, 17), 22, (0,)),
        ("1d20adv2", (3, 17, 9), 17, (0, 2)),
        ("1d20dis", (3, 17), 3, (1,)),
        ("2d6adv", (6, 1, 4, 4), 8, (0, 1)),
        ("1d4+1d20+5 adv", (2, 3, 17), 24, (1,)),
        ("1d20ro1 DIS", (1, 9, 12), 9, (0, 2)),
        ("2d6mi2", (1, 5), 7, ()),
        ("2d6ma5", (6, 4), 9, ()),
        ("2d6e6", (6, 2, 6, 1), 15, ()),
        ("2d6e>5", (5, 6, 3), 14, ()),
        ("4d6pl1", (3, 1, 4, 5), 12, (1,)),
        ("4d6ph1", (3, 1, 4, 5), 8, (3,)),
        ("ceil(7//2) + 1//2 + 0d0", (), 3, ()),
        ("4d6d1", (3, 1, 4, 5), 12, (1,)),
        ("4d6dh1s", (3, 1, 4, 5), 8, (3,)),
        ("{d8!,d6!}kh", (5, 6, 2), 8, (0,)),
        ("{1d8x[Fighting]}kh", (8, 2), 10, ()),
        ("{(2 * 1d6[fire])[hot], 4[cold]}", (3,), 10, ()),
        ("2d6ro<2", (2, 5, 1), 6, (0,)),
        ("2d6r<=2", (2, 1, 1, 6), 7, (0, 1)),
        ("2d20r1=1kh", (1, 1, 7), 7, (0, 1)),
        ("d6rr<3", (2, 1, 3), 3, (0, 1)),
        ("2d6min3", (1, 5), 8, ()),
        ("2d6max3", (1, 5), 4, ()),
        ("2d6!kh", (6, 3, 2), 6, (1, 2)),
        ("2d6!!kh", (6, 3, 2), 9, (2,)),
        ("d6!p", (6, 6, 1), 11, ()),
        ("d6!>5", (5, 6, 1), 12, ()),
        ("d6x>5", (5,), 5, ()),
        ("d6xo", (6, 6), 12, ()),
        ("d10x=10", (10, 3), 13, ()),
        ("3d6>4", (3, 4, 5), 2, ()),
        ("3d10cs>=8df=1", (8, 1, 10), 1, ()),
        ("3d10>8f1", (8, 1, 1), -1, ()),
        ("{d20+5,d20}>10", (5, 9), 1, ()),
        ("3d6cs>=4df", (6, 2, 1), -1, ()),
        ("3d6df=1 + 3d6sf<3", (6, 2, 1, 6, 2, 1), 10, ()),
        ("3d6even + 2d6odd", (6, 2, 1, 3, 4), 3, ()),
        ("3d6ms>10 + 2d6ms<=9", (6, 2, 4, 3, 1), 7, ()),
        ("3d6xo1=6", (6, 6, 1, 6), 19, ()),
        ("{2d6,d8}cs>7 + 2d10xcs>7", (4, 3, 8, 10, 7, 8), 3, ()),
        ("[hit] d20 + [str]3", (9,), 12, ()),
        ("2d6kh1!", (6, 3, 2), 6, (1, 2)),
        ("2d10>8!", (10, 3, 8), 2, ()),
        ("{d20 + 4} * (1dc[unseen])", (14, 1), 18, ()),
        ("d66", (3, 5), 35, ()),
        ("d(66)", (50,), 50, ()),
        ("d% + 4dF", (100, -1, -1, 0, 1), 99, ()),
        ("d8 + 0d6", (2,), 2, ()),
        ("(@level - 1)d@hit_die + @STR_MOD", (8, 7), 14, ()),
        ("d@nerve.die", (6,), 6, ()),
    ],
)
def test_formula_result_has_expected_total_and_dropped_dice(formula, faces, total, dropped):
    result = roll_with_faces(formula, *faces)
    assert (result.total, result.dropped) == (total, dropped)
    assert roll_with_faces(format_formula(parse_formula(formula)), *faces) == result


@pytest.mark.parametrize(
    ("formula", "spellings"),
    [
        ("1d10x10", ["1d10*10", "1d10x=10"]),
        ("4d6r1", ["4d6ro1", "4d6rr1"]),
        ("2d6r<3", ["2d6ro<=2", "2d6rr<=3"]),
        ("5d10cs>7", ["5d10cs>=8", "5d10"]),
        ("5d10cs10", ["5d10=10", "5d10"]),
        ("{4d6}kh3", ["4d6kh3", "{2d6,2d6}kh"]),
        ("d100=73", ["d100", "{d100}=73"]),
        ("d666", ["d6*100+d66", "d(666)"]),
    ],
)
def test_ambiguous_formula_error_suggests_valid_alternatives(formula, spellings):
    with pytest.raises(Refusal, match="two readings") as refusal:
        validate_formula(formula)
    for spelling in spellings:
        assert re.search(rf" {re.escape(spelling)}(\.? |$)", str(refusal.value))
        validate_formula(spelling)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("(" * 5000 + "1" + ")" * 4999, "20 levels"),
        ("d6" + "min1" * 30, "20 modifiers"),
        ("d6rr<=6", "1,000 dice"),
        ("d6!!>1", "1,000 dice"),
        ("(1000d6)d6", "1,000 dice"),
        ("1000000*1000000*0", "limit"),
        ("d0", "at least one side"),
        ("2d6+3 adv", "needs a 1d20"),
        ("1d20adv dis", "one adv or dis"),
        ("(d6adv9)d6adv9", "one adv or dis"),
        ("{d20,d10}adv", "A pool cannot"),
        ("2d6d8", "put a + between"),
        ("d6/0", "zero"),
        ("(-1)d6", "-1 dice"),
        ("3d6 x 10", "To multiply"),
        ("4d6kh3x", "put x first"),
        ("d10!9!10", "! twice"),
        ("3d6df", "count those first"),
        ("{2d10[fire],1d4[fire,persistent]}", "roll that part alone"),
        ("2d6 + 3 > 4", "goes wrong at"),
        ("d20+@str", "--by"),
    ],
)
def test_invalid_formula_error_names_cause(formula, words):
    with pytest.raises(Refusal, match=re.escape(words)):
        evaluate_formula(formula, lambda sides: 1)


def test_logic_operators_short_circuit():
    assert roll_with_faces("3d6>10 and not @level = 4", 6, 4, 1, logic=True).total == 1
    assert roll_with_faces("d20!=1 or d6 > 3", 2, logic=True).total == 1
    assert roll_with_faces("if(@level >= 5, 2d6, d6) + @level % 2", 4, logic=True).total == 5


def test_tree_lists_references():
    assert find_references(parse_formula("if(@a, (@b.c)d6, 1)", allow_logic=True)) == {"a", "b.c"}


@pytest.mark.parametrize(("formula", "expected"), [("@d6 + 1[d6]", False), ("max(1, -d6)", True), ("{1, dF}kh", True)])
def test_tree_detects_dice(formula, expected):
    assert contains_dice(parse_formula(formula)) is expected


@pytest.mark.parametrize("formula", ["not 1.50 < -(2 + @a) * 3 or if(@b, d%, 0) and 1", "d(1)! + (@a)d(66) + d66"])
def test_formatted_logic_parses_to_same_tree(formula):
    tree = parse_formula(formula, allow_logic=True)
    assert repr(parse_formula(format_formula(tree), allow_logic=True)) == repr(tree)


@pytest.mark.parametrize("targets", ["Mira", "party"])
def test_entry_past_dice_limit_is_refused(game, targets):
    table = game("freeform", "add Mira hp=1\nadd Tor hp=1")
    table.assert_refused(f"adjust {targets}{' hp+1000d6' * 11}", "10,000 dice in one entry")


def test_recorded_dice_past_limit_can_be_reused():
    recorded = [Die(None, "hp", 6, 3, False)] * (MAX_DICE_PER_ENTRY + 1)
    dice = DiceSource(State(), recorded=recorded)
    assert {dice.roll(None, "hp", 6) for _ in recorded} == {3}


PIECES = [*"0126(){},+-*/%!<>= x", "d6", "d20", "dF", "d", "kh", "ro", "rr", "cs", "f", "min", "max(", "ceil(", "if("]


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from([*PIECES, "[a]", "@level", " and ", "999", ".5"]), max_size=9).map("".join) | st.text(),
    st.booleans(),
)
def test_arbitrary_text_evaluates_within_limits_or_raises_refusal(formula, logic):
    with suppress(Refusal):
        result = evaluate_formula(formula, lambda sides: Random(sides).randint(1, max(1, sides)), lambda name: 3, logic)
        assert type(result.total) is int
        assert len(result.faces) <= MAX_DICE
        assert set(result.dropped) <= set(range(len(result.faces)))


def test_longest_flat_formula_does_not_recurse():
    assert roll_with_faces("1" + "+1" * 4999).total == 5000
    assert roll_with_faces("-" * 9998 + "1").total == 1


def test_format_1_roll_derives_counted_dice_from_formula():
    old = {"who": None, "speaker": "", "secret": False, "purpose": "", "faces": [[20, 20], [20, 3]], "total": 3}
    assert validate_event(DiceRolled(formula="2d20kl", **old)).counted_faces == [(20, 3)]
    assert validate_event(DiceRolled(formula="what they typed", **old)).counted_faces == [(20, 20), (20, 3)]


def test_roll_reads_sheet_fields(game):
    table = game("freeform", "add Vex dex=3")
    assert "Vex rolls d20+@dex: 7" in table.run_and_render("roll d20+@dex --by Vex --dice 4")
    table.assert_refused("roll d20+@dexx --by Vex", "Did you mean dex?")


def test_logged_roll_keeps_dropped_marks(game):
    table = game("freeform", "add Vex")
    assert table.journal.run("logged-roll --faces d20:20x,d20:3").events[0].counted_faces == [(20, 3)]
    assert "logged-roll --faces d20:20x,d20:3\n" in table.journal.export()


@requires_shared_directory
def test_foundry_formulas_match_foundry_totals():
    for row in map(json.loads, (SHARED_DIRECTORY / "logs/formulas.jsonl").read_text("utf-8").splitlines()):
        assert roll_with_faces(row["formula"], *row["faces"]).total == row["total"], row


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("adjust Tor hp+10/@speed", '"10/@speed" (hp) fails for Tor. That divides by zero: @speed is 0.'),
        ("adjust Tor hp+d@speed", '"d@speed" (hp) fails for Tor. A die has at least one side'),
        ("adjust Tor gear+arrow:d6/0", '"d6/0" (gear) fails for Tor.'),
        ("roll 6%(@speed*2) --by Tor", "fails for Tor. That divides by zero: @speed * 2 is 0."),
    ],
)
def test_failed_formula_error_names_character(game, line, expected):
    game("freeform", "add Tor hp=1 speed=0").assert_refused(line, expected)
