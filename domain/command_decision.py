"""Deciding one play command: its own rules, and those that follow every command."""

from typing import Any

from .decision_context import Decidable, DecisionContext, GameRules
from .dice.faces import DiceSource, InvalidDiceError
from .errors import Refusal
from .events import Event
from .secret_parts import check_no_misplaced_secret_part
from .secret_state import check_names_not_secret, explain_refusal, open_secret_state
from .shared_fields import get_shared_values
from .state import State


def decide_command(
    ruleset: GameRules,
    state: State,
    entry: int,
    command: Decidable,
    dice: DiceSource,
    is_new: bool = False,
    is_seat: bool = False,
) -> tuple[Event, ...]:
    """Decide the resolved `command` as entry number `entry`, apply its events to `state`, and return them.

    An error may leave `state` partly changed, so pass a copy. `is_new` is true for a command that was just typed, and
    false for a stored one. `is_seat` is true if a player typed it, so that no error may mention a secret field.
    """
    if is_new and not (command.as_played or command.is_verbatim):
        check_no_misplaced_secret_part(command)
    context = DecisionContext(
        ruleset.get_effective_ruleset(state),
        state,
        entry,
        dice,
        command.force,
        command if is_new else None,
        command.as_played,
    )
    try:
        if command.can_use_secret_state and command.is_secret:
            with open_secret_state(context):
                shared_values = get_shared_values(state)
                command.decide(context)
                context.share_changes(shared_values)
        elif command.is_narrative:
            command.decide(context)
        else:
            start_time = state.get_current_time() if state.secrets else 0
            _decide_without_secrets(context, ruleset, command)
            if state.secrets and not is_seat:
                check_names_not_secret(state, context.events)
            if state.secrets and not command.is_secret:
                context.ruleset.run_secret_timers(context, start_time)
    except InvalidDiceError:
        raise
    except Refusal as refusal:
        dice.check_none_missing()  # The refusal may be due to the placeholder face of a missing die.
        raise (refusal if is_seat else explain_refusal(state, refusal)) from None
    dice.check_none_missing()
    dice.check_all_used()
    if command.as_played and not context.events:
        raise Refusal("Nothing of it can happen at this point.")
    return tuple(context.events)


def _decide_without_secrets(context: DecisionContext[Any], ruleset: GameRules, command: Decidable) -> None:
    """Emit the events of `command` and of the rules that follow it. None of them can read a secret field."""
    shared_values = get_shared_values(context.state)
    command.decide(context)
    if not command.is_secret:
        context.ruleset = ruleset.get_effective_ruleset(context.state)  # The command may have adopted a rule file.
        context.ruleset.after_command(context)
    context.share_changes(shared_values)
