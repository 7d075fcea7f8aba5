"""Cairn characters exported from Kettlewright."""

import pytest
from support.characters import make_actor, make_kettlewright_character

from campaign_journal.journals import Refusal


def test_file_creates_cairn_sheet(directory):
    items = [
        {"name": "Rations", "tags": ["uses"], "uses": 2},
        {"name": "Fatigue", "tags": []},
        {"name": "Torch", "tags": ["uses"], "uses": 3},
        {"name": "Halberd", "tags": ["bulky"]},
        {"name": "Ring", "tags": ["petty", "charges"], "charges": 1, "max_charges": 4},
    ]
    directory.import_documents(make_kettlewright_character(items=items))
    directory.run(
        "expect Wren str=9 max_str=11 dex=12 wil=7 hp=3 max_hp=5 armor=1 gold=8 rations=2 fatigue=1",
        'expect Wren gear="Halberd (bulky),Ring (petty),Torch" torch_uses=3 ring=1 max_ring=4',
    )
    assert "HIDDEN" not in directory.read_stored_text()


def test_slots_follow_tags_and_containers(directory):
    items = [{"name": "Bow", "tags": []}, {"name": "Anvil", "tags": ["bulky"], "location": 1}]
    directory.import_documents(make_kettlewright_character(items=items))
    directory.run("expect Wren slots=1")


def test_full_inventory_is_reported(directory):
    summary = directory.import_documents(make_kettlewright_character(items=[{"name": "Brick"}] * 10))
    assert "hp is 3 in the source, but the rules make it 0." in summary


@pytest.mark.parametrize(("armor", "warning"), [("helmet", 'armor is "helmet"'), (5, "is clamped to 3")])
def test_invalid_armor_is_reported(directory, armor, warning):
    assert warning in directory.import_documents(make_kettlewright_character(armor=armor))


def test_living_source_does_not_revive_character(directory):
    directory.import_documents(make_kettlewright_character(dead=False))
    directory.run("die Wren")
    directory.import_documents(make_kettlewright_character(dead=False, gold=9))
    directory.run("expect Wren dead=yes gold=9")


def test_files_for_two_games_are_refused(directory):
    with pytest.raises(Refusal, match="A journal has one game"):
        directory.import_documents(make_kettlewright_character(), make_actor())


def test_journal_of_other_game_is_refused(directory):
    directory.create_journal("5e")
    with pytest.raises(Refusal, match="are for cairn, but this journal plays 5e"):
        directory.import_documents(make_kettlewright_character())
