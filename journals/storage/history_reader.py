"""Reading one history through many short transactions, even if the journal is replaced between them."""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Self

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.errors import StorageError

from .application import CampaignApplication
from .pictures import Picture
from .sqlite import SQLiteStore
from .sqlite_files import find_replaced_paths, read_file_version
from .store import INDEX_FORMAT, Store


class HistoryReplacedError(StorageError):
    """The history that a read began on is no longer in the journal or in any saved copy of it."""


class HistoryReader:
    """Runs queries against the history that ends at entry `head` with `hash`. It holds no lock between queries.

    Each transaction checks that the database still has that entry. If not, the reader moves to the
    copy that `restore` kept, or to the replaced file, which it holds open.
    """

    def __init__(self, application: CampaignApplication, head: int, hash: str) -> None:
        self.head, self.hash = head, hash
        self.source = application  # Where the history was last found.
        self._application = application
        self._open_file = application.store.open_file
        self._last_match: tuple[Store, int] | None = None  # The store that had the history, and its epoch then.

    @classmethod
    def open_at_head(cls, application: CampaignApplication) -> Self:
        """Return a reader of the history that `application` has now."""
        return application.store.read(lambda: cls(application, *application.store.read_last_entry()))

    def read[T](self, query: Callable[[CampaignApplication], T], needs_index: bool = True) -> T:
        """Return `query(source)`, run in one transaction on a source that has this history.

        Unless `needs_index` is false, a source of a format without an index is first copied and upgraded.
        """
        first_error: StorageError | None = None
        for source in self._iter_sources():
            has_history = False

            def run_query(source: CampaignApplication = source) -> list[T]:
                nonlocal has_history
                has_history = self._has_history(source.store)
                lacks_index = needs_index and source.store.has_old_format(INDEX_FORMAT)
                return [query(source)] if has_history and not lacks_index else []

            try:
                results = source.store.read(run_query)
            except StorageError as error:
                if has_history:
                    raise
                first_error = first_error or error
                continue
            if has_history:
                self.source = source
                if results:
                    return results[0]
                from .migrations import create_upgraded_copy

                self.source = create_upgraded_copy(source, self.iter_pages())
                return self.read(query)
        raise first_error or HistoryReplacedError(
            f"{self._application.store.name} was replaced while it was being read, so the output is incomplete. "
            "Try again."
        )

    def _has_history(self, store: Store) -> bool:
        """Return whether the open transaction of `store` has this history. A match is cached for that transaction."""
        match = store, store.transaction_epoch
        if self._last_match == match or store.contains_entry(self.head, self.hash):
            self._last_match = match
        return self._last_match == match

    def read_first_row(self) -> StoredEvent:
        return self.read(CampaignApplication.read_first_row, needs_index=False)

    def list_picture_ids(self) -> set[str]:
        """Return the id of every stored picture, secret or not."""
        return self.read(lambda source: source.pictures.list_ids(), needs_index=False)

    def load_picture(self, picture_id: str) -> Picture | None:
        """Return the picture `picture_id`, secret or not, or None if it is missing or corrupt."""
        return self.read(lambda source: source.pictures.load_picture(picture_id), needs_index=False)

    def iter_pages(self, after: int = 0) -> Iterator[Sequence[StoredEvent]]:
        """Yield the rows that follow entry `after` in pages, without validating them."""
        while after < self.head:
            page = self.read(partial(CampaignApplication.read_page, after=after, upto=self.head), needs_index=False)
            yield page
            after = page[-1].originator_version

    def iter_rows(self, after: int = 0) -> Iterator[StoredEvent]:
        return chain.from_iterable(self.iter_pages(after))

    def get_replaced_store(self) -> Store | None:
        """Return the store of the file that this reader began on, if that file is no longer at the journal's path."""
        version = read_file_version(self._application.store.path)
        if self._open_file and not (version and version.file_id == self._open_file.file_id):
            return self._open_file.store
        return None

    def _iter_sources(self) -> Iterator[CampaignApplication]:
        """Yield each journal that may have the history, the most likely first."""
        application, last_source = self._application, self.source
        yield last_source
        if last_source is not application:
            yield application
        for path in find_replaced_paths(application.store.path) if application.store.path else ():
            store = SQLiteStore.open(os.fspath(path), "")
            source = CampaignApplication(store, application.load_game)
            close_store = weakref.finalize(self, store.close)
            yield source
            with suppress(StorageError):
                close_store()  # It does not have the history.
        if replaced_store := self.get_replaced_store():
            yield CampaignApplication(replaced_store, application.load_game)
