"""The time of `campaign publish`, into an empty directory and again.

It prints Markdown. The arguments are game session counts.
"""

import sys
import tempfile
from itertools import count, takewhile
from pathlib import Path
from random import Random

from campaigns import WORDS, generate_campaign_script
from measuring import CAMPAIGN, format_duration, print_table, time_command

from campaign_journal.journals import Journal


def generate_linked_script(session_count):
    """Yield a script of `session_count` game sessions, in which each note links to one of about 300 topics."""
    rng, session_numbers = Random(0), count(1)
    for line in takewhile(
        lambda text: not text.startswith("session") or next(session_numbers) <= session_count,
        generate_campaign_script("murdham", None),
    ):
        yield line.replace('note "', f'note "[[{" ".join(rng.choices(WORDS, k=2)).title()}]]: ')


def measure_publishing(directory, session_count):
    """Yield a table row for each format, for a campaign of `session_count` game sessions."""
    with Journal.draft(path := directory / f"{session_count}.db", "murdham") as journal:
        journal.play(generate_linked_script(session_count))
        entry_count = journal.head
    for format in ("site", "obsidian"):
        command = (
            CAMPAIGN,
            "-j",
            path,
            "publish",
            target := directory / f"{format}-{session_count}",
            "--format",
            format,
        )
        times = [format_duration(time_command(*command)) for _ in range(2)]
        yield [format, f"{session_count:,}", f"{entry_count:,}", f"{len(list(target.rglob('*.*'))):,}", *times]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        rows = [row for size in sys.argv[1:] or [200] for row in measure_publishing(Path(directory), int(size))]
    print_table("Publishing", ["Format", "Game sessions", "Entries", "Files", "First time", "Again"], rows)
