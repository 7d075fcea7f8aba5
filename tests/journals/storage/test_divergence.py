"""Entries that a replacement of the journal's file drops are saved beside it."""

import os
import shutil

import pytest
from support.helpers import IS_POSIX
from support.old_formats import write_note

from campaign_journal.journals import Journal, replay, restore

each_replacement = pytest.mark.parametrize("replace", [shutil.copyfile, *([os.replace] if IS_POSIX else [])])


@pytest.fixture
def path(tmp_path):
    """A journal, beside `laptop.db`, a copy of it with one more entry."""
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        journal.backup(tmp_path / "laptop.db")
    write_note([tmp_path / "laptop.db"], "Laptop")
    return tmp_path / "campaign.db"


def find_kept_files(path):
    return list(path.parent.glob("campaign.replaced-*"))


def read_notes(path):
    with replay(path, path.with_name("replayed.db")) if path.suffix == ".jsonl" else Journal.open(path) as journal:
        return [line.split()[1] for line in journal.export() if line.startswith("note")]


@each_replacement
@pytest.mark.parametrize("next_call", [Journal.status, Journal.close, lambda journal: journal.run("note Next")])
def test_diverged_copy_leaves_acknowledged_entries_in_named_file(path, replace, next_call, caplog):
    with Journal.open(path) as journal:
        write_note([path], "Other")
        journal.run("note Own")
        replace(path.with_name("laptop.db"), path)
        next_call(journal)
    [kept], [message] = find_kept_files(path), caplog.messages
    assert kept.name in message
    assert (read_notes(kept), read_notes(path)[0]) == (["Other", "Own"], "Laptop")
    assert not IS_POSIX or kept.stat().st_mode & 0o777 == 0o600


@each_replacement
def test_copy_that_diverged_before_opening_leaves_acknowledged_entries(path, replace):
    write_note([path], "Earlier")
    with Journal.open(path) as journal:
        journal.run("note Acknowledged")
        replace(path.with_name("laptop.db"), path)
    assert b"Acknowledged" in find_kept_files(path)[0].read_bytes()


@each_replacement
def test_copy_that_extends_journal_leaves_no_file(path, replace, caplog):
    with Journal.open(path) as journal:
        journal.run("note Own")
        journal.backup(path.with_name("laptop.db"), overwrite=True)
        write_note([path.with_name("laptop.db")], "Laptop")
        replace(path.with_name("laptop.db"), path)
        journal.run("note Next")
    assert (find_kept_files(path), caplog.messages) == ([], [])


def test_restore_leaves_only_its_own_copy(path, caplog):
    with Journal.open(path) as journal:
        journal.run("note Own")
        restore(path.with_name("laptop.db"), path)
        journal.run("note Next")
    assert (len(find_kept_files(path)), caplog.messages) == (1, [])


def test_rolled_back_entries_are_not_saved(path):
    with Journal.open(path) as journal:
        with journal.store.transaction(commit=False):
            journal.run("note Dropped")
            journal.status()
        journal.run("note Own")
    assert find_kept_files(path) == []
