"""List every name that a journal stores. `make reference` adds new ones to the golden file, and removes none."""

import json

import msgspec
from pydantic_core import PydanticUndefined
from support.helpers import ROOT, RULESETS

from campaign_journal.journals import Journal
from campaign_journal.journals.rule_checks import build_json_schema

GOLDEN_FILE = ROOT / "tests" / "journals" / "storage" / "stored_names.txt"


def iter_field_names(prefix, defaults):
    """Yield `prefix`, and each field name in `defaults` with its constant default, which an absent key reads as."""
    yield prefix
    for name, default in defaults.items():
        is_constant = default not in (PydanticUndefined, msgspec.NODEFAULT, msgspec.UNSET)
        yield f"{prefix}.{name} = {json.dumps(default)}" if is_constant else f"{prefix}.{name}"


def iter_game_names(game):
    """Yield the verbs, events, sheet fields and house rules of `game`."""
    with Journal.draft(None, game) as journal:
        journal.run(f"new Test --rules {game}")
        ruleset = journal.ruleset
    for verb, command in ruleset.stored_commands.items():
        defaults = {name: field.default for name, field in command.model_fields.items()}
        yield from iter_field_names(f"command {verb}", defaults)
    for name, event in ruleset.events.items():
        defaults = {field.name: field.default for field in msgspec.structs.fields(event)}
        yield from iter_field_names(f"event {name}", defaults)
    yield from (f"field {name}" for name in ruleset.built_in_fields)
    yield from (f"house rule {name}" for name in ruleset.all_house_rules)


def iter_envelope_keys():
    """Yield the keys of a stored entry, and of a slot inside a stored correction."""
    with Journal.draft(None, "freeform") as journal:
        journal.play("new Test --rules freeform\nadd Mira")
        journal.seat("Mira").run("roll d6", command_id="id")
        journal.seat("Mira").run("undo")
        entries = [json.loads(line)["entry"] for line in "".join(journal.export("jsonl")).splitlines()]
    yield from (f"entry.{key}" for entry in entries for key in entry)
    yield from (f"slot.{key}" for key in entries[-1]["after"][0])


def iter_rule_file_keys(schema):
    """Yield each TOML key that the JSON Schema `schema` declares, at any depth."""
    if isinstance(schema, dict):
        yield from (f"rule file key {key}" for key in schema.get("properties", ()))
        schema = list(schema.values())
    if isinstance(schema, list):
        for child in schema:
            yield from iter_rule_file_keys(child)


def collect_stored_names():
    names_by_game = {game: set(iter_game_names(game)) for game in RULESETS}
    shared = set.intersection(*names_by_game.values())
    own = {f"{game}: {name}" for game, names in names_by_game.items() for name in names - shared}
    return {*shared, *own, *iter_envelope_keys(), *iter_rule_file_keys(build_json_schema())}


def read_golden_names():
    return set(GOLDEN_FILE.read_text("utf-8").splitlines())


if __name__ == "__main__":
    GOLDEN_FILE.write_text(
        "".join(f"{name}\n" for name in sorted(read_golden_names() | collect_stored_names())), "utf-8"
    )
