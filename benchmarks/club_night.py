"""A club night: many campaigns in PostgreSQL, two servers behind nginx, and one server killed midway.

Each seat has a page's WebSocket open, and taps: it records a note with a unique word, retrying with the same command
id until it is acknowledged. It prints Markdown, and exits with 1 if a tap was lost or doubled.

It needs nginx and PostgreSQL's programs. It starts its own cluster, listens only on loopback, and stops everything that
it started.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Timer
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
from campaigns import generate_campaign_script
from measuring import CAMPAIGN, format_duration, print_table
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from campaign_journal.journals import Journal

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres import Cluster, find_free_port, find_postgres_programs

RULES = "murdham"
SEAT_NAMES = [f"Player{letter}" for letter in "ABCDE"]
STARTUP_TIMEOUT = 300  # Seconds for the servers to print their links, and for the pages to connect.
DRAIN_TIMEOUT = 30  # Seconds for the last taps to arrive.
RETRY_DELAY = 1  # Seconds between a page's attempts, as in live.js.
TAP_WORD = re.compile(r"tap[0-9a-f]{32}")
NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log nginx.log;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream campaigns {{ {servers} }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://campaigns;
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection "upgrade";
        }}
    }}
}}
"""


@dataclass
class Tap:
    campaign: str
    send_time: float
    is_acknowledged: bool = False
    attempt_count: int = 0
    arrival_times: dict[str, float] = field(default_factory=dict)  # By seat name.

    @property
    def has_arrived(self):
        return len(self.arrival_times) == len(SEAT_NAMES)


class Seat:
    """A player's page at `url`. It reports to `taps`, which all seats share and which is keyed by a tap's word."""

    def __init__(self, campaign, name, url, token, taps):
        self.campaign, self.name, self.url, self.token, self.taps = campaign, name, url, token, taps
        self.is_connected = False

    async def follow_updates(self):
        """Record the time at which each tap first appears on the page, reconnecting until cancelled."""
        while True:
            with suppress(OSError, WebSocketException):
                async with connect(f"ws{self.url[4:]}api/live", proxy=None, max_size=None) as socket:
                    await socket.send(self.token)
                    async for html in socket:
                        self.is_connected, now = True, time.perf_counter()
                        for word in TAP_WORD.findall(html):
                            self.taps[word].arrival_times.setdefault(self.name, now)
            await asyncio.sleep(RETRY_DELAY)

    async def send_taps(self, client, mean_interval, end_time):
        """Tap at random, `mean_interval` seconds apart on average, until `end_time`."""
        rng, headers = random.Random(self.campaign + self.name), {"Authorization": f"Bearer {self.token}"}
        while time.perf_counter() + (delay := rng.expovariate(1 / mean_interval)) < end_time:
            await asyncio.sleep(delay)
            word = f"tap{uuid4().hex}"
            tap = self.taps[word] = Tap(self.campaign, time.perf_counter())
            body = {"fields": {"line": [f"note {word}"]}, "id": word, "write": True}
            while not tap.is_acknowledged:
                await asyncio.sleep(RETRY_DELAY * bool(tap.attempt_count))
                tap.attempt_count += 1
                with suppress(httpx.TransportError):
                    response = await client.post(f"{self.url}api/page/line", json=body, headers=headers)
                    assert response.status_code in (200, 502, 503), response.text
                    tap.is_acknowledged = response.status_code == 200


async def wait_until(predicate):
    while not predicate():
        await asyncio.sleep(0.05)


async def play_night(seats, taps, options, kill_server):
    """Run `seats` for the duration in `options`, and call `kill_server` midway. Return the time of that call."""
    followers = [asyncio.create_task(seat.follow_updates()) for seat in seats]
    await asyncio.wait_for(wait_until(lambda: all(seat.is_connected for seat in seats)), STARTUP_TIMEOUT)
    end_time = time.perf_counter() + options.seconds
    async with httpx.AsyncClient(trust_env=False, timeout=20) as client:
        senders = asyncio.gather(*(seat.send_taps(client, options.tap_interval, end_time) for seat in seats))
        await asyncio.sleep(options.seconds / 2)
        kill_time = time.perf_counter()
        await kill_server()
        with suppress(TimeoutError):
            async with asyncio.timeout(options.seconds / 2 + DRAIN_TIMEOUT):
                await senders
                await wait_until(lambda: all(tap.has_arrived for tap in taps.values()))
    for follower in followers:
        follower.cancel()
    return kill_time


def start_process(stack, command, **options):
    """Start `command`, and return its process. The `ExitStack` `stack` kills it."""
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.kill)
    return process


def start_servers(stack, directory, database_url):
    """Start two servers that share no file, and nginx. Return the processes, the printed links and nginx's URL."""
    servers = [
        start_process(
            stack,
            [CAMPAIGN, "serve", "--port", "0", "--json"],
            env=os.environ | {"CAMPAIGN_JOURNAL": database_url, "XDG_STATE_HOME": str(directory / name)},
            stdout=subprocess.PIPE,
        )
        for name in ("first", "second")
    ]
    watchdog = Timer(STARTUP_TIMEOUT, lambda: [server.kill() for server in servers])
    watchdog.start()
    stack.callback(watchdog.cancel)
    outputs = [json.loads(server.stdout.readline()) for server in servers]
    watchdog.cancel()
    port, upstreams = find_free_port(), " ".join(f"server {urlsplit(output['url']).netloc};" for output in outputs)
    (directory / "nginx.conf").write_text(NGINX_CONFIGURATION.format(servers=upstreams, port=port))
    nginx = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])) or sys.exit(
        "nginx is missing."
    )
    start_process(stack, [nginx, "-p", directory, "-c", "nginx.conf", "-e", "nginx.log"])
    return servers, outputs[0], f"http://127.0.0.1:{port}/"


def create_campaigns(database_url, names, entry_count):
    script = [*generate_campaign_script(RULES, entry_count), *(f"add {name} str=9 agi=7 wit=8" for name in SEAT_NAMES)]
    for name in names:
        with Journal.draft(database_url, RULES, name) as journal:
            journal.play(script)


def count_stored_taps(database_url, names):
    """Return the number of entries for each pair of a campaign in `names` and a tap's word. Verify each journal."""
    counts = Counter()
    for name in names:
        with Journal.open(database_url, name) as journal:
            journal.verify()
            counts.update((name, word) for line in journal.export("jsonl") for word in set(TAP_WORD.findall(line)))
    return counts


def measure_resident_memory(process):
    kilobytes = subprocess.run(["ps", "-o", "rss=", "-p", str(process.pid)], capture_output=True, check=True).stdout
    return f"{int(kilobytes) / 1024:,.0f} MB"


def print_latencies(taps, kill_time):
    groups = {
        "All": taps,
        "Two servers": [tap for tap in taps if tap.send_time < kill_time],
        "After the kill": [tap for tap in taps if tap.send_time >= kill_time],
    }
    rows = []
    for label, group in groups.items():
        if latencies := sorted(max(tap.arrival_times.values()) - tap.send_time for tap in group if tap.has_arrived):
            durations = statistics.median(latencies), latencies[len(latencies) * 95 // 100], latencies[-1]
            rows.append([label, f"{len(latencies):,}", *map(format_duration, durations)])
    print_table("From a tap until all five seats show it", ["Taps", "Count", "Median", "95%", "Worst"], rows)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--campaigns", type=int, default=200, help="campaigns in the database")
    parser.add_argument("--tables", type=int, default=20, help="campaigns in play")
    parser.add_argument("--entries", type=int, default=500, help="entries in each campaign at the start")
    parser.add_argument("--seconds", type=float, default=60, help="duration of play")
    parser.add_argument("--tap-interval", type=float, default=20, help="mean seconds between one seat's taps")
    return parser.parse_args()


def main():
    options, taps = parse_options(), {}
    names = [f"table-{index}" for index in range(options.campaigns)]
    with ExitStack() as stack:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that `stack` stops the processes.
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="club-night-")))
        cluster = Cluster(find_postgres_programs() or sys.exit("PostgreSQL's initdb is missing."), directory)
        cluster.start()
        stack.callback(cluster.stop, "immediate")
        create_campaigns(cluster.url, names, options.entries)
        cluster.execute_sql("CHECKPOINT")
        cluster.stop()
        cluster.start(is_durable=True)
        servers, links, proxy_url = start_servers(stack, directory, cluster.url)
        seats = [
            Seat(
                name,
                seat_name,
                *links["campaigns"][name]["seats"][seat_name].replace(links["url"], proxy_url).split("#token="),
                taps,
            )
            for name in names[: options.tables]
            for seat_name in SEAT_NAMES
        ]
        usage = []

        async def kill_first_server():
            sql = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
            usage.append(
                ["Database connections at the kill", str((await asyncio.to_thread(cluster.execute_sql, sql))[0][0])]
            )
            usage.append(["Memory of the killed server", await asyncio.to_thread(measure_resident_memory, servers[0])])
            servers[0].kill()

        kill_time = asyncio.run(play_night(seats, taps, options, kill_first_server))
        stored_counts = count_stored_taps(cluster.url, names[: options.tables])
    faults = {
        "Lost: not in its journal": sum(not stored_counts[tap.campaign, word] for word, tap in taps.items()),
        "Doubled": sum(count - 1 for count in stored_counts.values()),
        "Never acknowledged": sum(not tap.is_acknowledged for tap in taps.values()),
        "Never shown at some seat": sum(not tap.has_arrived for tap in taps.values()),
    }
    print(f"{options.campaigns} campaigns of {options.entries:,} entries, {options.tables} of them in play.")
    print_latencies(list(taps.values()), kill_time)
    counts = {"Taps": len(taps), "Retried": sum(tap.attempt_count > 1 for tap in taps.values()), **faults}
    print_table("Totals", ["", "Count"], [*([label, f"{count:,}"] for label, count in counts.items()), *usage])
    return int(any(faults.values()) or not taps)


if __name__ == "__main__":
    sys.exit(main())
