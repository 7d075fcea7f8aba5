"""What a seat may change on its own sheets."""

import pytest

from campaign_journal.journals import Forbidden

MURDHAM_TOR = "add Tor str=9 agi=9 wit=9"
SUNDER_TOR = "add Tor marks=7 nerve=6 heart=9"


@pytest.mark.parametrize(
    ("rules", "script", "line"),
    [
        ("freeform", "add Tor hp=9\ndie Tor", "adjust Tor dead=no"),
        ("freeform", "add Tor hp=9", "adjust Tor dead=yes"),
        ("5e", "add Tor hp=9\ndamage Tor 99", "adjust Tor dead=no hp=1"),
        ("murdham", f"{MURDHAM_TOR}\nadjust Tor wit=0", "adjust Tor wit+1"),
        ("murdham", f"add Nan str=9 agi=9 wit=9\n{MURDHAM_TOR} follows=Nan", "adjust Tor wage=50"),
        ("sunder", f"{SUNDER_TOR}\nadjust Tor exhaustion=6", "adjust Tor exhaustion-1"),
        ("freeform", "add Tor hp=9", "adjust Tor spells+fog"),
        ("freeform", "add Tor hp=9", "adjust Tor gear=3"),
        ("freeform", "add Tor hp=9", "adjust Tor hp=-3"),
    ],
)
def test_seat_adjustment_reserved_for_the_gm_is_forbidden(game, rules, script, line):
    journal = game(rules, script).journal
    head = journal.head
    with pytest.raises(Forbidden):
        journal.seat("Tor").run(line)
    assert journal.head == head


@pytest.mark.parametrize(("field", "item"), [("gear", "rope"), ("conditions", "prone")])
def test_seat_adds_the_first_item_of_a_standard_list(game, field, item):
    campaign = game("freeform", "add Tor hp=9")
    campaign.journal.seat("Tor").run(f"adjust Tor {field}+{item}")
    assert campaign.sheet("Tor")[field] == [item]


def test_seat_undoes_its_own_fatal_entry(game):
    campaign = game("5e", "add Tor hp=9")
    for line in ("damage Tor 99", "undo"):
        campaign.journal.seat("Tor").run(line)
    campaign.play("expect Tor dead=no hp=9")


def test_seat_sets_the_wage_of_its_follower(game):
    campaign = game("murdham", f"{MURDHAM_TOR}\nadd Nan str=9 agi=9 wit=9 follows=Tor")
    campaign.journal.seat("Tor").run("adjust Nan wage=2")
    campaign.play("expect Nan wage=2")


def test_seat_lists_followers_breadth_first(game):
    leaders = {"A": "Tor", "B": "A", "C": "Tor"}
    followers = "".join(f"\nadd {name} str=9 agi=9 wit=9 follows={leader}" for name, leader in leaders.items())
    assert game("murdham", MURDHAM_TOR + followers).journal.seat("Tor").characters() == ["Tor", "A", "C", "B"]
