"""Foundry dnd5e actors, as files and in worlds."""

import json
import re

import pytest
from support.characters import make_actor, make_class, make_effect, make_item, write_world
from support.helpers import requires_symlinks
from support.imports import make_record, write_records

from campaign_journal.journals import Journal, Refusal, UsageError

STRENGTH = "system.abilities.str.value"
USERS = [{"_id": "gm", "role": 4}, {"_id": "u1", "role": 1}, {"_id": "u2", "role": 1}]


def make_owned_actor(name, owner="u1", *items, **fields):
    return make_actor(name, *items, ownership={"default": 0, "gm": 3, owner: 3}, **fields)


@pytest.mark.parametrize("wrap", [lambda actor: actor, lambda actor: {"actor": actor}])
def test_actor_file_creates_5e_sheet(directory, wrap):
    items = (
        make_item("Crossbow, Light", "weapon"),
        make_item("Rations (1 day)", quantity=3),
        make_item("Dart", quantity=4),
    )
    directory.import_documents(wrap(make_actor("Oda", *items, hp=12)))
    directory.run(
        "expect Oda level=3 hp=12 max_hp=20 hit_die=6 hit_dice=3 slots1=3 max_slots1=4 max_slots2=2 ac=12",
        'expect Oda gp=10 sp=4 rations=3 gear="Crossbow (Light),Dart:4" saves=int,wis arcana=6 sleight_of_hand=4',
    )


@pytest.mark.parametrize(
    ("item_system", "effect", "expected"),
    [
        ({"equipped": True}, make_effect(STRENGTH, "19", mode=4), 19),
        ({"equipped": True}, make_effect(STRENGTH, "12", mode=4), 14),
        ({"equipped": False}, make_effect(STRENGTH, "19", mode=4), 14),
        ({"equipped": True, "attunement": 1}, make_effect(STRENGTH, "2"), 14),
        ({"equipped": True, "attunement": 2}, make_effect(STRENGTH, "2"), 16),
        ({"equipped": True, "attunement": "required"}, make_effect(STRENGTH, "2"), 14),
        ({"equipped": True, "attunement": "required", "attuned": True}, make_effect(STRENGTH, "+@prof"), 16),
        ({"equipped": True}, make_effect(STRENGTH, "2", disabled=True), 14),
        ({"equipped": True}, make_effect(STRENGTH, "2", transfer=False), 14),
        ({}, {"transfer": True, "system": {"changes": [{"key": STRENGTH, "type": "override", "value": 21}]}}, 21),
    ],
)
def test_item_effect_applies_only_while_active(directory, item_system, effect, expected):
    directory.import_documents(make_actor("Oda", make_item("Belt", "equipment", [effect], **item_system)))
    directory.run(f"expect Oda str={expected}")


def test_effect_copied_from_item_applies_once(directory):
    belt = make_item("Belt", "equipment", [make_effect(STRENGTH, "2")], equipped=True)
    directory.import_documents(
        make_actor("Oda", belt, effects=[make_effect(STRENGTH, "2", origin="Actor.x.Item.Belt")])
    )
    directory.run("expect Oda str=16")


@pytest.mark.parametrize(("key", "value"), [("level", "2"), ("overall", "2 * @details.level")])
def test_hit_point_bonus_effect_raises_maximum(directory, key, value):
    tough = make_item("Tough", "feat", [make_effect(f"system.attributes.hp.bonuses.{key}", value)])
    directory.import_documents(make_actor("Oda", tough))
    directory.run("expect Oda max_hp=26")


def test_stored_maximum_hp_overrides_advancement(directory):
    directory.import_documents(make_actor(attributes={"hp": {"value": 30, "max": 33}}))
    directory.run("expect Oda hp=30 max_hp=33")


def test_old_hit_dice_keys_and_new_advancement_object_are_read(directory):
    advancement = {"id": {"type": "HitPoints", "value": {"1": "max", "2": 3}}}
    fighter = make_class(
        "fighter", 2, progression="none", hd=None, hitDice="d10", hitDiceUsed=1, advancement=advancement
    )
    directory.import_documents(make_actor(classes=[fighter], hp=5))
    directory.run("expect Oda max_hp=17 hit_die=10 hit_dice=1")


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([("paladin", 5, 10, "half")], "max_slots1=4 max_slots2=2"),
        ([("paladin", 1, 10, "half")], "slots1=0"),
        ([("paladin", 1, 10, "artificer")], "max_slots1=2"),
        ([("fighter", 4, 10, "third")], "max_slots1=3"),
        ([("paladin", 5, 10, "half"), ("wizard", 1, 6, "full")], "max_slots1=4 max_slots2=2"),
        (
            [("paladin", 5, 10, "half"), ("warlock", 3, 8, "pact")],
            "max_slots2=2 pact_slots=1 max_pact_slots=2 pact_level=2",
        ),
    ],
)
def test_slots_follow_progression(directory, classes, expected):
    directory.import_documents(make_actor(classes=[make_class(*arguments) for arguments in classes], hp=5))
    directory.run(f"expect Oda {expected}")


@pytest.mark.parametrize(
    ("armor_class", "armor_type", "expected"),
    [
        ({"calc": "default"}, "heavy", 17),
        ({"calc": "default"}, "medium", 18),
        ({"calc": "flat", "flat": 11}, "heavy", 11),
        ({"calc": "custom", "formula": "10 + @abilities.int.mod"}, "clothing", 14),
        ({"calcs": ["unarmored", "armored", "unarmoredBarb"]}, "clothing", 16),
    ],
)
def test_armor_class_follows_calculation(directory, armor_class, armor_type, expected):
    armor = make_item(
        "Coat",
        "equipment",
        equipped=True,
        type={"value": armor_type},
        armor={"value": 15, "dex": 1 if armor_type == "medium" else None},
    )
    shield = make_item("Shield", "equipment", equipped=True, armor={"type": "shield", "value": 2})
    directory.import_documents(make_actor("Oda", armor, shield, attributes={"ac": armor_class}))
    directory.run(f"expect Oda ac={expected}")


@pytest.mark.parametrize(
    "uses",
    [
        {"max": "@scale.wizard.star-dust", "spent": 2, "recovery": [{"period": "sr", "type": "recoverAll"}]},
        {"max": "@details.level > 2 ? 3 : 1", "value": 1, "per": "sr"},
    ],
)
def test_limited_use_feature_becomes_recharging_counter(directory, uses):
    scale = {
        "type": "ScaleValue",
        "title": "Star Dust",
        "configuration": {"scale": {"1": {"value": 3}, "9": {"value": 5}}},
    }
    feature = make_item("Comet's Tail", "feat", uses=uses)
    directory.import_documents(make_actor("Oda", feature, classes=[make_class(advancements=[scale])]))
    directory.run("expect Oda comets_tail=1 max_comets_tail=3", "short-rest", "expect Oda comets_tail=3")


def test_item_regains_rolled_charges_at_dawn(directory):
    uses = {"max": "7", "spent": 6, "recovery": [{"period": "dawn", "type": "formula", "formula": "1d6 + 1"}]}
    directory.import_documents(make_actor("Oda", make_item("Wand", "equipment", uses=uses)))
    directory.run("pass 24 --dice 2", "expect Oda wand=4")


def test_same_feature_with_different_recharge_gets_separate_counter(directory):
    actors = [
        make_actor(name, make_item("Song", "feat", uses={"max": 2, "value": 0, "per": period}))
        for name, period in (("Oda", "lr"), ("Tor", "sr"))
    ]
    directory.import_documents(*actors)
    directory.run("short-rest", "expect Oda song=0", "expect Tor song_short_rest=2")


def test_hit_die_of_second_custom_class_is_reported(directory):
    summary = directory.import_documents(make_actor(classes=[make_class(), make_class("reaver", 1, 10, "none")]))
    assert "The Hit Dice of reaver are d10 in the source, but d8 here." in summary


def test_charges_without_recharge_are_only_on_owners_sheet(directory):
    directory.import_documents(
        make_actor("Oda", make_item("Deck", "equipment", uses={"max": 9, "spent": 2})), make_actor("Tor")
    )
    directory.run("long-rest", "expect Oda deck=7 max_deck=9")
    with Journal.open(directory.journal_path) as journal:
        assert "deck" not in journal.sheet("Tor")["characters"][0]


def test_unknown_formula_is_reported(directory):
    summary = directory.import_documents(
        make_actor("Oda", make_item("Luck", "feat", uses={"max": "@flags.luck", "per": "lr"}))
    )
    assert 'Luck is left out: "@flags.luck" cannot be evaluated.' in summary


def test_biography_and_unidentified_item_are_not_stored(directory):
    ring = make_item(
        "HIDDEN ring", "equipment", identified=False, unidentified={"name": "Dull ring"}, uses={"max": 3, "per": "lr"}
    )
    directory.import_documents(make_actor("Oda", ring))
    directory.run('expect Oda gear="Dull ring"')
    assert not re.search("HIDDEN|hidden_ring", directory.read_stored_text())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(make_actor())[:-40], "is damaged or truncated"),
        (json.dumps(make_actor(gp="many")), 'is damaged: currency.gp is "many"'),
        (json.dumps(make_actor(type="npc")), 'of the type "npc"'),
        (json.dumps(make_actor(_stats={"systemId": "pf2e"})), "other than dnd5e"),
    ],
    ids=["truncated", "invalid number", "npc", "other system"],
)
def test_unusable_file_is_refused_by_name_and_nothing_is_written(directory, text, message):
    with pytest.raises(Refusal, match=f"file1 .*{message}"):
        directory.import_documents(make_actor("Tor"), text)
    assert not directory.journal_path.exists()


def test_world_brings_party_and_chat(directory):
    belt = make_item("Belt", "equipment", [make_effect(STRENGTH, "2")], equipped=True)
    actors = [
        make_owned_actor("Oda", "u1", belt),
        make_owned_actor("Oda (Copy)"),
        make_owned_actor("Blank", classes=[]),
        make_owned_actor("Villain", "gm"),
        make_actor("Wolf", type="npc"),
    ]
    world = write_world(directory.path / "world", actors, USERS, [make_record("m1", "Who goes there?")])
    summary = directory.import_paths(world)
    assert directory.list_names() == ["Oda"]
    assert "Left out: Villain (no player owns it)" in summary
    directory.run("expect Oda str=16 max_hp=20")
    lines = directory.export_lines()
    assert lines[0].startswith('new "The Reed Fen"')
    assert "Who goes there?" in lines[-1]


def test_world_prefers_assigned_character(directory):
    users = [USERS[0], USERS[1] | {"character": make_actor("Oda")["_id"]}, USERS[2]]
    actors = [make_owned_actor("Oda"), make_owned_actor("Test"), make_owned_actor("Tor", "u2")]
    directory.import_paths(write_world(directory.path / "world", actors, users))
    assert directory.list_names() == ["Oda", "Tor"]


def test_world_prefers_primary_party(directory):
    actors = [make_owned_actor(name) for name in ("Oda", "Test", "Tor")]
    group = {"_id": "g", "name": "Us", "type": "group", "system": {"members": [{"actor": actors[2]["_id"]}]}}
    settings = [{"_id": "s", "key": "dnd5e.primaryParty", "value": '{"actor": "g"}'}]
    directory.import_paths(write_world(directory.path / "world", [*actors, group], USERS, settings=settings))
    assert directory.list_names() == ["Tor"]


def test_character_added_with_only_is_updated_by_later_imports(directory):
    world = directory.path / "world"
    directory.import_paths(write_world(world, [make_owned_actor("Guide", "gm")], USERS), only=["guide"])
    directory.import_paths(write_world(world, [make_owned_actor("Guide", "gm", hp=5)], USERS))
    directory.run("expect Guide hp=5")


def test_world_update_follows_its_new_chat(directory):
    world, first = directory.path / "world", make_record("m1", "Dusk")
    directory.import_paths(write_world(world, [make_owned_actor("Oda")], USERS, [first]))
    directory.import_paths(
        write_world(world, [make_owned_actor("Oda", hp=5)], USERS, [first, make_record("m2", "Dawn", 10_000)])
    )
    assert [line.split()[0] for line in directory.export_lines()[-3:]] == ["session", "note", "sync-sheet"]


def test_world_with_line_databases_is_read(directory):
    write_records(directory.path / "world/data/actors.db", make_owned_actor("Oda"), make_owned_actor("Oda", hp=7))
    write_records(directory.path / "world/data/users.db", *USERS)
    directory.import_paths(directory.path / "world")
    directory.run("expect Oda hp=7")


@requires_symlinks
def test_world_link_to_outside_file_is_refused(directory):
    outside = write_records(directory.path / "outside.db", make_owned_actor("Oda"))
    (directory.path / "world/data").mkdir(parents=True)
    (directory.path / "world/data/actors.db").symlink_to(outside)
    with pytest.raises(Refusal, match="is a link to a file outside"):
        directory.import_paths(directory.path / "world")


def test_world_brings_only_chat_to_journal_of_other_game(directory):
    directory.create_journal("murdham")
    summary = directory.import_paths(
        write_world(directory.path / "world", [make_owned_actor("Oda")], USERS, [make_record("m1", "Hail")])
    )
    assert "are for 5e, but this journal plays murdham" in summary
    assert "Hail" in directory.export_lines()[-1]


def test_spreadsheet_option_is_refused_for_json_character(directory):
    (file := directory.path / "oda.json").write_text(json.dumps(make_actor()))
    with pytest.raises(UsageError, match="--column does not apply to characters"):
        directory.import_paths(file, columns={"speaker": "Hero"})
