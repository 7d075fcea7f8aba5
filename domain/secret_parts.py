"""The secret parts of a note: text between a pair of `%%` marks, or after a last mark that has no partner."""

import re

from .errors import Refusal
from .hints import TextHint

SECRET_MARK = "%%"
_BLOCK_MARKERS = r"(?:[ \t>]|(?:[-*+]|[0-9]{1,9}[.)]|#{1,6})(?=[ \t]))*+"
_LINE_PATTERN = re.compile(rf"({_BLOCK_MARKERS})(.*)")
_CLOSING_PUNCTUATION = tuple(".,;:!?)")
_SECRET_PART_START = re.compile(r"(?<![0-9%])(?<!\bd)%%\s*[^\s%]")  # It does not match `100%%` or the die `d%`.
_UNCHECKED_ARGUMENTS = ("text", "why", "line")  # The `line` of a correction is checked once it is parsed.


def has_secret_parts(model: object) -> bool:
    """Return whether the command or event `model` has a Markdown `text` field that contains a secret part."""
    fields = vars(model)
    return isinstance(text := fields.get("text"), str) and SECRET_MARK in text and not fields.get("plain")


def has_only_secret_parts(model: object) -> bool:
    """Return whether the command or event `model` has a `text` field that consists of secret parts alone."""
    return has_secret_parts(model) and not remove_secret_parts(vars(model)["text"])


def check_no_misplaced_secret_part(command: object) -> None:
    """Raise `Refusal` if `command` has a secret part in an argument that players read whole, such as `--for`."""
    arguments = vars(command)
    if arguments.get("plain"):
        return
    for name, value in arguments.items():
        if value and name not in _UNCHECKED_ARGUMENTS and _contains_secret_part_start(value):
            raise Refusal(
                f"{SECRET_MARK} hides text only in a note, a topic or a quest. Here the players would read it.",
                TextHint("Put that part in --why, or in a note."),
                argument=name,
            )


def _contains_secret_part_start(value: object) -> bool:
    """Return whether a secret part starts in `value`, or in a string in it if it is a nested tuple."""
    if isinstance(value, str):
        return SECRET_MARK in value and bool(_SECRET_PART_START.search(value))
    return isinstance(value, tuple) and any(map(_contains_secret_part_start, value))


def remove_secret_parts(text: str) -> str:
    """Return `text` without its secret parts, and without the spaces, lines and list items that only held them."""
    if SECRET_MARK not in text:
        return text
    pieces = text.split(SECRET_MARK)
    public_text, *remaining_pieces = [*pieces[::2], *[""] * (len(pieces) % 2 == 0)]
    for index, piece in enumerate(remaining_pieces, 1):
        ends_line = piece.lstrip(" \t").startswith("\n") or (index == len(remaining_pieces) and not piece.strip())
        line_start = public_text.rfind("\n") + 1
        if ends_line and not _split_block_markers(public_text[line_start:])[1]:
            public_text = public_text[:line_start]
        public_text = _join_pieces(public_text, piece)
    return public_text.strip()


def _join_pieces(left: str, right: str) -> str:
    """Return `left` and `right` joined by the whitespace of only one of them: the one with more line breaks."""
    left_text, right_text = left.rstrip(), right.lstrip()
    left_gap, right_gap = left[len(left_text) :], right[: len(right) - len(right_text)]
    if right.startswith(_CLOSING_PUNCTUATION) and "\n" not in left_gap:
        return left_text + right
    return left_text + max(right_gap, left_gap, key=lambda gap: (gap.count("\n"), bool(gap))) + right_text


def _split_block_markers(line: str) -> tuple[str, str]:
    """Return the indentation and the quote, list and heading markers that start `line`, and the rest of it."""
    match = _LINE_PATTERN.match(line)
    assert match
    return match[1], match[2]


def mark_secret_lines(text: str) -> str:
    """Return `text` with a pair of marks around each line of each secret part, so that any excerpt keeps its marks."""
    pieces = text.split(SECRET_MARK)
    for index in range(1, len(pieces), 2):
        first_line, *other_lines = pieces[index].split("\n")
        pieces[index] = "\n".join(
            f"{markers}{SECRET_MARK}{content.strip()}{SECRET_MARK}" if content.strip() else markers
            for markers, content in (("", first_line), *map(_split_block_markers, other_lines))
        )
    return "".join(pieces)
