"""The database interface that eventsourcing lacks: one shared connection, and transactions that span many calls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import RLock, get_ident
from typing import Any, NamedTuple

from eventsourcing.persistence import InfrastructureFactory

from campaign_journal.domain.errors import StorageError

from .hash_chain import HASH_SLICE, INITIAL_HASH, extract_hash

CURRENT_FORMAT = 3
INDEX_FORMAT = 2  # The first format with today's tables. A journal of this format or later is read as it is.
READ_ATTEMPTS = 4
LOCK_TIMEOUT = 10  # Seconds that a writer waits for another which shows no activity.


class ConnectionLostError(StorageError):
    """The connection was lost. A write may have been committed, so look up its command id before retrying."""


class JournalLockedError(StorageError):
    """Another program holds a lock on the journal."""


class FileChangedError(StorageError):
    """A program that does not use SQLite's locks overwrote the file during a read transaction."""


def check_format(format_number: int, name: str) -> int:
    """Return `format_number`. Raise `StorageError`, naming the journal `name`, if this release cannot read it."""
    if format_number > CURRENT_FORMAT:
        raise StorageError(
            f"{name} has format {format_number}, from a newer release, and this one reads up to {CURRENT_FORMAT}. "
            "Upgrade campaign-journal."
        )
    return format_number


class OpenFile(NamedTuple):
    """A handle that keeps a journal file readable after another file is renamed over it."""

    file_id: tuple[int, int]  # The device and inode numbers.
    store: Store  # It takes no locks and caches pages, so it is valid only once the file is replaced.


class _ConnectionLock:
    """The context of `Store.lock_connection`. It is not a generator, since one write enters it about 30 times."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __enter__(self) -> None:
        self._store._lock.acquire()

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        try:
            if isinstance(error, self._store.driver_errors):
                raise self._store._translate_error(error) from None
        finally:
            self._store._lock.release()


class Store(ABC):
    """The connection to one journal's tables. All threads share it."""

    name: str  # Shown in messages, so it never includes a password.
    location: str  # With `campaign`, the arguments of `open` for another connection. It may include a password.
    campaign: str = ""
    path: Path | None = None
    open_file: OpenFile | None = None  # The file at `path` when it was last used.
    source_paths: Sequence[Path | None] = ()  # The input files whose permissions limit those of a new journal.
    table_prefix: str  # The tables are PREFIX_events, PREFIX_index, PREFIX_snapshots and PREFIX_pictures.
    factory: InfrastructureFactory[Any]  # Its recorders use our connection.
    driver_errors: tuple[type[Exception], ...]
    may_lose_replies = False  # Whether a commit can succeed without the caller learning of it.
    # A SQL condition: the `state` column contains the bytes of one parameter, which must not include `*`, `?` or `[`.
    state_contains_sql: str

    def __init__(self) -> None:
        self._lock = RLock()  # One connection serves every thread.
        self._writing_thread: int | None = None
        self.transaction_epoch = 0  # Increases when a transaction begins, or a write is rolled back.
        self._is_reading = False
        self._known_format = 0  # A lower bound of the stored format, which saves queries.

    @classmethod
    @abstractmethod
    def open(cls, location: str, campaign: str) -> Store:
        """Return the store of the existing journal at `location`."""

    @classmethod
    @abstractmethod
    def exists(cls, location: str, campaign: str) -> bool:
        """Return whether `location` has a file, or a campaign named `campaign`."""

    @classmethod
    @abstractmethod
    def create_empty(cls, location: str, campaign: str) -> AbstractContextManager[Store]:
        """Return a context that yields an empty store, and saves it at `location` if the block raises nothing."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def backup(self, target: Path, overwrite: bool) -> None:
        """Copy the journal to the file `target`, which must not exist unless `overwrite`."""

    @abstractmethod
    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Sequence[Any]]:
        """Execute `sql`, with `values` for its `?` placeholders, and return all result rows."""

    @abstractmethod
    def has_table(self, table: str) -> bool:
        """Return whether the database has a table named `table`."""

    @abstractmethod
    def create_picture_table(self) -> None:
        """Create the table PREFIX_pictures, with the columns `id` and `data`, in the open transaction."""

    @abstractmethod
    def _read_last_entry_prefix(self, upto: int, size: int) -> tuple[int, bytes] | None:
        """Return the number and the first `size` bytes of the last entry up to `upto`, or None if there is none.

        Only a prefix is read because a correction can be very large.
        """

    @abstractmethod
    def read_format(self) -> int:
        """Query the stored format number."""

    @abstractmethod
    def _read_transaction(self) -> AbstractContextManager[None]:
        """Return a context in which all statements see one committed version of the database."""

    @abstractmethod
    def _translate_error(self, error: Exception) -> StorageError:
        """Return a `StorageError` with the cause of `error`, one of `driver_errors`, and a hint."""

    @abstractmethod
    def _begin_transaction(self, wait: bool) -> None:
        """Begin a transaction that holds the journal's write lock. Unless `wait`, fail at once if the lock is taken."""

    @abstractmethod
    def _read_writer_activity(self) -> object:
        """Return a value that keeps changing while the holder of the write lock is working. It is never None."""

    @abstractmethod
    def _commit_transaction(self) -> None: ...

    @abstractmethod
    def _end_transaction(self, statements: Sequence[str]) -> None:
        """Execute `statements` to end a transaction or savepoint, unless an error has ended it already."""

    @property
    def in_transaction(self) -> bool:
        """Whether the current thread has a write transaction open."""
        return self._writing_thread == get_ident()

    def read_last_entry(self, upto: int = 2**62) -> tuple[int, str]:
        """Return the number and hash of the last entry up to `upto`, or 0 and `INITIAL_HASH` if there is none."""
        row = self._read_last_entry_prefix(upto, HASH_SLICE.stop)
        return (row[0], extract_hash(row[1])) if row else (0, INITIAL_HASH)

    def contains_entry(self, number: int, entry_hash: str) -> bool:
        """Return whether entry `number` has `entry_hash`, which by the hash chain identifies all earlier entries."""
        return self.read_last_entry(number) == (number, entry_hash)

    def read_fork_id(self) -> str:
        """Return the random id that `fork` gave this journal, or "" if it is not a fork."""
        return ""

    def has_old_format(self, required_format: int = CURRENT_FORMAT) -> bool:
        """Return whether the stored format is earlier than `required_format`."""
        with self._lock:
            if self._known_format < required_format:
                self._known_format = self.read_format()
            return self._known_format < required_format

    def read[T](self, fetch: Callable[[], T]) -> T:
        """Return the result of `fetch`, whose statements all see one version of the database.

        `fetch` must be short, because it delays writers. It must not write, and may be called more than once.
        """
        with self.lock_connection():
            if self._is_reading or self.in_transaction:
                return fetch()
            for _ in range(READ_ATTEMPTS - 1):
                self.transaction_epoch += 1
                with suppress(FileChangedError), self._read_transaction():
                    return fetch()
            self.transaction_epoch += 1
            with self._read_transaction():
                return fetch()

    def lock_connection(self) -> AbstractContextManager[None]:
        """Return a context that holds the connection's lock, and translates driver errors to `StorageError`."""
        return _ConnectionLock(self)

    @contextmanager
    def transaction(self, wait: bool = True, commit: bool = True) -> Iterator[None]:
        """Run the block in an exclusive write transaction, or in a savepoint if one is already open.

        Unless `wait`, fail at once if another writer has the lock. Unless `commit`, roll back at the end.
        """
        with self.lock_connection():
            outer_thread, is_committed = self._writing_thread, False
            try:
                self.execute("SAVEPOINT inner_write") if outer_thread else self._acquire_write_lock(wait)
                self._writing_thread = get_ident()
                self.transaction_epoch += not outer_thread
                yield
                if commit:
                    self.execute("RELEASE inner_write") if outer_thread else self._commit_transaction()
                    is_committed = True
            finally:
                self._writing_thread = outer_thread
                if not is_committed:
                    self.transaction_epoch += 1
                    self._known_format = 0  # The transaction may have upgraded the format.
                    self._end_transaction(
                        ["ROLLBACK TO inner_write", "RELEASE inner_write"] if outer_thread else ["ROLLBACK"]
                    )

    def _acquire_write_lock(self, wait: bool) -> None:
        """Begin a write transaction. If `wait`, fail only once the lock's holder is idle for `LOCK_TIMEOUT`."""
        activity = None
        while True:
            try:
                with self.lock_connection():
                    return self._begin_transaction(wait=activity is not None)
            except JournalLockedError:
                self._end_transaction(["ROLLBACK"])
                previous_activity, activity = activity, wait and self._read_writer_activity()
                if not wait or activity == previous_activity:
                    raise
