"""Renders character sheets as cards of buttons.

A rule file's `[card]` lays out the fields that it names. The others follow, arranged by their declarations.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from markupsafe import Markup

from campaign_journal.domain.effects.queries import EFFECTS_SHEET_KEY
from campaign_journal.domain.fields import Field, format_value
from campaign_journal.domain.rule_files.card_layout import CardSection, Tile
from campaign_journal.domain.rule_files.templates import to_identifier
from campaign_journal.domain.state import Character
from campaign_journal.journals.query_service import QueryService

from .labels import format_label
from .rendering import render_template

type CardRenderer = Callable[..., Markup]
"""It takes `role`: "gm", "seat" for the seat that controls the character, or "spectator" for anyone else."""


class CardValue(NamedTuple):
    """One button on a card. For one of `roles`, a tap opens or records `form_data`. For others, it opens `field`."""

    field: str
    label: str
    text: str  # Empty if the value is zero or empty.
    is_number: bool = True
    roles: tuple[str, ...] = ()
    form_data: dict[str, str] | None = None
    records: bool = False


class _CardBuilder:
    """Builds the buttons of `character`, whose display values are `sheet` and whose declarations are `fields`."""

    def __init__(
        self, service: QueryService, character: Character, sheet: dict[str, Any], fields: dict[str, Field]
    ) -> None:
        self._service, self._character, self._sheet, self._fields = service, character, sheet, fields
        self._rulebook = rulebook = service.ruleset.rulebook
        self._layout = rulebook.card if rulebook and sheet.get("stash") is not True else []
        self._signed_names = rulebook.signed_fields if rulebook else frozenset()

    def create_renderer(self) -> CardRenderer:
        """Return a function that renders the card, once for each role."""
        tags = [*self._service.wording.get_sheet_tags(self._sheet), *self._sheet.get(EFFECTS_SHEET_KEY, ())]
        sections = [(section, values) for section in self._layout if (values := self._build_section(section))]
        placed_names = {value.field for _, values in sections for value in values}
        render = partial(render_template, "card.html", name=self._sheet["name"], tags=tags, sections=sections)
        return cache(partial(render, **self._group_remaining_values(tags, placed_names)))

    def _build_value(self, field: Field, label: str = "", is_signed: bool = False) -> CardValue:
        """Return the button of `field`, with its maximum if it has one. `label` defaults to the field's own."""
        sheet = self._sheet
        value = sheet[field.name] if field.name in sheet else field.get_value(self._character)
        if maximum := sheet.get(field.maximum_field):
            text = f"{value}/{maximum}"
        elif field.kind == "number" and (is_signed or field.name in self._signed_names):
            text = f"{value:+}".replace("-", "−")
        else:
            text = (f"d{value}" if field.kind == "die" else format_value(value)) if value else ""
        label = (label or self._service.wording.format_label(field.name)) + " (secret)" * field.secret
        return CardValue(field.name, label, text, field.kind in ("number", "die"))

    def _build_section(self, section: CardSection) -> list[CardValue]:
        """Return the buttons of `section`, except for empty values that are optional or have `hide_empty`."""
        values = []
        for tile in section.tiles:
            if field := self._fields.get(tile.field):
                value = self._build_value(field, tile.label, tile.signed)
                if value.text or not (tile.hide_empty or field.optional):
                    values.append(self._attach_verb(value, tile))
            elif not tile.field:
                values.append(self._attach_verb(CardValue("", tile.label or format_label(tile.verb), ""), tile))
        return values

    def _attach_verb(self, value: CardValue, tile: Tile) -> CardValue:
        """Return `value` with the verb of `tile`, if it has one and the character is in play."""
        if not (tile.verb and self._rulebook) or self._service.state.get_absence_reason(self._character):
            return value
        arguments = {to_identifier(key.removeprefix("--")): text for key, text in tile.arguments.items()}
        return value._replace(
            roles=("gm", "seat") if self._rulebook.procedures[tile.verb].players else ("gm",),
            form_data={"_verb": tile.verb, "who": self._sheet["name"], **arguments},
            records=tile.record,
        )

    def _group_remaining_values(self, tags: list[str], placed_names: set[str]) -> dict[str, Any]:
        """Return the `groups` of numbers, the `lists` and the `empty` values that `placed_names` and `tags` omit."""
        sheet = self._sheet
        prefixes = {name.partition(".")[0] for name in sheet if "." in name}
        omitted_names = placed_names | {field.maximum_field for field in self._fields.values()} - prefixes
        groups: dict[str, list[CardValue]] = {"": [], **{name: [] for name in sheet if name in prefixes}}
        lists: list[CardValue] = []
        empty: list[CardValue] = []
        for name, field in self._fields.items():
            is_tag = field.kind != "number" and (field.read_only_hint or not sheet.get(name))
            if name not in sheet or name in omitted_names or is_tag:
                continue  # A maximum is shown beside its value, and rule-managed fields are shown as tags.
            prefix, _, suffix = name.partition(".")
            value = self._build_value(field, suffix)
            if value.label in tags or f"{value.label} {value.text}" in tags:
                continue
            if prefix in prefixes:
                groups.setdefault(prefix, []).append(value)
            else:
                (empty if not value.text else groups[""] if value.is_number else lists).append(value)
        return {"groups": groups, "lists": lists, "empty": empty}


class CardCache:
    """Caches each character's card until their sheet, the fields or the rules change."""

    def __init__(self) -> None:
        self._cards_by_name: dict[str, tuple[object, CardRenderer]] = {}

    def get_renderers(self, service: QueryService) -> dict[str, CardRenderer]:
        """Return the renderer of each card by character name, with absent characters last."""
        state, ruleset, previous = service.state, service.ruleset, self._cards_by_name
        fields, current = ruleset.get_fields(state), {}
        for character in sorted(
            state.characters.values(), key=lambda character: bool(state.get_absence_reason(character))
        ):
            sheet = ruleset.get_sheet(state, character.id)
            inputs, cached = (sheet, dict(character), fields, ruleset), previous.get(character.name)
            if not cached or cached[0] != inputs:
                cached = inputs, _CardBuilder(service, character, sheet, fields).create_renderer()
            current[character.name] = cached
        self._cards_by_name = current
        return {name: renderer for name, (_, renderer) in current.items()}
