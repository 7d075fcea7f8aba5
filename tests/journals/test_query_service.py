"""One read path: each read sees one version of the history, filtered for its audience."""

import subprocess
import sys

import pytest

from campaign_journal.journals import Forbidden, Journal
from campaign_journal.journals.feed import FeedCursor, read_feed
from campaign_journal.journals.parsing.queries import QUERIES, Audit, Diff, Log, Recap, Sheet
from campaign_journal.projections.visibility import Audience

SCRIPT = """
add Mira str=9 agi=7 wit=6
note --secret The [[Reeve]] is a mimic.
adjust Mira str-1 --why mimic
note The [[Reeve]] waves.
amend 5 -- note The [[Reeve]] bows.
"""  # Entries 2 to 6.
REQUIRED_ARGUMENTS = {"why": "Mira str", "diff": "2", "about": "Reeve", "search": "Reeve"}
QUERY_LINES = [f"{verb} {REQUIRED_ARGUMENTS.get(verb, '')}" for verb in (*QUERIES, "rule")]


@pytest.fixture
def journal(game):
    return game("murdham", SCRIPT).journal


def test_service_ignores_later_writes(journal):
    service = journal.get_query_service()
    expected = [list(service.render_query(query)) for query in (Sheet(), Log(), Audit(), Recap(gm=True))]
    journal.play("adjust Mira str-2\nundo 4\nreveal 3")
    assert [list(service.render_query(query)) for query in (Sheet(), Log(), Audit(), Recap(gm=True))] == expected
    assert list(journal.get_query_service().render_query(Sheet())) != expected[0]


@pytest.mark.parametrize("line", [*QUERY_LINES, "recap --gm", "sheet --at 2", "help", "help note"])
def test_answer_loads_history_once(journal, monkeypatch, line):
    readers, calls, load_history = (journal, journal.seat("Mira")), [], Journal.load_history
    monkeypatch.setattr(Journal, "load_history", lambda self: calls.append(line) or load_history(self))
    for reader in readers:
        calls.clear()
        reader.answer(line)
        assert len(calls) == 1


@pytest.mark.parametrize("line", QUERY_LINES)
def test_no_query_shows_players_a_secret(journal, line):
    assert "mimic" not in journal.players_view().answer(line, limit=None)


@pytest.mark.parametrize("query", [Audit(), Diff(a=2), Recap(gm=True)])
def test_gm_query_is_forbidden_to_players(journal, query):
    with pytest.raises(Forbidden):
        journal.seat("Mira").execute_query(query)


def test_players_service_cannot_widen_its_audience(journal):
    with pytest.raises(Forbidden):
        journal.players_view().get_query_service().with_audience(Audience.GM)


def test_players_feed_omits_secret_entries(journal):
    service = journal.players_view().get_query_service()
    cursor, events = read_feed(service, FeedCursor(1, service.history.read_entry_hash(1)))
    assert cursor.entry_number == journal.head
    assert [(number, event.kind) for number, event in events] == [
        (2, "entry"),
        (4, "entry"),
        (5, "entry"),
        (6, "correction"),
    ]
    assert not any(text in str(events) for text in ("mimic", "waves"))


def test_feed_resets_for_unknown_cursor(journal):
    cursor, events = read_feed(journal.get_query_service(), FeedCursor(2, "another journal's hash"))
    assert (cursor.entry_number, [event.kind for _, event in events]) == (journal.head, ["reset"])


def test_feed_imports_no_server_module():
    code = "import sys, campaign_journal.journals.feed; sys.exit('campaign_journal.server' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
