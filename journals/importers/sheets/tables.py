"""The `Table` type that all spreadsheet readers produce, and the CSV reader."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from campaign_journal.domain.errors import Refusal

from ...filesystem.text_input import MAX_FILE_BYTES
from .columns import MAX_HEADER_ROWS, ColumnOverrides, Header, check_overrides_exist, find_header

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"


class Table(NamedTuple):
    """One sheet, or one CSV file, as rows of text."""

    header: Header
    rows: Iterable[tuple[int, list[str]]]  # Every row, including the header, with its number.
    sheet_name: str = ""
    hidden: frozenset[int] = frozenset()  # Indexes of hidden rows, from 0.

    def format_location(self, number: int) -> str:
        return f"row {number} of {self.sheet_name}" if self.sheet_name else f"line {number}"


def read_csv_table(lines: list[str], overrides: ColumnOverrides) -> Table | None:
    """Parse `lines` with the delimiter that gives the best header. Return None if there are no rows."""
    rows_by_delimiter: dict[str, list[list[str]]] = {delimiter: [] for delimiter in DELIMITERS}
    for delimiter, first_rows in rows_by_delimiter.items():
        with suppress(csv.Error):
            first_rows.extend(islice(_create_reader(lines, delimiter), MAX_HEADER_ROWS))
    headers = {
        delimiter: header
        for delimiter, first_rows in rows_by_delimiter.items()
        if (header := find_header(first_rows, overrides))
    }
    if not headers:
        return None
    delimiter = max(headers, key=lambda candidate: headers[candidate].rank)
    check_overrides_exist(headers[delimiter], overrides)
    return Table(headers[delimiter], _iter_csv_rows(lines, delimiter))


def _create_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Reader:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _iter_csv_rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader, end = _create_reader(lines, delimiter, strict=True), 0
    try:
        for cells in reader:
            line, end = end + 1, reader.line_num
            yield line, cells
    except csv.Error:
        raise Refusal(
            f"Line {end + 1} has a quotation mark that is misplaced or never closed. "
            "Correct it, or save the sheet as CSV again."
        ) from None
