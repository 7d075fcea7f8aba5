"""Page update latency on loopback, while 8 seats submit forms, the GM corrects and 9 pages are connected.

It prints Markdown. The arguments are the entry count, the seconds for each load pattern, and a postgresql:// URL to use
instead of a file. Latency ends at the page's socket, and excludes the browser's rendering.
"""

import asyncio
import json
import re
import statistics
import sys
import time
from collections import Counter
from itertools import count
from random import Random
from uuid import uuid4

from campaigns import NAMES, SHEETS
from measuring import format_duration, print_table
from websockets.asyncio.client import connect

from campaign_journal.journals import Journal
from server import RULES, open_connections, start_server_process

SEATS = (*NAMES, "Cade", "Dara", "Eli", "Fenn")
TIMEOUT = 60  # Seconds past the end of a run, after which it is considered hung.
CORRECTION_INTERVAL = 3  # Seconds between corrections.
LOAD_PATTERNS = {
    "Each seat once a second, at random": lambda rng: rng.expovariate(1),
    "All 8 in the same instant, once a second": lambda rng: 1 - time.perf_counter() % 1,
    "Each seat 4 times a second": lambda rng: 0.25,
}
FORM_SUBMISSIONS = (
    {"_verb": ["roll"], "formula": ["d20"]},
    {"_verb": ["adjust"], "changes.field": ["coins"], "changes.sign": ["+"], "changes.value": ["1"]},
)
MARKER_PATTERN = re.compile("marker[0-9a-f]{32}")


class LoadRun:
    """One run of a load pattern. Each submission has a unique marker, which is timed until every page receives it."""

    def __init__(self, address, tokens):
        self.address, self.tokens = address, tokens
        self.start_times, self.pending_pages, self.latencies = {}, {}, []
        self.correction_count = 0

    async def receive_updates(self, page, socket):
        """Read `socket` of `page`, and record the latency of each marker that has now reached every page."""
        async for fragments in socket:
            for marker in set(MARKER_PATTERN.findall(fragments)) & self.pending_pages.keys():
                self.pending_pages[marker].discard(page)
                if not self.pending_pages[marker]:
                    del self.pending_pages[marker]
                    self.latencies.append(time.perf_counter() - self.start_times[marker])

    async def submit_forms(self, name, connection, get_delay, end_time):
        """Submit forms as seat `name` until `end_time`, waiting `get_delay(rng)` seconds before each."""
        rng = Random(name)
        while True:
            await asyncio.sleep(get_delay(rng))
            if time.perf_counter() > end_time:
                return
            marker = f"marker{uuid4().hex}"
            self.start_times[marker], self.pending_pages[marker] = time.perf_counter(), set(self.tokens)
            body = {"fields": rng.choice(FORM_SUBMISSIONS) | {"purpose": [marker]}, "id": marker, "write": True}
            assert b"Recorded." in await connection.send("/api/page/record", body, self.tokens[name])

    async def send_corrections(self, connection, end_time):
        """Until `end_time`, repeatedly amend an entry on which the seats' later entries depend."""

        async def post_line(line):
            return json.loads(await connection.send("/api/commands", {"line": line}, self.tokens["gm"]))["entry"]

        for amount in count(2):
            entry_number = await post_line("adjust Mira coins+1")
            await asyncio.sleep(CORRECTION_INTERVAL)
            await post_line(f"amend {entry_number} -- adjust Mira coins+{amount}")
            self.correction_count += 1
            if time.perf_counter() > end_time:
                return

    async def run_clients(self, get_delay, seconds):
        """Run all clients for `seconds`, and wait until every page has received every submission."""
        sockets = {}
        for page, token in self.tokens.items():
            sockets[page] = await connect("ws://{}:{}/api/live".format(*self.address), proxy=None, max_size=None)
            await sockets[page].send(token)
            await sockets[page].recv()
        receivers = asyncio.gather(*(self.receive_updates(*item) for item in sockets.items()))
        async with asyncio.timeout(seconds + TIMEOUT), open_connections(self.address, len(SEATS) + 1) as (gm, *seats):
            end_time = time.perf_counter() + seconds
            submitters = (
                self.submit_forms(name, seat, get_delay, end_time) for name, seat in zip(SEATS, seats, strict=True)
            )
            await asyncio.gather(self.send_corrections(gm, end_time), *submitters)
            while self.pending_pages:
                await asyncio.sleep(0.01)
        await asyncio.gather(*(socket.close() for socket in sockets.values()), receivers)


def main(size="100000", seconds="60", url=None):
    add_lines = [f"add {name} {SHEETS[RULES]}" for name in SEATS[len(NAMES) :]]
    with (
        start_server_process(int(size), url, [*add_lines, "session"]) as (address, location, token_manager),
        Journal.open(*location) as journal,
    ):
        token_manager.load_key(journal)
        ids = {character.name: id for id, character in journal.load_history().state.characters.items()}
        tokens = {name: token_manager.get_token(principal) for name, principal in {"gm": "gm", **ids}.items()}
        rows = []
        for pattern_name, get_delay in LOAD_PATTERNS.items():
            load_run = LoadRun(address, tokens)
            asyncio.run(load_run.run_clients(get_delay, float(seconds)))
            stored = Counter(MARKER_PATTERN.findall(" ".join(record["line"] for record in journal.audit())))
            mismatch_count = sum(stored[marker] != 1 for marker in load_run.start_times)
            latencies = sorted(load_run.latencies)
            times = (statistics.median(latencies), latencies[len(latencies) * 95 // 100], latencies[-1])
            rows.append(
                [
                    pattern_name,
                    f"{len(latencies):,}",
                    str(load_run.correction_count),
                    str(mismatch_count),
                    *map(format_duration, times),
                ]
            )
        journal.verify()
    columns = ["Load pattern", "Submissions", "Corrections", "Lost or duplicated", "Median", "95th percentile", "Worst"]
    print_table(f"From a form submission until all 9 pages have it, over {seconds} s", columns, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
