"""Parse Foundry rolls, which are trees of terms, in every format used since 2020."""

import re
from typing import Any
from urllib.parse import unquote

from campaign_journal.domain.arguments import LoggedFace
from campaign_journal.domain.dice.faces import COIN, FATE

from ..json_values import format_json_value, parse_json
from ..log import ImportedRoll, make_face

RollData = dict[str, Any]

# The `parts` key of 2020 is omitted, because it duplicates `dice`.
_CHILD_KEYS = ("terms", "dice", "rolls", "roll", "operands", "term")
_DIE_CHILD_KEYS = ("number", "faces", "die")  # `number` and `faces` may be rolls. Pathfinder 2e nests a `die`.
_DICELESS_CLASSES = ("NumericTerm", "OperatorTerm")
_SPECIAL_DICE = {"FateDie": FATE, "Coin": COIN}
_TENS_DIE = "CoC7DecaderDie"
_CARD_RESULT = re.compile(r'(?:data-result="|class="dice-total[^<>]*>\s*)([0-9]{1,3})\b')


def decode_roll(stored: Any) -> RollData:
    """Return `stored`, which is JSON text or a mapping, as a dictionary."""
    return dict(parse_json(stored) if isinstance(stored, str) else stored)


def unescape_attribute(attribute: str) -> str:
    """Reverse JavaScript's `escape` on `attribute`. A `%uXXXX` sequence becomes a JSON escape."""
    try:
        return unquote(attribute.replace("%u", "\\u"), errors="strict")  # Some modules use `encodeURIComponent`.
    except UnicodeError:
        return unquote(attribute.replace("%u", "\\u"), "latin-1")


def read_roll(roll: RollData, purpose: str, card: str = "") -> ImportedRoll:
    """Convert the data in `roll` to an `ImportedRoll`. `card` is the message's HTML, used for d100 results."""
    faces: list[LoggedFace] = []
    tens: list[int] = []
    _collect_faces(roll, True, faces, tens)
    formula, total = format_json_value(roll.get("formula")), format_json_value(roll.get("total"))
    if tens and len(faces) == 1:
        return _resolve_percentile([(10 * (ten % 10) + faces[0][1] % 10) or 100 for ten in tens], total, purpose, card)
    return ImportedRoll(formula, (*faces, *[(10, ten) for ten in tens]), total, purpose)


def _resolve_percentile(possible_results: list[int], total: str, purpose: str, card: str) -> ImportedRoll:
    """Return a Call of Cthulhu d100 roll, using `card` or `total` to choose among `possible_results`."""
    candidates = [
        *_CARD_RESULT.findall(card),
        total,
        *map(str, possible_results[:1] if len(set(possible_results)) == 1 else ()),
    ]
    result = next(
        (int(candidate) for candidate in candidates if candidate.isdecimal() and int(candidate) in possible_results),
        None,
    )
    if result is None:
        return ImportedRoll("d100", (), "", f"{purpose} ({' or '.join(map(str, possible_results))})".strip())
    return ImportedRoll("d100", ((100, result),), str(result), purpose)


def _collect_faces(term: RollData, is_counted: bool, faces: list[LoggedFace], tens: list[int]) -> None:
    """Append the faces in `term` to `faces`, and those of tens dice to `tens`."""
    is_die = "faces" in term
    for key in _DIE_CHILD_KEYS if is_die else _CHILD_KEYS:
        if key in term:
            branch = term[key]
            # A pool has a result for each of its rolls, which says whether the roll was kept.
            kept = [_is_counted(result) for result in term.get("results") or ()] if key == "rolls" else []
            for index, child in enumerate(branch if type(branch) is list else (branch,)):
                if type(child) is dict and child.get("class") not in _DICELESS_CLASSES:
                    _collect_faces(child, is_counted and (index >= len(kept) or kept[index]), faces, tens)
    if is_die:
        sides = _get_side_count(term)
        for result in term.get("results") or term.get("rolls") or ():
            face = result.get("result", result.get("roll")) if type(result) is dict else result
            if not isinstance(face, int | float):
                continue
            if format_json_value(term.get("class")).startswith(_TENS_DIE):
                tens.append(int(face))
            else:
                faces.append(make_face(sides, int(face), is_counted and _is_counted(result)))


def _is_counted(result: Any) -> bool:
    if type(result) is not dict:
        return True
    # The `min` and `max` modifiers set `rerolled` on a die that stays active. Results from 2020 have no `active`.
    return bool(result.get("active", not result.get("rerolled"))) and not result.get("discarded")


def _get_side_count(die: RollData) -> int | None:
    if die.get("class") in _SPECIAL_DICE:
        return _SPECIAL_DICE[die["class"]]
    sides = die["faces"]
    if type(sides) is dict:  # 1d(1d6): the size was rolled too.
        sides = sides.get("total")
    return (int(sides) or None) if format_json_value(sides).isdecimal() else None
