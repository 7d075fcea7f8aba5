"""Detect the format of a log or a file of characters, and call its reader.

The readers are imported inside functions, so that `--help` and other formats do not load their libraries.
"""

import os
import re
from itertools import filterfalse, islice
from pathlib import Path
from typing import NoReturn

from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import collapse_whitespace, format_list, truncate_text

from ..filesystem.paths import Source, get_source_name
from ..filesystem.progress import ProgressCallback
from ..filesystem.text_input import EUROPEAN_CODE_PAGES, open_text_lines
from . import unsupported_formats
from .base import ImportOptions
from .characters.model import CharacterSource
from .log import Log
from .sheets.cells import parse_side_count
from .sheets.characters import read_character_tables
from .sheets.columns import parse_column_overrides
from .sheets.rows import SheetOptions, read_tables
from .sheets.tables import Table, read_csv_table

LOG_FORMATS = ("foundry", "roll20", "fantasy-grounds", "csv")
SUPPORTED_FORMATS_HINT = (
    "import reads Foundry VTT chat (messages.db, or the messages or world directory), a Roll20 chat archive "
    "(HTML), Fantasy Grounds' chatlog.html, and a spreadsheet of rolls (.xlsx, .ods or CSV) with a column named "
    "Total or Natural (or: --column total=NAME). It also reads Markdown notes (.md), or a directory of them, "
    "and characters: a Foundry dnd5e actor or world, the JSON of D&D Beyond or Kettlewright, or a spreadsheet with a "
    "column named Name and one row for each."
)
_FOUNDRY_RECORD = re.compile(r'\s*\{.*"(?:_id|\$\$indexCreated)"\s*:')
_MHTML = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,20}Content-Type: multipart/related", re.I)
_LEVELDB_FILE_NAME = re.compile(r"CURRENT|LOCK|LOG|MANIFEST-\d+|\d{6}\.(?:ldb|log)")


class NoMessagesError(Refusal):
    """A log is intact, but holds no message or roll."""


def _parse_sheet_options(options: ImportOptions) -> SheetOptions:
    """Return the spreadsheet options in `options`. Raise `UsageError` if `die` or a role in `columns` is invalid."""
    die = options.die
    sides = parse_side_count(f"d{die}" if die.isdecimal() else die) if die else None
    if die is not None and sides is None:
        raise UsageError(f'--die takes one die, not "{truncate_text(die)}". Type it like: --die d20')
    speaker = options.speaker and collapse_whitespace(options.speaker)
    return SheetOptions(parse_column_overrides(options.columns), sides, options.date_format, speaker)


def read_content(source: Source, options: ImportOptions, progress: ProgressCallback) -> Log | CharacterSource:
    """Read `source` as `options.format`, or detect it if that is None. Raise `NoMessagesError` for an empty log."""
    name, format, sheet_options = get_source_name(source), options.format, _parse_sheet_options(options)
    path = None if source == "-" else _resolve_log_path(Path(source), format)
    is_workbook = bool(path and path.is_file() and _is_workbook(path))
    if options.sheet is not None and not is_workbook:
        raise UsageError(f"--sheet is for workbooks. Leave it out for {name}.")
    if path and is_workbook:
        log = _read_workbook(path, format, sheet_options, options.sheet, progress)
    elif path and path.is_dir():
        from .foundry.files import read_leveldb_database

        log = read_leveldb_database(path, progress)
    else:
        log = _read_text(_read_lines(path or source, progress), path, name, format, sheet_options, progress)
    if isinstance(log, CharacterSource):
        return log
    if log.format != "csv" and any(value is not None for value in (sheet_options.columns or None, *sheet_options[1:])):
        raise UsageError(
            f"--column, --die, --date-format and --speaker are for spreadsheets. Leave them out for {name}."
        )
    if not log.messages:
        raise NoMessagesError(
            f"{name}, read as {log.format}, holds no message or roll.{log.skipped.format_skip_counts()} "
            f"{SUPPORTED_FORMATS_HINT}"
        )
    log.path, log.title = path, log.title or (Path(source).resolve().stem if path else "")
    return log


def has_log(directory: Path) -> bool:
    """Return whether `directory` is a Foundry world or chat database, or a Fantasy Grounds campaign."""
    from .fantasy_grounds.chatlog import CHATLOG_FILE_NAME
    from .foundry.files import find_chat_database

    return bool(find_chat_database(directory)) or (directory / CHATLOG_FILE_NAME).is_file()


def _resolve_log_path(path: Path, format: str | None) -> Path:
    """Return the log file or LevelDB directory that `path` names or contains."""
    from .fantasy_grounds.chatlog import CHATLOG_FILE_NAME
    from .foundry.files import find_chat_database

    if not path.is_dir():
        if _LEVELDB_FILE_NAME.fullmatch(path.name) and path.with_name("CURRENT").exists():
            raise Refusal(f"{path} is only a part of Foundry's database. Import the directory that it is in.")
        return path
    if format in (None, "foundry") and (chat := find_chat_database(path)):
        return chat
    if format in (None, "fantasy-grounds") and (path / CHATLOG_FILE_NAME).is_file():
        return path / CHATLOG_FILE_NAME
    if format in ("roll20", "csv", "characters"):
        raise UsageError(f"{path} is a directory, and --format {format} reads one file. Name the file.")
    raise Refusal(
        f"{path} holds no chat: no data/messages, data/messages.db or {CHATLOG_FILE_NAME}. {SUPPORTED_FORMATS_HINT}"
    )


def _is_workbook(path: Path) -> bool:
    """Return whether `path` is a zip archive. Raise `Refusal` if it is in a known unsupported format."""
    with path.open("rb") as file:
        signature = file.read(16)
    if description := unsupported_formats.describe_by_signature(signature):
        raise Refusal(f"{path} is {description}")
    return signature.startswith(b"PK\x03\x04")  # The workbook reader rejects other zip archives.


def _read_workbook(
    path: Path, format: str | None, sheet_options: SheetOptions, sheet: str | None, progress: ProgressCallback
) -> Log | CharacterSource:
    from .sheets.workbooks import read_workbook_tables

    tables = read_workbook_tables(path, sheet_options.columns, sheet)
    if format == "characters":
        return read_character_tables(tables, is_explicit=True) or _refuse_without_characters(str(path))
    if format not in (None, "csv"):
        raise UsageError(f"{path} is a workbook. Leave out --format {format}.")
    if content := _read_rolls_or_characters(tables, format, sheet_options, sheet, progress):
        return content
    raise Refusal(f"No sheet of {path} shows a column named Total or Natural. Name it: --column total=NAME")


def _read_rolls_or_characters(
    tables: list[Table], format: str | None, sheet_options: SheetOptions, sheet: str | None, progress: ProgressCallback
) -> Log | CharacterSource | None:
    """Return the log of those `tables` that have rolls, or else the characters in them, or None."""
    is_explicit = bool(format or sheet_options.columns or sheet or sheet_options.die or sheet_options.speaker)
    if not (roll_tables := [table for table in tables if table.header.has_roll_columns(is_explicit)]):
        return None if format or sheet_options.columns else read_character_tables(tables, is_explicit=False)
    log = read_tables(roll_tables, sheet_options, progress)
    if len(tables) > 1:
        other_names = [table.sheet_name for table in tables if not table.header.has_roll_columns(is_explicit)]
        ignored_message = f" Without rolls, and left out: {format_list(other_names)}." if other_names else ""
        sheet_hint = " To read one alone, import with: --sheet NAME" if len(roll_tables) > 1 else ""
        log.warnings.insert(
            0, f"Sheets read: {format_list(table.sheet_name for table in roll_tables)}.{ignored_message}{sheet_hint}"
        )
    return log


def _read_text(
    lines: list[str],
    path: Path | None,
    name: str,
    format: str | None,
    sheet_options: SheetOptions,
    progress: ProgressCallback,
) -> Log | CharacterSource:
    from .fantasy_grounds.chatlog import is_chatlog, read_chatlog
    from .foundry.files import read_line_database
    from .roll20.page import extract_mhtml_page, is_archive, read_page

    if all(map(str.isspace, lines)):
        raise Refusal(f"{name} is empty. {SUPPORTED_FORMATS_HINT}")
    if format in (None, "foundry", "characters") and _is_json_document(lines):
        from .characters.files import read_character_file

        if characters := read_character_file("".join(lines), name):
            return characters
    if format == "characters":
        table = read_csv_table(lines, sheet_options.columns)
        return (table and read_character_tables([table], is_explicit=True)) or _refuse_without_characters(name)
    if format in (None, "foundry") and not lines[0].startswith("[") and any(map(_FOUNDRY_RECORD.match, lines[:20])):
        return read_line_database(lines, path, progress)
    if format in (None, "fantasy-grounds") and is_chatlog(lines[:20]):
        return read_chatlog(lines, path, progress)
    page = "".join(lines)
    page = extract_mhtml_page(page) if _MHTML.match(page, 0, 10_000) else page
    if format in (None, "roll20") and is_archive(page):
        return read_page(page, progress)
    if description := unsupported_formats.describe_by_text(page[:100_000]):
        raise Refusal(f"{name} is {description}")
    if format not in (None, "csv"):
        raise Refusal(f"{name}, read as {format}, holds no message or roll. {SUPPORTED_FORMATS_HINT}")
    if (table := read_csv_table(lines, sheet_options.columns)) and (
        content := _read_rolls_or_characters([table], format, sheet_options, None, progress)
    ):
        return content
    raise Refusal(f"{name} is not in a supported format. {SUPPORTED_FORMATS_HINT}")


def _is_json_document(lines: list[str]) -> bool:
    """Return whether `lines` may be one JSON object, and not a database with an object on each line."""
    first_lines = list(islice(filterfalse(str.isspace, lines), 2))
    return first_lines[0].lstrip().startswith("{") and not any(line.startswith("{") for line in first_lines[1:])


def _refuse_without_characters(name: str) -> NoReturn:
    raise Refusal(f"{name} holds no character. {SUPPORTED_FORMATS_HINT}")


def _read_lines(source: Source, progress: ProgressCallback) -> list[str]:
    try:
        with open_text_lines(source, progress, EUROPEAN_CODE_PAGES) as lines:
            return list(lines)
    except UsageError as error:
        if source == "-":
            raise UsageError(f"{error}\nA workbook cannot be piped in. Name its file.") from None
        if os.access(source, os.R_OK):  # The file is readable, but is not text.
            raise Refusal(f"{error}\n{SUPPORTED_FORMATS_HINT}") from None
        raise
