"""Following what an effect added as it is spent or given away, so that its end takes back only what is left."""

from collections.abc import Iterator

from ..events import Event, GoodsGiven
from ..state import Character, State
from ..text import normalize_name
from .events import Effect, EffectChange, EffectEnded, EffectRevised, EffectStarted
from .queries import get_effects, get_next_effect_id

type HoldingKey = tuple[int, str, str]
"""A character id, a field, and a normalized item name or ""."""


def get_change_key(change: EffectChange) -> tuple[str, str]:
    """Return the field and the normalized item of `change`."""
    return change["field"], normalize_name(change["item"])


def get_held_amount(character: Character, field: str, item: str) -> int:
    """Return the count of `item` in the list `field` of `character`, or the number `field` if `item` is ""."""
    value = character.get(field)
    if item:
        return character.count_item(field, item) if isinstance(value, list) else 0
    return value if isinstance(value, int) else 0


def build_revision_event(effect: Effect, changes: list[EffectChange]) -> Event:
    """Return the event that leaves `effect` with `changes` to revert. With none, it ends the effect."""
    if changes:
        return EffectRevised(who=effect["who"], id=effect["id"], name=effect["name"], changes=changes)
    return EffectEnded(who=effect["who"], id=effect["id"], name=effect["name"], is_shared=effect["is_shared"])


def measure_holdings(state: State, event: Event) -> dict[HoldingKey, int]:
    """Return the current amount of each number and item that an effect has raised for the characters of `event`."""
    return {
        (id, *get_change_key(change)): get_held_amount(state.characters[id], change["field"], change["item"])
        for id in event.people()
        for effect in get_effects(state, id)
        for change in effect["changes"]
        if change["amount"] > 0 and change["spent"] != "never"
    }


def iter_consumption_events(state: State, event: Event, holdings: dict[HoldingKey, int]) -> Iterator[Event]:
    """Yield the revisions of effects that follow from the applied `event`. Apply each before taking the next.

    `holdings` is the result of `measure_holdings` before `event`. Goods that `event` gives away keep their end time.
    """
    for (id, field, item), held_before in holdings.items():
        held = get_held_amount(state.characters[id], field, item)
        if held >= held_before:
            continue
        effects = get_effects(state, id)
        matches = [
            change for effect in effects for change in effect["changes"] if get_change_key(change) == (field, item)
        ]
        is_spent_first = any(change["spent"] == "first" for change in matches)
        remaining = held_before - held if is_spent_first else sum(change["amount"] for change in matches) - held
        for effect in effects:
            kept: list[EffectChange] = []
            taken: list[EffectChange] = []
            for change in effect["changes"]:
                amount = min(remaining, change["amount"]) if get_change_key(change) == (field, item) else 0
                if amount > 0:
                    remaining -= amount
                    taken.append({**change, "amount": amount, "is_assignment": False})
                if amount <= 0 or amount < change["amount"]:
                    kept.append({**change, "amount": change["amount"] - max(amount, 0)})
            if taken:
                yield build_revision_event(effect, kept)
            if taken and type(event) is GoodsGiven:
                moved: Effect = {**effect, "who": event.to, "id": get_next_effect_id(state, event.to), "changes": taken}
                yield EffectStarted(**moved)
