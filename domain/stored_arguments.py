"""Conversion between a command and the arguments that an entry stores."""

from abc import abstractmethod
from typing import Any

from .command import Command, Instruction


class MigratedCommand(Command):
    """A command whose default behaviour has changed since a release. Entries of that release keep their meaning."""

    @abstractmethod
    def get_legacy_defaults(self) -> dict[str, Any]:
        """Return the value that each argument has when a stored entry omits it, where that is not its default."""


def get_stored_arguments(command: Instruction) -> dict[str, Any]:
    """Return the arguments of `command` that differ from what an omitted argument reads as."""
    arguments = command.get_explicit_arguments()
    if isinstance(command, MigratedCommand):
        for name, legacy_default in command.get_legacy_defaults().items():
            arguments[name] = getattr(command, name)
            if arguments[name] == legacy_default:
                del arguments[name]
    return arguments


def apply_legacy_defaults[C: Instruction](command: C, stored_arguments: dict[str, Any]) -> C:
    """Return `command`, which was built from `stored_arguments`, with the legacy default of each omitted argument."""
    if not isinstance(command, MigratedCommand):
        return command
    omitted = {
        name: value
        for name, value in command.get_legacy_defaults().items()
        if name not in stored_arguments and value != getattr(command, name)
    }
    return command.model_copy(update=omitted) if omitted else command
