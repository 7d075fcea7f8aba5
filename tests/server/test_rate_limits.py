"""One link cannot starve the others."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event, Semaphore

import pytest
from support.waiting import TIMEOUT
from websockets.exceptions import ConnectionClosed

from campaign_journal.journals.parsing.queries import Stats
from campaign_journal.server import rate_limits


def test_seat_limits_do_not_affect_other_seats(serve, monkeypatch):
    monkeypatch.setattr(rate_limits, "COMMAND_BURST", 3)
    monkeypatch.setattr(rate_limits, "COMMANDS_PER_SECOND", 0.001)
    monkeypatch.setattr(rate_limits, "MAX_SEAT_CONNECTIONS", 2)
    server = serve()
    mira = server.create_seat_client("Mira")
    mira.post_command(f"note {'x' * rate_limits.MAX_PLAYER_BODY_SIZE}", 413)
    for status_code in (200, 200, 429):
        mira.post_command("roll d6", status_code)
    with ExitStack() as stack:
        events = stack.enter_context(mira.open_feed())
        next(events)
        server.open_live_socket(stack, "Mira").recv()
        mira.get_json("events", 429)
        with pytest.raises(ConnectionClosed):
            server.open_live_socket(stack, "Mira").recv()
        assert mira.get_json("status") and "Fen" in server.open_live_socket(stack, "Tor").recv()
        server.create_seat_client("Tor").post_command("roll d6")
    assert server.journal.head == 6


def test_slow_spectator_reads_do_not_block_other_principals(serve, monkeypatch):
    server, started_reads, release_reads = serve(), Semaphore(0), Event()
    monkeypatch.setattr(Stats, "fetch_data", lambda *_: started_reads.release() or release_reads.wait(TIMEOUT))
    with ThreadPoolExecutor(45) as spectators:  # More than the server has threads.
        futures = [spectators.submit(server.player.get_json, "stats") for _ in range(45)]
        assert all(started_reads.acquire(timeout=TIMEOUT) for _ in range(rate_limits.MAX_RUNNING_REQUESTS))
        server.create_seat_client("Mira").post_command("roll d6")
        assert "d6" in server.player.get("table").text and not started_reads.acquire(blocking=False)
        release_reads.set()
    assert all(future.result() for future in futures)
