"""Propagates slot edits by deciding the later slots again. No event is ever inverted."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..dice.faces import Faces, InvalidDiceError, MissingDiceError, Roller, resolve_face_owners
from ..errors import Refusal
from ..hints import CommandHint, Hint, OptionHint
from ..state import CharacterNotInHistoryError, State
from ..verbs.corrections import Amend, Insert
from ..verbs.roster import Add
from .history import Correction, History, Slot, check_reveal, is_hidden, merge_revisions
from .stored_outcomes import StoredOutcomes, redecide_slot, try_decide

_SUPPLY_ALL_DICE_HINT = OptionHint(
    "Give them all after --dice, or add --roll-missing (before any --) to have the rest rolled.", ["--roll-missing"]
)
_KEEP_HINT = OptionHint("To let it stand as it was played, add --keep (before any --).", ["--keep"])
_CANNOT_KEEP_HINT = OptionHint("That is impossible, so --keep cannot let it stand.", ["--keep"])


class SlotEdit(NamedTuple):
    """A requested change to one slot."""

    slot: Slot  # The new version, whose outcome is not yet decided.
    typed_faces: Faces = ()
    rolls_missing: bool = False  # Whether to roll the dice that are neither typed nor recorded.
    is_new: bool = False  # The correction supplies the slot's command, which is checked as newly typed.


class Conflict(Refusal):
    """A correction is refused because entry `entry` would no longer work. `cause` mentions no option.

    `missing` holds the dice that the entry lacks, `missing_text` their labels. `can_cascade` and `can_keep` are
    whether `--cascade` and `--keep` would resolve the conflict.
    """

    def __init__(
        self,
        cause: str,
        entry: int = 0,
        hints: Sequence[Hint] = (),
        reason: Refusal | None = None,
        can_cascade: bool = False,
        can_keep: bool = False,
    ) -> None:
        super().__init__(cause, *hints)
        self.entry = entry
        self.can_cascade = can_cascade
        self.can_keep = can_keep
        self.missing = reason.missing if isinstance(reason, MissingDiceError) else ()
        self.missing_text = reason.labels if isinstance(reason, MissingDiceError) else ()


def propagate_correction(
    history: History, correction: Correction, edits: list[SlotEdit], roller: Roller, cancelled: Correction | None = None
) -> Correction:
    """Return `correction` completed with every slot that `edits` change, directly or as a consequence.

    `roller` rolls new dice. `cancelled` is the correction that `edits` reverse, if no other follows it. Raise
    `Conflict` if a slot can no longer be decided.
    """
    return _CorrectionPropagator(history, correction, edits, roller, cancelled).propagate_edits()


class _CorrectionPropagator:
    """Replays the uncorrected and the corrected history in parallel, until their states are equal again."""

    def __init__(
        self,
        history: History,
        correction: Correction,
        edits: list[SlotEdit],
        roller: Roller,
        cancelled: Correction | None,
    ) -> None:
        self.outcomes = StoredOutcomes(history, correction)
        self.history = history
        self.correction = correction
        self.command = correction.command
        self.roller = roller
        self.edits = {edit.slot.n: edit for edit in edits}
        # Before this entry, the history returns to what it was, so only the slots that `cancelled` revised can change.
        self.restored_until = cancelled.through if cancelled else 0
        self.restored_slots = {slot.n for slot in cancelled.after} if cancelled else set()
        self.dice_for: dict[int, Faces] = {}
        for entry_number, faces in self.command.dice_for:
            self.dice_for[entry_number] = self.dice_for.get(entry_number, ()) + faces
        self.old_state = history.get_state_before(min(edit.slot.place[0] for edit in edits))
        self.new_state = self.old_state.copy()
        self.differing_sheets: set[int] | None = set()  # By character id. None if anything else may differ too.
        self.differing_keys: set[str] | None = None  # The keys in which those sheets differ, once they are needed.
        self.before: list[Slot] = []
        self.after: dict[int, Slot] = {}
        self.drifted: list[int] = []
        self._history_before_reversed: History | None = None  # Loaded by the first conflict of a reversal.
        self.secrets: dict[int, Slot] = {}  # Changed secrets and reveals, which the state does not hold.
        self.last_reveal_order: tuple[float, ...] = ()  # The order of the last slot that depends on one of those.

    def propagate_edits(self) -> Correction:
        """Decide every affected slot, and return the completed correction."""
        through = self.correction.n
        for slot, revision in merge_revisions(self.history, [edit.slot for edit in self.edits.values()]):
            if not (revision or self._may_be_affected(slot)):
                slot.apply(self.old_state)
                slot.apply(self.new_state)
                continue
            revised = self._decide_edit(self.edits.pop(slot.n), slot) if revision else self._decide_later_slot(slot)
            slot.apply(self.old_state)
            has_more_dice = len(revised.dice + revised.spare) > len(slot.dice + slot.spare)
            if revision or has_more_dice or revised.stands != slot.stands:
                self.before.append(slot._replace(events=()))
                self.after[slot.n] = revised
                if slot.secret or revised.secret or slot.revealed_entry or revised.revealed_entry:
                    self._track_secret_slot(revised)
            elif revised != slot:
                self.after[slot.n] = revised
            self.differing_sheets = None if slot.place[0] < self.restored_until else self._find_differing_sheets()
            self.differing_keys = None
            if self.differing_sheets == set() and not self.edits and slot.order >= self.last_reveal_order:
                through = slot.place[0]  # The states have converged, so later slots are unchanged.
                self.new_state = self.history.state
                break
        for entry_number in self.dice_for:
            raise Refusal(
                f"Entry {entry_number} lacks no dice after this correction. Leave out --dice-for {entry_number}."
            )
        before, after, drifted = tuple(self.before), tuple(self.after.values()), tuple(self.drifted)
        return self.correction._replace(
            before=before, after=after, through=through, drifted=drifted, final_state=self.new_state
        )

    def _find_differing_sheets(self) -> set[int] | None:
        """Return the ids of the sheets that differ between the two states, or None if anything else differs."""
        old_sheets, new_sheets = self.old_state.characters, self.new_state.characters
        candidate = self.new_state.with_characters(old_sheets)
        if old_sheets.keys() != new_sheets.keys() or candidate != self.old_state:
            return None
        self.old_state = candidate  # It shares its values with `new_state`, so the next comparison is by identity.
        return {id for id, sheet in new_sheets.items() if sheet != old_sheets[id]}

    def _may_be_affected(self, slot: Slot) -> bool:
        """Return whether the outcome of `slot`, which is not edited, may differ in the corrected history."""
        if not (slot.stands and self.after):  # It is undone, or lies before the first edit.
            return False
        command = slot.command
        if slot.n in self.dice_for or command.revealed_entry or command.as_played:
            return True
        if slot.place[0] < self.restored_until:
            return slot.n in self.restored_slots
        if self.differing_sheets is None:
            return True
        dependencies = command.get_sheet_dependencies(self.new_state, self.history.ruleset)
        if (dependencies is None or not self.differing_sheets.isdisjoint(dependencies)) and self._may_use_keys(slot):
            return True
        return self.outcomes.may_regain_outcome(slot)

    def _may_use_keys(self, slot: Slot) -> bool:
        """Return whether the decision of `slot` may read or change any of `differing_keys`."""
        if (access := slot.command.describe_sheet_access()) is None:
            return True
        ruleset = self.history.ruleset.get_effective_ruleset(self.old_state)
        if not (unused_keys := ruleset.find_unused_keys(self.old_state, access, slot.events)):
            return True
        if self.differing_keys is None:
            self.differing_keys = _find_differing_keys(self.old_state, self.new_state, self.differing_sheets or set())
        return not unused_keys >= self.differing_keys

    def _track_secret_slot(self, slot: Slot) -> None:
        """Record a changed secret or reveal, and extend the replay to the last `reveal` of that secret."""
        self.secrets[slot.n] = slot
        reveals = map(self.history.get_slot, self.history.list_reveal_entries(slot.revealed_entry or slot.n))
        self.last_reveal_order = max([self.last_reveal_order, *(reveal.order for reveal in reveals if reveal)])

    def _decide_or_keep(self, edit: SlotEdit, current: Slot) -> tuple[Slot, bool]:
        """Return the result of `_decide_or_restore` for an ordinary slot or, if that is refused, for a kept one."""
        slot = edit.slot
        if slot.n in self.dice_for:
            edit = edit._replace(typed_faces=edit.typed_faces + self.dice_for.pop(slot.n))
        try:
            return self._decide_or_restore(edit._replace(slot=slot.with_kept(False)) if slot.is_kept else edit, current)
        except Refusal:
            if not (slot.is_kept or current.is_kept or (self.command.keep and not edit.is_new) or self._was_kept(slot)):
                raise
        return self._decide_or_restore(edit._replace(slot=slot.with_kept(True)), current)

    def _was_kept(self, slot: Slot) -> bool:
        """Return whether `slot` was kept just before the entries that this correction reverses, if there are any."""
        reversed_entry = self.correction.reversed_entries.start
        if not reversed_entry or slot.n >= reversed_entry:
            return False
        self._history_before_reversed = self._history_before_reversed or self.history.as_known_at(reversed_entry - 1)
        version = self._history_before_reversed.get_slot(slot.n)
        return bool(version and version.is_kept)

    def _can_keep(self, slot: Slot) -> bool:
        """Return whether `slot` could stand in `new_state` as a kept entry, given any dice that it then lacks."""
        outcome = try_decide(self.history.ruleset, self.new_state, slot.with_kept(True), roller=min)
        return not (slot.revealed_entry or isinstance(outcome, str))

    def _decide_or_restore(self, edit: SlotEdit, current: Slot) -> tuple[Slot, bool]:
        """Return the slot with its outcome, and whether that outcome is a stored one. Advance `new_state` past it.

        `current` is the same slot in the uncorrected history. A refusal leaves `new_state` unchanged.
        """
        slot = edit.slot
        check_reveal(self.history, slot, self.secrets)
        state = self.new_state.copy()
        typed_faces = edit.typed_faces
        if typed_faces:
            typed_faces = resolve_face_owners(typed_faces, state.with_later_names(self.history.state))
        roller = self.roller if edit.rolls_missing or self.command.roll_missing else None
        restore_outcome = partial(
            self.outcomes.restore_outcome, slot, typed_faces, self.new_state, current, self.old_state
        )
        try:
            decided = redecide_slot(self.history.ruleset, state, slot, typed_faces, roller, edit.is_new)
        except Refusal:
            if not (restored := restore_outcome(None)):
                raise
        else:
            is_unchanged = current.stands and decided.events == current.events
            may_restore = not is_unchanged or self.outcomes.may_regain_outcome(slot)
            if not (may_restore and (restored := restore_outcome(decided.events))):
                self.new_state = state
                return decided, False
        restored.apply(self.new_state)
        return restored, True

    def _decide_edit(self, edit: SlotEdit, current: Slot) -> Slot:
        """Return the slot that the correction itself changes, with its outcome."""
        slot = edit.slot
        if not slot.stands:
            return slot._replace(events=())
        try:
            decided = self._decide_or_keep(edit, current)[0]
        except Refusal as refusal:
            if isinstance(refusal, MissingDiceError):
                hints: Sequence[Hint] = [_SUPPLY_ALL_DICE_HINT if edit.typed_faces else suggest_dice_options(slot.n)]
            elif isinstance(self.command, Amend | Insert):
                hints = refusal.hints
            else:
                hints = [CommandHint("audit", "The story before it has changed since. See how with")]
            can_keep = not (edit.is_new or isinstance(refusal, InvalidDiceError)) and self._can_keep(slot)
            hints = [*hints, _KEEP_HINT] if can_keep else hints
            subject = "The new entry" if slot.n == self.correction.n else f"Entry {slot.n}"
            raise Conflict(
                f"{subject} would not work there. {self._describe_cause(refusal)}",
                slot.n,
                hints,
                refusal,
                can_keep=can_keep,
            ) from None
        self.outcomes.track_edit(decided, current, self.old_state)
        return decided

    def _decide_later_slot(self, slot: Slot) -> Slot:
        """Return an active slot that follows an edit, with its outcome in the corrected history."""
        try:
            decided, is_stored = self._decide_or_keep(SlotEdit(slot), slot)
        except Refusal as refusal:
            if isinstance(refusal, InvalidDiceError) and not isinstance(refusal, MissingDiceError):
                raise Conflict(f"--dice-for {slot.n} does not fit. {refusal}", slot.n) from None
            if not (self.correction.seat and is_hidden(self.history, slot)):
                return self._cascade_or_raise_conflict(slot, refusal)
            slot.apply(self.new_state)  # A conflict would disclose this secret entry to the player.
            return slot
        if not is_stored and decided.events != slot.events and self.outcomes.has_drifted(slot, self.old_state):
            self.drifted.append(slot.n)
        return decided

    def _describe_cause(self, refusal: Refusal) -> str:
        """Return the cause of `refusal`, with the name of a character whose `add` is no longer in the history."""
        add_slot = (
            self.history.get_slot(refusal.id)
            if isinstance(refusal, CharacterNotInHistoryError) and refusal.id <= self.history.head
            else None
        )
        return (
            CharacterNotInHistoryError(add_slot.n, add_slot.command.name)
            if add_slot and isinstance(add_slot.command, Add)
            else refusal
        ).cause

    def _cascade_or_raise_conflict(self, slot: Slot, refusal: Refusal) -> Slot:
        """Return `slot` deactivated if `--cascade` is given. Otherwise raise a `Conflict` for `refusal`."""
        if self.command.cascade:
            return slot._replace(stands=False, events=())
        lacks_dice = isinstance(refusal, MissingDiceError)
        can_keep = not lacks_dice and self._can_keep(slot)
        hint = suggest_dice_options(slot.n) if lacks_dice else _KEEP_HINT if can_keep else _CANNOT_KEEP_HINT
        cascade = f"To undo it too, add --cascade (before any --), or first: undo {slot.n}"
        raise Conflict(
            f"Entry {slot.n} ({slot.command.verb}) would no longer work. {self._describe_cause(refusal)}",
            slot.n,
            [hint, OptionHint(cascade, ["--cascade"])],
            refusal,
            can_cascade=True,
            can_keep=can_keep,
        ) from None


def _find_differing_keys(old_state: State, new_state: State, character_ids: set[int]) -> set[str]:
    """Return each key whose value or presence differs between the states, on any sheet of `character_ids`."""
    keys: set[str] = set()
    for id in character_ids:
        old_sheet, new_sheet = dict(old_state.characters[id]), new_state.characters[id]
        keys.update([key for key, value in new_sheet.items() if old_sheet.pop(key, ...) != value], old_sheet)
    return keys


def suggest_dice_options(entry_number: int) -> OptionHint:
    """Return the hint for a conflict in which entry `entry_number` lacks dice."""
    text = f"To supply them, add --dice-for {entry_number}=FACES, or --roll-missing to have them rolled."
    return OptionHint(text, ["--dice-for", "--roll-missing"])
