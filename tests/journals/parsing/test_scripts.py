"""A script gives the same result as its lines typed one at a time, although it is parsed in batches."""

import pytest

from campaign_journal.domain.errors import JournalError, UsageError
from campaign_journal.journals import Journal

HEADER = "new Test --rules freeform\nadd Zed str=9 dex=9 wil=9 hp=5\n"


@pytest.mark.parametrize("later_line", ["frobnicate", 'note "unclosed', "undo door", "@picture x y"])
def test_script_with_two_errors_reports_earlier_line(game, later_line):
    journal = game("freeform").journal
    with pytest.raises(JournalError) as raised:
        journal.play(f"note fine\nadjust Nobody hp-1\n{later_line}\n")
    assert raised.value.location == "script, line 2: adjust Nobody hp-1"
    assert journal.head == 1


def test_script_with_error_before_unreadable_line_reports_earlier_line(game):
    def read_lines():
        yield "adjust Nobody hp-1\n"
        raise UsageError("Line 2 is too long.")

    with pytest.raises(JournalError, match="Nobody"):
        game("freeform").journal.play(read_lines())


def test_script_line_after_adopt_uses_adopted_verb(game):
    journal = game("freeform").journal
    assert journal.play("adopt cairn\nadd Zed str=9 dex=9 wil=9 hp=5\nsave Zed dex --dice 3\n") == 3


def test_script_line_after_undone_adopt_lacks_adopted_verb(game):
    journal = game("freeform").journal
    with pytest.raises(JournalError, match="save is a") as raised:
        journal.play("adopt cairn\nnote later\nundo 2\nsave Zed dex --dice 3\n")
    assert raised.value.location.startswith("script, line 4:")


@pytest.mark.parametrize("head", [99, 100, 101, 199, 200])
@pytest.mark.parametrize("corrections", ["undo\nundo\nredo", "amend 50 hp+7\nundo 98"])
def test_script_correction_near_block_end_matches_single_commands(head, corrections):
    lines = ["adjust Zed hp+1"] * (head - 2) + [*corrections.splitlines(), "adjust Zed hp+2", "undo"]
    with Journal.draft(None, "freeform") as played, Journal.draft(None, "freeform") as typed:
        played.play(HEADER + "\n".join(lines))
        typed.play(HEADER + "\n".join(lines[: head - 2]))
        for line in lines[head - 2 :]:
            typed.run(line)
        assert played.sheet() == typed.sheet()
        played.verify()
