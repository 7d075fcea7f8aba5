"""The server's speed on loopback, compared with an empty FastAPI route in the same application.

It prints Markdown. The arguments are the entry count, and a postgresql:// URL to use instead of a file, where it
creates a campaign.
"""

import asyncio
import json
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from itertools import cycle, repeat
from pathlib import Path
from uuid import uuid4

from campaigns import generate_campaign_script
from measuring import format_duration, print_table

from campaign_journal.journals import Journal
from campaign_journal.server.app import create_app
from campaign_journal.server.http_server import create_listener, serve_until_interrupted
from campaign_journal.server.tokens import TokenManager

GM_TOKEN, PLAYER_TOKEN = uuid4().hex, uuid4().hex
RULES = "murdham"
ROUNDS, ROUND_DURATION = 5, 0.5
FEED_COUNT, FEED_ENTRY_COUNT = 50, 40
READS = [
    *("sheet", "status", "table", "log", "audit", "recap", "recap?format=html", "sheet?at={entry}"),
    *("log?session={session}", "log?session=all", "why?name=Mira&field=coins", "stats?session={session}", "stats"),
    *("why?name=Mira&field=away", "log?session=all&grep=nowhere"),
]


def run_server(location, listener, token_manager):
    with Journal.open(*location) as journal:
        app = create_app(journal, token_manager, "")

        @app.get("/empty")
        async def get_empty_response():
            return None

        serve_until_interrupted(app, listener)


class Connection:
    """A minimal HTTP client. A full client costs more than the empty route, which would distort the ratios."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def send(self, path, payload=None, token=GM_TOKEN):
        body = json.dumps(payload) if payload else ""
        self.writer.write(
            f"{'POST' if payload else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), (path, head)
        length = re.search(rb"content-length: (\d+)", head)
        return await self.reader.readexactly(int(length[1])) if length else None

    async def wait_for_text(self, text):
        """Read until `text` arrives, and return the time of its arrival."""
        await self.reader.readuntil(text.encode())
        return time.perf_counter()


@asynccontextmanager
async def open_connections(address, count):
    opened = [Connection(*await asyncio.open_connection(*address)) for _ in range(count)]
    try:
        yield opened
    finally:
        for connection in opened:
            connection.writer.close()


async def measure_throughput(address, client_count, requests):
    """Return the responses per second for `client_count` clients, each sending `requests` one after another."""

    async def count_responses(connection):
        response_count = 0
        while time.perf_counter() < start + ROUND_DURATION:
            await connection.send(*next(requests))
            response_count += 1
        return response_count

    async with open_connections(address, client_count) as opened:
        start = time.perf_counter()
        return sum(await asyncio.gather(*map(count_responses, opened))) / (time.perf_counter() - start)


async def report_throughput(address):
    """Print each route's throughput. Rounds are interleaved, so that other load affects every route equally."""
    lines = ("adjust Mira coins+1", "roll d20 --by Tor", "note The ferry is gone.")
    jobs = {
        "Empty route": repeat(("/empty",)),
        "`GET /api/sheet`": repeat(("/api/sheet", None, PLAYER_TOKEN)),
        "`POST /api/commands`": (("/api/commands", {"line": line}) for line in cycle(lines)),
    }
    samples_by_job = {(job, client_count): [] for job in jobs for client_count in (1, 16)}
    for _ in range(ROUNDS):
        for (job, client_count), samples in samples_by_job.items():
            samples.append(await measure_throughput(address, client_count, jobs[job]))

    def format_cell(job, client_count):
        throughput, empty_throughput = (
            statistics.median(samples_by_job[name, client_count]) for name in (job, "Empty route")
        )
        return f"{throughput:,.0f} ({throughput / empty_throughput:.2f})"

    rows = ([job, format_cell(job, 1), format_cell(job, 16)] for job in jobs)
    print_table("Requests a second (as a share of the empty route's)", ["Route", "1 client", "16 clients"], rows)


async def report_feed_latency(address, location):
    """Print the time from a write until every feed has received it."""
    async with open_connections(address, FEED_COUNT + 1) as (gm, *feeds):
        for feed in feeds:
            await feed.send("/api/events", token=PLAYER_TOKEN)

        async def measure_row(name, write):
            latencies = []
            for index in range(FEED_ENTRY_COUNT):
                await asyncio.sleep(index % 10 / 100)  # Spread the writes over the server's polling interval.
                word, start = uuid4().hex, time.perf_counter()
                await write(f"note {word}")
                latencies.append(max(await asyncio.gather(*(feed.wait_for_text(word) for feed in feeds))) - start)
            return [name, format_duration(statistics.median(latencies)), format_duration(max(latencies))]

        with Journal.open(*location) as other_journal:
            rows = [
                await measure_row("This server", lambda line: gm.send("/api/commands", {"line": line})),
                await measure_row("Another process", lambda line: asyncio.to_thread(other_journal.run, line)),
            ]
    print_table(f"From sending a command until all {FEED_COUNT} feeds have it", ["Written by", "Median", "Worst"], rows)


async def report_reads(address, midpoint):
    """Print the time of each of `READS` just after a write. `midpoint` has the entry and session to request."""
    async with open_connections(address, 1) as (gm,):

        async def time_read_after_write(path):
            await gm.send("/api/commands", {"line": "roll d20 --by Tor"})
            start = time.perf_counter()
            await gm.send(f"/api/{path.format(**midpoint)}")
            return time.perf_counter() - start

        rows = []
        for path in READS:
            first = await time_read_after_write(path)
            later = [await time_read_after_write(path) for _ in range(1 if first > ROUND_DURATION else ROUNDS)]
            name = path.format(entry="N", session="K")
            rows.append([f"`/api/{name}`", format_duration(first), format_duration(statistics.median(later))])
    print_table("One read, just after a write", ["Route", "First time", "Later"], rows)


async def report_all(address, location, midpoint):
    await report_reads(address, midpoint)  # First, while the current game session has a typical length.
    await report_throughput(address)
    await report_feed_latency(address, location)


@contextmanager
def serve_journal(location):
    """Serve the journal that `Journal.open(*location)` opens from a subprocess. Yield its address and token manager."""
    with tempfile.TemporaryDirectory() as directory, create_listener("127.0.0.1", 0) as listener:
        token_manager = TokenManager(
            {"XDG_STATE_HOME": directory, "CAMPAIGN_GM_TOKEN": GM_TOKEN, "CAMPAIGN_PLAYER_TOKEN": PLAYER_TOKEN}
        )
        server = multiprocessing.get_context("fork").Process(
            target=run_server, args=(location, listener, token_manager)
        )
        server.start()
        try:
            yield listener.getsockname(), token_manager
        finally:
            server.terminate()
            server.join()


@contextmanager
def start_server_process(size, url=None, extra_lines=()):
    """Serve a new campaign of `size` entries and `extra_lines` from a subprocess.

    Yield the server's address, the arguments for `Journal.open`, and the token manager.
    """
    with tempfile.TemporaryDirectory() as directory:
        location = (url, f"benchmark {uuid4().hex}") if url else (Path(directory, "campaign.db"), None)
        with Journal.draft(location[0], RULES, location[1]) as journal:
            journal.play(generate_campaign_script(RULES, size))
            journal.play(extra_lines)
        print(f"A {RULES.title()} campaign of {size:,} entries, in {'PostgreSQL' if url else 'SQLite'}.")
        with serve_journal(location) as (address, token_manager):
            yield address, location, token_manager


def main(size="100000", url=None):
    with start_server_process(int(size), url) as (address, location, _):
        with Journal.open(*location) as journal:
            midpoint = {"entry": journal.head // 2, "session": (journal.status()["session"] + 1) // 2}
        asyncio.run(report_all(address, location, midpoint))


if __name__ == "__main__":
    main(*sys.argv[1:])
