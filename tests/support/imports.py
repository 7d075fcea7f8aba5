"""Builders and assertions shared by the importer tests."""

import json
from datetime import datetime

from support.helpers import import_leveldb_or_skip

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import import_log

SESSION_START = datetime(2024, 3, 2, 19).timestamp()


def make_record(message_id, content="", minute=0, alias="Vex", **fields):
    """Return a Foundry chat record, sent `minute` minutes after `SESSION_START`."""
    timestamp = int((SESSION_START + 60 * minute) * 1000)
    return {
        "_id": message_id,
        "timestamp": timestamp,
        "speaker": {"alias": alias},
        "user": "u1",
        "content": content,
        **fields,
    }


def make_die(sides, *faces):
    return {"class": "Die", "faces": sides, "results": [{"result": face} for face in faces]}


def make_roll(formula, total, *terms, **fields):
    return json.dumps({"formula": formula, "total": total, "terms": terms, **fields})


D20 = make_roll("1d20 + 3", 17, make_die(20, 14), {"class": "NumericTerm", "number": 3})


def write_records(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [record if type(record) is str else json.dumps(record) for record in records]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_leveldb(directory, *records):
    directory.parent.mkdir(parents=True, exist_ok=True)
    with import_leveldb_or_skip().Rdict(str(directory), import_leveldb_or_skip().Options(raw_mode=True)) as database:
        for record in records:
            database[f"!{directory.name}!{record['_id']}".encode()] = json.dumps(record).encode()
    return directory


def export_commands(path):
    """Return the commands of the journal at `path`, except the initial `new`."""
    with Journal.open(path) as journal:
        return [line for line in "".join(journal.export()).splitlines()[1:] if line]


def import_text(directory, text, encoding="utf-8", **options):
    """Import `text` into the journal in `directory`. Return the summary, and the journal's notes and rolls."""
    (directory / "log").write_bytes(text.encode(encoding))
    summary = import_log(directory / "log", directory / "campaign.db", **options)
    return summary, [line for line in export_commands(directory / "campaign.db") if not line.startswith("session")]


def count_by_reason(warnings):
    return {warning["reason"]: warning["count"] for warning in warnings}


def read_player_log(path):
    """Return the lines of the players' log of the journal at `path`, except `new` and `session` entries."""
    with Journal.open(path) as journal:
        entries = [entry for entry in journal.players_view().log("all") if entry["verb"] not in ("new", "session")]
    return [line["text"] for entry in entries for line in entry["lines"]]
