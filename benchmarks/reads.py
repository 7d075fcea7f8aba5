"""Reads of a long campaign, also just after a correction of nearly all of it, and long runs of corrections.

Prints Markdown. The argument is the campaign's size.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from campaigns import generate_campaign_script
from measuring import CAMPAIGN, format_duration, measure_command, print_table, time_call

from campaign_journal.journals import Journal

READS = {
    "status": lambda journal: journal.status(),
    "stats": lambda journal: journal.stats(),
    "why Mira gear": lambda journal: [*journal.why("Mira", "gear")["changes"]],  # This field rarely changes.
    "why Mira coins": lambda journal: [*journal.why("Mira", "coins")["changes"]],  # This one changes in most blocks.
}
EARLY_CORRECTION = (
    "insert 6 --roll-missing --cascade -- add Pip str=9 agi=9 wit=9 rations=99999 waterskins=99999 camping_kits=1"
)
CORRECTION_SEQUENCES = {
    "`undo`": ["undo"],
    "`adjust`, `undo`": ["adjust Mira hp+1", "undo"],
    "`undo`, `redo`": ["undo", "redo"],
}


def measure_cli_read(path, line):
    """Return the formatted median time and peak memory of `line` as a command on the journal at `path`."""
    times, peaks = zip(*(measure_command(CAMPAIGN, "-j", path, *line.split()) for _ in range(5)), strict=True)
    return f"{format_duration(statistics.median(times))}, {max(peaks):.0f} MB"


def report_reads(path, title):
    """Print a table, headed `title`, of the time of each of `READS` on the journal at `path`."""

    def measure_row(line, read):
        with Journal.open(path) as journal:
            journal.status()
            first, again = (format_duration(time_call(lambda: read(journal))) for _ in range(2))
        return f"`{line}`", first, again, measure_cli_read(path, line)

    print_table(
        title, ["Read", "In an open journal", "Again", "As a command"], (measure_row(*item) for item in READS.items())
    )


def time_repeated_lines(path, lines, count):
    """Return the seconds that `count` repetitions of `lines` take on a new journal at `path`."""
    with Journal.create(path, "Run", "freeform") as journal:
        journal.play("add Mira hp=1\n" + "adjust Mira hp+1\n" * count)
        seconds = time_call(lambda: [journal.run(line) for line in lines * count])
    path.unlink()
    return seconds


def main(size):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "long.db"
        with Journal.draft(path, "murdham") as journal:
            journal.play(generate_campaign_script("murdham", size))
        report_reads(path, f"Reads of {size:,} entries")
        with Journal.open(path) as journal:
            changed = len(journal.run(EARLY_CORRECTION).to_json()["changed"])
        report_reads(path, f"The same, just after a correction that changed {changed:,} of them")
        times = {
            name: [time_repeated_lines(path.with_name("run.db"), lines, n) for n in (40, 400)]
            for name, lines in CORRECTION_SEQUENCES.items()
        }
        rows = (
            [name, format_duration(short_time), format_duration(long_time), f"{long_time / short_time:.0f}×"]
            for name, (short_time, long_time) in times.items()
        )
        print_table("Runs of corrections, each stored durably", ["Lines", "40 times", "400 times", "Growth"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
