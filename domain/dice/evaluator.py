"""Compiling a syntax tree to a closure that evaluates it."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Protocol

from ..errors import Refusal
from ..limits import MAX_NUMBER
from ..text import check_number_limit, truncate_text
from .faces import COIN, FATE, get_face_range
from .formatter import format_formula
from .modifiers import (
    COMPARISONS,
    COMPOUNDING_MODIFIERS,
    ROLLING_MODIFIERS,
    PoolItem,
    PoolResult,
    apply_modifier,
    matches_condition,
)
from .tree import (
    Arithmetic,
    Call,
    Comparison,
    Constant,
    DiceTerm,
    Logical,
    Modifier,
    Node,
    Number,
    Pool,
    Reference,
    Unary,
    contains_dice,
)

MAX_DICE = 1_000
MAX_SIDES = 1_000_000

_MIN_NUMBER = -MAX_NUMBER
_SPECIAL_SIDES = {"f": FATE, "c": COIN, "66": 66}  # d66 is two d6, read as tens and units.
_OPERATIONS: dict[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "//": operator.floordiv,  # Unlike "/", it also rounds down inside floor, ceil and round.
    "%": operator.mod,
}
_ROUNDINGS: dict[str, Callable[[Number], Number]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda number: math.floor(number + Fraction(1, 2)),
}


class RollLog:
    """Rolls the dice of one evaluation with `roll_face(sides)`, and records each face and whether it was dropped."""

    __slots__ = ("_roll_face", "dropped", "faces")

    def __init__(self, roll_face: Callable[[int], int]) -> None:
        self._roll_face = roll_face
        self.faces: list[tuple[int, int]] = []  # The sides and the face of each die.
        self.dropped: set[int] = set()  # Indexes into `faces`.

    def roll_die(self, sides: int) -> int:
        """Roll and record one die, and return its face."""
        if len(self.faces) >= MAX_DICE:
            raise _build_dice_limit_error()
        face = self._roll_face(sides)
        self.faces.append((sides, face))
        return face


class Context(Protocol):
    """The argument of a compiled formula. Closures for references may read anything else that it has."""

    rolls: RollLog


type Evaluator[C] = Callable[[C], Number]


def compile_tree[C: Context](root: Node, compile_reference: Callable[[str], Evaluator[C]]) -> Evaluator[C]:
    """Return a closure that evaluates `root`. `compile_reference(name)` returns the closure that reads `@name`."""
    return _Compiler(compile_reference, exact_division=False).compile_node(root)


class _Compiler[C: Context]:
    """With `exact_division`, as inside `floor`, `ceil` and `round`, `/` gives a fraction and does not round down."""

    def __init__(self, compile_reference: Callable[[str], Evaluator[C]], exact_division: bool) -> None:
        self._compile_reference = compile_reference
        self._operations = _OPERATIONS | {"/": Fraction} if exact_division else _OPERATIONS

    def compile_node(self, node: Node) -> Evaluator[C]:
        """Return the closure for `node`."""
        match node:
            case Constant(value):
                return lambda context: value
            case Reference(name):
                return self._compile_reference(name)
            case Unary(symbol, operand):
                inner = self.compile_node(operand)
                return (lambda context: -inner(context)) if symbol == "-" else lambda context: not inner(context)
            case Comparison():
                return self._compile_comparison(node)
            case Logical():
                return self._compile_logical(node)
            case Arithmetic():
                return self._compile_arithmetic(node)
            case Call():
                return self._compile_call(node)
            case Pool():
                return self._compile_pool(node)
            case DiceTerm():
                return self._compile_dice_term(node)

    def _compile_comparison(self, node: Comparison) -> Evaluator[C]:
        compare, (left, right) = COMPARISONS[node.operator], map(self.compile_node, node.operands)
        if type(constant := node.operands[1]) is Constant:
            number = constant.value
            return lambda context: compare(left(context), number)
        return lambda context: compare(left(context), right(context))

    def _compile_logical(self, node: Logical) -> Evaluator[C]:
        operands = [*map(self.compile_node, node.operands)]

        # A loop is about twice as fast as `any` or `all` over a generator.
        def evaluate_or(context: C) -> bool:
            for operand in operands:  # noqa: SIM110
                if operand(context):
                    return True
            return False

        def evaluate_and(context: C) -> bool:
            for operand in operands:  # noqa: SIM110
                if not operand(context):
                    return False
            return True

        return evaluate_or if node.operator == "or" else evaluate_and

    def _compile_arithmetic(self, node: Arithmetic) -> Evaluator[C]:
        first = self.compile_node(node.operands[0])
        rest = [
            (self._operations[symbol], self.compile_node(operand), operand)
            for symbol, operand in zip(node.operators, node.operands[1:], strict=True)
        ]

        def evaluate_operations(context: C) -> Number:
            value = first(context)
            for operation, evaluate_operand, operand in rest:
                try:
                    value = operation(value, evaluate_operand(context))
                except ZeroDivisionError:
                    reason = "" if type(operand) is Constant else f": {truncate_text(format_formula(operand))} is 0"
                    raise Refusal(f"That divides by zero{reason}.") from None
                if value > MAX_NUMBER or value < _MIN_NUMBER:
                    check_number_limit(math.floor(value))
            return value

        return evaluate_operations

    def _compile_call(self, node: Call) -> Evaluator[C]:
        if rounding := _ROUNDINGS.get(node.function):
            exact = _Compiler(self._compile_reference, exact_division=True).compile_node(node.operands[0])
            return lambda context: rounding(exact(context))
        if node.function in ("min", "max") and contains_dice(node):  # A pool also marks the other dice as dropped.
            return self._compile_pool(Pool(node.operands, (Modifier("kl" if node.function == "min" else "kh"),)))
        operands = [*map(self.compile_node, node.operands)]
        if node.function == "if":
            condition, if_true, if_false = operands
            return lambda context: if_true(context) if condition(context) else if_false(context)
        if node.function == "abs":
            return lambda context: _compute_absolute_value(operands[0](context))
        select = min if node.function == "min" else max
        return lambda context: select([operand(context) for operand in operands])

    def _compile_pool(self, node: Pool) -> Evaluator[C]:
        operands = [*map(self.compile_node, node.operands)]

        def evaluate_pool(context: C) -> Number:
            pool = PoolResult([_evaluate_item(operand, context) for operand in operands])
            return _apply_modifiers(pool, node.modifiers, context.rolls)

        return evaluate_pool

    def _compile_dice_term(self, node: DiceTerm) -> Evaluator[C]:
        quantity = self.compile_node(node.quantity)
        size = node.size if isinstance(node.size, str) else self.compile_node(node.size)
        # Roll20 rerolls and explodes first, whatever the order in which the modifiers are typed.
        modifiers = sorted(node.modifiers, key=lambda modifier: modifier.name not in ROLLING_MODIFIERS)
        compounding = next((modifier for modifier in modifiers if modifier.name in COMPOUNDING_MODIFIERS), None)
        is_plain = not modifiers and size != "66"

        def evaluate_dice(context: C) -> Number:
            count, rolls = math.floor(quantity(context)), context.rolls
            sides = _SPECIAL_SIDES[size] if isinstance(size, str) else _validate_sides(size(context), count)
            if count > MAX_DICE:
                raise _build_dice_limit_error()
            if count < 0:
                raise Refusal(f"That would roll {count} dice. Type none or more.")
            if is_plain:
                return rolls.roll_die(sides) if count == 1 else sum([rolls.roll_die(sides) for _ in range(count)])
            return evaluate_special_dice(context, count, sides)

        def evaluate_special_dice(context: C, count: int, sides: int) -> Number:
            rolls = context.rolls

            def roll_face() -> int:
                return 10 * rolls.roll_die(6) + rolls.roll_die(6) if size == "66" else rolls.roll_die(sides)

            if not modifiers:
                return sum(roll_face() for _ in range(count))
            highest_face = get_face_range(sides)[1]

            def roll_compounding_die(context: C) -> int:
                value = face = roll_face()
                while compounding and matches_condition(compounding, face, highest_face):
                    face = roll_face()
                    value += face - (compounding.name == "!p")
                return value

            def roll_item() -> PoolItem:
                return _evaluate_item(roll_compounding_die, context)

            pool = PoolResult([roll_item() for _ in range(count)], highest_face, roll_item)
            return _apply_modifiers(pool, modifiers, rolls)

        return evaluate_dice


def _compute_absolute_value(number: Number) -> Number:
    return -number if number < 0 else number


def _evaluate_item[C: Context](evaluator: Evaluator[C], context: C) -> PoolItem:
    first_index = len(context.rolls.faces)
    return PoolItem(evaluator(context), range(first_index, len(context.rolls.faces)))


def _apply_modifiers(pool: PoolResult, modifiers: Sequence[Modifier], rolls: RollLog) -> Number:
    """Apply `modifiers` to `pool`, record the dropped faces in `rolls`, and return the total."""
    for modifier in modifiers:
        apply_modifier(modifier, pool)
    rolls.dropped.update(index for item in pool.items if not item.is_kept for index in item.face_indexes)
    return pool.compute_total()


def _build_dice_limit_error() -> Refusal:
    return Refusal(f"That is past the limit of {MAX_DICE:,} dice in a roll. Split it into several.")


def _validate_sides(size: Number, count: int) -> int:
    if not (1 <= size <= MAX_SIDES or size == count == 0):  # Foundry writes 0d0 for no dice.
        raise Refusal(f"A die has at least one side, and a limit of {MAX_SIDES:,} sides. Roll another.")
    return math.floor(size)
