"""Derive row IDs from a row's content and the number of identical rows before it."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

from .cells import ERROR_VALUE, Row, clear_placeholder, parse_number

Rows = dict[int, Row]
"""The rows of one sheet, by row number."""


def fill_down(rows: Rows, from_secrets: bool = True) -> Rows:
    """Return `rows` with empty session and date cells copied from above, as for merged cells."""
    filled = {}
    session = date = ""
    for number, row in rows.items():
        values = clear_placeholder(row.session).removesuffix(".0") or session, row.date or date
        filled[number] = row if values == (row.session, row.date) else row._replace(session=values[0], date=values[1])
        if from_secrets or not row.secret:
            session, date = values
    return filled


def compute_row_ids(sheets: list[Rows], times: dict[str, float]) -> list[str]:
    """Return the ID of each row in `sheets`. `times` maps date text to timestamps."""
    occurrences: Counter[str] = Counter()
    ids = []
    for rows in sheets:
        first_identity = ""
        for row in rows.values():
            identity = _format_identity(row, timestamp := times.get(row.date_time))
            first_identity = first_identity or identity
            if not (row.session or timestamp):
                identity += first_identity  # Distinguishes undated sheets by their first rows.
            occurrences[digest := sha256(identity.encode()).hexdigest()[:32]] += 1
            ids.append(f"csv/{digest}/{occurrences[digest]}")
    return ids


def compute_legacy_ids(raw_sheets: list[Rows], times: dict[str, float]) -> Iterator[list[str]]:
    """Yield each list of IDs that an earlier release may have given the rows of `raw_sheets`.

    Earlier releases read error cells as empty, decoded some files as Windows-1252 wrongly, and did not fill down from
    secret rows.
    """
    if any(ERROR_VALUE.fullmatch(cell) for rows in raw_sheets for row in rows.values() for cell in row[:-1]):
        yield compute_row_ids(
            [fill_down({number: _clear_errors(row) for number, row in rows.items()}) for rows in raw_sheets], times
        )
    for from_secrets in (True, False):
        sheets = [fill_down(rows, from_secrets) for rows in raw_sheets]
        if not from_secrets:
            yield compute_row_ids(sheets, times)
        if not all("".join(row[:-1]).isascii() for rows in sheets for row in rows.values()):
            for encoding in ("utf-8", "cp1250", "cp1251"):
                yield compute_row_ids(
                    [{number: _misdecode_row(row, encoding) for number, row in rows.items()} for rows in sheets], times
                )


def _clear_errors(row: Row) -> Row:
    return Row._make([*("" if ERROR_VALUE.fullmatch(cell) else cell for cell in row[:-1]), row.secret])


def _misdecode_row(row: Row, encoding: str) -> Row:
    cells = [cell.encode(encoding, "replace").decode("cp1252", "replace").strip() for cell in row[:-1]]
    return Row._make([*cells, row.secret])._replace(date=row.date)


def _format_identity(row: Row, timestamp: float | None) -> str:
    """Return the values of `row` that do not depend on the program or time zone that saved it."""
    numbers = [parse_number(row.total)[0], parse_number(row.natural)[0]]
    clock = [part.lstrip("0") for part in re.findall("[0-9]+", row.time)]
    identity = [
        row.session,
        timestamp and time.localtime(timestamp)[:6],
        clock,
        row.speaker,
        row.kind,
        row.formula,
        numbers,
    ]
    return repr(identity) + ("" if row.is_roll else row.notes)
