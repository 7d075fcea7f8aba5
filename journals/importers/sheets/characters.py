"""Read a spreadsheet with a row for each character and a column for each field."""

import re
from collections.abc import Iterator

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import format_list, normalize_name

from ..characters.model import CharacterSource, ImportedCharacter
from ..log import Log
from .cells import clear_placeholder
from .columns import normalize_heading
from .rows import create_secret_detector, iter_data_rows
from .tables import Table

SPREADSHEET_FORMAT = "characters"
_ROLL_ROLES = ("session", "date", "time", "formula")
_PRIVATE_HEADING = re.compile(r"\b(?:notes?|comments?|backstory|biography|secrets?)\b")


def read_character_tables(tables: list[Table], is_explicit: bool) -> CharacterSource | None:
    """Return the characters in `tables`, with the text of each cell under its heading.

    Unless `is_explicit`, return None if no table has a column of names, or if the tables may be a log of rolls.
    """
    named_tables = [table for table in tables if "speaker" in table.header.columns]
    if not is_explicit:
        named_tables = [
            table
            for table in named_tables
            if table.header.columns.keys().isdisjoint(_ROLL_ROLES) and len(table.header.names) > 1
        ]
    source = CharacterSource(SPREADSHEET_FORMAT, "a spreadsheet", "")
    for table in named_tables or (tables[:1] if is_explicit else ()):
        characters = list(_read_rows(table, source))
        if repeated := _find_repeated_name(characters):
            if is_explicit:
                raise Refusal(f"{repeated.location} repeats the name {repeated.name}. Give each character one row.")
        elif source.characters:
            source.warnings.append(f'The sheet "{table.sheet_name}" is left out. To read it, import with: --sheet NAME')
        else:
            source.characters = characters
    return source if source.characters else None


def _find_repeated_name(characters: list[ImportedCharacter]) -> ImportedCharacter | None:
    first_by_name: dict[str, ImportedCharacter] = {}
    for character in characters:
        if first_by_name.setdefault(normalize_name(character.name), character) is not character:
            return character
    return None


def _read_rows(table: Table, source: CharacterSource) -> Iterator[ImportedCharacter]:
    """Yield the character in each row of `table`. Hidden and private columns are left out, with a warning."""
    headings, detector = [name.strip() for name in table.header.names], create_secret_detector(table)
    name_index = table.header.columns.get("speaker", [0])[0]
    private_indexes = {
        index for index, heading in enumerate(headings) if _PRIVATE_HEADING.search(normalize_heading(heading))
    }
    private_indexes |= detector.columns | table.header.hidden
    indexes = [
        index for index, heading in enumerate(headings) if heading and index not in (name_index, *private_indexes)
    ]
    if not source.characters and (
        private_headings := [headings[index] for index in sorted(private_indexes) if headings[index]]
    ):
        source.warnings.append(f"Columns left out, since players can read a sheet: {format_list(private_headings)}.")
    for number, cells, is_hidden in iter_data_rows(table, Log(SPREADSHEET_FORMAT)):
        location = table.format_location(number)
        if any(cells[len(headings) :]):
            raise Refusal(f"There are more cells in {location} than in the header. Put a cell with a comma in quotes.")
        cells += [""] * (len(headings) + 1 - len(cells))
        if not (name := clear_placeholder(cells[name_index])):
            if any(cells):
                source.warnings.append(f"Left out: {location}, which has no name.")
            continue
        character = ImportedCharacter(name, location=location)
        character.cells = [(headings[index], cells[index]) for index in indexes if clear_placeholder(cells[index])]
        character.blank_headings = [headings[index] for index in indexes if not clear_placeholder(cells[index])]
        if is_hidden or detector.is_marked_secret(cells, False):
            character.skip_reason = "its row is hidden or marked as secret"
        yield character
