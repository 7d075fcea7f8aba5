"""A slot together with the values that several parts of a recap derive from it."""

from collections.abc import Iterable, Iterator
from itertools import batched

from campaign_journal.domain import events
from campaign_journal.domain.corrections.history import Slot

from ..search.index import get_referenced_names
from ..wording import format_purpose

BATCH_SIZE = 500
"""The number of slots that pass through one stage at a time, so that its code stays in the CPU's caches."""

ROSTER_EVENTS = frozenset(
    (
        *(events.CharacterAdded, events.CharacterRenamed, events.CharacterRetired),
        *(events.CharacterLeft, events.CharacterReturned, events.CharacterDied, events.CharacterRevived),
    )
)


class PreparedSlot:
    """`slot` and its derived values, each of which is computed once."""

    def __init__(self, slot: Slot) -> None:
        command = slot.command
        self.slot = slot
        self.verb = command.verb
        self.is_secret = command.is_secret
        self.cause = format_purpose(command.purpose)
        self.character_ids = slot.get_character_ids()
        self.event_types = {*map(type, slot.events)}
        self.changes_roster = not ROSTER_EVENTS.isdisjoint(self.event_types)
        self.referenced_names = get_referenced_names(slot)
        self.picture_ids = events.get_picture_ids(slot.events)


type SlotBatch = list[PreparedSlot]


def prepare_batches(slots: Iterable[Slot]) -> Iterator[SlotBatch]:
    """Yield `slots` in order, prepared, in lists of at most `BATCH_SIZE`."""
    for batch in batched(slots, BATCH_SIZE, strict=False):
        yield [PreparedSlot(slot) for slot in batch]
