"""Argument types that name characters. An entry stores their ids."""

from collections.abc import Sequence
from typing import Any, override

from ..decision_context import GameRules
from ..errors import UsageError
from ..limits import MAX_NUMBER
from ..state import PARTY, CharacterRef, State
from ..text import normalize_name, parse_integer, split_items
from .base import ArgumentType, Items, Number, match_choice

ChoicesByCharacter = tuple[tuple[CharacterRef, tuple[str, ...]], ...]


def format_character_ref(ref: CharacterRef, state: State | None) -> str:
    """Return the name of the character `ref` in `state`, or `ref` itself as text if `state` is None."""
    return state.get_name(ref) if state else str(ref)


class Name(ArgumentType):
    """One character, by name or by a unique prefix of the name."""

    @override
    def parse(self, words: list[str]) -> str:
        return words[0].strip(", ")

    @override
    def format(self, value: CharacterRef, state: State | None, ruleset: GameRules) -> list[str]:
        return [format_character_ref(value, state)]

    @override
    def resolve(self, value: CharacterRef, state: State, ruleset: GameRules) -> int:
        return state.find_character(value).id


def _is_party(refs: Sequence[CharacterRef], state: State) -> bool:
    """Return whether `refs` is only the keyword `party`."""
    return len(refs) == 1 and state.is_party_reference(refs[0])


class Names(ArgumentType):
    """Any number of characters, separated by spaces or commas. Duplicates are removed."""

    is_variadic = True

    @override
    def parse(self, words: list[str]) -> tuple[str, ...]:
        # An empty word, such as an unset shell variable, must not be read as "no names", which means everyone.
        return tuple(split_items(",".join(words))) or ("",)

    @override
    def format(self, value: tuple[CharacterRef, ...], state: State | None, ruleset: GameRules) -> list[str]:
        return [format_character_ref(ref, state) for ref in value]

    @override
    def resolve(self, value: tuple[CharacterRef, ...], state: State, ruleset: GameRules) -> tuple[int, ...]:
        ids, index = [], 0
        while index < len(value):
            ids.append(state.find_character(value[index]).id)
            index += 1 + state.count_remaining_name_words(value[index], value[index + 1 :])
        return tuple(dict.fromkeys(ids))


class NamesOrParty(Names):
    """Names, or `party`. The keyword resolves to no names, which a verb reads as everyone present."""

    @override
    def resolve(self, value: tuple[CharacterRef, ...], state: State, ruleset: GameRules) -> tuple[int, ...]:
        return () if _is_party(value, state) else super().resolve(value, state, ruleset)


class Targets(Names):
    """One name, several comma-separated names, or `party`.

    `party` is stored as that keyword, because a correction may change who is present.
    """

    is_variadic = False

    @override
    def count_consumed_words(self, words: list[str]) -> int:
        word_count = 1
        while word_count < len(words) - 1 and (
            words[word_count - 1].endswith(",") or words[word_count].startswith(",")
        ):
            word_count += 1
        return word_count

    @override
    def parse(self, words: list[str]) -> Any:
        refs = super().parse(words)
        return refs if len(refs) > 1 else refs[0]

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        if value == PARTY and state:
            return [
                ",".join(character.name for character in state.get_present_characters())
                if PARTY in state.ids_by_name
                else PARTY
            ]
        return [",".join(super().format(value if isinstance(value, tuple) else (value,), state, ruleset))]

    @override
    def resolve(self, value: Any, state: State, ruleset: GameRules) -> Any:
        if isinstance(value, str) and "," not in value and normalize_name(value) in state.ids_by_name:
            return state.find_character(value).id
        refs = self.parse([value]) if isinstance(value, str) else value
        refs = (refs or ("",)) if isinstance(refs, tuple) else (refs,)
        if _is_party(refs, state):
            return PARTY
        ids = super().resolve(refs, state, ruleset)
        return ids if len(ids) > 1 else ids[0]


def split_by_owner(words: list[str]) -> list[tuple[str | None, list[str]]]:
    """Split `words` such as `Mira:5,7,Tor:2` into (owner, items) pairs. Items before the first name have owner None.

    A name may contain a colon, but no comma.
    """
    groups: list[tuple[str | None, list[str]]] = []
    for piece in split_items(",".join(words)):
        owner, colon, item = piece.rpartition(":")
        if colon or not groups:
            groups.append((owner.strip() if colon else None, []))
        groups[-1][1].append(item.strip())
    return groups


class ChoicesByName(Items):
    """A list of choices for each named character, such as `Tor:eat,drink`."""

    @override
    def parse(self, words: list[str]) -> ChoicesByCharacter:
        groups = split_by_owner(words)
        if not groups or groups[0][0] is None:
            raise UsageError(f"{self.option} needs a name first: {self.option} NAME:{self.choices[0]}")
        return tuple((owner or "", tuple(items)) for owner, items in groups)

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        return [f"{format_character_ref(owner, state)}:{','.join(items)}" for owner, items in value]

    @override
    def resolve(self, value: Any, state: State, ruleset: GameRules) -> Any:
        return tuple(
            (state.find_character(owner).id, tuple(match_choice(item, self) for item in items))
            for owner, items in value
        )


class CountsByName(ArgumentType):
    """An integer for each named character, such as `Vex:2,Oda:1`. Counts for the same character are summed."""

    is_variadic = continues_after_comma = True

    def __init__(self, syntax: str, help: str = "", low: int = 0, high: int = MAX_NUMBER) -> None:
        super().__init__(syntax, help)
        self._count_type = Number(syntax, help, low, high)

    @override
    def parse(self, words: list[str]) -> Any:
        pairs = [piece.rpartition(":") for piece in split_items(",".join(words))]
        if not pairs or not all(name.strip() and parse_integer(count) is not None for name, _, count in pairs):
            raise UsageError(f"{self.option} takes a name and a number: {self.option} NAME:2")
        return tuple((name.strip(), parse_integer(count)) for name, _, count in pairs)

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        return [f"{format_character_ref(ref, state)}:{count}" for ref, count in value]

    @override
    def resolve(self, value: Any, state: State, ruleset: GameRules) -> Any:
        totals: dict[int, int] = {}
        for ref, count in value:
            character_id = state.find_character(ref).id
            totals[character_id] = totals.get(character_id, 0) + self._count_type.resolve(count, state, ruleset)
        return tuple(totals.items())
