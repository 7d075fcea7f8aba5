"""Find a spreadsheet's header row, and assign a role to each column."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import format_list, normalize_name, truncate_text

from .secrets import is_visibility_heading

# If several columns match a role, the earliest heading listed here wins.
HEADINGS_BY_ROLE = {
    "session": "session, episode, session number, session no, episode number, episode no, ep, game session, game",
    "date": "date, timestamp, datetime, date time, session date, when",
    "time": "time, time of day",
    "speaker": "character, character name, pc, speaker, who, name, roller, rolled by, actor, player, player name",
    "kind": "type of roll, roll type, kind of roll, kind, type, skill, check, purpose, for, action, reason",
    "formula": "formula, expression, dice, die, die type, dice type",
    "total": "total, total value, roll total, total roll, result, roll result, value",
    "natural": "natural, natural value, natural roll, nat, nat roll, raw, raw roll, face, die roll, dice roll, d20",
    "notes": "notes, note, comment, comments, description, details, damage dealt",
    "secret": "secret",  # See also `is_visibility_heading`.
}
MULTI_COLUMN_ROLES = ("notes", "secret")  # For these roles, `--column` adds to the recognised columns.
MAX_HEADER_ROWS = 30

ColumnOverrides = Mapping[str, list[str]]
"""The `--column` options: for each role, column headings or numbers, or "" for no column."""


class Header(NamedTuple):
    """A candidate header row. `columns` maps each role to column indexes."""

    row_index: int
    names: list[str]
    columns: dict[str, list[int]]
    hidden: frozenset[int]  # Columns that the workbook hides.

    @property
    def rank(self) -> tuple[int, bool, int]:
        return (
            len(self.columns),
            self.columns.keys() == {"speaker"},
            -self.row_index if self.columns else len(self.names),
        )

    @property
    def totals_are_faces(self) -> bool:
        """Whether the only numeric column is named "Roll", so that `--die` makes its values faces."""
        total = self.columns.get("total")
        return "natural" not in self.columns and bool(
            total and normalize_heading(self.names[total[0]]) in ("roll", "rolls")
        )

    def has_roll_columns(self, is_explicit: bool) -> bool:
        """Return whether there is a total or natural column. Unless `is_explicit`, a second role is also required."""
        return not self.columns.keys().isdisjoint(("total", "natural")) and (is_explicit or len(self.columns) > 1)


def normalize_heading(name: str) -> str:
    """Return the heading `name` as lowercase words separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name[:200]))))


def parse_column_overrides(columns: Mapping[str, str | Sequence[str]]) -> ColumnOverrides:
    """Validate the `--column` options in `columns`, and return a list of names for each role."""
    if unknown := [role for role in columns if role not in HEADINGS_BY_ROLE]:
        raise UsageError(
            f'--column takes {format_list(HEADINGS_BY_ROLE, "or")} before the "=", not "{truncate_text(unknown[0])}".'
        )
    overrides = {role: [names] if isinstance(names, str) else list(names) for role, names in columns.items()}
    if repeated_roles := [
        role for role, names in overrides.items() if len(names) > 1 and role not in MULTI_COLUMN_ROLES
    ]:
        raise UsageError(
            f"--column {repeated_roles[0]} takes one column. "
            f"Only {format_list(MULTI_COLUMN_ROLES)} may be given several."
        )
    return overrides


def find_header(
    first_rows: list[list[str]], overrides: ColumnOverrides, hidden: frozenset[int] = frozenset()
) -> Header | None:
    """Return the row in `first_rows` that matches the most roles, or None if there are no rows."""
    headers = (
        Header(row_index, names, _assign_roles(names, overrides, hidden), hidden)
        for row_index, names in enumerate(first_rows)
    )
    return max(headers, key=lambda header: header.rank, default=None)


def check_overrides_exist(header: Header, overrides: ColumnOverrides) -> None:
    """Raise `Refusal` if `overrides` names a column that `header` lacks."""
    for role, names in overrides.items():
        if missing := [name for name in names if name and not _find_columns(name, header.names)]:
            available = format_list(truncate_text(name, 30) for name in header.names if name)
            raise Refusal(
                f'--column {role}: there is no column "{truncate_text(missing[0])}". The header has {available}.'
            )


def _find_columns(name: str, names: list[str]) -> list[int]:
    indexes = [
        index
        for index, heading in enumerate(names)
        if name and (normalize_heading(heading) or heading) == (normalize_heading(name) or name)
    ]
    return indexes or [index for index in range(len(names)) if name == str(index + 1)]


def _assign_roles(names: list[str], overrides: ColumnOverrides, hidden: frozenset[int]) -> dict[str, list[int]]:
    """Map each role to indexes in `names`. A `hidden` column can only be notes or secret, unless overridden."""
    columns = {
        role: [index for name in role_names for index in _find_columns(name, names)]
        for role, role_names in overrides.items()
    }
    assigned = {index for indexes in columns.values() for index in indexes}
    unassigned = [(index, normalize_heading(name)) for index, name in enumerate(names) if index not in assigned]
    visible = [(index, heading) for index, heading in unassigned if index not in hidden]
    for role, headings in HEADINGS_BY_ROLE.items():
        if role not in overrides or (role in MULTI_COLUMN_ROLES and all(overrides[role])):
            matches = [
                index
                for name in headings.split(", ")
                for index, heading in (unassigned if role in MULTI_COLUMN_ROLES else visible)
                if heading == name
            ]
            matches += [index for index, heading in unassigned if role == "secret" and is_visibility_heading(heading)]
            columns[role] = matches + columns.get(role, [])
    # A column named "Roll" takes the first of these roles that is unassigned.
    if missing_roles := [role for role in ("total", "natural", "kind") if not columns[role] and role not in overrides]:
        columns[missing_roles[0]] = [index for index, heading in visible if heading == "roll"]
    return {
        role: indexes if role in MULTI_COLUMN_ROLES else indexes[:1] for role, indexes in columns.items() if indexes
    }
