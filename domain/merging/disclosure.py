"""Checks that a merge shows the players no version of a secret that they could see in neither copy."""

from collections.abc import Mapping

from ..command import with_secrecy
from ..corrections.history import Entry, Slot, find_revealing_slot, is_hidden
from ..corrections.propagation import Conflict
from ..hints import CommandHint
from .context import MergeContext, require_slot


class DisclosureConflict(Conflict):
    """One copy revealed the secret `entry`, and the other changed it."""


def check_no_disclosure(merge: MergeContext, entry: Entry, revised: Mapping[int, Slot]) -> None:
    """Raise `DisclosureConflict` if the slots in `revised`, which the source's `entry` leads to, disclose a secret."""
    history, source = merge.journal.get_history(), None
    for slot in [entry] if isinstance(entry, Slot) else entry.before + entry.after:
        source_number = slot.revealed_entry or slot.n
        number = merge.numbers[source_number]
        local = history.get_slot(number) if number <= history.head else None
        if not (local and (local.secret or slot.secret or slot.revealed_entry)):
            continue
        merged = revised.get(number, local)
        if not merged.stands or is_hidden(history, merged, revised):
            continue
        source = source or merge.source.as_known_at(entry.n)
        incoming = require_slot(source, source_number)
        versions = (local, is_hidden(history, local)), (merge.renumber_slot(incoming), is_hidden(source, incoming))
        visible_contents = [_get_content(version) for version, hidden in versions if not hidden]
        if len(visible_contents) < len(versions) and _get_content(merged) not in visible_contents:
            reveal = find_revealing_slot(history, number)
            raise DisclosureConflict(
                f"One copy revealed entry {number} and the other changed it in secret, "
                "so the players would see text or dice that nobody revealed.",
                number,
                [CommandHint(f"undo {reveal.n}", "To hide it again, first")] if reveal else [],
            )


def _get_content(slot: Slot) -> object:
    """Return what the players would learn from `slot`: its command without the GM's options, and its faces."""
    command = with_secrecy(slot.with_kept(False).command, False).model_copy(update={"why": "", "force": False})
    return command, sorted(die.face for die in slot.dice + slot.spare)
