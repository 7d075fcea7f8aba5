"""Finds which corrections are active, and the target of `redo` or of an `undo` without a number."""

from collections.abc import Iterator

from ..errors import Refusal
from ..hints import CommandHint, VerbHint
from ..text import normalize_name
from ..verbs import Amend, Insert, Redo, Undo
from .history import Correction, Entry, History, Slot


def iter_active_corrections_after(history: History, target: Correction) -> Iterator[Correction]:
    """Yield the active corrections after `target` that changed its slots, latest first.

    A correction is active unless an active correction reverses it.
    """
    reversed_entries, cancelled_from = set[int](), history.head + 1
    for entry_number in sorted(
        {
            entry_number
            for slot in target.before
            for entry_number in history.list_correcting_entries(slot)
            if entry_number > target.n
        },
        reverse=True,
    ):
        if (
            entry_number < cancelled_from
            and entry_number not in reversed_entries
            and isinstance(later := history.get_entry(entry_number), Correction)
        ):
            reversed_entries.update(later.reversed_entries)
            if (
                later.reverses
                and later.reverses > target.n
                and len(later.changed_entries | target.changed_entries) == 1
            ):
                cancelled_from = later.reverses  # The corrections in between cancel out, or this reversal was refused.
            yield later


def is_entry_active(history: History, entry: Entry) -> bool:
    """Return whether a played entry, an `amend` or an `insert` is part of the history. False for other entries."""
    if isinstance(entry, Correction) and isinstance(entry.command, Amend):
        slot = history.get_slot(entry.command.entry)
        return bool(slot and slot.stands) and all(
            entry.n not in correction.reversed_entries for correction in iter_active_corrections_after(history, entry)
        )
    slot = history.get_slot(entry.n) if isinstance(entry, Slot) or isinstance(entry.command, Insert) else None
    return bool(slot and slot.stands)


def find_undo_target(history: History, user: str) -> Entry:
    """Return the latest active entry. Raise `Refusal` if there is none, or if a seat or another user typed it."""
    for entry_number in history.iter_undo_candidates(_get_undo_search_start(history)):
        if is_entry_active(history, entry := history.get_entry(entry_number)):
            if entry.seat or normalize_name(entry.by) not in (
                "",
                normalize_name(user),
            ):  # An API caller may omit the user.
                author = f"{entry.by}, from a player's seat" if entry.seat else entry.by
                raise Refusal(
                    f"The last entry, {entry_number} ({entry.command.verb}), was typed by {author}.",
                    CommandHint(f"undo {entry_number}", "To take it back all the same"),
                )
            return entry
    raise Refusal("There is nothing left to undo: entry 1, which starts the campaign, always stands.")


def _get_undo_search_start(history: History) -> int:
    """Return the entry number at which `find_undo_target` starts, skipping entries that earlier undos searched."""
    last = history.get_entry(history.head)
    if isinstance(last, Correction) and last.latest and isinstance(last.command, Redo):
        last = history.get_entry(last.target)
    return last.target if isinstance(last, Correction) and last.latest else history.head


def find_redo_target(history: History) -> Correction:
    """Return the latest unreversed undo among the final run of undos and redos. Raise `Refusal` if there is none."""
    reversed_entries = set()
    entry = history.get_entry(history.head)
    while isinstance(entry, Correction) and isinstance(entry.command, Undo | Redo):
        if entry.n not in reversed_entries:
            if isinstance(entry.command, Undo):
                return entry
            reversed_entries.add(entry.target)
        # The entries between a redo and the undo that it reverses cancel out, so skip them.
        entry = history.get_entry(entry.target - 1 if entry.latest and isinstance(entry.command, Redo) else entry.n - 1)
    raise Refusal(
        "There is nothing to redo: redo works only straight after undo.",
        VerbHint("To reverse an earlier undo, find its number in audit: undo N", ["audit"]),
    )
