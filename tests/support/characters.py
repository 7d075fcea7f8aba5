"""Builders of invented Foundry, D&D Beyond and Kettlewright characters, and shortcuts for importing them."""

import json
import shutil

from support.helpers import import_leveldb_or_skip

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import ImportOptions, import_files

ABILITIES = ("str", "dex", "con", "int", "wis", "cha")


def make_item(name, item_type="loot", effects=(), **system):
    return {"_id": name[:16], "name": name, "type": item_type, "system": system, "effects": list(effects)}


def make_class(identifier="wizard", levels=3, die=6, progression="full", advancements=(), **system):
    """Return a Foundry class item that takes the maximum hit points at level 1, and then the average."""
    hit_points = {"type": "HitPoints", "value": {str(level): "avg" for level in range(1, levels + 1)} | {"1": "max"}}
    defaults = {
        "hd": {"denomination": f"d{die}", "spent": 0},
        "spellcasting": {"progression": progression},
        "advancement": [hit_points, *advancements],
    }
    return make_item(identifier.title(), "class", identifier=identifier, levels=levels, **defaults | system)


def make_effect(key, value, mode=2, **fields):
    return {
        "_id": key[-16:],
        "name": "Boon",
        "transfer": True,
        "changes": [{"key": key, "mode": mode, "value": value}],
    } | fields


def make_actor(name="Oda", *items, classes=None, hp=20, gp=10, effects=(), attributes=(), system=(), **fields):
    """Return a Foundry actor with every score at 14. By default it is a wizard 3, whose maximum HP is 20."""
    return {
        "_id": name.ljust(16, "0")[:16],
        "name": name,
        "type": "character",
        "system": {
            "abilities": {
                ability: {"value": 14, "proficient": int(ability in ("int", "wis"))} for ability in ABILITIES
            },
            "attributes": {"hp": {"value": hp, "max": None}, "ac": {"calc": "default"}, **dict(attributes)},
            "details": {"biography": {"value": "<p>HIDDEN heir of the fen</p>"}},
            "skills": {"arc": {"value": 2}, "slt": {"value": 1}, "ste": {"value": 0}},
            "spells": {"spell1": {"value": 3, "override": None}, "spell2": {"value": 2}, "pact": {"value": 1}},
            "currency": {"gp": gp, "sp": 4},
            **dict(system),
        },
        "items": [*([make_class()] if classes is None else classes), *items],
        "effects": list(effects),
        **fields,
    }


def write_world(directory, actors, users=(), messages=(), settings=()):
    """Write a Foundry 11 world, in which items and effects are records of their own."""
    rocksdict = import_leveldb_or_skip()

    def store_record(database, collection, path, record):
        for name in ("items", "effects"):
            for child in record.get(name, ()):
                store_record(database, f"{collection}.{name}", f"{path}.{child['_id']}", child)
        ids = {name: [child["_id"] for child in record[name]] for name in ("items", "effects") if name in record}
        database[f"!{collection}!{path}".encode()] = json.dumps(record | ids).encode()

    shutil.rmtree(directory, ignore_errors=True)
    (directory / "data").mkdir(parents=True)
    (directory / "world.json").write_text(json.dumps({"title": "The Reed Fen", "system": "dnd5e"}))
    for collection, records in {"actors": actors, "users": users, "messages": messages, "settings": settings}.items():
        with rocksdict.Rdict(str(directory / "data" / collection), rocksdict.Options(raw_mode=True)) as database:
            for record in records:
                store_record(database, collection, record["_id"], record)
    return directory


def make_modifier(modifier_type, subtype, value=None, **fields):
    return {"type": modifier_type, "subType": subtype, "value": value, "isGranted": False, **fields}


def make_beyond_class(name="Rogue", level=4, die=8, slots=(), divisor=1, features=(), **fields):
    """Return a D&D Beyond class. It is a caster if `slots` is given, but always has `spellRules`."""
    rules = {"levelSpellSlots": [list(slots or (3,))] * 21, "multiClassSpellSlotDivisor": divisor}
    definition = {"name": name, "hitDice": die, "canCastSpells": bool(slots), "spellRules": rules}
    return {
        "level": level,
        "definition": definition,
        "classFeatures": [{"definition": feature} for feature in features],
        **fields,
    }


def make_beyond_item(name, *modifiers, definition=(), **fields):
    return {
        "id": 7,
        "quantity": 1,
        "definition": {"name": name, "grantedModifiers": modifiers, **dict(definition)},
        **fields,
    }


def make_beyond_character(name="Vex ", **fields):
    """Return a D&D Beyond rogue 4 with every score at 14, and 24 of 31 HP."""
    return {
        "id": sum(name.encode()),
        "name": name,
        "baseHitPoints": 23,
        "removedHitPoints": 7,
        "stats": [{"id": stat_id, "value": 14} for stat_id in range(1, 7)],
        "classes": [make_beyond_class()],
        "modifiers": {},
        "inventory": [],
        "currencies": {"gp": 15, "cp": 2},
        "notes": {"backstory": "HIDDEN debts"},
        "campaign": {"dmUsername": "HIDDEN account"},
        **fields,
    }


def make_kettlewright_character(name="Wren", **fields):
    scores = {
        "strength": 9,
        "strength_max": 11,
        "dexterity": 12,
        "dexterity_max": 12,
        "willpower": 7,
        "willpower_max": 7,
    }
    return {
        "name": name,
        **scores,
        "hp": 3,
        "hp_max": 5,
        "armor": "1",
        "gold": 8,
        "items": [],
        "notes": "HIDDEN",
    } | fields


class ImportDirectory:
    """Imports files into, and reads, the journal in `path`."""

    def __init__(self, path):
        self.path, self.journal_path = path, path / "campaign.db"

    def import_documents(self, *documents, **options):
        """Import each of `documents`, which is JSON data or the text of a CSV file. Return the printed summary."""
        paths = [self.path / f"file{index}" for index in range(len(documents))]
        for path, document in zip(paths, documents, strict=True):
            path.write_text(document if isinstance(document, str) else json.dumps(document), encoding="utf-8")
        return self.import_paths(*paths, **options)

    def import_paths(self, *paths, **options):
        return "\n".join(import_files(paths, self.journal_path, options=ImportOptions(**options)).lines)

    def create_journal(self, rules):
        Journal.create(self.journal_path, "Test", rules=rules).close()

    def run(self, *lines):
        """Run the command `lines`. An `expect` that does not hold raises `Refusal`."""
        with Journal.open(self.journal_path) as journal:
            for line in lines:
                journal.run(line)

    def export_lines(self):
        with Journal.open(self.journal_path) as journal:
            return [line for line in "".join(journal.export()).splitlines() if line]

    def read_stored_text(self):
        """Return every stored entry, with its command and events."""
        with Journal.open(self.journal_path) as journal:
            return "".join(journal.export("jsonl"))

    def list_names(self):
        with Journal.open(self.journal_path) as journal:
            return [sheet["name"] for sheet in journal.sheet()["characters"]]
