"""Fit an imported character to the fields of a journal, and declare the fields that it lacks."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count
from typing import Any

from campaign_journal.domain.effects.recharge import get_recharge_words
from campaign_journal.domain.fields import FIELD_NAME_PATTERN, Field, format_value
from campaign_journal.domain.items import format_item_input
from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.text import collapse_whitespace, format_list, normalize_name, split_sheet_items
from campaign_journal.domain.verbs import Track

from ...writer import Writer
from .columns import parse_cells
from .model import FieldValue, ImportedCharacter, Resource

_MAX_COUNTER_NAME_LENGTH = 40
_MAX_ITEM_NAME_LENGTH = MAX_NAME_LENGTH - 20  # Leaves room for a count.
_SUFFIX = re.compile(r"(?:_short_rest|_long_rest|_dawn|_uses|_[0-9]+)?")
_INVERTED_NAME = re.compile(r"([^,()]+), ([^,()]+)")


class FieldMapper:
    """Converts characters to the text of field values, and records a `track` entry for each missing field."""

    def __init__(self, writer: Writer) -> None:
        self.declared_names: list[str] = []
        self.unknown_names: dict[str, None] = {}  # An ordered set, as is the next.
        self.derived_names: dict[str, None] = {}
        self._writer = writer

    @property
    def fields(self) -> dict[str, Field]:
        return self._writer.ruleset.get_fields(self._writer.state)

    def map_character(self, character: ImportedCharacter, imported_names: Iterable[str]) -> dict[str, str]:
        """Return the values of `character` as they are typed, by field name. Add to its warnings if one is altered.

        `imported_names` are the fields that earlier imports gave the character.
        """
        values = character.values | parse_cells(character, self.fields)
        fields = self.fields
        existing_names = [
            name for name in imported_names if name in fields and name not in values and self._is_counter(fields[name])
        ]
        for resource in _merge_resources(character.resources):
            name = self._choose_counter(resource, existing_names, character)
            values |= {f"max_{name}": resource.maximum, name: max(0, min(resource.remaining, resource.maximum))}
        texts = {}
        for name, value in values.items():
            if field := self._find_or_declare_field(name, value):
                if type(value) is int and field.kind == "number" and (clamped := field.clamp_value(value)) != value:
                    character.warnings.append(f"{name} is {value} in the source, and is clamped to {clamped}.")
                    value = clamped
                texts[name] = _format_field_value(value, field)
        return texts if character.cells else texts | self._cancel_implied_resources(texts)

    def _cancel_implied_resources(self, texts: dict[str, str]) -> dict[str, str]:
        """Return a 0 for each optional resource that the rules would add to `texts`, such as a class's spell slots."""
        fields = self.fields
        values = {name: fields[name].parse_value(text) for name, text in texts.items() if text and name != "dead"}
        sheet = self._writer.ruleset.build_sheet(self._writer.state, values)
        return {
            key: "0"
            for name, field in fields.items()
            if field.optional and name not in texts and sheet.get(field.maximum_field)
            for key in (field.maximum_field, name)
        }

    def _find_or_declare_field(self, name: str, value: FieldValue) -> Field | None:
        """Return the writable field `name`, or None if the game lacks it and does not take new fields."""
        if field := self.fields.get(name):
            if not (field.read_only_hint or field.secret) or name == "dead":
                return field
            self.derived_names[name] = None
            return None
        if not value:
            return None
        is_too_long = isinstance(value, str) and len(value) > MAX_NAME_LENGTH
        is_allowed = self._writer.ruleset.add_declares_counters
        if not is_allowed or is_too_long or name == "name" or not FIELD_NAME_PATTERN.fullmatch(name):
            self.unknown_names[name] = None
            return None
        if type(value) is int:
            self._declare_field(name, **({"min": min(value, -99)} if value < 0 else {}))
        else:
            self._declare_field(
                name, **{"items" if isinstance(value, Counter) else "list" if isinstance(value, list) else "text": True}
            )
        return self.fields[name]

    def _declare_field(self, name: str, **options: Any) -> None:
        self._writer.record(Track(counter=name, **options))
        self.declared_names.append(name)

    def _choose_counter(self, resource: Resource, existing_names: list[str], character: ImportedCharacter) -> str:
        """Return the name of the counter for `resource`, and declare it if it is new.

        A counter in `existing_names`, which an earlier import gave the character, is kept and removed from that list.
        Otherwise characters share a declaration, so a feature that recharges differently gets a longer name.
        """
        recharge, regain = resource.recharge, resource.regain
        if recharge and recharge not in get_recharge_words(self._writer.ruleset, self._writer.state):
            character.warnings.append(f"Nothing in this game recharges {resource.label}.")
            recharge = regain = ""
        base_name, fields = _create_counter_name(resource.label), self.fields
        if existing_name := next(
            (name for name in existing_names if _SUFFIX.fullmatch(name.removeprefix(base_name))), None
        ):
            existing_names.remove(existing_name)
            if recharge and fields[existing_name].recharge != recharge:
                character.warnings.append(f"To recharge as in the source: track {existing_name} --recharge {recharge}")
            return existing_name
        suffixes = chain(("", f"_{recharge.replace('-', '_') or 'uses'}"), (f"_{number}" for number in count(2)))
        for name in (base_name + suffix for suffix in suffixes):
            if not (field := fields.get(name)):
                self._declare_field(name, recharge=recharge, regain=regain, spent=not recharge, personal=not recharge)
                break
            if self._is_counter(field) and (field.recharge, field.regain) == (recharge, regain):
                break
        if f"max_{name}" not in self.fields:
            self._writer.record(Track(counter=f"max_{name}"))
        return name

    def _is_counter(self, field: Field) -> bool:
        """Return whether `field` is a custom number, of which each character has a public value."""
        is_custom = field.name in self._writer.state.custom_fields
        return is_custom and field.kind == "number" and not (field.shared or field.secret)

    def list_warnings(self, game: str) -> list[str]:
        """Return a sentence for each group of fields that was declared or left out. `game` is that of the source."""
        is_outdated = game == self._writer.ruleset.name
        remedy = f"To keep them, run `adopt {game}`" if is_outdated else "To keep one, track it"
        sentences = (
            ("New fields: {}.", self.declared_names),
            ("Left out, since they are secret or the rules calculate them: {}.", self.derived_names),
            (
                f"Left out, since this journal has no such field: {{}}. {remedy} and import again.",
                self.unknown_names,
            ),
        )
        return [template.format(format_list(names)) for template, names in sentences if names]


def _merge_resources(resources: list[Resource]) -> list[Resource]:
    """Return `resources`, in which those with the same counter name and recharge are added together."""
    merged: dict[tuple[str, str], Resource] = {}
    for resource in resources:
        if earlier := merged.get(key := (_create_counter_name(resource.label), resource.recharge)):
            resource = earlier._replace(
                remaining=earlier.remaining + resource.remaining, maximum=earlier.maximum + resource.maximum
            )
        merged[key] = resource
    return list(merged.values())


def _create_counter_name(label: str) -> str:
    """Return a field name for the feature `label`, such as `lay_on_hands`."""
    words = re.findall(r"[^\W_]+", re.sub(r"['’]", "", normalize_name(label)))
    name = "_".join(words)
    if len(name) > _MAX_COUNTER_NAME_LENGTH:
        name = name[: _MAX_COUNTER_NAME_LENGTH + 1].rsplit("_", 1)[0]
    return (
        name if FIELD_NAME_PATTERN.fullmatch(name) and not re.match("max_|name$", name) else f"uses_{name}".rstrip("_")
    )


def _clean_line(text: str) -> str:
    """Return `text` as one line, with "?" for each lone surrogate."""
    return collapse_whitespace(text.encode(errors="replace").decode())


def clean_source_text(text: str) -> str:
    """Return `text` as one line that a journal can store as a name."""
    return _clean_line(text)[:_MAX_ITEM_NAME_LENGTH].strip()


def _clean_item_name(name: str) -> str:
    """Return `name` with no comma that would split it in a list: "Crossbow, Light" becomes "Crossbow (Light)"."""
    name = clean_source_text(name)
    if match := _INVERTED_NAME.fullmatch(name):
        return f"{match[1]} ({match[2]})"
    if name.count("(") == name.count(")") and split_sheet_items(f"(,{name},)") == ["(", name, ")"]:
        return name
    return collapse_whitespace(re.sub(r"[,()]", " ", name))


def _format_field_value(value: FieldValue, field: Field) -> str:
    if isinstance(value, str):
        return _clean_line(value)
    if isinstance(value, int):
        return format_value(value)
    counts = [(_clean_item_name(name), item_count) for name, item_count in Counter(value).items()]
    return ",".join(
        format_item_input(name, item_count) if field.kind == "items" else name
        for name, item_count in counts
        if name and item_count > 0
    )
