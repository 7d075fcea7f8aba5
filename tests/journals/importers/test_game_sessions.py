"""A log joins the game session of its day."""

from datetime import datetime

import pytest
from support.imports import D20, export_commands, make_record, read_player_log, write_records

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import import_log

MINUTES_PER_WEEK = 7 * 24 * 60


@pytest.fixture
def journal_path(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Fen", "freeform") as journal:
        journal.play("session One --date 2024-03-02\nnote first\nsession Two --date 2024-03-09\nnote second")
    return tmp_path / "campaign.db"


def import_records(journal_path, *records):
    return import_log(write_records(journal_path.parent / "messages.db", *records), journal_path)


def test_log_joins_sessions_of_same_days(journal_path):
    records = [make_record(f"m{week}", f"week {week}", week * MINUTES_PER_WEEK) for week in range(3)]
    summary = import_records(journal_path, *records, make_record("m3", "more", MINUTES_PER_WEEK + 1))
    assert summary["added"]["sessions"] == 1
    assert export_commands(journal_path) == [
        "session One --date 2024-03-02",
        "note first",
        'note "week 0" --speaker Vex',
        "session Two --date 2024-03-09",
        "note second",
        'note "week 1" --speaker Vex',
        "note more --speaker Vex",
        "session --date 2024-03-16",
        'note "week 2" --speaker Vex',
    ]


def test_longer_log_continues_earlier_session(journal_path):
    import_records(journal_path, make_record("a", "one"))
    import_records(journal_path, make_record("a", "one"), make_record("b", "two", 1))
    assert read_player_log(journal_path) == ["first", "Vex: one", "Vex: two", "second"]


def test_joined_message_that_becomes_private_is_hidden(journal_path):
    import_records(journal_path, make_record("a", "one"))
    import_records(journal_path, make_record("a", "one", whisper=["gm"]))
    assert read_player_log(journal_path) == ["first", "second"]


def test_joined_messages_equal_typed_inserts(journal_path, tmp_path):
    import_records(journal_path, make_record("a", "one"), make_record("b", minute=1, rolls=[D20], whisper=["gm"]))
    with Journal.open(journal_path) as imported, Journal.create(tmp_path / "typed.db", "Fen", "freeform") as typed:
        typed.play("session One --date 2024-03-02\nnote first\nsession Two --date 2024-03-09\nnote second")
        entries = list(imported.load_history().iter_entries(6, imported.head))
        assert len(entries) == 2
        for entry in entries:
            with typed.write_batch() as writer:
                writer.record(entry.command, at=datetime.fromisoformat(entry.at))
        assert list(typed.load_history().iter_entries(6, typed.head)) == entries
        imported.verify()
