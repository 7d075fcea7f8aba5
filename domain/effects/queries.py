"""Reading the active effects of a state: whose they are, when they end, and their descriptions."""

from ..state import State
from .events import Effect

EFFECTS_SHEET_KEY = "in effect"
"""The key of the effects in a sheet's view. It has a space, so that no field can have the same name."""


def get_effects(state: State, character_id: int) -> list[Effect]:
    """Return the active effects of the character `character_id`, oldest first."""
    return [effect for effect in state.effects if effect["who"] == character_id]


def get_next_effect_id(state: State, character_id: int) -> int:
    """Return an id that no active effect of the character `character_id` has."""
    return max((effect["id"] for effect in get_effects(state, character_id)), default=0) + 1


def get_end_time(state: State, effect: Effect) -> int | None:
    """Return the time at which `effect` ends on the clock of `state`, or None if it has no duration.

    The time is rounded up if `adopt` has changed the clock's units, and is 0 if it has removed the clock.
    """
    if effect["ends_at"] is None:
        return None
    scale = state.get_time_scale()
    return -(-effect["ends_at"] * scale.day_length // effect["day_length"]) if scale else 0


def format_time_left(state: State, effect: Effect) -> str:
    """Return the time until `effect` ends, such as "10 minutes", or "" if it has no duration."""
    scale, end_time = state.get_time_scale(), get_end_time(state, effect)
    return scale.format_duration(end_time - state.get_current_time()) if scale and end_time else ""


def format_end_condition(effect: Effect) -> str:
    """Return the recharge word that ends `effect` as a phrase such as "until long rest", or "" if it has none."""
    return effect["until"] and f"until {effect['until'].replace('-', ' ')}"


def describe_effect(state: State, effect: Effect) -> str:
    """Return the name and the end of `effect`, such as "Bless (1 minute left)"."""
    time_left = format_time_left(state, effect)
    limits = filter(None, (time_left and f"{time_left} left", format_end_condition(effect)))
    return f"{effect['name']} ({', or '.join(limits)})"


def describe_effects(state: State, character_id: int) -> list[str]:
    """Return the description of each effect on the sheet of `character_id`: its own, and the party's."""
    is_in_party = not state.has_flag(state.characters[character_id], "stash")
    return [
        describe_effect(state, effect)
        for effect in state.effects
        if (is_in_party if effect["is_shared"] else effect["who"] == character_id)
    ]


def describe_effects_by_owner(state: State, party_name: str) -> dict[str, list[str]]:
    """Return the descriptions of the party's effects under `party_name`, and of each character's under their name.

    Characters who are dead or retired, or have no effect, are omitted.
    """
    owners = {None: party_name} | {
        character.id: character.name
        for character in state.characters.values()
        if state.get_absence_reason(character) not in ("dead", "retired")
    }
    descriptions: dict[int | None, list[str]] = {}
    for effect in state.effects:
        descriptions.setdefault(None if effect["is_shared"] else effect["who"], []).append(
            describe_effect(state, effect)
        )
    return {name: descriptions[id] for id, name in owners.items() if id in descriptions}
