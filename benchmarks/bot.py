"""Time the Discord bot from an interaction to its reply and announcement, against simcord, beside the library call."""

import asyncio
import os
import statistics
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import simcord
from campaigns import NAMES, generate_campaign_script

from campaign_journal.journals import Journal
from campaign_journal.server.discord import create_bot

REPEAT_COUNT = 30
LINES = ("1d20+5", "check stealth", "status")


async def measure_median(function, *args, **kwargs):
    """Return the median time in milliseconds that awaiting `function` takes."""
    times = []
    for _ in range(REPEAT_COUNT):
        start = time.perf_counter()
        await function(*args, **kwargs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


@asynccontextmanager
async def start_simulated_bot(journal):
    """Run the bot of `journal` in the simulator, and yield its channel, the GM and another member."""
    async with simcord.run(create_bot(journal, "code"), settle_timeout=120) as env:
        channel = env.create_guild().create_text_channel("game")
        gm, player = (env.guild.add_member(env.create_user(name)) for name in ("gm", "player"))
        await gm.slash(channel, "setup", code="code")
        yield channel, gm, player


async def report_times(journal):
    async with start_simulated_bot(journal) as (channel, gm, player):
        await gm.slash(channel, "seat", user=player, character=NAMES[0])
        for line in LINES:
            bot_time = await measure_median(player.slash, channel, "do", line=line)
            library_time = await measure_median(asyncio.to_thread, journal.seat(NAMES[0]).answer, line)
            print(f"| {line} | {journal.head:,} | {bot_time:.1f} ms | {library_time:.1f} ms |")


def main():
    print("| Line | Entries | Bot, with the simulator | Library |\n|---|---|---|---|")
    for entry_count in map(int, sys.argv[1:] or (100, 100_000)):
        with TemporaryDirectory() as directory:
            os.environ["XDG_STATE_HOME"] = directory
            path = Path(directory, "campaign.db")
            with Journal.draft(path, "freeform") as journal:
                journal.play(generate_campaign_script("5e", entry_count))
            with Journal.open(path) as journal:
                asyncio.run(report_times(journal))


if __name__ == "__main__":
    main()
