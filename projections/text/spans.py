"""Splits text into spans: plain text, `[[links]]`, URLs, inline styles and right-to-left isolates."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from campaign_journal.domain.links import Link, find_links, split_links
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.secret_parts import SECRET_MARK, mark_secret_lines

from .escaping import escape_control_characters

if TYPE_CHECKING:
    from markdown_it.token import Token

ISOLATE, END_ISOLATE = "\u2068", "\u2069"
"""Unicode isolate marks: the text between them has its own direction, and does not reorder the text around it."""

_RTL_CHARACTER = "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RTL_RUN_PATTERN = compile_lazily(f"{_RTL_CHARACTER}(?:[ '’\u00a0\u200c\u200d-]?{_RTL_CHARACTER})*")
_URL_CHARACTER = r"[^\s<>\"“”\\()\[\]]"
# A URL includes parentheses only in pairs, and excludes trailing punctuation.
_URL_PATTERN = compile_lazily(
    rf"\b(?:https?://|www\.)(?=\w)(?:{_URL_CHARACTER}|\({_URL_CHARACTER}{{0,100}}\))+(?<![.,;:!?…'’*_~|])",
    re.IGNORECASE,
)
MAX_URL_LENGTH = 1000
TEXT_CACHE_SIZE = 8192  # A document has a note in its story, in its log or search index, and on other pages.
_HEADING_MARKER_PATTERN = compile_lazily(r"^#{1,6} +")
# Text that has none of these is one paragraph without styles, so it needs no parser.
_MARKDOWN_CHARACTER_PATTERN = compile_lazily(r"[\\`*_<&~\n]")
_MARKDOWN_SEQUENCE_PATTERN = compile_lazily(r"\][(:]")
_MARKDOWN_BLOCK_START_PATTERN = compile_lazily(r"[\s#>]|---|(?:[+-]|\d+[.)])(?!\S)")
_WHITESPACE_PATTERN = compile_lazily(r"\s+")


class UserText(str):
    """Free text that a user wrote, such as a note. Only in this type do `[[links]]` and URLs become hyperlinks."""

    __slots__ = ()


class MarkdownText(UserText):
    """`UserText` that is CommonMark, and may have secret parts: a note, or the text of a topic or a quest."""

    __slots__ = ()


class CompositeText(str):
    """A string that keeps the `pieces` it was joined from, because some of them are a `Link` or `UserText`."""

    __slots__ = ("pieces",)
    pieces: tuple[str | Link, ...]

    @classmethod
    def from_pieces(cls, *pieces: str | Link) -> str:
        """Return `pieces` concatenated: a plain `str` if all of them are plain, and a `CompositeText` otherwise."""
        labels: list[str] = []
        flat_pieces: list[str | Link] = []
        is_plain = True
        for piece in pieces:
            if type(piece) is not str:
                is_plain = False
                flat_pieces += get_pieces(piece)
                labels.append(piece.label if isinstance(piece, Link) else piece)
            elif piece:
                flat_pieces.append(piece)
                labels.append(piece)
        if is_plain:
            return "".join(labels)
        text = cls("".join(labels))
        text.pieces = tuple(flat_pieces)
        return text


class WebLink(NamedTuple):
    """A URL found in `UserText`: the link's target, and its text as the user wrote it."""

    url: str  # Percent-encoded, so that it cannot end an HTML attribute or a Markdown link.
    label: str
    is_bare: bool = True  # Whether `label` is the URL itself, and not a Markdown link's text.


class StyleMark(NamedTuple):
    """The start or the end of an inline style. Each start has its end, and the pairs of one style do not overlap."""

    style: str  # "secret", or the HTML tag "strong", "em" or "s".
    is_start: bool


_SECRET_START, _SECRET_END = StyleMark("secret", True), StyleMark("secret", False)
# Without its marks, struck-out text would read as true, and a secret part as public.
_PLAIN_STYLE_MARKS = {("s", True): "~~", ("s", False): "~~", _SECRET_START: "(secret: ", _SECRET_END: ")"}


class InlineCode(NamedTuple):
    """A Markdown code span."""

    text: str


type Span = str | Link | WebLink | StyleMark | InlineCode


def get_pieces(text: str | Link) -> tuple[str | Link, ...]:
    """Return the pieces of a `CompositeText`, or else `text` as the only piece."""
    return text.pieces if isinstance(text, CompositeText) else (text,)


def format_link_list(prefix: str, items: Sequence[str | Link]) -> str:
    """Return `prefix` followed by `items` as an English list that keeps each `Link`, or "" if `items` is empty."""
    separators = [prefix, *[", "] * (len(items) - 2), " and "]
    return CompositeText.from_pieces(*(piece for pair in zip(separators, items, strict=False) for piece in pair))


def iter_links(*texts: str) -> Iterator[Link]:
    """Yield each `Link` piece of `texts`, and each `[[link]]` in their `UserText` pieces."""
    for text in texts:
        for piece in text.pieces if type(text) is CompositeText else (text,):
            if type(piece) is Link:
                yield piece
            elif "[[" in piece and isinstance(piece, UserText):
                yield from find_cached_links(piece)


find_cached_links = lru_cache(TEXT_CACHE_SIZE)(find_links)
"""`find_links`, for text that is searched repeatedly. The list is shared, so do not change it."""


def collapse_span_whitespace(text: str) -> str:
    """Return `text` with each run of whitespace replaced by one space, keeping its type and its pieces."""
    if isinstance(text, CompositeText):
        if text.isprintable() and "  " not in text:  # A single space is the only printable whitespace.
            return text
        return CompositeText.from_pieces(
            *(
                piece if isinstance(piece, Link) else type(piece)(_WHITESPACE_PATTERN.sub(" ", _flatten_blocks(piece)))
                for piece in text.pieces
            )
        )
    return type(text)(" ".join(_flatten_blocks(text).split()))


def has_markdown_syntax(text: str) -> bool:
    """Return whether `text` might display differently as Markdown than as plain `UserText`."""
    return SECRET_MARK in text or bool(  # One pattern with alternatives is several times slower.
        _MARKDOWN_CHARACTER_PATTERN.search(text)
        or _MARKDOWN_SEQUENCE_PATTERN.search(text)
        or _MARKDOWN_BLOCK_START_PATTERN.match(text)
    )


def parse_markdown(text: MarkdownText) -> list[Token]:
    """Return the tokens of `text`, or an empty list if `split_spans` is enough for it or it is nested too deeply.

    The tokens are shared, so do not change them.
    """
    is_one_paragraph = text[:1].isalpha() and text.isprintable() and text[-1] != " "
    return _parse_markdown_source(text) if not is_one_paragraph and has_markdown_syntax(text) else []


@lru_cache(maxsize=1024)  # A document may show a note in several sections.
def _parse_markdown_source(text: str) -> list[Token]:
    from .markdown_parser import get_note_parser  # Kept out of start-up.

    parser = get_note_parser()
    tokens = parser.parse(mark_secret_lines(text))
    return [] if any(token.level >= parser.options["maxNesting"] - 1 for token in tokens) else tokens


def _flatten_blocks(text: str) -> str:
    """Return `text` as the source of one paragraph if it is `MarkdownText`, and otherwise unchanged."""
    if not (isinstance(text, MarkdownText) and "\n" in text.strip()):
        return text
    tokens, pieces = parse_markdown(text), []
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "list_item_open":
            pieces.append(f"{token.info}{token.markup}" if token.info else "•")
        elif previous and previous.type == "heading_open" and token.content:
            pieces.append(token.content + ":" * token.content[-1].isalnum())
        elif previous and previous.type == "paragraph_open" and token.level > 1:  # In a list or a quotation.
            pieces.append(token.content + "." * (token.content.rstrip("*_`]")[-1:].isalnum()))
        elif token.content:
            pieces.append(token.content.strip())
    return MarkdownText(" ".join(pieces) or text)


def remove_markup(text: str, keeps_links: bool = False) -> str:
    """Return the words that `text` displays, with its secret parts labelled, and with no other style.

    Each `[[link]]` is written as such if `keeps_links`, and otherwise as its label.
    """
    if is_plain_text(text):
        return str(text)
    pieces = [
        f"[[{span.name}|{span.label}]]" if keeps_links and isinstance(span, Link) else format_plain_span(span)
        for span in split_spans(text)
    ]
    return "".join(pieces).replace(ISOLATE, "").replace(END_ISOLATE, "")


def format_plain_span(span: Span) -> str:
    """Return the text that `span` displays in a format that has no styles or links."""
    if isinstance(span, str):
        return span
    if isinstance(span, StyleMark):
        return _PLAIN_STYLE_MARKS.get(span, "")
    return span.text if isinstance(span, InlineCode) else span.label


def is_plain_text(text: str) -> bool:
    """Return True only if `text` displays as it is: it has no link, style, control character or right-to-left run."""
    if type(text) is CompositeText:
        for piece in text.pieces:
            if type(piece) is not str and (isinstance(piece, Link) or _may_have_markup(piece)):
                return False
    elif type(text) is not str and _may_have_markup(text):
        return False
    return text.isprintable() and (text.isascii() or not _RTL_RUN_PATTERN.search(text))


def _may_have_markup(text: str) -> bool:
    """Return False if the user's `text` has no link, URL or style."""
    return "[[" in text or _may_have_url(text) or (isinstance(text, MarkdownText) and has_markdown_syntax(text))


def _has_rtl_run(text: str) -> bool:
    return not text.isascii() and bool(_RTL_RUN_PATTERN.search(text))


def split_spans(text: str) -> list[Span]:
    """Return the spans of `text`. Control characters are escaped, but the caller must escape for its output format."""
    if type(text) is str:
        return [isolate_rtl_runs(text)]
    spans: list[Span] = []
    plain_text = ""
    for piece in get_pieces(text):
        if type(piece) is str:
            plain_text += piece
            continue
        if plain_text:
            spans.append(isolate_rtl_runs(plain_text))
            plain_text = ""
        spans += _split_user_text(piece)
    return [*spans, isolate_rtl_runs(plain_text)] if plain_text else spans


def isolate_rtl_runs(text: str) -> str:
    """Return `text` with control characters escaped and each right-to-left run enclosed in isolate marks.

    An Arabic or Hebrew name then does not reorder the English words around it.
    """
    text = escape_control_characters(text)
    return text if text.isascii() else _RTL_RUN_PATTERN.sub(rf"{ISOLATE}\g<0>{END_ISOLATE}", text)


@lru_cache(TEXT_CACHE_SIZE, typed=True)
def _split_user_text(text: str | Link) -> list[Span]:
    """Return the spans of one user's `text`, enclosed as a whole in isolate marks if any of it is right-to-left.

    The list is shared, so do not change it.
    """
    spans: list[Span]
    if isinstance(text, Link):
        spans = [Link(*map(escape_control_characters, text))]
    elif isinstance(text, MarkdownText) and has_markdown_syntax(text):
        from .markdown_parser import get_note_parser  # Kept out of start-up.

        source = mark_secret_lines(_flatten_blocks(text))
        return convert_inline_token(get_note_parser().parseInline(_HEADING_MARKER_PATTERN.sub("", source))[0])
    else:
        spans = _split_links_and_urls(text)
    return _isolate_spans(spans, text.label if isinstance(text, Link) else text)


def _isolate_spans(spans: list[Span], source: str) -> list[Span]:
    return [ISOLATE, *spans, END_ISOLATE] if _has_rtl_run(source) else spans


def _split_links_and_urls(text: str) -> list[Span]:
    text = escape_control_characters(str(text))
    pieces: list[Span] = [*split_links(text)] if "[[" in text or not text else [text]
    if not _may_have_url(text):
        return pieces
    return [span for piece in pieces for span in (_split_urls(piece) if isinstance(piece, str) else [piece])]


def _may_have_url(text: str) -> bool:
    """Return False if `_URL_PATTERN` cannot match in `text`. This test is far faster than the pattern."""
    return "://" in text or "w." in text or "W." in text


def convert_inline_token(token: Token) -> list[Span]:
    """Return the spans of the parser's inline `token`."""
    spans = list(_convert_tokens(iter(token.children or ())))
    secret_marks = [index for index, span in enumerate(spans) if span is _SECRET_START]
    for index in secret_marks[1::2]:
        spans[index] = _SECRET_END
    spans += [_SECRET_END] * (len(secret_marks) % 2)
    return _isolate_spans(spans, token.content)


def _convert_tokens(tokens: Iterator[Token]) -> Iterator[Span]:
    """Yield the spans of the inline `tokens`. A picture becomes a link to it, so that nothing remote is fetched."""
    for token in tokens:
        match token.type:
            case "link_open" | "image":
                is_image = token.type == "image"
                content = (
                    token.children or () if is_image else takewhile(lambda inner: inner.type != "link_close", tokens)
                )
                yield from _convert_web_link(str(token.attrs["src" if is_image else "href"]), [*content])
            case "softbreak" | "hardbreak":
                yield "\n"
            case "code_inline":
                yield InlineCode(escape_control_characters(token.content))
            case "secret_mark":
                yield _SECRET_START
            case "wikilink":
                yield from split_links(escape_control_characters(token.content))
            case _ if token.tag in ("strong", "em", "s"):
                yield StyleMark(token.tag, token.nesting > 0)
            case _:
                yield from _split_urls(escape_control_characters(token.content))


def _convert_web_link(url: str, content: list[Token]) -> Iterator[Span]:
    """Yield the link to `url` whose text is `content`, or only that text if the link is empty, too long or secret."""
    spans = list(_convert_tokens(iter(content)))
    if not 0 < len(url) <= MAX_URL_LENGTH or SECRET_MARK in "".join(token.content for token in content):
        yield from spans
    else:
        label = " ".join("".join(map(format_plain_span, spans)).split()) or url
        yield WebLink(_quote_url(url), label, is_bare=url in (label, f"mailto:{label}"))


def _quote_url(url: str) -> str:
    return quote(url, safe=":/?#@!$&'()+,;=%")


def _split_urls(text: str) -> Iterator[Span]:
    """Yield a `WebLink` for each URL in `text` of up to `MAX_URL_LENGTH` characters, and the text around them."""
    offset = 0
    for match in _URL_PATTERN.finditer(text) if _may_have_url(text) else ():
        url = _quote_url(match[0] if match[0][0] in "hH" else f"https://{match[0]}")
        if len(url) <= MAX_URL_LENGTH:
            yield text[offset : match.start()]
            yield WebLink(url, match[0])
            offset = match.end()
    yield text[offset:]
