"""Match a spreadsheet's headings to the fields of a game, and parse its cells."""

import re
from collections import Counter
from collections.abc import Mapping

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.fields import MONEY_FIELD_NAMES, Field
from campaign_journal.domain.items import parse_items
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import parse_integer, split_sheet_items, truncate_text

from ...rule_files import load_all_rulesets
from ..sheets.cells import ERROR_VALUE, parse_number
from ..sheets.columns import normalize_heading
from .model import FieldValue, ImportedCharacter

_SYNONYMS = {
    "strength": "str",
    "dexterity": "dex",
    "constitution": "con",
    "intelligence": "int",
    "wisdom": "wis",
    "charisma": "cha",
    "willpower": "wil",
    "will": "wil",
    "agility": "agi",
    "wits": "wit",
    "lvl": "level",
    "hit_points": "hp",
    "hit_protection": "hp",
    "armor_class": "ac",
    "armour_class": "ac",
    "armour": "armor",
    "experience": "xp",
    "exp": "xp",
    "temporary_hp": "temp_hp",
    "saving_throws": "saves",
    "gold": "gp",
    "silver": "sp",
    "copper": "cp",
    "platinum": "pp",
    "electrum": "ep",
    **dict.fromkeys(("inventory", "equipment", "items"), "gear"),
}
_MAXIMUM_HEADING = re.compile(r"max(?:imum)?_(.+)|(.+)_max(?:imum)?")
_CURRENT_HEADING = re.compile(r"^current_|_current$")
_VALUE_AND_MAXIMUM = re.compile(r"([0-9]+) ?(?:/|of) ?([0-9]+)")
_TRAILING_MODIFIER = re.compile(r"(?<=[0-9]) ?\([-+−]?[0-9]+\)$")
_TRAILING_COUNT = re.compile(r" \(?x ?([0-9]+)\)?(?=,|$)")
_NAME_AND_LEVEL = re.compile(r" *([^\W\d][^\d/,:]*?)[ :]+([0-9]+) *")
_MIN_MATCHING_COLUMNS = 4


def find_field_name(heading: str, fields: Mapping[str, Field]) -> str:
    """Return the name of the field in `fields` that `heading` means, or else a name for a new field."""
    name = normalize_heading(heading).replace(" ", "_")
    if name in fields:
        return name
    if match := _MAXIMUM_HEADING.fullmatch(name):
        return f"max_{find_field_name(match[1] or match[2], fields)}"
    name = _CURRENT_HEADING.sub("", name)
    synonym = _SYNONYMS.get(name, name)
    money_names = [other for other in fields if other in MONEY_FIELD_NAMES and name in MONEY_FIELD_NAMES]
    candidates = (name, synonym, *(money_names if len(money_names) == 1 else ()))
    return next((candidate for candidate in candidates if candidate in fields), name)


def choose_game(characters: list[ImportedCharacter]) -> str:
    """Return the one game whose fields match the most columns of `characters`, or "" if none clearly does."""
    headings = {heading for character in characters for heading, _ in character.cells}

    def count_matches(ruleset: Ruleset) -> int:
        fields = ruleset.built_in_fields
        return sum(find_field_name(heading, fields) in fields for heading in headings)

    counts = Counter({ruleset.name: count_matches(ruleset) for ruleset in load_all_rulesets()})
    (game, count), (_, next_count) = counts.most_common(2)
    return game if count > next_count and count >= max(_MIN_MATCHING_COLUMNS, len(headings) / 2) else ""


def parse_cells(character: ImportedCharacter, fields: Mapping[str, Field]) -> dict[str, FieldValue]:
    """Return the values in the cells of `character`, by field name. Raise `Refusal` if one does not suit its field."""
    values: dict[str, FieldValue] = {}
    for heading, cell in character.cells:
        name = find_field_name(heading, fields)
        try:
            if name in values:
                raise Refusal(f"Another column gives {name} too. Keep one.")
            if ERROR_VALUE.fullmatch(cell):
                raise Refusal(f"The cell holds the error {cell}.")
            values |= _parse_cell(name, cell, fields)
        except Refusal as error:
            raise Refusal(f'In {character.location}, column "{truncate_text(heading)}": {error}') from None
    return values


def _parse_cell(name: str, cell: str, fields: Mapping[str, Field]) -> dict[str, FieldValue]:
    """Return the value of the field `name` in `cell`, with its maximum if the cell is like `12/20`."""
    field = fields.get(name)
    if field and field.is_list:
        text = _TRAILING_COUNT.sub(r":\1", re.sub(r"\s*[;\n]\s*", ",", cell))
        return {name: Counter(parse_items(text)) if field.kind == "items" else split_sheet_items(text)}
    if name == "class" and "classes" in fields:
        matches = [match for part in re.split(r"[/,]", cell) if (match := _NAME_AND_LEVEL.fullmatch(part))]
        if len(matches) == 1 + cell.count("/") + cell.count(","):
            return {"classes": ",".join(f"{match[1].lower()}:{match[2]}" for match in matches)}
    if field and field.kind != "number":
        field.parse_value(cell if field.kind != "person" else "")
        return {name: cell}
    if match := _VALUE_AND_MAXIMUM.fullmatch(cell):
        return {f"max_{name}": int(match[2]), name: int(match[1])}
    number = parse_integer(parse_number(_TRAILING_MODIFIER.sub("", cell))[0] or cell)
    if field:
        field.check_range(field.parse_value(cell) if number is None else number)
    return {name: cell if number is None else number}
