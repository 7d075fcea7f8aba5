"""Argument types for changes to the fields of a sheet."""

from collections.abc import Callable, Sequence
from typing import override

from ..decision_context import GameRules
from ..errors import UsageError
from ..fields import CHANGE_PATTERN, parse_change
from ..hints import Hint, OptionHint, SyntaxHint
from ..state import State
from ..text import clean_text, normalize_name, truncate_text
from .base import ArgumentType

ALL = "all"
_JOINERS = ("=", "+", "-", ",")


class Changes(ArgumentType):
    """Changes to fields, such as `health-3 coins+10 skills=lucky,hunt`."""

    is_variadic = True

    @override
    def parse(self, words: list[str]) -> tuple[str, ...]:
        changes: list[str] = []
        for word in words:
            # Rejoin a change that was typed with spaces: `str = 9`, `skills=lucky, hunt`.
            continuation_suffixes = "=" if word == ALL else _JOINERS
            if changes and (
                word.startswith(_JOINERS)
                or (changes[-1].endswith(continuation_suffixes) and not CHANGE_PATTERN.match(word))
            ):
                changes[-1] += word
            else:
                changes.append(word)
        return tuple(changes)

    @override
    def format(self, value: tuple[str, ...], state: State | None, ruleset: GameRules) -> list[str]:
        return self._convert_character_values(
            value, ruleset, lambda character_id: state.get_name(int(character_id)) if state else character_id
        )

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        words = [str(parse_change(clean_text(word, "value").rstrip(","))) for word in value]
        return tuple(self._convert_character_values(words, ruleset, lambda name: str(state.find_character(name).id)))

    def _convert_character_values(
        self, words: Sequence[str], ruleset: GameRules, convert: Callable[[str], str]
    ) -> list[str]:
        """Return `words`, with `convert` applied to each value of a field that refers to a character.

        Such a value is stored as an id, like any other character name.
        """
        converted = list(words)
        for index, word in enumerate(words):
            if word.startswith(ruleset.person_fields):
                change = parse_change(word)
                if change.value and change.field in ruleset.person_fields:
                    converted[index] = str(change._replace(value=convert(change.value)))
        return converted


class ReplacementChanges(Changes):
    """The changes that an `amend` puts into an entry. They are stored as typed, and resolved at that entry."""

    @override
    def format(self, value: tuple[str, ...], state: State | None, ruleset: GameRules) -> list[str]:
        return [*value]

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        words = tuple(clean_text(word, "value") for word in value)
        for word in words:
            if word.isdecimal():
                hint: Hint = OptionHint(f"For a die, type: --dice {truncate_text(word)}", ["--dice"], inline=True)
            elif word.lower() in ruleset.commands or not CHANGE_PATTERN.fullmatch(word):
                hint = SyntaxHint("A new command goes after --.", inline=True)
            else:
                continue
            raise UsageError(f'"{truncate_text(word)}" is not a change such as gold-50 or con=16.', hint)
        return words


class Goods(Changes):
    """Goods to transfer, such as `coins=4 gear=torch:2`, or the keyword `all`."""

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        resolve_changes = super().resolve
        return tuple(
            ALL if normalize_name(word) == ALL else resolve_changes((word,), state, ruleset)[0] for word in value
        )
