"""Read an .xlsx or .ods workbook as tables of text."""

import zlib
from datetime import timedelta
from itertools import product
from operator import attrgetter
from pathlib import Path
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetMetadata,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import format_list, normalize_name, truncate_text

from ...filesystem.text_input import MAX_FILE_BYTES
from .. import unsupported_formats
from ..json_values import format_json_value
from .columns import MAX_HEADER_ROWS, ColumnOverrides, check_overrides_exist, find_header
from .layout import SheetLayout, SizeBudget, read_layouts
from .tables import Table

_DAMAGED_WORKBOOK_ERRORS = (
    BadZipFile,
    CalamineError,
    ExpatError,
    LookupError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    ValueError,
    zlib.error,
)


def read_workbook_tables(path: Path, overrides: ColumnOverrides, sheet: str | None) -> list[Table]:
    """Return a table for each non-empty sheet in the workbook at `path`, or only for the one named `sheet`."""
    try:
        layouts = _scan_workbook(path, sheet, budget := SizeBudget())
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:  # Ignores the extension.
            tables = [
                table
                for metadata in _select_sheets(book, sheet)
                if (table := _read_table(book, metadata, layouts[metadata.name], overrides, budget))
            ]
    except _DAMAGED_WORKBOOK_ERRORS as error:
        raise Refusal(
            f"{path} cannot be read as a workbook ({error}). It may be damaged or truncated. "
            "Save a copy with only the rolls, and no password."
        ) from None
    if tables:
        check_overrides_exist(max((table.header for table in tables), key=lambda header: header.rank), overrides)
    return tables


def _scan_workbook(path: Path, sheet: str | None, budget: SizeBudget) -> dict[str, SheetLayout]:
    with ZipFile(path) as archive:
        if description := unsupported_formats.describe_by_members(archive.namelist()):
            raise Refusal(f"{path} is {description}")
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise Refusal(f"{path} unpacks to more than the limit of 512 MB for a file. Split it into several.")
        return read_layouts(archive, sheet, budget)


def _select_sheets(book: CalamineWorkbook, sheet: str | None) -> list[SheetMetadata]:
    worksheets = [metadata for metadata in book.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return worksheets
    if not (matches := [metadata for metadata in worksheets if normalize_name(metadata.name) == normalize_name(sheet)]):
        available = format_list(metadata.name for metadata in worksheets)
        raise Refusal(f'--sheet: there is no sheet "{truncate_text(sheet)}". The workbook has {available}.')
    return matches


def _read_table(
    book: CalamineWorkbook, metadata: SheetMetadata, layout: SheetLayout, overrides: ColumnOverrides, budget: SizeBudget
) -> Table | None:
    try:
        merged = (sheet := book.get_sheet_by_name(metadata.name, load_merged_cells=True)).merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(metadata.name, load_merged_cells=False), layout.merged_ranges
    rows = _read_rows(sheet)
    for row_indexes, column_indexes, text in layout.error_cells:
        for row_index, column_index in product(row_indexes, column_indexes):
            _set_cell(rows, row_index, column_index, text)
    for (top, left), (bottom, _) in merged:  # A merged cell applies to each of its rows, and can make them secret.
        if text := "".join(rows[top][left : left + 1]) if top < len(rows) else "":
            row_indexes = range(top + 1, min(bottom + 1, len(rows)))
            budget.consume(0, len(row_indexes) * len(text.encode()), metadata.name, top + 1)
            for row_index in row_indexes:
                if rows[row_index]:
                    _set_cell(rows, row_index, left, text)
    width = max(map(len, rows), default=0)
    for row in filter(None, rows):
        row += [""] * (width - len(row))
    hidden_columns = _expand_ranges(layout.hidden_columns, width)
    if not (header := find_header(rows[:MAX_HEADER_ROWS], overrides, hidden_columns)):
        return None
    hidden = layout.hidden_rows if metadata.visible == SheetVisibleEnum.Visible else [range(len(rows))]
    return Table(header, enumerate(rows, 1), metadata.name, _expand_ranges(hidden, len(rows)))


def _read_rows(sheet: CalamineSheet) -> list[list[str]]:
    """Return the text of each cell of `sheet`, starting at A1. A blank row is an empty list."""
    if sheet.start is None:
        return []
    rows: list[list[str]] = []
    left_margin = [""] * sheet.start[1]
    try:
        for row in sheet.iter_rows(preserve_errors=True):
            rows.append([] if row.count("") == len(row) else [*left_margin, *map(_format_cell, row)])
    except OverflowError:
        raise Refusal(
            f"Row {len(rows) + 1} of {sheet.name} has a duration that is too large to read. "
            "Correct that cell, or format it as a number."
        ) from None
    return rows


def _set_cell(rows: list[list[str]], row_index: int, column_index: int, text: str) -> None:
    """Set one cell of `rows` to `text`, adding empty rows and cells up to it if necessary."""
    rows += [[] for _ in range(row_index + 1 - len(rows))]
    row = rows[row_index]
    row += [""] * (column_index + 1 - len(row))
    row[column_index] = text


def _expand_ranges(ranges: list[range], end: int) -> frozenset[int]:
    """Return the indexes below `end` that are in any of `ranges`."""
    indexes: list[int] = []
    for span in sorted(ranges, key=attrgetter("start")):
        indexes += range(max(span.start, indexes[-1] + 1 if indexes else 0), min(span.stop, end))
    return frozenset(indexes)


def _format_cell(cell: object) -> str:
    """Return `cell` as a CSV export would write it, so that a row has the same ID in both formats."""
    if type(cell) is timedelta:
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if type(cell) is CellError else format_json_value(cell)
