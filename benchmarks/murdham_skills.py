"""The CPU cost per entry of Murdham's skills, weather and wages: python benchmarks/murdham_skills.py [DAYS]"""

import sys
from functools import partial
from random import Random

from measuring import measure_cpu_time

from campaign_journal.journals import Journal

SHEET_VALUES = "str=10 agi=9 wit=8 coins=1000000 rations=1000000 waterskins=1000000 camping_kits=1 fishing_kits=1"
DAY_SCRIPT = "watch travel --to Fen --wild\nforage --pick fruit\nrest\n"
CAMPAIGNS = {
    "plain": "".join(f"add {name} {SHEET_VALUES}\n" for name in ("Mira", "Tor", "Ash", "Bryn")),
    "with skills": (
        f"add Mira {SHEET_VALUES} skills=fishing,lucky cooking_kits=1\nadd Tor {SHEET_VALUES} skills=bushcraft,hunt\n"
        f"add Ash {SHEET_VALUES} skills=farming,frugal\nadd Bryn {SHEET_VALUES} follows=Mira wage=4\nweather rain\n"
    ),
}

if __name__ == "__main__":
    days = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name, party in CAMPAIGNS.items():
        with Journal.draft(None, "murdham", rng=Random(0)) as journal:
            seconds = measure_cpu_time(
                partial(journal.play, f"new Benchmark --rules murdham\n{party}{DAY_SCRIPT * days}")
            )
            print(f"{name:<12} {seconds / journal.head * 1e6:6.0f} µs of CPU for each entry")
