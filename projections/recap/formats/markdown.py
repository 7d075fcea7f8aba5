"""Rendering a recap as Markdown, escaped so that GitHub and Obsidian display users' text literally."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import override
from urllib.parse import quote

from campaign_journal.domain.links import Link

from ...file_names import make_file_stem
from ...text.escaping import escape_control_characters
from ...text.spans import Span, WebLink
from ..model import ListItem, Phrase, Recap
from .text import TextRenderer

# Matches CommonMark's syntax and also tables, maths, tags, block ids, ==highlights==, %%comments%%, and URLs
# outside a note, which would display the escaping backslashes if they were autolinked.
# Each alternative starts with a literal, so that `re` skips to the next of those.
_MARKUP_PATTERN = re.compile(
    "|".join(map(re.escape, "\\`*_[]<>|~#$^"))
    + r"|&(?=#?\w+;)|=(?<===)|=(?==)|%(?<=%%)|%(?=%)|:(?=//)|\.(?<=[wW]{3}\.)"
)
_BLOCK_MARKER_PATTERN = re.compile(r"^(\s*)(?:(?=[-+=]|:-)|(\d+)(?=[.)](?:\s|$)))")
_WIKILINK_UNSAFE_PATTERN = re.compile(r"[\\`*<>|~$\[\]]|&#?\w+;|%%|==|://|\b_")
# An escape sequence, a code span, or a character next to a wikilink that would make it an image or change its target.
_LINK_ADJACENT_PATTERN = re.compile(r"\\.|`[^`]*`|!(?=\[)|\((?<=\]\]\()")
EMOJI_CODE_PATTERN = re.compile(r":(?=(?:[a-z+]|\d{3}|\d+[a-z])(?:[\w+-]|\\_){0,60}:)")


def escape_block_marker(line: str) -> str:
    """Return `line` escaped so that it starts no list, horizontal rule or heading underline."""
    return _BLOCK_MARKER_PATTERN.sub(r"\1\2\\", line, count=1)


class BaseMarkdownRenderer(TextRenderer):
    """The Markdown syntax that files and Discord messages share."""

    style_markers: Mapping[str, str] = {"strong": "**", "em": "*", "s": "~~"}
    note_prefix = "> "

    @override
    def escape_line(self, line: str) -> str:
        return escape_block_marker(line)

    @override
    def render_code(self, text: str) -> str:
        # Obsidian's Dataview plugin runs a code span that starts with = or $=.
        return self.escape_text(text) if "`" in text or text.lstrip().startswith(("=", "$=")) else f"`{text}`"

    def render_bold(self, markdown: str) -> str:
        """Return the rendered `markdown` in bold, without bold markers of its own, which would end it."""
        return "**" + re.sub(r"(\\.|`[^`]*`)|\*\*", lambda match: match[1] or "", markdown) + "**"

    @override
    def escape_text(self, text: str) -> str:
        return _MARKUP_PATTERN.sub(r"\\\g<0>", text)

    @override
    def render_heading(self, text: str, level: int) -> str:
        return f"{'#' * level} {self.render_inline(text)}"

    @override
    def render_phrases(self, phrases: list[Phrase]) -> str:
        return " ".join(
            self.render_bold(self.render_inline(text)) if tone == "moment" else self.render_inline(text)
            for text, tone, _ in phrases
        )

    @override
    def render_list_item(self, item: ListItem) -> str:
        label = f"**{self.render_inline(item.label)}{item.colon}** " if item.label else ""
        return f"- {label}{self.render_inline(item.text)}".rstrip()


class MarkdownRenderer(BaseMarkdownRenderer):
    """Renders a recap as a Markdown file with YAML front matter and wikilinks."""

    line_break = "  \n"

    @override
    def escape_line(self, line: str) -> str:
        text = _LINK_ADJACENT_PATTERN.sub(
            lambda match: "\\" * (len(match[0]) == 1) + match[0], super().escape_line(line)
        )
        content = text.lstrip(" \t")  # Leading whitespace would start a code block.
        return "&nbsp;" * len(text[: len(text) - len(content)].expandtabs(4)) + content if content else ""

    @override
    def escape_text(self, text: str) -> str:
        # GitHub replaces :emoji: codes after it removes backslashes, so a tag must break them.
        return EMOJI_CODE_PATTERN.sub("<span>:</span>", super().escape_text(text))

    @override
    def render_code_block(self, text: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}\n{text}\n{fence}"  # It has no language, so no plugin runs it.

    @override
    def render_table(self, rows: list[list[str]]) -> str:
        header, *body = ([re.sub(r"\\.|\|", lambda match: "\\" + match[0][-1], cell) for cell in row] for row in rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))

    @override
    def render_note_heading(self, spans: list[Span], level: int) -> str:
        return f"{'#' * level} {super().render_note_heading(spans, level)}"

    @override
    def render_link(self, link: Link) -> str:
        return self.format_wikilink(link, make_file_stem(link.name))

    def format_wikilink(self, link: Link, path: str) -> str:
        """Return `link` as a wikilink, or as a standard link to `path` if it needs escaping, which wikilinks lack."""
        if _WIKILINK_UNSAFE_PATTERN.search(f"{link.name} {link.label}"):
            return f"[{self.escape_text(link.label)}]({quote(path)}.md)"
        return f"[[{link.name}]]" if link.label == link.name else f"[[{link.name}|{link.label}]]"

    @override
    def render_url(self, link: WebLink) -> str:
        return f"<{link.url}>" if link.label == link.url else f"[{self.escape_text(link.label)}](<{link.url}>)"

    @override
    def render_recap(self, recap: Recap) -> list[str]:
        last_chapter = recap.chapters[-1]
        properties = {
            "title": recap.title,
            "campaign": recap.campaign,
            "sessions" if recap.is_whole_campaign else "session": last_chapter.session,
            "date": date.fromisoformat(last_chapter.date) if last_chapter.date else "",
            "cast": [name for chapter in recap.chapters for name in chapter.cast],
            "places": [place for chapter in recap.chapters for place in chapter.places],
            "audience": "gm" if recap.gm else "players",
        }
        return [f"{format_front_matter(properties)}\n{super().render_recap(recap)[0]}"]


def format_front_matter(properties: Mapping[str, object]) -> str:
    """Return the non-empty `properties` as YAML front matter, which Obsidian displays as the page's properties."""
    lines = (f"{key}: {_format_yaml_value(value)}\n" for key, value in properties.items() if value not in ("", [], ()))
    return f"---\n{''.join(lines)}---\n"


def _format_yaml_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_yaml_value, dict.fromkeys(value)))}]"
    # Every JSON string is a valid YAML string.
    return json.dumps(escape_control_characters(value), ensure_ascii=False) if isinstance(value, str) else str(value)
