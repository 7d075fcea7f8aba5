"""The syntax of a verb, derived from its declaration, and the usage errors that quote it."""

from functools import cache
from typing import NamedTuple

from campaign_journal.domain.arguments import ArgumentType, CommandLine, Flag, Label
from campaign_journal.domain.command import Command, Instruction, Verb, get_argument_types
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.hints import Hint, SyntaxHint

REQUEST_OPTIONS: dict[str, ArgumentType] = {
    "dry_run": Flag("--dry-run", "Show what would happen, and write nothing."),
    "user": Label("--as USER", "Who typed it."),
    "json": Flag("--json", "Print JSON."),
}


class Syntax(NamedTuple):
    """A verb's positional arguments by field name, its options, and the names of its required fields."""

    positionals: dict[str, ArgumentType]
    options: dict[
        str, tuple[str, ArgumentType]
    ]  # Maps an option, such as `--dice`, to its field name and argument type.
    required: list[str]


@cache
def get_syntax(command: type[Verb]) -> Syntax:
    """Return the positional arguments, the options and the required field names of `command`."""
    argument_types = get_argument_types(command)
    sorted_arguments = sorted(argument_types.items(), key=lambda item: item[0] in Command.model_fields)
    request_options = REQUEST_OPTIONS if issubclass(command, Instruction) else {"json": REQUEST_OPTIONS["json"]}
    return Syntax(
        {name: argument_type for name, argument_type in argument_types.items() if not argument_type.option},
        {
            argument_type.option: (name, argument_type)
            for name, argument_type in (*sorted_arguments, *request_options.items())
            if argument_type.option
        },
        [name for name, field in command.model_fields.items() if field.is_required()],
    )


def format_usage(command: type[Verb]) -> str:
    """Return the usage line of `command`, such as `afflict NAME TEXT --until WHEN`."""
    positionals, options, required = get_syntax(command)
    shown_options = [
        (name, argument_type)
        for name, argument_type in options.values()
        if name in required or isinstance(argument_type, CommandLine)
    ]
    parts = [
        argument_type.syntax if name in required else f"[{argument_type.syntax}]"
        for name, argument_type in (*positionals.items(), *shown_options)
    ]
    return " ".join([command.verb, *parts])


def make_usage_error(command: type[Verb], cause: str, *hints: str | Hint, argument: str = "") -> UsageError:
    """Return a `UsageError` with `cause` and `hints`, followed by the usage line and the example of `command`."""
    reference = SyntaxHint(f"Usage: {format_usage(command)}\nExample: {command.example}")
    return UsageError(cause, *hints, reference, argument=argument)
