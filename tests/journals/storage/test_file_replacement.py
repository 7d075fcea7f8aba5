"""A journal file is copied, replaced, synced and restored like a document, even while it is open."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest
from support.directories import list_file_names
from support.helpers import IS_POSIX, requires_moving_open_files, requires_permission_bits, requires_symlinks

from campaign_journal.journals import Journal, Refusal, StorageError, Tampered, restore
from campaign_journal.journals.storage import sqlite
from campaign_journal.journals.storage.cache_refresh import refresh_cache
from campaign_journal.journals.storage.sqlite import build_file_uri

REPLACE_FUNCTIONS = [pytest.param(os.replace, marks=requires_moving_open_files), shutil.copyfile, shutil.copy2]


@pytest.fixture
def path(tmp_path):
    """Return the path of a journal that has one more entry than its backup, `backup.db`."""
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        journal.play("add Vex gold=0\n" + "adjust Vex gold+1\n" * 120)
        journal.backup(tmp_path / "backup.db")
        journal.run("note Later")
    return tmp_path / "campaign.db"


def read_notes(path):
    with Journal.open(path) as journal:
        journal.verify()
        return [slot.command.text for slot in journal.walk_session()[1] if slot.command.verb == "note"]


def test_open_journal_is_single_file_with_full_sync(path):
    with Journal.open(path) as journal:
        journal.run("note More")
        assert list_file_names(path.parent) == ["backup.db", "campaign.db"]
        assert [journal.store.execute(f"PRAGMA {name}")[0][0] for name in ("fullfsync", "synchronous")] == [1, 3]


@pytest.mark.parametrize("swap", REPLACE_FUNCTIONS)
def test_replacement_with_equal_change_counter_is_detected(path, swap):
    """A sync client does this. SQLite's change counter is the same in both files."""
    copy_path = shutil.copy(path, path.with_name("copy.db"))
    with Journal.open(path) as journal:
        journal.run("note Here")
        with Journal.open(copy_path) as copy_journal:
            copy_journal.run("note Away")
        os.utime(copy_path, (0, 10**9))
        swap(copy_path, path)
        assert "Away" in str([*journal.log()])
        journal.run("note Precious")
    assert read_notes(path) == ["Later", "Away", "Precious"]


@pytest.mark.skipif(not IS_POSIX, reason="Windows does not let a locked file be overwritten")
@pytest.mark.parametrize("swap", REPLACE_FUNCTIONS)
def test_write_during_file_replacement_is_refused(path, swap):
    def generate_lines():
        yield "note Doomed"
        yield "undo 5"  # A correction flushes the preceding entries.
        swap(path.with_name("backup.db"), path)
        yield "note Too"

    with Journal.open(path) as journal:
        with pytest.raises(StorageError, match="was replaced"):
            journal.play(generate_lines())
        journal.run("note Kept")
    assert read_notes(path) == ["Kept"]


@requires_moving_open_files
def test_deleted_journal_refuses_writes_until_restored(path):
    with Journal.open(path) as journal:
        path.unlink()
        with pytest.raises(StorageError, match="no journal"):
            journal.run("note Lost")
        assert list_file_names(path.parent) == ["backup.db"]
        restore(path.with_name("backup.db"), path)
        assert journal.run("note Back").entry == 123


def test_replacement_by_other_campaign_refuses_writes(path):
    Journal.create(path.with_name("other.db"), "Other", "murdham").close()
    with Journal.open(path) as journal:
        journal.status()
        shutil.copyfile(path.with_name("other.db"), path)
        with pytest.raises(StorageError, match="another campaign"):
            journal.run("note Astray")
    assert read_notes(path) == []


def test_history_of_replaced_file_writes_no_stale_cache(path):
    with Journal.open(path.with_name("backup.db")) as other:
        other.run("amend 3 -- adjust Vex gold+50")
    with Journal.open(path) as journal:
        old = journal.load_history()
        list(old.iter_slots())
        shutil.copyfile(path.with_name("backup.db"), path)
        with pytest.raises(StorageError, match="was replaced"):
            refresh_cache(old, old, {1}, set())
    assert read_notes(path) == []


def test_foreign_wal_is_never_applied(path):
    path.with_name("campaign.db-wal").write_bytes(b"stale" * 1000)
    with pytest.raises(StorageError, match="belongs to another journal"):
        Journal.open(path)
    restore(path.with_name("backup.db"), path)
    assert read_notes(path) == []


@pytest.mark.parametrize("padding_count", [0, 400], ids=["smaller", "larger"])
def test_backup_copied_over_stale_rollback_journal_is_refused(path, padding_count):
    with Journal.open(path.with_name("backup.db")) as backup:
        backup.play("adjust Vex gold+1\n" * padding_count)
    with Journal.open(path) as journal:
        for _ in range(4):
            journal.play("note Filler\n" * 50)
    rollback_path = path.with_name("campaign.db-journal")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("PRAGMA synchronous=OFF")  # The rollback journal is then valid before the commit.
        writer.execute("DELETE FROM stored_events")
        rollback_data = rollback_path.read_bytes()
    rollback_path.write_bytes(rollback_data)
    shutil.copyfile(path.with_name("backup.db"), path)
    with pytest.raises(StorageError, match="belongs to another journal"):
        Journal.open(path)
    rollback_path.unlink()
    assert read_notes(path) == []


@requires_symlinks
def test_writes_follow_replaced_symlink(path):
    (link := path.with_name("link.db")).symlink_to(path)
    with Journal.open(link) as journal:
        path.with_name("backup.db").replace(link)
        journal.run("note Here")
    assert (read_notes(link), read_notes(path)) == (["Here"], ["Later"])


def test_restore_refuses_malformed_location(shell, path):
    assert "leave -c out" in shell("-c", "fen", "restore", "backup.db", code=2)
    assert "hunter2" not in shell("-j", "postgres:/gm:hunter2@host/games", "restore", "backup.db", code=2)
    assert read_notes(path) == ["Later"]


def test_restore_is_reversible_from_saved_journal(shell, path):
    replaced_path = shell("restore", "backup.db").rpartition("restore ")[2].split()[0]
    assert (read_notes(path), read_notes(path.with_name(replaced_path))) == ([], ["Later"])
    assert "123 entries" in shell("restore", replaced_path)
    assert (read_notes(path), len(list_file_names(path.parent))) == (["Later"], 4)


def test_restore_waits_for_write_lock(path, monkeypatch):
    with Journal.open(path) as journal:
        with monkeypatch.context() as patch, journal.write_batch(), pytest.raises(StorageError, match="locked"):
            patch.setattr(sqlite, "LOCK_TIMEOUT", 0)
            restore(path.with_name("backup.db"), path)
        assert list_file_names(path.parent) == ["backup.db", "campaign.db"]
        replaced_path = restore(path.with_name("backup.db"), path)["kept"]
        journal.run("note After")
    assert (read_notes(path), read_notes(replaced_path), len(list_file_names(path.parent))) == (["After"], ["Later"], 3)


def test_concurrent_restore_loses_no_write(path):
    def write_note(text):
        with suppress(StorageError), Journal.open(path) as journal:
            journal.run(f"note {text}")
            return text

    with ThreadPoolExecutor(2) as pool:
        written = pool.map(write_note, map(str, range(40)))
        replaced_path = [restore(path.with_name("backup.db"), path)["kept"] for _ in range(10)]
    assert (
        {*written} - {None}
        == {note for file in (path, *replaced_path) for note in read_notes(file)} - {"Later"}
        != set()
    )


@requires_permission_bits
def test_restore_preserves_private_permissions(path):
    path.with_name("backup.db").chmod(0o600)
    restore(path.with_name("backup.db"), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_restore_replaces_corrupt_journal(path):
    path.write_bytes(b"ruined" * 999)
    restored = restore(path.with_name("backup.db"), path)
    assert (restored["entries"], read_notes(path)) == (122, [])
    assert path.with_name(os.path.basename(restored["kept"])).read_bytes() == b"ruined" * 999  # noqa: PTH119


def test_restore_of_invalid_backup_changes_nothing(path):
    backup = path.with_name("backup.db")
    backup.write_bytes(backup.read_bytes().replace(b'"amount":1', b'"amount":9'))
    path.with_name("notes.txt").write_text("Buy rope.\n" * 99, encoding="utf-8")
    for name, error in {
        "backup.db": Tampered,
        "notes.txt": StorageError,
        "typo.db": Refusal,
        path.name: Refusal,
    }.items():
        with pytest.raises(error):
            restore(path.with_name(name), path)
    assert (read_notes(path), list_file_names(path.parent)) == (["Later"], ["backup.db", "campaign.db", "notes.txt"])


def test_unc_path_is_not_parsed_as_uri_host(path):
    share = PureWindowsPath(r"\\nas\games\100% #1.db")
    parts = urlsplit(build_file_uri(share))
    assert (parts.netloc, parts.query, parts.fragment, unquote(parts.path)) == ("", "", "", str(share))
    doubled = f"/{path}" if IS_POSIX else f"\\\\?\\{path}"  # Like a UNC path, it begins with two slashes.
    connection = sqlite3.connect(f"{build_file_uri(doubled)}?mode=ro", uri=True)
    assert connection.execute("SELECT count(*) FROM stored_events").fetchone() == (123,)
    connection.close()
