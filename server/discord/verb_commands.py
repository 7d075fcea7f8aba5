"""Derives a slash command from a verb's declaration, and the verb's line from the values of its options."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any, NamedTuple

import discord
from discord import app_commands

from campaign_journal.domain.arguments import ArgumentType, Changes, Choice, CommandLine, Flag, Names, Number
from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import truncate_text
from campaign_journal.journals import Seat, UsageError
from campaign_journal.journals.dispatcher import LineDispatcher
from campaign_journal.journals.parsing.completion import UserCompleter
from campaign_journal.journals.parsing.seat_lines import starts_with_actor
from campaign_journal.journals.parsing.syntax import get_syntax
from campaign_journal.journals.parsing.tokenizer import join_words, split_words

from . import limits

COMMON_VERBS = ("roll", "note", "adjust", "give", "undo", "session")
OMITTED_OPTIONS = ("--force", "--as-played", "--attach", "--cascade", "--keep", "--dice-for", "--roll-missing")
MAX_CHOICES_LENGTH = 200  # Longer lists of choices become suggestions, since a command's total length is limited.

type OptionValues = Mapping[str, str | int | bool]
"""The values that a user has given, by option name."""


class Option(NamedTuple):
    """One argument of a verb, as a slash command's option."""

    field: str
    argument_type: ArgumentType
    is_required: bool

    @property
    def parameter_name(self) -> str:
        """Its name in the callback's signature. The suffix is needed for a field such as `class`."""
        return f"{self.field}_"

    @property
    def has_fixed_choices(self) -> bool:
        choices = self.argument_type.choices if isinstance(self.argument_type, Choice) else ()
        return 0 < len(choices) <= limits.MAX_CHOICE_COUNT and sum(map(len, choices)) <= MAX_CHOICES_LENGTH

    @property
    def annotation(self) -> Any:
        """The Python type from which discord.py derives the option's type."""
        if type(self.argument_type) is Number:
            return app_commands.Range[int, self.argument_type.low, self.argument_type.high]
        return bool if isinstance(self.argument_type, Flag) else str


def list_slash_verbs(ruleset: Ruleset) -> list[type[Instruction]]:
    """Return the verbs of `ruleset` that get a slash command: the most common shared ones, and the game's own."""
    verbs = [*(ruleset.commands[verb] for verb in COMMON_VERBS), *ruleset.own_commands]
    return [verb for verb in verbs if _is_valid_name(verb.verb)]


def _is_valid_name(name: str) -> bool:
    return len(name) <= limits.MAX_NAME_LENGTH and bool(re.fullmatch(r"[\w-]+", name)) and name == name.lower()


def get_options(verb: type[Instruction]) -> dict[str, Option]:
    """Return the options of the slash command of `verb`, by name: positional arguments first, in their order."""
    positionals, named, required = get_syntax(verb)
    actor = verb.seat if issubclass(verb, Command) else ""  # A seat leaves it out.
    arguments = [*positionals.items(), *(item for item in named.values() if item[0] in get_argument_types(verb))]
    options = {
        name: Option(field, argument_type, field in required and field != actor)
        for field, argument_type in arguments
        if _is_valid_name(name := argument_type.option.removeprefix("--") or field)
        and argument_type.option not in OMITTED_OPTIONS
        and not isinstance(argument_type, CommandLine)
    }
    return dict(list(options.items())[: limits.MAX_OPTION_COUNT])


def build_slash_command(
    verb: type[Instruction],
    run_verb: Callable[[discord.Interaction, str, OptionValues], Awaitable[None]],
    suggest_values: Callable[[discord.Interaction, str, str, str], Awaitable[list[app_commands.Choice[str]]]],
) -> app_commands.Command[Any, ..., None]:
    """Return the slash command of `verb`.

    It calls `run_verb` with the verb and the values, and `suggest_values` with the verb, an option and its text.
    """
    options = sorted(get_options(verb).items(), key=lambda item: not item[1].is_required)  # Discord requires it.
    names = {option.parameter_name: name for name, option in options}

    async def handle_command(interaction: discord.Interaction, /, **values: Any) -> None:
        await run_verb(
            interaction, verb.verb, {names[key]: value for key, value in values.items() if value is not None}
        )

    def build_autocomplete(name: str) -> Any:
        async def handle_autocomplete(interaction: discord.Interaction, text: str) -> list[app_commands.Choice[str]]:
            return await suggest_values(interaction, verb.verb, name, text)

        return handle_autocomplete

    parameters = [
        inspect.Parameter(
            option.parameter_name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=option.annotation,
            default=inspect.Parameter.empty if option.is_required else None,
        )
        for _, option in options
    ]
    # discord.py reads a command's options from the signature of its callback.
    first_parameter = inspect.Parameter("_interaction", inspect.Parameter.POSITIONAL_ONLY)
    vars(handle_command)["__signature__"] = inspect.Signature([first_parameter, *parameters])
    command: app_commands.Command[Any, ..., None] = app_commands.command(
        name=verb.verb, description=_format_description(verb.__doc__ or verb.verb)
    )(handle_command)
    app_commands.rename(**names)(command)
    for name, option in options:
        argument_type = option.argument_type
        app_commands.describe(
            **{option.parameter_name: _format_description(argument_type.help or argument_type.syntax)}
        )(command)
        if option.has_fixed_choices:
            choices = [app_commands.Choice(name=choice, value=choice) for choice in argument_type.choices]
            app_commands.choices(**{option.parameter_name: choices})(command)
        elif option.annotation is str:
            command.autocomplete(option.parameter_name)(build_autocomplete(name))
    return command


def _format_description(text: str) -> str:
    return truncate_text(text, limits.MAX_DESCRIPTION_LENGTH)


def build_verb_line(dispatcher: LineDispatcher, verb_name: str, values: OptionValues) -> str:
    """Return the line that gives `values` to the verb `verb_name` of the campaign's current rules."""
    verb = dispatcher.ruleset.commands.get(verb_name)
    options = get_options(verb) if verb else {}
    if not (verb and values.keys() <= options.keys()):  # Two games in one server share its slash commands.
        raise UsageError(f"This /{verb_name} belongs to other rules than this campaign's. Use /do.")
    option_words: list[str] = []
    for name, value in values.items():
        if (spelling := options[name].argument_type.option) and value is not False:
            option_words += [spelling] if value is True else [f"{spelling}={value}"]
    positional_words = [*_iter_positional_words(dispatcher, verb, values)]
    separator = ["--"] if positional_words and issubclass(verb, Command) else []  # Text may then start with a dash.
    return join_words([verb_name, *option_words, *separator, *positional_words])


def _iter_positional_words(
    dispatcher: LineDispatcher, verb: type[Instruction], values: OptionValues, stop_name: str = ""
) -> Iterator[str]:
    """Yield the words of the positional arguments before `stop_name`. A seat's character is the default actor."""
    for index, (name, option) in enumerate(get_options(verb).items()):
        argument_type = option.argument_type
        if name == stop_name or argument_type.option:
            return
        if name in values:
            is_list = argument_type.is_variadic and isinstance(argument_type, Changes | Names)
            yield from split_words(str(values[name])) if is_list else [str(values[name])]
        elif index == 0 and isinstance(dispatcher, Seat) and starts_with_actor(verb):
            yield dispatcher.name


def complete_option(
    dispatcher: LineDispatcher, verb_name: str, values: OptionValues, option_name: str, text: str
) -> list[str]:
    """Return the completions of `text` for the option `option_name`, given the other options' `values`."""
    capabilities = dispatcher.get_capabilities()
    verb = capabilities.get_commands().get(verb_name)
    if not (verb and (option := get_options(verb).get(option_name))):
        return []
    typed_words, _, prefix = text.rpartition(" ") if option.argument_type.is_variadic else ("", "", text)
    words = [*_iter_positional_words(dispatcher, verb, values, option_name), *typed_words.split()]
    candidates = UserCompleter(capabilities).complete_argument(verb, option.field, words, prefix)
    return [f"{typed_words} {candidate}".lstrip() for candidate in candidates]
