"""Rendering a recap as Discord messages that fit the length limit and trigger no mentions."""

import re
from collections.abc import Iterator
from typing import override

from campaign_journal.domain.text import count_utf16_units

from ...text.spans import MAX_URL_LENGTH, Span, WebLink
from ..model import Recap
from .markdown import EMOJI_CODE_PATTERN, BaseMarkdownRenderer, escape_block_marker

MAX_MESSAGE_LENGTH = 2000
HEADING_RESERVE = 500  # Characters reserved so that a line of maximum length fits under its heading.
BREAK_PATTERNS = (re.compile(r"[.!?…][”\"*]* "), re.compile(" "))
MAX_CODE_LENGTH = 200  # A longer code span is shown as text, which can be split.
# An escape sequence, a code span, a style marker, a neutralized mention or a URL.
_ATOMIC_TOKEN_PATTERN = re.compile(r"\\.|`[^`]*`|\*\*?|~~|@.|<[^>]*>")


class DiscordRenderer(BaseMarkdownRenderer):
    """Renders a recap as messages of at most `MAX_MESSAGE_LENGTH` characters."""

    @override
    def escape_text(self, text: str) -> str:
        # A mention escaped with a backslash still notifies. One with a zero-width space does not.
        return EMOJI_CODE_PATTERN.sub(r"\\:", super().escape_text(text)).replace("@", "@\u200b")

    @override
    def render_url(self, link: WebLink) -> str:
        if link.url.lower().startswith("mailto:"):  # Discord has no such links.
            return self.escape_text(super().render_url(link))
        url = f"<{link.url.replace('@', '%40')}>"  # Angle brackets suppress the link preview.
        return url if link.is_bare else f"{self.escape_text(link.label)} ({url})"

    @override
    def render_code(self, text: str) -> str:
        if "@" in text or count_utf16_units(text) > MAX_CODE_LENGTH:
            return self.escape_text(text)
        return super().render_code(text)

    @override
    def render_code_block(self, text: str) -> str:
        # A fence could not continue in the next message.
        return "\n".join(line.strip() and self.escape_line(self.render_code(line)) for line in text.split("\n"))

    @override
    def render_quotation(self, text: str) -> str:
        return "\n".join(f"│ {line}" for line in text.split("\n"))  # Discord has no nested quotations.

    @override
    def render_note_heading(self, spans: list[Span], level: int) -> str:
        return self.render_bold(super().render_note_heading(spans, level))

    @override
    def render_recap(self, recap: Recap) -> list[str]:
        parts = [""]
        for separator, segment in self._split_segments(recap):
            if parts[-1] and count_utf16_units(parts[-1] + separator + segment) <= MAX_MESSAGE_LENGTH:
                parts[-1] += separator + segment
            else:
                parts.append(segment)
        return parts[1:]

    def _split_segments(self, recap: Recap) -> Iterator[tuple[str, str]]:
        """Yield (separator, text) pairs that each fit in a message: whole chunks, or the lines of a long chunk."""
        headings = ""
        for chunk in self.render_chunks(recap):
            if chunk.is_heading:
                headings += f"{chunk.text}\n"
                continue
            lines = [chunk.text]
            if count_utf16_units(headings + chunk.text) > MAX_MESSAGE_LENGTH:
                lines = _wrap_lines(chunk.text)
            if count_utf16_units(headings + lines[0]) <= MAX_MESSAGE_LENGTH:
                lines[0] = headings + lines[0]
            else:
                lines[:0] = _wrap_lines(headings.rstrip("\n"))
            yield from (("\n" if index else "\n\n", line) for index, line in enumerate(lines))
            headings = ""


def _wrap_lines(text: str) -> list[str]:
    return [wrapped_line for line in text.split("\n") for wrapped_line in _wrap_line(line)]


def _wrap_line(line: str) -> Iterator[str]:
    """Yield `line` in parts that fit in a message, continuing its block quote and styles in each part."""
    quote_prefix = "> " if line.startswith("> ") else ""
    while count_utf16_units(line) > MAX_MESSAGE_LENGTH - HEADING_RESERVE:
        split_index = _find_split_index(line)
        open_markers = _find_open_markers(line[:split_index])
        rest, reopened_markers = escape_block_marker(line[split_index:]), "".join(open_markers)
        closing_markers = "".join(reversed(open_markers))
        yield line[:split_index].rstrip(" ") + closing_markers
        is_closed = rest.startswith(closing_markers)
        line = quote_prefix + (rest.removeprefix(closing_markers) if is_closed else reopened_markers + rest)
    yield line


def _find_open_markers(markdown: str) -> list[str]:
    """Return the markers of the styles that are still open at the end of `markdown`, outermost first."""
    open_markers: list[str] = []
    for token in _ATOMIC_TOKEN_PATTERN.findall(markdown):
        if token in open_markers:
            open_markers.remove(token)
        elif token in DiscordRenderer.style_markers.values():
            open_markers.append(token)
    return open_markers


def _find_split_index(line: str) -> int:
    """Return the index at which to split `line`: after a sentence, else after a word, else outside any markup token."""
    prefix = line[: MAX_MESSAGE_LENGTH - HEADING_RESERVE]
    while (excess := count_utf16_units(prefix) - (MAX_MESSAGE_LENGTH - HEADING_RESERVE)) > 0:
        prefix = prefix[: -(excess + 1) // 2]
    ends = ([match.end() for match in pattern.finditer(prefix, len(prefix) // 2)] for pattern in BREAK_PATTERNS)
    index = next(filter(None, ends), [len(prefix)])[-1]
    tokens = _ATOMIC_TOKEN_PATTERN.finditer(line, 0, index + 3 * MAX_URL_LENGTH)
    return next((token.start() for token in tokens if 2 < token.start() < index < token.end()), index)
