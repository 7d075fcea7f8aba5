"""The tokens of the formula language, as regular expressions over normalized text.

formula     = expression ["adv" | "dis"]
expression  = conjunction {"or" conjunction}      (without logic: expression = sum)
conjunction = negation {"and" negation}
negation    = ["not"] sum [COMPARISON sum]
sum         = product {("+" | "-") product}
product     = signed {("*" | "/" | "//" | "%") signed}
signed      = SIGNS [LABELS] (pool | dice | value) [LABELS]
pool        = "{" expression {"," expression} "}" {MODIFIER}
dice        = [value] "d" (SIZE | value) {MODIFIER}
value       = NUMBER | "@" NAME | FUNCTION "(" expression {"," expression} ")" | "(" expression ")"
"""

import re

from ..patterns import compile_lazily

NAME = r"[^\W\d_]\w*(?:\.\w+)*"
KEYWORDS = ("and", "or", "not")

WHITESPACE = compile_lazily(r"\s*")
LABELS = compile_lazily(r"(?:\[[^\[\]]*\]\s*)+")
NUMBER = compile_lazily(r"[0-9]+(?P<decimals>\.[0-9]{1,9})?")
REFERENCE = compile_lazily(rf"@({NAME})")
DIE = compile_lazily(r"d(?:(?P<size>[0-9]+|%|f|c)|(?=[(@]))")
FUNCTION = compile_lazily(r"(min|max|floor|ceil|round|abs|if)\s*\(")
SIGNS = compile_lazily(r"[+\-\s]*")
SUM_OPERATOR = compile_lazily("[+-]")
PRODUCT_OPERATOR = compile_lazily("//|[*/%]")
COMPARISON_OPERATOR = compile_lazily("[<>!=]=|[<>=]")
AND, OR, NOT = (compile_lazily(rf"{keyword}\b") for keyword in KEYWORDS)
OPEN_PARENTHESIS, CLOSE_PARENTHESIS, OPEN_POOL, CLOSE_POOL, COMMA = (
    compile_lazily(re.escape(mark)) for mark in "(){},"
)
MODIFIER = compile_lazily(
    r"""(?P<name> adv|dis|min?|max?|ms|k[hl]?|d[hlf]?|p[hl]|r[ro]?|xo?|![!p]?|c[sf]|s[adf]?|f|even|odd
                 | e(?=[0-9<>]) | (?=[<>=]) )
        (?: (?P<limit>[0-9]{1,9})? (?P<comparison>[<>]=?|=) )? (?P<number>[0-9]{1,9})?""",
    re.VERBOSE,
)
TRAILING_ADVANTAGE = compile_lazily(r"\s(adv|dis)\s*$")

_ASCII_OPERATORS = str.maketrans("−–×÷", "--*/")


def normalize_formula(formula: str) -> str:
    """Return `formula` in lowercase, with typographic operators such as × replaced by ASCII ones."""
    return formula.lower().translate(_ASCII_OPERATORS)


def expects_operand(character: str) -> bool:
    """Return whether a formula whose last non-space character is `character` needs another operand."""
    operators = (SUM_OPERATOR, PRODUCT_OPERATOR, COMMA)
    return character in ("<", ">") or any(operator.fullmatch(character) for operator in operators)


def starts_with_keyword_or_die(text: str) -> bool:
    """Return whether the first word of `text` is a logical keyword or a die such as d6, and so not a field name."""
    word = re.match(r"\w*", text)
    return bool(word and (word[0] in KEYWORDS or (DIE.fullmatch(word[0]) and word[0][-1].isdigit())))
