"""Fields of `track --shared`. Their one value is stored on every sheet except a stash's."""

from typing import Any

from .errors import Refusal
from .hints import CommandHint
from .rule_files.events import Outcome
from .state import PARTY, Character, CharacterRef, State


def get_shared_values(state: State) -> dict[str, Any]:
    """Return the stored value of each shared custom field in `state`, by name. None means that it was never set."""
    if not (names := state.get_shared_field_names()):
        return {}
    sheet: dict[str, Any] = next(iter(state.get_party_sheets()), {})
    return {name: sheet.get(name) for name in names}


def build_sharing_events(state: State, previous_values: dict[str, Any]) -> list[Outcome]:
    """Return the events that give every sheet the latest value of each shared custom field.

    The latest value is the first one that differs from `previous_values`, an earlier result of `get_shared_values`.
    """
    assignments = []
    for name in state.get_shared_field_names():
        sheets, previous = state.get_party_sheets(), previous_values.get(name)
        value = next((sheet[name] for sheet in sheets if sheet.get(name, previous) != previous), previous)
        assignments += [(sheet.id, name, value) for sheet in sheets if sheet.get(name) != value]
    return [Outcome(who=(), values=("sharing it with the party",), sets=tuple(assignments))] if assignments else []


def find_field_owner(state: State, ref: CharacterRef, field_name: str, is_shared: bool) -> Character:
    """Return the sheet from which to read `field_name` of `ref`, which may be `party` if the field `is_shared`.

    A shared custom field is read from the oldest sheet, which has its whole history.
    """
    if not state.is_party_reference(ref):
        character = state.find_character(ref)
        if not (is_shared and field_name in state.custom_fields):
            return character
    if not is_shared:
        raise Refusal(f"Each character has their own {field_name}. Type a name in place of {PARTY}.")
    if not (sheets := state.get_party_sheets()):
        raise Refusal("The party has no one in it yet.", CommandHint("add NAME", "Add a character with"))
    return sheets[0]
