"""A character's own resources: `track --recharge` and `--regain`."""

import pytest


@pytest.fixture
def party(game):
    return game("5e", "track wand --recharge dawn --regain d6+1\nadd Vex hp=9 wand=7\nadd Grom hp=9")


def test_resource_is_only_on_sheets_that_were_given_it(party):
    party.play("track rage --max 2 --recharge long-rest\nadjust party wand-1\nlong-rest")

    assert party.sheet("Vex")["wand"] == 6
    assert not {"wand", "max_wand", "rage"} & party.sheet("Grom").keys()


def test_overspending_is_refused(party):
    party.assert_refused("adjust Vex wand-8", "only 7")


def test_long_pass_rolls_at_each_dawn_until_full(party):
    party.play("adjust Vex wand=0\npass 21h59m\nexpect Vex wand=0\npass 30d --dice 1,2,6\nexpect Vex wand=7")

    changes = [*party.journal.why("Vex", "wand")["changes"]][-3:]
    assert [(change["time"], change["total"]) for change in changes] == [
        ("Day 2, 06:00", 2),
        ("Day 3, 06:00", 5),
        ("Day 4, 06:00", 7),
    ]


def test_resource_given_whole_keeps_its_maximum(party):
    party.play("adjust Vex wand-2").assert_refused("give Vex Grom wand=1", "wand=all")
    party.play("give Vex Grom wand=all\npass 1d --dice 6\nexpect Grom wand=7 max_wand=7\nexpect Vex wand=0")


@pytest.mark.parametrize(
    ("rules", "sheet", "word", "script"),
    [
        ("murdham", "str=9 agi=7 wit=6", "rest", "rest"),
        ("murdham", "str=9 agi=7 wit=6", "dawn", "watch explore\nwatch explore\nwatch explore"),
        ("sunder", "tier=1 marks=5 nerve=8 heart=8", "short-rest", "long-rest\nend-rest"),
        ("cairn", "str=9 dex=9 wil=9 hp=3", "dawn", "pass 3"),
    ],
)
def test_resource_recharges_in_every_game_with_clock(game, rules, sheet, word, script):
    campaign = game(rules, f"track charm --recharge {word}\nadd A {sheet} charm=3\nadjust A charm-2")

    assert campaign.play(script).sheet("A")["charm"] == 3


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("track ki --recharge dwan", "dawn"),
        ("track ki --recharge dawn --regain d6+@levle", "level"),
        ("track ki --recharge dawn --regain 0", "at least 1"),
        ("track ki --recharge dawn --regain d6 --secret", "secret"),
    ],
)
def test_invalid_resource_is_refused(party, line, fragment):
    party.assert_refused(line, fragment)
