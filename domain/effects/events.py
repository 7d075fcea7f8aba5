"""The stored form of timed effects, and the events that start, revise and end them."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, override

from ..events import CharacterEvent, Event, FieldEvent
from ..state import State


class EffectChange(TypedDict):
    """One change that an effect has to revert."""

    field: str
    item: str  # The item of a list field, or "".
    amount: int  # What was added to the number, or to the count of `item`.
    previous: Any  # The earlier value of a flag, text or die field.
    is_assignment: bool  # Whether it fixes the value, and so overrides earlier effects while it lasts.
    spent: Literal["first", "last", "never"]  # When a decrease takes from `amount` instead of the character's own.


class Effect(TypedDict):
    """An active effect in `State.effects`. It ends at `ends_at` or on `until`, whichever comes first."""

    who: int
    id: int  # Unique among the character's active effects.
    name: str
    ends_at: int | None  # In time units, on a clock whose day has `day_length` of them.
    day_length: int
    until: str  # A recharge word, or "".
    changes: list[EffectChange]
    is_shared: bool  # It changes only shared fields, so it is the party's, and `who` only identifies it.


def _set_effects(state: State, effects: Sequence[Any]) -> None:
    state.effects = effects
    if not effects:
        del state.effects  # The state must equal one that never had an effect, so that corrections converge.


class EffectStarted(CharacterEvent):
    """An effect begins. Its changes were applied by earlier events. The fields are those of `Effect`."""

    id: int
    name: str
    ends_at: int | None
    day_length: int
    until: str
    changes: list[EffectChange]
    is_shared: bool = False

    @override
    def apply(self, state: State) -> None:
        _set_effects(state, [*state.effects, vars(self)])


class EffectRevised(CharacterEvent):
    """The effect `id` now has `changes` to revert, because some were spent, given away or overridden."""

    id: int
    name: str
    changes: list[EffectChange]

    @override
    def apply(self, state: State) -> None:
        state.effects = [
            effect | {"changes": self.changes} if (effect["who"], effect["id"]) == (self.who, self.id) else effect
            for effect in state.effects
        ]


class EffectEnded(CharacterEvent):
    """The effect `id` ends. An `EffectReverted` follows for each change that this makes to a sheet."""

    id: int
    name: str
    is_shared: bool = False

    @override
    def apply(self, state: State) -> None:
        _set_effects(
            state, [effect for effect in state.effects if (effect["who"], effect["id"]) != (self.who, self.id)]
        )


class EffectReverted(CharacterEvent):
    """The end of the effect `name` adds `amount` to `field` or to its `item`. If `amount` is 0, it sets `value`."""

    name: str
    field: str
    item: str = ""
    amount: int = 0
    value: bool | int | str | None = None

    @override
    def apply(self, state: State) -> None:
        character = state.characters[self.who]
        if self.item:
            character.change_item_counts(self.field, {self.item: self.amount})
        elif self.amount:
            character.add_amount(self.field, self.amount)
        else:
            character[self.field] = self.value


class ResourceRecharged(FieldEvent):
    """A number regains `amount` on the recharge word `word`."""

    word: str
    rolled: tuple[str, int] | None  # The dice expression and its total, if the amount was one.


TIMER_EVENTS = (EffectReverted, ResourceRecharged)
"""The sheet changes that happen at their own time, which may be later than the start of their entry."""
EFFECT_EVENTS: tuple[type[Event], ...] = (EffectStarted, EffectRevised, EffectEnded, EffectReverted, ResourceRecharged)
