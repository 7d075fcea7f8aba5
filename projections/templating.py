"""The Jinja environment, filters and globals that the HTML recap, the published site and the table page share."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from .html_fragments import (
    make_section_anchor,
    render_passage,
    render_picture_placeholder,
    render_section,
    render_story,
)
from .search.formatting import format_quest_status, format_topic_aliases, format_topic_kind
from .search.index import CHARACTER_REPLACEMENTS
from .text.escaping import escape_control_characters
from .text.html import linkify_text, render_blocks
from .text.spans import MarkdownText, UserText
from .views.sheets import build_all_sheet_rows
from .wording import Wording

MAX_NONBREAKING_LENGTH = 16  # The characters that fit on one line of a card on a small phone.
_ROW_VALUE_PATTERN = re.compile(r"[^ ]+(?: [^ ]+)*")
TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


def _finalize_value(value: object) -> object:
    """Return `value` with control characters escaped if it is a plain string. `Markup` has been finalized already."""
    return escape_control_characters(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def build_card_rows(wording: Wording, sheet: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the (label, text) rows of the card for `sheet`."""
    rows = build_all_sheet_rows(wording, sheet, wording.format_label)
    return [(label, protect_row_values(text)) for label, text in rows]


def protect_row_values(text: str) -> str:
    """Return a row's `text` with non-breaking spaces in short values, if runs of spaces separate its values.

    Lines then wrap between values.
    """
    return _ROW_VALUE_PATTERN.sub(_make_nonbreaking, text) if "  " in text else text


def _make_nonbreaking(match: re.Match[str]) -> str:
    return match[0].replace(" ", "\u00a0") if len(match[0]) <= MAX_NONBREAKING_LENGTH else match[0]


@cache
def get_template_environment() -> Environment:
    """Return the shared Jinja environment, which escapes HTML and control characters in every value that it prints."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        finalize=_finalize_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,  # Constant folding takes longer than it saves when a template is rendered once.
    )
    environment.globals.update(
        card_rows=build_card_rows,
        ascii_replacements=CHARACTER_REPLACEMENTS,
        make_section_anchor=make_section_anchor,
        render_section=render_section,
        render_story=render_story,
        render_passage=render_passage,
        render_picture_placeholder=render_picture_placeholder,
    )
    environment.filters.update(linkify=linkify_text, blocks=render_blocks, written=UserText, markdown=MarkdownText)
    environment.filters.update(kind=format_topic_kind, aliases=format_topic_aliases, status=format_quest_status)
    return environment
