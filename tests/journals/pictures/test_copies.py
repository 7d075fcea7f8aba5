"""Every kind of copy of a journal carries its pictures."""

import shutil

import pytest
from support.copies import Copies
from support.pictures import attach_image, make_image

from campaign_journal.journals import Journal, Refusal, Tampered, replay


@pytest.fixture
def journal(tmp_path):
    """Return a journal with a public, a secret, an undone and an inserted picture."""
    with Journal.create(tmp_path / "original.db", "Test", "freeform") as journal:
        picture_id = attach_image(journal, "note Map", "red")
        attach_image(journal, "topic Aldith --secret", "blue")
        attach_image(journal, "note Mistake", "green")
        journal.play(f"undo 4\ninsert 2 -- note Again --attach {picture_id}")
        yield journal


def read_pictures(journal):
    """Return the bytes of the pictures of each entry in the log of `journal`."""
    return [[*map(journal.load_picture, entry.get("pictures", ()))] for entry in journal.log("all")]


@pytest.mark.parametrize("export_format", ["jsonl", "script"])
def test_replayed_export_has_same_pictures(journal, tmp_path, address, export_format):
    journal.write(journal.export(export_format), path := tmp_path / "export")
    with replay(path, **address) as copy:
        assert read_pictures(copy) == read_pictures(journal) != []
        assert copy.verify()["entries"] == copy.head
        assert "".join(copy.export(export_format)) == path.read_text()


@pytest.mark.parametrize("export_format", ["jsonl", "script"])
def test_export_holds_each_picture_once(journal, export_format):
    assert "".join(journal.export(export_format)).count("iVBORw0KGgo") == (3 if export_format == "jsonl" else 2)


@pytest.mark.parametrize("export_format", ["jsonl", "script"])
def test_edited_picture_in_export_is_refused(journal, tmp_path, export_format):
    (path := tmp_path / "export").write_text("".join(journal.export(export_format)).replace("iVBORw0", "iVBORw1"))
    with pytest.raises(Refusal, match=r"(?s)line 2.*does not match"):
        replay(path, tmp_path / "copy.db")


def test_backup_and_rebuild_keep_pictures(journal, tmp_path):
    journal.backup(tmp_path / "copy.db")
    with Journal.open(tmp_path / "copy.db") as copy:
        copy.rebuild()
        assert read_pictures(copy) == read_pictures(journal)


def test_fork_has_only_pictures_of_its_entries(journal, tmp_path):
    journal.fork(2, tmp_path / "fork.db")
    with Journal.open(tmp_path / "fork.db") as fork:
        assert [*map(fork.load_picture, fork.application.pictures.list_ids())] == [make_image("red")]


@pytest.mark.parametrize("local_script", ["", "note Meanwhile"])
@pytest.mark.parametrize("source_name", ["bob.db", "bob.jsonl"])
def test_merge_brings_pictures(tmp_path, local_script, source_name):
    with Copies(tmp_path) as copies:
        ann, bob = copies.create_copies("new Test --rules freeform")
        ann.play(local_script)
        picture_id = attach_image(bob, "note Map", "red")
        bob.write(bob.export("jsonl"), tmp_path / "bob.jsonl")
        ann.merge(tmp_path / source_name, dry_run=True)
        assert not ann.application.pictures.list_ids()
        ann.merge(tmp_path / source_name)
        assert ann.players_view().load_picture(picture_id) == make_image("red")


def test_entries_saved_from_overwritten_file_have_their_pictures(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        journal.backup(tmp_path / "old.db")
        picture_id = attach_image(journal, "note Map", "red")
        shutil.copyfile(tmp_path / "old.db", tmp_path / "campaign.db")
        journal.status()
        journal.merge(*tmp_path.glob("*.jsonl"))
        assert journal.load_picture(picture_id) == make_image("red")


@pytest.mark.parametrize("sql", ["UPDATE stored_pictures SET data = 'x'", "DROP TABLE stored_pictures"])
def test_verify_reports_damaged_picture_until_it_is_attached_again(journal, sql):
    journal.store.execute(sql)
    with pytest.raises(Tampered, match=r"Entry 2 attaches the picture .* missing or damaged"):
        journal.verify()
    journal.attach("note Repair", *map(make_image, ("red", "blue", "green")))
    assert journal.verify()["entries"] == 7
