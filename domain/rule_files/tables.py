"""A rule file's tables: rows to roll on, or to look up by one or two keys, each a number or a word."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec import Struct

from ..patterns import compile_lazily
from ..text import collapse_whitespace
from .declarations import TomlTable
from .templates import Placeholder, to_identifier

type Row = str | int | RollTable

_RANGE = compile_lazily(r"(-?[0-9]{1,9})(?:[-–](-?[0-9]{1,9})|\+)?")
_ROW_DICE = compile_lazily(r"\{((?:[^{}]*[^\w{}])?[0-9]*[dD][0-9%(][^{}]*)\}")
_FORMULA_WITH_NOUN = compile_lazily(r"([^|]+?) ((?:[^\W\d]|['’])(?:[^\W\d]|[-'’ ])*)\|([^|]+)")
_MAX_LISTED_RANGE = 20


@lru_cache(maxsize=1024)
def parse_row_range(key: str) -> tuple[int, int] | None:
    """Return the first and last number of a row key such as `3`, `3-5` or `6+`, or None. `00` means 100."""
    if not (match := _RANGE.fullmatch(key)):
        return None
    low, high = (100 if number == "00" else int(number) for number in (match[1], match[2] or match[1]))
    return low, high


class RowDice(Struct, frozen=True):
    """A formula in a row's text: `{d8}`, or `{d8 acolyte|acolytes}` with both forms of its noun."""

    formula: str
    singular: str
    plural: str

    def format_total(self, total: int) -> str:
        """Return `total` with the form of the noun that agrees with it, if there is a noun."""
        return Placeholder(False, self.formula, self.singular, self.plural).format_number(total)


def split_row_text(text: str) -> list[str | RowDice]:
    """Return the parts of a row's `text`, in order: literal text, and each formula in braces."""
    return [_parse_row_dice(part) if index % 2 else part for index, part in enumerate(_ROW_DICE.split(text))]


def _parse_row_dice(text: str) -> RowDice:
    match = _FORMULA_WITH_NOUN.fullmatch(text)
    return RowDice(*match.groups()) if match else RowDice(text, "", "")


def remove_row_dice(text: str) -> str:
    """Return a row's `text` without its dice. `@result.acolytes` tests for the row `{d8} acolytes` by this text."""
    literals = [part if isinstance(part, str) else part.plural for part in split_row_text(text)]
    return collapse_whitespace("".join(literals)) if len(literals) > 1 else text


class RolledRow(str):
    """A row's text with its dice rolled. `row_name` is the text without them."""

    __slots__ = ("row_name",)
    row_name: str


class RollTable:
    """An entry of `[tables]`. If it has two keys, each of its rows is an inner table."""

    def __init__(self, declaration: TomlTable) -> None:
        rows = declaration["rows"]
        # Every row, by its key in the file. A list is numbered from 1.
        self.rows_by_key: dict[str, Row] = {
            str(key): RollTable(declaration | {"rows": row}) if isinstance(row, list | dict) else row
            for key, row in (enumerate(rows, 1) if isinstance(rows, list) else rows.items())
        }
        ranges = sorted((numbers, key) for key in self.rows_by_key if (numbers := parse_row_range(key)))
        self.numbered_rows = [self.rows_by_key[key] for _, key in ranges]
        self.named_rows = {to_identifier(key): row for key, row in self.rows_by_key.items() if not parse_row_range(key)}
        self.inner_tables = {key: row for key, row in self.rows_by_key.items() if isinstance(row, RollTable)}
        self.has_explicit_roll = "roll" in declaration
        self.roll: str = declaration.get("roll", f"d({ranges[-1][0][1] if ranges else 1})")
        self._range_starts = [low for (low, _), _ in ranges]

    @property
    def is_rollable(self) -> bool:
        """Whether the table has one key, which is a number."""
        return bool(self.numbered_rows) and not self.inner_tables

    @property
    def has_text(self) -> bool:
        """Whether a numbered row is text, so that the table is offered by `roll-on`."""
        return any(isinstance(row, str) for row in self.numbered_rows)

    def get_row(self, number: int) -> Row:
        """Return the row for `number`, or the first or last row if `number` is out of range."""
        return self.numbered_rows[max(0, bisect_right(self._range_starts, number) - 1)]

    def find_row(self, key: str) -> Row | None:
        """Return the row for `key`, which is a number or an identifier, or None if there is none."""
        return self.get_row(int(key)) if self.numbered_rows and key.isdecimal() else self.named_rows.get(key)


def iter_rollable_tables(tables: Mapping[str, RollTable]) -> Iterator[tuple[str, RollTable]]:
    """Yield the name and the table of each of `tables` that can be rolled on. An inner table is `NAME.KEY`."""
    for name, table in tables.items():
        if table.is_rollable:
            yield name, table
        for key, inner_table in table.inner_tables.items():
            if inner_table.is_rollable:
                span = parse_row_range(key)
                words = range(max(0, span[0]), span[1] + 1)[:_MAX_LISTED_RANGE] if span else [to_identifier(key)]
                yield from ((f"{name}.{word}", inner_table) for word in words)


def find_rollable_table(tables: Mapping[str, RollTable], name: str) -> RollTable | None:
    """Return the table to roll on that `name` identifies, such as `weather` or `encounters.forest`, or None."""
    outer_name, dot, key = name.partition(".")
    table = tables.get(outer_name)
    found = table.find_row(to_identifier(key)) if table and dot else table
    return found if isinstance(found, RollTable) and found.is_rollable else None
