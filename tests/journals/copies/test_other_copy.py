"""The files that `merge` and `diff_with` read, and the files that `fork` writes."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.copies import Copies, get_sheets
from support.helpers import ROOT, requires_permission_bits

from campaign_journal.journals import Journal, JournalError, Refusal, Tampered, restore
from campaign_journal.journals.importers import import_files

SETUP = "new Test --rules freeform\nadd Mira hp=10"


@pytest.fixture
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Copies(tmp_path) as copies:
        yield copies


@pytest.fixture
def local(copies):
    """The journal `ann.db`, which has diverged from `bob.db` and from its export `bob.jsonl`."""
    local, other = copies.create_copies(SETUP)
    local.run("add Ash hp=1")
    other.play("add Wat hp=2\nadjust Mira hp-3")
    other.write(other.export("jsonl"), "bob.jsonl")
    return local


def read_directory(directory):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in directory.iterdir()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_export_and_its_journal_have_the_same_entries(local, tmp_path, encoding):
    export = tmp_path / "bob.jsonl"
    export.write_text(export.read_text("utf-8") + "\n", encoding, newline="\r\n")
    assert len(local.merge(export).merged) == 2
    assert not local.merge("bob.db").merged


@pytest.mark.parametrize(
    "frozen", sorted(ROOT.glob("tests/frozen/format-[12]/murdham.db")), ids=lambda path: path.parent.name
)
def test_copy_in_old_format_is_merged_without_touching_its_directory(copies, tmp_path, frozen):
    (directory := tmp_path / "laptop").mkdir()
    with Journal.open(shutil.copy(frozen, "whole.db")) as whole:
        whole.fork(1, "start.db")
        expected = get_sheets(whole)
    local = copies.open_copy("start")
    local.run("note Diverged")
    source = shutil.copy(frozen, directory)
    files, modified_at = read_directory(directory), directory.stat().st_mtime_ns
    assert local.diff_with(source)["joined"] == list(expected)
    local.merge(source, keep=True, cascade=True, roll_missing=True)
    assert get_sheets(local).keys() == expected.keys()
    assert frozen.parent.name == "format-1" or get_sheets(local) == expected
    assert (read_directory(directory), directory.stat().st_mtime_ns) == (files, modified_at)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ann.db", "the journal itself"),
        ("missing.db", "Cannot read missing.db"),
        ("script.journal", "neither a journal nor a JSONL export"),
        ("empty.db", "not a campaign journal"),
        ("cut.db", "damaged or cut short"),
        ("tail.jsonl", "begins at entry 3"),
        ("torn.jsonl", "torn.jsonl: Entry 4"),
        ("foreign.db", "another campaign"),
        (".", "Cannot read"),
    ],
)
def test_unusable_file_is_refused_with_its_cause(local, tmp_path, name, message):
    lines = (tmp_path / "bob.jsonl").read_bytes().splitlines(keepends=True)
    contents = {"script.journal": b"note Hello\n", "empty.db": b"", "cut.db": (tmp_path / "bob.db").read_bytes()[:5000]}
    for file, data in (contents | {"tail.jsonl": b"".join(lines[2:]), "torn.jsonl": b"".join(lines)[:-20]}).items():
        (tmp_path / file).write_bytes(data)
    Journal.create("foreign.db", "Other", "freeform").close()
    with pytest.raises(JournalError, match=message):
        local.merge(name)
    assert local.head == 3


def test_edited_entry_in_other_copy_is_refused(local):
    with closing(sqlite3.connect("bob.db")) as database, database:
        database.execute("UPDATE stored_events SET state = CAST(replace(state, 'hp-3', 'hp-1') AS BLOB)")
    with pytest.raises(Tampered, match=r"bob\.db: Entry 4 was edited"):
        local.merge("bob.db")


@pytest.mark.parametrize("replace_file", [shutil.copyfile, os.replace, restore])
def test_file_kept_after_replacement_merges_back(local, tmp_path, replace_file):
    shutil.copy("bob.db", "arrived.db")
    if replace_file is os.replace and os.name != "posix":
        pytest.skip("Windows cannot rename over an open file")
    replace_file("arrived.db", "ann.db")
    assert "Ash" not in get_sheets(local)
    [kept] = tmp_path.glob("ann.replaced-*")
    local.merge(kept)
    assert list(get_sheets(local)) == ["Mira", "Wat", "Ash"]


def test_diff_pairs_characters_by_the_entry_that_added_them(local):
    local.run("rename Mira Mara")
    diff = local.diff_with("bob.jsonl")
    assert (diff["joined"], diff["gone"]) == (["Wat"], ["Ash"])
    assert [(change["before"], change["after"]) for change in diff["changes"]] == [("Mara", "Mira"), (10, 7)]


def test_diff_refuses_another_game(local):
    Journal.create("other.db", "Other", "murdham").close()
    with pytest.raises(Refusal, match="another game"):
        local.diff_with("other.db")


def test_fork_has_the_record_without_later_corrections(local, copies):
    local.run("amend 2 hp=20")
    local.fork(3, "fork.db")
    fork = copies.open_copy("fork")
    assert list(fork.export("jsonl")) == list(local.export("jsonl"))[:3]
    assert (fork.verify()["entries"], get_sheets(fork)["Mira"]["hp"]) == (3, 10)


@pytest.mark.parametrize(
    ("entry", "name", "message"),
    [(0, "fork.db", "no entry 0"), (4, "fork.db", "no entry 4"), (2, "bob.db", "exists"), (2, "ann.db", "itself")],
)
def test_invalid_fork_writes_nothing(local, tmp_path, entry, name, message):
    files = read_directory(tmp_path)
    with pytest.raises(Refusal, match=message):
        local.fork(entry, name)
    assert read_directory(tmp_path) == files


@requires_permission_bits
def test_fork_is_no_more_readable_than_its_journal(local, tmp_path):
    local.store.path.chmod(0o600)
    local.fork(2, "fork.db")
    assert (tmp_path / "fork.db").stat().st_mode & 0o777 == 0o600


def test_fork_has_its_own_links_which_its_backup_shares(local, copies, tmp_path):
    from campaign_journal.server.tokens import GM, PLAYERS, TokenManager

    def get_tokens(journal):
        tokens = TokenManager({"XDG_STATE_HOME": str(tmp_path)})
        tokens.load_key(journal)
        return {tokens.get_token(principal) for principal in (GM, PLAYERS, 2)}

    local.fork(3, "fork.db")
    fork = copies.open_copy("fork")
    fork_tokens = get_tokens(fork)
    fork.rebuild()
    fork.backup("backup.db")
    fork.fork(3, "second.db")
    assert get_tokens(copies.open_copy("backup")) == fork_tokens
    assert len(get_tokens(local) | fork_tokens | get_tokens(copies.open_copy("second"))) == 9


def test_character_file_imported_by_both_copies_applies_once(tmp_path):
    local_path, other_path, sheet_path = tmp_path / "local.db", tmp_path / "other.db", tmp_path / "party.csv"
    with Journal.create(local_path, "Test", "5e") as journal:
        journal.fork(1, other_path)
        journal.run("note diverged")
    for gear in "rope", '"rope,torch"', "rope", '"rope,torch"':
        sheet_path.write_text(f"Name,HP,Gear\nVex,20,{gear}\n")
        for path in local_path, other_path:
            import_files([sheet_path], path)
    with Journal.open(local_path) as journal:
        assert not journal.merge(other_path).merged
        assert [sheet["gear"] for sheet in journal.sheet()["characters"]] == [["rope", "torch"]]
