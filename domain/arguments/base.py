"""The base class of argument types, and the types for flags, text, numbers and choices."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Self, override

from ..decision_context import GameRules
from ..errors import Refusal, UsageError
from ..hints import Hint
from ..items import unpack_item
from ..limits import MAX_NUMBER
from ..state import Character, State
from ..text import (
    check_number_limit,
    clean_label,
    clean_text,
    find_closest_name,
    format_list,
    format_range,
    normalize_name,
    parse_integer,
    split_items,
    suggest_name,
    truncate_text,
)

_FUNCTION_WORDS = frozenset(("the", "a", "an", "of", "to", "in", "on", "at", "for", "from", "with", "and", "out"))


class ArgumentType:
    """The type of one command argument: how it is parsed, formatted and validated.

    `syntax` is the argument as help shows it: `NAME` for a positional argument, or `--by NAME` for an option. `help` is
    its description.
    """

    is_variadic = False  # Whether it takes all remaining words, or accumulates when the option is repeated.
    continues_after_comma = False  # Whether the option's value continues after a comma and a space: `--dice 5, 7`.
    choices: Sequence[str] = ()
    suggested_values: Sequence[str] = ()  # Values to suggest. Unlike `choices`, they do not restrict the argument.
    held_in: Sequence[str] = ()  # The list fields of the actor's sheet whose items are suggested.

    def __init__(self, syntax: str, help: str = "") -> None:
        first, _, rest = syntax.partition(" ")
        self.option, self.metavar = (first, rest) if first.startswith("--") else ("", syntax)
        self.syntax = syntax
        self.help = help

    def suggesting(self, *suggested_values: str, held_in: Sequence[str] = ()) -> Self:
        """Set the values that completion and forms offer, and return this argument type.

        `suggested_values` are fixed values. `held_in` names list fields of the actor's sheet, whose items are offered
        too.
        """
        self.suggested_values, self.held_in = suggested_values, held_in
        return self

    def get_suggestions(self, actor: Character) -> list[str]:
        """Return the values to offer to `actor`: the choices, the suggested values and the items in `held_in`."""
        held_items = (unpack_item(item)[0] for field in self.held_in for item in actor.get(field, ()))
        return [*self.choices, *self.suggested_values, *held_items]

    def count_consumed_words(self, words: list[str]) -> int:
        """Return how many of the remaining `words` belong to this positional argument, if it is not variadic."""
        return 1

    def parse(self, words: list[str]) -> Any:
        """Return the value that the typed `words` represent. Raise `JournalError` if they are malformed."""
        return words[0]

    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        """Return the words that parse to `value`. Pass `state` only for a resolved command, to turn ids into names."""
        return [str(value)]

    def resolve(self, value: Any, state: State, ruleset: GameRules) -> Any:
        """Validate `value`, and return it as an entry stores it, with ids in place of character names.

        It is called whether the command was parsed from a line or constructed in code.
        """
        return value


class Flag(ArgumentType):
    """An option with no value. It is true if it is present."""

    @override
    def parse(self, words: list[str]) -> bool:
        return True

    @override
    def format(self, value: bool, state: State | None, ruleset: GameRules) -> list[str]:
        return []


class RepeatedOption(ArgumentType):
    """An option that may be repeated. Its value is a tuple with the unchanged text of each occurrence."""

    is_variadic = True

    @override
    def parse(self, words: list[str]) -> tuple[str, ...]:
        return tuple(map(str, words))

    @override
    def format(self, value: tuple[str, ...], state: State | None, ruleset: GameRules) -> list[str]:
        return list(value)


class Label(ArgumentType):
    """One short line, such as a location or an item. If it is variadic, several words need no quotes."""

    def __init__(self, syntax: str, help: str = "", is_variadic: bool = False) -> None:
        super().__init__(syntax, help)
        self.is_variadic = is_variadic

    @override
    def parse(self, words: list[str]) -> str:
        return " ".join(words)

    @override
    def resolve(self, value: str, state: State, ruleset: GameRules) -> str:
        return clean_label(str(value), self.metavar.lower())


class Text(Label):
    """Free text. As the last positional argument, it takes the rest of the line."""

    def __init__(self, syntax: str, help: str = "") -> None:
        super().__init__(syntax, help, is_variadic=not syntax.startswith("--"))

    @override
    def resolve(self, value: str, state: State, ruleset: GameRules) -> str:
        return clean_text(value, "text")


class TopicName(Label):
    """The name of a topic, a quest or a character. It may be typed as a link: `[[Aldith]]`."""

    @override
    def resolve(self, value: str, state: State, ruleset: GameRules) -> str:
        name = super().resolve(value.removeprefix("[[").removesuffix("]]"), state, ruleset)
        if any(symbol in name for symbol in "[]|"):
            raise Refusal(f'"{truncate_text(name)}" could not be linked to. Leave out [, ] and |.')
        return name


class QuestTitle(TopicName):
    """The title of a quest. A phrase such as `Find the bell` needs no quotes."""

    @override
    def count_consumed_words(self, words: list[str]) -> int:
        """Return the number of `words` before any quoted text or link if they read as a phrase, and otherwise 1."""
        unquoted_words = [*takewhile(lambda word: not (" " in word or word.startswith("[[")), words)]
        return (
            len(unquoted_words)
            if len(unquoted_words) > 2 and _FUNCTION_WORDS & {normalize_name(unquoted_words[0]), unquoted_words[1]}
            else 1
        )


class GameName(Label):
    """The name of a game. It is only normalized, because the domain does not know which games are installed."""

    @override
    def resolve(self, value: str, state: State, ruleset: GameRules) -> str:
        return normalize_name(value)


class Number(ArgumentType):
    """An integer from `low` to `high`, inclusive."""

    def __init__(self, syntax: str, help: str = "", low: int = 0, high: int = MAX_NUMBER) -> None:
        super().__init__(syntax, help)
        self.low, self.high = low, high

    @override
    def parse(self, words: list[str]) -> int:
        number = parse_integer(words[0].strip("#[]"))
        if number is None:
            raise UsageError(f'{self.syntax} takes a whole number, not "{truncate_text(words[0])}".')
        return number

    @override
    def resolve(self, value: int, state: State, ruleset: GameRules) -> int:
        if not self.low <= check_number_limit(value) <= self.high:
            raise Refusal(f"{self.option or self.metavar} takes {format_range(self.low, self.high)}, not {value}.")
        return value


class NumberOrRange(Number):
    """An integer, or an inclusive range such as `11..13`, whose value is the pair of its bounds."""

    @override
    def parse(self, words: list[str]) -> Any:
        first, separator, last = words[0].replace("…", "..").replace("...", "..").partition("..")
        if not separator:
            return super().parse(words)
        if not (first and last):
            raise UsageError(f'"{truncate_text(words[0])}" lacks a bound. Type a range like 11..13.')
        return super().parse([first]), super().parse([last])

    @override
    def format(self, value: int | tuple[int, int], state: State | None, ruleset: GameRules) -> list[str]:
        return [f"{value[0]}..{value[1]}" if isinstance(value, tuple) else str(value)]

    @override
    def resolve(self, value: Any, state: State, ruleset: GameRules) -> Any:
        if not isinstance(value, tuple):
            return super().resolve(value, state, ruleset)
        first, last = sorted(value)
        bounds = super().resolve(first, state, ruleset), super().resolve(last, state, ruleset)
        return first if first == last else bounds


class Choice(ArgumentType):
    """One of `choices`, in any letter case."""

    def __init__(self, syntax: str, choices: Sequence[str], help: str = "") -> None:
        super().__init__(syntax, help)
        self.choices = choices

    @override
    def resolve(self, value: str, state: State, ruleset: GameRules) -> Any:
        return match_choice(value, self)


def _suggest_choice(key: str, choices: Sequence[str]) -> str | Hint:
    """Return a hint for a near match of `key` in `choices`, else for its abbreviation, else for a looser match."""
    abbreviations = (choice for choice in choices if len(choice) > 1 and key.startswith(choice))
    return suggest_name(find_closest_name(key, choices, cutoff=0.8) or next(abbreviations, key), choices)


def match_choice(word: str, argument_type: ArgumentType) -> str:
    """Return `word` normalized, or raise `Refusal` if it is not among the choices of `argument_type`."""
    key = normalize_name(word)
    key = key if key in argument_type.choices else key.replace(" ", "_").replace("-", "_")
    if key not in argument_type.choices:
        options, hint = format_list(argument_type.choices, "or"), _suggest_choice(key, argument_type.choices)
        raise Refusal(
            f'{argument_type.option or argument_type.metavar} takes {options}, not "{truncate_text(word)}".', hint
        )
    return key


class Items(ArgumentType):
    """Comma-separated labels. If `choices` is given, each must be one of them."""

    is_variadic = continues_after_comma = True

    def __init__(self, syntax: str, choices: Sequence[str] = (), help: str = "") -> None:
        super().__init__(syntax, help)
        self.choices = choices

    @override
    def parse(self, words: list[str]) -> Any:
        return tuple(split_items(",".join(words)))

    @override
    def format(self, value: tuple[str, ...], state: State | None, ruleset: GameRules) -> list[str]:
        return [",".join(value)]

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        return tuple(match_choice(item, self) if self.choices else clean_label(item, "item") for item in value)


class CommandLine(ArgumentType):
    """A nested command, typed after `--`. The parser splits it, and the formatter quotes it."""
