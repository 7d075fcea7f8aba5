"""Restoring a backup over a journal, which is saved under another name."""

import os
from contextlib import closing
from pathlib import Path
from typing import TypedDict

from campaign_journal.domain.errors import Refusal, StorageError

from ..filesystem.atomic_writes import restrict_permissions, write_atomically
from ..filesystem.paths import SIDECAR_SUFFIXES, Source, check_not_journal_file, is_same_file
from ..storage import Location, check_location, is_postgres_url
from ..storage.application import CampaignApplication
from ..storage.history_reader import HistoryReader
from ..storage.sqlite import SQLiteStore
from ..storage.sqlite_files import choose_replaced_path
from ..storage.store import JournalLockedError
from ..storage.verify import verify_hash_chain


class RestoreResult(TypedDict):
    entries: int
    kept: str | None  # The new path of the replaced journal, if there was one.


def restore(backup: Source, location: Location, campaign: str | None = None) -> RestoreResult:
    """Verify `backup` and make it the journal at `location`, which may be corrupt or missing.

    Return the entry count and the new path of the replaced journal. Programs that have the journal open continue with
    the backup.
    """
    if is_postgres_url(location) or is_postgres_url(backup):
        raise Refusal("restore puts back a journal file. For PostgreSQL use pg_restore, or: replay EXPORT -c NEW")
    check_location(location, campaign)
    check_not_journal_file(backup, location, "Name a backup, or another journal with -j.")
    if not os.path.isfile(backup):  # noqa: PTH113
        raise Refusal(f"There is no backup at {os.fspath(backup)}. Check the name.")
    target = Path(os.path.realpath(location))
    replaced_path, target_exists = choose_replaced_path(target), target.exists()
    with (
        closing(SQLiteStore.open(os.fspath(backup), "")) as source,
        closing(CampaignApplication(source)) as application,
    ):
        entry_count = verify_hash_chain(HistoryReader.open_at_head(application).iter_rows())["entries"]
        try:
            _restore_in_place(source, os.fspath(location), replaced_path)
        except JournalLockedError:
            raise
        except StorageError:  # It is damaged, missing or read-only, so no one is writing to it.
            _restore_as_new_file(source, target, replaced_path)
    return {"entries": entry_count, "kept": _format_replaced_path(replaced_path, location) if target_exists else None}


def _restore_in_place(source: SQLiteStore, location: str, replaced_path: Path) -> None:
    """Copy the journal at `location` to `replaced_path`, and overwrite it with `source` under SQLite's lock.

    If the file were swapped while writers had it open, each could roll back the other file's writes.
    """
    with closing(SQLiteStore.open(location, "")) as journal, journal.overwrite_on_exit(source):
        journal.backup(replaced_path, overwrite=False)
        target = Path(location).resolve()
        restrict_permissions(target, target.stat(), [source.path])


def _restore_as_new_file(source: SQLiteStore, target: Path, replaced_path: Path) -> None:
    """Move `target` to `replaced_path`, and put a copy of `source` there. Move it back on failure."""
    try:
        with write_atomically(target, overwrite=True, source_paths=[source.path]) as temporary_path:
            source.copy_to(temporary_path)
            _move_with_sidecars(target, replaced_path)
    except BaseException:
        if not target.exists():
            _move_with_sidecars(replaced_path, target)
        raise


def _move_with_sidecars(journal: Path, target: Path) -> None:
    """Rename `journal` to `target`, with its sidecar files, which would corrupt another journal of that name."""
    for suffix in ("", *SIDECAR_SUFFIXES, "-shm"):
        try:
            Path(f"{journal}{suffix}").rename(f"{target}{suffix}")
        except FileNotFoundError:
            continue
        except OSError as error:
            raise StorageError(
                f"Cannot rename {journal.name}: {error.strerror}. Close whatever has it open, and try again."
            ) from None


def _format_replaced_path(replaced_path: Path, location: Location) -> str:
    """Return `replaced_path` in the directory of `location` as the user typed it, if that is the same file."""
    sibling_path = Path(location).with_name(replaced_path.name)
    return os.fspath(sibling_path if is_same_file(sibling_path, replaced_path) else replaced_path)
