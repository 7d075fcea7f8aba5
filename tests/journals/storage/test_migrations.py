"""The upgrade from each earlier format keeps one copy of the old journal, on both databases."""

import errno
import json
import os
import shutil

import pytest
from support.freeze import FROZEN_DIRECTORY, collect_journal_facts
from support.helpers import requires_permission_bits
from support.old_formats import copy_to_postgres, kill_before_statement, write_note
from support.workers import processes

from campaign_journal.journals import Journal, StorageError
from campaign_journal.journals.storage.store import CURRENT_FORMAT


@pytest.fixture(params=[1, 2])
def old_format(request):
    return request.param


@pytest.fixture
def expected(old_format):
    return json.loads((FROZEN_DIRECTORY / f"format-{old_format}" / "freeform.json").read_text("utf-8"))


@pytest.fixture
def path(tmp_path, old_format):
    return shutil.copyfile(FROZEN_DIRECTORY / f"format-{old_format}" / "freeform.db", tmp_path / "campaign.db")


def get_copy_location(location, label):
    return (location[0].with_name(f"campaign.{label}.db"),) if len(location) == 1 else (location[0], f"fen.{label}")


def read_format_and_head(location):
    with Journal.open(*location) as journal:
        return journal.store.read_format(), journal.head


def test_upgrade_keeps_old_copy_and_reports_it_once(location, old_format, expected, caplog):
    write_note(location, "First")
    write_note(location, "Second")
    copy = get_copy_location(location, f"format-{old_format}")
    [message] = caplog.messages
    assert os.fspath(copy[-1]) in message
    assert read_format_and_head(location) == (CURRENT_FORMAT, expected["entries"] + 2)
    assert read_format_and_head(copy) == (old_format, expected["entries"])
    with Journal.open(*copy) as journal:
        assert collect_journal_facts(journal) == expected


def test_killed_upgrade_leaves_old_format_and_no_second_copy(location, old_format, expected):
    process = processes.Process(target=kill_before_statement, args=("user_version=|SET format", location))
    process.start()
    process.join()
    assert process.exitcode not in (0, 1)
    assert read_format_and_head(location) == (old_format, expected["entries"])
    with Journal.open(*location) as journal:
        assert journal.run("note again", command_id="frozen").repeated
        assert collect_journal_facts(journal) == expected
    assert read_format_and_head(get_copy_location(location, f"format-{old_format}"))[0] == old_format
    with pytest.raises(StorageError, match=r"no journal|no campaign"):
        Journal.open(*get_copy_location(location, f"format-{old_format}-2"))


def test_upgrade_does_not_overwrite_another_file(path, old_format):
    [taken] = get_copy_location([path], f"format-{old_format}")
    taken.write_bytes(b"Buy rope.")
    write_note([path], "First")
    assert taken.read_bytes() == b"Buy rope."
    assert read_format_and_head(get_copy_location([path], f"format-{old_format}-2"))[0] == old_format


@requires_permission_bits
def test_copy_of_private_journal_is_private(path, old_format):
    path.chmod(0o600)
    write_note([path], "First")
    assert get_copy_location([path], f"format-{old_format}")[0].stat().st_mode & 0o777 == 0o600


def test_full_disk_prevents_upgrade_but_not_reading(path, old_format, expected, monkeypatch):
    def fail_to_sync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_to_sync)
    with Journal.open(path) as journal:
        with pytest.raises(StorageError, match="No space"):
            journal.run("note Refused")
        assert collect_journal_facts(journal) == expected
    assert (read_format_and_head([path])[0], [*path.parent.iterdir()]) == (old_format, [path])


def test_command_line_reports_copy_on_standard_error(shell, path, old_format):
    assert json.loads(shell.run_in_subprocess("--json", "note", "First"))["entry"]
    assert f"campaign.format-{old_format}.db" in shell.last_result.stderr


def test_postgres_copy_has_only_grants_of_original(postgres, path, old_format):
    url = postgres.create_database()
    copy_to_postgres(path, url, "fen")
    postgres.execute_sql("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC", url)
    write_note((url, "fen"), "First")
    sql = "SELECT table_name FROM information_schema.table_privileges WHERE grantee = 'PUBLIC'"
    assert postgres.execute_sql(f"{sql} AND table_schema = 'public'", url) == []


def test_postgres_session_of_earlier_release_cannot_write_after_upgrade(postgres, path):
    url = postgres.create_database()
    copy_to_postgres(path, url, "fen")
    write_note((url, "fen"), "First")
    [(table,)] = postgres.execute_sql("SELECT events FROM campaign_journals WHERE name = 'fen'", url)
    with pytest.raises(Exception, match="writes_format_3"):
        postgres.execute_sql(f"INSERT INTO {table} VALUES ('entries', 9999, 'note', '')", url)
