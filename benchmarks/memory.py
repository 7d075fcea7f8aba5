"""Query commands compared with `status` on a campaign of many notes: python benchmarks/memory.py [ENTRIES] [URL]"""

import sys
import time
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from campaigns import generate_campaign_script
from measuring import CAMPAIGN, format_duration, print_table, time_command

from campaign_journal.journals import Journal

VERBS = ("status", "about Person7", "about Mira", "topics", "search word77 the", "stats", "why Mira max_omens")


def generate_script_with_notes(size):
    """Yield a Murdham script of `size` lines, with a linked note of 12 words added after every fourth."""
    rng = Random(0)
    for number, line in enumerate(generate_campaign_script("murdham", size)):
        yield line
        if number > 10 and not number % 4:
            words = " ".join(f"the word{rng.randrange(20_000)}" for _ in range(6))
            yield f"note [[Person{number // 4 % 300}]] {words}{' --secret' * (number % 40 == 0)}"
        if number % 1000 == 20:
            yield f"quest Quest{number}"


if __name__ == "__main__":
    size, url = int(next(iter(sys.argv[1:]), 100_000)), next(iter(sys.argv[2:]), None)
    with TemporaryDirectory() as directory:
        location, name = (url, f"memory {time.time()}") if url else (str(Path(directory, "campaign.db")), None)
        with Journal.draft(location, "murdham", name) as journal:
            journal.play(islice(generate_script_with_notes(size), size))
        journal_options = ["-j", location, *(["-c", name] if name else [])]
        rounds = ([time_command(CAMPAIGN, *journal_options, *verb.split()) for verb in VERBS] for _ in range(5))
        best = [min(times) for times in zip(*rounds, strict=True)]
    rows = (
        [f"`{verb}`", format_duration(seconds), f"{seconds / best[0]:.2f}×"]
        for verb, seconds in zip(VERBS, best, strict=True)
    )
    print_table(
        f"Reads of {size:,} entries with many notes, as commands", ["Command", "Time", "Relative to `status`"], rows
    )
