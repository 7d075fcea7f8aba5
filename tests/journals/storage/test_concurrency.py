"""Concurrent readers, writers, corrections and feeds. No thread may hang."""

import sys
from functools import cache, partial
from itertools import count
from threading import Barrier, Event, Thread

import pytest
from support.serving import serve  # noqa: F401
from support.waiting import TIMEOUT

from campaign_journal.journals import Journal, StorageError
from campaign_journal.journals.storage import postgres, sqlite
from campaign_journal.journals.storage.store import JournalLockedError

# ruff: noqa: F811 (a test names the fixture that is imported above)

ROUND_COUNT = 6


@pytest.fixture
def journal(address):
    journal = Journal.create(title="Test", rules="freeform", **address)
    journal.play("add Vex gold=0\n" + "adjust Vex gold+1\n" * 90)  # The test crosses the end of a block.
    default_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield journal
    sys.setswitchinterval(default_interval)


def run_concurrently(writers, readers):
    """Run each of `writers` once, and each of `readers` repeatedly until the writers finish."""
    done, errors = Event(), []

    def run_task(task, repeat):
        try:
            task()
            while repeat and not done.wait(0.001):
                task()
        except BaseException as error:
            errors.append(error)

    reading, writing = (
        [Thread(target=run_task, args=(task, repeat), daemon=True) for task in group]
        for group, repeat in ((readers, True), (writers, False))
    )
    for thread in reading + writing:
        thread.start()
    for group in (writing, reading):
        for thread in group:
            thread.join(TIMEOUT)
            assert not thread.is_alive(), f"{thread.name} did not finish in {TIMEOUT} seconds."
        done.set()
    assert errors == []


def play_rounds(write):
    """Send commands and corrections through `write` that add 1 gold in each round."""
    for _ in range(ROUND_COUNT):
        write(f"undo {write('adjust Vex gold+5')}")
        write("insert 3 -- adjust Vex gold+1")


def test_threads_share_journal_with_second_connection_open(journal, address):
    def check_reads(views):
        why = views.why("Vex", "gold")
        assert sum(step["amount"] for step in why["changes"]) == why["value"]
        assert views.sheet() and views.stats() and list(views.log())

    with Journal.open(**address) as other:
        writers = [
            partial(play_rounds, lambda line, target=target: target.run(line).entry)
            for target in (journal, journal, other)
        ]
        run_concurrently(
            writers,
            [journal.sheet, other.status, partial(check_reads, journal), partial(check_reads, journal.players_view())],
        )
    with journal:
        assert journal.sheet()["characters"][0]["gold"] == 90 + 3 * ROUND_COUNT
        assert journal.verify()["entries"] == 92 + 9 * ROUND_COUNT


def test_feeds_stay_live_during_writes_and_corrections(journal, serve):
    server = serve(journal=journal)
    ready_events = [Event(), Event()]

    def follow_feed(client, ready):
        with client.open_feed() as events:
            for event in events:
                ready.set()
                client.get_json("sheet")
                if "The end" in str(event):
                    return

    def run_game():
        assert all(ready.wait(TIMEOUT) for ready in ready_events)
        play_rounds(lambda line: server.gm.post_command(line)["entry"])
        server.gm.post_command("note The end")

    feeds = [
        partial(follow_feed, *arguments) for arguments in zip((server.gm, server.player), ready_events, strict=True)
    ]
    run_concurrently(
        [run_game, *feeds], [partial(server.player.get_json, "stats"), partial(server.gm.get_json, "status")]
    )
    assert server.player.get_json("sheet")["characters"][0]["gold"] == 90 + ROUND_COUNT


@pytest.fixture
def short_lock_timeout(monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT", 0.2)
    monkeypatch.setattr(postgres, "SESSION_SETUP_SQL", f"{postgres.SESSION_SETUP_SQL}; SET lock_timeout = '200ms'")


def test_write_waits_past_timeout_for_long_correction(short_lock_timeout, journal, address, monkeypatch):
    """The correction pauses three times, each time until the other writer has failed to get the lock once more."""
    journal.play("adjust Vex gold+1\n" * 2500)
    barrier, block_indexes, lock_errors = Barrier(2, timeout=TIMEOUT), count(), []

    @cache
    def pause_correction(done, total):
        if next(block_indexes) in (0, 10, 20):
            barrier.wait()  # It is paused.
            barrier.wait()  # It may resume.

    def run_correction():
        corrector.run("amend 2 gold=5")
        barrier.wait()

    def resume_correction(error, *args, initialize=JournalLockedError.__init__):
        initialize(error, *args)
        lock_errors.append(error)
        barrier.wait()
        barrier.wait()  # It is paused again, or finished.

    def write_during_correction():
        barrier.wait()
        other.run("adjust Vex gold+10000")

    monkeypatch.setattr(JournalLockedError, "__init__", resume_correction)
    with Journal.open(**address) as other, Journal.open(**address) as corrector:
        corrector.progress = pause_correction
        run_concurrently([run_correction, write_during_correction], [])
    assert len(lock_errors) == 3  # The first attempt does not wait, and the other two time out.
    journal.run("expect Vex gold=12595")


def test_write_fails_when_lock_holder_is_idle(short_lock_timeout, journal, address):
    with (
        Journal.open(**address) as other,
        journal.write_batch(),
        pytest.raises(StorageError, match="locked by another"),
    ):
        other.run("note hello")
