"""Escapes the control characters in users' text, so that a terminal or a page does not interpret them."""

from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.text import DIRECTION_MARKS

CONTROL_CHARACTER_PATTERN = compile_lazily(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Characters that can move the cursor, change colors or reverse a line. Tabs and newlines are not included."""


def escape_control_characters(text: str) -> str:
    """Return `text` with direction marks removed and other control characters written as escapes, such as `\\x1b`."""
    if text.isprintable():
        return text
    return CONTROL_CHARACTER_PATTERN.sub(
        lambda control: "" if control[0] in DIRECTION_MARKS else ascii(control[0])[1:-1], text
    )
