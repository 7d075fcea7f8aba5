"""Read a Cairn character from Kettlewright's JSON export, which holds final values."""

from collections import Counter
from typing import Any

import tomli

from campaign_journal.domain.rule_files.load import LoadRules
from campaign_journal.domain.text import format_list, normalize_name

from ...rule_files import read_shipped_file
from ..json_values import Record, get_integer, get_records, get_text
from .model import FieldValue, ImportedCharacter, Resource

GAME = "cairn"
_FIELDS_BY_KEY = {"strength": "str", "dexterity": "dex", "willpower": "wil", "hp": "hp"}
_MAIN_CONTAINER = 0
_SIZE_TAGS = ("petty", "bulky")


def is_character(document: Any) -> bool:
    """Return whether the parsed JSON `document` is a Kettlewright export."""
    return type(document) is dict and "strength_max" in document and "hp_max" in document


def read_character(record: Record) -> ImportedCharacter:
    """Return the character in `record`. Raise one of `MALFORMED_DATA_ERRORS` if it is damaged."""
    name = get_text(record, "name")
    character = ImportedCharacter(get_text(record, "custom_name") or name if name in ("", "Custom") else name)
    values: dict[str, FieldValue] = character.values
    for key, field_name in _FIELDS_BY_KEY.items():
        maximum = get_integer(record, f"{key}_max", None)
        current = get_integer(record, key, maximum)
        if not get_text(record, key):
            character.warnings.append(f"{key} is blank, and is taken as its maximum.")
        values |= {f"max_{field_name}": max(maximum, current), field_name: current}
    values["deprived"] = bool(record.get("deprived"))
    if record.get("dead"):  # A false value is omitted, so that it never revives a character who died here.
        values["dead"] = True
    for key in ("armor", "gold"):
        try:
            values[key] = get_integer(record, key)
        except ValueError as error:  # Older versions accepted any text.
            character.warnings.append(f"Left out: {error}.")
    _read_items(record, character)
    if record.get("panicked"):
        character.warnings.append("Panic is not on the sheet.")
    if pets := [get_text(pet, "name") for pet in get_records(record, "pets")]:
        character.warnings.append(f"Companions are left out: {format_list(pets)}.")
    return character


def _read_items(record: Record, character: ImportedCharacter) -> None:
    """Add the gear, food, Fatigue and charges in `record` to `character`."""
    gear: Counter[str] = Counter()
    load_rules = LoadRules(tomli.loads(read_shipped_file(GAME))["load"])
    stored_names, meal_count, fatigue_count = [], 0, 0
    for item in get_records(record, "items"):
        name, tags = get_text(item, "name"), [normalize_name(str(tag)).strip() for tag in item.get("tags") or ()]
        is_carried = get_integer(item, "location") == _MAIN_CONTAINER
        if name == "Fatigue":
            fatigue_count += 1
        elif normalize_name(name) in ("ration", "rations"):
            meal_count += get_integer(item, "uses", 3)
        else:
            sizes = [tag for tag in _SIZE_TAGS if tag in tags] if is_carried else ["petty"]
            sizes += ["1 slot"] if load_rules.compute_total([name]) != 1 else []
            gear[f"{name} ({sizes[0]})" if sizes else name] += 1
            stored_names += [] if is_carried else [name]
            if "charges" in tags and (maximum := get_integer(item, "max_charges")):
                character.resources.append(Resource(name, get_integer(item, "charges"), maximum))
            elif "uses" in tags and (use_count := get_integer(item, "uses")):
                character.resources.append(Resource(f"{name} uses", use_count, use_count))
    character.values |= {"rations": meal_count, "fatigue": fatigue_count, "gear": gear}
    if stored_names:
        character.warnings.append(f"Marked as petty, since they are in other containers: {format_list(stored_names)}.")
