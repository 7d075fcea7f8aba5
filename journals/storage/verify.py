"""Verification of a journal: its hash chain, pictures, index and cache, and its outcomes under the current rules."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NotRequired, TypedDict

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.corrections.stored_outcomes import redecide_slot
from campaign_journal.domain.errors import JournalError, Refusal, UsageError
from campaign_journal.domain.state import State
from campaign_journal.projections.block_summaries import ON_DEMAND_PREFIXES

from ..game_registry import GameUnavailableError
from .application import PAGE_SIZE, CampaignApplication
from .cache_refresh import build_cache_rows
from .hash_chain import INITIAL_HASH, CorruptEntryError, check_chain_link, extract_hash
from .history_reader import HistoryReader
from .index import BLOCK_SIZE, INVALID_INDEX_MESSAGE, get_block_number
from .pictures import find_picture_ids
from .rebuild import read_indexed_entries
from .stored_history import StoredHistory, apply_slots
from .stored_summaries import PLAYERS_STREAM_SUFFIX, StoredSummary

MAX_DRIFTED_ENTRIES = 100


class Tampered(Refusal):
    """Verification failed. `entry` is the number of the first invalid entry, if known."""

    def __init__(self, message: str, entry: int | None = None) -> None:
        super().__init__(message)
        self.entry = entry


@contextmanager
def report_corruption_as_tampering(message_prefix: str = "") -> Iterator[None]:
    """Convert a `CorruptEntryError` in the block to `Tampered`, whose message starts with `message_prefix`.

    For verification, a corrupt entry is a result and not a storage failure.
    """
    try:
        yield
    except CorruptEntryError as error:
        raise Tampered(f"{message_prefix}{error}", error.entry) from None


class VerificationReport(TypedDict):
    entries: int
    events: int | None  # The number of events in the history.
    head: str
    head_found_at: int | None  # The number of the entry that has the expected hash.
    drifted: list[int]  # The first entries that the current rules would decide differently.
    unchecked: NotRequired[str]  # Why only the hash chain was checked.


def verify_journal(
    application: CampaignApplication, load_history: Callable[[], StoredHistory], expected_hash: str | None
) -> VerificationReport:
    """Verify the journal of `application`, and return a report. Raise `Tampered` if a check fails.

    `load_history` returns the latest history. If its game is not installed, only the hash chain is checked.
    """
    reader = HistoryReader.open_at_head(application)
    report = verify_hash_chain(_iter_rows_with_checked_pictures(reader), expected_hash)
    try:
        with report_corruption_as_tampering():
            latest = load_history()
            if (latest.head, latest.hash) == (reader.head, reader.hash):
                reader = latest.reader  # For a journal that cannot be upgraded, it has the upgraded copy already.
            history = StoredHistory(latest.application, reader.head, reader.hash, latest.progress, reader)
            _check_index(history)
            report["events"], report["drifted"] = _check_history(history)
    except GameUnavailableError as error:
        report["unchecked"] = str(error)
    return report


def _iter_rows_with_checked_pictures(reader: HistoryReader) -> Iterator[StoredEvent]:
    """Yield the rows of `reader`. Raise `CorruptEntryError` after one that attaches a missing or corrupt picture."""
    checked_ids: set[str] = set()
    for row in reader.iter_rows():
        yield row
        for picture_id in find_picture_ids(row):
            if picture_id not in checked_ids and not reader.load_picture(picture_id):
                raise CorruptEntryError(
                    row.originator_version,
                    f"attaches the picture {picture_id}, which is missing or damaged. Attach the same file again.",
                )
            checked_ids.add(picture_id)


def verify_hash_chain(rows: Iterable[StoredEvent], expected_hash: str | None = None) -> VerificationReport:
    """Return a report on `rows`. Raise `Tampered` if their chain is broken or no hash starts with `expected_hash`."""
    if expected_hash is not None and not re.fullmatch("[0-9a-f]{8,64}", expected_hash := expected_hash.strip().lower()):
        raise UsageError("--head takes a hash that verify printed, or at least its first 8 characters.")
    n, previous_hash, found_at = 0, INITIAL_HASH, None
    with report_corruption_as_tampering():
        for n, row in enumerate(rows, 1):
            check_chain_link(row, n, previous_hash)
            previous_hash = extract_hash(row.state)
            if expected_hash and previous_hash.startswith(expected_hash):
                found_at = n
    if expected_hash and not found_at:
        raise Tampered(
            f"No entry has the hash {expected_hash}: entries after {n} were removed, or the chain was rewritten."
        )
    return {"entries": n, "events": None, "head": previous_hash, "head_found_at": found_at, "drifted": []}


def _check_index(history: StoredHistory) -> None:
    """Raise an error unless the index has exactly the rows that the entries of `history` produce."""

    def check_page(after: int, source: CampaignApplication) -> int:
        row_count = 0
        for rows in source.index.derive_rows(read_indexed_entries(source, after, history.head)):
            row_count += len(rows)
            for row in source.index.find_missing_rows(rows, source.mapper):
                raise CorruptEntryError(row.originator_version, INVALID_INDEX_MESSAGE)
        return row_count

    expected = sum(history.reader.read(partial(check_page, after)) for after in range(0, history.head, PAGE_SIZE))
    if history.reader.read(lambda source: source.index.count_rows(history.head)) != expected:
        raise Tampered("The index has rows that no entry wrote. Repair it with: rebuild")


def _check_history(history: StoredHistory) -> tuple[int, list[int]]:
    """Replay `history` and check its cache. Return the event count and the numbers of the first drifted entries."""
    state = history.ruleset.state_type()
    redecided_state = state.copy()  # The state that the current rules produce, next to that of the stored events.
    event_count = 0
    drifted: list[int] = []
    on_demand_streams = history.reader.read(
        lambda source: [stream for prefix in ON_DEMAND_PREFIXES for stream in source.cache.list_streams(prefix)]
    )
    for block in range(1, get_block_number(history.head) + 1):
        history.progress((block - 1) * BLOCK_SIZE, history.head)
        if block in history.full_blocks:
            _check_cache(history, block, state.copy(), on_demand_streams)
        for slot in history.get_block_slots(block):
            if slot.stands:
                event_count += len(slot.events)
                apply_slots([slot], state)
                if not _has_same_outcome(history, redecided_state, slot):
                    redecided_state = state.copy()
                    # Entry 1 lists only the house rules of its release. Newer ones take their defaults.
                    drifted += [slot.n] if slot.n > 1 and len(drifted) < MAX_DRIFTED_ENTRIES else []
    return event_count, drifted


def _check_cache(history: StoredHistory, block: int, state: State, on_demand_streams: list[str]) -> None:
    """Raise `CorruptEntryError` if a cache row of `block`, which begins in `state`, differs from its entries.

    `on_demand_streams` are the streams of the summaries that are stored only when a reader needs them.
    """

    def read_cached_row(stream: str, version: int) -> StoredEvent | None:
        return history.reader.read(lambda source: source.cache.get_row(stream, version))

    [block_version] = history.read_block_versions(range(block, block + 1))
    names = (stream.rpartition("/") for stream in on_demand_streams if read_cached_row(stream, block))
    rows = [
        StoredSummary(history, name, audience == PLAYERS_STREAM_SUFFIX).build_row(block_version, state)
        for name, _, audience in names
    ]
    for expected in rows + build_cache_rows(history, block_version, state):
        stored = read_cached_row(str(expected.originator_id), expected.originator_version)
        if stored and history.application.cache_validator.is_inconsistent(stored, expected):
            raise CorruptEntryError(
                block * BLOCK_SIZE, "has a snapshot that differs from the entries. Repair it with: rebuild"
            )


def _has_same_outcome(history: StoredHistory, state: State, slot: Slot) -> bool:
    """Return whether deciding `slot` again in `state` produces its stored events."""
    try:
        return redecide_slot(history.ruleset, state, slot).events == slot.events
    except JournalError:
        return False
