"""Fingerprints that distinguish the characters who have had the same id.

A character's id is the number of the entry that added them. A restore or an `amend` can give it to someone else.
"""

from hashlib import sha256

from campaign_journal.domain.corrections.history import Entry, Slot
from campaign_journal.domain.events import CharacterAdded
from campaign_journal.domain.text import normalize_name

from .storage.stored_history import StoredHistory


def get_added_name(entry: Entry | None) -> str:
    """Return the normalized name of the character that `entry` adds, or "" if it adds none."""
    events = entry.events if isinstance(entry, Slot) else ()
    return next((normalize_name(event.name) for event in events if isinstance(event, CharacterAdded)), "")


def compute_fingerprint(history: StoredHistory, character_id: int) -> str:
    """Return a digest of the chain hash of entry `character_id` and of the name that it now adds.

    A later `rename`, or an `amend` of the starting values, leaves the result unchanged.
    """
    name = get_added_name(history.get_slot(character_id))
    return sha256(f"{history.read_entry_hash(character_id)} {name!a}".encode()).hexdigest()[:32]


def has_original_name(history: StoredHistory, character_id: int) -> bool:
    """Return whether entry `character_id` has added a character of the same name ever since it was written."""
    entry = history.get_entry(character_id)
    versions = [entry] if isinstance(entry, Slot) else []
    for record in (entry, *map(history.get_entry, history.list_correcting_entries(entry))):
        if not isinstance(record, Slot):
            versions += [slot for slot in record.after if slot.n == character_id]
    return len({get_added_name(slot) for slot in versions} - {""}) == 1


class FingerprintCache:
    """Keeps fingerprints while the journal only gains entries of play, since computing one reads a whole block."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[int, str, str]] = {}  # By character id: head, head hash and fingerprint.

    def get_if_current(self, history: StoredHistory, character_id: int) -> str | None:
        """Return the fingerprint if it was last checked against `history`, otherwise None. It does no I/O."""
        _, head_hash, fingerprint = self._entries.get(character_id, (0, "", ""))
        return fingerprint if head_hash == history.hash else None

    def load(self, history: StoredHistory, character_id: int) -> str:
        """Return the fingerprint of `character_id` in `history`. It may query the database."""
        head, head_hash, fingerprint = self._entries.get(character_id, (0, "", ""))
        if head_hash != history.hash:
            if (
                not 0 < head < history.head
                or history.read_entry_hash(head) != head_hash
                or history.list_corrections(head)
            ):
                fingerprint = compute_fingerprint(history, character_id)
            self._entries[character_id] = history.head, history.hash, fingerprint
        return fingerprint
