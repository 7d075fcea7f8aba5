"""Dry runs that roll and write nothing, to find whether a command is available and which dice it requires."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from campaign_journal.domain.arguments import ArgumentType, Choice, ChoicesByName, Name, Names, Number
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.command_decision import decide_command
from campaign_journal.domain.dice.faces import DiceSource, Die, MissingDiceError
from campaign_journal.domain.hints import CommandHint, OptionHint
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.journals import JournalError, Refusal, UsageError
from campaign_journal.journals.parsing.parser import parse_line
from campaign_journal.journals.parsing.syntax import get_syntax

MAX_CHOICES_TRIED = 12


class DryRunResult(NamedTuple):
    """The dice that a command requires, or the error that it raises."""

    dice: list[Die]  # A die that was not supplied has a placeholder face.
    refusal: JournalError | None


def try_command(ruleset: Ruleset, state: State, command: Command, supplied_dice: Sequence[Die] = ()) -> DryRunResult:
    """Decide `command` on a copy of `state` with `supplied_dice`, and return its dice or its error."""
    state = state.copy()
    dice = DiceSource(state, recorded=supplied_dice)
    try:
        decide_command(
            ruleset,
            state,
            0,
            command.with_default_date("2000-01-01").resolve_references(state, ruleset),
            dice,
            is_new=True,
        )
    except MissingDiceError:
        pass
    except JournalError as refusal:
        return DryRunResult([], refusal)
    return DryRunResult(dice.used, None)


@lru_cache(maxsize=1024)
def get_example_values(command: type[Instruction], ruleset: Ruleset) -> dict[str, Any]:
    """Return the argument values in the example of `command`, except for dice and character names."""
    try:
        values = parse_line(command.example, ruleset).command.get_explicit_arguments()
    except JournalError:
        return {}
    argument_types = get_argument_types(command)
    return {
        name: value
        for name, value in values.items()
        if name != "dice"
        and name in argument_types
        and not isinstance(argument_types[name], Name | Names | ChoicesByName)
    }


def get_actor_argument(command: type[Instruction]) -> str:
    """Return the name of the argument of `command` that names the acting character, or "" if it has none."""
    name_arguments = (
        name for name, argument_type in get_argument_types(command).items() if isinstance(argument_type, Name | Names)
    )
    return getattr(command, "seat", "") or next(name_arguments, "")


def is_command_available(ruleset: Ruleset, state: State, command: type[Command], actor: str) -> bool:
    """Return whether `actor` can use `command` now. An empty `actor` means the whole party.

    The rules must accept the required arguments of the verb's example, or another choice for one of them, or else
    blame their refusal on an argument whose value came from the example.
    """
    example, actor_argument = get_example_values(command, ruleset), get_actor_argument(command)
    required = get_syntax(command).required
    trial_values = {name: value for name, value in example.items() if name in required}
    for name, argument_type in get_argument_types(command).items():
        if actor and isinstance(argument_type, Name | Names) and name in (actor_argument, *required):
            trial_values[name] = argument_type.parse([actor])
        elif argument_type.held_in and name in required:
            if not (actor and (held_items := argument_type.get_suggestions(state.find_character(actor)))):
                return False
            trial_values[name] = argument_type.parse(held_items[:1])
    if any(name not in trial_values for name in required):
        return False
    refusal = try_command(ruleset, state, command(**trial_values)).refusal
    if refusal and _asks_for_option(refusal):
        trial_values = example | trial_values
        refusal = try_command(ruleset, state, command(**trial_values)).refusal
    if not isinstance(refusal, Refusal):
        return not refusal
    if refusal.argument in example:
        return True
    if any(isinstance(hint, CommandHint) for hint in refusal.hints):  # Another command must come first.
        return False
    alternatives: Iterator[dict[str, Any]] = (
        trial_values | {name: choice}
        for name, argument_type in get_argument_types(command).items()
        if name in trial_values
        for choice in _list_choices(argument_type)[:MAX_CHOICES_TRIED]
        if choice != trial_values[name]
    )
    return any(not try_command(ruleset, state, command(**values)).refusal for values in alternatives)


def _list_choices(argument_type: ArgumentType) -> Sequence[object]:
    """Return the values of `argument_type` if it has few: its choices, or a short range such as spell levels."""
    if isinstance(argument_type, Number) and argument_type.high - argument_type.low < MAX_CHOICES_TRIED:
        return range(argument_type.low, argument_type.high + 1)
    return argument_type.choices if isinstance(argument_type, Choice) else ()


def _asks_for_option(error: JournalError) -> bool:
    """Return whether `error` may be due to a missing option other than `--force`."""
    return isinstance(error, UsageError) or any(type(hint) is OptionHint for hint in error.hints)
