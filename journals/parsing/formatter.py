"""Formats a command as a line. This is the inverse of the parser."""

from campaign_journal.domain.arguments import CommandLine, Flag
from campaign_journal.domain.command import Instruction
from campaign_journal.domain.corrections.history import History, Slot, get_state_before_slot
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs.perform import Perform

from .options import DASHES, OPTION_PATTERN
from .syntax import get_syntax
from .tokenizer import join_words


def format_command(command: Instruction, ruleset: Ruleset, state: State | None = None) -> str:
    """Return the line that parses to `command` under `ruleset`.

    If `command` has resolved references, `state` converts its character ids to names.
    """
    if isinstance(command, Perform):
        from campaign_journal.domain.rule_files.commands import to_typed_command  # Kept out of start-up.

        command = to_typed_command(command)
    positionals, options, _ = get_syntax(type(command))
    explicit_arguments = command.get_explicit_arguments()
    positional_words = [
        word
        for name, argument_type in positionals.items()
        if name in explicit_arguments
        for word in argument_type.format(explicit_arguments[name], state, ruleset)
    ]
    option_words: list[str] = []
    inner = ""
    for spelling, (name, argument_type) in options.items():
        if name not in explicit_arguments:
            continue
        if isinstance(argument_type, CommandLine):
            inner = f" -- {explicit_arguments[name]}"
        elif isinstance(argument_type, Flag):
            option_words.append(spelling)
        else:
            for value in argument_type.format(explicit_arguments[name], state, ruleset):
                option_words += [f"{spelling}={value}"] if value.startswith(DASHES) else [spelling, value]
    matches_alias = positional_words and (command.verb, positional_words[0].lower()) in ruleset.aliases
    if matches_alias or any(word == "--" or OPTION_PATTERN.fullmatch(word) for word in positional_words):
        return join_words([command.verb, *option_words, "--", *positional_words]) + inner
    return join_words([command.verb, *positional_words, *option_words]) + inner


def format_editable_line(history: History, slot: Slot) -> str:
    """Return the command of `slot` as a line to edit for `amend`, with the names at that point of `history`.

    It has no dice, since `amend` reuses the recorded ones.
    """
    return format_command(slot.with_kept(False).command, history.ruleset, get_state_before_slot(history, slot))
