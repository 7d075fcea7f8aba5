"""Rejects a typed amount whose fraction would be lost when its total is rounded down."""

from ..errors import Refusal
from ..hints import TextHint
from ..patterns import compile_lazily
from ..text import truncate_text
from .expression import replay_formula
from .formatter import format_formula
from .parser import parse_formula
from .tree import Arithmetic, Call, Constant, DiceTerm, Node, Reference, Unary

_ROUNDING_FUNCTIONS = ("floor", "ceil", "round")
_THOUSANDS_PATTERN = compile_lazily(r"[1-9][0-9]{0,2}\.[0-9]{3}")


def check_whole_amount(formula: str) -> None:
    """Raise `Refusal` if `formula` holds a fraction that its total would drop.

    These are rejected: a decimal term (`1.5`, `d6+0.5`), a proper fraction (`1/2`), and a constant whose value is not
    whole (`3*1.5`). Scaled dice or fields (`d6*1.5`, `8d6/2`) and the argument of a rounding function are accepted.
    """
    if not any(symbol in formula for symbol in "./÷"):
        return
    check_no_thousands_separator(formula)
    if _has_fractional_term(parse_formula(formula, False)):
        raise Refusal(
            f'"{truncate_text(formula)}" has a fraction, and a whole number is needed.',
            TextHint("Type a whole number, or round it with floor(…) or ceil(…).", inline=True),
        )


def check_no_thousands_separator(amount: str) -> None:
    """Raise `Refusal` if `amount` is a number such as `1.000`, whose point may be a thousands separator."""
    if _THOUSANDS_PATTERN.fullmatch(amount):
        raise Refusal(
            f'"{amount}" has a fraction or a thousands separator.',
            TextHint(f"For thousands, type {amount.replace('.', '')}.", inline=True),
        )


def _has_fractional_term(node: Node) -> bool:
    match node:
        case Constant(value):
            return value.denominator != 1
        case Reference():
            return False
        case Call(function) if function in _ROUNDING_FUNCTIONS:
            return False
        case Unary(_, operand):
            return _has_fractional_term(operand)
        case DiceTerm(quantity, size):
            return _has_fractional_term(quantity) or (not isinstance(size, str) and _has_fractional_term(size))
        case Arithmetic(("/", *_), (Constant(top) | Unary(_, Constant(top)), Constant(bottom), *_)) if (
            0 < top < bottom or top.denominator != 1
        ):
            return True
        case Arithmetic(("*" | "/" | "//" | "%", *_), operands):
            terms = (operand for operand in operands if not isinstance(operand, Constant))
            return any(map(_has_fractional_term, terms)) or _is_fractional_constant(format_formula(node))
        case _:
            return any(map(_has_fractional_term, node.operands))


def _is_fractional_constant(formula: str) -> bool:
    """Return whether `formula` has no dice and no fields, and rounding it down differs from rounding it up."""
    value, negated = replay_formula(formula, ()), replay_formula(f"-({formula})", ())
    return bool(value and negated and value.total != -negated.total)
