"""The history: the sequence of slots that results from applying every correction to the recorded entries."""

import math
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from ..command import Command, with_secrecy
from ..dice.faces import Die, to_typed_faces
from ..errors import Refusal
from ..events import Event
from ..hints import CommandHint
from ..ruleset import Ruleset
from ..secret_state import uses_secret_state
from ..state import State
from ..verbs.corrections import CorrectionCommand, Undo


def get_sort_key(place: tuple[int, ...]) -> tuple[float, ...]:
    """Return the sort key of the slot at `place`, which puts an inserted slot just before its anchor."""
    return (*place, math.inf)


class Slot(NamedTuple):
    """One step of play: its entry number `n`, command, dice and events. `stands` is false while it is undone."""

    n: int
    place: tuple[int, ...]  # `(n,)` when played; `(*the anchor's place, n)` when inserted.
    at: str
    by: str
    command: Command
    dice: tuple[Die, ...] = ()  # In the order that the rules used them.
    events: tuple[Event, ...] = ()
    spare: tuple[Die, ...] = ()  # Recorded dice that the current outcome does not use.
    stands: bool = True
    seat: int = 0  # The id of the character whose seat typed it, or 0.
    # Set only for display, and never stored: whether a correction edited it, or changed its outcome as a consequence.
    mark: Literal["", "edited", "affected"] = ""

    @property
    def order(self) -> tuple[float, ...]:
        """The sort key in the history."""
        return get_sort_key(self.place)

    @property
    def secret(self) -> bool:
        return self.command.is_secret

    @property
    def is_kept(self) -> bool:
        """Whether the slot stands as it was played, although the rules would refuse it."""
        return self.command.as_played

    def with_kept(self, is_kept: bool) -> Slot:
        """Return the slot marked as kept if `is_kept`, and otherwise as ordinary."""
        return self if self.is_kept == is_kept else self._replace(command=self.command.with_as_played(is_kept))

    @property
    def revealed_entry(self) -> int | None:
        return self.command.revealed_entry

    def get_character_ids(self) -> list[int]:
        """Return the ids of the characters that the events refer to, in order of first appearance."""
        character_ids: dict[int, None] = {}
        for event in self.events:
            for character_id in event.people():
                character_ids[character_id] = None
        return [*character_ids]

    def get_command_with_dice(self) -> Command:
        """Return the command with the recorded dice as `--dice`, so that running it reproduces this slot."""
        return self.command.model_copy(update={"dice": to_typed_faces(self.dice)}) if self.dice else self.command

    def apply(self, state: State) -> None:
        """Apply the slot's events to `state` in place."""
        for event in self.events:
            event.apply(state)


class Correction(NamedTuple):
    """The entry of an `undo`, `redo`, `amend` or `insert`, with the slots before and after it."""

    n: int
    at: str
    by: str
    command: CorrectionCommand
    reverses: int | None  # The entry number of the correction that this one reverses.
    before: tuple[Slot, ...]  # The previous versions of the slots that it changed.
    after: tuple[Slot, ...]  # Their new versions, and every slot whose outcome changed, in history order.
    through: int  # The last played entry after which the state can differ.
    drifted: tuple[int, ...] = ()  # Entries that took new outcomes under rules that have changed.
    latest: bool = False  # Whether it is a redo, or an undo without a number.
    seat: int = 0
    final_state: State | None = None  # The state of the corrected history, if it was just decided. It is not stored.

    @property
    def first_affected_entry(self) -> int:
        """The number of the first played entry at which the history can differ."""
        return self.after[0].place[0]

    @property
    def has_converged(self) -> bool:
        """Whether the state after the correction is known to equal the state before it."""
        return self.through < self.n

    @property
    def target(self) -> int:
        """The number of the correction that this one reverses, or else of the first slot that it changed."""
        return self.reverses or self.before[0].n

    @property
    def reversed_entries(self) -> range:
        """The numbers of the entries that it takes back whole: a reversed correction, or the range of `undo A..B`."""
        if isinstance(self.command, Undo) and isinstance(self.command.entry, tuple):
            return range(self.command.entry[0], self.command.entry[1] + 1)
        return range(self.reverses, self.reverses + 1) if self.reverses else range(0)

    @property
    def changed_entries(self) -> set[int]:
        """The entry numbers of the slots in `before`."""
        return {slot.n for slot in self.before}


Entry = Slot | Correction


def list_revealed_entries(entry: Entry) -> list[int]:
    """Return the numbers of the secrets that `entry` may reveal or hide again."""
    slots = entry.before + entry.after if isinstance(entry, Correction) else [entry]
    return [secret_entry for slot in slots if (secret_entry := slot.revealed_entry)]


class History(Protocol):
    """The corrected journal as known after entry `head`. A `start` parameter is the number of a played entry."""

    head: int
    ruleset: Ruleset

    @property
    def state(self) -> State:
        """The state after the last slot. It is shared, so copy it before changing it."""

    def get_entry(self, n: int) -> Entry:
        """Return entry `n` as it was recorded. Raise `Refusal` if there is no such entry."""

    def get_slot(self, n: int) -> Slot | None:
        """Return the current version of slot `n`, or None if entry `n` is a correction other than `insert`."""

    def get_original_slot(self, slot: Slot) -> Slot | None:
        """Return `slot` as it was first written, or None if no correction has revised it since."""

    def iter_slots(self, start: int = 1) -> Iterator[Slot]:
        """Yield the slots in history order, undone ones included, beginning with those inserted before `start`."""

    def iter_undo_candidates(self, last: int) -> Iterator[int]:
        """Yield the number of each active played entry, `amend` and `insert`, from entry `last` down to entry 2."""

    def list_corrections(self, after: int = 0) -> list[int]:
        """Return the entry numbers of the corrections that follow entry `after`."""

    def find_last_correction(self) -> int | None:
        """Return the entry number of the latest correction, or None if there is none."""

    def list_correcting_entries(self, entry: Entry) -> list[int]:
        """Return the entry numbers of the corrections that changed the slot of `entry`."""

    def find_affecting_corrections(self, slot: Slot) -> dict[int, bool]:
        """Return the later corrections that may have changed `slot` or the state before it, oldest first.

        Each entry number maps to whether that correction stored a new version of `slot`.
        """

    def get_slot_before(self, slot: Slot, correction: int) -> Slot | None:
        """Return the version of `slot` that was current just before entry `correction`, which is later than it."""

    def list_reveal_entries(self, n: int) -> list[int]:
        """Return the entry numbers of the slots that have ever held `reveal n`."""

    def as_known_at(self, n: int) -> History:
        """Return the history as it was just after entry `n` was written."""

    def get_state_before(self, start: int) -> State:
        """Return a new copy of the state before the first slot that `iter_slots(start)` yields."""


def get_state_before_slot(history: History, slot: Slot) -> State:
    """Return a new copy of the state just before `slot`."""
    state = history.get_state_before(slot.place[0])
    for earlier in history.iter_slots(slot.place[0]):
        if earlier.order >= slot.order:
            break
        earlier.apply(state)
    return state


def find_revealing_slot(
    history: History, entry_number: int, revised: Mapping[int, Slot] = MappingProxyType({})
) -> Slot | None:
    """Return the first active slot that reveals `entry_number`, or None. Slots in `revised` replace stored ones."""
    candidates = (
        revised.get(other) or history.get_slot(other)
        for other in (*history.list_reveal_entries(entry_number), *revised)
    )
    active_reveals = (slot for slot in candidates if slot and slot.stands and slot.revealed_entry == entry_number)
    return min(active_reveals, key=lambda slot: slot.order, default=None)


def is_hidden(history: History, slot: Slot, revised: Mapping[int, Slot] = MappingProxyType({})) -> bool:
    """Return whether `slot` is secret and not revealed. Slots in `revised` replace stored ones."""
    return slot.secret and find_revealing_slot(history, slot.n, revised) is None


def check_reveal(history: History, slot: Slot, revised: Mapping[int, Slot] = MappingProxyType({})) -> None:
    """Raise `Refusal` if `slot` is a `reveal` whose target is not an earlier, active and unrevealed secret.

    `Reveal.decide` cannot check this, because secrets are not in the state. Slots in `revised` replace stored ones.
    """
    if (entry_number := slot.revealed_entry) is None:
        return
    secret = revised.get(entry_number) or history.get_slot(entry_number)
    if not (secret and secret.stands and secret.secret and secret.order < slot.order):
        raise Refusal(
            f"Entry {entry_number} is not a secret at this point.", CommandHint("log", "Find the number with")
        )
    if with_secrecy(secret.command, False).is_secret:
        raise Refusal(
            f"All of entry {entry_number} is between %% marks, and reveal does not show such text.",
            CommandHint("note TEXT", "To tell the players, write it without the marks"),
        )
    if uses_secret_state(secret.events):
        name = next((name for event in secret.events for name in event.get_field_names()), "FIELD")
        raise Refusal(
            f"Entry {entry_number} changes a secret field, so it cannot be revealed.",
            CommandHint(f"track {name} --public", "To show the field from here on"),
        )
    if (first := find_revealing_slot(history, entry_number, revised)) and first.order < slot.order:
        raise Refusal(f"Entry {entry_number} was already revealed, by entry {first.n}.")


def merge_revisions(history: History, revisions: Iterable[Slot]) -> Iterator[tuple[Slot, Slot | None]]:
    """Yield `(current, revision)` for each slot from the played entry of the first of `revisions` onwards.

    `revision` is None for an unchanged slot. For a new slot, `current` is an inactive copy without events.
    """
    pending = sorted(revisions, key=lambda slot: slot.order, reverse=True)
    for slot in history.iter_slots(pending[-1].place[0]):
        while pending and pending[-1].order < slot.order:
            inserted = pending.pop()
            yield inserted._replace(stands=False, events=()), inserted
        yield slot, pending.pop() if pending and pending[-1].n == slot.n else None


def get_end_states(history: History, correction: Correction) -> tuple[State, State]:
    """Return the shared states after entry `correction.through`: in `history`, and once `correction` follows it."""
    if correction.has_converged:
        state = history.get_state_before(correction.through + 1)
        return state, state
    if correction.final_state:
        return history.state, correction.final_state
    state = history.get_state_before(correction.first_affected_entry)
    for slot, revision in merge_revisions(history, correction.after):
        (revision or slot).apply(state)
    return history.state, state
