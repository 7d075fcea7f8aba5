"""Evaluating the formulas of `roll` and `adjust`. `docs/dice.md` describes the language."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from ..errors import Refusal
from ..hints import OptionHint
from ..text import check_number_limit, truncate_text
from .evaluator import MAX_DICE, MAX_SIDES, Evaluator, RollLog, compile_tree
from .faces import InvalidDiceError, get_face_range
from .parser import parse_formula
from .tree import Number

__all__ = [
    "MAX_DICE",
    "MAX_SIDES",
    "FormulaError",
    "Result",
    "build_result",
    "evaluate_formula",
    "locate_error",
    "replay_formula",
    "validate_formula",
]


class Result(NamedTuple):
    """The outcome of evaluating a formula."""

    total: int
    faces: tuple[tuple[int, int], ...]  # The sides and the face of every die rolled.
    dropped: tuple[int, ...]  # The indexes in `faces` of the dice that did not count.


class FormulaError(Refusal):
    """Evaluating `formula` raised `reason`. `origin` (a field or a step) and `character_name` may be empty."""

    def __init__(self, reason: Refusal, formula: str, origin: str, character_name: str) -> None:
        where, subject = origin and f" ({origin})", character_name and f" for {character_name}"
        super().__init__(
            f'The formula "{truncate_text(formula, 120)}"{where} fails{subject}. {reason.cause}', *reason.hints
        )
        self.reason, self.formula, self.origin = reason, formula, origin

    def with_character(self, name: str) -> FormulaError:
        """Return the same error, naming the character `name`."""
        return FormulaError(self.reason, self.formula, self.origin, name)


class _Context(Struct):
    rolls: RollLog
    look_up: Callable[[str], int]


@lru_cache(maxsize=2048)
def _compile_formula(formula: str, allow_logic: bool) -> Evaluator[_Context]:
    def compile_reference(name: str) -> Evaluator[_Context]:
        return lambda context: context.look_up(name)

    return compile_tree(parse_formula(formula, allow_logic), compile_reference)


def validate_formula(formula: str) -> None:
    """Raise `Refusal` if `formula` cannot be parsed."""
    _compile_formula(formula, False)


def _refuse_reference(name: str) -> int:
    raise Refusal(
        f"@{name} is read from a character's sheet.", OptionHint("Say whose: --by NAME", ["--by"], inline=True)
    )


def evaluate_formula(
    formula: str,
    roll_face: Callable[[int], int],
    look_up: Callable[[str], int] | None = None,
    allow_logic: bool = False,
    *,
    character_name: str = "",
    location: str = "",
) -> Result:
    """Evaluate `formula`. `roll_face(sides)` returns the face of one die, and `look_up(name)` the value of `@name`.

    If the formula parses but cannot be evaluated, the `Refusal` names it, `character_name` and `location`.
    """
    evaluator, context = (
        _compile_formula(formula, allow_logic),
        _Context(RollLog(roll_face), look_up or _refuse_reference),
    )
    try:
        return build_result(evaluator(context), context.rolls)
    except Refusal as error:
        raise locate_error(error, formula, location, character_name) from None


def build_result(value: Number, rolls: RollLog) -> Result:
    """Return the result whose total is `value` rounded down, and whose dice are those in `rolls`."""
    dropped = tuple(sorted(rolls.dropped)) if rolls.dropped else ()
    return Result(check_number_limit(math.floor(value)), tuple(rolls.faces), dropped)


def locate_error(error: Refusal, formula: str, location: str, character_name: str) -> Refusal:
    """Return `error` as a `FormulaError`. It is unchanged if it concerns the entry's dice or an inner formula."""
    if isinstance(error, InvalidDiceError | FormulaError):
        return error
    return FormulaError(error, formula, location, character_name)


def replay_formula(formula: str, faces: Sequence[tuple[int | None, int]]) -> Result | None:
    """Evaluate `formula` with `faces`, given as (sides, face). Return None unless it rolls exactly those dice."""
    remaining = iter(faces)

    def take_face(sides: int) -> int:
        recorded_sides, face = next(remaining, (None, 0))
        low, high = get_face_range(sides)
        if recorded_sides != sides or not low <= face <= high:
            raise InvalidDiceError("The recorded faces do not match the formula.")
        return face

    try:
        result = evaluate_formula(formula, take_face)
    except Refusal:
        return None
    return result if len(result.faces) == len(faces) else None
