"""The events of every rule file. Each holds all that is needed to apply it and to render it."""

from typing import TYPE_CHECKING, Any, override

import msgspec

from ..events import Event
from ..game_time import MINUTES_PER_HOUR
from ..items import apply_count_changes
from ..state import State

if TYPE_CHECKING:
    from .rulebook import Rulebook


class RulesAdopted(Event):
    """A rule file comes into force."""

    entry: int  # A snapshot keeps this, in place of the rules.
    rules: dict[str, Any]
    ticks: int  # The time, on their clock.
    came: tuple[str, ...] = ()  # Verbs that the rules before them lacked.
    gone: tuple[str, ...] = ()  # Verbs and flags of the rules before them.
    kept: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)  # Their other fields, now the table's own.

    def load_rulebook(self) -> Rulebook:
        """Return the rulebook for `rules`."""
        from .rulebook import get_rulebook  # Imported late, so that other games start faster.

        return get_rulebook(self.rules)

    @override
    def apply(self, state: State) -> None:
        state.rulebook, state.adopted, state.ticks = self.load_rulebook(), self.entry, self.ticks
        if state.minutes and not ((scale := state.get_time_scale()) and scale.has_minutes):
            state.minutes = 0
        declared = state.rulebook.visible_fields
        for name, declaration in state.rulebook.field_declarations.items():
            for character in state.characters.values() if declaration.on_demand else ():
                character.pop(state.rulebook.fields[name].name, None)  # A stored value would hide the formula's.
        state.custom_fields = {
            name: spec for name, spec in state.custom_fields.items() if name not in declared
        } | self.kept


class TimePassed(Event):
    """The rule file's clock advances by `ticks` hours or watches, and by `minutes`."""

    ticks: int
    minutes: int = 0

    @override
    def apply(self, state: State) -> None:
        state.ticks += self.ticks
        if self.minutes:
            hours, state.minutes = divmod(state.minutes + self.minutes, MINUTES_PER_HOUR)
            state.ticks += hours


class Outcome(Event):
    """One step of a procedure: whom it is about, what it changed, and its sentence."""

    who: tuple[int, ...]
    kind: str = ""  # watch, meal, forage, rest or advancement.
    say: str = ""  # A template, with a number for each of the values.
    values: tuple[str, ...] = ()  # With no sentence, the verb.
    gains: tuple[tuple[int, str, int], ...] = ()  # Character id, field and amount.
    moves: tuple[tuple[int, str, str, int], ...] = ()  # Character id, list field, item and count.
    sets: tuple[tuple[int, str, Any], ...] = ()
    place: str = ""
    recap: str = ""  # moment, skip, a role in a fight, or the sentence of a fold.
    amount: int = 0  # What it adds to that fold.
    day: int = 0  # The day whose `day_ends` produced it, if the entry passes several days.
    story: tuple[str, ...] = ()  # The template and the values that a recap uses in place of `say` and `values`.

    @override
    def get_type_name(self) -> str:
        return f"{self.kind.title()}Outcome"

    @override
    def get_subject_ids(self) -> tuple[int, ...]:
        return self.who

    @override
    def people(self) -> tuple[int, ...]:
        if len(self.who) < 2 and not (self.gains or self.moves or self.sets):
            return self.who
        character_ids = dict.fromkeys(self.who)
        for change in self.changes():
            character_ids[change[0]] = None
        return (*character_ids,)

    def changes(self) -> tuple[tuple[Any, ...], ...]:
        """Return `gains`, `moves` and `sets` together. Each change begins with a character id and a field."""
        return (*self.gains, *self.moves, *self.sets)

    @override
    def apply(self, state: State) -> None:
        sheets = state.characters
        for id, field, amount in self.gains:
            sheets[id].add_amount(field, amount)
        for id, field, item, count in self.moves:
            sheets[id][field] = apply_count_changes(sheets[id].get(field, ()), {item: count})
        for id, field, value in self.sets:
            sheets[id][field] = value
        if self.place:
            state.place = self.place


RULE_FILE_EVENTS: tuple[type[Event], ...] = (RulesAdopted, TimePassed, Outcome)
