"""Convert spreadsheet tables, with one roll per row, to messages."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from campaign_journal.domain.dice.faces import format_die_name
from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import format_list, truncate_text

from ...filesystem.progress import ProgressCallback
from ..log import Log, Message, iter_with_progress
from .cells import Row, clear_placeholder, has_face_without_die, parse_row_roll
from .columns import HEADINGS_BY_ROLE, MULTI_COLUMN_ROLES, ColumnOverrides, normalize_heading
from .dates import parse_timestamps, strip_time_of_day
from .ids import Rows, compute_legacy_ids, compute_row_ids, fill_down
from .secrets import SecretDetector, is_secret_title
from .tables import Table

_WORD_CHARACTER = re.compile(r"\w")
_SUMMARY_LABELS = frozenset(("total", "totals", "grand total", "subtotal", "sum", "average"))


class SheetOptions(NamedTuple):
    """The parsed command-line options for a spreadsheet."""

    columns: ColumnOverrides
    die: int | None
    date_format: str | None
    speaker: str | None


def read_tables(tables: list[Table], options: SheetOptions, progress: ProgressCallback) -> Log:
    """Return a log with one message for each data row in `tables`."""
    log = Log("csv")
    raw_sheets = [dict(_parse_rows(table, options, log)) for table in tables]
    sheets = [fill_down(rows) for rows in raw_sheets]
    times = _parse_row_timestamps(tables, sheets, options)
    sheets_with_speaker = (
        [_apply_default_speaker(rows, options.speaker) for rows in sheets] if options.speaker else sheets
    )
    ids = iter(compute_row_ids(sheets_with_speaker, times))
    for table, rows in zip(tables, sheets_with_speaker, strict=True):
        # Without sessions or dates, each sheet with a speaker column is a game session.
        default_session = (
            table.sheet_name if len(tables) > 1 and not times and "speaker" in table.header.columns else ""
        )
        for number, row in iter_with_progress(list(rows.items()), progress):
            location, timestamp = table.format_location(number), times.get(row.date_time)
            rolls = (
                (parse_row_roll(row, options.die, table.header.totals_are_faces, log, location),) if row.is_roll else ()
            )
            content = ("" if rolls else row.notes, rolls, row.secret_text)
            log.messages.append(
                Message(
                    next(ids),
                    timestamp,
                    row.speaker,
                    row.secret,
                    *content,
                    row.session or default_session,
                    location=location,
                )
            )
    if options.speaker:
        log.get_ids_without_speaker = lambda: compute_row_ids(sheets, times)
    else:
        log.get_legacy_ids = lambda: compute_legacy_ids(raw_sheets, times)
    log.has_no_speakers = options.speaker is None and not any(message.speaker for message in log.messages)
    if unused := dict.fromkeys(name for table in tables for name in _list_unused_columns(table, bool(times))):
        log.warnings.append(
            f"Columns left out: {format_list(unused, limit=50)}. To keep one, import with: --column notes=NAME"
        )
    _check_options(tables, sheets, options, log)
    return log


def _apply_default_speaker(rows: Rows, speaker: str) -> Rows:
    return {
        number: row._replace(speaker=row.speaker or speaker) if row.is_roll else row for number, row in rows.items()
    }


def _check_options(tables: list[Table], sheets: list[Rows], options: SheetOptions, log: Log) -> None:
    """Raise `UsageError` if `--speaker` or `--die` has no effect, and warn if naturals have no die."""
    rows_with_flags = [
        (row, table.header.totals_are_faces)
        for table, rows in zip(tables, sheets, strict=True)
        for row in rows.values()
    ]
    if options.speaker and rows_with_flags and all(row.speaker for row, _ in rows_with_flags if row.is_roll):
        raise UsageError(
            f'--speaker "{truncate_text(options.speaker)}" is for rows with no speaker, '
            "but every row has one. Leave it out."
        )
    if options.die is not None and rows_with_flags and not any(has_face_without_die(*pair) for pair in rows_with_flags):
        raise UsageError(
            f"--die {format_die_name(options.die)} is for naturals that name no die, but there are none. Leave it out, "
            "or name the column that holds the faces, as in: --column natural=Result"
        )
    if options.die is None and any(
        die[0] is None for message in log.messages for roll in message.rolls for die in roll.faces
    ):
        log.warnings.append("The naturals are kept without a die. To name it, import with: --die d20")


def iter_data_rows(table: Table, log: Log) -> Iterator[tuple[int, list[str], bool]]:
    """Yield each data row's number, its cells, and whether it is hidden or under a secret title."""
    header = table.header
    names = [name.strip() for name in header.names]
    secret = is_secret_title(table.sheet_name)
    for index, (number, raw) in enumerate(table.rows):
        cells = [cell.strip() for cell in raw]
        first = next(filter(None, cells), "")
        if index == header.row_index or not (first or (len(cells) > 1 and not table.sheet_name)):
            continue
        if index < header.row_index:
            log.skipped.add("above the header", table.format_location(number))
            secret = secret or is_secret_title(first)
        elif cells == names:
            log.skipped.add("the header again", table.format_location(number))
        elif first.lower().removesuffix(":") in _SUMMARY_LABELS or first.startswith("# "):
            log.skipped.add("a summary or a comment, not a roll", table.format_location(number))
        else:
            yield number, cells, secret or index in table.hidden


def _parse_rows(table: Table, options: SheetOptions, log: Log) -> Iterator[tuple[int, Row]]:
    names, columns = table.header.names, table.header.columns
    width = len(names)
    # The extra column at index `width` is always empty, and represents each missing role.
    single_indexes = [columns.get(role, [width])[0] for role in HEADINGS_BY_ROLE if role not in MULTI_COLUMN_ROLES]
    detector = create_secret_detector(table)
    notes = [index for index in columns.get("notes", []) if index not in detector.columns]
    detects_secrets = "" not in options.columns.get("secret", ())  # `--column secret=` disables detection.
    for number, cells, hidden in iter_data_rows(table, log):
        if extra_text := " ".join(cells[width:]).strip():
            log.changed.add("more cells than the header has; the last are left out", table.format_location(number))
        cells = [*cells[:width], *[""] * (width + 1 - min(len(cells), width))]
        note_text = "; ".join([cells[index] for index in notes if clear_placeholder(cells[index])])
        values = [
            *[cells[index] for index in single_indexes],
            note_text,
            detector.format_secret_notes(cells, names) if detector.columns else "",
        ]
        if not _WORD_CHARACTER.search("".join(values)):
            log.skipped.add("an empty row", table.format_location(number))
            continue
        secret = detector.is_marked_secret(cells, bool(extra_text))
        if (
            detects_secrets
            and not secret
            and (secret := hidden or detector.has_secret_keyword(cells) or is_secret_title(extra_text))
        ):
            log.changed.add(
                "is hidden, or says secret, hidden or GM, and is kept as a secret", table.format_location(number)
            )
        yield number, Row._make([*values, secret])


def create_secret_detector(table: Table) -> SecretDetector:
    """Return the detector of the secret rows and columns of `table`."""
    names, columns = table.header.names, table.header.columns
    session = columns.get("session", [len(names)])[0]
    hidden_notes = [index for index in columns.get("notes", []) if index in table.header.hidden]
    return SecretDetector([normalize_heading(name) for name in names], columns.get("secret", []), session, hidden_notes)


def _parse_row_timestamps(tables: list[Table], sheets: list[Rows], options: SheetOptions) -> dict[str, float]:
    """Return the timestamp for each `Row.date_time` in `sheets` that contains a date."""
    locations: dict[str, str] = {}
    date_cells: dict[str, str] = {}
    for table, rows in zip(tables, sheets, strict=True):
        first_row_numbers = {row.date_time: number for number, row in reversed(rows.items())}
        dated = {date_time: number for date_time, number in first_row_numbers.items() if strip_time_of_day(date_time)}
        if "date" not in table.header.columns and 2 * sum(row.date_time in dated for row in rows.values()) < len(rows):
            continue  # In a column of times, 1.12.30 is a typo, not a date.
        for date_time, number in sorted(dated.items(), key=itemgetter(1)):
            location = table.format_location(number)
            locations.setdefault(date_time, location := location[0].upper() + location[1:])
            if clear_placeholder(rows[number].date):
                date_cells[location] = rows[number].date
    timestamps = parse_timestamps(locations, options.date_format)
    if date_cells and not timestamps:
        location, date = next(iter(date_cells.items()))
        raise Refusal(
            f'{location}: "{truncate_text(date)}" is not a date in a known form. Describe the form, '
            'as in --date-format "%d.%m.%Y", or leave the dates out with --column date='
        )
    if not timestamps and (options.date_format or any(options.columns.get("time", ()))):
        option = "--date-format" if options.date_format else "--column time"
        raise UsageError(f"{option} needs dates, and there are none. Leave it out, or add: --column date=NAME")
    return timestamps


def _list_unused_columns(table: Table, has_dates: bool) -> list[str]:
    """Return the headings of the ignored columns. Unless `has_dates`, these include date and time columns."""
    header = table.header
    used = {
        index
        for role, indexes in header.columns.items()
        for index in indexes
        if has_dates or role not in ("date", "time")
    }
    used |= create_secret_detector(table).columns
    unused = [(index, name) for index, name in enumerate(header.names) if name.strip() and index not in used]
    return [truncate_text(name, 30) + " (hidden)" * (index in header.hidden) for index, name in unused]
