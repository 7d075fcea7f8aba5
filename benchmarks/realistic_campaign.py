"""A seeded fifth-edition campaign that is shaped like real play, as a script.

A game session has 100 entries, of which a quarter are prose, and three new topics. Hardly any line is repeated. The
campaign has classes, effects, resources, coins, secret fields, Markdown, pictures, quests and corrections.

To write it to a directory: python benchmarks/realistic_campaign.py DIRECTORY [SESSION_COUNT]
"""

import sys
from datetime import date, timedelta
from itertools import accumulate, islice
from pathlib import Path
from random import Random

from PIL import Image

from campaign_journal.journals import replay

SESSION_LENGTH = 100
SHEETS = {
    "Vex": "class=rogue dex=17 con=14 hp=58 ac=14 skills=stealth,perception,deception expertise=stealth",
    "Oda": "class=wizard int=17 con=14 hp=52 ac=11 skills=arcana,history,insight wand=7",
    "Brann": "class=monk dex=16 wis=15 hp=56 ac=15 skills=athletics,acrobatics focus=3",
    "Maud": "class=cleric wis=16 con=13 hp=60 ac=18 skills=medicine,religion",
    "Ysolde": "class=bard cha=17 dex=14 hp=54 ac=13 skills=persuasion,performance",
}
NAMES, CASTERS = (*SHEETS,), ("Oda", "Maud", "Ysolde")
SETUP_LINES = (
    'new "The Long Shore" --rules 5e',
    "track focus --recharge short-rest",
    "track wand --recharge dawn",
    "track doom --shared --secret",
    *(f"add {name} level=3 gp=40 {sheet}" for name, sheet in SHEETS.items()),
)
FIRST_SHEET_ENTRY = 5
SKILLS = ("athletics", "stealth", "arcana", "history", "insight", "perception", "persuasion", "survival", "medicine")
ABILITIES = ("str", "dex", "con", "int", "wis", "cha")
SYLLABLES = [start + vowel + end for start in "bdfghklmnprstvw" for vowel in "aeiou" for end in ("", "l", "n", "r")]
PICTURE_INTERVAL = 10  # In game sessions.


class CampaignGenerator:
    """Generates the lines of one campaign. Its words are invented, and their frequencies follow Zipf's law."""

    def __init__(self, seed):
        self.rng = Random(seed)
        self.words = [self.invent_word(1 + min(rank // 60, 1) + rank % 2) for rank in range(8000)]
        self.word_weights = [*accumulate(1 / rank for rank in range(1, len(self.words) + 1))]
        self.topics = []
        self.open_quests = []

    def invent_word(self, syllable_count):
        return "".join(self.rng.choices(SYLLABLES, k=syllable_count))

    def invent_name(self):
        return f"{self.invent_word(2)} {self.invent_word(3)}".title()

    def choose_words(self, low, high):
        return self.rng.choices(self.words, cum_weights=self.word_weights, k=self.rng.randint(low, high))

    def generate_phrase(self):
        return " ".join(self.choose_words(2, 4))

    def generate_sentence(self):
        rng, words = self.rng, self.choose_words(6, 18)
        topic = rng.choice(self.topics[-12:] if rng.random() < 0.7 else self.topics)
        mention = rng.choices((f"[[{topic}]]", topic, rng.choice(NAMES), f"**{words.pop()}**"), (9, 2, 6, 1))[0]
        words.insert(rng.randint(1, len(words)), mention)
        return " ".join([words[0].title(), *words[1:]]) + "."

    def generate_prose(self):
        return " ".join(self.generate_sentence() for _ in range(self.rng.randint(1, 4)))

    def roll_dice(self, count, sides):
        return ",".join(str(self.rng.randint(1, sides)) for _ in range(count))

    def generate_note(self):
        prose = self.generate_prose()
        lines = (f'note "{prose}"', f'note --secret "{prose}"', f'note "{prose} %% {self.generate_sentence()} %%"')
        return self.rng.choices(lines, (17, 2, 1))[0]

    def generate_routine_line(self):
        """Return a line that the rules accept in any state of this campaign."""
        rng, name, purpose = self.rng, self.rng.choice(NAMES), f'--for "{self.generate_phrase()}"'
        test = f"--dc {rng.randint(8, 22)} {purpose}"
        weights_by_line = {
            f"check {name} {rng.choice(SKILLS)} {test} --dice {self.roll_dice(1, 20)}": 16,
            f"check {name} {rng.choice(SKILLS)} --advantage {test} --dice {self.roll_dice(2, 20)}": 3,
            f"check party {rng.choice(SKILLS)} {test} --dice {self.roll_dice(len(NAMES), 20)}": 2,
            f"check {name} insight --secret {test} --dice {self.roll_dice(1, 20)}": 1,
            f"save {name} {rng.choice(ABILITIES)} {test} --dice {self.roll_dice(1, 20)}": 7,
            f"roll d20+{rng.randint(3, 9)} --by {name} {purpose} --dice {self.roll_dice(1, 20)}": 12,
            f"heal {name} d8+{rng.randint(1, 4)} {purpose} --dice {self.roll_dice(1, 8)}": 3,
            f"adjust {name} gp+{rng.randint(1, 90)} sp+{rng.randint(1, 9)} {purpose}": 3,
            f"adjust {name} ac+2 --duration {rng.randint(1, 59)}m {purpose}": 1,
            f"pass {rng.randint(5, 50)}m {purpose}": 3,
            f'go "{rng.choice(self.topics)}"': 1,
        }
        return rng.choices([*weights_by_line], weights_by_line.values())[0]

    def generate_day(self):
        """Yield the entries of one day that spend something, and the rests that restore it."""
        rng = self.rng
        wounded = rng.sample(NAMES, 3)
        for name in wounded:
            amount = f"3d6+{rng.randint(1, 5)}"
            yield f'damage {name} {amount} --for "{self.generate_phrase()}" --dice {self.roll_dice(3, 6)}'
            yield f'cast {rng.choice(CASTERS)} 1 "{self.generate_phrase()}"'
        yield f'adjust {rng.choice(("Brann focus", "Oda wand"))}-{rng.randint(1, 3)} --for "{self.generate_phrase()}"'
        yield f"short-rest --spend {wounded[0]}:1 --dice {self.roll_dice(1, 6)}"
        yield f"pass {rng.randint(16, 20)}h{rng.randint(1, 59)}m"
        yield "long-rest"

    def generate_plot(self, number):
        """Yield the entries of game session `number` that advance its quests and its characters."""
        rng, owner, item = self.rng, self.rng.choice(NAMES), self.generate_phrase()
        if len(self.open_quests) > 4:
            quest = self.open_quests.pop(rng.randrange(5))
            yield f'quest "{quest}" {rng.choice(("--done", "--done", "--failed"))} "{self.generate_sentence()}"'
        elif number % 2:
            self.open_quests.append(self.invent_name())
            yield f'quest "{self.open_quests[-1]}" "{self.generate_prose()}"'
        yield f'adjust {owner} gear+"{item}"'
        if number % 5:
            yield f'adjust {owner} gear-"{item}"'
        yield f'adjust party doom+1 --for "{self.generate_phrase()}"'
        yield f"split {rng.randint(20, 900)} gp"
        yield f"adjust party xp+{rng.randint(200, 2000)}"
        if number % 12 == 0 and number <= 12 * 17:
            yield from (f"level-up {name}" for name in NAMES)
        if number % PICTURE_INTERVAL == 0:
            yield f'note "{self.generate_sentence()}" --attach picture-{number}.jpg'

    def generate_session(self, number, first_entry):
        """Return the `SESSION_LENGTH` lines of game session `number`, the first of which is entry `first_entry`."""
        rng, title = self.rng, self.generate_phrase().capitalize()
        opening = [f'session "{title}" --date {date(2027, 1, 2) + timedelta(weeks=number)}']
        for kind in ("person", "place", "faction"):
            self.topics.append(self.invent_name())
            opening.append(f'topic "{self.topics[-1]}" --kind {kind} "{self.generate_prose()}"')
        opening.append(f'roll d20 --by {rng.choice(NAMES)} --for "{self.generate_phrase()}" --dice 1')
        opening += [self.generate_note(), f"amend {first_entry + 4} --dice {rng.randint(2, 20)}"]
        opening += [self.generate_routine_line(), "undo"]
        ordered = [*self.generate_day(), *self.generate_plot(number), *self.generate_day()]
        kinds = ["ordered"] * len(ordered) + ["note"] * 20
        kinds += ["routine"] * (SESSION_LENGTH - len(opening) - len(kinds))
        rng.shuffle(kinds)
        sources = {"ordered": iter(ordered).__next__, "note": self.generate_note, "routine": self.generate_routine_line}
        return opening + [sources[kind]() for kind in kinds]


def generate_realistic_script(session_count, seed=0):
    """Yield the lines of a campaign of `session_count` game sessions. Each line is one entry."""
    generator = CampaignGenerator(seed)
    yield from SETUP_LINES
    for index in range(session_count):
        yield from generator.generate_session(index + 1, len(SETUP_LINES) + index * SESSION_LENGTH + 1)


def write_realistic_script(directory, session_count, seed=0):
    """Write the script of `session_count` game sessions and its pictures to `directory`. Return the script's path."""
    rng = Random(seed)
    for number in islice(range(session_count + 1), PICTURE_INTERVAL, None, PICTURE_INTERVAL):
        noise = Image.frombytes("RGB", (64, 48), rng.randbytes(64 * 48 * 3))
        noise.resize((1024, 768), Image.Resampling.BICUBIC).save(directory / f"picture-{number}.jpg")
    path = directory / f"realistic-{session_count}.journal"
    path.write_text("\n".join(generate_realistic_script(session_count, seed)) + "\n", encoding="utf-8")
    return path


def create_realistic_journal(directory, session_count, seed=0):
    """Create a journal of `session_count` game sessions in `directory`, and return its path."""
    script = write_realistic_script(directory, session_count, seed)
    replay(script, path := script.with_suffix(".db")).close()
    return path


if __name__ == "__main__":
    print(create_realistic_journal(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200))
