"""Parse the cells of one spreadsheet row into a roll."""

import re
import unicodedata
from typing import NamedTuple

from campaign_journal.domain.arguments import LoggedFace
from campaign_journal.domain.dice.faces import FATE, format_die_name
from campaign_journal.domain.text import normalize_name

from ..json_values import format_json_value
from ..log import ImportedRoll, Log, is_valid_face

UNCALCULATED = "#UNCALCULATED!"
"""The text of a formula cell with no stored result. The formula itself could disclose secrets."""
ERROR_VALUE = re.compile(r"#[^\W\d][\w/]*[!?]|#N/A|#NV|#GETTING_DATA|Err:[0-9]{3}")

_EMPTY_PLACEHOLDERS = frozenset(("", "unknown", "null", "none", "nan", "n/a", "na", "-", "--", "–", "—", "?"))
_NUMBER = re.compile(r"(nat(?:ural)?\.? ?)?([+-]?[0-9]{1,12}(?:[.,][0-9]+)?(?:e\+?0?[0-9])?)")
_THOUSANDS = re.compile(r"(?<=[0-9])(?<!^0)[,. '](?=[0-9]{3}$)")  # No roll has 3 decimals.
_NEGATIVE = re.compile(r"^\(([0-9.]+)\)$|^([0-9.]+)-$")
_DIE = re.compile(r"1?d([0-9]{1,6}|f|%)(?: ?[+-] ?[0-9]+)*")


class Row(NamedTuple):
    """The cells of one row, in the order of the roles in `HEADINGS_BY_ROLE`."""

    session: str
    date: str
    time: str
    speaker: str
    kind: str
    formula: str
    total: str
    natural: str
    notes: str
    secret_text: str
    secret: bool

    @property
    def is_roll(self) -> bool:
        return bool(self.speaker or self.kind or self.formula or self.total or self.natural)

    @property
    def date_time(self) -> str:
        return self.date if ":" in self.date else f"{self.date} {self.time}".strip()


def clear_placeholder(cell: str) -> str:
    """Return `cell`, or "" if it is a placeholder such as `null` or `-`."""
    return "" if cell.lower() in _EMPTY_PLACEHOLDERS else cell


def parse_side_count(formula: str) -> int | None:
    """Return the number of sides of the die in `formula`, or None unless it has exactly one die."""
    if not (match := _DIE.fullmatch(formula.lower())):
        return None
    return FATE if match[1] == "f" else 100 if match[1] == "%" else int(match[1]) or None


def parse_number(cell: str) -> tuple[str, bool]:
    """Return the number in `cell` as text ("" if there is none), and whether it has a prefix as in `Nat20`."""
    text = normalize_name(unicodedata.normalize("NFKC", cell[:100])).replace("−", "-").replace("–", "-").lstrip("'")
    if not (match := _NUMBER.fullmatch(_NEGATIVE.sub(r"-\1\2", _THOUSANDS.sub("", text)))):
        return "", False
    return format_json_value(float(match[2].replace(",", "."))), bool(match[1])


def has_face_without_die(row: Row, totals_are_faces: bool) -> bool:
    """Return whether `row` has a face but no formula, so that `--die` applies to it."""
    total, is_natural = parse_number(row.total)
    return not clear_placeholder(row.formula) and bool(
        parse_number(row.natural)[0] or (total and (is_natural or totals_are_faces))
    )


def parse_row_roll(row: Row, die: int | None, totals_are_faces: bool, log: Log, location: str) -> ImportedRoll:
    """Return the roll in `row`, using `die` if it has no formula. Count each altered value in `log.changed`."""
    (total, total_is_natural), natural = parse_number(row.total), parse_number(row.natural)[0]
    natural = "" if "." in natural else natural
    notes = [row.notes] if row.notes else []
    for name, cell, number in (("total", row.total, total), ("natural", row.natural, natural)):
        if not number and clear_placeholder(cell):
            log.changed.add(f"a {name} that is not a plain number, kept as text", location)
            notes.append(f"{name}: {cell}")
    if total_is_natural and "." not in total:
        total, natural = "", natural or total
    formula, kind = clear_placeholder(row.formula), clear_placeholder(row.kind)
    if totals_are_faces and die is not None and not (natural or formula) and total and "." not in total:
        if is_valid_face(die, int(total)):
            natural = total
        else:
            log.changed.add(f"a roll that no {format_die_name(die)} shows, kept as a total", location)
    faces: tuple[LoggedFace, ...] = ()
    if natural:
        sides = parse_side_count(formula) if formula else die
        if sides is not None and not is_valid_face(sides, int(natural)):
            log.changed.add(f"a natural that no {format_die_name(sides)} shows, kept without a die", location)
            sides = None
        faces = ((sides, int(natural)),)
        formula = formula or ("" if sides is None else format_die_name(sides))
    note_text = "; ".join(notes)
    return ImportedRoll(formula, faces, total, f"{kind} ({note_text})" if kind and note_text else kind or note_text)
