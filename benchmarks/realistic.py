"""The time of each long job on a campaign that is shaped like real play, as a multiple of `status`.

It prints Markdown. The arguments are game session counts. Each round times the commands on a new copy of the journal,
so none of them finds anything that an earlier round has cached.
"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import BARE_IMPORTS, CAMPAIGN, compile_source, format_duration, print_table, time_command
from realistic_campaign import FIRST_SHEET_ENTRY, CampaignGenerator, create_realistic_journal

ROUND_COUNT = 5
WORDS = CampaignGenerator(seed=0).words  # The commonest first.
SEARCH_WORDS = {"common_word": WORDS[0], "rare_word": WORDS[1001]}
JOBS = {  # In the order in which they run.
    "`status`": "status",
    "a write": "adjust Vex gp+1",
    "its `undo`": "undo",
    "the first `stats`": "stats",
    "the first `why` of hit points": "why Vex hp",
    "the first `log --all --grep`": "log --all --grep dagger",
    "`log --all --grep` of another word": "log --all --grep stealth",
    "`search` for the commonest word": "search {common_word}",
    "`recap --format html`": "recap --format html",
    "`recap --all --format html`": "recap --all --format html",
    "`publish`": "publish {directory}/site",
    "`publish` again": "publish {directory}/site",
    "`amend` of the first sheet's Dexterity": f"amend {FIRST_SHEET_ENTRY} dex=19",
    "the first `stats` after it": "stats",
    "the first `search` after it, for a rare word": "search {rare_word}",
    "the next, for the commonest word": "search {common_word}",
    "the `undo` of that": "undo",
    "`amend` of the first sheet's hit points": f"amend {FIRST_SHEET_ENTRY} hp=61",
    "the `undo` of this": "undo",
}


def time_jobs(journal_path):
    """Return the median seconds of the bare imports, and of each of `JOBS` on a copy of `journal_path`, by name."""
    times = defaultdict(list)
    for _ in range(ROUND_COUNT):
        with tempfile.TemporaryDirectory() as directory:
            copy = shutil.copy(journal_path, directory)
            times["the bare imports"].append(time_command(*BARE_IMPORTS))
            for name, line in JOBS.items():
                words = [word.format(directory=directory, **SEARCH_WORDS) for word in line.split()]
                times[name].append(time_command(CAMPAIGN, "-j", copy, *words))
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def main(session_counts):
    compile_source()
    for session_count in session_counts:
        with tempfile.TemporaryDirectory() as directory:
            times = time_jobs(create_realistic_journal(Path(directory), session_count))
        rows = (
            [name, format_duration(seconds), f"{seconds / times['`status`']:.2f}"] for name, seconds in times.items()
        )
        print_table(f"A realistic campaign of {session_count} game sessions", ["Job", "Time", "× `status`"], rows)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [200])
