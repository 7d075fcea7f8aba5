"""The base classes with which a game renders its events, clock, sheets and status as text."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from msgspec import Struct

from campaign_journal.domain.events import Event
from campaign_journal.domain.fields import format_value
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import collapse_whitespace, format_list

from .sentence import NO_SUBJECT, Sentence, Subject, to_sentence
from .text.spans import CompositeText, UserText

ABBREVIATIONS = {"max": "maximum", "temp": "temporary", "mod": "modifier"}


type RowBuilder = Callable[[dict[str, Any]], list[tuple[str, str]]]
"""Takes a sheet, and returns some of its (label, text) rows."""


type CellFormatter = Callable[[dict[str, Any]], str]
"""Takes a sheet, and returns the text of one cell of a row, or "" to omit the cell."""


class CellRow(Struct, frozen=True):
    """A `RowBuilder` for the row `label`, each of whose cells can be recomputed alone."""

    label: str
    formatters: Sequence[CellFormatter]

    def __call__(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        return self.join_cells([format_cell(sheet) for format_cell in self.formatters])

    def join_cells(self, cells: Iterable[str]) -> list[tuple[str, str]]:
        """Return the row of `cells`, the results of `formatters`, or no row if all of them are empty."""
        return [(self.label, text)] if (text := "   ".join(filter(None, cells))) else []


class RenderContext(Struct, eq=False):
    """The second argument of an event's render function: the data that it may use besides the event."""

    wording: Wording
    state: Any  # The state just after the event.
    subjects: Sequence[int]  # The ids of the characters whom the sentence is about.
    details: Sequence[Event] = ()  # The subject's events that were not logged, since their last sentence.
    involved: Collection[int] = ()  # The ids of all the characters in the entry.
    brief: bool = False  # True in a recap, which needs the outcome without its arithmetic.
    purpose: str = ""  # The entry's `--for` text, until `consume_purpose` clears it.

    @property
    def subject_names(self) -> str:
        """The names of the event's subjects, as an English list."""
        return build_subject(self.state, self.subjects).text

    @property
    def sheet(self) -> Character:
        """The sheet of the event's first subject, after the event."""
        return self.state.characters[self.subjects[0]]  # type: ignore[no-any-return]

    def get_character_name(self, character_id: int) -> str:
        """Return the name that character `character_id` has after the event."""
        return self.state.characters[character_id].name  # type: ignore[no-any-return]

    def consume_purpose(self, preposition: str = "for") -> str:
        """Return the entry's `--for` text as " PREPOSITION TEXT", or "" if there is none left.

        The text is cleared, so that it is rendered once. If no render function consumes it, it gets a line of its own.
        """
        purpose, self.purpose = format_purpose(self.purpose), ""
        return purpose and CompositeText.from_pieces(f" {preposition} ", UserText(purpose))

    def render_event(self, event: Event) -> Sentence:
        """Return the sentence for `event`, with `subjects` as its subject."""
        rendered = self.wording.renderers[type(event)].render(event, self)
        return to_sentence(rendered).with_subject(build_subject(self.state, self.subjects))


def build_subject(state: State, character_ids: Sequence[int]) -> Subject:
    """Return the grammatical subject that lists the names of `character_ids` in `state`."""
    if len(character_ids) == 1:
        return Subject(state.characters[character_ids[0]].name)
    if not character_ids:
        return NO_SUBJECT
    return Subject(format_list([state.characters[character_id].name for character_id in character_ids]), True)


type RenderFunction[E: Event] = Callable[[E, RenderContext], Sentence | str]


class EventRenderer(Struct, frozen=True):
    """The render function and options of one event type. `Sentences.tells` describes each field."""

    render: RenderFunction[Any]
    is_logged: bool | Callable[[Any, RenderContext], object]
    merges_subjects: bool
    annotate_change: Callable[[Any], tuple[str, str]] | None


class Sentences(dict[type[Event], EventRenderer]):
    """A game's renderers by event type. Register each with the `tells` decorator."""

    def tells[E: Event](
        self,
        event_type: type[E],
        is_logged: bool | Callable[[E, RenderContext], object] = True,
        merges_subjects: bool = False,
        annotate_change: Callable[[E], tuple[str, str]] | None = None,
    ) -> Callable[[RenderFunction[E]], RenderFunction[E]]:
        """Return a decorator that registers a render function for `event_type`.

        The function takes the event and a `RenderContext`, and returns a `Sentence` or finished text. It is called
        after the event has been applied, whenever a receipt, the log, a recap, `why` or an export shows the event.

        If `is_logged` is false, or is a function of the event and the context that returns a false value, the event is
        a detail: only `why` and the CSV export render it, and the subject's next sentence finds it in
        `context.details`. With `merges_subjects`, consecutive events that differ only in `who` share one sentence.
        `annotate_change` takes the event and returns a field name and a remark, which the log shows beside that field's
        change.
        """

        def register_renderer(render: RenderFunction[E]) -> RenderFunction[E]:
            self[event_type] = EventRenderer(render, is_logged, merges_subjects, annotate_change)
            return render

        return register_renderer


class Wording:
    """Formats a game's clock, sheets and status. The defaults suit a game with no clock and no fields of its own.

    A game overrides any of these hooks: `format_label`, `format_time`, `format_date`, `get_location`,
    `format_pending_actors`, `build_status`, `summarize_sheet`, `build_sheet_rows`, `get_sheet_tags` and
    `get_total_increments`. The other methods are helpers for them. A `clock` is the result of `State.get_clock()`,
    and a `sheet` is the result of `Ruleset.sheet()`.
    """

    def __init__(self, ruleset: Ruleset, renderers: Mapping[type[Event], EventRenderer]) -> None:
        self.ruleset = ruleset
        self.renderers = renderers

    def render_event(self, event: Event, state: Any, purpose: str = "") -> str:
        """Return the text of `event` alone, given the `state` just after it and its entry's `--for` text, `purpose`."""
        context = RenderContext(self, state, event.get_subject_ids(), purpose=purpose)
        text = str(context.render_event(event))
        return f"{text} {build_purpose_sentence(context.purpose)}" if context.purpose else text

    def format_label(self, field: str) -> str:
        """Return the readable name of `field`: "maximum level 2 slots" for `max_slots2`.

        Called wherever a field or a house rule is named in a sentence, a recap or a page.
        """
        return _expand_field_name(field)

    def format_time(self, clock: dict[str, Any]) -> str:
        """Return `clock` as text, such as "Day 3, morning", or "" if the game has no clock.

        Called for the headings of the log, the sheets and the status, and for each row of `why` and the CSV export.
        """
        return ""

    def format_date(self, clock: dict[str, Any]) -> str:
        """Return the calendar date of `clock`, or "" if the game has no calendar.

        Called for each game day of a recap, and for the time in a game that has a rule file's calendar.
        """
        return " ".join(str(clock[part]) for part in ("date", "month", "year") if part in clock)

    def get_location(self, state: Any, character_ids: Iterable[int]) -> str:
        """Return the location of the first of `character_ids`, or else of the party, or "" if the game has none.

        Called for each entry's heading in the log, with the state before the entry, and by recaps to follow travel.
        """
        return ""

    def format_pending_actors(self, state: Any) -> str:
        """Return one line that names the characters who have yet to act in `state`, or "" if there are none.

        Called for the prompt's status bar, and for a receipt, which shows the line if the entry changed it.
        """
        return ""

    def build_status(self, state: Any) -> tuple[dict[str, Any], list[str]]:
        """Return the game's part of the `status` view: a dict of JSON values to merge into it, and lines of text.

        Called for `status`, the table page and recaps. A `places` key suppresses the default "Present" line, and the
        strings under a `pending` key are listed in a recap as unresolved.
        """
        return {}, []

    def summarize_sheet(self, sheet: dict[str, Any]) -> str:
        """Return the main values of `sheet` as one short phrase, such as "hp 31/31, gold 12", or "".

        Called for the sentence that introduces a new character. The default lists the custom fields that are not 0.
        """
        text_fields = [
            f"{self.format_label(name)} {format_value(value)}"
            for name, value in self.get_custom_fields(sheet).items()
            if value and not isinstance(value, int)
        ]
        counters = [
            text for text in self.format_counters(sheet, self.format_label) if not text.endswith((" 0", " 0/0"))
        ]
        return "; ".join(filter(None, [", ".join(counters), *text_fields]))

    def build_sheet_rows(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        """Return the game's own fields of `sheet` as (label, text) rows, in display order.

        Called whenever a sheet is shown, except for a stash. The caller appends the rows of custom fields.
        """
        return []

    def list_row_builders(self) -> list[RowBuilder]:
        """Return functions whose rows together are those of `build_sheet_rows`. Each can be recomputed alone."""
        return [self.build_sheet_rows]

    def get_sheet_tags(self, sheet: dict[str, Any]) -> list[str]:
        """Return the tags, such as "dead" or "away", that are shown beside the name on `sheet`.

        Called whenever a sheet is shown. An override should include the tags of the base class.
        """
        return [flag for flag in ("stash", "dead", "away", "retired") if sheet.get(flag) is True]

    def get_total_increments(self, event: Event) -> Iterable[tuple[str, int]]:
        """Return the (total name, amount) pairs that `event` adds to the totals in `stats`.

        Called for every event that statistics count, so it must be fast. The amounts are credited to the event's first
        character, so return none for an event that has no character.
        """
        return ()

    def get_custom_fields(self, sheet: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of `sheet` that users declared.

        They follow `retired`, at the end of the sheet, and may shadow a newer built-in field such as `dead`.
        """
        built_in, names = self.ruleset.built_in_fields, [*sheet]
        start = names.index("retired") if "retired" in names else len(names)
        custom_names = [
            *filterfalse(built_in.__contains__, names[:start]),
            *(name for name in names[start:] if name not in built_in or not isinstance(sheet[name], bool)),
        ]
        return {name: sheet[name] for name in custom_names if name != "name"}

    def get_game_fields(self, sheet: dict[str, Any]) -> dict[str, Any]:
        """Return the name and the built-in fields of `sheet`: everything but its custom fields."""
        custom_fields = self.get_custom_fields(sheet)
        return {name: value for name, value in sheet.items() if name not in custom_fields}

    def format_counters(self, sheet: dict[str, Any], format_label: Callable[[str], str] = str) -> list[str]:
        """Return each custom number of `sheet` as "LABEL VALUE", or "LABEL VALUE/MAXIMUM" if it has a maximum."""
        return format_numbers(self.get_custom_fields(sheet), format_label)


def format_numbers(values: dict[str, Any], format_label: Callable[[str], str]) -> list[str]:
    """Return each number in `values` as "LABEL VALUE", or "LABEL VALUE/MAXIMUM" if `values` has its maximum."""
    numbers = {name: value for name, value in values.items() if isinstance(value, int)}
    return [
        f"{format_label(name)} {format_with_maximum(numbers, name) if f'max_{name}' in numbers else numbers[name]}"
        for name in numbers
        if not (name.startswith("max_") and name.removeprefix("max_") in numbers)
    ]


@lru_cache(maxsize=4096)
def _expand_field_name(field: str) -> str:
    """Return `field` as separate words, with its abbreviations expanded."""
    words = field.replace("_", " ").replace(".", " ")
    words = re.sub(r"((?:spell )?slot)s? ?(\d+)$", r"level \2 \1s", words)
    words = re.sub(r"(?<=[^\W\d]{3})(?=\d+$)", " ", words)
    return " ".join(ABBREVIATIONS.get(word, word) for word in words.split())


def format_purpose(purpose: str) -> str:
    """Return an entry's `--for` text, `purpose`, as one line with no final period."""
    return purpose and collapse_whitespace(purpose).removesuffix(".")


def build_purpose_sentence(purpose: str) -> Sentence:
    """Return the sentence that shows an entry's `--for` text, `purpose`, when no other sentence includes it."""
    return Sentence("For: {purpose}", purpose=UserText(collapse_whitespace(purpose)))


def format_session_name(number: int) -> str:
    """Return "Session NUMBER", or "Prologue" for `number` 0, which precedes the first game session."""
    return f"Session {number}" if number else "Prologue"


def format_with_maximum(sheet: dict[str, Any], field: str) -> str:
    """Return `field` of `sheet` as "VALUE/MAXIMUM". The sheet must have the field `max_FIELD`."""
    return f"{sheet[field]}/{sheet[f'max_{field}']}"


def build_list_rows(sheet: dict[str, Any], *fields: str) -> list[tuple[str, str]]:
    """Return a (label, text) row for each of `fields` that is not empty on `sheet`."""
    return [(field.replace("_", " ").capitalize(), format_value(sheet[field])) for field in fields if sheet[field]]
