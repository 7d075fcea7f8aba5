"""The projection cache: for each full block, a snapshot of the state at its end, and its summaries.

Each row is tied to the block's version and to the source code that computed it. A row that is missing, stale or corrupt
is computed again.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from types import ModuleType

from eventsourcing.persistence import StoredEvent
from pydantic_core import from_json

from campaign_journal import domain, projections
from campaign_journal.domain.errors import StorageError
from campaign_journal.projections.game import Game

from .hash_chain import coerce_to_bytes
from .mapper import JSON_ENCODER
from .store import Store


def compute_code_version(game: Game) -> str:
    """Return a digest of the source code that can affect a cached state or summary of `game`.

    It covers `domain/`, `projections/`, `journals/storage/`, and the package or module of each of the game's classes.
    """
    classes = (*type(game.ruleset).__mro__, *type(game.wording).__mro__, *game.ruleset.state_type.__mro__, type(game))
    package_names = {cls.__module__.partition(".")[0] for cls in (*classes, *game.ruleset.events.values())}
    return _compute_source_digest(frozenset(package_names - sys.stdlib_module_names - {"campaign_journal"}))


@cache
def _compute_source_digest(game_packages: frozenset[str]) -> str:
    """Return a digest of the Python files of the built-in packages and of the top-level `game_packages`."""
    digest = sha256()
    for name in (domain.__name__, projections.__name__, __name__.rpartition(".")[0], *sorted(game_packages)):
        for path in _iter_source_paths(sys.modules.get(name)):
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib doubles the time)
                digest.update(file.read())
    return digest.hexdigest()[:16]


def _iter_source_paths(module: ModuleType | None) -> Iterator[str]:
    """Yield the paths of all Python files of a package, or the path of a plain module, in a fixed order."""
    if not hasattr(module, "__path__") and os.path.isfile(path := getattr(module, "__file__", None) or ""):  # noqa: PTH113
        yield path
    for root in getattr(module, "__path__", ()):
        for directory, subdirectories, names in os.walk(root):
            subdirectories[:] = sorted(name for name in subdirectories if name.isidentifier() and name != "__pycache__")
            yield from (f"{directory}/{name}" for name in sorted(names) if name.endswith(".py"))


class CacheValidator:
    """Builds and validates cache rows.

    A row's topic holds the code version, the hash of the block version, and a digest of the row's key and data.
    """

    def __init__(self, code_version: str) -> None:
        self._code_version = code_version

    def build_row(self, stream: str, version: int, block_hash: str, data: object) -> StoredEvent:
        """Return the cache row for `data`, which is valid while its block's version has `block_hash`."""
        state = JSON_ENCODER.encode(data)
        return StoredEvent(stream, version, self._compute_topic(stream, version, block_hash, state), state)

    def is_valid(self, row: StoredEvent, block_hash: str) -> bool:
        """Return whether `row` is intact, and was computed by this code for the block version with `block_hash`."""
        return row.topic == self._compute_topic(
            row.originator_id, row.originator_version, block_hash, coerce_to_bytes(row.state)
        )

    def is_inconsistent(self, stored: StoredEvent, expected: StoredEvent) -> bool:
        """Return whether `stored` has the code and block versions of `expected`, but valid JSON that differs."""
        has_same_origin = str(stored.topic).rpartition(" ")[0] == expected.topic.rpartition(" ")[0]
        with suppress(ValueError):
            return has_same_origin and from_json(coerce_to_bytes(stored.state)) != from_json(expected.state)
        return False

    def _compute_topic(self, stream: object, version: int, block_hash: str, state: bytes) -> str:
        digest = sha256(f"{stream} {version} ".encode() + state).hexdigest()
        return f"{self._code_version} {block_hash} {digest[:32]}"


class ProjectionCache:
    """The table of snapshots and summaries, plus the rows that could not be written to it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = f"{store.table_prefix}_snapshots"
        self._unsaved_rows: dict[tuple[str, int], StoredEvent] = {}  # The journal was read-only, or busy.

    def get_row(self, stream: str, version: int) -> StoredEvent | None:
        return self.read_rows(stream, [version]).get(version)

    def read_rows(self, stream: str, versions: Sequence[int]) -> dict[int, StoredEvent]:
        """Return the rows of `stream` that have any of `versions`, by version."""
        sql = (
            f"SELECT originator_id, originator_version, topic, state FROM {self._table} "
            f"WHERE originator_id = ? AND originator_version IN ({', '.join('?' * len(versions))})"
        )
        rows = {row[1]: StoredEvent(*row) for row in self._store.execute(sql, [stream, *versions])}
        return rows | {version: row for version in versions if (row := self._unsaved_rows.get((stream, version)))}

    def revalidate_rows(self, streams: Sequence[str], version: int, old_hash: str, new_hash: str) -> None:
        """Move the rows of `streams` at `version` from the block version with `old_hash` to that with `new_hash`."""
        sql = (
            f"UPDATE {self._table} SET topic = replace(topic, ?, ?) "
            f"WHERE originator_version = ? AND originator_id IN ({', '.join('?' * len(streams))})"
        )
        if streams:
            self._store.execute(sql, [old_hash, new_hash, version, *streams])

    def list_streams(self, prefix: str) -> list[str]:
        """Return the names of the stored streams that start with `prefix`."""
        sql = f"SELECT DISTINCT originator_id FROM {self._table} WHERE originator_id LIKE ?"
        return [row[0] for row in self._store.execute(sql, [f"{prefix}%"])]

    def save_rows(self, rows: Sequence[StoredEvent], head: int, hash: str) -> None:
        """Insert or replace `rows`, if entry `head` of the journal still has `hash`.

        If the journal is locked or read-only, keep them in memory instead.
        """
        sql = (
            f"INSERT INTO {self._table} VALUES {', '.join(['(?, ?, ?, ?)'] * len(rows))} "
            "ON CONFLICT (originator_id, originator_version) "
            "DO UPDATE SET topic = excluded.topic, state = excluded.state"
        )
        rows_by_key = {(str(row.originator_id), row.originator_version): row for row in rows}
        try:
            with self._store.transaction(wait=False):
                if self._store.read_last_entry(head) == (head, hash):
                    self._store.execute(sql, [value for row in rows for value in vars(row).values()])
                for key in rows_by_key:
                    self._unsaved_rows.pop(key, None)
        except StorageError:
            if self._store.in_transaction:
                raise
            self._unsaved_rows.update(rows_by_key)  # A cache write must not block or fail a read.

    def clear(self) -> None:
        self._store.execute(f"DELETE FROM {self._table}")
        self._unsaved_rows.clear()
