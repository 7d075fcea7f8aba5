"""The decoded slots of one block, and the cache that holds such blocks in memory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from campaign_journal.domain.corrections.history import Entry, Slot

from .index import get_block_number

READER_SLOT_LIMIT = 1_200  # Nearly all reads use the latest blocks.
WRITER_SLOT_LIMIT = 30_000  # Up to 150 MB. A correction, its receipt and its read models visit the same blocks.
RECENT_BLOCK_COUNT = 3


class Block(NamedTuple):
    """The slots of one block, as corrected."""

    slots: dict[int, Slot]  # By entry number, in history order.
    changed_by: dict[int, tuple[int, ...]]  # For each slot number, the corrections that changed it.
    originals: dict[int, Slot]  # The first version of each revised slot, by entry number.

    @classmethod
    def from_played_slots(cls, slots: Iterable[Slot]) -> Block:
        """Return the uncorrected block of `slots`."""
        return cls({slot.n: slot for slot in slots}, {}, {})

    def with_slots(self, slots: Sequence[Slot], changes: Iterable[tuple[int, int]] = ()) -> Block:
        """Return a copy with `slots` added or replaced. `changes` are pairs of slot number and correction number."""
        merged, changed_by, originals = self.slots.copy(), self.changed_by.copy(), self.originals.copy()
        for slot in slots:
            if slot.n in merged:
                originals.setdefault(slot.n, merged[slot.n])
            merged[slot.n] = slot
        if any(len(slot.place) > 1 for slot in slots):  # Inserted slots need sorting.
            merged = {slot.n: slot for slot in sorted(merged.values(), key=lambda slot: slot.order)}
        for n, correction in changes:
            changed_by[n] = (*changed_by.get(n, ()), correction)
        return Block(merged, changed_by, originals)

    def list_played_slots(self, head: int) -> list[Slot]:
        """Return the first version of each slot that was played, not inserted, up to entry `head`."""
        return [self.originals.get(n, slot) for n, slot in self.slots.items() if n <= head and len(slot.place) == 1]


class BlockCache(NamedTuple):
    """The blocks of one history that are in memory. It is immutable, so threads can share it."""

    blocks: dict[int, Block]  # By block number.
    slot_limit: int = READER_SLOT_LIMIT
    recent_numbers: tuple[int, ...] = ()  # The numbers of the blocks last loaded from storage.

    def with_loaded_block(self, number: int, block: Block) -> BlockCache:
        """Return a copy that has `block`, which was just loaded from storage."""
        recent_numbers = (number, *self.recent_numbers)[:RECENT_BLOCK_COUNT]
        return BlockCache(self.blocks | {number: block}, self.slot_limit, recent_numbers).with_limit(self.slot_limit)

    def with_entries(self, entries: Sequence[Entry]) -> BlockCache:
        """Return a copy for the history that is extended by `entries`."""
        new_numbers = range(get_block_number(entries[0].n - 1) + 1, get_block_number(entries[-1].n) + 1)
        blocks = self.blocks | {number: Block({}, {}, {}) for number in new_numbers}
        slots_by_block: dict[int, list[Slot]] = defaultdict(list)
        changes_by_block: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for entry in entries:
            for slot in [entry] if isinstance(entry, Slot) else entry.after:
                slots_by_block[get_block_number(slot.place[0])].append(slot)
            for slot in () if isinstance(entry, Slot) else entry.before:
                changes_by_block[get_block_number(slot.place[0])].append((slot.n, entry.n))
        for number in slots_by_block.keys() & blocks.keys():
            blocks[number] = blocks[number].with_slots(slots_by_block[number], changes_by_block[number])
        return self._replace(blocks=blocks).with_limit(self.slot_limit)

    def with_limit(self, slot_limit: int) -> BlockCache:
        """Return a copy without the earliest blocks beyond `slot_limit` slots.

        The limit counts slots, since a long run of corrections fills blocks that have none. The blocks last loaded
        are kept, since a reader may alternate between old blocks, such as those of a secret and its `reveal`.
        """
        blocks, slot_count = {}, 0
        for number, block in sorted(self.blocks.items(), reverse=True):
            slot_count += len(block.slots) or 1
            if slot_count <= slot_limit or number in self.recent_numbers:
                blocks[number] = block
        return BlockCache(blocks, slot_limit, self.recent_numbers)
