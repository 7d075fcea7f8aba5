"""The syntax tree of a formula. Nodes are immutable data; `evaluator` and `formatter` give them behaviour."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from msgspec import Struct

type Number = int | Fraction
type Node = Constant | Reference | DiceTerm | Pool | Call | Unary | Arithmetic | Comparison | Logical


class Modifier(Struct, frozen=True):
    """A suffix of a dice term or a pool, such as `kh3`, `ro<=2` or `r1=1`."""

    name: str  # Empty for Roll20's bare success count, as in `3d6>4`.
    comparison: str = ""
    number: int | None = None
    limit: int | None = None  # The maximum number of rerolls or explosions, as in Foundry's `r1=1`.


class Constant(Struct, frozen=True):
    """A literal number."""

    value: Number


class Reference(Struct, frozen=True):
    """`@name`."""

    name: str


class DiceTerm(Struct, frozen=True):
    """`2d6kh1`. `size` is "f", "c" or "66" for Fate dice, coins and d66. `modifiers` are in source order."""

    quantity: Node
    size: Node | str
    modifiers: tuple[Modifier, ...]


class Pool(Struct, frozen=True):
    """`{d8, d6}kh`: formulas whose totals are kept, dropped or counted like dice."""

    operands: tuple[Node, ...]
    modifiers: tuple[Modifier, ...]


class Call(Struct, frozen=True):
    """A call of `min`, `max`, `floor`, `ceil`, `round`, `abs` or `if`."""

    function: str
    operands: tuple[Node, ...]


class Unary(Struct, frozen=True):
    """`-x` or `not x`."""

    operator: Literal["-", "not"]
    operand: Node


class Arithmetic(Struct, frozen=True):
    """Operators of equal precedence, applied left to right. It is flat, so that a long sum is not a deep tree."""

    operators: tuple[str, ...]  # One fewer than `operands`.
    operands: tuple[Node, ...]


class Comparison(Struct, frozen=True):
    """`x < y`, with two operands."""

    operator: str
    operands: tuple[Node, Node]


class Logical(Struct, frozen=True):
    """A short-circuiting `and` or `or` of two or more operands."""

    operator: Literal["and", "or"]
    operands: tuple[Node, ...]


def walk_tree(root: Node) -> Iterator[Node]:
    """Yield `root` and all its descendants, in no defined order."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        match node:
            case Constant() | Reference():
                pass
            case DiceTerm(quantity, size):
                pending += [quantity] if isinstance(size, str) else [quantity, size]
            case Unary(_, operand):
                pending.append(operand)
            case _:
                pending += node.operands


def contains_dice(root: Node) -> bool:
    """Return whether the tree under `root` has a dice term."""
    return any(type(node) is DiceTerm for node in walk_tree(root))


def find_references(root: Node) -> set[str]:
    """Return every name that follows an @ in the tree under `root`."""
    return {node.name for node in walk_tree(root) if type(node) is Reference}
