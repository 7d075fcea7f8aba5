"""Loading the text of a rule file: parsing it as TOML, merging it with its base, and checking it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import tomli
from pydantic import ValidationError

from ..decision_context import GameRules
from ..text import format_list, format_suggestion
from .card_layout import remove_card_verbs
from .checker import check_rulebook
from .declarations import TomlTable
from .diagnostics import (
    Diagnostic,
    DiagnosticCollector,
    DiagnosticLimitError,
    KeyPath,
    RuleFileError,
    describe_unknown_name,
    format_key_path,
)
from .rulebook import Rulebook
from .schema import RULE_FILE
from .source_lines import explain_syntax_error, find_line_numbers

MAX_FILE_LENGTH = 100_000
MAX_LINE_LENGTH = 1_000
MAX_DEPTH = 10
_APPENDED_LISTS = ("always", "day_ends", "revival", "joining", "after_pass", "reminders")
_MULTILINE_KEYS = {"examples", "credit", "help", "steps", "routines", "formula", *_APPENDED_LISTS}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
_EXPECTED_TYPES = {
    "dict_type": "a table, such as { key = value }",
    "list_type": "a list, in [square brackets]",
    "string_type": "text in quotes",
    "int_type": "a whole number, with no quotes",
    "bool_type": "true or false, with no quotes",
}


@lru_cache(maxsize=16)
def parse_rule_file(text: str, name: str) -> TomlTable:
    """Return the data of `text` if its shape is valid, or raise `RuleFileError` for `name`. Do not mutate it."""

    def build_error(line: int | None, cause: str) -> RuleFileError:
        return RuleFileError(name, [Diagnostic(line=line, place="", cause=cause)])

    if len(text) > MAX_FILE_LENGTH:
        raise build_error(None, f"It is past the limit of {MAX_FILE_LENGTH:,} characters for a rule file.")
    lines = text.split("\n")
    if long_line := next((number for number, line in enumerate(lines, 1) if len(line) > MAX_LINE_LENGTH), 0):
        raise build_error(long_line, f"It is past the limit of {MAX_LINE_LENGTH:,} characters for a line. Break it up.")
    depth_error = build_error(None, f"It is past the limit of {MAX_DEPTH} levels of tables and lists.")
    try:
        data = tomli.loads(text)
    except RecursionError:
        raise depth_error from None
    except tomli.TOMLDecodeError as error:
        raise build_error(*explain_syntax_error(str(error), lines)) from None
    if any(len(path) > MAX_DEPTH for path, _ in _walk_values(data, ())):
        raise depth_error
    if not data:
        raise build_error(None, 'It is empty. Begin with: name = "my-game"')
    diagnostics = DiagnosticCollector()
    with suppress(DiagnosticLimitError):
        _check_shape(data, diagnostics)
    _raise_if_errors(diagnostics, text, name)
    return data


def _walk_values(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    yield path, data
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield from _walk_values(value, (*path, key))


def _check_shape(data: TomlTable, diagnostics: DiagnosticCollector) -> None:
    for path, value in _walk_values(data, ()):
        for text in (item for item in (*path[-1:], value) if isinstance(item, str)):
            if _CONTROL_CHARACTER.search(text):
                diagnostics.add_error(path, 'It holds a control character. For a backslash, type two: "\\\\"')
            elif "\n" in text and (text is not value or not _MULTILINE_KEYS.intersection(path)):
                diagnostics.add_error(path, "It must be one line.")
    try:
        RULE_FILE.validate_python(data, strict=True)
    except ValidationError as error:
        for detail in error.errors():
            path, kind = detail["loc"], detail["type"]
            if kind == "extra_forbidden" and (path[0], path[-1], len(path)) == ("fields", "secret", 3):
                diagnostics.add_error(
                    path,
                    "A rule file's steps are public, so its fields cannot be secret. "
                    f"In the campaign, type: track {path[1]} --secret",
                )
            elif kind == "extra_forbidden":
                diagnostics.add_unknown_name(path, "key", path[-1], _get_allowed_keys(path[:-1]))
            elif kind == "missing":
                diagnostics.add_error(path[:-1], f"It needs {path[-1]}.")
            elif kind == "literal_error":
                words = re.findall("'([^']*)'", detail["ctx"]["expected"]) or ["true"]
                diagnostics.add_error(
                    path,
                    f"It takes {format_list(words, 'or')}. {format_suggestion(str(detail['input']), words)}".rstrip(),
                )
            elif kind in ("too_long", "string_too_long"):
                unit = "characters" if kind == "string_too_long" else "items"
                diagnostics.add_error(path, f"It is past the limit of {detail['ctx']['max_length']:,} {unit}.")
            elif kind in ("too_short", "string_too_short"):
                diagnostics.add_error(path, "It is empty. Fill it in, or leave it out.")
            elif kind == "string_pattern_mismatch":
                diagnostics.add_error(
                    path, f"It takes one word, in {'lowercase' if path == ('name',) else 'uppercase'}."
                )
            else:
                message = re.sub("^Input should be", "It takes", detail["msg"].replace(" after validation", ""))
                diagnostics.add_error(
                    path, f"It takes {_EXPECTED_TYPES[kind]}." if kind in _EXPECTED_TYPES else f"{message}."
                )


def _get_allowed_keys(path: KeyPath) -> list[str]:
    root = schema = RULE_FILE.json_schema()
    for key in path:
        inner = schema.get("properties", {}).get(key) or schema.get("items") or schema["additionalProperties"]
        schema = root["$defs"][inner["$ref"].rpartition("/")[2]] if "$ref" in inner else inner
    return [*schema["properties"]]


def _raise_if_errors(diagnostics: DiagnosticCollector, text: str, name: str, base: TomlTable | None = None) -> None:
    """Raise `RuleFileError` if `diagnostics` has errors, with their lines in `text`, which may extend `base`."""

    def to_own_path(path: KeyPath) -> KeyPath:
        """Return `path` within the extending file: a merged list begins with the items of `base`."""
        if base and len(path) > 1 and path[0] in _APPENDED_LISTS and isinstance(index := path[1], int):
            inherited = len(base.get(str(path[0]), ()))
            return (path[0], index - inherited, *path[2:]) if index >= inherited else ("extends", *path)
        return path

    if diagnostics.errors:
        paths = [to_own_path(path) for path, _ in diagnostics.errors]
        located = [
            Diagnostic(line=line, place=format_key_path(path), cause=cause)
            for line, path, (_, cause) in zip(find_line_numbers(text, paths), paths, diagnostics.errors, strict=True)
        ]
        raise RuleFileError(name, sorted(located, key=lambda diagnostic: diagnostic["line"] or 0))


def merge_rule_files(files: Sequence[TomlTable]) -> TomlTable:
    """Merge the last of `files` over the first. Each field, table, procedure and row replaces the one of its name."""
    *bases, own = files
    if not bases:
        return dict(own)
    uninherited_keys = ("examples", "title") if "name" in own else ("examples",)
    merged = {key: value for key, value in bases[0].items() if key not in uninherited_keys}
    if "card" in merged:  # A replaced procedure may take other arguments.
        merged["card"] = remove_card_verbs(merged["card"], own.get("procedures", {}))
    for key, value in own.items():
        if key in _APPENDED_LISTS:
            merged[key] = [*merged.get(key, ()), *value]
        elif key == "credit":
            merged[key] = f"{value}\n{merged.get(key, '')}".strip()
        elif key == "load":
            base_load = merged.get(key, {})
            merged[key] = (
                base_load | value | {part: base_load.get(part, {}) | value.get(part, {}) for part in ("items", "tags")}
            )
        elif key not in ("extends", "revision"):  # The revision is that of the base.
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


@lru_cache(maxsize=16)
def load_rules(texts: tuple[str, ...], ruleset: GameRules, name: str) -> TomlTable:
    """Return the merged rules of `texts` (any base file first), checked over `ruleset`, or raise `RuleFileError`."""
    files = [parse_rule_file(text, name) for text in texts]
    rules: TomlTable = {"name": ruleset.name} | merge_rule_files(files)
    rules.pop("examples", None)
    if "gear" not in ruleset.built_in_fields:
        rules["fields"] = {**rules.get("fields", {}), "gear": rules.get("fields", {}).get("gear", {"kind": "items"})}
    diagnostics = DiagnosticCollector()
    if len(files) == 2 and files[1].get("extends") != files[0].get("name"):
        diagnostics.add_unknown_name(("extends",), "game", files[1].get("extends"), [files[0].get("name", "")])
    elif rules.get("extends", ruleset.name) != ruleset.name:
        cause = f"It adds to {rules['extends']}, and this campaign is played by the rules of {ruleset.name}."
        diagnostics.add_error(("extends",), f"{cause} Start one for it with: new TITLE --rules FILE")
    else:
        with suppress(DiagnosticLimitError):
            check_rulebook(Rulebook(rules), ruleset, diagnostics)
    _raise_if_errors(diagnostics, texts[-1], name, files[0] if len(files) > 1 else None)
    return rules


def build_unknown_game_error(text: str, name: str, games: list[str]) -> RuleFileError:
    """Return the error for the rule file `text`, whose `extends` is not one of `games`."""
    cause = describe_unknown_name("game", parse_rule_file(text, name)["extends"], games)
    return RuleFileError(
        name, [Diagnostic(line=find_line_numbers(text, [("extends",)])[0], place="extends", cause=cause)]
    )
