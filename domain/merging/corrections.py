"""Decides another copy's correction as the next entry of this journal.

Its effect is taken from the slots that it stored, which hold resolved characters and every die, and not from its line.
"""

from collections import Counter
from collections.abc import Sequence

from ..corrections.history import Correction, Slot
from ..corrections.propagation import Conflict, SlotEdit, propagate_correction
from ..dice.faces import Faces
from ..verbs import Undo
from .context import MergeContext, MergeOptions, require_slot, suggest_merge_options
from .disclosure import DisclosureConflict, check_no_disclosure
from .renumbering import renumber_correction
from .three_way import SlotMerger


def merge_correction(merge: MergeContext, entry: Correction) -> Correction:
    """Return the source's `entry` as a correction of the journal, with its consequences there.

    Raise `Conflict` if the options of `merge` do not resolve a refusal.
    """
    return _CorrectionMerger(merge, entry).decide_correction()


def _add_resolutions(restored: Slot, incoming: Slot) -> Slot:
    """Return `restored` with what a reversal in the source gave its `incoming` version: further dice, and `--keep`."""
    available = Counter(die[:3] for die in restored.dice + restored.spare)
    spare = [*restored.spare]
    for die in incoming.dice + incoming.spare if restored.command.verb == incoming.command.verb else ():
        available[die[:3]] -= 1
        if available[die[:3]] < 0:
            spare.append(die)
    return restored._replace(spare=tuple(spare)).with_kept(restored.is_kept or incoming.is_kept)


class _CorrectionMerger:
    def __init__(self, merge: MergeContext, entry: Correction) -> None:
        self._merge, self._entry = merge, entry
        self._history = merge.journal.get_history()
        self._draft = renumber_correction(entry, merge.numbers)
        self._later_corrections = {
            merge.numbers[slot.n]: merge.list_later_corrections(slot, entry) for slot in entry.before
        }
        # These are by entry number in the journal.
        self._base_slots: dict[int, Slot] = {}
        self._local_slots: dict[int, Slot] = {}
        self._notices: dict[int, str] = {}

    def decide_correction(self) -> Correction:
        merge = self._merge
        slots = {base.n: self._merge_slot(base, incoming) for base, incoming in self._list_slot_changes()}
        is_superseded = all(self._later_corrections.values())
        try:
            correction = self._propagate_slots(slots, merge.options.cascade and not is_superseded)
            merge.notices += self._notices.values()
        except Conflict as conflict:
            if not is_superseded:
                raise self._add_conflict_context(conflict) from None
            merge.deferred_bases |= self._base_slots  # Only the final versions need work, so this changes nothing.
            correction = self._propagate_slots(self._local_slots, cascade=False)
        merge.undone_entries |= {slot.n for slot in correction.before if slot.stands}
        # If both copies undid an entry for good, reversing the second undo brings it back.
        was_active = {merge.numbers[slot.n] for slot in self._entry.before if slot.stands}
        undone = was_active - {merge.numbers[slot.n] for slot in self._entry.after if slot.stands}
        before = (
            slot._replace(stands=True) if slot.n in undone and not self._later_corrections[slot.n] else slot
            for slot in correction.before
        )
        return correction._replace(command=self._draft.command, before=tuple(before))

    def _list_slot_changes(self) -> list[tuple[Slot, Slot]]:
        """Return the old and the new version, renumbered, of each slot that the correction changes or keeps.

        A reversal restores the command and dice that its target changed in the journal, which may differ from the
        source's.
        """
        merge, old_slots, changes = self._merge, {slot.n: slot for slot in self._entry.before}, {}
        for slot in self._entry.after:
            if slot.n in old_slots or slot.is_kept:
                base = merge.renumber_slot(old_slots.get(slot.n) or slot.with_kept(False))
                changes[base.n] = base, merge.renumber_slot(slot)
        if self._draft.reverses and isinstance(target := self._history.get_entry(self._draft.reverses), Correction):
            new_slots = {slot.n: slot for slot in target.after}
            for restored in target.before:
                if restored.n not in changes:
                    changes[restored.n] = new_slots[restored.n], restored
                elif restored.n not in merge.deferred_bases:
                    base, incoming = changes[restored.n]
                    changes[restored.n] = (
                        new_slots[restored.n]._replace(stands=base.stands),
                        _add_resolutions(restored, incoming)._replace(stands=incoming.stands),
                    )
        return list(changes.values())

    def _merge_slot(self, base: Slot, incoming: Slot) -> Slot:
        """Return the journal's version of a slot, with the changes from `base` to `incoming`."""
        merge, number = self._merge, base.n
        local = self._local_slots[number] = base if number == self._draft.n else require_slot(self._history, number)
        base = self._base_slots[number] = merge.deferred_bases.get(number, base)
        if number in merge.deferred_bases:
            merge.deferred_bases[number] = incoming
        # If a later correction in the source came from the journal, the source has chosen the local version.
        later_corrections = self._later_corrections.get(number, ())
        prefers_local = any(map(merge.numbers.has_entry, later_corrections))
        merger = SlotMerger(prefers_local)
        slot = merger.merge_slots(base, local, incoming)
        if slot.stands and not local.stands and number != self._draft.n and self._has_concurrent_undo(local):
            slot = slot._replace(stands=False)  # That undo will come last in the source too.
        if merger.has_overlap and not (prefers_local or self._is_reversed_by(later_corrections)):
            self._notices[number] = (
                f"Both copies corrected entry {number}, and the version in {merge.name} now stands. "
                f"To go back: undo {self._draft.n}"
            )
        elif incoming.stands and base.stands and not slot.stands:
            self._notices[number] = f"{merge.name} changed entry {number}, which is undone here and stays undone."
        has_same_name = local.stands and vars(slot.command).get("name") == vars(local.command).get("name")
        return slot if has_same_name else merge.with_unique_name(slot)

    def _has_concurrent_undo(self, slot: Slot) -> bool:
        """Return whether the journal has an unreversed undo of `slot` that the source lacked at this correction."""
        numbers, undos = self._merge.numbers, set[int]()
        for correction in map(self._history.get_entry, self._history.list_correcting_entries(slot)):
            assert isinstance(correction, Correction)
            if any(version.n == slot.n and not version.stands for version in correction.after):
                was_active = any(version.n == slot.n and version.stands for version in correction.before)
                undos |= {correction.n} if was_active and correction.n > numbers.common_head else set()
            else:
                undos.clear()
        return bool(undos and undos - {local for source, local in numbers.items() if source < self._entry.n})

    def _is_reversed_by(self, later_corrections: Sequence[int]) -> bool:
        """Return whether the last of the source's `later_corrections` reverses this correction."""
        last = self._merge.source.get_entry(later_corrections[-1]) if later_corrections else None
        return isinstance(last, Correction) and last.reverses == self._entry.n

    def _propagate_slots(self, slots: dict[int, Slot], cascade: bool) -> Correction:
        """Return the correction that applies `slots`, with its consequences.

        With `cascade`, a refused slot falls back to its local version, and is undone if that is refused too.
        """
        merge, slots = self._merge, slots.copy()
        options = merge.options._replace(cascade=cascade, dice_for=self._select_needed_dice(slots))
        while True:
            try:
                correction = self._run_propagation(slots, options)
                check_no_disclosure(merge, self._entry, {slot.n: slot for slot in correction.after})
            except Conflict as conflict:
                number, previous_slots = conflict.entry, slots.copy()
                if isinstance(conflict, DisclosureConflict):
                    slots |= self._local_slots
                elif number in slots:
                    local = self._local_slots[number]
                    slots[number] = local._replace(stands=False) if slots[number] == local else local
                if not cascade or slots == previous_slots or number in options.dice_for:
                    raise
                self._notices[number] = f"The change to entry {number} in {merge.name} is left out. {conflict.cause}"
            else:
                for number in options.dice_for:
                    del merge.unused_dice[number]
                return correction

    def _select_needed_dice(self, slots: dict[int, Slot]) -> dict[int, Faces]:
        """Return the part of `--dice-for` that the correction of `slots` needs. Other entries may need the rest."""
        unused_dice, dice_for = self._merge.unused_dice, dict[int, Faces]()
        while any(number <= self._draft.n for number in unused_dice.keys() - dice_for.keys()):
            try:
                self._run_propagation(slots, MergeOptions(keep=self._merge.options.keep, dice_for=dice_for))
            except Conflict as conflict:
                if conflict.missing and conflict.entry in unused_dice.keys() - dice_for.keys():
                    dice_for[conflict.entry] = unused_dice[conflict.entry]
                    continue
            break
        return dice_for

    def _run_propagation(self, slots: dict[int, Slot], options: MergeOptions) -> Correction:
        """Return the draft completed by the propagation of `slots`, under `options` instead of its command's."""
        journal = self._merge.journal
        command = Undo.model_validate(options._asdict() | {"dice_for": tuple(options.dice_for.items())})
        draft, edits = self._draft._replace(command=command), [*map(SlotEdit, slots.values())]
        return propagate_correction(self._history, draft, edits, journal.roller)

    def _add_conflict_context(self, conflict: Conflict) -> Conflict:
        """Return `conflict`, with the source's entry in its cause and the options of a merge in its hints."""
        subject = f"Entry {self._entry.n} of {self._merge.name} ({self._entry.command.verb})"
        conflict.cause = f"{subject} cannot be applied here. {conflict.cause}"
        label = "To undo it too" if conflict.can_cascade else "To leave out that change"
        hints = suggest_merge_options(conflict.entry, bool(conflict.missing), conflict.can_keep, label)
        conflict.hints = (*(conflict.hints if isinstance(conflict, DisclosureConflict) else ()), *hints)
        conflict.can_cascade = True
        return conflict
