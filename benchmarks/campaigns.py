"""Seeded campaigns of any length, as scripts. A game session is about 100 entries, with one correction."""

from itertools import count, islice
from random import Random

NAMES = ("Mira", "Tor", "Ash", "Bryn")
WORDS = "the ferry bell reed fen lantern reeve chapel wolf salt road ledger rain smoke gate well debt oath".split()  # noqa: SIM905


def _generate_note_and_roll(rng):
    name = rng.choice(NAMES)
    yield f'note "{" ".join(rng.choices(WORDS, k=rng.randint(5, 14))).capitalize()}."'
    yield f"roll d20+{rng.randint(0, 5)} --by {name} --for {rng.choice(WORDS)} --dice {rng.randint(1, 20)}"


def _generate_murdham_day(rng):
    first, second = rng.sample(NAMES, 2)
    faces = [rng.randint(1, 6) for _ in range(2)]
    dice = ",".join(f"5,{rng.randint(1, 20)}" if face == 5 else str(face) for face in faces)
    yield f'watch travel --to "{rng.choice(WORDS).title()} {rng.choice(("Moor", "Wood"))}" --wild'
    yield f"forage {first} {second} --pick fruit --dice {dice}"
    yield "watch explore"
    yield from _generate_note_and_roll(rng)
    yield f"adjust {rng.choice(NAMES)} health-d6 coins+{rng.randint(1, 30)} --dice {rng.randint(1, 6)}"
    yield "adjust Tor rations+4 water+4"
    yield "rest"


def _generate_sunder_day(rng):
    first, second, third, fourth = rng.sample(NAMES, 4)
    yield f"test {first} nerve --knack lore --dice {rng.randint(1, 20)},{rng.randint(1, 6)}"
    yield f"adjust {second} marks-d4 --dice {rng.randint(1, 4)}"
    yield from _generate_note_and_roll(rng)
    yield "short-rest"
    yield f"heal {second}"
    yield f"recover {first} nerve --dice {rng.randint(1, 6)}"
    yield f"prepare {third}"
    yield f"prepare {fourth}"
    yield "end-rest"
    yield f"pass {rng.randint(1, 9)}"
    yield "long-rest"
    yield f"keep-watch {third}"
    yield f"mend {second} nerve --dice {rng.randint(2, 6)},{rng.randint(2, 6)}"
    yield "end-rest"


def _generate_5e_day(rng):
    first, second = rng.sample(NAMES, 2)
    yield f"check {first} dex --proficient --dc 13 --dice {rng.randint(1, 20)}"
    yield f"damage {first},{second} 2d6+1 --dice {rng.randint(1, 6)},{rng.randint(1, 6)}"
    yield from _generate_note_and_roll(rng)
    yield f"cast {first} 1"
    yield f"heal {first} d8+2 --dice {rng.randint(1, 8)}"
    yield f"short-rest --spend {second}:1 --dice {rng.randint(1, 8)}"
    yield f"adjust {rng.choice(NAMES)} gp+{rng.randint(1, 30)}"
    yield "pass 15"
    yield "long-rest"


def _generate_cairn_day(rng):
    first, second = rng.sample(NAMES, 2)
    yield f'travel --path trail --to "{rng.choice(WORDS).title()} Wood" --dice {rng.randint(1, 6)}'
    yield f"supply {first} {second} --dice {rng.randint(2, 6)}"
    yield f"save {first} dex --dice {rng.randint(1, 20)}"
    yield from _generate_note_and_roll(rng)
    yield f"damage {second} d4 --dice {rng.randint(1, 4)}"
    yield f"adjust party rations=3 gold={rng.randint(1, 30)}"  # Otherwise the packs would fill all ten slots.
    yield "make-camp"


def _generate_mausritter_day(rng):
    first, second = rng.sample(NAMES, 2)
    yield f'travel --difficult --to "{rng.choice(WORDS).title()} Wood"'
    yield f"forage --dice {','.join(str(rng.randint(1, 3)) for _ in NAMES)}"
    yield f"save {first} dex --dice {rng.randint(1, 20)}"
    yield from _generate_note_and_roll(rng)
    yield f"damage {second} d4 --dice {rng.randint(1, 4)}"
    yield f"adjust party rations=3 pips={rng.randint(1, 30)}"  # Otherwise the packs would fill all ten slots.
    yield "long-rest"


SHEETS = {
    "5e": "level=3 con=14 hp=30 slots1=4 slots2=2",
    **dict.fromkeys(("cairn", "mausritter"), "str=10 dex=9 wil=8 hp=5 rations=3"),
    "murdham": "str=10 agi=9 wit=8 waterskins=4 camping_kits=1 fishing_kits=1 trapping_kits=1",
    "sunder": "tier=2 marks=9 finesse=9 nerve=11 nerve.die=6 heart=8 knacks=lore",
}
DAY_GENERATORS = {
    "murdham": (_generate_murdham_day, 12),
    "sunder": (_generate_sunder_day, 7),
    "5e": (_generate_5e_day, 10),
    "cairn": (_generate_cairn_day, 12),
    "mausritter": (_generate_mausritter_day, 12),
}


def _generate_lines(ruleset, rng):
    generate_day, days_per_session = DAY_GENERATORS[ruleset]
    yield f"new Benchmark --rules {ruleset}"
    yield from (f"add {name} {SHEETS[ruleset]}" for name in NAMES)
    for session in count(1):
        yield f'session "Evening {session}" --date 2027-01-02'
        for _ in range(days_per_session):
            yield from generate_day(rng)
        yield f"adjust {rng.choice(NAMES)} gear+{rng.choice(WORDS)}"
        yield "undo"


def generate_campaign_script(ruleset, entry_count, seed=0):
    """Return an iterator of the first `entry_count` lines of a `ruleset` campaign. It is endless for None."""
    return islice(_generate_lines(ruleset, Random(seed)), entry_count)
