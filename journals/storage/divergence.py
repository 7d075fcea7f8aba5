"""Saving the entries that a journal loses when another program, such as a sync client, replaces its file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from itertools import chain
from pathlib import Path

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.errors import JournalError, StorageError

from ..filesystem.atomic_writes import write_atomically
from ..filesystem.paths import quote_path
from .application import CampaignApplication
from .hash_chain import format_jsonl_line, is_chain_link
from .history_reader import HistoryReader
from .picture_transfer import format_jsonl_lines
from .pictures import find_picture_ids
from .sqlite import SQLiteStore
from .sqlite_files import choose_replaced_path
from .warning_log import log_warning

MAX_ENTRIES_PER_TRANSACTION = 10  # More new entries are copied in several reads, so that writers do not wait.
INCOMPLETE_EXPORT_HINT = (
    "That file lacks the earlier entries. If the sync client kept a conflicted copy or an earlier version: merge FILE"
)


class DivergenceGuard:
    """Follows the history of an open journal file, and saves it beside the file if a replacement lacks part of it.

    A file that is renamed over stays readable, and is saved whole. One that is overwritten in place does not, so the
    guard also copies each new entry to a temporary database.
    """

    def __init__(self, application: CampaignApplication, path: Path) -> None:
        self._application, self._path = application, path
        self._latest_reader = HistoryReader.open_at_head(application)
        self._base_entry = (
            self._latest_reader.head,
            self._latest_reader.hash,
        )  # The entry that the first copied entry follows.
        self._copy_store: SQLiteStore | None = None

    def observe_history(self, current: HistoryReader, last_row: StoredEvent | None = None) -> None:
        """Take `current` as the committed history. A failure is logged, and the next call tries again.

        `last_row` is its last row, if this process has just written it. That usually saves reading the journal.
        """
        try:
            if last_row and self._is_next_row(last_row) and not find_picture_ids(last_row):
                self._save_page(last_row.originator_version, [format_jsonl_line(last_row)])
                is_continued = True
            elif 0 < current.head - self._latest_reader.head <= MAX_ENTRIES_PER_TRANSACTION:
                is_continued = current.read(lambda _: self._follow_history(current), needs_index=False)
            else:
                is_continued = self._follow_history(current)
            if not is_continued:
                self._save_lost_entries(current)
                self.close()
                self._base_entry = (current.head, current.hash)
            self._latest_reader = current
        except JournalError as error:
            log_warning("Cannot keep a safety copy of the entries of %s: %s", self._application.store.name, error)

    def close(self) -> None:
        """Discard the copied entries."""
        if self._copy_store:
            self._copy_store.close()
            self._copy_store = None

    def _is_next_row(self, row: StoredEvent) -> bool:
        """Return whether `row` directly follows the entries observed so far, in the same file."""
        latest = self._latest_reader
        return is_chain_link(row, latest.head + 1, latest.hash) and not latest.get_replaced_store()

    def _follow_history(self, current: HistoryReader) -> bool:
        """Return whether `current` has every entry observed so far. If so, copy its new entries."""
        if self._has_lost_entries(current):
            return False
        if current.head > self._latest_reader.head:
            self._copy_new_entries(current)
        return True

    def _has_lost_entries(self, current: HistoryReader) -> bool:
        if replaced_store := self._latest_reader.get_replaced_store():
            last_entry = replaced_store.read_last_entry()  # Other processes may have appended since the last call.
            if not _contains_entry(current, *last_entry):
                self._latest_reader = copy(self._latest_reader)  # Readers share the original.
                self._latest_reader.head, self._latest_reader.hash = last_entry
                return True
        return not _contains_entry(current, self._latest_reader.head, self._latest_reader.hash)

    def _copy_new_entries(self, current: HistoryReader) -> None:
        for page in current.iter_pages(after=self._latest_reader.head):
            self._save_page(page[0].originator_version, format_jsonl_lines(current, page))

    def _save_page(self, first_entry: int, lines: Iterable[str]) -> None:
        """Store the JSONL `lines` of the entries from `first_entry` onwards in the temporary database."""
        if self._copy_store is None:
            self._copy_store = SQLiteStore("The temporary directory", None)
            self._copy_store.execute("CREATE TABLE pages (first_entry INTEGER PRIMARY KEY, jsonl)")
        # A retry after a failure replaces the same pages, so no transaction is needed.
        self._copy_store.execute("REPLACE INTO pages VALUES (?, ?)", [first_entry, "".join(lines)])

    def _save_lost_entries(self, current: HistoryReader) -> None:
        path, source = Path(os.path.realpath(self._path)), None
        with suppress(StorageError):
            source = self._latest_reader.read(lambda source: source.store, needs_index=False)
        if source and source.path:
            return  # `restore` or another process has saved the history and reported its path.
        if source:
            source.backup(target := choose_replaced_path(path), overwrite=False)
        elif self._copy_store:
            self._write_export(target := choose_replaced_path(path.with_suffix(".jsonl")), self._copy_store, current)
        else:
            return
        is_complete = source or _contains_entry(current, *self._base_entry)
        log_warning(
            "%s was replaced by a copy that lacks some of its entries. They are kept in %s\n%s",
            *(self._application.store.name, target),
            f"To bring them back: merge {quote_path(target)}" if is_complete else INCOMPLETE_EXPORT_HINT,
        )

    def _write_export(self, target: Path, copied: SQLiteStore, current: HistoryReader) -> None:
        """Write the `copied` entries to `target`, after all earlier entries if `current` still has those."""
        earlier_rows = current.iter_rows() if _contains_entry(current, *self._base_entry) else ()
        earlier_lines = format_jsonl_lines(
            current, (row for row in earlier_rows if row.originator_version <= self._base_entry[0])
        )
        with (
            copied.cursor() as cursor,
            write_atomically(target, overwrite=False, private=True) as temporary_path,
            temporary_path.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(chain(earlier_lines, (row[0] for row in cursor.execute("SELECT jsonl FROM pages"))))


def _contains_entry(history: HistoryReader, number: int, entry_hash: str) -> bool:
    """Return whether entry `number` of `history` has `entry_hash`."""
    if number >= history.head:
        return (number, entry_hash) == (history.head, history.hash)
    return history.read(lambda source: source.store.contains_entry(number, entry_hash), needs_index=False)
