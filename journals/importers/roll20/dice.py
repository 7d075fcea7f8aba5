"""Parse Roll20 rolls from JSON data, rendered HTML and tooltips."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from campaign_journal.domain.arguments import LoggedFace
from campaign_journal.domain.dice.expression import MAX_DICE
from campaign_journal.domain.dice.faces import FATE

from ..json_values import format_json_value
from ..log import ImportedRoll, make_face

_ROLLING = re.compile(r"(?:\(To GM\))?\s*(?:rolling\s)?", re.I)
_TOTAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?=\s|$)")
_FATE_FACES = {"+": 1, "-": -1, "−": -1, "0": 0, "": 0}
_COMPOUNDS = re.compile(r"d([0-9]{1,6})[^\s+*/,d-]{0,20}?!!(?:>?=?([0-9]{1,6}))?", re.I)
_PENETRATES = re.compile(r"d([0-9]{1,6})!p(?![<>=0-9])", re.I)

# An inline roll's tooltip has its formula, then the faces of each die term in parentheses.
_ICON = re.compile(r"<img[^<>]*>")
_TERM = re.compile(r"(?<![a-z0-9])([0-9]*)(?:d\(?([0-9]+|f)|t(?=\[))", re.I)
_LABEL = re.compile(r"\[[^\[\]]*\]")
_GROUP = re.compile(r"\(\s*(?=<span class=.basicdiceroll)")
_FACE = re.compile(r"basicdiceroll([^<>]*)>([^<)]*)")


def to_list(items: Any) -> list[Any]:
    """Return `items` as a list. Roll20 stores some lists as dictionaries."""
    return list(items.values()) if type(items) is dict else items or []


def parse_stored_roll(formula: object, result: dict[str, Any]) -> ImportedRoll:
    """Return the roll for `formula` and its JSON `result`."""
    faces: list[LoggedFace] = []
    table_items: list[str] = []
    _collect_faces(result.get("rolls"), True, faces, table_items)
    return _build_roll(
        format_json_value(formula), faces, ", ".join(table_items) or format_json_value(result.get("total"))
    )


def _collect_faces(parts: Any, is_counted: bool, faces: list[LoggedFace], table_items: list[str]) -> None:
    for part in to_list(parts):
        if type(part) is list:
            _collect_faces(part, is_counted, faces, table_items)
        elif part.get("type") == "G":  # A group's own results are sums, not faces.
            rolls, sums = to_list(part.get("rolls")), to_list(part.get("results"))
            for index, roll in enumerate(rolls):
                _collect_faces(
                    [roll], is_counted and not (len(sums) == len(rolls) and sums[index].get("d")), faces, table_items
                )
        elif part.get("table"):
            table_items += [
                format_json_value(result["tableItem"].get("name"))
                for result in to_list(part.get("results"))
                if "tableItem" in result
            ]
        elif part.get("type") == "R":
            sides = FATE if part.get("fate") else int(part.get("sides") or 0) or None
            faces += [
                make_face(sides, int(result["v"]), is_counted and not result.get("d"))
                for result in to_list(part.get("results"))
            ]


def parse_rendered_roll(formula: str, dice: list[tuple[str, str, bool]], total: str) -> ImportedRoll:
    """Return a roll from rendered text. Each item of `dice` is a die's size, its face and whether it counted."""
    formula = _ROLLING.sub("", formula, count=1)
    has_fate = "df" in formula.lower()
    faces: list[LoggedFace] = []
    for size, face, counted in dice:
        faces += _parse_face("f" if has_fate and size == "6" and face in _FATE_FACES else size, face, counted)
    number = _TOTAL.match(total)  # Text may follow, as in "3 Successes".
    return _build_roll(formula, faces, number[0] if number else total)


def parse_tooltip_roll(tooltip: str, total: str) -> ImportedRoll | None:
    """Return the roll that `tooltip` describes, or None if it has no dice."""
    expression, *groups = _GROUP.split(_ICON.sub("", tooltip))
    if not groups:
        return None
    formula = _ROLLING.sub("", unescape(expression.rpartition(" = ")[0]), count=1).strip()
    sizes = [size.lower() for count, size in _TERM.findall(_LABEL.sub("[]", formula)) if count.strip("0") or not count]
    if len(sizes) != len(groups):
        sizes = [sizes[0] if len(set(sizes)) == 1 else "?"] * len(groups)
    faces: list[LoggedFace] = []
    for size, group in zip(sizes, groups, strict=True):
        for classes, face in _FACE.findall(group) if size else ():  # Table results have no faces.
            faces += _parse_face(size, face.strip(), "dropped" not in classes)
    return _build_roll(formula, faces, total) if faces else None


def _parse_face(size: str, text: str, counted: bool) -> list[LoggedFace]:
    if size == "f" and text in _FATE_FACES:
        return [make_face(FATE, _FATE_FACES[text], counted)]
    if not text.removeprefix("-").isdecimal() or max(len(text), len(size)) > 100:
        return []
    return [make_face(FATE if size == "f" else (int(size) or None) if size.isdecimal() else None, int(text), counted)]


def _build_roll(formula: str, faces: list[LoggedFace], total: str) -> ImportedRoll:
    if "!!" in formula:
        explodes_on = {int(sides): int(point or sides) for sides, point in _COMPOUNDS.findall(formula)}
        faces = [face for die in faces for face in _split_compounded_die(die, explodes_on)]
    if "!p" in formula:
        faces = list(_restore_penetrating_faces(faces, set(map(int, _PENETRATES.findall(formula)))))
    return ImportedRoll(formula, tuple(faces), total)


def _restore_penetrating_faces(faces: list[LoggedFace], sizes: set[int]) -> Iterator[LoggedFace]:
    """Yield the faces as rolled. Roll20 subtracts 1 from each extra roll of a penetrating die."""
    exploded = False
    for die in faces:
        yield make_face(die[0], face := die[1] + exploded, not die[2:])
        exploded = face == die[0] and face in sizes


def _split_compounded_die(die: LoggedFace, explodes_on: dict[int, int]) -> list[LoggedFace]:
    """Return the faces of `die`. Roll20 stores only a compounded die's sum: 15 on a d6 is 6, 6 and 3."""
    sides, value = die[0], die[1]
    if not sides or sides not in explodes_on:
        return [die]
    if explodes_on[sides] != sides or value > sides * MAX_DICE:
        return []  # If several faces explode, the sum does not determine them.
    explosion_count, last = divmod(value - 1, sides)
    return [make_face(sides, face, not die[2:]) for face in (*[sides] * explosion_count, last + 1)]
