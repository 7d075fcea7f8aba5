"""A recursive-descent parser for formulas. A parser library would add its import time to every `roll` and `adjust`.

The modifiers of Foundry, Roll20 and Avrae each mean what they mean there. One that has two meanings is refused, here
or by `ambiguities`.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Literal, NoReturn

from msgspec.structs import replace

from ..errors import Refusal
from ..patterns import compile_lazily
from ..text import parse_integer, truncate_text
from . import grammar
from .modifiers import COUNTING_MODIFIERS, ROLLING_MODIFIERS
from .tree import (
    Arithmetic,
    Call,
    Comparison,
    Constant,
    DiceTerm,
    Logical,
    Modifier,
    Node,
    Pool,
    Reference,
    Unary,
    contains_dice,
)

MAX_FORMULA_LENGTH = 10_000
MAX_DEPTH = 20
MAX_MODIFIERS = 20

_ROLL20_MODIFIERS = ("ro", "!", "!!", "!p", "f", "")  # After these, < and > include the number itself.
_FOUNDRY_MODIFIERS = ("x", "xo", "rr", "min", "max")
_AVRAE_MODIFIERS = {"mi": "min", "ma": "max", "e": "x", "pl": "dl", "ph": "dh"}  # Each with its equivalent.
_ADVANTAGE_MODIFIERS = {"adv": "kh", "dis": "kl"}  # Each with the modifier that selects among the repeated rolls.
MAX_EXTRA_ROLLS = 9
_PERSISTENT_LABEL = compile_lazily(r"[\[,]persistent[\],]")
_SEVERAL_DICE = compile_lazily(r"(?:[2-9)]|[0-9]{2})d|d[^d]*d|!")
_SINGLE_DIE = compile_lazily("1?d[0-9%]+")


class FormulaSyntaxError(Refusal):
    """`formula` does not match the grammar. `remainder` is the text from the first unexpected token on."""

    def __init__(self, formula: str, remainder: str) -> None:
        self.formula, self.remainder = formula, remainder
        super().__init__(self.describe("a number or dice", "3, d20, 2d6+3 or 4d6kh3"))

    def describe(self, expected: str, examples: str) -> str:
        """Return a message that says the formula is not `expected`, and shows `examples` of valid input."""
        is_partial = self.remainder not in ("", grammar.normalize_formula(self.formula).strip())
        position = f' It goes wrong at "{truncate_text(self.remainder, 20)}".' if is_partial else ""
        hint = "To multiply, type *." if re.match(r"x\s*[0-9]", self.remainder) else f"Type it like {examples}."
        return f'"{truncate_text(self.formula)}" is not {expected}.{position} {hint}'


def parse_formula(formula: str, allow_logic: bool = False) -> Node:
    """Return the syntax tree of `formula`, or raise `Refusal`.

    With `allow_logic`, as in rule files, it may also use comparisons, `and`, `or`, `not` and `if`.
    """
    if len(formula) > MAX_FORMULA_LENGTH:
        raise Refusal(f"A dice formula has a limit of {MAX_FORMULA_LENGTH:,} characters. Split it into several.")
    return _Parser(formula, allow_logic).parse_all()


class _Parser:
    """Each `_parse_` method consumes one production of the grammar in `grammar.py`."""

    def __init__(self, formula: str, allow_logic: bool) -> None:
        self._formula, self._allow_logic = formula, allow_logic
        self._text = grammar.normalize_formula(formula)
        self._position = self._depth = 0
        trailing = grammar.TRAILING_ADVANTAGE.search(self._text)
        self._pending_advantage = trailing[1] if trailing else ""  # It applies to the first single d20.
        self._text = self._text[: trailing.start()] if trailing else self._text

    def parse_all(self) -> Node:
        """Return the tree of the whole formula."""
        node = self._parse_expression()
        if self._text[self._position :].strip():
            self._raise_syntax_error()
        if word := self._pending_advantage:
            raise Refusal(f"A final {word} needs a 1d20 before it. For other dice, type it like 2d6{word}+3.")
        return node

    def _raise_syntax_error(self) -> NoReturn:
        raise FormulaSyntaxError(self._formula, self._text[self._position :].strip())

    def _accept_adjacent(self, token: re.Pattern[str]) -> re.Match[str] | None:
        """Consume `token` if it comes next, with no whitespace before it."""
        if match := token.match(self._text, self._position):
            self._position = match.end()
        return match

    def _accept_token(self, token: re.Pattern[str]) -> re.Match[str] | None:
        """Skip whitespace, and consume `token` if it comes next."""
        self._accept_adjacent(grammar.WHITESPACE)
        return self._accept_adjacent(token)

    def _get_text_since(self, start: int) -> str:
        return self._text[start : self._position]

    def _parse_expression(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Refusal(f"A formula has a limit of {MAX_DEPTH} levels of brackets. Simplify it.")
        node = self._parse_logical("or", self._parse_conjunction) if self._allow_logic else self._parse_sum()
        self._depth -= 1
        return node

    def _parse_conjunction(self) -> Node:
        return self._parse_logical("and", self._parse_negation)

    def _parse_logical(self, operator: Literal["and", "or"], parse_operand: Callable[[], Node]) -> Node:
        operands = [parse_operand()]
        while self._accept_token(grammar.AND if operator == "and" else grammar.OR):
            operands.append(parse_operand())
        return Logical(operator, tuple(operands)) if len(operands) > 1 else operands[0]

    def _parse_negation(self) -> Node:
        is_negated, node = self._accept_token(grammar.NOT), self._parse_sum()
        if operator := self._accept_token(grammar.COMPARISON_OPERATOR):
            node = Comparison(operator[0], (node, self._parse_sum()))
        return Unary("not", node) if is_negated else node

    def _parse_sum(self) -> Node:
        return self._parse_arithmetic(grammar.SUM_OPERATOR, self._parse_product)

    def _parse_product(self) -> Node:
        return self._parse_arithmetic(grammar.PRODUCT_OPERATOR, self._parse_signed)

    def _parse_arithmetic(self, token: re.Pattern[str], parse_operand: Callable[[], Node]) -> Node:
        operators, operands = [], [parse_operand()]
        while operator := self._accept_token(token):
            operators.append(operator[0])
            operands.append(parse_operand())
        return Arithmetic(tuple(operators), tuple(operands)) if operators else operands[0]

    def _parse_signed(self) -> Node:
        signs = self._accept_adjacent(grammar.SIGNS)
        self._accept_token(grammar.LABELS)
        node = self._parse_pool() if self._accept_adjacent(grammar.OPEN_POOL) else self._parse_dice_or_value()
        self._accept_token(grammar.LABELS)
        return Unary("-", node) if signs and signs[0].count("-") % 2 else node

    def _parse_value(self) -> Node | None:
        if number := self._accept_adjacent(grammar.NUMBER):
            whole = parse_integer(number[0].partition(".")[0]) or 0
            return Constant(whole + Fraction(number["decimals"]) if number["decimals"] else whole)
        if reference := self._accept_adjacent(grammar.REFERENCE):
            return Reference(reference[1])
        if call := self._accept_adjacent(grammar.FUNCTION):
            if call[1] == "if" and not self._allow_logic:
                self._raise_syntax_error()
            operand_count = {"min": None, "max": None, "if": 3}.get(call[1], 1)
            return Call(call[1], self._parse_operands(grammar.CLOSE_PARENTHESIS, operand_count))
        if self._accept_adjacent(grammar.OPEN_PARENTHESIS):
            return self._parse_operands(grammar.CLOSE_PARENTHESIS, 1)[0]
        return None

    def _parse_operands(self, terminator: re.Pattern[str], count: int | None = None) -> tuple[Node, ...]:
        """Parse comma-separated expressions up to `terminator`: exactly `count` of them, if it is given."""
        operands = [self._parse_expression()]
        while len(operands) != count and self._accept_token(grammar.COMMA):
            operands.append(self._parse_expression())
        if len(operands) < (count or 0) or not self._accept_token(terminator):
            self._raise_syntax_error()
        return tuple(operands)

    def _parse_dice_or_value(self) -> Node:
        start, value = self._position, self._parse_value()
        if not (die := self._accept_adjacent(grammar.DIE)):
            return value or self._raise_syntax_error()
        size: Node | str
        match die["size"]:
            case None:
                size = self._parse_value() or self._raise_syntax_error()
            case "666":
                raise Refusal("d666 has two readings. Type d6*100+d66 for three digits, or d(666) for one die.")
            case "f" | "c" | "66":
                size = die["size"]
            case digits:
                size = Constant(100 if digits == "%" else parse_integer(digits) or 0)
        modifiers = self._parse_modifiers(start)
        if die["size"] in ("1", "f", "c") and any(modifier.name[:1] in ("!", "x") for modifier in modifiers):
            raise Refusal(f"{self._get_text_since(start)} cannot explode. Roll it plain.")
        quantity = value or Constant(1)
        if self._pending_advantage and (quantity, size) == (Constant(1), Constant(20)):
            modifiers, self._pending_advantage = (*modifiers, Modifier(self._pending_advantage)), ""
        return _expand_advantage(DiceTerm(quantity, size, modifiers))

    def _parse_pool(self) -> Node:
        start = self._position - 1
        operands = self._parse_operands(grammar.CLOSE_POOL)
        contents, modifiers = self._get_text_since(start)[1:-1], self._parse_modifiers(start)
        if any(modifier.name in ROLLING_MODIFIERS for modifier in modifiers):
            raise Refusal("A pool cannot be rerolled or explode. Put that on its dice, as in {d8!,d6!}kh.")
        if any(modifier.name in _ADVANTAGE_MODIFIERS for modifier in modifiers):
            raise Refusal("A pool cannot have adv or dis. Put that on its dice, as in {d20adv,d10}kh.")
        if _PERSISTENT_LABEL.search(contents):
            raise Refusal(
                f"{truncate_text(self._get_text_since(start))} has two readings. "
                "Pathfinder 2 leaves persistent damage out "
                "of the total: roll that part alone. To add it in, leave out the braces or the word persistent."
            )
        if modifiers and len(operands) == 1 and _SEVERAL_DICE.search(grammar.LABELS.sub("", contents)):
            raise Refusal(
                f"{truncate_text(self._get_text_since(start))} has two readings. "
                "Go die by die, as Roll20 does, with no "
                "braces: 4d6kh3. Or go by totals, as Foundry does, with commas: {2d6,2d6}kh"
            )
        return Pool(operands, modifiers)

    def _parse_modifiers(self, start: int) -> tuple[Modifier, ...]:
        """Parse the modifiers of the dice term or pool that begins at index `start`."""
        modifiers: list[Modifier] = []
        while match := grammar.MODIFIER.match(self._text, self._position):
            if self._allow_logic and grammar.COMPARISON_OPERATOR.match(self._text, self._position):
                break
            prefix, self._position = truncate_text(self._get_text_since(start)), match.end()
            modifier = _build_modifier(match, prefix)
            is_foundry = self._text[start] == "{" or any(earlier.name in _FOUNDRY_MODIFIERS for earlier in modifiers)
            if modifier.limit is None and not (is_foundry and modifier.name != "x"):
                _check_unambiguous(match, prefix, is_last=not grammar.MODIFIER.match(self._text, self._position))
            _check_modifier_order(modifier.name, modifiers, prefix, match[0])
            if len(modifiers) == MAX_MODIFIERS:
                raise Refusal(f"A die has a limit of {MAX_MODIFIERS} modifiers. Simplify it.")
            modifiers.append(modifier)
        return tuple(modifiers)


def _expand_advantage(term: DiceTerm) -> Node:
    """Return `term`, or if it has `adv` or `dis`, a pool that repeats it and keeps the best or the worst total."""
    advantages = [modifier for modifier in term.modifiers if modifier.name in _ADVANTAGE_MODIFIERS]
    if not advantages:
        return term
    extra_roll_count = 1 if advantages[0].number is None else advantages[0].number
    # Repeating nested dice would make the tree grow exponentially.
    has_nested_dice = any(contains_dice(part) for part in (term.quantity, term.size) if not isinstance(part, str))
    if len(advantages) > 1 or extra_roll_count > MAX_EXTRA_ROLLS or has_nested_dice:
        raise Refusal(f"Plain dice take one adv or dis, with at most {MAX_EXTRA_ROLLS} extra rolls, as in 1d20adv2.")
    plain_term = replace(term, modifiers=tuple(modifier for modifier in term.modifiers if modifier not in advantages))
    return Pool((plain_term,) * (1 + extra_roll_count), (Modifier(_ADVANTAGE_MODIFIERS[advantages[0].name]),))


def _build_modifier(match: re.Match[str], prefix: str) -> Modifier:
    """Return the modifier for a MODIFIER token. `prefix` is the text of its term so far, for error messages."""
    name, comparison, number, limit = match["name"], match["comparison"] or "", match["number"], match["limit"]
    name = _AVRAE_MODIFIERS.get(name, name)
    if (
        (not number and (comparison or name in ("min", "max", "cs", "cf", "ms", "f")))
        or (comparison and name not in (*ROLLING_MODIFIERS, *COUNTING_MODIFIERS))
        or (limit and name not in ("r", "rr", "x", "xo"))
    ):
        raise Refusal(f"{prefix}{match[0]} is not a way to roll. Type it like 4d6kh3, 2d6ro1, 2d6min3 or 5d10cs>=8.")
    if match["name"] == "e":
        comparison = comparison or "="  # Plain `x6` would be refused as ambiguous when the tree is formatted.
    if name in _ROLL20_MODIFIERS and comparison in ("<", ">"):
        comparison += "="
    return Modifier(name, comparison, int(number) if number else None, int(limit) if limit else None)


def _check_unambiguous(match: re.Match[str], prefix: str, is_last: bool) -> None:
    """Raise `Refusal`, with a spelling for each meaning, if the MODIFIER token after `prefix` has two meanings."""
    name, comparison, number = match["name"], match["comparison"] or "", match["number"] or ""
    if comparison in ("<=", ">="):  # Only Foundry has these.
        return
    strict = {"<": f"<={int(number or 0) - 1}", ">": f">={int(number or 0) + 1}"}.get(comparison)
    if name == "r":
        once, always = strict or number, f"{comparison}={number}" if strict else number
        options = f"{prefix}ro{once} to reroll once, as Foundry does, or {prefix}rr{always} to go on, as Roll20 does"
    elif name in ("cs", "cf"):
        counting = f"{name}{strict}" if strict else f"={number}"
        options = f"{prefix}{counting} to count those dice, as Foundry does, or just {prefix} for Roll20's total"
    elif name == "x" and number and not comparison and is_last:
        options = f"{prefix}*{number} to multiply, or {prefix}x={number} to explode on a {number}"
    elif not name and comparison == "=" and _SINGLE_DIE.fullmatch(prefix):  # People also write a result this way.
        options = f"{prefix} --dice {number} for a die that shows {number}, or {{{prefix}}}={number} to count a success"
    else:
        return
    raise Refusal(f"{prefix}{name}{comparison}{number} has two readings. Type {options}.")


def _check_modifier_order(name: str, earlier: list[Modifier], prefix: str, token: str) -> None:
    """Raise `Refusal` if modifier `name`, typed as `token` after `prefix`, cannot follow the `earlier` modifiers."""
    if name not in ROLLING_MODIFIERS:
        return
    if name in _ROLL20_MODIFIERS:
        if any(modifier.name == name for modifier in earlier):
            raise Refusal(f"{prefix}{token} has {name} twice. Type one range, like !>=9 or ro<=2.")
    elif any(modifier.name not in (*ROLLING_MODIFIERS, *_ADVANTAGE_MODIFIERS) for modifier in earlier):
        raise Refusal(f"In {prefix}{token}, put {token} first: dice are thrown before they are counted.")
