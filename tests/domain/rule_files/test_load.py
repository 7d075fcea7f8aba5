"""Items have a weight or a number of slots, and formulas read the total."""

import pytest
from support.helpers import build_adopt_line

RULES = """
name = "porters"
[load]
unit = "lb"
default = 2
items = { "Plate Mail" = 50, dart = 0.1, torch = 1, arrows = "1/3" }
tags = { tiny = 0 }
[fields]
load = { formula = "@load.gear" }
"""


def adopt_rules(campaign, text):
    campaign.journal.run(build_adopt_line(text))
    return campaign


@pytest.mark.parametrize(
    ("gear", "expected"),
    [
        ("plate mail,rope", 52),
        ("dart:30", 3),
        ("dart,arrow:2", 1),
        ("Torches:3", 3),
        ("plate mail (dented)", 50),
        ("plate mail (cursed, tiny)", 0),
        ("idol (12.5 lbs):2", 25),
        ("rope (50 ft)", 2),
    ],
)
def test_total_follows_item_weights(game, gear, expected):
    adopt_rules(game("freeform", ""), RULES).play(f'add Ash gear="{gear}"\nexpect Ash load={expected}')


def test_round_each_keeps_kinds_apart(game):
    campaign = adopt_rules(game("freeform", ""), RULES.replace("default", "round_each = true\ndefault"))
    campaign.play("add Ash gear=dart,arrow:2\nexpect Ash load=2")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("@load.gear", "@load.gaer", "Did you mean gear?"), ("0.1", "-1", "a number from 0"), ("1/3", "1/0", "fraction")],
)
def test_invalid_load_is_diagnosed(game, old, new, cause):
    game("freeform", "").assert_refused(build_adopt_line(RULES.replace(old, new)), cause)


def test_cairn_full_inventory_follows_give_and_corrections(game):
    game("cairn", "add Wren str=9 dex=9 wil=9 hp=4 gear=torch:7\nadd Mule gear=tent --stash").play("""
        spell: adjust Wren fatigue+1
        give Mule Wren gear=tent
        expect Wren slots=10 hp=0
        undo spell
        expect Wren slots=9 hp=4
    """)


def test_extension_adds_to_item_weights(game):
    campaign = adopt_rules(game("cairn", ""), 'extends = "cairn"\nload.items.anvil = 5')
    campaign.play("add Wren str=9 dex=9 wil=9 hp=4 gear=anvil,bow\nexpect Wren slots=7")
