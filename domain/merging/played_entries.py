"""Decides another copy's entry of play as the next entry of this journal.

An entry that cannot stand as it was written is stored as undone, and a correction of this journal's own follows it.
The other copy applies that correction first when it merges this one, so both resolve the conflict in the same way.
"""

from ..corrections.history import Correction, Entry, Slot, check_reveal, find_revealing_slot
from ..corrections.propagation import Conflict
from ..corrections.stored_outcomes import redecide_slot, try_decide
from ..dice.faces import InvalidDiceError, MissingDiceError
from ..errors import Refusal
from ..verbs import Add, Amend, Rename, Undo
from ..verbs.topics import TopicCommand
from .context import MergeContext, suggest_merge_options
from .disclosure import check_no_disclosure


def merge_played_entry(merge: MergeContext, entry: Slot) -> list[Entry]:
    """Return the entries to append for the source's `entry`, and advance the journal's state if it is only one.

    Raise `Conflict` if the options of `merge` do not resolve a refusal.
    """
    slot = merge.renumber_slot(entry)
    inactive = slot._replace(stands=False)
    if not entry.stands:  # The source merged it from a third copy. Its next correction says what became of it.
        merge.deferred_bases[slot.n] = inactive
        return [inactive]
    if slot.revealed_entry and find_revealing_slot(merge.journal.get_history(), slot.revealed_entry):
        return [inactive, _build_undo(slot, "Both copies revealed it.")]
    renamed = merge.with_unique_name(slot)
    try:
        decided = _decide_slot(merge, renamed, entry)
    except Refusal as refusal:
        is_wrong_dice = isinstance(refusal, InvalidDiceError) and not isinstance(refusal, MissingDiceError)
        if is_wrong_dice and slot.n in merge.options.dice_for:
            raise Conflict(f"--dice-for {slot.n} does not fit. {refusal}", slot.n) from None
        if merge.list_later_corrections(entry, entry):  # Such as a typo, which only its final version need survive.
            merge.deferred_bases[slot.n] = inactive
            return [inactive]
        if not merge.options.cascade:
            raise _build_conflict(merge, entry, renamed, refusal) from None
        merge.undone_entries.add(slot.n)
        return [inactive, _build_undo(slot, f"It did not work in the merge. {refusal.cause}")]
    if renamed != slot:
        amend = Amend(entry=slot.n, line=merge.format_command(decided.command), why="Both copies used the name.")
        return [inactive, Correction(slot.n + 1, slot.at, slot.by, amend, None, (inactive,), (decided,), slot.n + 1)]
    decided.apply(merge.journal.state)
    return [decided]


def is_conflict_resolution(entry: Entry, previous: Entry) -> bool:
    """Return whether `entry` is the correction that a merge wrote for `previous`, the entry before it."""
    if isinstance(entry, Slot) or isinstance(previous, Correction) or previous.stands:
        return False
    command = previous.command
    if isinstance(command, Add | Rename) and entry.after[0].stands:
        return (
            entry.before == (previous,) and entry.after[0].command.model_copy(update={"name": command.name}) == command
        )
    return entry.after == (previous,)


def _decide_slot(merge: MergeContext, slot: Slot, entry: Slot) -> Slot:
    """Return `slot`, the renumbered `entry`, with its outcome after the last entry. It is kept only if needed."""
    journal = merge.journal
    if slot.revealed_entry:
        check_reveal(journal.get_history(), slot)
        check_no_disclosure(merge, entry, {slot.n: slot})
    if isinstance(slot.command, TopicCommand) and slot.command.discloses_secret_quest(journal.state):
        slot = slot._replace(command=slot.command.model_copy(update={"public": True}))  # It is public in the source.
    faces, roller = merge.unused_dice.pop(slot.n, ()), journal.roller if merge.options.roll_missing else None
    try:
        return redecide_slot(journal.ruleset.base, journal.state.copy(), slot.with_kept(False), faces, roller)
    except Refusal:
        if not (slot.is_kept or merge.options.keep):
            raise
    return redecide_slot(journal.ruleset.base, journal.state.copy(), slot.with_kept(True), faces, roller)


def _build_undo(slot: Slot, reason: str) -> Correction:
    """Return an `undo` of `slot`, for the entry that follows it. Reversing it decides the slot."""
    undo = Undo(entry=slot.n, why=reason)
    return Correction(slot.n + 1, slot.at, slot.by, undo, None, (slot,), (slot._replace(stands=False),), slot.n)


def _build_conflict(merge: MergeContext, entry: Slot, slot: Slot, refusal: Refusal) -> Conflict:
    """Return the error for the source's `entry`, whose renumbered `slot` got `refusal`."""
    journal, lacks_dice = merge.journal, isinstance(refusal, MissingDiceError)
    kept_outcome = try_decide(journal.ruleset.base, journal.state, slot.with_kept(True), roller=min)
    can_keep = not (slot.revealed_entry or lacks_dice or isinstance(kept_outcome, str))
    cause = f"Entry {entry.n} of {merge.name} ({entry.command.verb}) would not work as entry {slot.n} here."
    hints = suggest_merge_options(slot.n, lacks_dice, can_keep, "To bring it in as undone")
    return Conflict(f"{cause} {refusal.cause}", slot.n, hints, refusal, can_cascade=True, can_keep=can_keep)
