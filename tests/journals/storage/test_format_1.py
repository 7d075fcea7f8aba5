"""Journals of format 1: the upgrade is atomic, and they are readable where they cannot be upgraded."""

import json
import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import get_ident

import pytest
from support.freeze import FROZEN_DIRECTORY, collect_journal_facts
from support.old_formats import copy_to_postgres, extend_wal_timeout, write_note
from support.waiting import TIMEOUT, wait_until
from support.workers import processes

from campaign_journal.journals import Journal, StorageError
from campaign_journal.journals.storage import sqlite

FORMAT_1_JOURNAL = FROZEN_DIRECTORY / "format-1" / "freeform.db"
EXPECTED = json.loads(FORMAT_1_JOURNAL.with_suffix(".json").read_text("utf-8"))


@pytest.fixture
def path(tmp_path):
    return shutil.copyfile(FORMAT_1_JOURNAL, tmp_path / "campaign.db")


def has_old_format(location):
    with Journal.open(*location) as journal:
        return journal.store.has_old_format()


def assert_journal_complete(journal):
    assert collect_journal_facts(journal) == EXPECTED
    log = journal.application.notification_log.select(1, 1000)
    assert [(notification.id, notification.originator_version) for notification in log] == [
        (n, n) for n in range(1, EXPECTED["entries"] + 1)
    ]


def test_concurrent_writers_succeed_during_upgrade(location):
    with processes.Pool(4, extend_wal_timeout) as pool:
        entries = pool.map(partial(write_note, location), range(4), chunksize=1)
    assert sorted(entries) == [EXPECTED["entries"] + n for n in (1, 2, 3, 4)]
    with Journal.open(*location) as journal:
        assert journal.verify(EXPECTED["head"])["head_found_at"] == EXPECTED["entries"]


def test_writers_blocked_by_first_release_do_not_deadlock(path, monkeypatch):
    retrying_threads, sleep = set(), time.sleep
    monkeypatch.setattr(sqlite, "WAL_TIMEOUT", TIMEOUT)
    monkeypatch.setattr(time, "sleep", lambda seconds: retrying_threads.add(get_ident()) or sleep(seconds))
    with ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(path)) as first_release:
            first_release.execute("PRAGMA journal_mode=WAL")
            first_release.execute("SELECT count(*) FROM stored_events").fetchall()
            entries = pool.map(partial(write_note, [path]), range(4))
            wait_until(lambda: len(retrying_threads - {get_ident()}) == 4)
        assert sorted(entries) == [EXPECTED["entries"] + n for n in (1, 2, 3, 4)]


def test_backup_and_jsonl_export_do_not_upgrade(path):
    with Journal.open(path) as journal:
        journal.backup(path.with_name("copy.db"))
        assert len([*journal.export("jsonl")]) == journal.head == EXPECTED["entries"]
    assert has_old_format([path]) and has_old_format([path.with_name("copy.db")])


@pytest.fixture
def crashed(path, tmp_path):
    """Return the path of a copy of the journal whose last entries are only in its WAL."""
    crashed = tmp_path / "crashed"
    crashed.mkdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as first_release:
        last = first_release.execute("DELETE FROM stored_events WHERE originator_version > 400 RETURNING *").fetchall()
        first_release.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        first_release.executemany("INSERT INTO stored_events VALUES (?, ?, ?, ?)", last)
        for suffix in ("", "-wal"):
            shutil.copy(f"{path}{suffix}", crashed)
    return crashed / path.name


def test_upgrade_recovers_entries_from_wal(crashed):
    with Journal.open(crashed) as journal:
        assert_journal_complete(journal)
        copy = crashed.with_name("campaign.format-1.db")
        assert sorted(crashed.parent.iterdir()) == [crashed, copy]
    with Journal.open(copy) as journal:
        assert journal.head == EXPECTED["entries"]


def test_backup_copied_over_stale_wal_is_refused_unchanged(path, crashed):
    with Journal.open(path) as journal:
        journal.backup(backup := path.with_name("backup.db"))
    shutil.copyfile(backup, crashed)
    with pytest.raises(StorageError, match="belongs to another journal"):
        Journal.open(crashed)
    assert crashed.read_bytes() == backup.read_bytes()


def test_wal_entries_are_read_from_read_only_directory(crashed, monkeypatch):
    before = {file: file.read_bytes() for file in crashed.parent.iterdir()}
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with Journal.open(crashed) as journal:
        assert_journal_complete(journal)
        with pytest.raises(StorageError, match="read-only"):
            journal.run("note No")
    assert {file: file.read_bytes() for file in crashed.parent.iterdir()} == before


def test_journal_open_in_first_release_is_read_only(path, monkeypatch):
    monkeypatch.setattr(sqlite, "WAL_TIMEOUT", 0)
    with Journal.open(path) as journal:
        with closing(sqlite3.connect(path)) as first_release:
            first_release.execute("SELECT count(*) FROM stored_events").fetchall()
            assert_journal_complete(journal)
            with pytest.raises(StorageError, match="another program"):
                journal.run("note Too soon")
        assert journal.run("note Now").entry == EXPECTED["entries"] + 1


def test_read_only_file_is_read_without_modification(path, monkeypatch):
    """Root may write anything, so the file is made read-only to SQLite and to `os.access` instead."""
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **options: connect(name.replace("mode=rw", "mode=ro"), **options)
    )
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with Journal.open(path) as journal:
        assert_journal_complete(journal)
        with pytest.raises(StorageError, match="read-only"):
            journal.run("note No")
        assert ([*path.parent.iterdir()], path.read_bytes()) == ([path], FORMAT_1_JOURNAL.read_bytes())
        with monkeypatch.context() as owner:
            owner.setattr(sqlite3, "connect", connect)
            owner.setattr(os, "access", lambda path, mode: True)
            write_note([path], "News")
        assert "News" in str([*journal.log()])


def test_read_only_role_reads_before_and_after_upgrade(postgres, path):
    url = postgres.create_database()
    copy_to_postgres(path, url, "fen")
    role = f"reader_{url[-8:]}"
    postgres.execute_sql(f"CREATE ROLE {role} LOGIN PASSWORD '{postgres.password}'", url)
    postgres.execute_sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}", url)
    with Journal.open(url.replace("//gm:", f"//{role}:"), "fen") as reader:
        assert_journal_complete(reader)
        assert has_old_format((url, "fen"))
        write_note((url, "fen"), "News")
        assert "News" in str([*reader.log()])
        with pytest.raises(StorageError, match="permission denied"):
            reader.run("note No")
        assert reader.verify(EXPECTED["head"])["entries"] == EXPECTED["entries"] + 1


def test_corrupt_journal_is_exported_without_upgrade(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE stored_events SET state = 'torn' WHERE topic = 'undo'")
    with Journal.open(path) as journal:
        with pytest.raises(StorageError, match="torn"):
            journal.status()
        assert len([*journal.export("jsonl")]) == EXPECTED["entries"]
    assert has_old_format([path])
