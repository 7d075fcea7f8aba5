"""Formats lines of text as one chat message."""

import re
from collections import deque
from collections.abc import Iterable
from typing import Literal, get_args

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.text import count_utf16_units
from campaign_journal.projections.text.escaping import escape_control_characters

MessageStyle = Literal["text", "discord"]
CODE_FENCE = "```"
MIN_MESSAGE_LIMIT = 50  # Enough for a code block and the truncation notice.
_MENTION = re.compile(r"@(?=everyone|here|channel|room)|<(?=[@!#])")


def check_message_options(style: MessageStyle, limit: int | None) -> None:
    """Raise `UsageError` if `style` is unknown, or `limit` is below `MIN_MESSAGE_LIMIT`."""
    if style not in get_args(MessageStyle):
        raise UsageError(f'An answer\'s style is "text" or "discord", not {style!r}.')
    if limit is not None and limit < MIN_MESSAGE_LIMIT:
        raise UsageError(
            f"An answer's limit is at least {MIN_MESSAGE_LIMIT} characters, not {limit}. For no limit, give None."
        )


def format_message(lines: Iterable[str], style: MessageStyle, limit: int | None, keep_end: bool = False) -> str:
    """Join `lines` into a message of at most `limit` UTF-16 units, with control characters and mentions escaped.

    A longer message is truncated at its end, or with `keep_end` at its start.
    """
    escaped = (
        _MENTION.sub("\\g<0>\u200b", escape_control_characters(line).encode(errors="backslashreplace").decode())
        for line in lines
    )
    if style == "text":
        return _join_truncated(escaped, limit, keep_end)
    # A code block disables Markdown, and keeps columns aligned.
    inner_limit = limit and limit - 2 * len(f"{CODE_FENCE}\n")
    text = _join_truncated((line.replace("`", "`\u200b") for line in escaped), inner_limit, keep_end)
    return f"{CODE_FENCE}\n{text}\n{CODE_FENCE}"


def _join_truncated(lines: Iterable[str], limit: int | None, keep_end: bool) -> str:
    """Join `lines` with newlines and truncate to `limit`, holding no more lines in memory than the result needs."""
    if limit is None:
        return "\n".join(lines)
    kept: deque[str] = deque()
    length = -1
    for line in lines:
        kept.append(line)
        length += count_utf16_units(line) + 1
        if not keep_end and length > limit:
            break
        while length - count_utf16_units(kept[0]) - 1 > limit:
            length -= count_utf16_units(kept.popleft()) + 1
    text = "\n".join(kept)
    if length <= limit:
        return text
    notice = "(Earlier lines are left out.)\n…" if keep_end else "…\n(The rest is left out.)"
    encoded, byte_count = text.encode("utf-16-le"), 2 * (limit - len(notice))
    part = (encoded[-byte_count:] if keep_end else encoded[:byte_count]).decode("utf-16-le", "ignore")
    return notice + part if keep_end else part + notice
