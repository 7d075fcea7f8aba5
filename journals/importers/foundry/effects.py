"""Evaluate the formulas and active effects of a dnd5e actor, as Foundry does when it loads one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from campaign_journal.domain.dice import expression
from campaign_journal.domain.errors import JournalError
from campaign_journal.domain.text import truncate_text

from ..json_values import Record, get_integer, get_records, get_text, get_value

_OPERATIONS_BY_MODE = ("custom", "multiply", "add", "downgrade", "upgrade", "override")
_REFERENCE = re.compile(r"@([\w.-]*\w)")
_FLAVOR_TEXT = re.compile(r"\[[^\[\]]*\]")
_CONDITIONAL = re.compile(r"([^?:]+)\?([^?:]+):(.+)")
_ATTUNEMENT_REQUIRED = 1  # Before dnd5e 3.2. The value 2 meant attuned.
_EQUIPPABLE_CONSUMABLES = ("rod", "trinket", "wand")
_FIRST_VERSION_WITHOUT_COPIED_EFFECTS = 3


class EffectChange(NamedTuple):
    """One change that an active effect makes to a value of the actor."""

    priority: int
    operation: str
    formula: str
    effect_name: str


class ActorValues:
    """The values of `actor` after its active effects. Each formula that cannot be evaluated adds to `warnings`."""

    def __init__(self, actor: Record, warnings: list[str]) -> None:
        self.system = get_system_data(actor)
        self.references: dict[str, Any] = {}  # The derived values that formulas can read, by path.
        self.effects = list(_iter_active_effects(actor))
        self._warnings = warnings
        self._changes: dict[str, list[EffectChange]] = defaultdict(list)
        for effect in self.effects:
            for change in get_records(effect, "changes") or get_records(effect, "system.changes"):
                operation = get_text(change, "type") or dict(enumerate(_OPERATIONS_BY_MODE)).get(
                    get_integer(change, "mode"), "custom"
                )
                default_priority = 10 * _OPERATIONS_BY_MODE.index(
                    operation if operation in _OPERATIONS_BY_MODE else "add"
                )
                path = get_text(change, "key").removeprefix("system.").removeprefix("data.")
                self._changes[path].append(
                    EffectChange(
                        get_integer(change, "priority", default_priority),
                        operation,
                        get_text(change, "value"),
                        get_effect_name(effect),
                    )
                )

    def evaluate(self, formula: str, description: str) -> int | None:
        """Return the value of `formula`, or 0 if it is blank. If it is not a constant, warn about `description`."""
        try:
            resolved = _REFERENCE.sub(self._resolve_reference, _FLAVOR_TEXT.sub("", formula)).strip().lstrip("+")
            return expression.evaluate_formula(
                _convert_conditional(resolved or "0"), _refuse_die, allow_logic=True
            ).total
        except JournalError, ValueError:
            self._warnings.append(f'{description} is left out: "{truncate_text(formula, 60)}" cannot be evaluated.')
            return None

    def _resolve_reference(self, match: re.Match[str]) -> str:
        path, suffix = match[1], ""
        while (value := self.references.get(path, get_value(self.system, path))) is None and "-" in path:
            path, _, operand = path.rpartition("-")  # An identifier may contain a hyphen, but so does `@prof-1`.
            suffix = f"-{operand}{suffix}"
        return f"({get_integer({'value': value}, 'value', None)}){suffix}"

    def _sort_changes(self, path: str) -> list[EffectChange]:
        return sorted(self._changes.get(path, ()), key=lambda change: change.priority)

    def has_changes(self, path: str) -> bool:
        return path in self._changes

    def calculate_number(self, path: str, base: float | None = None) -> float:
        """Return the number at `path`, or `base` if it is given, after the effects on `path`."""
        value = float(get_value(self.system, path) or 0) if base is None else base
        for change in self._sort_changes(path):
            description = f'The effect "{change.effect_name}" on {path}'
            operand = self._parse_operand(change.formula, description)
            if operand is None:
                continue
            results = {
                "add": value + operand,
                "subtract": value - operand,
                "multiply": value * operand,
                "upgrade": max(value, operand),
                "downgrade": min(value, operand),
                "override": operand,
            }
            if change.operation not in results:
                self._warnings.append(f"{description} is left out: it needs a module.")
            value = results.get(change.operation, value)
        return value

    def _parse_operand(self, formula: str, description: str) -> float | None:
        return float(formula) if re.fullmatch(r"[0-9]?\.[0-9]+", formula) else self.evaluate(formula, description)

    def calculate_integer(self, path: str, base: int | None = None) -> int:
        """Return the value of the number or formula at `path`, or `base` if it is given, after the effects on it."""
        if base is None:
            base = self.evaluate(get_text(self.system, path), path) or 0
        return int(self.calculate_number(path, base))

    def get_overridden_text(self, path: str) -> str:
        """Return the text at `path`, or the value of the last effect on it."""
        changes = self._sort_changes(path)
        return changes[-1].formula if changes else get_text(self.system, path)

    def list_added_texts(self, path: str) -> list[str]:
        """Return the value of each effect on `path`."""
        return [change.formula for change in self._changes.get(path, ())]


def _convert_conditional(formula: str) -> str:
    """Return `formula` with JavaScript's `a ? b : c` written as `if(a, b, c)`."""
    match = _CONDITIONAL.fullmatch(formula)
    return f"if({match[1]}, {match[2]}, {_convert_conditional(match[3])})" if match else formula


def _refuse_die(sides: int) -> int:
    raise ValueError(f"d{sides} is not a constant")


def get_system_data(document: Record) -> Record:
    """Return the game system's data in an actor or item. It is under `data` before Foundry 10."""
    system = document.get("system") or document.get("data") or {}
    if type(system) is not dict:
        raise ValueError("system is not an object")
    return system


def get_effect_name(effect: Record) -> str:
    return get_text(effect, "name") or get_text(effect, "label")


def is_attuned_if_required(system: Record) -> bool:
    """Return whether the item with the data `system` is attuned, or needs no attunement."""
    return bool(system.get("attuned")) or system.get("attunement") not in ("required", _ATTUNEMENT_REQUIRED)


def _is_item_active(item: Record) -> bool:
    system = get_system_data(item)
    consumable_type = get_text(system, "type.value") or get_text(system, "consumableType")
    must_be_equipped = item.get("type") != "consumable" or consumable_type in _EQUIPPABLE_CONSUMABLES
    return not (must_be_equipped and system.get("equipped") is False) and is_attuned_if_required(system)


def _is_enabled(effect: Record) -> bool:
    return not (effect.get("disabled") or get_value(effect, "duration.expired") or effect.get("type") == "enchantment")


def _iter_active_effects(actor: Record) -> Iterator[Record]:
    """Yield the effects that apply to `actor`: its own, and those that its active items transfer.

    Before dnd5e 3, an item's effect was copied to the actor, and only the copy applied.
    """
    items = {get_text(item, "_id"): item for item in get_records(actor, "items")}
    copies = set()
    for effect in get_records(actor, "effects"):
        item_id = get_text(effect, "origin").rpartition("Item.")[2]
        copies.add((item_id, get_effect_name(effect)))
        if _is_enabled(effect) and (item_id not in items or _is_item_active(items[item_id])):
            yield effect
    major_version = get_text(actor, "_stats.systemVersion").partition(".")[0]
    if "system" not in actor or (
        major_version.isdecimal() and int(major_version) < _FIRST_VERSION_WITHOUT_COPIED_EFFECTS
    ):
        return
    for item in filter(_is_item_active, get_records(actor, "items")):
        for effect in get_records(item, "effects"):
            if (
                effect.get("transfer")
                and _is_enabled(effect)
                and (item.get("_id"), get_effect_name(effect)) not in copies
            ):
                yield effect
