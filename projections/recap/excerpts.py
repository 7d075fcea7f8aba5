"""Extracting the opening of a note, for a brief."""

import re

from campaign_journal.domain.limits import MAX_BRIEF_LENGTH
from campaign_journal.domain.secret_parts import remove_secret_parts

from ..text.event_renderers import add_end_punctuation
from ..text.spans import MarkdownText, UserText, collapse_span_whitespace, remove_markup

MIN_EXCERPT_WORDS, MAX_EXCERPT_WORDS = 5, 32
# It starts with the punctuation, and then looks behind for an abbreviation, so that `re` skips the other characters.
_SENTENCE_END_PATTERN = re.compile(r"[.!?…](?<!\b[A-Z].)(?<!\b(?:Mr|Dr|St|Ms|Mt).)(?<!\bMrs.)[.!?…]*[\"”’)]*(?= |$)")
_WORD = r"(?:[^ \[]++|\[\[.*?\]\]|\[)++"  # A link is one word, even if it has spaces.
_FIRST_WORDS_PATTERN = re.compile(rf"{_WORD}(?: {_WORD}){{0,{MAX_EXCERPT_WORDS - 1}}}")


def shorten_excerpt(excerpt: str) -> str:
    """Return the first sentence of `excerpt` that is not a fragment, with those before it."""
    for match in _SENTENCE_END_PATTERN.finditer(excerpt):
        prefix = excerpt[: match.end()]
        if len(prefix.split()) >= MIN_EXCERPT_WORDS and prefix.count("[[") == prefix.count("]]"):
            return UserText(prefix)
    return UserText(excerpt)


def extract_excerpt(text: str) -> str:
    """Return the first sentences of the user's `text` that fit in `MAX_EXCERPT_WORDS`, or else its first words.

    If `text` is `MarkdownText`, the excerpt has its `[[links]]`, but none of its styles or secret parts.
    """
    if isinstance(text, MarkdownText):
        source = collapse_span_whitespace(MarkdownText(remove_secret_parts(text)[:MAX_BRIEF_LENGTH]))
        text = remove_markup(source, keeps_links=True)
    line = " ".join(text[:MAX_BRIEF_LENGTH].split())
    prefix = match[0] if (match := _FIRST_WORDS_PATTERN.match(line)) else ""
    if prefix == line:
        return UserText(prefix and add_end_punctuation(prefix))
    ends = [match.end() for match in _SENTENCE_END_PATTERN.finditer(prefix)]
    return UserText(prefix[: ends[-1]] if ends else f"{prefix}…")
