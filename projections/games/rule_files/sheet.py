"""Rendering a rule file's clock, sheet and reminders."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, override

from campaign_journal.domain.events import Event
from campaign_journal.domain.fields import format_value
from campaign_journal.domain.game_time import format_time_of_day
from campaign_journal.domain.items import parse_item_counts
from campaign_journal.domain.rule_files.events import Outcome
from campaign_journal.domain.state import State

from ...sentence import capitalize_first
from ...wording import CellFormatter, CellRow, RowBuilder, Wording

if TYPE_CHECKING:
    from campaign_journal.domain.rule_files.rulebook import Rulebook
    from campaign_journal.domain.rule_files.templates import Placeholder, SentenceTemplate

_TOTAL_NAMES = {
    "watch": "watches",
    "meal": "meals",
    "forage": "forage_rolls",
    "rest": "rests",
    "advancement": "advancements",
}


@lru_cache(maxsize=256)
def _parse_template(text: str) -> SentenceTemplate:
    # Imported here so that games without a rule file start without the template parser.
    from campaign_journal.domain.rule_files.templates import parse_sentence

    return parse_sentence(text)


def _is_unused_gauge(rulebook: Rulebook, sheet: dict[str, Any], name: str) -> bool:
    """Return whether `name` is an optional field of `rulebook` whose maximum on `sheet` is 0."""
    field = rulebook.visible_fields.get(name)
    return bool(field and field.optional and sheet.get(field.maximum_field) == 0)


class RuleFileWording(Wording):
    """A decorator of the `Wording` `base` that adds the rule file in force. Every game has one, as any may adopt."""

    def __init__(self, base: Wording) -> None:
        super().__init__(base.ruleset, base.renderers)
        self._base = base
        self._get_cached_label = lru_cache(maxsize=1024)(self._build_label)
        self._last_time: tuple[dict[str, Any], str] = {}, ""  # Most entries have the clock of the one before.

    def __getattr__(self, name: str) -> Any:
        """Return an attribute that the game's own class adds, which its renderers may use."""
        return getattr(self._base, name)

    @override
    def format_date(self, clock: dict[str, Any]) -> str:
        return self._base.format_date(clock)

    @override
    def format_pending_actors(self, state: Any) -> str:
        return self._base.format_pending_actors(state)

    @override
    def format_label(self, field: str) -> str:
        return self._get_cached_label(field)

    def _build_label(self, field: str) -> str:
        return (self.ruleset.rulebook and self.ruleset.rulebook.get_label(field)) or self._base.format_label(field)

    @override
    def format_time(self, clock: dict[str, Any]) -> str:
        if self._has_own_clock or not clock:
            return self._base.format_time(clock)
        last_clock, text = self._last_time
        if clock != last_clock:
            date = self.format_date(clock)
            part = clock["watch"] if "watch" in clock else format_time_of_day(clock)
            text = f"Day {clock['day']}{date and f' ({date})'}, {part}"
            self._last_time = dict(clock), text
        return text

    @cached_property
    def _has_own_clock(self) -> bool:
        return bool(self.ruleset.state_type().get_clock())

    @override
    def get_location(self, state: Any, character_ids: Iterable[int]) -> str:
        return self._base.get_location(state, character_ids) or str(state.place)

    @override
    def build_status(self, state: Any) -> tuple[dict[str, Any], list[str]]:
        data, lines = self._base.build_status(state)
        if not state.rulebook:
            return data, lines
        pending = self._render_reminders(state)
        location_lines = [f"The party is at {state.place}."] if state.place else []
        data = (
            data
            | {"pending": [*data.get("pending", ()), *pending]}
            | ({"place": state.place} if location_lines else {})
        )
        return data, [*lines, *location_lines, *pending]

    def _render_reminders(self, state: State) -> list[str]:
        from campaign_journal.domain.rule_files.layer import get_program  # Slow to import at start-up.

        assert state.rulebook
        sentences = get_program(self.ruleset.base, state.rulebook).render_reminders(state)
        return [*dict.fromkeys(sentences)]  # A reminder about a shared field is the same for everyone.

    @override
    def get_custom_fields(self, sheet: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of `sheet` that users declared. On-demand fields come last too, but are not among them."""
        fields = self.ruleset.rulebook.visible_fields if self.ruleset.rulebook else {}
        return {
            name: value
            for name, value in self._base.get_custom_fields(sheet).items()
            if not (name in fields and fields[name].read_only_hint)
        }

    @override
    def summarize_sheet(self, sheet: dict[str, Any]) -> str:
        if not (rulebook := self.ruleset.rulebook):
            return self._base.summarize_sheet(sheet)
        required = [name for name, declaration in rulebook.field_declarations.items() if declaration.required]
        formatters = self._list_cell_formatters(required if rulebook.summary is None else rulebook.summary)
        cells = [format_cell(sheet) for format_cell in formatters]
        on_demand_names = self._base.get_custom_fields(sheet).keys() - self.get_custom_fields(sheet).keys()
        stored_sheet = {name: value for name, value in sheet.items() if name not in on_demand_names}
        return ", ".join(filter(None, [self._base.summarize_sheet(stored_sheet), *cells]))

    @override
    def get_sheet_tags(self, sheet: dict[str, Any]) -> list[str]:
        fields = self.ruleset.rulebook.visible_fields if self.ruleset.rulebook else {}
        flags = [self.format_label(name) for name, field in fields.items() if field.kind == "flag" and sheet.get(name)]
        return [*flags, *self._base.get_sheet_tags(sheet)]

    @override
    def build_sheet_rows(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        return [row for build_rows in self.list_row_builders() for row in build_rows(sheet)]

    @override
    def list_row_builders(self) -> list[RowBuilder]:
        """Return the builders of the game's rows, then of the file's, then of the visible fields that no row names."""
        if not (rulebook := self.ruleset.rulebook):
            return self._base.list_row_builders()
        unlisted_fields = [field for field in rulebook.unlisted_fields if field.kind != "flag"]
        return [
            *self._base.list_row_builders(),
            *(CellRow(label, self._list_cell_formatters(items)) for label, items in rulebook.sheet_rows.items()),
            CellRow(
                "Other" if rulebook.sheet_rows else "Sheet",
                [partial(self._format_unlisted_field, field.name) for field in unlisted_fields if not field.is_list],
            ),
            *(partial(self._build_list_rows, field.name) for field in unlisted_fields if field.is_list),
        ]

    def _build_list_rows(self, name: str, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        return [(capitalize_first(self.format_label(name)), format_value(sheet[name]))] if sheet.get(name) else []

    def _list_cell_formatters(self, items: Iterable[str]) -> list[CellFormatter]:
        """Return the formatter of each of `items`, which is a template or the name of a field."""
        return [partial(self._format_template if "{" in item else self._format_field, item) for item in items]

    def _format_unlisted_field(self, name: str, sheet: dict[str, Any]) -> str:
        return self._format_field(name, sheet) if name in sheet else ""

    def _format_field(self, name: str, sheet: dict[str, Any]) -> str:
        """Return the label and the value of the field `name`, or "" if it is empty and has no default or minimum."""
        rulebook, value = self.ruleset.rulebook, sheet.get(name)
        assert rulebook
        if _is_unused_gauge(rulebook, sheet, name):
            return ""
        if f"max_{name}" in sheet:
            return f"{self.format_label(name)} {value or 0}/{sheet[f'max_{name}']}"
        declaration = rulebook.field_declarations.get(name)
        if value and declaration and declaration.item_field:
            numbers = map(declaration.get_item_field, value)
            return "   ".join(f"{self.format_label(key)} {sheet[key]:+}" for key in numbers if key in sheet)
        for breakdown in rulebook.breakdowns:  # The list replaces its first item once it has several.
            if name in (breakdown.items, breakdown.first):
                counts = parse_item_counts(sheet.get(breakdown.items, ()))
                if (len(counts) > 1) != (name == breakdown.items):
                    return ""
                if name == breakdown.items:
                    items = sorted(counts, key=lambda item: item != sheet.get(breakdown.first))
                    return " / ".join(f"{item} {counts[item]}" for item in items)
        shows_zero = declaration and not {"default", "required", "min"}.isdisjoint(declaration.keys)
        if value is None or not (value or (value == 0 and shows_zero)):
            return ""
        if value is True:
            return self.format_label(name)
        prefix = "d" if declaration and declaration.kind == "die" else ""
        suffix = f"/{declaration.max}" if declaration and declaration.max is not None else ""
        return f"{self.format_label(name)} {prefix}{format_value(value)}{suffix}"

    def _format_template(self, text: str, sheet: dict[str, Any]) -> str:
        """Return `text` with its placeholders filled from `sheet`, or "" if `sheet` lacks any of them."""
        template, rulebook = _parse_template(text), self.ruleset.rulebook
        assert rulebook
        for placeholder in template.placeholders:
            if sheet.get(placeholder.name) is None or _is_unused_gauge(rulebook, sheet, placeholder.name):
                return ""

        def format_placeholder(placeholder: Placeholder) -> str:
            value = sheet[placeholder.name]
            return placeholder.format_number(value) if type(value) is int else format_value(value)

        return template.render_text(format_placeholder, sheet["name"])

    @override
    def get_total_increments(self, event: Event) -> Iterable[tuple[str, int]]:
        if type(event) is not Outcome:
            return self._base.get_total_increments(event)
        if not (event.kind and event.people()):
            return ()
        increments = [(_TOTAL_NAMES.get(event.kind, event.kind), 1)]
        if event.kind == "forage":
            increments.append(("food_found", sum(amount for _, _, amount in event.gains if amount > 0)))
        return increments
