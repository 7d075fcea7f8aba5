"""Parses words into commands, using each command's declaration. Shells, scripts and the prompt share it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from campaign_journal.domain.arguments import ArgumentType, CommandLine, GameName, Label
from campaign_journal.domain.arguments.pictures import PictureFiles
from campaign_journal.domain.command import PROGRAM_VERBS, Instruction, Verb, get_argument_types
from campaign_journal.domain.errors import JournalError, Refusal, UsageError
from campaign_journal.domain.hints import HelpHint, Hint, NameHint, OptionHint, OptionListHint, SyntaxHint, VerbHint
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import find_closest_name, format_list, truncate_text
from campaign_journal.domain.verbs import New, Roll
from campaign_journal.domain.verbs.adopt import FileName
from campaign_journal.domain.verbs.corrections import CorrectionCommand

from ..game_registry import load_game
from ..rule_files import RuleFileReader, embed_rule_texts, load_all_rulesets, refuse_file
from .formatter import format_command
from .options import DASHES, separate_options
from .syntax import REQUEST_OPTIONS, get_syntax, make_usage_error
from .tokenizer import join_words, split_words, to_path_text
from .typo_checks import normalize_option, read_free_text

MAX_LINE_LENGTH = 1_000_000
_PATH_TYPES = (FileName, GameName, PictureFiles)
_STARTS_WITH_DICE = compile_lazily(r"[-+({]*[0-9]*d(?:[0-9%]|f\b)")


class ParsedCommand(NamedTuple):
    """A parsed command, with the values of its `--dry-run`, `--as` and `--json` options."""

    command: Instruction
    dry_run: bool = False
    user: str | None = None
    json: bool = False


def find_verb(words: Sequence[str], ruleset: Ruleset) -> tuple[type[Instruction], Sequence[str]]:
    """Return the command class of `ruleset` that `words` begin with, and the remaining words. Dice are a `roll`."""
    if not words:
        raise UsageError("There is no command.", HelpHint(inline=True))
    verb = words[0].lower().replace("_", "-")
    if len(words) > 1 and (alias := ruleset.aliases.get((verb, words[1].lower()))):
        return ruleset.commands[alias], words[2:]
    if command := ruleset.commands.get(ruleset.aliases.get((verb,), verb)):
        return command, words[1:]
    if _STARTS_WITH_DICE.match(verb):
        return Roll, words
    raise make_unknown_verb_error(verb, ruleset)


def make_unknown_verb_error(verb: str, ruleset: Ruleset) -> JournalError:
    """Return the error for a `verb` that `ruleset` lacks: a `Refusal` if another game has it, else a `UsageError`."""
    for other_ruleset in load_all_rulesets():
        if verb in other_ruleset.commands:
            game_verbs = format_list((command.verb for command in ruleset.own_commands), "or", limit=30)
            advice = (
                f"Use {game_verbs}; or record it with adjust and note."
                if game_verbs
                else "Record it with adjust and note."
            )
            cause = f"{verb} is a {other_ruleset.title} verb, and this campaign is {ruleset.title}"
            if verb_hint := ruleset.verb_hints.get(verb):
                return Refusal(f"{cause}: {verb_hint}.")
            return Refusal(
                f"{cause}.", VerbHint(advice, [command.verb for command in ruleset.own_commands], inline=True)
            )
    closest = verb not in PROGRAM_VERBS and find_closest_name(verb, ruleset.commands)
    hint = VerbHint(str(NameHint(closest)), [closest], inline=True) if closest else HelpHint(inline=True)
    return UsageError(f'"{truncate_text(verb)}" is not a verb that writes to this journal.', hint)


def tokenize_line(line: str) -> list[str]:
    """Split `line` into words, without the leading `$` or `campaign` of a line that was pasted from a shell."""
    if len(line) > MAX_LINE_LENGTH:
        raise Refusal("The line is past the limit of 1,000,000 characters; a note's own limit is 100,000.")
    words = split_words(line)
    if words[:1] == ["$"]:
        del words[0]
    return words[1:] if words and words[0].lower() == "campaign" else words


def parse_line(line: str, ruleset: Ruleset) -> ParsedCommand:
    """Parse `line` as a command of `ruleset`. Raise `UsageError` or `Refusal` if it is not one."""
    return _parse_line_cached(line, ruleset) if len(line) < 200 else parse_words(tokenize_line(line), ruleset)


@lru_cache(maxsize=2048)
def _parse_line_cached(line: str, ruleset: Ruleset) -> ParsedCommand:
    """Parse `line` with a cache, since campaigns repeat short lines such as `rest` and `watch travel`."""
    return parse_words(tokenize_line(line), ruleset)


def parse_words(words: Sequence[str], ruleset: Ruleset) -> ParsedCommand:
    """Parse `words` as a command of `ruleset`. A correction's inner command is stored as a normalized line."""
    command_type, rest = find_verb(words, ruleset)
    values, inner_words = parse_arguments(command_type, rest)
    request_options = {name: values.pop(name) for name in REQUEST_OPTIONS if name in values}
    if inner_words and ruleset.rulebook and _may_need_earlier_rules(inner_words, ruleset):
        values["line"] = join_words(inner_words)
    elif inner_words:
        if issubclass(find_verb(inner_words, ruleset)[0], CorrectionCommand):
            raise Refusal(
                f"{inner_words[0]} cannot be put into the story.",
                SyntaxHint("After -- comes a verb of play.", inline=True),
            )
        request = parse_words(inner_words, ruleset)
        values["line"] = format_command(request.command, ruleset)
        request_options = {
            name: getattr(request, name) for name in REQUEST_OPTIONS if getattr(request, name)
        } | request_options
    return ParsedCommand(command_type(**values), **request_options)


def _may_need_earlier_rules(words: Sequence[str], ruleset: Ruleset) -> bool:
    """Return whether `words`, a correction's inner command, may be valid only under an earlier rule file.

    Such a command is parsed later, with the rules in force at its position in the history.
    """
    if words[0].lower() in ruleset.base.commands or any(
        "dry" in word.lower() for word in words if word.startswith(DASHES)
    ):
        return False
    try:
        parse_words(words, ruleset)
    except JournalError:
        return True
    return False


def parse_arguments(command: type[Verb], words: Sequence[str]) -> tuple[dict[str, Any], Sequence[str]]:
    """Parse the `words` after a verb. Return the values by field name, and the words of a correction's command."""
    positionals, options, required = get_syntax(command)
    remaining, option_values, inner_words = separate_options(command, words)
    values = {}
    for option, value_words in option_values.items():
        name, argument_type = options[option]
        values[name] = _parse_value(name, argument_type, value_words)
    for position, (name, argument_type) in enumerate(positionals.items(), 1):
        if remaining:
            # A variadic argument leaves one word for each argument that follows it.
            count = (
                max(1, len(remaining) - (len(positionals) - position))
                if argument_type.is_variadic
                else argument_type.count_consumed_words(remaining)
            )
            value_words = (
                read_free_text(command, remaining)
                if argument_type.is_variadic and isinstance(argument_type, Label)
                else remaining[:count]
            )
            values[name], remaining = _parse_value(name, argument_type, value_words), remaining[count:]
    if remaining:
        cause = f'"{truncate_text(remaining[0])}" is one word too many.'
        raise make_usage_error(command, cause, _suggest_use_for_extra_word(remaining[0], command))
    for name in required:
        if name not in values and not (inner_words and isinstance(get_argument_types(command)[name], CommandLine)):
            cause = f"{command.verb} needs {get_argument_types(command)[name].syntax.rstrip('.')}."
            raise make_usage_error(command, cause, argument=name)
    return values, inner_words


def _suggest_use_for_extra_word(word: str, command: type[Verb]) -> Hint:
    """Return a hint on where `word`, which no argument of `command` takes, was probably meant to go."""
    positionals, options, _ = get_syntax(command)
    if word.isdecimal() and "--dice" in options:
        return OptionHint(f"For a die, type: --dice {truncate_text(word)}", ["--dice"], inline=True)
    if "--" in options:
        return SyntaxHint("A new command goes after --.", inline=True)
    if matches := [option for option in options if len(word) > 2 and option.startswith(normalize_option(word))]:
        return OptionListHint("Did you mean {}?", matches[:1], inline=True)
    return SyntaxHint("Put quotes around several words." if positionals else "Leave it out.", inline=True)


def _parse_value(name: str, argument_type: ArgumentType, words: list[str]) -> Any:
    """Return the value that `words` give the argument `name` of `argument_type`."""
    try:
        return argument_type.parse([*map(to_path_text, words)] if isinstance(argument_type, _PATH_TYPES) else words)
    except JournalError as error:
        error.argument = name
        raise


def parse_new_command(
    words: Sequence[str], read_rules: RuleFileReader = refuse_file
) -> tuple[ParsedCommand, Ruleset] | None:
    """Parse a `new` command, which needs no journal, and return it with its ruleset. Return None for another verb.

    `read_rules` reads the rule file that `--rules` names, if any.
    """
    if not words or words[0].lower() != New.verb:
        return None
    request = parse_words(words, Ruleset())
    assert isinstance(request.command, New)
    new_command = embed_rule_texts(request.command, read_rules)
    return request._replace(command=new_command), load_game(new_command.rules).ruleset
