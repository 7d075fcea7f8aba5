"""Finding the line of a rule file that a TOML syntax error or a key path refers to."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import tomli

from ..text import truncate_text
from .diagnostics import KeyPath

_POSITION = re.compile(r" \(at (?:line ([0-9]+), column [0-9]+|end of document)\)")
_SYNTAX_HINTS = (
    # A pattern for the parser's message, a pattern for the line, and the hint.
    ("", "[“”‘’]", 'Type straight quotes: "'),
    ("", "\u00a0", "The line has a no-break space, as text from a web page may. Type its spaces again."),
    ("Invalid value", r"(?i)=\s*(yes|no|true|false)\b", "Type true or false, in lowercase."),
    ("Cannot declare", "", "A heading comes once. For a list of steps, give each one two brackets: [[day_ends]]"),
    ("Cannot overwrite|Duplicate|Cannot mutate|Cannot redefine", "", "That name is given twice. Keep one."),
    ("Unclosed array", "", "A comma may be missing at the end of the line before, or the closing ]."),
    ("Illegal character|invalid character|Unterminated", "", "A closing quote is missing."),
    ("Unescaped", "", "For a backslash, type two."),
    ("", r"\{", "A { table } goes on one line, with commas between its keys, and its text in quotes."),
    ("", "", "Text goes in quotes, and so does a name with spaces or signs in it."),
)


def explain_syntax_error(message: str, lines: list[str]) -> tuple[int, str]:
    """Return the line number and an explanation for the TOML parser's error `message` about `lines`."""
    position = _POSITION.search(message)
    string_starts = [number for number, line in enumerate(lines, 1) if line.rstrip().endswith(('= """', "= '''"))]
    fallback = string_starts[-1] if string_starts and "string" in message else len(lines)
    number = int(position[1]) if position and position[1] else fallback
    hint = next(
        hint
        for message_pattern, line_pattern, hint in _SYNTAX_HINTS
        if re.search(message_pattern, message) and re.search(line_pattern, lines[number - 1])
    )
    return number, f"This is not TOML: {truncate_text(_POSITION.sub('', message), 200)}. {hint}"


def find_line_numbers(text: str, paths: Iterable[KeyPath]) -> list[int | None]:
    """Return the line of `text` that defines each of `paths`, or its nearest existing parent.

    The parser keeps no positions, so this searches for the shortest prefix of the file that contains the path.
    """
    lines = text.split("\n")

    @cache
    def parse_prefix(line_count: int) -> Any:
        for terminator in ("", "]", '"""', "'''", "]]", "]}"):
            with suppress(tomli.TOMLDecodeError):
                return tomli.loads("\n".join([*lines[:line_count], terminator]))
        return None

    def find_line(path: KeyPath) -> int | None:
        while path and not _has_path(parse_prefix(len(lines)), path):
            path = path[:-1]
        if not path:
            return None
        return bisect_left(range(len(lines)), True, key=lambda count: _has_path(parse_prefix(count), path))

    return [find_line(path) for path in paths]


def _has_path(data: Any, path: KeyPath) -> bool:
    try:
        for key in path:
            data = data[key]
    except LookupError, TypeError:
        return False
    return True
