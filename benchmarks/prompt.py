"""The latency of `play` on a pseudo-terminal, from Enter to the next prompt.

It prints Markdown. The arguments are campaign sizes.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pexpect
from campaigns import generate_campaign_script
from measuring import CAMPAIGN, format_duration, print_table

from campaign_journal.journals import Journal

LINES = ("adjust Mira gear+rope", "undo", "status", "sheet", "log", "recap", "why Mira gear", "stats")
ROUNDS = 9


def wait_for_prompt(child):
    """Return the seconds until `child` prompts, which it begins with a cursor position request."""
    start = time.perf_counter()
    child.expect_exact("\x1b[6n")
    seconds = time.perf_counter() - start
    child.send("\x1b[5;1R")
    return seconds


def start_prompt(path):
    """Start `play` on the journal at `path`, and return the process, which has not yet prompted."""
    child = pexpect.spawn(CAMPAIGN, ["-j", str(path), "play"], env=os.environ | {"TERM": "xterm"})
    child.delaybeforesend = child.delayafterread = None
    return child


def measure_latencies(path, size):
    """Return the formatted median latency of each line, on a new journal of `size` entries at `path`."""
    with Journal.draft(path, "murdham") as journal:
        journal.play(generate_campaign_script("murdham", size))
    child = start_prompt(path)
    times = {"starting": [wait_for_prompt(child)]}
    for line in LINES * ROUNDS:
        child.send(f"{line}\r")
        times.setdefault(f"`{line}`", []).append(wait_for_prompt(child))
    child.close(force=True)
    return {line: format_duration(statistics.median(seconds)) for line, seconds in times.items()}


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [100, 100_000]
    with tempfile.TemporaryDirectory() as directory:
        results = [measure_latencies(Path(directory, f"{size}.db"), size) for size in sizes]
    rows = ([line, *(times[line] for times in results)] for line in results[0])
    print_table("At the prompt", ["Line", *(f"murdham {size:,}" for size in sizes)], rows)
