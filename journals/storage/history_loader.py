"""The latest history of an open journal, and the transaction in which it is extended."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.errors import StorageError

from .application import CampaignApplication
from .divergence import DivergenceGuard
from .history_reader import HistoryReader
from .store import INDEX_FORMAT
from .stored_history import StoredHistory


class HistoryLoader:
    """Caches the latest history of `application`, and follows its journal through upgrades and replaced files."""

    def __init__(self, application: CampaignApplication) -> None:
        self._application, self._store = application, application.store
        self._guard = DivergenceGuard(application, self._store.path) if self._store.path else None
        self.cached_history: StoredHistory | None = None  # A writer sets it, so that its entries are not read back.
        self.written_row: StoredEvent | None = None  # The last row of the open transaction, if its writer gives it.

    def load_latest(self) -> StoredHistory:
        """Return the history as of now, including what other processes have written."""
        with (
            self._store.lock_connection()
        ):  # Otherwise a thread that waited for a writer would discard the writer's history.
            history = self.cached_history
            if not (history and self._is_current(history)):
                history = self.cached_history = self._load_history()
            return history

    @contextmanager
    def write_transaction(self, commit: bool = True) -> Iterator[None]:
        """Upgrade the journal if its format is old, and open a write transaction. Roll it back unless `commit`."""
        with self._store.lock_connection():
            self._upgrade_old_format()  # In its own transaction, since the block may be rolled back.
            try:
                with self._store.transaction(commit=commit):
                    self._upgrade_old_format()  # A backup of an old format may have been restored meanwhile.
                    yield
                if commit and self.cached_history:
                    self._notify_guard(self.cached_history.reader, self.written_row)
            finally:
                self.written_row = None

    def close(self) -> None:
        """Save any entries that a replacement of the file has dropped, and release the cached history."""
        with self._store.lock_connection():
            if self._guard:
                with suppress(StorageError):  # The file is missing, damaged or closed already.
                    self._guard.observe_history(HistoryReader.open_at_head(self._application))
                self._guard.close()
            self.cached_history = None

    def _upgrade_old_format(self) -> None:
        if self._store.has_old_format():
            from .migrations import upgrade_journal

            upgrade_journal(self._application)

    def _is_current(self, history: StoredHistory) -> bool:
        """Return whether `history` ends at the stored head, and reads no temporary copy that is now unnecessary."""
        reads_in_place = history.reader.source is self._application
        return (history.head, history.hash) == self._store.read_last_entry() and (
            reads_in_place or self._store.has_old_format(INDEX_FORMAT)
        )

    def _load_history(self) -> StoredHistory:
        reader = HistoryReader.open_at_head(self._application)
        self._notify_guard(reader)
        first_hash = self._application.first_hash
        if first_hash and not reader.read(lambda source: source.store.contains_entry(1, first_hash), needs_index=False):
            raise StorageError(f"{self._store.name} was replaced by another campaign's journal. Open it again.")
        if self._store.has_old_format(INDEX_FORMAT):
            with suppress(StorageError):  # It is read-only, on a full disk, or open in an earlier release.
                self._upgrade_old_format()
            reader.read(lambda source: None)  # If it is still old, this makes an upgraded copy.
        return StoredHistory(self._application, reader.head, reader.hash, reader=reader)

    def _notify_guard(self, reader: HistoryReader, last_row: StoredEvent | None = None) -> None:
        if self._guard and not self._store.in_transaction:
            self._guard.observe_history(reader, last_row)
