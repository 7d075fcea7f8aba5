"""The history as of one entry, read from storage one block at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING

from eventsourcing.persistence import StoredEvent
from pydantic_core import from_json

from campaign_journal.domain.corrections.history import Entry, Slot, get_sort_key
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.events import Event
from campaign_journal.domain.rule_files.events import RulesAdopted
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs import Adopt, New

from ..filesystem.progress import ProgressCallback, ignore_progress
from .application import CampaignApplication
from .blocks import Block, BlockCache
from .hash_chain import CorruptEntryError
from .history_reader import HistoryReader
from .index import BLOCK_SIZE, BlockCorrection, BlockVersion, get_block_number, get_block_stream, get_reveal_page

if TYPE_CHECKING:
    from campaign_journal.domain.rule_files.rulebook import Rulebook

MIN_PROGRESS_BLOCKS = 13  # A replay of fewer blocks reports no progress.
MAX_BUFFERED_ROWS = 200
MAX_BUFFERED_BYTES = 4 * 2**20


class StoredHistory:
    """The history that ends at entry `head`, which has `hash`. Later writes do not change it."""

    def __init__(
        self,
        application: CampaignApplication,
        head: int,
        hash: str,
        progress: ProgressCallback = ignore_progress,
        reader: HistoryReader | None = None,
    ) -> None:
        """`reader` must be pinned at entry `head`, or at a later entry of the same history."""
        self.reader = reader or HistoryReader(application, head, hash)
        self.application = application
        self.game = application.game
        self.ruleset = self.game.ruleset
        self.head = head
        self.hash = hash
        self.progress = progress
        self._state: State | None = None
        self._snapshot: tuple[int, State] | None = None  # The block last asked for, and the state at its end.
        self._block_cache = BlockCache({})
        self._later_history: StoredHistory | None = None  # It may have decoded the same played slots already.
        self._reveals: tuple[int | None, dict[int, list[int]]] = (None, {})  # Cached for the last page requested.
        # The block last asked for, the head at which its corrections were read, and those corrections.
        self._block_corrections: tuple[int, int, list[BlockCorrection]] = (0, 0, [])
        self._adoptions: dict[int, tuple[Rulebook, tuple[str, ...]]] = {}

    def with_entries(
        self, entries: Sequence[Entry], hash: str, state: State | None, snapshot: tuple[int, State] | None
    ) -> StoredHistory:
        """Return this history extended by the newly stored `entries`, without reading them back.

        `hash` is the hash of the last one, and `state` is the resulting state, if known. `snapshot` is the number of a
        block that they fill and the state at its end, if known.
        """
        history = StoredHistory(self.application, entries[-1].n, hash, self.progress)
        history._state = state
        history._block_cache = self._block_cache.with_entries(entries)
        history._block_corrections = self._block_corrections
        corrections = [entry for entry in entries if not isinstance(entry, Slot)]
        first_changed = min((correction.first_affected_entry for correction in corrections), default=self.head + 1)
        if not snapshot and self._snapshot and self._snapshot[0] < get_block_number(first_changed):
            snapshot = self._snapshot
        history._snapshot = snapshot
        revised = {slot.n for correction in corrections for slot in correction.after}
        history._adoptions = {n: adoption for n, adoption in self._adoptions.copy().items() if n not in revised}
        return history

    def with_slot_limit(self, slot_limit: int) -> StoredHistory:
        """Return the same history with its own cache of blocks, which holds up to `slot_limit` slots."""
        history = copy(self)
        history._block_cache = self._block_cache.with_limit(slot_limit)
        return history

    def as_known_at(self, n: int) -> StoredHistory:
        history = StoredHistory(self.application, n, self.read_entry_hash(n), reader=self.reader)
        history._later_history = self
        return history

    def read_entry_hash(self, n: int) -> str:
        return self.reader.read(lambda source: source.store.read_last_entry(n)[1])

    @property
    def state(self) -> State:
        """The state at the end of the history. It is shared, so copy it before mutating it."""
        if self._state is None:
            self._state = self.get_state_before(self.head + 1)
        return self._state

    @property
    def full_blocks(self) -> range:
        return range(1, self.head // BLOCK_SIZE + 1)

    def get_entry(self, n: int) -> Entry:
        return self._read_entries(self._check_entry_number(n) - 1, n)[0]

    def iter_entries(self, first: int, last: int) -> Iterator[Entry]:
        """Yield the entries numbered `first` to `last`, as recorded."""
        for after in range(first - 1, last, BLOCK_SIZE):
            self.progress(after - first + 1, last - first + 1)
            yield from self._read_entries(after, min(after + BLOCK_SIZE, last))

    def _read_entries(self, after: int, upto: int) -> list[Entry]:
        return self.reader.read(lambda source: source.read_entries(after, upto))

    def get_slot(self, n: int) -> Slot | None:
        return self._find_block_of_slot(n).slots.get(n)

    def get_original_slot(self, slot: Slot) -> Slot | None:
        return self._load_block(get_block_number(slot.place[0])).originals.get(slot.n)

    def list_correcting_entries(self, entry: Entry) -> list[int]:
        return [*self._find_block_of_slot(entry.n).changed_by.get(entry.n, ())]

    def list_corrections(self, after: int = 0) -> list[int]:
        return self.reader.read(lambda source: source.index.list_corrections(after, self.head))

    def find_last_correction(self) -> int | None:
        return self.reader.read(lambda source: source.index.find_last_correction(self.head))

    def find_affecting_corrections(self, slot: Slot) -> dict[int, bool]:
        n, place = slot.n, slot.place[0]
        corrections = self._list_block_corrections(get_block_number(place))
        return {entry: n in revised for entry, start, revised in corrections if entry > n and start <= place}

    def get_slot_before(self, slot: Slot, correction: int) -> Slot | None:
        corrections = self._list_block_corrections(get_block_number(slot.place[0]))
        for entry, _, revised in reversed(corrections[: bisect_left(corrections, (correction,))]):
            if slot.n in revised:
                return self.application.mapper.decode_revision(entry, revised[slot.n])
        return self.get_original_slot(slot) or slot

    def _list_block_corrections(self, block: int) -> list[BlockCorrection]:
        """Return the corrections that may have changed `block` or the state before it, oldest first."""
        cached = self._block_corrections
        _, after, corrections = cached if cached[0] == block else (block, 0, [])
        if after < self.head:
            new = self.reader.read(lambda source: source.index.list_block_corrections(block, after, self.head))
            corrections = corrections + new
            self._block_corrections = (block, self.head, corrections)
        return corrections

    def list_reveal_entries(self, n: int) -> list[int]:
        cached_page, reveals = self._reveals
        if cached_page != (page := get_reveal_page(n)):
            reveals = self.reader.read(lambda source: source.index.read_reveals(page, self.head))
            self._reveals = (page, reveals)
        return [*reveals.get(n, ())]

    def iter_slots(self, start: int = 1) -> Iterator[Slot]:
        for block in range(get_block_number(start), get_block_number(self.head) + 1):
            self.progress((block - 1) * BLOCK_SIZE, self.head)
            yield from (slot for slot in self.get_block_slots(block) if slot.place[0] >= start)

    def iter_slots_reversed(self) -> Iterator[Slot]:
        for block in range(get_block_number(self.head), 0, -1):
            yield from reversed(self.get_block_slots(block))

    def iter_undo_candidates(self, last: int) -> Iterator[int]:
        while last > 1:
            block = get_block_number(last)
            after, slots = max((block - 1) * BLOCK_SIZE, 1), self._load_block(block).slots
            edits = self._list_edit_entries(after, last)
            yield from (n for n in range(last, after, -1) if n in edits or (n in slots and slots[n].stands))
            last = after

    def _list_edit_entries(self, after: int, upto: int) -> list[int]:
        return self.reader.read(lambda source: source.index.list_edit_entries(after, upto))

    def get_block_slots(self, block: int) -> list[Slot]:
        return [*self._load_block(block).slots.values()]

    def _check_entry_number(self, n: int) -> int:
        """Return `n`. Raise `Refusal` if the history has no entry with that number."""
        if not 1 <= n <= self.head:
            raise Refusal(f"There is no entry {n}: this journal has 1 to {self.head}. Find the number with: log")
        return n

    def _find_block_of_slot(self, n: int) -> Block:
        """Return the block that has the slot of entry `n`. For an `insert`, that is the block of its anchor."""
        entry_block = self._load_block(get_block_number(self._check_entry_number(n)))
        insertion_block = n not in entry_block.slots and self.reader.read(
            lambda source: source.index.find_insertion_block(n)
        )
        return self._load_block(insertion_block) if insertion_block else entry_block

    def _load_block(self, number: int) -> Block:
        """Return block `number` with its revisions applied, from memory or from storage. All slot reads use this."""
        if block := self._block_cache.blocks.get(number):
            return block
        after, upto = (number - 1) * BLOCK_SIZE, min(number * BLOCK_SIZE, self.head)
        later_block = self._later_history and self._later_history._block_cache.blocks.get(number)
        played, (revised, changes) = self.reader.read(
            lambda source: (
                later_block.list_played_slots(upto) if later_block else source.read_played_slots(after, upto),
                source.index.read_revisions(number, self.head, source.mapper),
            )
        )
        block = Block.from_played_slots(played).with_slots(revised, changes)
        self._block_cache = self._block_cache.with_loaded_block(number, block)
        return block

    def get_state_before(self, start: int) -> State:
        full = (start - 1) // BLOCK_SIZE
        state = self.get_state_after_block(full)
        if start - 1 > full * BLOCK_SIZE:
            apply_slots((slot for slot in self.get_block_slots(full + 1) if slot.place[0] < start), state)
        return state

    def get_state_after_block(self, block: int) -> State:
        """Return a new copy of the state at the end of `block`, from the nearest valid snapshot.

        Snapshots in between are recomputed and saved, but their summaries are not.
        """
        if not ((snapshot := self._snapshot) and snapshot[0] == block):
            base, state = block, None
            while base and (state := self._load_snapshot(base)) is None:
                base -= 1
            state = state or self.ruleset.state_type()
            snapshot = self._snapshot = block, self.rebuild_cache(range(base + 1, block + 1), state, self._replay_block)
        return snapshot[1].copy()

    def rebuild_snapshots(self) -> None:
        """Compute and save every snapshot, without looking for a valid one, and then the latest state."""
        self.rebuild_cache(self.full_blocks, self.ruleset.state_type(), self._replay_block)
        self._state = self.get_state_before(self.head + 1)

    def find_entry_before_session(self, session: int) -> int:
        """Return an entry number that is at most one block before the start of game session `session`."""
        return (
            BLOCK_SIZE
            * bisect_left(self.full_blocks, session, key=lambda block: self.get_state_after_block(block).session)
            + 1
        )

    def _replay_block(self, version: BlockVersion, state: State) -> list[StoredEvent]:
        """Advance `state` through the block of `version`, and return its snapshot row in a list."""
        if version.block in self._block_cache.blocks or self._later_history:
            apply_slots(self.get_block_slots(version.block), state)
        else:
            _apply_events(self._read_block_events(version.block), state)
        return [self.build_snapshot_row(version, state)]

    def _read_block_events(self, block: int) -> Iterable[tuple[int, Sequence[Event]]]:
        """Return the number and the events of each slot of the full `block`, in history order, from storage."""
        events_by_slot, (revised, _) = self.reader.read(
            lambda source: (
                source.read_played_events((block - 1) * BLOCK_SIZE, block * BLOCK_SIZE),
                source.index.read_revisions(block, self.head, source.mapper),
            )
        )
        events_by_slot |= {slot.n: slot.events for slot in revised}
        if inserted := {slot.n: slot.place for slot in revised if len(slot.place) > 1}:
            return sorted(events_by_slot.items(), key=lambda item: get_sort_key(inserted.get(item[0], item[:1])))
        return events_by_slot.items()

    def build_snapshot_row(self, version: BlockVersion, state: State) -> StoredEvent:
        """Return the cache row for `state`, which is the state at the end of the block of `version`."""
        stream = get_block_stream(version.block)
        return self.application.cache_validator.build_row(stream, version.entry, version.hash, state.to_data())

    def save_cache_rows(self, rows: Sequence[StoredEvent]) -> None:
        """Save `rows` in the projection cache, if the journal still has this history."""
        self.reader.source.cache.save_rows(rows, self.head, self.hash)

    def read_block_versions(self, blocks: range) -> list[BlockVersion]:
        return self.reader.read(lambda source: source.index.read_block_versions(blocks, self.head)) if blocks else []

    def rebuild_cache(
        self, blocks: range, state: State, build_rows: Callable[[BlockVersion, State], list[StoredEvent]]
    ) -> State:
        """Save the rows that `build_rows` returns for each of `blocks`. Return `state`, advanced through them."""
        rows: list[StoredEvent] = []
        byte_count = 0
        for block_count, version in enumerate(self.read_block_versions(blocks), 1):
            if len(blocks) >= MIN_PROGRESS_BLOCKS:
                self.progress(block_count * BLOCK_SIZE, len(blocks) * BLOCK_SIZE)
            block_rows = build_rows(version, state)
            rows += block_rows
            byte_count += sum([len(row.state) for row in block_rows])
            if block_count == len(blocks) or len(rows) > MAX_BUFFERED_ROWS or byte_count > MAX_BUFFERED_BYTES:
                self.save_cache_rows(rows)
                rows, byte_count = [], 0
        return state

    def _load_snapshot(self, block: int) -> State | None:
        """Return the cached state at the end of `block`, or None if it is missing or invalid."""
        [version] = self.read_block_versions(range(block, block + 1))
        row = self.reader.read(lambda source: source.cache.get_row(get_block_stream(block), version.entry))
        if not (row and self.application.cache_validator.is_valid(row, version.hash)):
            return None
        state = self.ruleset.state_type.from_data(from_json(row.state))
        if state.adopted:
            state.rulebook = self._load_adoption(state.adopted)[0]
        return state

    def get_rule_texts(self) -> tuple[str, ...]:
        """Return the text of the rule file in force, after that of any file that it extends. Empty if there is none."""
        return self._load_adoption(self.state.adopted)[1] if self.state.rulebook else ()

    def _load_adoption(self, n: int) -> tuple[Rulebook, tuple[str, ...]]:
        """Return the rulebook that entry `n` adopted, and its texts. A snapshot stores only that entry number."""
        if n not in self._adoptions:
            # Looking up the slot would decode a whole block for every command.
            block = self.reader.read(lambda source: source.index.find_insertion_block(n)) or get_block_number(n)
            revised, _ = self.reader.read(lambda source: source.index.read_revisions(block, self.head, source.mapper))
            slot = next((candidate for candidate in revised if candidate.n == n), None) or self.get_entry(n)
            events = slot.events if isinstance(slot, Slot) else ()
            adopted = next((candidate for candidate in events if type(candidate) is RulesAdopted), None)
            if not adopted:
                raise CorruptEntryError(
                    n, "has no rule file, but a snapshot refers to one in it. Repair it with: rebuild"
                )
            command = slot.command if isinstance(slot, Slot) else None
            self._adoptions[n] = adopted.load_rulebook(), command.text if isinstance(command, New | Adopt) else ()
        return self._adoptions[n]


def apply_slots(slots: Iterable[Slot], state: State) -> None:
    """Apply `slots` to `state` in order. Raise `CorruptEntryError` if one is inconsistent with `state`."""
    _apply_events(((slot.n, slot.events) for slot in slots), state)


def _apply_events(events_by_slot: Iterable[tuple[int, Sequence[Event]]], state: State) -> None:
    """Apply the events of each pair of slot number and events to `state`, as `apply_slots` does."""
    for n, events in events_by_slot:
        try:
            for event in events:
                event.apply(state)
        except LookupError, TypeError:
            raise CorruptEntryError(n, "does not fit the entries before it. Check the journal with: verify") from None
