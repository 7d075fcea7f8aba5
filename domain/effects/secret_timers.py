"""The effects and recharges of secret fields, which run after the public part of an entry."""

from collections.abc import Iterable
from typing import Any

from ..decision_context import DecisionContext
from ..secret_state import open_secret_state
from ..shared_fields import get_shared_values
from .events import Effect, EffectStarted
from .queries import get_next_effect_id
from .recharge import get_rechargeable_fields, recharge_field
from .timers import end_effects_on_words, run_elapsed_timers


def run_secret_timers(context: DecisionContext[Any], start_time: int) -> None:
    """Emit what the time since `start_time`, and then the rests in `context.recharges`, do to secret fields."""
    state = context.state
    if not context.recharges and state.get_current_time() == start_time:
        return
    if not (state.secrets["effects"] or any("recharge" in spec for spec in state.secrets["fields"].values())):
        return
    context.step_count = 0  # The public part must not be refused because of these steps.
    with open_secret_state(context):
        shared_values = get_shared_values(state)
        run_elapsed_timers(context, start_time)
        for character_id, words in context.recharges:
            end_effects_on_words(context, state.characters[character_id], words)
            for field in get_rechargeable_fields(state, words):
                recharge_field(context, state.characters[character_id], field)
        context.share_changes(shared_values)


def publish_effects(context: DecisionContext[Any], secret_effects: Iterable[Effect], field_name: str) -> None:
    """Start a public effect for what each of `secret_effects` does to `field_name`. Their own names stay secret."""
    for effect in secret_effects:
        if changes := [change for change in effect["changes"] if change["field"].removeprefix("max_") == field_name]:
            effect_id = get_next_effect_id(context.state, effect["who"])
            published: Effect = {**effect, "id": effect_id, "name": f"“{field_name}”", "changes": changes}
            context.emit(EffectStarted(**published))
