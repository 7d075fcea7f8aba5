"""Replaces single fields in the command of an entry, for `amend N con=16`."""

from collections.abc import Sequence

from ..arguments import Changes
from ..command import Command, get_argument_types
from ..decision_context import GameRules
from ..errors import Refusal
from ..fields import CHANGE_PATTERN, parse_change
from ..hints import CommandHint
from ..state import State
from .history import Slot


def replace_changes(slot: Slot, words: tuple[str, ...], state: State, ruleset: GameRules) -> Command:
    """Return the resolved command of `slot`, with the changes in `words` in place of its changes to the same fields.

    A change to a field that the command does not name is appended. `state` is the state just before `slot`. Raise
    `Refusal` if the command has no argument of changes.
    """
    command = slot.command
    for name, argument_type in get_argument_types(type(command)).items():
        if isinstance(argument_type, Changes):
            replacements = argument_type.resolve(words, state, ruleset)
            return command.model_copy(update={name: _substitute_changes(getattr(command, name), replacements)})
    raise Refusal(
        f"Entry {slot.n} ({command.verb}) has no fields to replace.",
        CommandHint(f"amend {slot.n} -- {command.verb} ...", "To replace its whole command"),
    )


def _substitute_changes(changes: Sequence[str], replacements: Sequence[str]) -> tuple[str, ...]:
    """Return `changes` with each field's `replacements` at the index of its first change, since order matters."""
    pending: dict[str, list[str]] = {}
    for replacement in replacements:
        pending.setdefault(parse_change(replacement).field, []).append(replacement)
    replaced_fields, result = set(pending), list[str]()
    for change in changes:
        field = parse_change(change).field if CHANGE_PATTERN.fullmatch(change) else ""  # `all` names no field.
        result += pending.pop(field, []) if field in replaced_fields else [change]
    return (*result, *(change for remaining in pending.values() for change in remaining))
