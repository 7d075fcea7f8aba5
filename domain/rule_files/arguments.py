"""A procedure's arguments, mapped onto the argument types that every command uses."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, override

from .. import arguments as argument_types
from ..arguments.base import match_choice
from ..decision_context import GameRules
from ..items import parse_items
from ..limits import MAX_NUMBER
from ..patterns import compile_lazily
from ..state import CharacterRef, State
from ..text import normalize_name
from .declarations import ArgumentDeclaration, ProcedureDeclaration
from .templates import to_identifier

_STARTS_AMOUNT = compile_lazily(r"[-+(@{0-9]|d[0-9%]", re.IGNORECASE)
_METAVARS = {
    "number": "N",
    "each": "NAME:N",
    "name": "NAME",
    "text": "TEXT",
    "dice": "AMOUNT",
    "modifier": "AMOUNT",
    "names": "NAMES",
    "time": "TIME",
}


class ParticipantNames(argument_types.Targets):
    """Names separated by commas, or by spaces up to an amount or to the arguments that must follow."""

    trailing_word_count: int | None = None  # None if any number of words may follow.
    following_choices: Sequence[str] = ()  # The choices of the argument that follows the names.

    @override
    def count_consumed_words(self, words: list[str]) -> int:
        limit = 0 if self.trailing_word_count is None else len(words) - self.trailing_word_count
        # The names end at the last valid choice, so that the error for a surplus word after it names that word.
        indexes = range(min(limit, len(words) - 1), 0, -1)
        limit = next((index for index in indexes if normalize_name(words[index]) in self.following_choices), limit)
        name_count = next((index for index, word in enumerate(words[:limit]) if _STARTS_AMOUNT.match(word)), limit)
        return max(name_count, super().count_consumed_words(words))


class NamesOption(argument_types.Names):
    """An option that takes names, separated by commas. It may be repeated."""

    continues_after_comma = True


class CountedChoices(argument_types.Items):
    """Choices with counts, such as `str:1,dex:1`. An omitted count is 1, and counts of the same choice are summed."""

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        return tuple(f"{match_choice(word, self)}:{count}" for word, count in parse_items(",".join(value)).items())


_SIMPLE_TYPES = {
    "names": NamesOption,
    "flag": argument_types.Flag,
    "one": argument_types.Name,
    "name": argument_types.Name,
    "some": ParticipantNames,
    "several": argument_types.NamesOrParty,
}
# The Python type of each kind of argument, and its value when it is omitted. Any other kind is text.
_PYTHON_TYPES: dict[str, tuple[Any, Any]] = {
    "flag": (bool, False),
    "number": (int, None),
    "one": (CharacterRef, None),
    "name": (CharacterRef, None),
    "some": (CharacterRef | tuple[CharacterRef, ...], None),
    "several": (tuple[CharacterRef, ...], ()),
    "choices": (tuple[str, ...], ()),
    "counts": (tuple[str, ...], ()),
    "names": (tuple[CharacterRef, ...], ()),
    "each": (tuple[tuple[CharacterRef, int], ...], ()),
}


class ProcedureArgument:
    """The argument `key` of a procedure, or its `who`. If it `is_last`, text of several words needs no quotes."""

    def __init__(self, key: str, declaration: ArgumentDeclaration, is_last: bool = False) -> None:
        self.key, self.declaration = key, declaration
        self.is_option = key.startswith("--")
        self.kind = kind = declaration.kind or self._infer_kind()  # As `Perform` stores it.
        self.name = "who" if kind in ("one", "some", "several") else to_identifier(key.removeprefix("--"))
        self.is_required = not (self.is_option or declaration.optional or declaration.default is not None)
        self.bounds = (declaration.min or 0, MAX_NUMBER if declaration.max is None else declaration.max)
        self.choices = [*map(normalize_name, declaration.choices)]
        metavar = declaration.word or _METAVARS.get(kind, self.name.upper())
        self.usage = (declaration.word or key) if not self.is_option else key if kind == "flag" else f"{key} {metavar}"
        self.argument_type = self._build_argument_type(is_last)
        if declaration.suggest_from:
            self.argument_type.suggesting(held_in=[declaration.suggest_from])

    def _infer_kind(self) -> str:
        declaration = self.declaration
        if declaration.choices:
            return "counts" if declaration.counted else "choices" if declaration.many else "choice"
        is_plain = all(value is None for value in (declaration.min, declaration.max, declaration.default))
        return "flag" if self.is_option and is_plain else "number"

    def _build_argument_type(self, is_last: bool) -> argument_types.ArgumentType:
        default = "" if self.declaration.default is None else f" By default, {self.declaration.default}."
        help_text = f"{self.declaration.help}{default}".strip()
        match self.kind:
            case "number":
                return argument_types.Number(self.usage, help_text, *self.bounds)
            case "each":
                return argument_types.CountsByName(self.usage, help_text, *self.bounds)
            case "choice":
                return argument_types.Choice(self.usage, self.choices, help_text)
            case "choices":
                return argument_types.Items(self.usage, self.choices, help_text)
            case "counts":
                return CountedChoices(self.usage, self.choices, help_text)
            case "text" | "time" | "dice" | "modifier" if not self.is_option:
                return argument_types.Label(self.usage, help_text, is_variadic=is_last)
        return _SIMPLE_TYPES.get(self.kind, argument_types.Label)(self.usage, help_text)

    def get_default_value(self) -> Any:
        """Return the value that steps see when the argument is omitted."""
        if self.declaration.default is not None:
            return self.declaration.default
        return "" if self.kind in ("text", "choice") else 0

    def build_model_field(self) -> tuple[Any, Any]:
        """Return the annotation and the default of this argument's field in a pydantic model."""
        python_type, omitted = _PYTHON_TYPES.get(self.kind, (str, ""))
        if self.is_required:
            return Annotated[python_type, self.argument_type], ...
        return Annotated[python_type | None if omitted is None else python_type, self.argument_type], omitted


def build_arguments(procedure: ProcedureDeclaration) -> dict[str, ProcedureArgument]:
    """Return the arguments of `procedure`, including its `who`, by key and in the order in which they are typed."""
    who, declarations = procedure.who, dict(procedure.arguments)
    last_key = next((key for key in reversed(declarations) if not key.startswith("--")), None)
    if who == "[NAMES]":
        declarations["NAMES"], last_key = ArgumentDeclaration("several", optional=True), None
    elif who in ("NAME", "NAMES"):
        declarations = {who: ArgumentDeclaration("one" if who == "NAME" else "some"), **declarations}
    arguments = {key: ProcedureArgument(key, declaration, key == last_key) for key, declaration in declarations.items()}
    if who == "NAMES" and isinstance(names := arguments[who].argument_type, ParticipantNames):
        trailing = [argument for argument in arguments.values() if not argument.is_option][1:]
        is_fixed = all(argument.is_required and argument.kind != "text" for argument in trailing)
        names.trailing_word_count = len(trailing) if is_fixed else None
        names.following_choices = trailing[0].choices if trailing else ()
    return arguments
