"""Separate a note's Markdown into its main text and its GM-only text, without code or layout."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from campaign_journal.domain.secret_parts import SECRET_MARK
from campaign_journal.projections.text.markdown_parser import parse_blocks

type Span = tuple[int, int]

_MASK = "\0"  # Replaces removed characters, so that offsets stay valid. No note contains it.
_PROSE_FENCE = re.compile(r"|te?xt|plain(?:text)?|md|markdown|statblock|ad-.*")
_SECRET_CALLOUT_TYPE = r"(?:secret|gm|dm|private|hidden|spoiler)s?(?![a-z])"
_SECRET_CALLOUT = re.compile(rf"[ \t>*+-]*>[ \t]*\[!{_SECRET_CALLOUT_TYPE}", re.I)
_SECRET_FENCE = re.compile(rf"ad-{_SECRET_CALLOUT_TYPE}")
_NEEDS_BLOCK_PARSER = re.compile(rf"```|~~~|\[!{_SECRET_CALLOUT_TYPE}", re.I)
_INLINE_CODE = re.compile(
    r"<%(?:(?!<%).)*?%>"  # Templater.
    r"|`\$?=[^`\n]+`"  # An inline Dataview query.
    r"|<(script|style)\b(?:(?!<\1).)*?</\1>",
    re.S | re.I,
)
_HIDDEN_TEXT = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|^[ \t>]*\[[^\[\]^\n]+\]:[ \t]*(?!https?:|mailto:)(?:<[^<>\n]+>|\S+\.md\S*).*?$",  # A link definition.
    re.S | re.M,
)
_CALLOUT_MARK = re.compile(r"^([ \t>]*>)[ \t]*\[![^\[\]\n]*\][+-]?", re.M)
_BLOCK_ID = re.compile(r"(?:^|[ \t])\^[A-Za-z0-9-]+[ \t]*$", re.M)
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n){2,}")


class NoteText(NamedTuple):
    """The parts of a note's Markdown."""

    main: str  # What players read if the note is public.
    gm_only: str
    has_code: bool
    has_unpaired_comment: bool


def split_note_text(text: str) -> NoteText:
    """Return the parts of the Markdown `text`.

    The GM-only part has HTML comments, secret callouts, and everything from the first `%%` to the last, or to the end
    if their count is odd. Vaults put secrets between comments as well as inside them.
    """
    code_spans, secret_spans = _find_block_spans(text)
    code_spans += (match.span() for match in _INLINE_CODE.finditer(text))
    secret_spans += (match.span() for match in _HIDDEN_TEXT.finditer(text))
    is_unpaired = bool(text.count(SECRET_MARK) % 2)
    if SECRET_MARK in text:
        end = len(text) if is_unpaired else text.rindex(SECRET_MARK) + len(SECRET_MARK)
        secret_spans.append((text.index(SECRET_MARK), end))
    prose = _mask_spans(text, code_spans)
    gm_only = "\n\n".join(prose[start:end] for start, end in _merge_spans(secret_spans))
    main = _mask_spans(prose, secret_spans)
    return NoteText(_remove_layout(main), _remove_layout(gm_only), bool(code_spans), is_unpaired)


def split_long_text(text: str, limit: int) -> Iterator[str]:
    """Yield `text` in chunks of at most `limit` characters, split between paragraphs, lines or words if possible."""
    start = 0
    while len(text) - start > limit:
        positions = (text.rfind(separator, start + limit // 2, start + limit) for separator in ("\n\n", "\n", " "))
        end = next((position for position in positions if position > 0), start + limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _find_block_spans(text: str) -> tuple[list[Span], list[Span]]:
    """Return the spans of `text` that are fenced code, and those that are secret callouts."""
    code_spans: list[Span] = []
    secret_spans: list[Span] = []
    if not _NEEDS_BLOCK_PARSER.search(text):
        return code_spans, secret_spans
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in parse_blocks(text):
        if token.map and token.type in ("fence", "blockquote_open"):
            span = offsets[token.map[0]], offsets[token.map[1]] - 1
            language = next(iter(token.info.lower().split()), "")
            if token.type == "blockquote_open":
                lines = offsets[token.map[0] : token.map[1]]
                if starts := [start for start in lines if _SECRET_CALLOUT.match(text, start)]:
                    secret_spans.append((starts[0], span[1]))
            elif _SECRET_FENCE.match(language):
                secret_spans.append(span)
            elif not _PROSE_FENCE.fullmatch(language):
                code_spans.append(span)
    return code_spans, secret_spans


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Return `spans` in order, with overlapping ones merged."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _mask_spans(text: str, spans: list[Span]) -> str:
    """Return `text` with each character in `spans` replaced by `_MASK`."""
    pieces, position = [], 0
    for start, end in _merge_spans(spans):
        pieces += [text[position:start], _MASK * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def _remove_layout(text: str) -> str:
    """Return `text` without masked characters, the lines that they leave empty, callout marks and block IDs."""
    if _MASK in text:
        lines = (line for line in text.split("\n") if _MASK not in line or line.strip(f"{_MASK}> \t"))
        text = "\n".join(lines).replace(_MASK, "")
    text = _BLOCK_ID.sub("", _CALLOUT_MARK.sub(r"\1", text))
    return _BLANK_LINES.sub("\n\n", text).strip()
