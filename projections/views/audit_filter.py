"""Filters the audit by entry, character or speaker, user and verb."""

from collections.abc import Iterable, Iterator

from campaign_journal.domain.corrections.history import Correction, Entry, Slot
from campaign_journal.domain.text import normalize_name

from ..visibility import VersionedHistory
from .log_filter import PersonFilter


def iter_correction_history(history: VersionedHistory, entry_number: int) -> Iterator[Entry]:
    """Yield entry `entry_number`, then each correction that edited it, decided it again or reversed one of these."""
    yield history.get_entry(entry_number)
    related = {entry_number}
    for correction in map(history.get_entry, history.list_corrections(entry_number)):
        assert isinstance(correction, Correction)
        reversed_entries = correction.reversed_entries
        if any(slot.n == entry_number for slot in correction.after) or any(map(related.__contains__, reversed_entries)):
            related.add(correction.n)
            yield correction


class AuditFilter:
    """Matches the entries of `history` that satisfy each of `who`, `user` and `verb` that is not None."""

    def __init__(self, history: VersionedHistory, who: str | None, user: str | None, verb: str | None) -> None:
        self._history, self._verb = history, verb
        self._user = None if user is None else normalize_name(user)
        self._person = None if who is None else PersonFilter(history.state, who)

    def matches_entry(self, entry: Entry) -> bool:
        """Return whether `entry` matches. A correction involves everyone in the slots that it changed."""
        # The person is matched first, because a match is what proves that a speaker of that name exists.
        if self._person and not any(map(self._person.matches_slot, self._iter_slot_versions(entry))):
            return False
        return self._verb in (None, entry.command.verb) and self._user in (None, normalize_name(entry.by))

    def check_person_exists[T](self, records: Iterable[T]) -> Iterator[T]:
        """Yield `records`. Then raise `Refusal` if `who` was neither a character nor a speaker in any entry."""
        yield from records
        if self._person and self._person.lookup_error:
            raise self._person.lookup_error

    def _iter_slot_versions(self, entry: Entry) -> Iterator[Slot]:
        """Yield the slot of a played `entry`, or the new and the replaced versions of the slots of a correction."""
        if isinstance(entry, Slot):
            yield entry
            return
        yield from entry.after
        previous_history = self._history.as_known_at(entry.n - 1)  # `entry.before` has no events.
        yield from filter(None, (previous_history.get_slot(slot.n) for slot in entry.before if slot.stands))
