"""What journals of earlier formats need: the upgrade of their tables, and adjustments to their script exports."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, cast

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.command import Command
from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.corrections.stored_outcomes import redecide_slot
from campaign_journal.domain.errors import JournalError, StorageError
from campaign_journal.domain.items import format_item_input, unpack_item
from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.verbs import Adjust, Track

from ..filesystem.paths import is_same_file
from .application import CampaignApplication
from .hash_chain import ENTRIES_STREAM
from .rebuild import rebuild_index
from .sqlite import SQLiteStore
from .sqlite_files import is_unused, iter_sibling_paths
from .store import CURRENT_FORMAT, INDEX_FORMAT, Store
from .warning_log import log_warning

if TYPE_CHECKING:
    from .postgres import PostgresStore


def upgrade_journal(application: CampaignApplication) -> None:
    """Copy a journal of an earlier format, upgrade it to `FORMAT` in one transaction, and log where the copy is.

    No entry changes, so neither does the head hash. If the copy cannot be made, nothing is upgraded.
    """
    store = application.store
    if not store.has_old_format():
        return
    with store.transaction():
        old_format = store.read_format()
        if old_format == CURRENT_FORMAT:  # Another process had the lock first.
            return
        if isinstance(store, SQLiteStore):
            copy_name = _copy_file(store, old_format)
            _upgrade_sqlite_tables(store, old_format)
        else:
            copy_name = _copy_campaign(cast("PostgresStore", store), old_format)
            _upgrade_postgres_tables(cast("PostgresStore", store), old_format)
        if old_format < INDEX_FORMAT:
            rebuild_index(application)
    log_warning(
        "%s was upgraded from format %d to format %d, which earlier releases cannot open. Its old copy is %s",
        *(store.name, old_format, CURRENT_FORMAT, copy_name),
    )


def create_upgraded_copy(
    application: CampaignApplication, pages: Iterable[Sequence[StoredEvent]]
) -> CampaignApplication:
    """Return a temporary journal of the rows in `pages`, for reading `application` where it cannot be upgraded."""
    copy = CampaignApplication(SQLiteStore.create_temporary(application.store.name), application.load_game)
    with copy.store.transaction():
        for page in pages:
            copy.recorder.insert_events(page)
        rebuild_index(copy)
    return copy


def find_entries_newer_than_upgrade(store: Store, numbers: Iterable[int]) -> set[int]:
    """Return those of the entry `numbers` in `store` that its first copy from format 2 lacks, or holds differently.

    The result is empty if there is no such copy beside the journal's file.
    """
    if not store.path:
        return set()
    paths = iter_sibling_paths(Path(os.path.realpath(store.path)), "format-2")
    for path in takewhile(Path.exists, paths):
        with suppress(StorageError), closing(SQLiteStore.open(os.fspath(path), "")) as copy:
            if copy.contains_entry(*store.read_last_entry(1)):
                return {number for number in numbers if not copy.contains_entry(*store.read_last_entry(number))}
    return set()


def _copy_file(store: SQLiteStore, old_format: int) -> str:
    """Copy the file of `store`, which holds the write lock and has written nothing. Return the copy's path.

    A copy that an interrupted upgrade left is reused.
    """
    assert store.path, "A temporary database always has the current format."
    last_entry = store.read_last_entry()
    for path in iter_sibling_paths(Path(os.path.realpath(store.path)), f"format-{old_format}"):
        if is_unused(path):
            # SQLite cannot copy through a connection that is in a transaction.
            with closing(SQLiteStore(store.name, store.path)) as source:
                source.backup(path, overwrite=False)
            break
        with suppress(StorageError), closing(SQLiteStore.open(os.fspath(path), "")) as copy:
            is_same_journal = (copy.read_format(), copy.read_last_entry()) == (old_format, last_entry)
            if (
                is_same_journal
                and not is_same_file(path, store.path)
                and copy.execute("PRAGMA quick_check")[0][0] == "ok"
            ):
                break
    return os.fspath(path)


def _upgrade_sqlite_tables(store: SQLiteStore, old_format: int) -> None:
    if old_format == 1:
        store.execute("DELETE FROM stored_events WHERE originator_id <> ?", [ENTRIES_STREAM])
        store.execute("UPDATE stored_events SET rowid = originator_version")  # The rowid is the notification id.
        store.execute("DROP TABLE stored_snapshots")
        store.create_tables()
    store.execute(f"PRAGMA user_version={CURRENT_FORMAT}")


def _copy_campaign(store: PostgresStore, old_format: int) -> str:
    """Copy the tables of `store` to a new campaign with the same owner and grants. Return its description."""
    from .postgres import CATALOG_TABLE, get_table_prefix  # psycopg is optional, and slow to import.

    stem = f"{store.campaign[: MAX_NAME_LENGTH - 20]}.format-{old_format}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if not store.execute(f"SELECT 1 FROM {CATALOG_TABLE} WHERE name = ?", [name]))
    prefix, columns = get_table_prefix(name), "originator_id, originator_version, topic, state"
    store.execute(f"INSERT INTO {CATALOG_TABLE} VALUES (?, ?, ?)", [name, old_format, f"{prefix}_events"])
    for purpose in ("events", "snapshots") if old_format == 1 else ("events", "index", "snapshots"):
        source_table, target_table = f"{store.table_prefix}_{purpose}", f"{prefix}_{purpose}"
        store.create_table(target_table, f"LIKE {source_table} INCLUDING GENERATED")
        store.execute(f"INSERT INTO {target_table} ({columns}) SELECT {columns} FROM {source_table}")
        store.copy_access(source_table, target_table)
    return f'the campaign "{name}"'


def _upgrade_postgres_tables(store: PostgresStore, old_format: int) -> None:
    from .postgres import CATALOG_TABLE, NOTIFICATION_ID_COLUMN, ROW_COLUMNS, WRITER_SETTING

    events_table, index_table = f"{store.table_prefix}_events", f"{store.table_prefix}_index"
    if old_format == 1:
        store.execute(f"DELETE FROM {events_table} WHERE originator_id <> ?", [ENTRIES_STREAM])
        store.execute(f"ALTER TABLE {events_table} ADD {NOTIFICATION_ID_COLUMN}")
        store.execute(f"DELETE FROM {store.table_prefix}_snapshots")
        store.create_table(index_table, ROW_COLUMNS)
        store.copy_access(events_table, index_table)
    store.create_picture_table()
    # A running server of an earlier release does not check the format again. This default makes its inserts fail.
    store.execute(f"ALTER TABLE {events_table} ADD writer_check text DEFAULT current_setting('{WRITER_SETTING}')")
    store.execute(f"UPDATE {CATALOG_TABLE} SET format = ? WHERE name = ?", [CURRENT_FORMAT, store.campaign])


class Format1ScriptAdapter:
    """Finds the extra commands that a script export of a journal begun in format 1 needs to reach the same state.

    Format 1 stored gear as a set and had no negative numbers, so today's rules decide some of its commands differently.
    """

    def __init__(self, ruleset: Ruleset) -> None:
        self._ruleset = ruleset
        self._script_state = ruleset.state_type()

    def get_adjustments(self, slot: Slot, stored_state: State) -> list[Command]:
        """Return the commands that take the script to `stored_state`, the state just after `slot`."""
        try:
            if redecide_slot(self._ruleset, self._script_state, slot).events == slot.events:
                return []
            adjustments = list(self._iter_adjustments(self._script_state, stored_state))
        except JournalError:
            adjustments = []  # Replaying the script stops at this line, with the cause.
        self._script_state = stored_state.copy()
        return adjustments

    def _iter_adjustments(self, script_state: State, stored_state: State) -> Iterator[Command]:
        for name in stored_state.counters:
            if script_state.custom_fields.get(name, {}).get("low") != stored_state.custom_fields[name].get("low"):
                yield Track(counter=name, min=stored_state.custom_fields[name].get("low", 0))
        item_fields = [name for name, field in self._ruleset.get_fields(stored_state).items() if field.kind == "items"]
        for character_id, expected in stored_state.characters.items():
            actual = script_state.characters.get(character_id, expected)
            changes = [
                f"{field}{operator}{items}"
                for field in item_fields
                for operator, items in (
                    ("-", _format_extra_items(actual, expected, field)),
                    ("+", _format_extra_items(expected, actual, field)),
                )
                if items
            ]
            if changes:
                yield Adjust(who=character_id, changes=tuple(changes), why="Gear was not counted when this was played.")


def _format_extra_items(character: Character, other: Character, field: str) -> str:
    """Return the items in `field` that `character` has in excess of `other`, in the syntax of `adjust`."""
    items = map(unpack_item, character.get(field, ()))
    extra_items = ((name, item_count - other.count_item(field, name)) for name, item_count in items)
    return ",".join(format_item_input(name, item_count) for name, item_count in extra_items if item_count > 0)
