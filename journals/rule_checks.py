"""Validates a rule file, and runs its examples. Only `check-rules` imports this module."""

import time
from collections.abc import Iterator
from random import Random
from typing import Any, TypedDict

from campaign_journal.domain.errors import JournalError, Refusal
from campaign_journal.domain.rule_files.diagnostics import (
    MAX_DIAGNOSTICS,
    Diagnostic,
    KeyPath,
    RuleFileError,
    format_key_path,
)
from campaign_journal.domain.rule_files.loader import parse_rule_file
from campaign_journal.domain.rule_files.schema import RULE_FILE
from campaign_journal.domain.rule_files.source_lines import find_line_numbers
from campaign_journal.domain.text import truncate_text
from campaign_journal.domain.verbs import New

from .filesystem.paths import Source
from .journal import Journal
from .parsing.parser import parse_line
from .parsing.scripts import is_command
from .rule_files import read_any_file, read_rule_texts, resolve_base_game

_REFUSAL_PREFIX = "#! "
EXAMPLES_TIMEOUT = 10


class RulesReport(TypedDict):
    """What a valid rule file declares."""

    name: str
    title: str
    fields: list[str]
    verbs: list[str]
    tables: list[str]
    house_rules: list[str]
    examples: list[str]


def build_json_schema() -> dict[str, Any]:
    """Return the JSON Schema of a rule file."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **RULE_FILE.json_schema()}


def check_rules(file: Source) -> RulesReport:
    """Check the rule file or shipped game `file`, play its examples, and return what it declares.

    Raises `RuleFileError`, which lists its errors.
    """
    name, texts = read_rule_texts(str(file), read_any_file)
    new_command = New(title="Example", rules=resolve_base_game(texts, name), text=texts)
    document = parse_rule_file(texts[-1], name)
    with Journal.draft(None, new_command.rules) as journal:
        journal.record(new_command)
        ruleset = journal.ruleset
    assert ruleset.rulebook
    errors: list[tuple[KeyPath, int, str]] = []
    for verb, procedure in document.get("procedures", {}).items():
        try:
            if "example" in procedure:
                parse_line(procedure["example"], ruleset)
        except JournalError as error:
            errors.append((("procedures", verb, "example"), 0, " ".join(str(error).split("\n")[:2])))
    deadline = time.thread_time() + EXAMPLES_TIMEOUT
    for title, script in document.get("examples", {}).items():
        if time.thread_time() < deadline and (failure := next(_run_example(new_command, script, deadline), None)):
            errors.append((("examples", title), *failure))
    if errors:
        raise RuleFileError(name, _locate_errors(texts[-1], errors[:MAX_DIAGNOSTICS]))
    rulebook = ruleset.rulebook
    return {
        "name": rulebook.name,
        "title": rulebook.title if document.keys() & {"name", "title"} else name,
        "fields": [field for field in rulebook.visible_fields if field in rulebook.field_declarations],
        "verbs": [*rulebook.procedures],
        "tables": [*rulebook.tables],
        "house_rules": [*rulebook.house_rules],
        "examples": [*document.get("examples", ())],
    }


def _run_example(new_command: New, script: str, deadline: float) -> Iterator[tuple[int, str]]:
    """Play `script` in a new campaign, and yield the number and the error of each line that behaves unexpectedly."""
    with Journal.draft(None, new_command.rules, rng=Random(0)) as journal:
        journal.record(new_command)
        for line_number, line in enumerate(map(str.strip, script.split("\n")), 1):
            expects_refusal = line.startswith(_REFUSAL_PREFIX)
            try:
                if expects_refusal or is_command(line):
                    journal.run(line.removeprefix(_REFUSAL_PREFIX))
            except JournalError as error:
                if not (expects_refusal and isinstance(error, Refusal)):
                    yield line_number, f"{truncate_text(line, 120)}\n  " + str(error).replace("\n", "\n  ")
            else:
                if expects_refusal:
                    yield line_number, f"{truncate_text(line, 120)}\n  It should have been refused, and was not."
            if time.thread_time() > deadline:
                yield line_number, f"The examples are past the limit of {EXAMPLES_TIMEOUT} seconds. Shorten them."


def _locate_errors(text: str, errors: list[tuple[KeyPath, int, str]]) -> list[Diagnostic]:
    """Return a diagnostic for each of `errors`: a key path, a line within its script or 0, and a cause."""
    lines, diagnostics = text.split("\n"), []
    for (path, number, cause), line in zip(
        errors, find_line_numbers(text, [error[0] for error in errors]), strict=True
    ):
        if line and number:  # If the opening quotes end their line, the script starts on the next line.
            line = min(len(lines), line + number - (not lines[line - 1].rstrip().endswith(('"""', "'''"))))
        diagnostics.append(Diagnostic(line=line, place=format_key_path(path), cause=cause))
    return diagnostics
