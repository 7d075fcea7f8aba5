"""Importing a character again."""

import pytest
from support.characters import make_actor, make_class, make_item

from campaign_journal.journals import Journal, Refusal


def make_torches(count):
    return make_item("Torch", quantity=count)


def test_same_file_twice_adds_nothing(directory):
    actor = make_actor("Oda", make_torches(2), make_item("Ward", "feat", uses={"max": 2, "per": "lr"}))
    directory.import_documents(actor)
    directory.run("damage Oda 3")
    lines = directory.export_lines()
    assert "Nothing is new" in directory.import_documents(actor)
    assert directory.export_lines() == lines


def test_update_is_one_entry_with_only_differences(directory):
    directory.import_documents(make_actor("Oda", make_torches(2), make_item("Rope")), make_actor("Tor"))
    line_count = len(directory.export_lines())
    directory.import_documents(make_actor("Oda", make_torches(5), make_item("Rope"), hp=12), make_actor("Tor"))
    assert directory.export_lines()[line_count:] == ['sync-sheet Oda hp=12 gear+Torch:3 --for "the Foundry import"']
    with Journal.open(directory.journal_path) as journal:
        assert "the Foundry import" in str(list(journal.why("Oda", "hp")["changes"])[-1])


def test_update_keeps_changes_recorded_here(directory):
    directory.import_documents(make_actor("Oda", make_torches(4)))
    directory.run("adjust Oda gp+100 str+1 gear+map gear-torch", "damage Oda 2")
    directory.import_documents(make_actor("Oda", make_torches(2), hp=15, gp=7))
    directory.run("expect Oda gp=107 str=15 hp=13 gear=map,Torch")


def test_change_made_on_both_sides_counts_once(directory):
    directory.import_documents(make_actor("Oda", make_torches(4)))
    directory.run("damage Oda 8", "adjust Oda gear-torch")
    directory.import_documents(make_actor("Oda", make_torches(3), hp=12))
    directory.run("expect Oda hp=12 gear=Torch:3", "heal Oda 8")
    assert "Nothing is new" in directory.import_documents(make_actor("Oda", make_torches(3), hp=12))


@pytest.mark.parametrize("lines", [[], ["level-up Oda --roll --dice 1"]])
def test_level_gained_in_source_counts_once(directory, lines):
    directory.import_documents(make_actor())
    directory.run("damage Oda 5", "cast Oda 1", *lines)
    directory.import_documents(make_actor(classes=[make_class(levels=5)], hp=32))
    directory.run("expect Oda level=5 max_hp=32 hp=27 hit_dice=5 slots1=2 max_slots2=3 max_slots3=2 proficiency=3")


def test_slots_that_source_lacks_are_not_added_by_rules(directory):
    def make_knight(levels):
        return make_actor(classes=[make_class("paladin", 5, 10, "half"), make_class("sorcerer", levels)])

    directory.import_documents(make_knight(1))
    directory.import_documents(make_knight(2))
    directory.run("expect Oda classes=paladin:5,sorcerer:2 slots1=3 slots2=2 max_slots2=3 slots3=0")


def test_level_gained_here_in_another_class_is_replaced(directory):
    directory.import_documents(make_actor())
    directory.run("level-up Oda --class cleric")
    directory.import_documents(make_actor(classes=[make_class(levels=4)], hp=26))
    directory.run("expect Oda classes=wizard:4 level=4 max_hp=26 hp=26 hit_dice=4")


def test_custom_class_that_resembles_srd_class_is_kept(directory):
    directory.import_documents(make_actor(classes=[make_class("wizard-ua")]))
    directory.run("expect Oda class=wizard-ua max_slots1=4 hit_die=6")


@pytest.mark.parametrize(("line", "expected"), [("gp=1 sp=0 pp=1", "gp=1 pp=0"), ("gp=1 sp=0", "gp=0")])
def test_source_payment_takes_what_purse_has(directory, line, expected):
    directory.import_documents(make_actor("Oda", make_torches(1)))
    directory.run(f"adjust Oda {line} gear-torch")
    directory.import_documents(make_actor(gp=0))
    directory.run(f"expect Oda {expected} gear=")


def test_feature_lost_in_source_has_no_uses(directory):
    directory.import_documents(make_actor("Oda", make_item("Ward", "feat", uses={"max": 2, "per": "lr"})))
    directory.import_documents(make_actor())
    directory.run("long-rest", "expect Oda ward=0")


def test_counter_is_kept_when_its_recharge_changes(directory):
    def make_singer(period):
        return make_actor("Oda", make_item("Song", "feat", uses={"max": 2, "value": 0, "per": period}), gp=len(period))

    directory.import_documents(make_singer("lr"))
    assert "track song --recharge dawn" in directory.import_documents(make_singer("dawn"))
    directory.run("track song --recharge short-rest")
    assert "Nothing is new" in directory.import_documents(make_singer("dawn"))


def test_undone_update_is_applied_by_next_import(directory):
    directory.import_documents(make_actor())
    directory.import_documents(make_actor(gp=30))
    directory.run("undo", "expect Oda gp=10")
    directory.import_documents(make_actor(gp=30))
    directory.run("expect Oda gp=30")


def test_undoing_earlier_update_keeps_later_one_correct(directory):
    for gp in (10, 30, 25):
        directory.import_documents(make_actor(gp=gp))
    directory.run("undo 3", "expect Oda gp=25")


def test_undone_character_is_added_again(directory):
    directory.import_documents(make_actor())
    directory.run("undo")
    directory.import_documents(make_actor())
    assert directory.list_names() == ["Oda"]


@pytest.mark.parametrize("actor_id", ["id", None])
def test_character_renamed_here_is_still_updated(directory, actor_id):
    directory.import_documents(make_actor(_id=actor_id))
    directory.run("rename Oda Odile")
    directory.import_documents(make_actor(_id=actor_id, hp=4))
    assert directory.list_names() == ["Odile"]
    directory.run("expect Odile hp=4")


def test_character_renamed_in_source_is_renamed(directory):
    directory.import_documents(make_actor(_id="id"))
    directory.import_documents(make_actor("Odile, the Grey", _id="id"))
    assert directory.list_names() == ["Odile the Grey"]


def test_sheet_made_here_is_linked_by_name(directory):
    directory.create_journal("5e")
    directory.run("add Oda hp=9 gp=3", "adjust Oda gear+map,torch")
    directory.import_documents(make_actor("Oda", make_torches(2)))
    directory.run("expect Oda level=3 hp=20 max_hp=20 gp=10 gear=map,torch:2 max_slots1=4 slots1=3")
    assert "Nothing is new" in directory.import_documents(make_actor("Oda", make_torches(2)))


def test_retired_character_is_left_out(directory):
    directory.import_documents(make_actor())
    directory.run("retire Oda")
    assert "Left out: Oda (retired here)" in directory.import_documents(make_actor(hp=1))


def test_replayed_script_remembers_last_import(directory):
    directory.import_documents(make_actor("Oda", make_item('Rope (50 ft., "silk")'), make_item("Map 1:50")))
    directory.import_documents(actor := make_actor("Oda", make_item("Map 1:50"), gp=3))
    _, *lines = directory.export_lines()
    directory.journal_path.unlink()
    directory.create_journal("5e")
    directory.run(*lines)
    assert "Nothing is new" in directory.import_documents(actor)


def test_only_selects_characters_by_prefix(directory):
    directory.import_documents(make_actor("Oda Reed"), make_actor("Tor"), only=["oda"])
    assert directory.list_names() == ["Oda Reed"]


def test_only_with_unknown_name_lists_characters(directory):
    with pytest.raises(Refusal, match=r'"Vex" matches no character.*Oda and Tor'):
        directory.import_documents(make_actor("Oda"), make_actor("Tor"), only=["Vex"])


def test_two_files_of_one_character_are_refused(directory):
    with pytest.raises(Refusal, match="Oda is given twice"):
        directory.import_documents(make_actor(), make_actor(hp=3))


def test_dry_run_writes_nothing(directory):
    assert "Would make a journal: 1 character" in directory.import_documents(make_actor(), dry_run=True)
    assert not directory.journal_path.exists()


def test_freeform_journal_gets_missing_fields(directory):
    directory.create_journal("freeform")
    directory.import_documents(make_actor("Oda", make_torches(2), hp=12))
    directory.run("expect Oda hp=12 max_hp=20 int=14 gear=Torch:2")
    assert "Nothing is new" in directory.import_documents(make_actor("Oda", make_torches(2), hp=12))
