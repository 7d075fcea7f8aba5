"""The players' feed event for a correction names every sheet that changed, and repeats no withdrawn text."""

import pytest

from campaign_journal.projections.views.feed_events import build_entry_event
from campaign_journal.projections.visibility import Audience

PARTY = "add Ash gear=rope\nadd Bo\ntrack mood --text\ntrack traits --list\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("give Ash Bo gear=rope", ["Ash: gear +rope", "Bo: gear −rope"]),
        ("adjust Bo gear+Ghost", ["Bo: gear changed"]),
        ("adjust Bo traits+Ghost", ["Bo: traits changed"]),
        ("adjust Bo mood=Ghost", ["Bo: mood changed"]),
        ("rename Bo Ghost", ["Bo: name changed"]),
        ("die Bo Ghost", ["Bo: dead yes → no"]),
        ("add Ghost", ["Gone: (name withdrawn)"]),
    ],
)
def test_undo_reports_changed_fields_to_players(game, line, expected):
    journal = game("freeform", f"{PARTY}{line}\nundo").journal
    history = journal.load_history()
    event = build_entry_event(journal.game, history, Audience.PLAYERS, history.get_entry(history.head))
    assert event.data["text"].splitlines()[2:] == ["Net change:", *expected]
    assert "Ghost" not in str(event.data)
