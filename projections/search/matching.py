"""Finding search terms and names in text."""

import re
from collections.abc import Iterable, Mapping

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.links import split_links
from campaign_journal.domain.text import collapse_whitespace

from ..sentence import capitalize_first
from .index import normalize_search_text

type EntryMatches = dict[int, set[int]]
"""Maps a block's number to indexes into its list of indexed entries."""

_WORD_START_PATTERN, _WORD_END_PATTERN = re.compile(r"(?<!\w)"), re.compile(r"(?!\w)")


def find_entries_with_words(texts_by_block: Mapping[int, str], words: Iterable[str]) -> EntryMatches:
    """Return the entries that contain all of `words`. Raise `UsageError` if `words` are all blank."""
    typed_terms = (collapse_whitespace(normalize_search_text(word)) for word in words if word.strip())
    if not (terms := [term.strip("\"'“”?!.,;:") or term for term in typed_terms]):
        raise UsageError("Say what to look for: search WORDS")
    return {
        block_number: {
            entry_index
            for entry_index, line in enumerate(text.split("\n"))
            if terms[0] in line and all(term in line for term in terms)
        }
        for block_number, text in texts_by_block.items()
        if all(term in text for term in terms)
    }


def mentions_name(text: str, name: str) -> bool:
    """Return whether `text` has `name` as whole words outside any link.

    Case matters, so "ash" does not match "Ash", but a lower-case name also matches with an initial capital.
    """
    if name[1:] not in text:
        return False
    if "[[" in text:
        text = "\n".join([part for part in split_links(text) if isinstance(part, str)])
    return _contains_words(text, name) or _contains_words(text, capitalize_first(name))


def _contains_words(text: str, words: str) -> bool:
    """Return whether `words` occur in `text` with no word character next to them."""
    start = -1
    while (start := text.find(words, start + 1)) >= 0:  # Compiling a pattern for each name costs more than searching.
        if _WORD_START_PATTERN.match(text, start) and _WORD_END_PATTERN.match(text, start + len(words)):
            return True
    return False
