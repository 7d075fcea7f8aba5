"""Finds the stored events that a slot keeps or regains when the rules have changed since they were decided."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial

from ..command import Command
from ..command_decision import decide_command
from ..dice.faces import DiceSource, Faces, InvalidDiceError, Roller
from ..errors import Refusal
from ..events import Event
from ..ruleset import Ruleset
from ..state import State
from ..verbs.corrections import Amend, Insert
from .history import Correction, History, Slot

RECENT_VERSION_COUNT = 2
"""The number of a slot's latest earlier versions that are searched. Each one costs a replay of the slot's block."""

MAX_CURSOR_STEP = 100
"""The distance, in entries, beyond which a cursor restarts from a snapshot instead of applying every slot."""


def redecide_slot(
    ruleset: Ruleset,
    state: State,
    slot: Slot,
    typed_faces: Faces = (),
    roller: Roller | None = None,
    is_new: bool = False,
) -> Slot:
    """Return `slot` decided under the current rules from its command and recorded dice. Advance `state` past it."""
    dice = DiceSource(state, typed_faces, slot.dice + slot.spare, roller)
    events = decide_command(ruleset, state, slot.n, slot.command, dice, is_new)
    return slot._replace(dice=tuple(dice.used), spare=dice.get_unused_dice(), events=events)


def try_decide(ruleset: Ruleset, state: State, slot: Slot, roller: Roller | None = None) -> tuple[Event, ...] | str:
    """Return the events of `slot` under the current rules, or the refusal's message. `state` is not changed."""
    try:
        return redecide_slot(ruleset, state.copy(), slot, roller=roller).events
    except Refusal as refusal:
        return str(refusal)


class StoredOutcomes:
    """Searches the earlier versions of a slot, each with its preceding state. Query slots in history order."""

    def __init__(self, history: History, correction: Correction) -> None:
        self._first_reversed_entry = correction.reversed_entries.start  # 0 if it reverses none.
        self._returns_to_earlier_state = not isinstance(correction.command, Amend | Insert)
        self._history = history
        self._cursors: dict[int, _HistoryCursor] = {}
        self._drift_by_slot: dict[int, bool] = {}

    def has_drifted(self, current: Slot, current_state: State) -> bool:
        """Return whether the current rules fail to reproduce the events of a slot of the uncorrected history."""
        if current.n not in self._drift_by_slot:
            self._drift_by_slot[current.n] = _has_drifted(self._history.ruleset, current, current_state)
        return self._drift_by_slot[current.n]

    def track_edit(self, edited: Slot, current: Slot, current_state: State) -> None:
        """Record whether `edited`, the version that replaces `current`, has the events of an earlier version."""
        versions = self._iterate_versions(current, current_state)
        self._returns_to_earlier_state = self._returns_to_earlier_state or any(
            version is not current and version.events == edited.events for version, _ in versions
        )

    def may_regain_outcome(self, slot: Slot) -> bool:
        """Return whether `slot` may return to an earlier outcome, although the current rules would not change it.

        That needs a correction which returns to an earlier state, and another version of `slot`, which the rules of
        another release may have decided.
        """
        if not self._returns_to_earlier_state:
            return False
        if len(slot.place) == 1:  # The history has no original of an inserted slot.
            return self._history.get_original_slot(slot) is not None
        return any(self._history.find_affecting_corrections(slot).values())

    def restore_outcome(
        self,
        slot: Slot,
        typed_faces: Faces,
        state: State,
        current: Slot,
        current_state: State,
        decided_events: tuple[Event, ...] | None,
    ) -> Slot | None:
        """Return `slot` with the events that it stored for `state`, or None if the current rules must decide it.

        `typed_faces` holds new physical dice. `current` and `current_state` are the slot and its preceding state in the
        uncorrected history. The newest version with the same command, faces and preceding state is used. Otherwise a
        version that other rules decided is used, if the difference between its preceding state and `state` does not
        affect it. `decided_events` are those that the current rules give, or None if they refuse `slot`.
        """
        matches = [
            (version, get_state, restored)
            for version, get_state in self._iterate_versions(current, current_state)
            if (restored := _copy_stored_outcome(version, slot, typed_faces, state))
        ]
        if all(
            version.events == decided_events or (version is current and not self.has_drifted(current, current_state))
            for version, _, _ in matches
        ):
            return None  # No version can give another outcome, so their states need not be replayed.
        candidates: list[tuple[Slot, State, Slot]] = []
        for version, get_state, restored in matches:
            version_state = get_state()
            if version_state == state and version.command.purpose == slot.command.purpose:
                return restored
            candidates.append((version, version_state, restored))
        ruleset = self._history.ruleset
        for version, version_state, restored in candidates:
            check_drift = self.has_drifted if version is current else partial(_has_drifted, ruleset)
            if check_drift(version, version_state) and not _is_affected_by_state_change(
                ruleset, version, version_state, restored, state
            ):
                return restored
        return None

    def _iterate_versions(self, current: Slot, current_state: State) -> Iterator[tuple[Slot, Callable[[], State]]]:
        """Yield versions of `current`, newest first, each with a function that returns the state before it.

        They are those that the latest few corrections replaced, the one that preceded the entries which are being
        reversed, and the first.
        """
        yield current, lambda: current_state
        is_revised_by = self._history.find_affecting_corrections(current)
        corrections = [*is_revised_by]
        reversed_index = bisect_left(corrections, self._first_reversed_entry)
        searched = {*corrections[:1], *corrections[reversed_index : reversed_index + 1]}
        searched.update(filter(is_revised_by.get, corrections[-RECENT_VERSION_COUNT:]))
        for correction in sorted(searched, reverse=True):
            if (version := self._history.get_slot_before(current, correction)) and version.stands:
                yield version._replace(), partial(self._get_state_before, correction, current)  # Never `current`.

    def _get_state_before(self, correction: int, slot: Slot) -> State:
        """Return the state before `slot` in the history as it was just before entry `correction`."""
        return self._get_cursor(correction).advance_to(slot)

    def _get_cursor(self, correction: int) -> _HistoryCursor:
        if correction not in self._cursors:
            self._cursors[correction] = _HistoryCursor(self._history.as_known_at(correction - 1))
        return self._cursors[correction]


class _HistoryCursor:
    """The state of one history at a position that only moves forward."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._position: tuple[Slot, State, Iterator[Slot]] | None = None

    def advance_to(self, target: Slot) -> State:
        """Return the state just before `target`. The next call changes it in place."""
        start = target.place[0]
        if self._position and start - self._position[0].place[0] <= MAX_CURSOR_STEP:
            slot, state, slots = self._position
        else:
            state, slots = self.history.get_state_before(start), self.history.iter_slots(start)
            slot = next(slots)
        while slot.n != target.n:
            slot.apply(state)
            slot = next(slots)
        self._position = slot, state, slots
        return state


def _has_drifted(ruleset: Ruleset, slot: Slot, state: State) -> bool:
    """Return whether the current rules fail to reproduce the events of `slot` from `state`."""
    return try_decide(ruleset, state, slot) != slot.events


def _copy_stored_outcome(version: Slot, slot: Slot, typed_faces: Faces, state: State) -> Slot | None:
    """Return `slot` with the events of `version`, or None if their commands or their faces differ."""
    if not version.stands or not _is_same_action(version.command, slot.command):
        return None
    dice = DiceSource(state, typed_faces, slot.dice + slot.spare)
    if any(die.who and die.who not in state.characters for die in version.dice):
        return None
    try:
        faces = [dice.roll(die.who, die.purpose, die.sides) for die in version.dice]
    except InvalidDiceError:
        return None
    if dice.missing or dice.has_unused_typed_faces() or faces != [die.face for die in version.dice]:
        return None
    return slot._replace(dice=tuple(dice.used), spare=dice.get_unused_dice(), events=version.events)


def _is_same_action(first: Command, second: Command) -> bool:
    """Return whether two commands are equal apart from `--for` and `--why`."""
    return type(first) is type(second) and vars(first) | {"purpose": second.purpose, "why": second.why} == vars(second)


def _is_affected_by_state_change(
    ruleset: Ruleset, old_slot: Slot, old_state: State, new_slot: Slot, new_state: State
) -> bool:
    """Return whether the change of state matters to `old_slot`, which other rules decided.

    The current rules may refuse it in both states, so it is also tried with `--force` and placeholder dice.
    """
    new_state = new_state.copy()
    for character_id in new_state.characters.keys() & old_state.characters.keys():
        new_state.characters[character_id]["name"] = old_state.characters[
            character_id
        ].name  # A rename must not alter a refusal's text.

    def get_outcome(command: Command, state: State) -> object:
        slot = new_slot._replace(command=command)
        forced = slot._replace(command=command.model_copy(update={"force": True}))
        return isinstance(try_decide(ruleset, state, slot), str), try_decide(ruleset, state, forced, roller=min)

    if get_outcome(old_slot.command, old_state) != get_outcome(new_slot.command, new_state):
        return True
    if any(
        character_id in old_state.characters and character_id not in new_state.characters
        for character_id in old_slot.get_character_ids()
    ):
        return True
    return not _find_out_of_range_fields(ruleset, new_state, old_slot) <= _find_out_of_range_fields(
        ruleset, old_state, old_slot
    )


def _find_out_of_range_fields(ruleset: Ruleset, state: State, slot: Slot) -> set[tuple[int, str]]:
    """Return the character id and name of each number that is out of range after the stored events of `slot`."""
    after = state.copy()
    slot.apply(after)
    numbers = [field for field in ruleset.get_fields(after).values() if field.kind == "number"]
    return {
        (character.id, field.name)
        for character in map(after.find_character, slot.get_character_ids())
        for field in numbers
        if field.name in character
        and not field.low <= character[field.name] <= character.get(field.maximum_field, field.high)
    }
