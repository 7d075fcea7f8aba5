"""The CommonMark parser for notes. Import it only on demand: markdown-it-py would slow start-up."""

from functools import cache
from typing import override

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from campaign_journal.domain.links import LIVE_URL_PATTERN, WIKILINK_PATTERN
from campaign_journal.domain.secret_parts import SECRET_MARK


class NoteParser(MarkdownIt):
    """Parses CommonMark, tables and strikethrough. Raw HTML, and a link whose scheme is not allowed, stay text.

    A `[[link]]` is one `wikilink` token, and each `%%` is a `secret_mark` token.
    """

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        self.inline.ruler.before("link", "wikilink", _parse_wikilink)
        self.inline.ruler.before("link", "secret_mark", _parse_secret_mark)

    @override
    def validateLink(self, url: str) -> bool:
        return bool(LIVE_URL_PATTERN.match(url))


@cache
def get_note_parser() -> NoteParser:
    """Return the shared parser."""
    return NoteParser()


def parse_blocks(text: str) -> list[Token]:
    """Return the block tokens of `text`, whose lines must end with LF, without parsing their inline content."""
    parser, tokens = get_note_parser(), list[Token]()
    parser.block.parse(text, parser, {}, tokens)
    return tokens


def _parse_wikilink(state: StateInline, silent: bool) -> bool:
    match = WIKILINK_PATTERN.match(state.src, state.pos, state.posMax)
    return match is not None and SECRET_MARK not in match[0] and _push_token(state, silent, "wikilink", match[0])


def _parse_secret_mark(state: StateInline, silent: bool) -> bool:
    is_mark = state.src.startswith(SECRET_MARK, state.pos, state.posMax)
    return is_mark and _push_token(state, silent, "secret_mark", SECRET_MARK)


def _push_token(state: StateInline, silent: bool, token_type: str, source: str) -> bool:
    """Consume `source` and return True. Unless `silent`, also add a token of `token_type` for it."""
    if not silent:
        state.push(token_type, "", 0).content = source
    state.pos += len(source)
    return True
