"""Splits text into blocks of spans: the paragraphs, headings, lists, quotations, code and tables of a note."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .escaping import escape_control_characters
from .spans import CompositeText, MarkdownText, Span, convert_inline_token, get_pieces, parse_markdown, split_spans

if TYPE_CHECKING:
    from markdown_it.token import Token

HEADING_OFFSET = 2  # A note's headings rank below those of the document that quotes it.


class Block(NamedTuple):
    """An element of a note. `tag` is its HTML name. It has `spans`, or `children`, or neither if it is `hr`."""

    tag: str
    spans: list[Span]  # A `pre` has one: its text.
    children: list[Block]
    start: int = 1  # The first number of an `ol`.


def split_blocks(text: str) -> list[Block]:
    """Return the blocks of `text`, which is one `p` unless it ends with `MarkdownText`.

    Any text before the Markdown, such as a speaker's name, starts the first paragraph.
    """
    pieces = get_pieces(text)
    while len(pieces) > 1 and not pieces[-1]:
        pieces = pieces[:-1]
    if not (isinstance(last := pieces[-1], MarkdownText) and (tokens := parse_markdown(last))):
        return [Block("p", split_spans(text), [])]
    prefix = [piece for piece in pieces[:-1] if piece]
    blocks = list(_build_blocks(iter(tokens)))
    return prepend_spans(split_spans(CompositeText.from_pieces(*prefix)) if prefix else [], blocks)


def prepend_spans(spans: list[Span], blocks: list[Block]) -> list[Block]:
    """Return `blocks` with `spans` at the start of the first, or before it if it is not a paragraph."""
    if blocks[0].tag == "p":
        return [Block("p", [*spans, *blocks[0].spans], []), *blocks[1:]]
    return [Block("p", spans, []), *blocks] if spans else blocks


def _build_blocks(tokens: Iterator[Token]) -> Iterator[Block]:
    """Yield blocks from `tokens`, up to the token that closes their parent."""
    for token in tokens:
        if token.nesting < 0:
            return
        if token.type in ("fence", "code_block"):
            yield Block("pre", [escape_control_characters(token.content.removesuffix("\n"))], [])
        elif token.type in ("paragraph_open", "heading_open", "th_open", "td_open"):
            tag = f"h{min(int(token.tag[1]) + HEADING_OFFSET, 6)}" if token.type == "heading_open" else token.tag
            inline_token, _ = next(tokens), next(tokens)
            yield Block(tag, convert_inline_token(inline_token), [])
        else:
            children = list(_build_blocks(tokens)) if token.nesting else []
            yield Block(token.tag, [], children, int(token.attrs.get("start", 1)))
