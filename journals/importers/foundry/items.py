"""Read the gear and the limited uses of a dnd5e actor."""

import re

from campaign_journal.domain.text import format_list

from ..characters.fifth_edition import DAWN, LONG_REST, SHORT_REST, FifthEditionCharacter
from ..characters.model import Resource
from ..json_values import Record, get_integer, get_records, get_text, get_value
from .effects import ActorValues, get_system_data

_GEAR_TYPES = ("weapon", "equipment", "consumable", "tool", "loot", "container", "backpack")
_RECHARGES_BY_PERIOD = {"sr": SHORT_REST, "lr": LONG_REST, "day": DAWN, "dawn": DAWN, "dusk": DAWN}
_COMBAT_PERIODS = ("turn", "turnStart", "turnEnd", "round", "initiative", "recharge")
_DICE_AMOUNT = re.compile(r"[0-9]*d[0-9]+(?:\+[0-9]+)?")


def read_items(items: list[Record], values: ActorValues, character: FifthEditionCharacter) -> None:
    """Add the gear and resources of the actor with `items` and `values` to `character`."""
    reader = _ResourceReader(values, character)
    for item in items:
        system, name = get_system_data(item), get_text(item, "name")
        is_identified = system.get("identified") is not False or "data" in item  # Before Foundry 10 it hid nothing.
        if _is_gear(item):
            placeholder = f"Unidentified {item['type']}"
            known_name = name if is_identified else get_text(system, "unidentified.name") or placeholder
            character.gear[known_name] += get_integer(system, "quantity", 1)
            if known_name == placeholder:
                character.warnings.append("Unidentified items with no name for players are listed only by type.")
        if is_identified and not get_value(item, "flags.dnd5e.cachedFor"):  # That marks a copy of an item's spell.
            reader.read_item(item)
    for key, resource in (values.system.get("resources") or {}).items():
        if type(resource) is dict and (maximum := values.calculate_integer(f"resources.{key}.max")):
            recharge = SHORT_REST if resource.get("sr") else LONG_REST if resource.get("lr") else ""
            label = get_text(resource, "label") or f"{key} resource"
            if all(other.label != label for other in character.resources):
                character.resources.append(Resource(label, get_integer(resource, "value"), maximum, recharge))
    if reader.partly_recovered_labels:
        labels = format_list(reader.partly_recovered_labels)
        character.warnings.append(f"Only a Long Rest recharges {labels}. After a Short Rest, use adjust.")


def _is_gear(item: Record) -> bool:
    """Return whether `item` can be carried. Foundry also stores natural attacks as weapons."""
    system = get_system_data(item)
    is_natural = "natural" in (get_text(system, "type.value"), system.get("weaponType"))
    return item.get("type") in _GEAR_TYPES and not is_natural and item.get("name") != "Unarmed Strike"


class _ResourceReader:
    """Adds the limited uses of items and their activities to `character`."""

    def __init__(self, values: ActorValues, character: FifthEditionCharacter) -> None:
        self.partly_recovered_labels: list[str] = []
        self._values, self._character = values, character

    def read_item(self, item: Record) -> None:
        system, name = get_system_data(item), get_text(item, "name")
        self._values.references["item.level"] = system.get("level")
        is_mundane_supply = item.get("type") == "consumable" and not system.get("rarity")
        if self._read_uses(name, system.get("uses") or {}, is_mundane_supply, item.get("type") in _GEAR_TYPES):
            return
        activities = [activity for activity in get_records(system, "activities") if get_text(activity, "uses.max")]
        for activity in activities:
            suffix = get_text(activity, "name").replace(name, "").strip(": ") if len(activities) > 1 else ""
            self._read_uses(
                f"{name} {suffix}".strip(), activity["uses"], is_mundane_supply, item.get("type") in _GEAR_TYPES
            )

    def _read_uses(self, label: str, uses: Record, is_mundane_supply: bool, is_gear: bool) -> bool:
        """Add `uses` as a resource, and return whether it was added.

        Uses that return within a fight are omitted, as are those of single-use gear and of mundane supplies.
        """
        formula, amounts = get_text(uses, "max"), self._get_recovery_amounts(uses)
        recharging = {
            _RECHARGES_BY_PERIOD[period]: amount for period, amount in amounts.items() if period in _RECHARGES_BY_PERIOD
        }
        if not formula or (not recharging and (is_mundane_supply or not amounts.keys().isdisjoint(_COMBAT_PERIODS))):
            return False
        maximum = self._values.evaluate(formula, label) or 0
        if maximum < 1 or (is_gear and maximum == 1 and not recharging):
            return False
        if recharging.get(SHORT_REST) and LONG_REST in recharging:
            del recharging[SHORT_REST]
            self.partly_recovered_labels.append(label)
        recharge = next((word for word in (SHORT_REST, LONG_REST, DAWN) if word in recharging), "")
        regain = recharging.get(recharge, "").replace(" ", "")
        if regain and not _DICE_AMOUNT.fullmatch(regain):
            amount = self._values.evaluate(regain, f"The recovery of {label}")
            recharge, regain = (recharge, str(amount)) if amount and amount > 0 else ("", "")
        remaining = maximum - get_integer(uses, "spent") if "spent" in uses else get_integer(uses, "value", maximum)
        self._character.resources.append(Resource(label, remaining, maximum, recharge, regain))
        return True

    def _get_recovery_amounts(self, uses: Record) -> dict[str, str]:
        """Map each recovery period of `uses` to the formula that it regains, or to "" if it regains everything."""
        if type(uses.get("recovery")) is not list:  # Before dnd5e 4.
            period, formula = get_text(uses, "per"), get_text(uses, "recovery")
            return {"day" if period == "charges" and formula else period: "" if period in ("sr", "lr") else formula}
        amounts = {}
        for recovery in get_records(uses, "recovery"):
            period = get_text(recovery, "period")
            if recovery.get("type") != "loseAll":
                period = self._values.references.get(f"{period.removeprefix('@')}.period", period)
                amounts[period] = get_text(recovery, "formula") if recovery.get("type") == "formula" else ""
        return amounts
