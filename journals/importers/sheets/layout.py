"""Scan a workbook's XML for what calamine does not report: size, hidden ranges and cells with no value.

Calamine allocates every cell of a sheet's bounding rectangle, and copies a shared string into each cell that uses it.
The size limits are therefore enforced here, before it loads a sheet.
"""

import posixpath
import re
from dataclasses import dataclass, field
from typing import override
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import normalize_name

from .cells import ERROR_VALUE, UNCALCULATED

type Attributes = dict[str, str]
type Coordinates = tuple[int, int]

MAX_CELLS = 20_000_000
MAX_TEXT_BYTES = 64 * 2**20
_CELL_REFERENCE = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]+)")
_MIN_NUMBER = -1e11  # Calamine panics on a duration of fewer days.
_TRUE = ("1", "true")


@dataclass
class SheetLayout:
    """The layout of one sheet. Row and column indexes start at 0."""

    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged_ranges: list[tuple[Coordinates, Coordinates]] = field(default_factory=list)  # Only set for .ods files.
    error_cells: list[tuple[range, range, str]] = field(default_factory=list)  # Rows, columns and the text to use.


@dataclass
class SizeBudget:
    """The running size of a workbook, checked against `MAX_CELLS` and `MAX_TEXT_BYTES`."""

    cell_count: int = 0
    text_bytes: int = 0

    def consume(self, cell_count: int, text_bytes: int, sheet_name: str, row_number: int) -> None:
        """Add `cell_count` and `text_bytes` to the totals. Past a limit, raise `Refusal` naming the sheet and row."""
        self.cell_count += max(cell_count, 0)
        self.text_bytes += max(text_bytes, 0)
        if self.cell_count > MAX_CELLS:
            raise Refusal(
                f"At row {row_number:,} of {sheet_name}, the workbook exceeds the limit of {MAX_CELLS:,} cells. "
                "Empty cells count, up to the last row and column in use. Delete stray cells, or split the workbook."
            )
        if self.text_bytes > MAX_TEXT_BYTES:
            raise Refusal(
                f"At row {row_number:,} of {sheet_name}, the workbook exceeds the limit of "
                f"{MAX_TEXT_BYTES // 2**20} MB of text. Split it into several."
            )


def read_layouts(archive: ZipFile, sheet_name: str | None, budget: SizeBudget) -> dict[str, SheetLayout]:
    """Return the layouts of the sheets in `archive` by name, and charge their sizes to `budget`.

    An .xlsx file is scanned only for `sheet_name`, if given. Calamine always loads an .ods file whole.
    """
    if "content.xml" in archive.namelist():
        (document := _OpenDocumentScanner(budget)).scan(archive, "content.xml")
        return document.layouts
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.attrib["Id"]: posixpath.join("/xl", link.attrib["Target"]) for link in links}
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    is_stale = any(element.get("fullCalcOnLoad") in _TRUE for element in workbook.iterfind("{*}calcPr"))
    strings = _SharedStringScanner()
    for member in archive.namelist():
        if member.lower().endswith("sharedstrings.xml"):
            strings.scan(archive, member)
    layouts = {}
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        name = sheet.attrib["name"]
        if sheet_name is None or normalize_name(name) == normalize_name(sheet_name):
            scanner = _ExcelSheetScanner(name, strings.sizes, is_stale, budget)
            if target := members.pop(_strip_prefixes(sheet.attrib, "}")["id"]):
                scanner.scan(archive, posixpath.normpath(target).lstrip("/"))
            layouts[name] = scanner.layout
    return layouts


def _strip_prefixes(attributes: Attributes, separator: str = ":") -> Attributes:
    return {name.rpartition(separator)[2]: value for name, value in attributes.items()}


class _XmlScanner:
    """A streaming XML reader. Subclasses handle elements by their unprefixed tags."""

    def __init__(self) -> None:
        self._text_parts: list[str] = []

    def scan(self, archive: ZipFile, member: str) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = lambda tag, attributes: self.start_element(tag.rpartition(":")[2], attributes)
        parser.EndElementHandler = lambda tag: self.end_element(tag.rpartition(":")[2])
        parser.CharacterDataHandler = self._text_parts.append
        with archive.open(member) as file:
            parser.ParseFile(file)

    def pop_text(self) -> str:
        """Return and clear the character data that was read since the previous call."""
        text = "".join(self._text_parts)
        self._text_parts.clear()
        return text

    def start_element(self, tag: str, attributes: Attributes) -> None:
        """Handle an opening tag."""

    def end_element(self, tag: str) -> None:
        """Handle a closing tag."""


class _SharedStringScanner(_XmlScanner):
    """Measures each shared string of an .xlsx file, in bytes."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes: list[int] = []

    @override
    def end_element(self, tag: str) -> None:
        if tag == "si":
            self.sizes.append(len(self.pop_text().encode()))
            if len(self.sizes) > MAX_CELLS:
                raise ValueError(f"it has over {MAX_CELLS:,} shared strings")


class _ExcelSheetScanner(_XmlScanner):
    """Scans one .xlsx sheet. `is_stale` means that its formula results were not calculated when it was saved."""

    def __init__(self, name: str, string_sizes: list[int], is_stale: bool, budget: SizeBudget) -> None:
        super().__init__()
        self.layout = SheetLayout()
        self._name, self._string_sizes, self._is_stale, self._budget = name, string_sizes, is_stale, budget
        self._row_number = self._column_number = self._height = self._width = 0
        self._cell_type = ""
        self._has_formula = False

    @override
    def start_element(self, tag: str, attributes: Attributes) -> None:
        if tag == "c":
            self._text_parts.clear()
            self._cell_type, self._has_formula = attributes.get("t", "n"), False
            self._column_number += 1
            if reference := _CELL_REFERENCE.fullmatch(attributes.get("r", "")):
                self._row_number, self._column_number = int(reference[2]), _parse_column_number(reference[1])
        elif tag == "row":
            self._row_number, self._column_number = int(attributes.get("r", self._row_number + 1)), 0
            if _is_hidden(attributes, "ht"):
                self.layout.hidden_rows.append(range(self._row_number - 1, self._row_number))
        elif tag == "col" and _is_hidden(attributes, "width"):
            self.layout.hidden_columns.append(range(int(attributes["min"]) - 1, int(attributes["max"])))

    @override
    def end_element(self, tag: str) -> None:
        if tag == "f":
            self._has_formula = True
            self._text_parts.clear()
        elif tag == "c" and ((text := self.pop_text()) or self._has_formula or self._cell_type != "n"):
            self._add_cell(text)

    def _add_cell(self, text: str) -> None:
        row, column, value = self._row_number, self._column_number, text.strip()
        size = self._string_sizes[int(value)] if self._cell_type == "s" and value else len(text.encode())
        area = self._height * self._width
        self._height, self._width = max(self._height, row), max(self._width, column)
        self._budget.consume(self._height * self._width - area, size, self._name, row)
        if self._cell_type == "n" and value.startswith("-") and float(value) < _MIN_NUMBER:
            raise Refusal(
                f"Row {row} of {self._name} has a duration or number that is too large to read: {value[:30]}."
            )
        # An empty string is a result. Libraries that do not calculate store no result, or 0.
        if self._has_formula and ((not value and self._cell_type != "str") or (self._is_stale and value == "0")):
            self.layout.error_cells.append((range(row - 1, row), range(column - 1, column), UNCALCULATED))


def _parse_column_number(label: str) -> int:
    """Return the number of the column with `label`: 1 for A, 27 for AA."""
    number = 0
    for character in label.upper():
        number = 26 * number + ord(character) - ord("A") + 1
    return number


def _is_hidden(attributes: Attributes, size_attribute: str) -> bool:
    return attributes.get("hidden") in _TRUE or float(attributes.get(size_attribute, 1)) == 0


class _OpenDocumentScanner(_XmlScanner):
    """Scans an .ods file. Its rows and cells have no indexes, and each element has a repeat count."""

    def __init__(self, budget: SizeBudget) -> None:
        super().__init__()
        self.layouts: dict[str, SheetLayout] = {}
        self._budget, self._layout, self._name = budget, SheetLayout(), ""
        self._rows = self._columns = self._cells = range(0)  # The indexes of the latest element of each type.
        self._cell_attributes: Attributes = {}
        self._height = self._width = self._space_count = 0
        self._has_paragraph = False

    @override
    def start_element(self, tag: str, attributes: Attributes) -> None:
        attributes = _strip_prefixes(attributes)
        is_hidden = attributes.get("visibility", "visible") != "visible"
        if tag == "table":
            self._name = attributes.get("name", "")
            self._layout = self.layouts[self._name] = SheetLayout()
            self._rows = self._columns = range(0)
            self._height = self._width = 0
        elif tag == "table-column":
            self._columns = _get_next_range(self._columns, attributes.get("number-columns-repeated"))
            self._layout.hidden_columns += [self._columns] * is_hidden
        elif tag == "table-row":
            self._rows, self._cells = _get_next_range(self._rows, attributes.get("number-rows-repeated")), range(0)
            self._layout.hidden_rows += [self._rows] * is_hidden
        elif tag in ("table-cell", "covered-table-cell"):
            self._text_parts.clear()
            self._cell_attributes, self._has_paragraph, self._space_count = attributes, False, 0
            self._cells = _get_next_range(self._cells, attributes.get("number-columns-repeated"))
            if (height := int(attributes.get("number-rows-spanned", 1))) > 1:
                top, left = self._rows.start, self._cells.start
                self._layout.merged_ranges.append(((top, left), (top + height - 1, left)))
        elif tag == "p":
            self._has_paragraph = True
        elif tag == "s":
            self._space_count += abs(int(attributes.get("c", 1)))

    @override
    def end_element(self, tag: str) -> None:
        if tag not in ("table-cell", "covered-table-cell"):
            return
        attributes, text = self._cell_attributes, self.pop_text()
        has_value, has_formula = any("value" in name for name in attributes), "formula" in attributes
        if not (has_value or has_formula):
            return
        area = self._height * self._width
        self._height, self._width = self._rows.stop, max(self._width, self._cells.stop)
        size = len((text + attributes.get("string-value", "")).encode()) + self._space_count
        text_bytes = size * len(self._rows) * len(self._cells)
        self._budget.consume(self._height * self._width - area, text_bytes, self._name, self._rows.stop)
        # The stored value of an error is "" or 0. Only the displayed text identifies it.
        if attributes.get("value-type") == "error" or (has_formula and ERROR_VALUE.fullmatch(text.strip())):
            self._layout.error_cells.append((self._rows, self._cells, text.strip() or UNCALCULATED))
        elif not (has_value or self._has_paragraph):
            self._layout.error_cells.append((self._rows, self._cells, UNCALCULATED))


def _get_next_range(previous: range, repeat_count: str | None) -> range:
    return range(previous.stop, previous.stop + max(int(repeat_count or 1), 0))
