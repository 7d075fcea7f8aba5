"""Splits a typed line into words, and quotes words so that they split the same way again."""

import re
from collections.abc import Iterable

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.patterns import compile_lazily

_CURLY_QUOTES = "“”„"
_QUOTES = f'"{_CURLY_QUOTES}'
_QUOTE_OR_BACKSLASH = compile_lazily(rf"[{_QUOTES}\\]")
_WHITESPACE = compile_lazily(r"\s")
_NEEDS_QUOTES = compile_lazily(rf"[{_QUOTES}\\\s\ufeff\x00-\x1f\x7f]|^$")
_BARE = rf"(?:[^\s{_QUOTES}\\]++|\\[{_QUOTES}\\]?)++"
_QUOTED = rf'"(?:[^"\\]++|\\.)*+"|[{_QUOTES}](?:[^{_QUOTES}\\]++|\\.)*+[{_QUOTES}]'
_TOKEN = compile_lazily(rf"(?P<bare>{_BARE})|{_QUOTED}", re.DOTALL)
# Its groups are a word without special characters, and any other word. An unclosed quote matches neither.
_WORD = compile_lazily(rf"([^\s{_QUOTES}\\]++)(?!\S)|((?:{_BARE}|{_QUOTED})++)|\S", re.DOTALL)
_BARE_ESCAPE = compile_lazily(rf"\\([{_QUOTES}\\])")
_QUOTED_ESCAPE = compile_lazily(rf"\\([{_QUOTES}\\n]|u\{{[0-9a-f]{{1,2}}\}})")
# These are escaped because a file that contains them may be detected as binary, and an editor may remove them.
_CONTROL_CHARACTERS = compile_lazily(r"[\x00-\x08\x0b-\x1f\x7f]")


class _TokenizedWord(str):
    """A word that retains its source tokens, since free text and paths treat quotes and backslashes differently."""

    pieces: list[re.Match[str]]


def split_words(line: str) -> list[str]:
    """Split `line` into words. Raise `UsageError` if a quote is unclosed.

    Only double quotes group words. An apostrophe is literal, and so is a backslash that escapes nothing.
    """
    if not _QUOTE_OR_BACKSLASH.search(line):
        return line.split()
    return [plain or _build_word(source) for plain, source in _WORD.findall(line)]


def _build_word(source: str) -> str:
    """Return the word that was typed as `source`. Raise `UsageError` if `source` is "", which is an unclosed quote."""
    if not source:
        raise UsageError('A quote is never closed. Add the closing ", or type \\" for a quote that is text.')
    tokens = [*_TOKEN.finditer(source)]
    word = _TokenizedWord("".join(map(_unescape_token, tokens)))
    word.pieces = tokens
    return word


def _unescape_token(token: re.Match[str]) -> str:
    """Return the text of `token` without its enclosing quotes, and with its escape sequences decoded."""
    if token.lastgroup == "bare":
        return _BARE_ESCAPE.sub(r"\1", token[0])
    return _QUOTED_ESCAPE.sub(_decode_escape, token[0][1:-1])


def _decode_escape(escape: re.Match[str]) -> str:
    return chr(int(escape[1][2:-1], 16)) if escape[1][0] == "u" else escape[1].replace("n", "\n")


def is_quoted(word: str) -> bool:
    """Return whether `word` was typed in quotes. A shell removes them, so whitespace counts as evidence too."""
    return bool(_WHITESPACE.search(word)) or (isinstance(word, _TokenizedWord) and word.pieces[-1].lastgroup != "bare")


def to_free_text(words: list[str]) -> list[str]:
    """Return `words` as free text: quotes that enclose the whole text are removed, and all others are restored."""
    if len(words) == 1 and len(getattr(words[0], "pieces", ())) <= 1:
        return [str(words[0])]
    return ["".join(map(_restore_quotes, word.pieces)) if isinstance(word, _TokenizedWord) else word for word in words]


def _restore_quotes(token: re.Match[str]) -> str:
    """Return the text of `token` with its escape sequences decoded, inside its original quotes if it had any."""
    return (
        _unescape_token(token) if token.lastgroup == "bare" else f"{token[0][0]}{_unescape_token(token)}{token[0][-1]}"
    )


def to_path_text(word: str) -> str:
    """Return `word` as a file path, in which a backslash is literal unless it precedes a double quote."""
    if not isinstance(word, _TokenizedWord):
        return word
    return "".join(token["bare"] or token[0][1:-1] for token in word.pieces).replace('\\"', '"')


def join_words(words: Iterable[str]) -> str:
    """Join `words` into a line that `split_words` splits into the same words."""
    return " ".join(map(_quote_word, words))


def _quote_word(word: str) -> str:
    """Return `word`, quoted and escaped if it is empty or contains a special character."""
    if not _NEEDS_QUOTES.search(word):
        return word
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + _CONTROL_CHARACTERS.sub(lambda control: f"\\u{{{ord(control[0]):x}}}", escaped) + '"'
