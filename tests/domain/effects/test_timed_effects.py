"""Changes that end: `adjust --duration`, `--until` and `--end`, and the step keys of the same names."""

import pytest

from campaign_journal.journals.parsing.tokenizer import join_words

DUNGEON = """
name = "delve"
[clock]
start = 8
units = { turn = "10m" }
[fields]
hp = { own_max = true, default = 10 }
ac = { default = 10 }
str = { default = 10 }
bonus = { formula = "@str - 10" }
ward = {}
light = { shared = true }
hasted = { kind = "flag" }
form = { kind = "text" }
conditions = { kind = "list" }
[procedures.turn]
who = "nobody"
steps = [{ pass_minutes = 10 }]
[procedures.light]
who = "NAME"
steps = [{ adjust = "gear-torch" }, { adjust = "light+1", duration = "6 turns", effect = "The torch" }]
[procedures.haste]
who = "NAME"
arguments.TURNS = { min = 1, max = 9 }
steps = [{ adjust = "hasted=yes", duration = "{turns} turns" }]
[procedures.sleep]
steps = [{ recharge = ["sleep"], adjust = "hp=max" }, { for = "party", pass = 8 }]
[[day_ends]]
if = "@conditions.poisoned"
adjust = "hp-1"
"""


@pytest.fixture
def delve(game):
    return game("freeform", f"adopt {join_words(['--text', DUNGEON])}\nadd Ash gear=torch:3\nadd Bo")


SCRIPTS = {
    "ends_on_the_minute": "adjust Ash ac+2 --duration 1h\npass 59m\nexpect Ash ac=12\npass 1m\nexpect Ash ac=10",
    "stacked_bonuses": """
        adjust Ash ac+2 --duration 10m
        adjust Ash ac+3 --duration 20m
        adjust Ash ac+1
        turn
        expect Ash ac=14
        turn
        expect Ash ac=11""",
    "clamped_penalty": "adjust Ash ac+2 --duration 2h\nadjust Ash ac-50 --duration 1h\npass 1\nexpect Ash ac=12",
    "own_maximum": """
        adjust party max_hp+5 hp+5 --duration 1h
        adjust Ash hp-7
        pass 1
        expect Ash hp=8
        expect Bo hp=10""",
    "earlier_assignment_ends_first": """
        adjust Ash str=19 form=wolf hasted=yes conditions+blessed --duration 1h
        adjust Ash str=21 form=bear hasted=yes conditions+Blessed --duration 2h
        pass 1
        expect Ash str=21 bonus=11 form=bear hasted=yes conditions=blessed
        pass 1
        expect Ash str=10 bonus=0 form= hasted=no conditions=""",
    "later_assignment_ends_first": """
        adjust Ash str=19 form=wolf conditions+blessed --duration 2h
        adjust Ash str=21 form=bear conditions+blessed --duration 1h
        pass 1
        expect Ash str=19 form=wolf conditions=blessed""",
    "permanent_assignment_stays": """
        adjust Ash conditions+blind
        adjust Ash str=19 form=wolf conditions+blind,deaf --duration 1h
        adjust Ash str=15 form=toad conditions+deaf
        pass 1
        expect Ash str=15 form=toad conditions=blind,deaf""",
    "removed_item_returns": "adjust Ash gear-torch:2 --duration 1h\npass 1\nexpect Ash gear=torch:3",
    "lost_points_are_not_taken_twice": """
        adjust Ash ward+10 --duration 1h
        adjust Ash ward-7
        adjust Ash ward+4
        pass 1
        expect Ash ward=4""",
    "used_and_given_items": """
        adjust Ash gear+torch:5 --duration 1h
        adjust Ash gear-torch
        give Ash Bo gear=torch:2
        adjust Bo gear+torch
        pass 1
        expect Ash gear=torch:3
        expect Bo gear=torch""",
    "dead_and_absent": """
        adjust party ac+2 --duration 1h
        die Ash
        away Bo
        pass 1
        expect Ash ac=10 dead=yes
        expect Bo ac=10""",
    "ends_between_days": "adjust Ash conditions+poisoned --duration 2d\npass 9d\nexpect Ash hp=8 conditions=",
    "ends_before_rest_heals": "adjust Ash max_hp-4 --until sleep\npass 3d\nexpect Ash hp=6\nsleep\nexpect Ash hp=10",
    "until_dawn": "adjust Ash ac+1 --until dawn\npass 21h59m\nexpect Ash ac=11\npass 1m\nexpect Ash ac=10",
    "ended_by_name": """
        adjust party ac+2 --duration 1h --for Bless
        adjust Ash --end bless
        expect Ash ac=10
        expect Bo ac=12""",
    "step_with_redundant_flag": "haste Ash 1\nhaste Ash 2\nturn\nexpect Ash hasted=yes\nturn\nexpect Ash hasted=no",
    "shared_light": """
        give Ash Bo gear=torch
        light Ash
        turn
        light Bo
        pass 5 turns
        expect Ash light=1 gear=torch
        turn
        expect Ash light=0""",
    "inserted_time": """
        light Ash
        pass 50m
        expect Bo light=1
        insert 6 -- turn
        expect Bo light=0
        undo
        expect Bo light=1""",
    "field_of_another_kind": "track luck\nadjust Ash luck+2 --duration 1\ntrack luck --text\npass 1\nexpect Ash luck=2",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_effect_reverts_only_what_is_left_of_it(delve, name):
    delve.play(SCRIPTS[name])

    assert delve.journal.verify()


def test_sheet_and_status_show_time_left(delve):
    delve.play("light Ash\nadjust Ash conditions+raging --until sleep\nturn")

    expected = ["The torch (50 minutes left)", "“raging” (until sleep)"]
    assert delve.sheet("Ash")["in effect"] == expected
    assert delve.journal.status()["effects"] == {"The party": expected[:1], "Ash": expected[1:]}


def test_why_names_effect_at_its_end_time(delve):
    delve.play("adjust Ash max_hp+5 hp+5 --duration 90m --for Aid\npass 3d")

    last_change = [*delve.journal.why("Ash", "hp")["changes"]][-1]
    assert (last_change["time"], last_change["rule"], last_change["amount"]) == ("Day 1, 09:30", "Aid ended.", -5)


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("adjust Ash ac+1 --duration 3trun", "Did you mean turns?"),
        ("adjust Ash ac+1 --duration 0", "not a length of time"),
        ("adjust Ash ac+1 --duration 1h30", "not a length of time"),
        ("adjust Ash ac+1 --until slep", "sleep or dawn"),
        ("adjust Ash dead=yes --duration 1h", "cannot end by itself"),
        ("adjust Ash --end Bless", 'called "Bless"'),
        ("pass 2 watches", "no watches"),
    ],
)
def test_invalid_effect_is_refused(delve, line, fragment):
    delve.assert_refused(line, fragment)


def test_duration_without_clock_is_refused(game):
    game("freeform", "add Ash hp=3").assert_refused("adjust Ash hp+1 --duration 1h", "no clock")


def test_secret_effect_is_hidden_from_players(delve):
    delve.play("track doom --shared --secret\nadjust party doom+1 --duration 1h")

    assert "effects" not in delve.journal.players_view().status()


def test_murdham_effects_end_by_watch_and_rest(game):
    game("murdham", "add Mira str=9 agi=7 wit=6 rations=2").play("""
        adjust Mira max_str+2 str+2 --duration 2
        adjust Mira skills+lucky --until rest
        watch explore
        expect Mira str=11
        watch explore
        expect Mira str=9 max_str=9 skills=lucky
        rest
        expect Mira skills=
    """).assert_refused("adjust Mira coins+1 --duration 10m", "no minutes")


def test_sunder_effects_end_by_minute_and_rest(game):
    game("sunder", "add Kael tier=1 marks=5 nerve=8 heart=8").play("""
        adjust Kael gear+lantern --duration 90m
        adjust Kael knacks+lore --until short-rest
        pass 1h29m
        expect Kael gear=lantern
        pass 1m
        expect minute=30
        expect Kael gear= knacks=lore
        short-rest
        end-rest
        expect Kael knacks=
    """)


def test_seat_effect_is_visible_to_players(delve):
    delve.journal.seat("Ash").run("adjust Ash ac+2 --duration 1h --for Shield")

    assert delve.journal.players_view().status()["effects"] == {"Ash": ["Shield (1 hour left)"]}


def test_adopted_clock_keeps_end_time(delve):
    delve.play("adjust Ash ac+2 --duration 1d")
    in_watches = DUNGEON.replace('start = 8\nunits = { turn = "10m" }', 'watches = ["a", "b", "c"]\nunits.turn = "1"')

    delve.play(f"adopt {join_words(['--text', in_watches.replace('pass_minutes', 'pass')])}")

    delve.play("pass 2\nexpect Ash ac=12\npass 1\nexpect Ash ac=10")


@pytest.mark.parametrize(
    ("old", "new", "fragment"),
    [
        ('"6 turns"', '"6 truns"', "Did you mean turns?"),
        ('duration = "6 turns"', 'until = "slep"', "Did you mean sleep?"),
        ('duration = "6 turns", ', "", "goes with duration or until"),
        ('turn = "10m"', 'turn = "10m", hour = "1h"', "a new word"),
        ('turn = "10m"', 'turn = "soon"', "not a length of time"),
        ("ward = {}", 'ward = { regain = "d6" }', "goes with recharge"),
        ("ward = {}", 'ward = { max = 3, recharge = "dawn", regain = "@day" }', "only dice"),
    ],
)
def test_invalid_time_declaration_is_diagnosed(game, old, new, fragment):
    game("freeform").assert_refused(f"adopt {join_words(['--text', DUNGEON.replace(old, new)])}", fragment)


def test_declared_field_regains_at_dawn(game):
    rules = DUNGEON.replace("ward = {}", 'ward = { max = 9, recharge = "dawn", regain = "d4+@bonus" }')
    campaign = game("freeform", f"adopt {join_words(['--text', rules])}\nadd Ash str=11")

    assert campaign.play("pass 2d --dice 1,3").sheet("Ash")["ward"] == 6


@pytest.mark.parametrize("end", ["--duration 1h", "--until long-rest"])
def test_5e_long_rest_heals_to_restored_maximum(game, end):
    campaign = game("5e", f"add Vex hp=24\nadjust Vex max_hp-10 {end}\nlong-rest")

    assert campaign.sheet("Vex")["hp"] == 24
