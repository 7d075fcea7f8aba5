"""Importing notes again."""

import shutil

import pytest
from support.vaults import PUBLIC

from campaign_journal.journals.importers import import_files

NOTES = {"People/Aldith": f"{PUBLIC}A reeve. %%owes money%%", "Oakby": "A town.", "Session 1 - Rain": "They met."}


def test_same_notes_add_nothing(vault):
    vault.import_notes(NOTES)
    head = vault.get_head()
    assert vault.import_notes()["already_imported"] == 3
    assert vault.get_head() == head


@pytest.mark.parametrize("text", ["--secret", 'say "hi" \\n \\ “x” -- y', "a\n\n\tb", "$x @y #z"])
def test_edit_amends_entry_exactly(vault, text):
    vault.import_notes({"A": "first"})
    for version in (text, "first", text):
        assert vault.import_notes({"A": version})["amended"] == 1
        assert [command.text for command in vault.list_commands()] == [version]


def test_copied_directory_is_recognised(vault, tmp_path):
    vault.import_notes(NOTES)
    copy = shutil.copytree(vault.directory, tmp_path / "copy")
    (copy / "Oakby.md").write_text("A city.")
    summary = vault.import_notes(source=copy)
    assert (summary["added"]["notes"], summary["amended"]) == (0, 1)


def test_single_file_of_imported_directory_is_recognised(vault):
    vault.import_notes(NOTES)
    assert vault.import_notes(source=vault.directory / "People/Aldith.md")["already_imported"] == 1


def test_renamed_note_renames_topic(vault):
    vault.import_notes(NOTES)
    (vault.directory / "Oakby.md").rename(vault.directory / "People/Oakbury.md")
    vault.import_notes()
    assert "Oakby" not in vault.get_topics()
    assert vault.get_topics()["Oakbury"]["description"] == "A town."


def test_removed_comment_is_undone(vault):
    vault.import_notes({"A": "text %%plan%%"})
    vault.import_notes({"A": "text"})
    assert [command.text for command in vault.list_commands()] == ["text"]


def test_note_that_becomes_session_is_rewritten(vault):
    vault.import_notes({"Rain": "They met."})
    vault.import_notes({"Rain": "---\nsession: 1\n---\nThey met."})
    assert [command.verb for command in vault.list_commands()] == ["session", "note"]
    assert vault.import_notes()["already_imported"] == 1


@pytest.mark.parametrize("script", ["undo 2", "amend 2 -- topic A typed", "amend 2 -- topic A text --secret"])
def test_correction_in_journal_persists(vault, script):
    vault.import_notes({"A": f"{PUBLIC}text"})
    vault.play_script(script)
    vault.import_notes()
    assert vault.get_head() == 3


def test_public_option_reveals_imported_notes(vault):
    vault.import_notes(NOTES)
    assert vault.import_notes(public=["*"])["public"] == 3
    assert all(text in vault.get_player_text() for text in ("A town.", "They met.", "Session 1: Rain"))
    assert "owes money" not in vault.get_player_text()


def test_unedited_note_stays_public_without_option(vault):
    vault.import_notes(NOTES, public=["*"])
    head = vault.get_head()
    assert (vault.import_notes()["public"], vault.get_head()) == (3, head)


def test_edit_of_revealed_note_is_public_with_option(vault):
    vault.import_notes({"A": "old"})
    vault.import_notes(public=["A"])
    vault.import_notes({"A": "new"}, public=["A"])
    assert vault.get_topics(for_players=True)["A"]["description"] == "new"


def test_edit_of_revealed_note_is_secret_without_option(vault):
    vault.import_notes({"A": "A reeve."})
    vault.play_script("reveal 2")
    summary = vault.import_notes({"A": "A reeve, and a traitor."})
    assert vault.get_topics(for_players=True) == {}
    assert "A.md" in summary["warnings"][0]


def test_removed_property_hides_note_and_session_title(vault):
    vault.import_notes({"Session 1 - Ambush": f"{PUBLIC}They fled."})
    vault.import_notes({"Session 1 - Ambush": "They fled."})
    assert not any(text in vault.get_player_text() for text in ("Ambush", "fled"))


def test_import_after_merge_corrects_renumbered_entries(vault, tmp_path):
    fork_path = tmp_path / "fork.db"
    vault.import_notes({"First": "one"})
    with vault.open_journal() as journal:
        journal.fork(journal.head, fork_path)
    vault.write_notes({"Aldith": "A reeve."})
    import_files([vault.directory / "Aldith.md"], fork_path)
    vault.write_notes({"Aldith": "An old reeve."})
    import_files([vault.directory / "Aldith.md"], fork_path)
    vault.import_notes({"Plot": "A hidden plot."}, source=vault.directory / "Plot.md")
    with vault.open_journal() as journal:
        journal.merge(fork_path)
    vault.import_notes({"Aldith": "A new reeve."}, public=["Aldith.md"])
    assert [command.text for command in vault.list_commands()] == ["one", "A hidden plot.", "A new reeve."]
    assert [*vault.get_topics(for_players=True)] == ["Aldith"]


def test_note_imported_by_both_merged_copies_is_not_added_again(vault, tmp_path):
    fork_path = tmp_path / "fork.db"
    vault.import_notes({"First": "one"})
    with vault.open_journal() as journal:
        journal.fork(journal.head, fork_path)
    vault.play_script("note unrelated")
    vault.import_notes({"Aldith": "A reeve."})
    import_files([vault.directory], fork_path)
    with vault.open_journal() as journal:
        journal.merge(fork_path)
    assert vault.import_notes()["already_imported"] == 2
