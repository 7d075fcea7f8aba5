"""Detect world settings that hide an NPC's name or a roll's total. Messages do not record their effect."""

from contextlib import suppress
from typing import Any

from ..json_values import MALFORMED_DATA_ERRORS, Record, format_json_value, get_nested, parse_json

_CONCEALING_MODULES = ("anonymous", "hide-gm-rolls", "hide-npc-names")
_CONCEALING_OPTIONS = ("combat-utility-belt.enableHideNPCNames", "pf2e.metagame_tokenSetsNameVisibility")
_MIDI_MODES_WITH_TOTALS = (None, "none", "details", "detailsDSN")


def find_concealing_setting(settings: list[Record]) -> str | None:
    """Return the name of a module or option in the `settings` records that hides names or totals, or None."""
    values = {format_json_value(setting.get("key")): _decode_value(setting.get("value")) for setting in settings}
    modules = values.get("core.moduleConfiguration")
    names = [module for module in _CONCEALING_MODULES if get_nested(modules, module)]
    names += [option for option in _CONCEALING_OPTIONS if values.get(option)]
    if get_nested(values, "midi-qol.ConfigSettings", "hideRollDetails") not in _MIDI_MODES_WITH_TOTALS:
        names.append("midi-qol's hideRollDetails")
    return next(iter(names), None)


def get_setting(settings: list[Record], key: str) -> Any:
    """Return the value of `key` in the `settings` records, or None."""
    return next((_decode_value(setting.get("value")) for setting in settings if setting.get("key") == key), None)


def _decode_value(value: Any) -> Any:
    """Return a setting's `value`, decoded if it is stored as JSON text."""
    with suppress(*MALFORMED_DATA_ERRORS):
        return parse_json(value)
    return value
