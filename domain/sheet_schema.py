"""The fields that a game's sheets have in a given state."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from .effects.queries import EFFECTS_SHEET_KEY, describe_effects
from .fields import MONEY_FIELD_NAMES, PRESENCE_FIELDS, Field, UnknownFieldError, build_custom_field
from .hints import CommandHint, Hint
from .state import CharacterRef, State
from .text import suggest_name, truncate_text

_COIN_ABBREVIATIONS = {"copper": "cp", "silver": "sp", "electrum": "ep", "gold": "gp", "platinum": "pp"}


class SheetSchema:
    """Looks up a game's own fields, those of an adopted rule file, and custom fields. `GameRules` extends it."""

    own_fields: Sequence[Field] = ()
    # The last result of `get_fields`, after its two inputs. `State.custom_fields` is never changed in place.
    _latest_fields: tuple[object, object, dict[str, Field]] | None = None
    field_synonyms: Mapping[str, str] = {}  # Field names to suggest, by another game's term.

    @abstractmethod
    def get_effective_ruleset(self, state: State) -> Self:
        """Return the rules in force in `state`: the game, with any adopted rule file layered over it."""

    @cached_property
    def person_fields(self) -> tuple[str, ...]:
        """The names of the game's fields whose value is a character id, such as a leader."""
        return tuple(field.name for field in self.own_fields if field.kind == "person")

    @cached_property
    def built_in_fields(self) -> dict[str, Field]:
        """The game's fields and the presence flags, by name. Custom fields are not included."""
        own = {field.name: field for field in self.own_fields}
        return own | {field.name: field for field in PRESENCE_FIELDS if field.name not in own}

    def get_fields(self, state: State) -> dict[str, Field]:
        """Return every field in `state` by name: built-in fields, then custom ones, which shadow them.

        The result is shared, so do not change it.
        """
        built_in = self.get_effective_ruleset(state).built_in_fields
        if not state.custom_fields:
            return built_in
        latest = self._latest_fields
        if not (latest and latest[0] is built_in and latest[1] is state.custom_fields):
            fields = {name: field for name, field in built_in.items() if name not in state.custom_fields}
            fields |= {name: build_custom_field(name, **spec) for name, spec in state.custom_fields.items()}
            latest = self._latest_fields = built_in, state.custom_fields, fields
        return latest[2]

    def find_field(self, state: State, name: str) -> Field | None:
        """Return the field `name` of `get_fields`, or None if there is none."""
        if name in state.custom_fields:
            return build_custom_field(name, **state.custom_fields[name])
        return self.get_effective_ruleset(state).built_in_fields.get(name)

    def get_field(self, state: State, name: str) -> Field:
        """Return the field `name` in `state`. Raise `Refusal`, with a suggestion, if there is none."""
        if field := self.find_field(state, name):
            return field
        hint = self.suggest_field(state, name) or CommandHint(
            f"track {truncate_text(name)}", "To count it on every sheet", inline=True
        )
        raise UnknownFieldError(name, hint)

    def suggest_field(self, state: State, name: str) -> str | Hint:
        """Return a hint for the unknown field `name`: the most similar field or the game's money. "" if neither."""
        fields = self.get_fields(state)
        if (coin := _COIN_ABBREVIATIONS.get(name, "")) in fields:
            return suggest_name(coin, fields)
        money_fields = [
            candidate for candidate in fields if candidate in MONEY_FIELD_NAMES and name in MONEY_FIELD_NAMES
        ]
        if len(name) == 2:  # One wrong letter halves the similarity of an abbreviation, such as `gq` for `gp`.
            money_fields += [coin for coin in _COIN_ABBREVIATIONS.values() if coin in fields and coin[0] == name[0]]
        return suggest_name(self.field_synonyms.get(name, money_fields[0] if money_fields else name), fields)

    @cached_property
    def _fields_by_maximum(self) -> dict[str, str]:
        return {field.maximum_field: field.name for field in self.own_fields if field.maximum_field}

    def get_bounded_field(self, state: State, maximum_field: str) -> str | None:
        """Return the name of the field whose maximum is stored in `maximum_field`, or None."""
        base_name = maximum_field.removeprefix("max_")
        return self._fields_by_maximum.get(maximum_field) or (
            base_name if base_name != maximum_field and base_name in state.counters else None
        )

    def get_sheet(self, state: State, ref: CharacterRef) -> dict[str, Any]:
        """Return the display values of the character `ref`, by the field names that `add` and `expect` take."""
        character = state.find_character(ref)
        sheet = {"name": character.name} | {
            name: field.get_display_value(character, state)
            for name, field in self.get_fields(state).items()
            if (name in character or not field.optional) and not (field.shared and name in state.custom_fields)
        }
        effects = state.effects and describe_effects(state, character.id)
        return sheet | {EFFECTS_SHEET_KEY: effects} if effects else sheet
