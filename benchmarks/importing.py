"""Compare `import` of a generated chat in each format with `replay`, and print Markdown. Arguments are log sizes."""

import json
import sys
import tempfile
from base64 import b64encode
from datetime import datetime
from html import escape
from pathlib import Path
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from campaigns import NAMES, WORDS, generate_campaign_script
from measuring import measure_cpu_time, print_table
from rocksdict import Options, Rdict

from campaign_journal.journals import Journal, replay
from campaign_journal.journals.importers import import_log

ROUNDS = 2
USERS = ("u" * 16, "g" * 16)  # A player, and the GM.
MESSAGES_PER_SESSION = 400  # Messages.
ID_DIGITS = f"-{digits}{ascii_uppercase}_{ascii_lowercase}"


class ChatMessage(NamedTuple):
    number: int
    timestamp: int  # Milliseconds.
    speaker: str
    text: str
    secret: bool
    face: int  # 0 if it is not a roll.
    bonus: int

    @property
    def formula(self):
        return f"1d20+{self.bonus}"

    @property
    def total(self):
        return self.face + self.bonus

    @property
    def roll20_id(self):
        return "".join(ID_DIGITS[self.timestamp >> shift & 63] for shift in range(42, -1, -6)) + f"{self.number:012}"


def generate_chat(size):
    """Yield `size` messages, of which half are rolls and a tenth are private."""
    rng = Random(0)
    for number in range(size):
        timestamp = (
            1_500_000_000_000 + number // MESSAGES_PER_SESSION * 86_400_000 + number % MESSAGES_PER_SESSION * 20_000
        )
        face = rng.randint(1, 20) * (number % 2)
        text = " ".join(rng.choices(WORDS, k=1 if face else rng.randint(5, 14)))
        yield ChatMessage(number, timestamp, rng.choice(NAMES), text, rng.random() < 0.1, face, rng.randint(0, 9))


def generate_card_lines(message):
    rng = Random(message.number)
    return [" ".join(rng.choices(WORDS, k=30)) for _ in range(6)]


def render_card(message):
    """Return the HTML of a D&D 5e spell card for `message`: 3.5 KB, in 60 elements."""
    text = "".join(f"\n    <p><strong>{line[:12]}</strong>{line[12:]}</p>" for line in generate_card_lines(message))
    pills = "".join(f'\n    <li class="pill pill-sm"><span class="label">{word}</span></li>' for word in WORDS[:8])
    buttons = "".join(
        f'\n    <button type="button" data-action="{action}" data-ability="wis"><i class="fas fa-dice" inert></i>'
        f'<span class="visible-dc">DC 15 {action}</span><span class="hidden-dc">{action}</span></button>'
        for action in ("attack", "damage", "save", "template")
    )
    return (
        f'<div class="dnd5e2 chat-card item-card" data-actor-id="{"a" * 16}" data-item-id="{message.number:016}">\n'
        '  <section class="card-header description collapsible"><header class="summary">\n'
        f'    <img class="gold-icon" src="icons/magic/fire/beam-jet-stream-embers.webp" alt="{message.text[:20]}">\n'
        f'    <div class="name-stacked border"><span class="title">{message.text[:20]}</span>'
        '<span class="subtitle">3rd level</span></div><i class="fas fa-chevron-down fa-fw"></i></header>\n'
        f'  <section class="details collapsible-content card-content"><div class="wrapper">{text}</div></section>\n'
        f'  </section><div class="card-buttons">{buttons}</div>\n'
        f'  <ul class="card-footer pills unlist">{pills}</ul>\n</div>'
    )


def write_users(directory):
    write_lines(
        directory / "users.db",
        (
            json.dumps({"_id": user_id, "name": user_id, "role": role})
            for user_id, role in zip(USERS, (1, 4), strict=True)
        ),
    )


def write_foundry_cards(messages, path):
    """Write a world at `path` in which 80% of messages are cards, and half are the GM's."""
    (path / "data").mkdir(parents=True)
    write_users(path / "data")
    changes = ({"content": render_card(message), "rolls": []} if message.number % 5 else {} for message in messages)
    records = (
        format_foundry_record(message, user=USERS[message.number % 2], **overrides)
        for message, overrides in zip(messages, changes, strict=True)
    )
    write_lines(path / "data/messages.db", records)


def format_foundry_record(message, **changes):
    state = {"options": {}, "evaluated": True}
    results = [{"result": message.face, "active": True}]
    terms = [
        {"class": "Die", **state, "number": 1, "faces": 20, "modifiers": [], "results": results},
        {"class": "OperatorTerm", **state, "operator": "+"},
        {"class": "NumericTerm", **state, "number": message.bonus},
    ]
    roll = {"class": "Roll", **state, "dice": [], "formula": message.formula, "terms": terms, "total": message.total}
    record = {
        "_id": f"{message.number:016}",
        "user": "u" * 16,
        "timestamp": message.timestamp,
        "speaker": {"scene": "s" * 16, "actor": "a" * 16, "token": "t" * 16, "alias": message.speaker},
        "flavor": message.text if message.face else "",
        "content": str(message.total) if message.face else f"<p>{message.text}</p>",
        "whisper": ["u" * 16] if message.secret else [],
        "blind": False,
        "rolls": [json.dumps(roll)] if message.face else [],
        "flags": {},
    }
    return json.dumps(record | changes)


def write_foundry_lines(messages, path):
    write_users(path.parent)
    write_lines(path, map(format_foundry_record, messages))


def write_foundry_leveldb(messages, path):
    with Rdict(str(path), Options(raw_mode=True)) as database:
        for message in messages:
            database[f"!messages!{message.number:016}".encode()] = format_foundry_record(message).encode()


def render_roll20_message(message):
    heading = (
        '<div class="spacer"></div><div class="avatar"><img src="avatar.png"></div>'
        f'<span class="tstamp">July 14, 2017 2:40AM</span><span class="by">{message.speaker}:</span>'
    )
    roll = (
        f'<div class="formula">rolling {message.formula}</div><div class="clear"></div>'
        '<div class="formula formattedformula"><div class="dicegrouping">(<div class="diceroll d20">'
        f'<div class="dicon"><div class="didroll">{message.face}</div><div class="backing"></div></div></div>)</div>'
        f'+{message.bonus}</div><div class="clear"></div><strong>=</strong><div class="rolled">{message.total}</div>'
    )
    kind = ("rollresult" if message.face else "general") + " private" * message.secret
    body = heading * (message.number % 4 < 2) + (roll if message.face else escape(message.text))
    return f'<div class="message {kind}" data-messageid="{message.roll20_id}">{body}</div>'


def write_roll20_page(messages, path):
    write_lines(path, map(render_roll20_message, messages))


def build_roll20_record(message):
    record = {".priority": message.timestamp, "who": message.speaker, "playerid": "p" * 20, "avatar": "avatar.png"}
    if not message.face:
        return record | {"type": "whisper" if message.secret else "general", "content": message.text}
    rolls = [
        {"type": "R", "dice": 1, "sides": 20, "results": [{"v": message.face}]},
        {"type": "M", "expr": f"+{message.bonus}"},
    ]
    content = json.dumps({"type": "V", "rolls": rolls, "resultType": "sum", "total": message.total})
    return record | {"type": "gm" * message.secret + "rollresult", "origRoll": message.formula, "content": content}


def write_roll20_msgdata(messages, path):
    data = b64encode(
        json.dumps([{message.roll20_id: build_roll20_record(message) for message in messages}]).encode()
    ).decode()
    write_lines(path, [f'<script>var msgdata = "{data}";</script>'])


def write_fantasy_grounds(messages, path):
    def generate_lines():
        for message in messages:
            if not message.number % MESSAGES_PER_SESSION:
                yield f"<b>Session started at {datetime.fromtimestamp(message.timestamp / 1000):%Y-%m-%d / %H:%M}</b>"
            text = f"{message.speaker}: {'[TOWER] ' * message.secret}{message.text}"
            roll = f" [{message.formula} = {message.total}]" * bool(message.face)
            yield f'<font color="#{"660066" if message.face else "000000"}">{text}</font>{roll}<br />'

    write_lines(path, generate_lines())


def write_csv(messages, path):
    """Write `messages` to `path` as CSV, with a roll in every row."""
    rows = (
        f"{message.number // MESSAGES_PER_SESSION + 1},"
        f"{datetime.fromtimestamp(message.timestamp / 1000):%Y-%m-%d,%H:%M:%S},"
        f"{message.speaker},{message.text[:12]},{(message.face or 10) + message.bonus},{message.face or 10}"
        for message in messages
    )
    write_lines(path, ["Session,Date,Time,Character,Type of Roll,Total,Natural", *rows])


def generate_script(messages):
    yield "new Benchmark --rules freeform"
    for message in messages:
        command = (
            f'roll {message.formula} --dice {message.face} --for "{message.text}"'
            if message.face
            else f'note "{message.text}"'
        )
        yield f"{command} --speaker {message.speaker}{' --secret' * message.secret}"


def write_lines(path, generate_lines):
    path.write_text("\n".join(generate_lines) + "\n", encoding="utf-8")


CARDS = "Foundry, mostly large cards"
LOGS = {
    "Foundry, a line a message": write_foundry_lines,
    "Foundry, LevelDB": write_foundry_leveldb,
    CARDS: write_foundry_cards,
    "Roll20, rendered": write_roll20_page,
    "Roll20, `msgdata`": write_roll20_msgdata,
    "Fantasy Grounds": write_fantasy_grounds,
    "Spreadsheet": write_csv,
}
SCRIPTS = ("`replay` of the same chat", "`replay` of a Murdham campaign", "`replay` of the cards' script export")


def measure_cpu_seconds(name, source):
    target = source.with_suffix(".journal")
    seconds = measure_cpu_time(lambda: import_log(source, target) if name in LOGS else replay(source, target).close())
    target.unlink()
    return seconds


def measure_sources(size, directory):
    """Return the lowest CPU time of each source over `ROUNDS` interleaved rounds, for `size` messages."""
    messages = list(generate_chat(size))
    sources = {name: directory / str(index) for index, name in enumerate([*SCRIPTS, *LOGS])}
    write_lines(sources[SCRIPTS[0]], generate_script(messages))
    write_lines(sources[SCRIPTS[1]], generate_campaign_script("murdham", size))
    for name, save in LOGS.items():
        save(messages, sources[name])
    del messages
    import_log(sources[CARDS], directory / "cards.db")
    with Journal.open(directory / "cards.db") as journal:
        journal.write(journal.export(), sources[SCRIPTS[2]])
    rounds = [{name: measure_cpu_seconds(name, source) for name, source in sources.items()} for _ in range(ROUNDS)]
    return {name: min(times[name] for times in rounds) for name in sources}


def generate_result_rows(sizes):
    for size in sizes:
        with tempfile.TemporaryDirectory() as directory:
            times = measure_sources(size, Path(directory))
        for name, seconds in times.items():
            baseline = SCRIPTS[2] if name in (CARDS, SCRIPTS[2]) else SCRIPTS[0]
            rates = (f"{times[other] / seconds:.2f}×" for other in (baseline, SCRIPTS[1]))
            yield [name, f"{size:,}", f"{seconds:.2f} s", f"{size / seconds:,.0f}", *rates]


if __name__ == "__main__":
    columns = ["Source", "Messages", "CPU time", "A second", "Rate against its own script", "Against Murdham's"]
    print_table("Imports", columns, generate_result_rows([int(size) for size in sys.argv[1:]] or [10_000, 100_000]))
