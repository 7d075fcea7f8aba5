"""Read the gear and the limited uses of a D&D Beyond character."""

import re

from ..characters.fifth_edition import (
    ABILITIES,
    DAWN,
    LONG_REST,
    SHORT_REST,
    FifthEditionCharacter,
)
from ..characters.model import Resource
from ..json_values import Record, get_integer, get_records, get_text, get_value
from .modifiers import get_customizations

_RECHARGES = {"1": SHORT_REST, "2": LONG_REST, "3": DAWN, "ShortRest": SHORT_REST, "LongRest": LONG_REST, "Dawn": DAWN}
_ITEM_NAME = 8  # A value of `typeId` in `characterValues`.
_MULTIPLY = 2  # A value of `operator`.
_REGAINED_CHARGES = re.compile(r"regains? ([0-9]*d[0-9]+(?: ?\+ ?[0-9]+)?|[0-9]+) (?:expended |of its )?charge", re.I)


def read_items(record: Record, character: FifthEditionCharacter) -> None:
    """Add the gear and resources in `record` to `character`."""
    _read_gear(record, character)
    _read_limited_uses(record, character)


def _read_gear(record: Record, character: FifthEditionCharacter) -> None:
    inventory = get_records(record, "inventory")
    custom_names = get_customizations(record, _ITEM_NAME)
    for item in inventory:
        name = get_text(custom_names.get(get_text(item, "id")), "value") or get_text(item, "definition.name")
        character.gear[name] += get_integer(item, "quantity", 1)
        if get_text(item, "limitedUse.resetType") != "Consumable" or get_integer(item, "limitedUse.maxUses") > 1:
            _add_resource(character, name, item.get("limitedUse"))
    for item in get_records(record, "customItems"):
        # Newer files list a custom item in the inventory too.
        if not any(get_value(entry, "definition.id") == item.get("id") for entry in inventory):
            character.gear[get_text(item, "name")] += get_integer(item, "quantity", 1)


def _read_limited_uses(record: Record, character: FifthEditionCharacter) -> None:
    for category in ("race", "class", "background", "feat"):
        for action in get_records(record, f"actions.{category}"):
            _add_resource(character, get_text(action, "name"), action.get("limitedUse"))
        for spell in get_records(record, f"spells.{category}"):
            _add_resource(character, get_text(spell, "definition.name"), spell.get("limitedUse"))
    # A feature that comes to recharge on a Short Rest is listed in both versions.
    resources = character.resources
    improved_labels = {resource.label for resource in resources if resource.recharge == SHORT_REST}
    resources[:] = [
        resource for resource in resources if resource.recharge != LONG_REST or resource.label not in improved_labels
    ]


def _add_resource(character: FifthEditionCharacter, label: str, uses: Record | None) -> None:
    """Add the `limitedUse` object `uses` to `character` as a resource."""
    if not uses:
        return
    maximum = max(0, get_integer(uses, "maxUses"))
    if stat_id := get_integer(uses, "statModifierUsesId"):
        maximum = max(
            1, _apply_uses_operator(maximum, character.get_modifier(ABILITIES[stat_id - 1]), uses.get("operator"))
        )
    if uses.get("useProficiencyBonus"):
        maximum = _apply_uses_operator(maximum, character.proficiency_bonus, uses.get("proficiencyBonusOperator"))
    recharge = _RECHARGES.get(get_text(uses, "resetType"), "")
    regained = _REGAINED_CHARGES.search(get_text(uses, "resetTypeDescription"))
    regain = regained[1].replace(" ", "") if regained and recharge else ""
    if maximum:
        remaining = maximum - get_integer(uses, "numberUsed")
        character.resources.append(Resource(label, remaining, maximum, recharge, regain))


def _apply_uses_operator(uses: int, operand: int, operator: object) -> int:
    return uses * operand if operator == _MULTIPLY and uses else uses + operand
