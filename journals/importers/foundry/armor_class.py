"""Derive the armor class of a dnd5e actor."""

from ..characters.fifth_edition import ABILITIES
from ..json_values import Record, get_integer, get_records, get_text, get_value
from .effects import ActorValues, get_system_data, is_attuned_if_required

_ARMOR_TYPES = ("light", "medium", "heavy", "natural")
_DEFAULT_FORMULA = "@attributes.ac.armor + @attributes.ac.dex"
_FORMULAS_BY_CALCULATION = {
    "default": _DEFAULT_FORMULA,
    "armored": _DEFAULT_FORMULA,
    "unarmored": "10 + @abilities.dex.mod",
    "natural": "@attributes.ac.flat",
    "mage": "13 + @abilities.dex.mod",
    "draconic": "13 + @abilities.dex.mod",
    "unarmoredMonk": "10 + @abilities.dex.mod + @abilities.wis.mod",
    "unarmoredBarb": "10 + @abilities.dex.mod + @abilities.con.mod",
    "unarmoredBard": "10 + @abilities.dex.mod + @abilities.cha.mod",
}
_CALCULATIONS_WITHOUT_SHIELD = ("unarmoredMonk", "unarmoredBard")


def calculate_armor_class(items: list[Record], values: ActorValues) -> int | None:
    """Return the armor class of the actor with `items` and `values`, or None if its formula cannot be evaluated."""
    stored = get_value(values.system, "attributes.ac") or {}
    calculation = values.get_overridden_text("attributes.ac.calc")
    flat = values.references["attributes.ac.flat"] = values.calculate_integer("attributes.ac.flat")
    if calculation == "flat":
        return flat
    if override := values.calculate_integer("attributes.ac.override") or (
        not calculation and get_integer(stored, "value")
    ):
        return override
    armor, shield = _find_equipped(items, _ARMOR_TYPES), _find_equipped(items, ("shield",))
    values.references["attributes.ac.armor"] = _get_armor_value(armor, values) if armor else 10
    for ability in ABILITIES:
        modifier = values.references[f"abilities.{ability}.mod"]
        clamped = 0 if _get_armor_type(armor) == "heavy" else min(modifier, get_integer(armor, "armor.dex", modifier))
        values.references[f"attributes.ac.clamped.{ability}"] = clamped
    values.references["attributes.ac.dex"] = values.references["attributes.ac.clamped.dex"]
    if "calcs" in stored or not calculation:
        formulas = _list_valid_formulas(values, bool(armor), bool(shield))
    else:
        formulas = [_get_formula(calculation, values)]
    bases = [base for formula in formulas if (base := values.evaluate(formula, "AC")) is not None]
    if not bases:
        return None
    total = max(bases) + _get_armor_value(shield, values) + values.calculate_integer("attributes.ac.bonus")
    return values.calculate_integer("attributes.ac.value", max(total, values.calculate_integer("attributes.ac.min")))


def _get_formula(calculation: str, values: ActorValues) -> str:
    if calculation == "custom":
        return values.get_overridden_text("attributes.ac.formula") or _DEFAULT_FORMULA
    return _FORMULAS_BY_CALCULATION.get(calculation, calculation)


def _list_valid_formulas(values: ActorValues, is_armored: bool, has_shield: bool) -> list[str]:
    """Return the formulas that suit the actor's equipment. From dnd5e 6, an actor has several and uses the highest."""
    calculations = [
        *(get_value(values.system, "attributes.ac.calcs") or ["default"]),
        *values.list_added_texts("attributes.ac.calcs"),
        *values.list_added_texts("attributes.ac.calc"),
    ]
    formulas = [
        _get_formula(calculation, values)
        for calculation in calculations
        if not (is_armored and calculation not in ("default", "armored", "natural", "custom"))
        and not (has_shield and calculation in _CALCULATIONS_WITHOUT_SHIELD)
    ]
    formulas += [
        get_text(entry, "formula")
        for entry in get_records(values.system, "attributes.ac.formulas")
        if entry.get("armored") in (None, is_armored) and entry.get("shielded") in (None, has_shield)
    ]
    return formulas + values.list_added_texts("attributes.ac.formulas") or [_DEFAULT_FORMULA]


def _get_armor_type(system: Record) -> str:
    return get_text(system, "type.value") or get_text(system, "armor.type")


def _find_equipped(items: list[Record], armor_types: tuple[str, ...]) -> Record:
    """Return the data of the first equipped item of one of `armor_types`, or an empty dict."""
    equipment = (get_system_data(item) for item in items if item.get("type") == "equipment")
    return next(
        (system for system in equipment if system.get("equipped") and _get_armor_type(system) in armor_types), {}
    )


def _get_armor_value(system: Record, values: ActorValues) -> int:
    bonus = get_text(system, "armor.magicalBonus") if is_attuned_if_required(system) else ""
    return get_integer(system, "armor.value") + (values.evaluate(bonus, "An armor's magical bonus") or 0)
