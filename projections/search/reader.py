"""Lookups of topics, quests and text in the block summaries of one audience."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from campaign_journal.domain.state import State

from ..visibility import Audience
from .catalogue import BlockIndexes, Catalogue
from .formatting import Mention, TopicDetails
from .index import IndexedEntry
from .matching import EntryMatches, find_entries_with_words, mentions_name

type SummaryReader = Callable[[str, Iterable[int] | None], Iterator[tuple[int, Any]]]
"""Takes a summary's name and block numbers, or None for all, and yields each number with that block's summary."""


class SearchReader:
    """Reads the `index`, `words` and `writings` summaries, which `read_summaries` must give as `audience` sees them."""

    def __init__(self, state: State, audience: Audience, read_summaries: SummaryReader) -> None:
        self._state, self._audience, self._read_summaries = state, audience, read_summaries

    @cached_property
    def _index(self) -> BlockIndexes:
        return {block: data for block, data in self._read_summaries("index", None) if data}

    @cached_property
    def _words(self) -> dict[int, str]:
        return {block: text for block, text in self._read_summaries("words", None) if text}

    def build_catalogue(self) -> Catalogue:
        """Return the catalogue of topics and quests."""
        return Catalogue(self._state, self._index)

    def describe_topic(self, name: str) -> TopicDetails:
        """Return the topic, quest or character `name`, with each entry that links to it or mentions it."""
        catalogue = self.build_catalogue()
        record = catalogue.resolve_name(name)
        linked, names = catalogue.find_linked_entries(record), catalogue.list_record_names(record)
        matches = [linked, *(find_entries_with_words(self._words, [alias]) for alias in names)]
        candidates = {
            block: set().union(*(match.get(block, ()) for match in matches)) for block in set().union(*matches)
        }
        entries = [
            self._build_mention(indexed_entry)
            for block, index, indexed_entry in self._read_entries(candidates)
            if index in linked[block]
            or any(
                mentions_name(f"{indexed_entry.text} {indexed_entry.why}", alias)
                and catalogue.get_record(alias, (block, index)) is record
                for alias in names
            )
        ]
        quest = record.to_quest()
        details: TopicDetails = {**record.to_topic(), "status": quest["status"] if quest else "", "entries": entries}  # type: ignore[typeddict-item]
        if quest and "public_status" in quest:
            details["public_status"] = quest["public_status"]
        return details

    def search_text(self, words: Iterable[str]) -> Iterator[Mention]:
        """Return the entries whose text contains all of `words`, ignoring case and accents."""
        matches = find_entries_with_words(self._words, words)
        return (self._build_mention(indexed_entry) for _, _, indexed_entry in self._read_entries(matches))

    def _read_entries(self, matches: EntryMatches) -> Iterator[tuple[int, int, IndexedEntry]]:
        """Yield the block number, the index in the block and the content of each entry in `matches`."""
        for block, entries in self._read_summaries("writings", sorted(filter(matches.get, matches))):
            yield from ((block, index, IndexedEntry(*entries[index])) for index in sorted(matches[block]))

    def _build_mention(self, indexed_entry: IndexedEntry) -> Mention:
        number, session, heading, _, secret, why, _, picture_ids = indexed_entry
        text = indexed_entry.get_typed_text()
        entry = self._audience.redact_entry_number(number)
        mention: Mention = {
            "entry": entry,
            "session": session,
            "heading": heading,
            "text": text,
            "secret": secret,
            "why": why,
        }
        return {**mention, "pictures": picture_ids} if picture_ids else mention
