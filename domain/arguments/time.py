"""Argument types for game time."""

from typing import Any, override

from ..decision_context import GameRules
from ..state import State
from ..text import clean_label, parse_integer
from .base import ArgumentType, Label, Number


class RechargeWord(Label):
    """A word on which resources recharge and effects end, such as `long-rest`. Completion offers the game's own."""


class Duration(ArgumentType):
    """A length of game time: a positive integer of hours or watches, or text such as `1h30m` or `10 minutes`."""

    is_variadic = True

    @override
    def parse(self, words: list[str]) -> Any:
        text = " ".join(words)
        return text if (ticks := parse_integer(text)) is None else ticks

    @override
    def resolve(self, value: int | str, state: State, ruleset: GameRules) -> int | str:
        if isinstance(value, int):
            return Number(self.syntax, low=1).resolve(value, state, ruleset)
        return clean_label(value, "time")
