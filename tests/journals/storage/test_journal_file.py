"""A journal file among other files: paths, permissions, locks and overwriting."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support.directories import list_file_names
from support.helpers import IS_POSIX, build_rlimit_options, requires_permission_bits

from campaign_journal.journals import Journal, StorageError
from campaign_journal.journals.storage import sqlite

NOBODY = 65534
requires_colon_in_names = pytest.mark.skipif(not IS_POSIX, reason="Windows allows no colon in a file's name")


@pytest.fixture
def path(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        journal.play("add Vex gold=0\n" + "adjust Vex gold+1\n" * 248)
    return tmp_path / "campaign.db"


def count_verified_entries(path):
    with Journal.open(path) as journal:
        return journal.verify()["entries"]


@pytest.mark.parametrize(
    "name",
    [
        *(pytest.param(name, marks=requires_colon_in_names) for name in (":memory:", "file:a?mode=memory")),
        "a#b%20c.db",
        "Ðís's fen.db",
    ],
)
def test_path_is_never_parsed_as_uri(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Journal.create(name, "Test", "freeform").close()
    assert (list_file_names(tmp_path), count_verified_entries(name)) == ([name], 1)


def test_missing_journal_is_not_created(shell):
    assert "no journal at typo.db" in shell("-j", "typo.db", "note", "hello", code=3)
    assert list_file_names(shell.directory) == []


@pytest.mark.parametrize("content_type", ["database", "one byte", "empty", "text"])
def test_foreign_file_is_left_unchanged(shell, content_type):
    path = shell.directory / "campaign.db"
    path.write_bytes({"one byte": b"x", "text": b"add Mira\n" * 100}.get(content_type, b""))
    if content_type == "database":
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    assert "not a campaign journal" in shell("note", "hello", code=3)
    assert "already exists" in shell("new", "Mine", "--rules", "murdham", code=1)
    assert (list_file_names(shell.directory), path.read_bytes()) == (["campaign.db"], before)


@pytest.mark.parametrize("removed_bytes", [100, 40_960])
def test_truncated_file_error_names_cause(shell, path, removed_bytes):
    os.truncate(path, path.stat().st_size - removed_bytes)
    assert "cut short" in shell("note", "hello", code=3)


def test_newer_format_file_error_suggests_upgrade(shell, path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version=99")
    assert "Upgrade" in shell("sheet", code=3)


@pytest.mark.skipif(not IS_POSIX, reason="Windows cannot limit the size of the files that a process writes")
def test_full_disk_leaves_no_partial_file(shell, path):
    full = build_rlimit_options(FSIZE=40_000)
    assert "Cannot write copy.db" in shell.run_in_subprocess("backup", "copy.db", code=3, **full)
    assert "Cannot write all.jsonl" in shell.run_in_subprocess("export", "-o", "all.jsonl", code=3, **full)
    notes = f"note {'x' * 90_000}\n" * 3
    assert "disk" in shell.run_in_subprocess("replay", "-", input=notes, code=3, **full)
    script = f"new B --rules freeform\n{notes}"
    assert "disk" in shell.run_in_subprocess("-j", "b.db", "replay", "-", input=script, code=3, **full)
    assert (count_verified_entries(path), list_file_names(shell.directory)) == (250, ["campaign.db"])


@pytest.fixture
def unprivileged_path(path):
    """A copy of the journal. The test runs as a user who is subject to file permissions."""
    with tempfile.TemporaryDirectory() as name:
        copy, root = Path(shutil.copy(path, name)), IS_POSIX and os.geteuid() == 0
        count_verified_entries(copy)  # Import every needed module while Python's own files are readable.
        with Journal.open(path) as journal:
            str(journal.run("note warm", dry_run=True))
        for target in (name, copy) if root else ():
            os.chown(target, NOBODY, NOBODY)
        if root:
            os.setresuid(NOBODY, NOBODY, 0)
        try:
            yield copy
        finally:
            if root:
                os.setresuid(0, 0, 0)


@pytest.mark.parametrize("locked", ["file", pytest.param("directory", marks=requires_permission_bits)])
def test_read_only_journal_refuses_writes_until_writable(unprivileged_path, locked):
    path = unprivileged_path
    target = path if locked == "file" else path.parent
    target.chmod(0o555)
    if not IS_POSIX:
        with suppress(PermissionError), path.open("r+b"):
            pytest.skip("Wine, run as root, can write to a read-only file")
    with Journal.open(path) as journal:
        assert journal.sheet()["characters"][0]["gold"] == 248
        with pytest.raises(StorageError, match="read-only"):
            journal.run("note hello")
        assert list_file_names(path.parent) == ["campaign.db"]
        target.chmod(0o755)
        assert journal.run("note hello").entry == 251
        target.chmod(0o555)
        with pytest.raises(StorageError, match="read-only"):
            journal.run("note again")


def test_write_lock_blocks_only_writers(shell, path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT", 0)
    with Journal.open(path) as holder, holder.write_batch(), Journal.open(path) as other:
        with pytest.raises(StorageError, match="locked by another program"):
            other.run("note hello")
        assert "gold 248" in shell.run_in_subprocess("sheet")
        shell.run_in_subprocess("backup", "copy.db")
    assert count_verified_entries(shell.directory / "copy.db") == 250


def test_copy_of_open_journal_file_has_every_entry(path):
    with Journal.open(path) as journal:
        journal.run("note hello")
        copy = "import shutil; shutil.copy('campaign.db', 'copy.db')"
        subprocess.run([sys.executable, "-c", copy], cwd=path.parent, check=True)
    assert count_verified_entries(path.with_name("copy.db")) == 251


def test_create_refuses_path_with_stale_wal(shell):
    (shell.directory / "campaign.db-wal").write_bytes(b"old")
    assert "belongs to another journal" in shell("new", "Mine", "--rules", "murdham", code=3)
    assert list_file_names(shell.directory) == ["campaign.db-wal"]


@pytest.mark.parametrize(
    "arguments",
    [
        "export --overwrite -o campaign.db",
        "export --overwrite -o campaign.db-wal",
        "recap --overwrite -o link.db",
        "backup --overwrite ./campaign.db",
        "replay link.db",
    ],
)
def test_journal_is_refused_as_own_input_or_output(shell, path, arguments):
    (os.symlink if IS_POSIX else os.link)(path, path.with_name("link.db"))
    assert "journal itself" in shell(*arguments.split(), code=1)
    assert count_verified_entries(path) == 250


def test_output_file_is_replaced_only_with_overwrite(shell, path):
    notes = path.with_name("notes.journal")
    notes.write_text("mine")
    assert "--overwrite" in shell("export", "-o", notes, code=1)
    assert notes.read_text() == "mine"
    shell("export", "-o", notes, "--overwrite")
    assert notes.read_text().startswith("new Test")


def test_create_removes_only_temp_files_of_dead_processes(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as exited_process:
        pass
    (tmp_path / f".campaign.db.{exited_process.pid}.part").write_text("half")
    with (tmp_path / f".campaign.db.{os.getppid()}.part").open("w"):
        Journal.create(tmp_path / "campaign.db", "Test", "freeform").close()
    assert list_file_names(tmp_path) == [f".campaign.db.{os.getppid()}.part", "campaign.db"]


@requires_permission_bits
@pytest.mark.parametrize("verb", [["recap", "-o"], ["backup"]], ids=["recap", "backup"])
def test_overwrite_preserves_symlink_permissions_and_fifo(shell, path, verb):
    real, link, pipe = (path.with_name(name) for name in ("real", "link", "pipe"))
    real.touch(0o600)
    link.symlink_to(real)
    os.mkfifo(pipe)
    shell(*verb, link, "--overwrite")
    assert (link.is_symlink(), b"Vex" in real.read_bytes(), real.stat().st_mode & 0o777) == (True, True, 0o600)
    assert "ordinary file" in shell(*verb, pipe, "--overwrite", code=1)
    assert pipe.is_fifo()


@requires_permission_bits
def test_backup_inherits_journal_permissions(shell, path):
    path.chmod(0o600)
    shell("backup", "copy.db")
    assert path.with_name("copy.db").stat().st_mode & 0o777 == 0o600
