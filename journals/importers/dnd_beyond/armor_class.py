"""Derive the armor class of a D&D Beyond character."""

from campaign_journal.domain.text import format_list

from ..characters.fifth_edition import (
    ABILITIES,
    FifthEditionCharacter,
)
from ..json_values import Record, get_integer, get_records, get_text
from .modifiers import Modifiers, get_customizations

_OVERRIDE, _MAGIC_BONUS, _MISC_BONUS, _BASE_OVERRIDE = 1, 2, 3, 4  # Values of `typeId` in `characterValues`.
_MEDIUM_ARMOR, _HEAVY_ARMOR, _SHIELD = 2, 3, 4  # Values of `armorTypeId`.


def calculate_armor_class(record: Record, modifiers: Modifiers, character: FifthEditionCharacter) -> int:
    """Return the armor class in `record`. `character` has its ability scores, and gets any warning."""
    if override := _sum_customizations(record, _OVERRIDE):
        return override
    equipped = (item["definition"] for item in get_records(record, "inventory") if item.get("equipped"))
    worn = [item for item in equipped if item.get("armorTypeId")]
    shield = max((get_integer(item, "armorClass") for item in worn if item["armorTypeId"] == _SHIELD), default=0)
    armored = [_calculate_armored_base(item, modifiers, character) for item in worn if item["armorTypeId"] != _SHIELD]
    base = _sum_customizations(record, _BASE_OVERRIDE) or max(
        armored or _list_unarmored_bases(modifiers, character, bool(shield))
    )
    bonuses = modifiers.find_by_type("bonus", "armor-class", f"{'' if armored else 'un'}armored-armor-class")
    conditional = [modifier for modifier in bonuses if modifier.get("restriction")]
    conditional += modifiers.find_by_type("bonus", "dual-wield-armor-class")
    if conditions := dict.fromkeys(get_text(modifier, "restriction") or "two weapons" for modifier in conditional):
        character.warnings.append(f"AC leaves out the bonuses that have a condition: {format_list(conditions)}.")
    bonus = sum(_evaluate_modifier(modifier, character) for modifier in bonuses if modifier not in conditional)
    return base + shield + bonus + _sum_customizations(record, _MAGIC_BONUS, _MISC_BONUS)


def _sum_customizations(record: Record, *type_ids: int) -> int:
    return sum(
        get_integer(entry, "value") for type_id in type_ids for entry in get_customizations(record, type_id).values()
    )


def _evaluate_modifier(modifier: Record, character: FifthEditionCharacter) -> int:
    """Return the number in `modifier`, plus the ability modifier of `character` that it names."""
    stat_id = get_integer(modifier, "statId")
    return get_integer(modifier, "value") + (character.get_modifier(ABILITIES[stat_id - 1]) if stat_id else 0)


def _calculate_armored_base(armor: Record, modifiers: Modifiers, character: FifthEditionCharacter) -> int:
    dexterity = character.get_modifier("dex")
    if armor["armorTypeId"] == _MEDIUM_ARMOR:
        limits = modifiers.find_by_type("set", "ac-max-dex-armored-modifier")
        dexterity = min(dexterity, max([2, *(get_integer(modifier, "value") for modifier in limits)]))
    return get_integer(armor, "armorClass") + (0 if armor["armorTypeId"] == _HEAVY_ARMOR else dexterity)


def _list_unarmored_bases(modifiers: Modifiers, character: FifthEditionCharacter, has_shield: bool) -> list[int]:
    dexterity = character.get_modifier("dex")
    bases = [10 + dexterity]
    ignoring_ids = [
        modifier.get("componentId") for modifier in modifiers.find_by_type("ignore", "unarmored-dex-ac-bonus")
    ]
    limits = {
        modifier.get("componentId"): get_integer(modifier, "value")
        for modifier in modifiers.find_by_type("set", "ac-max-dex-modifier")
    }
    for modifier in modifiers.find_by_type("set", "unarmored-armor-class"):
        # Unarmored Defense that adds Wisdom does not work with a shield.
        if not (has_shield and modifier.get("statId") == ABILITIES.index("wis") + 1):
            feature_id = modifier.get("componentId")
            applied = 0 if feature_id in ignoring_ids else min(dexterity, limits.get(feature_id, dexterity))
            bases.append(10 + applied + _evaluate_modifier(modifier, character))
    return bases + [get_integer(modifier, "value") for modifier in modifiers.find_by_type("set", "minimum-base-armor")]
