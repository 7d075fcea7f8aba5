"""Append-only lists of words that servers share: a key with its revocations, or the campaigns that a GM has started.

A record is a private file or, for PostgreSQL, a row that every server of the database reads.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import override

from campaign_journal.domain.errors import StorageError
from campaign_journal.journals.storage.store import Store

KEY_TABLE = "campaign_link_keys"
_CREATION_LOCK_KEY = 0x434A4B59
_IS_WRITABLE_SQL = "current_setting('transaction_read_only') = 'off'"


class KeyRecord(ABC):
    """A list of ASCII words, called lines. A missing record has none."""

    @abstractmethod
    def read_lines(self) -> tuple[str, ...]:
        """Return the stored lines."""

    @abstractmethod
    def create(self, lines: Iterable[str]) -> None:
        """Store `lines` unless the record has some already."""

    @abstractmethod
    def append_lines(self, lines: Iterable[str]) -> None:
        """Store `lines` after the existing ones, or raise `StorageError`."""

    @abstractmethod
    def delete(self) -> None:
        """Remove every line."""


class MemoryKeyRecord(KeyRecord):
    """A record that lasts until the process ends."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._lines = tuple(lines)

    @override
    def read_lines(self) -> tuple[str, ...]:
        return self._lines

    @override
    def create(self, lines: Iterable[str]) -> None:
        self._lines = self._lines or tuple(lines)

    @override
    def append_lines(self, lines: Iterable[str]) -> None:
        self._lines = (*self._lines, *lines)

    @override
    def delete(self) -> None:
        self._lines = ()


class FileKeyRecord(KeyRecord):
    """A record in the file `path`, which only its owner can read. `read_lines` and `create` may raise `OSError`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @override
    def read_lines(self) -> tuple[str, ...]:
        try:
            return tuple(self.path.read_text("ascii", "ignore").split())
        except FileNotFoundError:
            return ()

    @override
    def create(self, lines: Iterable[str]) -> None:
        # If two servers both write, the first line is the key of both.
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with open(self.path, "a", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            if not stream.tell():
                stream.write(_join_lines(lines))

    @override
    def append_lines(self, lines: Iterable[str]) -> None:
        try:
            with self.path.open("a", encoding="ascii") as stream:
                stream.write(_join_lines(lines))
        except OSError as error:
            raise StorageError(f"Cannot write {self.path}: {error.strerror}.") from None

    @override
    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()


class DatabaseKeyRecord(KeyRecord):
    """The row `name` of `KEY_TABLE`, accessed on the PostgreSQL connection of `store`. Its methods block."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name

    @classmethod
    def open_if_permitted(cls, store: Store, name: str) -> DatabaseKeyRecord | None:
        """Return the record, creating its table if necessary, or None if the role can neither read nor create it."""
        record = cls(store, name)
        if not record._select_value(f"to_regclass('{KEY_TABLE}')"):
            if not record._select_value(f"has_schema_privilege(current_schema(), 'CREATE') AND {_IS_WRITABLE_SQL}"):
                return None
            store.execute(  # The two statements are one transaction, so servers that start together do not collide.
                f"SELECT pg_advisory_xact_lock({_CREATION_LOCK_KEY}); "
                f"CREATE TABLE IF NOT EXISTS {KEY_TABLE} (name text PRIMARY KEY, lines text NOT NULL)"
            )
        is_permitted = record._select_value(f"has_table_privilege('{KEY_TABLE}', 'SELECT')") and (
            record.read_lines()
            or record._select_value(f"has_table_privilege('{KEY_TABLE}', 'INSERT') AND {_IS_WRITABLE_SQL}")
        )
        return record if is_permitted else None

    def _select_value(self, expression: str) -> object:
        return self._store.execute(f"SELECT {expression}")[0][0]

    @override
    def read_lines(self) -> tuple[str, ...]:
        rows = self._store.execute(f"SELECT lines FROM {KEY_TABLE} WHERE name = ?", [self._name])
        return tuple(rows[0][0].split()) if rows else ()

    @override
    def create(self, lines: Iterable[str]) -> None:
        if not self.read_lines():  # A read-only role may use an existing record.
            sql = f"INSERT INTO {KEY_TABLE} VALUES (?, ?) ON CONFLICT DO NOTHING"
            self._store.execute(sql, [self._name, _join_lines(lines)])

    @override
    def append_lines(self, lines: Iterable[str]) -> None:
        sql = f"UPDATE {KEY_TABLE} SET lines = lines || ? WHERE name = ?"
        self._store.execute(sql, [_join_lines(lines), self._name])

    @override
    def delete(self) -> None:
        self._store.execute(f"DELETE FROM {KEY_TABLE} WHERE name = ?", [self._name])


def _join_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
