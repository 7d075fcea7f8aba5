"""Finds the characters whose seat token from release 0.2.0 is safe to keep. Such a token signs only an id."""

from contextlib import suppress

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.copies.other_copy import open_other_copy
from campaign_journal.journals.fingerprints import get_added_name, has_original_name
from campaign_journal.journals.storage.migrations import find_entries_newer_than_upgrade
from campaign_journal.journals.storage.sqlite_files import find_replaced_paths
from campaign_journal.journals.storage.stored_history import StoredHistory


def list_legacy_seat_ids(journal: Journal, history: StoredHistory) -> list[int]:
    """Return the ids of the characters in `history` whose token is not known to have been issued for someone else."""
    character_ids = history.state.characters
    excluded_ids = find_entries_newer_than_upgrade(journal.store, character_ids) | _find_reused_ids(journal, history)
    return [
        character_id
        for character_id in character_ids
        if character_id not in excluded_ids and has_original_name(history, character_id)
    ]


def _find_reused_ids(journal: Journal, history: StoredHistory) -> set[int]:
    """Return the ids in `history` that another character has in a copy that `restore` saved beside `journal`.

    A restore leaves no trace in the entries, so those copies are the only record of it.
    """
    reused_ids: set[int] = set()
    for path in find_replaced_paths(journal.store.path) if journal.store.path else ():
        with suppress(JournalError), open_other_copy(path, path.name) as copy:
            if copy.read_entry_hash(1) == history.read_entry_hash(1):
                reused_ids.update(
                    character_id
                    for character_id in history.state.characters
                    if character_id <= copy.head
                    and get_added_name(copy.get_slot(character_id))
                    not in ("", get_added_name(history.get_slot(character_id)))
                )
    return reused_ids
