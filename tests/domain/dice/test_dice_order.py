"""Typed dice go to characters in the order in which the command names them."""

import pytest

MURDHAM = "str=9 agi=9 wit=9 omens=0 max_omens=2 skills=storytelling"
MOUSE = "str=9 dex=9 wil=9 hp=1 max_hp=9"


@pytest.mark.parametrize(
    ("rules", "fields", "setup", "line"),
    [
        ("freeform", "hp=9", "", "adjust Cy,Al hp-d6 --each"),
        ("5e", "hp=1 max_hp=20", "", "short-rest --spend Cy:1,Al:1"),
        ("5e", "hp=1 max_hp=20", "", "short-rest party --spend Cy:1 --spend Al:1"),
        ("5e", "hp=1 max_hp=20", "", "short-rest Cy Al --spend Al:1,Cy:1"),
        ("cairn", MOUSE, "", "damage Cy,Al 2"),
        ("mausritter", MOUSE, "", "forage Cy Al"),
        ("mausritter", MOUSE, "", "short-rest Cy Al"),
        ("murdham", MURDHAM, "", "forage Cy Al"),
        ("murdham", MURDHAM, "", "watch shelter Cy Al"),
        ("murdham", MURDHAM, "go Oakby --town", "watch hustle Cy Al"),
        ("murdham", MURDHAM, "weather cold", "rest Cy Al"),
        ("murdham", MURDHAM, "weather cold", "rest Cy Al --now"),
        ("murdham", MURDHAM, "", "rest Cy Bo Al --perform Bo"),
    ],
)
def test_typed_dice_follow_the_order_of_names(game, rules, fields, setup, line):
    campaign = game(rules, "".join(f"add {name} {fields}\n" for name in ("Al", "Bo", "Cy")) + setup)
    dice = campaign.journal.run(f"{line} --dice 3,2").to_json()["dice"]
    assert [(die["who"], die["face"]) for die in dice] == [("Cy", 3), ("Al", 2)]


def test_dice_given_by_name_ignore_the_order_of_names(game):
    campaign = game("5e", "add Al hp=1 max_hp=20\nadd Bo hp=1 max_hp=20")
    campaign.play("short-rest --spend Bo:1,Al:1 --dice Al:8 --dice Bo:1\nexpect Al hp=9\nexpect Bo hp=2")
