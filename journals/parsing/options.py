"""Separates the options of a command from its positional words.

Players read positional text, so no word of a `--why` value may end up in it, and no mistyped `--secret` or `--why`
may pass as text. An ambiguous line is rejected.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from campaign_journal.domain.arguments import ArgumentType, Changes, Flag, Label, Names, Number, PhysicalDice, Text
from campaign_journal.domain.command import Verb
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.fields import CHANGE_PATTERN
from campaign_journal.domain.hints import Hint, OptionListHint, SyntaxHint
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.text import find_closest_name, truncate_text
from campaign_journal.domain.verbs.corrections import CorrectionCommand

from .syntax import get_syntax, make_usage_error
from .tokenizer import is_quoted
from .typo_checks import REASON_OPTION, check_no_option_in_text, make_option_in_text_error, normalize_option

DASHES = ("-", "–", "—")
# Word processors turn -- into a dash. A single hyphen is a typo that must not pass as text.
OPTION_PATTERN = compile_lazily(r"(--|–|—|-)([a-z][a-z_-]*)(?:=(.*))?", re.IGNORECASE | re.DOTALL)

_SEPARATORS = ("--", "–", "—")


def separate_options(
    command: type[Verb], words: Sequence[str]
) -> tuple[list[str], dict[str, list[str]], Sequence[str]]:
    """Return the positional words, the values by option and the inner command's words, of the `words` of `command`."""
    for word in words:
        if word.startswith(DASHES):
            parser = OptionParser(command, words)
            parser.parse()
            return parser.positional_words, parser.option_values, parser.inner_words
    return [*words], {}, ()


class OptionParser:
    """Parses the `words` that follow the verb of `command`. `parse` fills in the three public attributes."""

    def __init__(self, command: type[Verb], words: Sequence[str]) -> None:
        self.positional_words: list[str] = []
        self.option_values: dict[str, list[str]] = {}  # Keyed by option, such as `--dice`.
        self.inner_words: Sequence[str] = ()  # The command that follows `--` in a correction.
        self._command, self._words, self._index = command, words, 0
        self._positionals, self._options, self._required = get_syntax(command)
        self._word_count_at_reason = 0  # The number of positional words that precede `--why`.

    def parse(self) -> None:
        """Sort each word into `positional_words`, `option_values` or `inner_words`. Raise `UsageError` if ambiguous."""
        while self._index < len(self._words):
            word = self._words[self._index]
            self._index += 1
            if not word.startswith(DASHES):
                self.positional_words.append(word)
            elif self._starts_inner_command(word):
                self.inner_words = self._take_remaining_words()
            elif word == "--" and not self._has_started(Text, len(self.positional_words)):
                self._read_literal_words()
            elif match := self._match_option(word):
                self._read_option(match)
            else:
                self.positional_words.append(word)
        count = self._word_count_at_reason
        if 0 < count < len(self.positional_words) and self._has_started(Label, count):
            raise self._make_ambiguous_value_error(REASON_OPTION, self.positional_words[count])

    def _starts_inner_command(self, word: str) -> bool:
        return word in _SEPARATORS and "--" in self._options

    def _has_started(self, argument_type: type[ArgumentType], word_count: int) -> bool:
        """Return whether the last positional argument is of `argument_type` and `word_count` words reach into it."""
        argument_types = [*self._positionals.values()]
        return word_count >= len(argument_types) > 0 and isinstance(argument_types[-1], argument_type)

    def _take_remaining_words(self) -> Sequence[str]:
        words, self._index = self._words[self._index :], len(self._words)
        return words

    def _read_literal_words(self) -> None:
        """Read the words after `--` as positional, even those that look like options."""
        words = self._take_remaining_words()
        if "--secret" in self._options and not self.positional_words and words and words[0].lower() == "secret":
            raise make_option_in_text_error(self._command, "-- secret", "--secret")
        self.positional_words += words

    def _match_option(self, word: str) -> re.Match[str] | None:
        """Match `word` as an option. After a typographic dash, it must be a known option or resemble `secret`."""
        match = OPTION_PATTERN.fullmatch(word)
        if not match or match[1] in ("-", "--") or normalize_option(match[2]) in self._options:
            return match
        return match if "--secret" in self._options and find_closest_name(match[2], ["secret"], cutoff=0.8) else None

    def _read_option(self, match: re.Match[str]) -> None:
        option = normalize_option(match[2])
        if option not in self._options or match[1] == "-":
            raise self._make_unknown_option_error(match[0])
        name, argument_type = self._options[option]
        if isinstance(argument_type, Flag) and match[3] is not None:
            raise make_usage_error(self._command, f"{option} takes no value.", argument=name)
        value = "" if isinstance(argument_type, Flag) else self._read_value(option, match[3])
        if not argument_type.is_variadic and self.option_values.get(option, [value]) != [value]:
            raise make_usage_error(self._command, f"{option} is given twice. Keep one.", argument=name)
        self.option_values.setdefault(option, []).append(value)

    def _read_value(self, option: str, attached_value: str | None) -> str:
        """Consume and return the value of `option`. `attached_value` is the text after `=`, if there was one."""
        (name, argument_type), words = self._options[option], self._words
        if attached_value is None:
            if self._index == len(words) or self._is_known_option(words[self._index]):
                raise make_usage_error(self._command, f"{option} needs a value: {argument_type.syntax}.", argument=name)
            self._index += 1
        value = words[self._index - 1] if attached_value is None else attached_value
        while (
            argument_type.continues_after_comma
            and self._index < len(words)
            and _continues_list(value, words[self._index])
        ):
            value += words[self._index]
            self._index += 1
        if option == REASON_OPTION:
            self._word_count_at_reason = len(self.positional_words)
        if self._index == len(words):
            return value
        if isinstance(argument_type, PhysicalDice) and " " not in value and not self._lacks_required_positional():
            extra_words = [*takewhile(str.isdecimal, words[self._index :])]
        elif isinstance(argument_type, Text) and value and not is_quoted(words[self._index - 1]):
            if extra_words := self._find_rest_of_text(option):
                check_no_option_in_text(self._command, extra_words, " ".join([option[2:], *extra_words]))
        else:
            return value
        self._index += len(extra_words)
        return " ".join([value, *extra_words])

    def _is_known_option(self, word: str) -> bool:
        match = word.startswith(DASHES) and OPTION_PATTERN.fullmatch(word)
        return word in self._options or bool(match and normalize_option(match[2]) in self._options)

    def _lacks_required_positional(self) -> bool:
        return any(name in self._required for name in [*self._positionals][len(self.positional_words) :])

    def _find_rest_of_text(self, option: str) -> list[str]:
        """Return the words that continue the unquoted value of `option`, or [] if they are positional arguments.

        Raise `UsageError` if they could be either, and a wrong guess would disclose or garble the value.
        """
        remaining = self._words[self._index :]
        words = [*takewhile(lambda word: not (self._starts_inner_command(word) or self._match_option(word)), remaining)]
        if not words:
            return []
        argument_types, is_private = [*self._positionals.values()], option == REASON_OPTION
        unfilled = argument_types[len(self.positional_words) :]
        precedes_positionals = bool(argument_types and not self.positional_words)
        if words[0] == "--" and (precedes_positionals or any(map(OPTION_PATTERN.fullmatch, remaining[1:2]))):
            return []
        if precedes_positionals or self._lacks_required_positional():
            if not is_private:
                is_ambiguous = isinstance(unfilled[0], Label) and unfilled[0].is_variadic and len(words) > 1
            elif self._lacks_required_positional():
                is_ambiguous = any(isinstance(argument_type, Label) for argument_type in unfilled)
            else:
                is_ambiguous = not (isinstance(unfilled[0], Number) and len(words) == 1)
            if is_ambiguous:
                raise self._make_ambiguous_value_error(option, words[0])
            return []
        positional_index = _find_next_positional(argument_types[-1], words) if argument_types else len(words)
        if is_private and positional_index < len(words):
            raise self._make_ambiguous_value_error(option, words[positional_index])
        return words[:positional_index]

    def _make_ambiguous_value_error(self, option: str, word: str) -> UsageError:
        return make_usage_error(
            self._command,
            f'"{truncate_text(word)}" may or may not be part of the {option} text.',
            SyntaxHint(f'Type {option} last, with all of its text in quotes: {option} "several words"'),
            argument=self._options[option][0],
        )

    def _make_unknown_option_error(self, word: str) -> UsageError:
        if word in get_syntax(CorrectionCommand).options:
            return make_usage_error(self._command, f"{word} belongs to a correction, before any --.")
        cause = f"{self._command.verb} has no option {truncate_text(word)}."
        if closest := find_closest_name(word, self._options):
            hints: list[Hint] = [OptionListHint("Did you mean {}?", [closest], inline=True)]
        elif "--" in self._options:
            hints = [SyntaxHint("The new command and its options go after --.", inline=True)]
        else:
            hints = [OptionListHint("It has {}.", [*self._options], inline=True)]
            if any(isinstance(argument_type, Label) for argument_type in self._positionals.values()):
                hints.append(SyntaxHint("For text that begins with a dash, put -- before it.", inline=True))
        return make_usage_error(self._command, cause, *hints)


def _continues_list(value: str, next_word: str) -> bool:
    """Return whether `next_word` continues `value`, a comma-separated list that was typed with spaces."""
    return (value.endswith((",", ":")) and not next_word.startswith("--")) or next_word.startswith(",")


def _find_next_positional(last_type: ArgumentType, words: Sequence[str]) -> int:
    """Return the index of the first of `words` that could extend a list of `last_type`, or `len(words)`."""
    if isinstance(last_type, Names) and last_type.is_variadic:
        return 0
    changes = (
        index for index, word in enumerate(words) if isinstance(last_type, Changes) and CHANGE_PATTERN.match(word)
    )
    return next(changes, len(words))
