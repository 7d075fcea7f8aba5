"""Ending effects and recharging resources, as the clock moves and as characters rest."""

from collections.abc import Collection
from typing import Any

from ..changes import clamp_to_maximum
from ..decision_context import DecisionContext
from ..events import NumberFollowed
from ..fields import Change, Field, format_value
from ..state import Character, format_names
from ..text import format_list, normalize_name, suggest_name, truncate_text
from .consumption import build_revision_event, get_change_key, get_held_amount
from .events import Effect, EffectChange, EffectEnded, EffectReverted
from .queries import get_effects, get_end_time
from .recharge import DAWN, get_rechargeable_fields, get_step_words, is_clock_dawn, is_depleted, recharge_field


def end_effect(context: DecisionContext[Any], character: Character, effect_id: int) -> None:
    """End the effect `effect_id` of `character`, if it is still active, and revert its changes, last first."""
    state = context.state
    keys = [(effect["who"], effect["id"]) for effect in state.effects]
    if (character.id, effect_id) not in keys:
        return
    effect = state.effects[index := keys.index((character.id, effect_id))]
    context.consume_step_budget(1 + len(effect["changes"]))
    context.emit(EffectEnded(who=character.id, id=effect_id, name=effect["name"], is_shared=effect["is_shared"]))
    fields = context.ruleset.get_fields(state) | (state.rulebook.fields_by_key if state.rulebook else {})
    with context.suspend_consumption():
        for change in reversed(effect["changes"]):
            field = fields.get(change["field"])
            if (
                field
                and _is_compatible(field, change)
                and not _pass_to_later_effect(context, effect, index, field, change)
            ):
                for sheet in state.get_party_sheets() if field.shared else [character]:
                    _revert_change(context, sheet, effect["name"], field, change)


def _is_compatible(field: Field, change: EffectChange) -> bool:
    """Return whether `change` still suits `field`, whose kind `track` or `adopt` may have changed since."""
    if field.read_only_hint or field.is_list != bool(change["item"]):
        return False
    previous_types: dict[str, tuple[type, ...]] = {"flag": (bool,), "die": (int, type(None)), "text": (str, type(None))}
    if field.kind in previous_types:
        return not change["amount"] and type(change["previous"]) in previous_types[field.kind]
    return change["previous"] is None


def _pass_to_later_effect(
    context: DecisionContext[Any], effect: Effect, index: int, field: Field, change: EffectChange
) -> bool:
    """Leave `change` to the first later effect that has assigned the same value, and return whether there is one.

    `effect` has just been removed from position `index` of the active effects.
    """
    for later in context.state.effects[index:]:
        for position, other in enumerate(later["changes"] if later["who"] == effect["who"] or field.shared else ()):
            if other["is_assignment"] and get_change_key(other) == get_change_key(change):
                changes = [*later["changes"]]
                changes[position] = other | {
                    "amount": other["amount"] + change["amount"],
                    "previous": change["previous"],
                }
                context.emit(build_revision_event(later, changes))
                return True
    return False


def _revert_change(
    context: DecisionContext[Any], character: Character, name: str, field: Field, change: EffectChange
) -> None:
    """Revert `change` of the effect `name`, within the bounds of `field`, and call the game's hooks."""
    ruleset, item, start = context.ruleset, change["item"], len(context.events)
    if field.kind == "number" or field.is_list:
        held = get_held_amount(character, field.name, item)
        maximum = 1 if field.kind == "list" else ruleset.get_maximum(character, field)
        if not (amount := max(min(field.low, held), min(held - change["amount"], maximum)) - held):
            return
        context.emit(EffectReverted(who=character.id, name=name, field=field.name, item=item, amount=amount))
        if not item:
            ruleset.after_number_change(context, character, field.name, amount)
            clamp_to_maximum(context, character, field.name)
        applied = Change(field.name, "+" if amount > 0 else "-", item or str(abs(amount)))
    elif field.get_value(character) != change["previous"]:
        context.emit(EffectReverted(who=character.id, name=name, field=field.name, value=change["previous"]))
        applied = Change(field.name, "=", format_value(change["previous"]))
    else:
        return
    ruleset.after_adjust(context, character, applied)
    context.events[start:] = [  # So that `why` names the effect for the numbers that follow this one, too.
        EffectReverted(who=event.who, name=name, field=event.field, amount=event.amount)
        if type(event) is NumberFollowed and event.amount
        else event
        for event in context.events[start:]
    ]


def has_effect_name(effect: Effect, name: str) -> bool:
    """Return whether `effect` is called `name`, ignoring case and quotation marks."""
    return normalize_name(effect["name"].strip("“”")) == normalize_name(name.strip("“”"))


def end_effects_by_name(context: DecisionContext[Any], characters: list[Character], name: str) -> None:
    """End each effect of `characters` or the party that is called `name`. Raise `Refusal` if there is none."""
    ids = {character.id for character in characters}
    effects = [effect for effect in context.state.effects if effect["who"] in ids or effect["is_shared"]]
    matches = [effect for effect in effects if has_effect_name(effect, name)]
    if not matches:
        names = [*dict.fromkeys(effect["name"].strip("“”") for effect in effects)]
        context.refuse_unless_kept(
            f'No effect on {format_names(characters)} is called "{truncate_text(name)}".',
            suggest_name(name, names, f"In effect: {format_list(names) or 'nothing'}."),
        )
    for effect in matches:
        end_effect(context, context.state.characters[effect["who"]], effect["id"])


def end_effects_on_words(context: DecisionContext[Any], character: Character, words: Collection[str]) -> None:
    """End each effect of `character` that lasts until one of the recharge `words`."""
    for effect in get_effects(context.state, character.id):
        if effect["until"] in words:
            end_effect(context, character, effect["id"])


def apply_recharge_words(context: DecisionContext[Any], character: Character, *words: str) -> None:
    """End the effects and recharge the resources of `character` that have one of a Python game's recharge `words`.

    A word that a step of an adopted rule file uses is left to that step.
    """
    state = context.state
    if state.effects or state.custom_fields or state.rulebook or state.secrets:
        own_words = set(words).difference(get_step_words(state))
        context.recharges.append((character.id, own_words))
        end_effects_on_words(context, character, own_words)
        for field in get_rechargeable_fields(state, own_words):
            recharge_field(context, character, field)


def _get_depleted_dawn_resources(context: DecisionContext[Any]) -> list[tuple[Character, Field]]:
    """Return each character and field that the next dawn would recharge. A shared field is listed once."""
    state, resources = context.state, []
    for field in get_rechargeable_fields(state, (DAWN,)):
        context.consume_step_budget(1 + len(state.characters))
        owners = [
            (character, field)
            for character in state.characters.values()
            if (field.is_personal or state.is_active(character)) and is_depleted(context, character, field)
        ]
        resources += owners[:1] if field.shared else owners
    return resources if resources and is_clock_dawn(state, DAWN) else []


def find_next_timer(context: DecisionContext[Any], after: int) -> int | None:
    """Return the earliest time at which an effect ends, or a dawn later than `after` recharges something, or None."""
    state = context.state
    times = [time for effect in state.effects if (time := get_end_time(state, effect)) is not None]
    if _get_depleted_dawn_resources(context) and (scale := state.get_time_scale()):
        times.append(scale.get_next_dawn(after))
    return min(times, default=None)


def run_timers(context: DecisionContext[Any], after: int, time: int) -> None:
    """End the effects that are due at `time`, and recharge resources if it is the first dawn later than `after`."""
    state = context.state
    for effect in state.effects:
        if (end_time := get_end_time(state, effect)) is not None and end_time <= time:
            end_effect(context, state.characters[effect["who"]], effect["id"])
    if (scale := state.get_time_scale()) and scale.get_next_dawn(after) == time:
        for character, field in _get_depleted_dawn_resources(context):
            recharge_field(context, character, field)


def run_elapsed_timers(context: DecisionContext[Any], start: int) -> None:
    """Run, in order, the timers between the time `start` and the current time. Call it after moving the clock."""
    state = context.state
    if not (state.effects or state.custom_fields or state.rulebook):
        return
    while (time := find_next_timer(context, start)) is not None and time <= state.get_current_time():
        run_timers(context, start, time)
        start = time
