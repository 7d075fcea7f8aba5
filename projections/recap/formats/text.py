"""Rendering a recap as plain text. The Markdown and Discord renderers inherit the document structure."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from campaign_journal.domain.links import Link

from ...pictures import format_picture_notice
from ...text.blocks import Block, prepend_spans, split_blocks
from ...text.spans import CompositeText, InlineCode, Span, StyleMark, WebLink, format_plain_span, split_spans
from ..model import Chapter, ListItem, Note, Period, Phrase, Recap, Section


class Chunk(NamedTuple):
    """A heading, a paragraph or a list."""

    text: str
    is_heading: bool = False  # A heading must stay in the same message as the next chunk.


class TextRenderer:
    """Renders a recap as plain text. Subclasses override the methods for individual elements."""

    style_markers: Mapping[str, str] = {}
    line_break = "\n"
    note_prefix = "│ "  # It prevents a note from imitating generated text.

    def render_inline(self, line: str) -> str:
        """Return `line` with its literal text escaped, and its links and URLs rendered."""
        return " ".join(self.render_spans(split_spans(line)))

    def render_spans(self, spans: list[Span]) -> list[str]:
        """Return the lines of `spans`."""
        return [self.escape_line(line) for line in "".join(map(self._render_span, spans)).split("\n")]

    def escape_line(self, line: str) -> str:
        """Return the rendered `line`, escaped so that its position on a line gives it no other meaning."""
        return line

    def _render_span(self, span: Span) -> str:
        if isinstance(span, str):
            return self.escape_text(span)
        if isinstance(span, StyleMark):
            return self.style_markers.get(span.style) or format_plain_span(span)
        if isinstance(span, InlineCode):
            return self.render_code(span.text)
        return self.render_link(span) if isinstance(span, Link) else self.render_url(span)

    def escape_text(self, text: str) -> str:
        """Return `text` escaped so that the format displays it literally."""
        return text

    def render_link(self, link: Link) -> str:
        return self.escape_text(link.label)

    def render_url(self, link: WebLink) -> str:
        return link.label if link.is_bare else f"{link.label} ({link.url})"

    def render_code(self, text: str) -> str:
        return text

    def render_heading(self, text: str, level: int) -> str:
        line = self.render_inline(text)
        return line if level > 2 else f"{line}\n{'=-'[level - 1] * min(len(line), 72)}"

    def render_lines(self, lines: list[str]) -> str:
        return self.line_break.join(map(self.render_inline, lines))

    def render_phrases(self, phrases: list[Phrase]) -> str:
        return " ".join(self.render_inline(phrase.text) for phrase in phrases)

    def render_note(self, note: Note) -> str:
        speaker = [StyleMark("strong", True), *split_spans(f"{note.speaker}:"), StyleMark("strong", False), " "]
        prefix = [*["(secret) "] * note.secret, *(speaker if note.speaker else ())]
        return _prefix_lines(self.render_blocks(prepend_spans(prefix, split_blocks(note.text))), self.note_prefix)

    def render_blocks(self, blocks: list[Block], separator: str = "\n\n") -> str:
        """Return the `blocks` of a note, joined by `separator`."""
        return separator.join(map(self._render_block, blocks))

    def _render_block(self, block: Block) -> str:
        match block.tag:
            case "p":
                return self.line_break.join(self.render_spans(block.spans))
            case "blockquote":
                return self.render_quotation(self.render_blocks(block.children))
            case "ul" | "ol":
                return "\n".join(
                    self._render_note_list_item(item, f"{number}. " if block.tag == "ol" else "- ")
                    for number, item in enumerate(block.children, block.start)
                )
            case "pre":
                return self.render_code_block(str(block.spans[0]))
            case "table":
                rows = [row for group in block.children for row in group.children]
                return self.render_table(
                    [[" ".join(self.render_spans(cell.spans)) for cell in row.children] for row in rows]
                )
            case "hr":
                return "---"
        return self.render_note_heading(block.spans, int(block.tag[1]))

    def _render_note_list_item(self, item: Block, marker: str) -> str:
        is_tight = all(child.tag in ("ul", "ol") and child.start == 1 for child in item.children[1:])
        text = self.render_blocks(item.children, "\n" if is_tight else "\n\n")
        return marker + _prefix_lines(text, " " * len(marker))[len(marker) :]

    def render_quotation(self, text: str) -> str:
        return _prefix_lines(text, "> ")

    def render_code_block(self, text: str) -> str:
        return _prefix_lines(text, "    ")

    def render_table(self, rows: list[list[str]]) -> str:
        return "\n".join(" · ".join(row) for row in rows)

    def render_note_heading(self, spans: list[Span], level: int) -> str:
        return " ".join(self.render_spans(spans))

    def render_list_item(self, item: ListItem) -> str:
        text = CompositeText.from_pieces(item.label, item.colon, " " * bool(item.label and item.text), item.text)
        return f"- {self.render_inline(text)}"

    def render_chunks(self, recap: Recap) -> Iterator[Chunk]:
        """Yield the headings, paragraphs and lists of `recap`, in order."""
        yield Chunk(self.render_heading(recap.title, 1), is_heading=True)
        if recap.is_whole_campaign and not recap.is_brief:
            yield Chunk(self.render_lines([recap.overline]))
        for chapter in recap.chapters:
            if recap.is_whole_campaign:
                yield Chunk(self.render_heading(chapter.title, 2), is_heading=True)
            if recap.is_brief:
                yield from self.render_period(Period("", [chapter.get_teaser()]), 2)
                continue
            if byline := chapter.byline if recap.is_whole_campaign else [recap.overline, *chapter.byline]:
                yield Chunk(self.render_lines(byline))
            yield from self.render_chapter_body(chapter, 2 + recap.is_whole_campaign)
        for section in recap.closing_sections:
            yield from self.render_section(section, 2)

    def render_chapter_body(self, chapter: Chapter, level: int) -> Iterator[Chunk]:
        for period in chapter.periods_with_brief:
            yield from self.render_period(period, level)
        yield from self.render_section(chapter.changes, level)

    def render_period(self, period: Period, level: int) -> Iterator[Chunk]:
        if period.heading:
            yield Chunk(self.render_heading(period.heading, level), is_heading=True)
        for paragraph in period.paragraphs:
            if not isinstance(paragraph, Note):
                yield Chunk(self.render_phrases(paragraph))
                continue
            if paragraph.text:
                yield Chunk(self.render_note(paragraph))
            if paragraph.pictures:
                speaker = f"{self.render_inline(paragraph.speaker)}: " * bool(paragraph.speaker and not paragraph.text)
                yield Chunk("(secret) " * paragraph.secret + speaker + self.render_pictures(paragraph.pictures))

    def render_pictures(self, picture_ids: tuple[str, ...]) -> str:
        return format_picture_notice(picture_ids)

    def render_section(self, section: Section, level: int) -> Iterator[Chunk]:
        if section.items:
            yield Chunk(self.render_heading(section.title, level), is_heading=True)
            yield Chunk("\n".join(map(self.render_list_item, section.items)))

    def render_recap(self, recap: Recap) -> list[str]:
        """Return `recap` as a list of texts. It has one element, unless the format limits the length of a message."""
        return ["\n\n".join(chunk.text for chunk in self.render_chunks(recap)) + "\n"]


def _prefix_lines(text: str, prefix: str) -> str:
    return "\n".join(prefix + line for line in text.split("\n"))
