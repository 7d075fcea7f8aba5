"""Characters saved from D&D Beyond."""

import pytest
from support.characters import make_beyond_character, make_beyond_class, make_beyond_item, make_modifier

from campaign_journal.journals import Refusal

STRENGTH_BONUS = make_modifier("bonus", "strength-score", 2)
GAUNTLETS = make_modifier("set", "strength-score", 19)


@pytest.mark.parametrize("wrap", [lambda character: character, lambda character: {"success": True, "data": character}])
def test_file_creates_5e_sheet_without_private_text(directory, wrap):
    directory.import_documents(wrap(make_beyond_character()))
    directory.run("expect Vex level=4 hp=24 max_hp=31 hit_die=8 gp=15 cp=2 ac=12 slots1=0")
    assert "HIDDEN" not in directory.read_stored_text()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"modifiers": {"race": [STRENGTH_BONUS]}, "bonusStats": [{"id": 1, "value": 1}]}, 17),
        ({"modifiers": {"feat": [STRENGTH_BONUS] * 4}}, 20),
        ({"modifiers": {"race": [STRENGTH_BONUS]}, "overrideStats": [{"id": 1, "value": 9}]}, 9),
        ({"inventory": [make_beyond_item("Gauntlets", GAUNTLETS, equipped=True)]}, 19),
        ({"inventory": [make_beyond_item("Gauntlets", GAUNTLETS, equipped=False)]}, 14),
        ({"inventory": [make_beyond_item("Gauntlets", GAUNTLETS, definition={"canAttune": True}, equipped=True)]}, 14),
        ({"inventory": [make_beyond_item("Potion", GAUNTLETS, definition={"isConsumable": True}, equipped=True)]}, 14),
        (
            {
                "inventory": [make_beyond_item("Gauntlets", definition={"id": 3}, equipped=True)],
                "modifiers": {"item": [GAUNTLETS | {"componentId": 3}, STRENGTH_BONUS | {"componentId": 4}]},
            },
            19,
        ),
        (
            {
                "background": {"definition": {"grantedFeats": [{"featIds": [5]}]}},
                "modifiers": {"race": [STRENGTH_BONUS], "feat": [STRENGTH_BONUS | {"componentId": 5}]},
            },
            16,
        ),
    ],
)
def test_score_combines_active_modifiers(directory, fields, expected):
    directory.import_documents(make_beyond_character(**fields))
    directory.run(f"expect Vex str={expected}")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"overrideHitPoints": 40}, 40),
        ({"bonusHitPoints": 5}, 36),
        ({"modifiers": {"feat": [make_modifier("bonus", "hit-points-per-level", 2)]}}, 39),
        (
            {
                "classes": [make_beyond_class(level=3), make_beyond_class("Sorcerer", 1, features=[{"id": 9}])],
                "modifiers": {"class": [make_modifier("bonus", "hit-points-per-level", 1, componentId=9)]},
            },
            32,
        ),
    ],
)
def test_maximum_hp_includes_bonuses(directory, fields, expected):
    directory.import_documents(make_beyond_character(**fields))
    directory.run(f"expect Vex max_hp={expected} hp={expected - 7}")


def test_multiclass_slots_combine_and_pact_slots_stay_separate(directory):
    classes = [
        make_beyond_class("Paladin", 5, 10, slots=(4, 2), divisor=2),
        make_beyond_class("Sorcerer", 3, 6, slots=(4, 2)),
        make_beyond_class("Warlock", 3, slots=(0, 2), features=[{"id": 1, "name": "Pact Magic"}]),
    ]
    used = {"spellSlots": [{"level": 1, "used": 3}], "pactMagic": [{"level": 2, "used": 1}]}
    directory.import_documents(make_beyond_character(classes=classes, **used))
    directory.run("expect Vex level=11 slots1=1 max_slots1=4 max_slots2=3 max_slots3=2 pact_slots=1 pact_level=2")


def test_only_starting_class_gives_saves(directory):
    classes = [
        make_beyond_class("Fighter", 1, features=[{"id": 1}]),
        make_beyond_class(features=[{"id": 2}], isStartingClass=True),
    ]
    modifiers = [
        make_modifier("proficiency", f"{name}-saving-throws", componentId=feature_id, availableToMulticlass=False)
        for feature_id, name in ((1, "strength"), (2, "dexterity"))
    ]
    directory.import_documents(make_beyond_character(classes=classes, modifiers={"class": modifiers}))
    directory.run("expect Vex saves=dex")


def test_skills_include_expertise_and_overrides(directory):
    modifiers = [make_modifier("expertise", "sleight-of-hand"), make_modifier("proficiency", "stealth")]
    overrides = [{"typeId": 26, "valueId": "5", "value": 1}, {"typeId": 26, "valueId": "6", "value": 3}]
    directory.import_documents(make_beyond_character(modifiers={"class": modifiers}, characterValues=overrides))
    directory.run("expect Vex skills=arcana,sleight_of_hand expertise=sleight_of_hand")


@pytest.mark.parametrize(("armor_type", "expected"), [(1, 17), (3, 15), (None, 15)])
def test_armor_class_follows_armor_or_unarmored_defense(directory, armor_type, expected):
    armor = make_beyond_item("Coat", definition={"armorTypeId": armor_type, "armorClass": 14}, equipped=True)
    modifiers = [make_modifier("set", "unarmored-armor-class", statId=3), make_modifier("bonus", "armor-class", 1)]
    directory.import_documents(make_beyond_character(inventory=[armor], modifiers={"class": modifiers}))
    directory.run(f"expect Vex ac={expected}")


def test_limited_uses_become_recharging_counters(directory):
    actions = [
        {"name": "Ki", "limitedUse": {"maxUses": 4, "numberUsed": 3, "resetType": 1}},
        {"name": "Luck", "limitedUse": {"useProficiencyBonus": True, "numberUsed": 2, "resetType": 2}},
    ]
    directory.import_documents(make_beyond_character(actions={"class": actions}))
    directory.run("expect Vex ki=1", "short-rest", "expect Vex ki=4 luck=0", "long-rest", "expect Vex luck=2")


def test_error_response_is_refused_with_privacy_hint(directory):
    with pytest.raises(Refusal, match="privacy to Public"):
        directory.import_documents({"success": False, "message": "Unauthorized", "data": {"serverMessage": "No"}})


def test_missing_scores_are_refused(directory):
    with pytest.raises(Refusal, match=r"file0 is damaged: stats\.value is missing"):
        directory.import_documents(make_beyond_character(stats=[]))
