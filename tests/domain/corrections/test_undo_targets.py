"""The target of an `undo` without a number, when the search crosses blocks."""

import pytest

from campaign_journal.journals import Journal


@pytest.mark.parametrize("line", ["adjust Mira hp+1", "amend 3 -- adjust Mira hp+2", "insert 3 -- adjust Mira hp+1"])
def test_undo_after_blocks_of_undone_entries_reverses_latest_active_entry(line):
    with Journal.draft(None, "freeform", user="gm") as journal:
        journal.play(["new Test --rules freeform", "add Mira hp=5", "adjust Mira hp+1", line])
        journal.play("note Draft\nundo\n" * 110 + "note Draft\nundo 225\n")
        assert journal.load_history().state.find_character("Mira")["hp"] == 7
        journal.run("undo")
        assert journal.load_history().state.find_character("Mira")["hp"] == 6
