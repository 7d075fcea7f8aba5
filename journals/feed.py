"""Reads a journal's entries as feed events, for the server's feed and for bots."""

from typing import NamedTuple

from campaign_journal.domain.corrections.history import Entry
from campaign_journal.projections.views.feed_events import FeedEvent, build_entry_event, get_event_kind

from .query_service import QueryService
from .receipts import Receipt

BATCH_SIZE = 50


class FeedCursor(NamedTuple):
    """The last entry that a follower has processed. It must not be shown to players."""

    entry_number: int
    hash: str


def read_feed(service: QueryService, cursor: FeedCursor) -> tuple[FeedCursor, list[tuple[int, FeedEvent]]]:
    """Read up to `BATCH_SIZE` entries after `cursor`, and return the new cursor and their events by entry number.

    If the history does not contain `cursor`, as after a restore, the only event is `reset`, at the last entry.
    """
    history, number = service.history, cursor.entry_number
    if history.head < number or history.read_entry_hash(number) != cursor.hash:
        return FeedCursor(history.head, history.hash), [(history.head, FeedEvent("reset", {}))]
    last = min(history.head, number + BATCH_SIZE)
    entries = history.iter_entries(number + 1, last)
    events = [(entry.n, event) for entry in entries if (event := _build_feed_event(service, entry))]
    return FeedCursor(last, history.read_entry_hash(last)), events


def _build_feed_event(service: QueryService, entry: Entry) -> FeedEvent | None:
    """Return the receipt of `entry` for the GM. For players, return its visible effect, or None if it has none."""
    if service.audience.is_players:
        return build_entry_event(service.game, service.history, service.audience, entry)
    return FeedEvent(get_event_kind(entry), Receipt(service.history.as_known_at(entry.n - 1), entry).to_json())
