"""Argument types for the faces of dice."""

import re
from typing import Any, Literal, override

from ..decision_context import GameRules
from ..dice.faces import NAMED_DICE, Faces, InvalidDiceError, format_die_name
from ..errors import UsageError
from ..hints import SyntaxHint
from ..state import State
from ..text import normalize_name, parse_integer, split_items, truncate_text
from .base import ArgumentType
from .characters import format_character_ref, split_by_owner

_PLAIN_FACES = re.compile(r"[0-9]{1,3}(?:,[0-9]{1,3})*")  # The usual form, which needs no further parsing.

LoggedFace = tuple[int | None, int] | tuple[int | None, int, Literal["x"]]
"""A die's sides and face, followed by "x" if the die was dropped."""


class PhysicalDice(ArgumentType):
    """The faces of physical dice, in order (`5,7`) or by owner (`Mira:5,7`). Fate dice may be `+` and `-`."""

    is_variadic = continues_after_comma = True

    @override
    def parse(self, words: list[str]) -> Any:
        if _PLAIN_FACES.fullmatch(text := ",".join(words)):
            return tuple(map(int, text.split(",")))
        faces: list[Any] = []
        for owner, items in split_by_owner(words) or [(None, [""])]:
            numbers = tuple(self._parse_face(word) for item in items for word in item.split() or [""])
            faces += numbers if owner is None else [(owner, numbers)]
        return tuple(faces)

    def _parse_face(self, word: str) -> int:
        face = {"+": 1, "-": -1}.get(word) or parse_integer(word)
        if face is None:
            raise InvalidDiceError(
                f'"{truncate_text(word)}" is not a face.', SyntaxHint("Type --dice 5,7 or --dice Mira:5,7", inline=True)
            )
        return face

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        faces: Faces = value
        unowned_faces = ",".join(str(face) for face in faces if isinstance(face, int))
        owned_faces = [
            f"{format_character_ref(group[0], state)}:{','.join(map(str, group[1]))}"
            for group in faces
            if not isinstance(group, int)
        ]
        return [unowned_faces, *owned_faces] if unowned_faces else owned_faces


class DiceByEntry(PhysicalDice):
    """Physical dice for each of several entry numbers, such as `14=5,7`."""

    @override
    def parse(self, words: list[str]) -> Any:
        faces_by_entry = []
        for word in words:
            entry, equals, faces = word.partition("=")
            number = parse_integer(entry)
            if not equals or number is None:
                raise UsageError(f"{self.option} takes an entry and its dice: {self.option} 14=5,7")
            faces_by_entry.append((number, super().parse([faces])))
        return tuple(faces_by_entry)

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        format_faces = super().format
        return [f"{entry}={','.join(format_faces(faces, state, ruleset))}" for entry, faces in value]


class LoggedFaces(ArgumentType):
    """Dice with their sizes, such as `d20:14,d20:3x,dF:-1,coin:0`. `x` marks a dropped die, `d?` an unknown size."""

    is_variadic = continues_after_comma = True

    @override
    def parse(self, words: list[str]) -> Any:
        faces: list[LoggedFace] = []
        sides_by_name = {name.lower(): sides for name, sides in NAMED_DICE.items()}
        for piece in split_items(normalize_name(",".join(words))):
            die, _, face = piece.partition(":")
            sides = sides_by_name.get(die, parse_integer(die.removeprefix("d")))
            if (number := parse_integer(face.removesuffix("x"))) is None or (
                die not in sides_by_name and (sides or 0) < 1
            ):
                raise InvalidDiceError(
                    f'"{truncate_text(piece)}" is not a die and its face. Type {self.option} d20:14,d6:3'
                )
            faces.append((sides, number, "x") if face.endswith("x") else (sides, number))
        return tuple(faces)

    @override
    def format(self, value: Any, state: State | None, ruleset: GameRules) -> list[str]:
        return [
            ",".join(
                f"{format_die_name(sides)}:{face}{''.join(dropped_suffix)}" for sides, face, *dropped_suffix in value
            )
        ]
