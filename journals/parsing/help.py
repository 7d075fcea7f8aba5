"""Help text, generated from each verb's declaration."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from campaign_journal.domain.arguments import ArgumentType, CommandLine
from campaign_journal.domain.command import Instruction, Verb
from campaign_journal.domain.verbs import New
from campaign_journal.domain.verbs.corrections import CorrectionCommand

from .syntax import format_usage, get_syntax


def format_option_help(argument_type: ArgumentType) -> str:
    """Return the help text of the option `argument_type`, followed by its choices if it has any."""
    prefix = "Any of, with commas" if argument_type.is_variadic else "One of"
    return (
        f"{argument_type.help} {prefix}: {', '.join(argument_type.choices)}.".strip()
        if argument_type.choices
        else argument_type.help
    )


def format_positional_choices(verb: type[Verb]) -> list[str]:
    """Return one line for each positional argument of `verb` that has choices, listing them."""
    argument_types = get_syntax(verb).positionals.values()
    return [
        f"{argument_type.metavar}: {', '.join(argument_type.choices)}."
        for argument_type in argument_types
        if argument_type.choices
    ]


def render_verb_help(verb: type[Verb], withheld_fields: Collection[str]) -> Iterator[str]:
    """Yield the lines of a chat-sized help for `verb`, without the arguments in `withheld_fields`."""
    positionals, options, _ = get_syntax(verb)
    if positionals and positionals.keys() <= {*withheld_fields}:  # The rest of the help describes those arguments.
        yield from (verb.verb, f"  {(verb.__doc__ or '').splitlines()[0]}")
        return
    yield format_usage(verb)
    for line in [*(verb.__doc__ or "").splitlines(), *format_positional_choices(verb)]:
        if line.strip():
            yield f"  {line.strip()}"
    for name, argument_type in options.values():
        if name not in withheld_fields and not isinstance(argument_type, CommandLine):
            yield f"  {argument_type.syntax}: {format_option_help(argument_type)}"
    yield f"Example: {verb.example}"


def render_verb_list(commands: Mapping[str, type[Instruction]], query_verbs: Iterable[str]) -> Iterator[str]:
    """Yield the lines that list the verbs of `commands` and `query_verbs`, grouped by purpose."""
    correction_verbs = [verb for verb, command in commands.items() if issubclass(command, CorrectionCommand)]
    play_verbs = [verb for verb in commands if verb not in (*correction_verbs, New.verb)]
    for purpose, verbs in (("play", play_verbs), ("correct", correction_verbs), ("read", [*query_verbs])):
        if verbs:
            yield f"To {purpose}: {', '.join(verbs)}."
    yield "For more about one of them: help VERB"
