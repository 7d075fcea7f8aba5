"""How each job grows with the number of different items on one sheet: python benchmarks/gear.py [SIZE...]"""

import sys
from functools import partial

from measuring import format_duration, measure_cpu_time, print_table

from campaign_journal.journals import Journal

SETUP_SCRIPT = "new Hoard --rules freeform\nadd Mira\nadd Tor\n"
JOBS = {
    "log --all": lambda journal: list(journal.log("all")),
    "why Mira gear": lambda journal: list(journal.why("Mira", "gear")["changes"]),
    "export --format csv": lambda journal: list(journal.export("csv")),
    "verify": lambda journal: journal.verify(),
    "recap": lambda journal: journal.recap(),
    "recap --format html": lambda journal: journal.recap(format="html"),
    "undo 5": lambda journal: str(journal.run("undo 5")),
    "give Mira Tor all": lambda journal: str(journal.run("give Mira Tor all")),
}


def time_jobs(size):
    """Yield the CPU seconds of the replay, then of each of `JOBS`, on a journal that adds `size` different items."""
    script = SETUP_SCRIPT + "".join(f"adjust Mira gear+item{n}:{1 + n % 3}\n" for n in range(size))
    with Journal.draft(None, "freeform") as journal:
        for job in (lambda journal: journal.play(script), *JOBS.values()):
            yield measure_cpu_time(partial(job, journal))


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [1000, 4000]
    jobs = zip(("replay", *JOBS), *map(time_jobs, sizes), strict=True)
    rows = ([f"`{name}`", *map(format_duration, times)] for name, *times in jobs)
    print_table("Many different items on one sheet: CPU time", ["Job", *(f"{size:,} items" for size in sizes)], rows)
