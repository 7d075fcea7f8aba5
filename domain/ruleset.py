"""The class that a game subclasses. Its defaults define a game with no rules of its own."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast, override

from .command import Command, Instruction
from .decision_context import DecisionContext, GameRules
from .effects.events import EFFECT_EVENTS
from .effects.secret_timers import run_secret_timers
from .events import SHARED_EVENTS, Event
from .house_rules import HouseRule as HouseRule
from .payments import PAYMENT_EVENTS
from .rule_files.events import RULE_FILE_EVENTS
from .state import State
from .verbs import SHARED_COMMANDS
from .verbs.perform import PERFORM_STORED_TYPE, Perform

if TYPE_CHECKING:
    from .rule_files.rulebook import Rulebook


class Ruleset(GameRules[type[Instruction]]):
    """A game's rules: its `own_commands`, and the commands that every game shares.

    A subclass sets `name`, and may set the other attributes and override the hooks that `GameRules` documents.
    """

    _latest_layer: Self | None = None  # The last result of `get_effective_ruleset`, which every decision calls.

    def __init__(self, *own_commands: type[Command]) -> None:
        self._own_commands = own_commands

    @property
    @override
    def own_commands(self) -> Sequence[type[Instruction]]:
        return self._own_commands

    @cached_property
    @override
    def commands(self) -> Mapping[str, type[Instruction]]:
        return {command.verb: command for command in (*SHARED_COMMANDS, *self.own_commands)}

    @override
    def get_effective_ruleset(self, state: State) -> Self:
        if not state.rulebook:
            return self
        layer = self._latest_layer
        if not layer or layer.rulebook is not state.rulebook:
            layer = self._latest_layer = self.with_rulebook(state.rulebook)
        return layer

    @override
    def run_secret_timers(self, context: DecisionContext[Any], start_time: int) -> None:
        run_secret_timers(context, start_time)

    def with_rulebook(self, rulebook: Rulebook) -> Self:
        """Return this game with the rule file `rulebook` layered over it."""
        from .rule_files.layer import get_layered_ruleset  # Imported here to keep it out of start-up.

        return cast("Self", get_layered_ruleset(self, rulebook))  # The layer forwards every attribute.

    @cached_property
    def stored_commands(self) -> dict[str, type[Instruction]]:
        """Every command class that an entry can store, by `stored_type`. No other class is ever loaded."""
        return {**self.base.commands, PERFORM_STORED_TYPE: Perform}

    @cached_property
    def events(self) -> dict[str, type[Event]]:
        """Every event class that an entry can store, by class name. No other class is ever loaded."""
        return {
            event.__name__: event
            for event in (*SHARED_EVENTS, *EFFECT_EVENTS, *RULE_FILE_EVENTS, *PAYMENT_EVENTS, *self.own_events)
        }
