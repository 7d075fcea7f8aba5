"""Splitting a step's `adjust` into changes. Their amounts are left to the formula parser."""

import re

from ..dice import grammar
from ..fields import Change
from ..patterns import compile_lazily
from .templates import SUBSTITUTION

_FIELD_NAME = rf"(?:[^\W\d_]|{SUBSTITUTION.pattern})(?:[\w.]|{SUBSTITUTION.pattern})*"
_CHANGE = compile_lazily(rf"(?P<field>{_FIELD_NAME}) ?(?P<operator>[+=-])=? ?(?P<value>.*)", re.DOTALL)
_DASH_FOR_MINUS = compile_lazily(r"[−–](?=[0-9@(]|d[0-9{])")
_TOKEN = compile_lazily(r'"[^"]*"|\s+|.')


def parse_changes(text: str) -> list[Change]:
    """Return the changes in `text`, such as `hp+max(1, @roll) gear-"lamp oil"`.

    Whitespace separates two changes only outside quotes and parentheses, after a complete change and before a field
    name and its operator. Text that is not a change is returned as the value of a change whose `field` is empty.
    """
    text = _DASH_FOR_MINUS.sub("-", text)
    chunks, depth, previous = [""], 0, ""
    for token in _TOKEN.finditer(text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not token[0].isspace():
            chunks[-1] += token[0].strip('"')
            previous = token[0]
        elif depth or grammar.expects_operand(previous) or not _is_boundary(chunks[-1], text[token.end() :]):
            chunks[-1] += " "
        else:
            chunks.append("")
    return [*map(_parse_change, chunks)]


def _is_boundary(before: str, after: str) -> bool:
    """Return whether `before` is a change, and `after` starts with another."""
    return bool(
        _CHANGE.fullmatch(before.strip()) and _CHANGE.match(after) and not grammar.starts_with_keyword_or_die(after)
    )


def _parse_change(text: str) -> Change:
    match = _CHANGE.fullmatch(text.strip())
    return Change(match["field"].lower(), match["operator"], match["value"]) if match else Change("", "", text)
