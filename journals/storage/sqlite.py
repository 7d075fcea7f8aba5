"""A journal in one SQLite file, which users copy, mail and sync like any document.

It uses a rollback journal instead of WAL, so that it is a single file between writes. The connection is reopened
whenever the file at the path has changed, since SQLite can miss a replacement. Closing a descriptor of the file outside
SQLite would release this process's locks, so no other code may open and close it.
"""

import errno
import os
import random
import sqlite3
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, override
from urllib.parse import quote

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore, SQLiteFactory

from campaign_journal.domain.errors import Refusal, StorageError

from ..filesystem.atomic_writes import write_atomically
from ..filesystem.paths import SIDECAR_SUFFIXES
from .hash_chain import ENTRIES_STREAM
from .sqlite_files import (
    FileVersion,
    check_no_foreign_rollback_journal,
    check_no_foreign_wal,
    check_no_sidecar_file,
    has_sidecar_file,
    is_writable,
    read_file_version,
    read_rollback_journal_version,
    touch_rollback_journal,
)
from .store import CURRENT_FORMAT, LOCK_TIMEOUT, FileChangedError, JournalLockedError, OpenFile, Store, check_format

APPLICATION_ID = 0x434A4E4C  # "CJNL"
WAL_TIMEOUT = 2  # Seconds to wait for other programs to close a file that is in WAL mode.
DURABILITY_PRAGMAS = (
    "synchronous=EXTRA",  # Deleting the rollback journal is the commit, so its directory is synced too.
    "fullfsync=ON",  # On macOS, a plain fsync leaves the data in the drive's cache.
)
NO_LOCKS_VFS = "win32-none" if os.name == "nt" else "unix-none"
CACHE_SPILL_PAGES = 16_000  # A long write buffers 64 MB in memory before it begins to block readers.

_REPLACED_MESSAGE = (
    "was replaced or removed while this was being written, so it is not there. Look at log, and try again"
)
_ERROR_MESSAGES = {
    sqlite3.SQLITE_READONLY_DBMOVED: _REPLACED_MESSAGE,
    sqlite3.SQLITE_READONLY_ROLLBACK: "has an interrupted write. To roll it back, make it writable and open it with -j",
    sqlite3.SQLITE_BUSY: "is locked by another program that is using it. Try again when that is done",
    sqlite3.SQLITE_NOTADB: "is not a campaign journal. Check the name. For a script or an export: replay FILE",
    sqlite3.SQLITE_CORRUPT: "is damaged or cut short. Go back to a sound backup with: restore BACKUP",
    sqlite3.SQLITE_READONLY: "is read-only, or its directory is. Make both writable, or work on a backup",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Nothing was written: free some space and try again",
    sqlite3.SQLITE_IOERR: "met a disk error; the disk may be full. Nothing was written: check it and try again",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that you may read and write it, and its directory",
}


class _SharedConnectionDatastore(SQLiteDatastore):
    """Gives the recorders the store's connection, instead of a pool with one transaction for each call."""

    def __init__(self, store: SQLiteStore) -> None:
        super().__init__(store.name, originator_id_type="text")
        self.store = store

    @override
    def transaction(self, *, commit: bool) -> Any:
        return self.store.cursor()


class _Factory(SQLiteFactory):
    aggregate_recorder_class = SQLiteApplicationRecorder  # Its table has rowids, which suits long rows.

    def __init__(self, store: SQLiteStore) -> None:
        super().__init__({self.SQLITE_DBNAME: store.name, self.CREATE_TABLE: "no"})
        self.datastore = _SharedConnectionDatastore(store)


def build_file_uri(path: os.PathLike[str]) -> str:
    """Return the SQLite URI of `path`. Slashes are escaped too, so that a UNC path is not parsed as a host."""
    return f"file:{quote(os.fsencode(path), safe='')}"


class SQLiteStore(Store):
    table_prefix = "stored"
    driver_errors = (sqlite3.Error,)
    state_contains_sql = "CAST(state AS TEXT) GLOB '*' || ? || '*'"  # It is faster than `instr`.

    def __init__(self, name: str, path: Path | None, read_only: bool = False) -> None:
        """`name` appears in messages. If `path` is None, use a temporary database, which SQLite always deletes.

        With `read_only`, the file is never changed and gets no sidecar file.
        """
        super().__init__()
        self.name, self.path, self._is_read_only = name, path, read_only
        self.location = os.fspath(path or "")
        self.factory = _Factory(self)
        self._connection: sqlite3.Connection | None = None
        self._file_version: FileVersion | None = None
        self._next_signal_time = 0.0  # On the monotonic clock, while a write transaction is open.
        self._in_wal_mode = self._closed = self._is_private = False

    @classmethod
    @override
    def exists(cls, location: str, campaign: str) -> bool:
        return os.path.lexists(location)

    @classmethod
    @override
    def open(cls, location: str, campaign: str) -> SQLiteStore:
        return cls(location, Path(location).absolute())

    @classmethod
    def create_temporary(cls, name: str = "The new journal", private: bool = False) -> SQLiteStore:
        """Return a temporary store with empty tables. If `private`, only the owner can read its backups."""
        store = cls(name, None)
        store._is_private = private
        store.create_tables()
        return store

    @classmethod
    @contextmanager
    @override
    def create_empty(cls, location: str, campaign: str) -> Iterator[SQLiteStore]:
        if cls.exists(location, campaign):
            raise Refusal(f"{location} already exists, and is never overwritten. Name another file with -j.")
        with closing(cls.create_temporary(location)) as store:
            yield store
            store.backup(Path(location), overwrite=False)

    def create_tables(self) -> None:
        self.execute(f"PRAGMA application_id={APPLICATION_ID}")
        self.execute(f"PRAGMA user_version={CURRENT_FORMAT}")
        for table in ("events", "index", "snapshots"):
            SQLiteApplicationRecorder(_SharedConnectionDatastore(self), f"{self.table_prefix}_{table}").create_table()

    def write_fork_id(self, fork_id: str) -> None:
        """Store `fork_id` outside the hash chain, so that a fork has the same entries as its parent."""
        self.execute("CREATE TABLE fork AS SELECT ? AS id", [fork_id])

    @override
    def read_fork_id(self) -> str:
        return str(self.execute("SELECT max(id) FROM fork")[0][0]) if self.has_table("fork") else ""

    @override
    def has_table(self, table: str) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]))

    @override
    def create_picture_table(self) -> None:
        self.execute("CREATE TABLE stored_pictures (id TEXT PRIMARY KEY, data BLOB)")

    @override
    def backup(self, target: Path, overwrite: bool) -> None:
        for suffix in SIDECAR_SUFFIXES:
            check_no_sidecar_file(target, suffix)
        with write_atomically(
            target, overwrite, source_paths=[self.path] if self.path else self.source_paths, private=self._is_private
        ) as temporary_path:
            self.copy_to(temporary_path)

    def copy_to(self, target: Path) -> None:
        """Copy the database into `target`, an empty file. Raise `OSError` if the disk of `target` is full."""
        with self.cursor() as cursor:
            try:
                cursor.execute("VACUUM INTO ?", [build_file_uri(target)])
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):  # The copy's disk.
                    raise OSError(errno.ENOSPC, str(error)) from None
                raise

    @contextmanager
    def overwrite_on_exit(self, source: SQLiteStore) -> Iterator[None]:
        """Lock out other programs until the store is closed, and copy `source` over it if the block raises nothing."""
        with self.transaction():
            self.execute("PRAGMA locking_mode=EXCLUSIVE")  # The lock outlasts the transaction.
            self.execute(f"PRAGMA application_id={APPLICATION_ID}")  # A write, so that it keeps out readers too.
        with self.cursor() as target_cursor:
            yield
            with source.cursor() as source_cursor:
                source_cursor.connection.backup(target_cursor.connection)

    @override
    def close(self) -> None:
        with self.lock_connection():
            self._closed = True
            self._close_connection()
            if self.open_file:
                self.open_file.store.close()

    @contextmanager
    def cursor(self, for_writing: bool = False) -> Iterator[sqlite3.Cursor]:
        """Lock the connection and yield a cursor. Reconnect first if the file at `path` has changed."""
        with self.lock_connection():
            if self._connection is None or (
                not self._is_reading and read_file_version(self.path) != self._file_version
            ):
                if self.in_transaction:  # We hold the write lock, so no program that uses SQLite did this.
                    raise StorageError(f"{self.name} {_REPLACED_MESSAGE}.")
                self._close_connection()
                self._file_version, self._known_format = read_file_version(self.path), 0
                self._connection = self._open_connection(for_writing)
                self._hold_file_open()
            cursor = self._connection.cursor()
            try:
                yield cursor
                if self.in_transaction:
                    self._signal_activity(self._connection)
            finally:
                cursor.close()  # A cursor that failed would keep the file open after its connection closed.
                if self.in_transaction:
                    self._refresh_file_version()
                elif self._in_wal_mode and not self._connection.in_transaction:
                    self._close_connection()  # An open connection would stop other programs from leaving WAL mode.

    def _signal_activity(self, connection: sqlite3.Connection) -> None:
        """Show waiting writers that a long transaction is not idle, by touching its rollback journal."""
        if self.path and time.monotonic() > self._next_signal_time and connection.in_transaction:
            self._next_signal_time = time.monotonic() + LOCK_TIMEOUT / 10
            connection.execute(f"PRAGMA application_id={APPLICATION_ID}")  # A write, so that the file exists.
            touch_rollback_journal(self.path)

    @override
    def _read_writer_activity(self) -> object:
        return read_file_version(self.path), self.path and read_rollback_journal_version(self.path)

    def _hold_file_open(self) -> None:
        """Point `open_file` at the file that is now at `path`. The previous handle closes with its last reader."""
        if (
            self.path
            and self._file_version
            and not (self.open_file and self.open_file.file_id == self._file_version.file_id)
        ):
            store = SQLiteStore(self.name, None)
            # An ordinary connection would apply the next file's rollback journal to this one.
            store._connection = _connect_to_uri(f"{build_file_uri(self.path)}?mode=ro&immutable=1")
            store._is_private = True  # The permissions of a replaced file are unknown, so its copies are private.
            weakref.finalize(store, store._connection.close)
            self.open_file = OpenFile(self._file_version.file_id, store)

    @contextmanager
    @override
    def _read_transaction(self) -> Iterator[None]:
        with self.cursor() as cursor:
            cursor.execute("BEGIN")
            locked_version, self._is_reading = None, True
            try:
                self._known_format = _execute_pragma(cursor.connection, "user_version")  # This takes the shared lock.
                locked_version = read_file_version(self.path)
                yield
            finally:
                version, self._is_reading = read_file_version(self.path), False
                self._end_transaction(["ROLLBACK"])
                if (
                    version
                    and locked_version
                    and version.file_id == locked_version.file_id
                    and version != locked_version
                ):
                    raise FileChangedError(f"{self.name} is being overwritten. Try again when that is done.")

    def _refresh_file_version(self) -> None:
        """Record the file's current version, unless the file was replaced, so that a write causes no reconnection."""
        version = read_file_version(self.path)
        if version and self._file_version and version.file_id == self._file_version.file_id:
            self._file_version = version

    def _close_connection(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open_connection(self, for_writing: bool) -> sqlite3.Connection:
        if self._closed:
            raise StorageError(f"{self.name} is closed. Open it again, and read long views while it is open.")
        if not (path := self.path):
            return _connect_to_uri("")
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib would raise for an inaccessible directory)
            raise StorageError(
                f'There is no journal at {self.name}. Name yours with -j, or start one: new "TITLE" --rules murdham'
            )
        check_no_foreign_rollback_journal(path)
        check_no_foreign_wal(path)
        if _is_format_1(path):
            return self._connect_to_format_1(path, for_writing)
        check_no_sidecar_file(path, "-wal")
        return self._connect_to_journal(path, "mode=ro" if self._is_read_only else "mode=rw")

    def _connect_to_format_1(self, path: Path, for_writing: bool) -> sqlite3.Connection:
        """Connect to the format 1 journal at `path`.

        Even a read in WAL mode creates sidecar files. If permissions or disk space prevent that, read without locks.
        """
        if not self._is_read_only and (
            is_writable(path) or any(has_sidecar_file(path, suffix) for suffix in ("-journal", "-shm"))
        ):
            try:
                return self._connect_to_journal(path, "mode=rw")
            except sqlite3.OperationalError as error:
                if for_writing or error.sqlite_errorcode == sqlite3.SQLITE_BUSY or has_sidecar_file(path, "-journal"):
                    raise
        if has_sidecar_file(path, "-wal"):  # In this mode, the WAL's index is kept in memory.
            connection = self._connect_to_journal(path, f"mode=ro&vfs={NO_LOCKS_VFS}", "locking_mode=EXCLUSIVE")
        else:
            connection = self._connect_to_journal(path, "mode=ro&immutable=1")
        self._in_wal_mode = True
        return connection

    def _connect_to_journal(
        self, path: Path, options: str, first_pragma: str = "locking_mode=NORMAL"
    ) -> sqlite3.Connection:
        """Connect to `path` with the URI `options`, and check that it is a complete journal of a supported format."""
        connection = _connect_to_uri(f"{build_file_uri(path)}?{options}")
        try:
            _execute_pragma(connection, first_pragma)
            if _execute_pragma(connection, "application_id") != APPLICATION_ID:
                raise StorageError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_NOTADB]}")
            check_format(_execute_pragma(connection, "user_version"), self.name)
            self._in_wal_mode = _execute_pragma(connection, "journal_mode") == "wal"
            if (
                self._file_version
                and self._file_version.size % _execute_pragma(connection, "page_size")
                and read_file_version(path) == self._file_version
            ):
                # SQLite would fill the last page with zeros, and go on.
                raise StorageError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_CORRUPT]}")
            for setting in (*DURABILITY_PRAGMAS, f"cache_spill={CACHE_SPILL_PAGES}"):
                connection.execute(f"PRAGMA {setting}")
        except UnicodeDecodeError:  # SQLite's own error message quotes a corrupt schema.
            connection.close()
            raise StorageError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_CORRUPT]}") from None
        except BaseException:
            connection.close()
            raise
        return connection

    @override
    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Sequence[Any]]:
        with self.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()

    @override
    def _read_last_entry_prefix(self, upto: int, size: int) -> tuple[int, bytes] | None:
        sql = (
            "SELECT originator_version, rowid FROM stored_events WHERE originator_id = ? AND originator_version <= ? "
            "ORDER BY originator_version DESC LIMIT 1"
        )

        def read_prefix() -> tuple[int, bytes] | None:
            with self.cursor() as cursor:
                for n, rowid in cursor.execute(sql, [ENTRIES_STREAM, upto]).fetchall():
                    with cursor.connection.blobopen("stored_events", "state", rowid, readonly=True) as state:
                        return n, state.read(size)
            return None

        return self.read(read_prefix)

    @override
    def read_format(self) -> int:
        return int(self.execute("PRAGMA user_version")[0][0])

    @override
    def _translate_error(self, error: Exception) -> StorageError:
        code = getattr(error, "sqlite_errorcode", 0)
        cause = _ERROR_MESSAGES.get(code) or _ERROR_MESSAGES.get(code & 0xFF)
        error_type = JournalLockedError if code & 0xFF == sqlite3.SQLITE_BUSY else StorageError
        return error_type(f"{self.name} {cause or f'cannot be used ({error}). Check it with: verify'}")

    @override
    def _begin_transaction(self, wait: bool) -> None:
        if self._is_read_only or (
            self._in_wal_mode and self.path and self.path.exists() and not is_writable(self.path)
        ):
            raise StorageError(f"{self.name} {_ERROR_MESSAGES[sqlite3.SQLITE_READONLY]}")
        self._leave_wal_mode()
        with self.cursor() as cursor:
            cursor.execute(f"PRAGMA busy_timeout={LOCK_TIMEOUT * 1000 * wait}")
            try:
                cursor.execute("BEGIN IMMEDIATE")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={LOCK_TIMEOUT * 1000}")
            if read_file_version(self.path) != self._file_version:  # The lock's last holder has changed the file.
                self._known_format = 0
                self._refresh_file_version()
            self._next_signal_time = time.monotonic() + LOCK_TIMEOUT / 10

    def _leave_wal_mode(self) -> None:
        """Switch from WAL mode, which format 1 used, retrying until no other program has the file open."""
        deadline = time.monotonic() + WAL_TIMEOUT
        while True:
            with self.cursor(for_writing=True) as cursor:
                try:
                    if self._in_wal_mode:
                        cursor.execute("PRAGMA journal_mode=DELETE").fetchall()
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
            time.sleep(random.uniform(0, 0.05))

    @override
    def _commit_transaction(self) -> None:
        self.execute("COMMIT")
        version = read_file_version(self.path)
        if self._file_version and not (version and version.file_id == self._file_version.file_id):
            raise StorageError(f"{self.name} {_REPLACED_MESSAGE}.")

    @override
    def _end_transaction(self, statements: Sequence[str]) -> None:
        if self._connection and self._connection.in_transaction:
            for statement in statements:
                self._connection.execute(statement)


def _connect_to_uri(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, timeout=LOCK_TIMEOUT)
    connection.row_factory = sqlite3.Row
    return connection


def _execute_pragma(connection: sqlite3.Connection, name: str) -> Any:
    """Execute `PRAGMA name`, and return the first value of its result."""
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def is_sqlite_file(path: Path) -> bool:
    """Return whether `path` is a readable regular file with the header of a SQLite database, which may be damaged."""
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib would raise for an inaccessible directory)
        return False
    try:
        with closing(_connect_to_uri(f"{build_file_uri(path)}?mode=ro&immutable=1")) as connection:
            _execute_pragma(connection, "user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def _is_format_1(path: Path) -> bool:
    """Return whether `path`, read without its sidecar files, has format 1 or is unreadable (it may need its WAL)."""
    with suppress(sqlite3.Error), closing(_connect_to_uri(f"{build_file_uri(path)}?mode=ro&immutable=1")) as connection:
        return bool(_execute_pragma(connection, "user_version") <= 1)
    return True
