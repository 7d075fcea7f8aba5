"""Formatting a syntax tree as a formula that parses back to the same tree."""

from .tree import Arithmetic, Call, Comparison, Constant, DiceTerm, Logical, Modifier, Node, Pool, Reference, Unary

_DECIMAL_PLACES = 9  # The most that the grammar accepts.
_SPECIAL_SIZES = (1, 66, 666)  # Directly after `d`, the parser treats these differently from other sizes.


def format_formula(node: Node) -> str:
    """Return the canonical text of `node`. Labels such as `[fire]` are not part of the tree, and are omitted."""
    match node:
        case Constant(int(value)):
            return str(value)
        case Constant(value):
            whole, decimals = divmod(int(value * 10**_DECIMAL_PLACES), 10**_DECIMAL_PLACES)
            return f"{whole}.{f'{decimals:0{_DECIMAL_PLACES}}'.rstrip('0') or '0'}"
        case Reference(name):
            return f"@{name}"
        case DiceTerm():
            return _format_dice_term(node)
        case Pool(operands, modifiers):
            return f"{{{', '.join(map(format_formula, operands))}}}{_format_modifiers(modifiers)}"
        case Call(function, operands):
            return f"{function}({', '.join(map(format_formula, operands))})"
        case Unary(operator, operand):
            return f"{'-' if operator == '-' else 'not '}{_format_operand(operand)}"
        case Arithmetic(operators, (first, *rest)):
            pairs = zip(operators, map(_format_operand, rest), strict=True)
            return _format_operand(first) + "".join(f" {operator} {operand}" for operator, operand in pairs)
    assert isinstance(node, Comparison | Logical)
    return f" {node.operator} ".join(map(_format_operand, node.operands))


def _format_operand(node: Node) -> str:
    text = format_formula(node)
    return f"({text})" if isinstance(node, Unary | Arithmetic | Comparison | Logical) else text


def _format_dice_term(term: DiceTerm) -> str:
    quantity = format_formula(term.quantity)
    match term.size:
        case str(size):
            pass
        case Constant(int(sides)) if sides not in _SPECIAL_SIZES:
            size = str(sides)
        case _:
            size = f"({format_formula(term.size)})"
    prefix = quantity if type(term.quantity) is Constant else f"({quantity})"
    return f"{prefix}d{size}{_format_modifiers(term.modifiers)}"


def _format_modifiers(modifiers: tuple[Modifier, ...]) -> str:
    return "".join(
        str(part)
        for modifier in modifiers
        for part in (modifier.name, modifier.limit, modifier.comparison, modifier.number)
        if part is not None
    )
