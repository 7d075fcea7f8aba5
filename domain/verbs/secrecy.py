"""The base class of the commands that can use secret fields."""

from typing import Self, override

from ..command import Command, Secret, with_secrecy
from ..decision_context import GameRules
from ..state import State


class SecretStateCommand(Command):
    """A command that takes `--secret`. It can then read and change secret fields, and may change nothing else."""

    can_use_secret_state = True

    secret: Secret = False

    def changes_secret_state(self, state: State) -> bool:
        """Return whether the resolved command names a secret of `state` to change, which makes its entry secret."""
        return False

    @override
    def resolve_references(self, state: State, ruleset: GameRules) -> Self:
        command = super().resolve_references(state, ruleset)
        return with_secrecy(command, True) if state.secrets and command.changes_secret_state(state) else command
