"""The commands for notes and free rolls. They change no sheet, so they can be secret."""

import math
from collections.abc import Collection
from typing import Annotated, Any, override

from ..arguments import Flag, Label, LoggedFace, LoggedFaces, Name, Number, Text
from ..command import GM_ONLY, Command, Secret
from ..decision_context import DecisionContext, GameRules, SheetAccess
from ..dice import expression
from ..dice.faces import COIN
from ..errors import Refusal, UsageError
from ..events import DiceRolled, NoteWritten, SecretRevealed
from ..hints import SyntaxHint
from ..secret_parts import has_only_secret_parts
from ..state import CharacterRef, State
from ..stored_arguments import MigratedCommand
from ..text import check_number_limit, parse_integer, truncate_text
from .attachments import Attachments


class AttributedCommand(Command):
    """Base class of commands that can be attributed to a character or a named speaker, and can be secret."""

    is_narrative = True

    by: Annotated[CharacterRef | None, Name("--by NAME", "The character it comes from.")] = None
    speaker: Annotated[str, Label("--speaker SPEAKER", "Someone who has no sheet."), GM_ONLY] = ""
    secret: Secret = False

    @override
    def get_sheet_dependencies(self, state: State, ruleset: GameRules) -> Collection[int] | None:
        if self.by is None:
            return ()
        return (self.by,) if isinstance(self.by, int) and not self.secret else None

    def _get_attribution(self, context: DecisionContext[State]) -> dict[str, Any]:
        """Return the `who`, `speaker` and `secret` arguments of the event. Refuse `--by` with `--speaker`."""
        if self.by is not None and self.speaker:
            raise UsageError("Give --by for a character or --speaker for anyone else, not both.")
        character_id = None if self.by is None else context.actor(self.by).id
        return {"who": character_id, "speaker": self.speaker, "secret": self.secret}


class Note(MigratedCommand, AttributedCommand):
    """Write story text. Without TEXT, it is read from standard input."""

    verb = "note"
    example = 'note "The ferry is gone."'
    seat = "by"

    text: Annotated[str, Text("TEXT")] = ""
    attach: Attachments = ()
    plain: Annotated[bool, Flag("--plain", "Show it as typed, with no Markdown or secret parts."), GM_ONLY] = False

    @property
    @override
    def is_secret(self) -> bool:
        """Whether the note has `--secret`, or has only secret parts."""
        return self.secret or has_only_secret_parts(self)

    @override
    def get_legacy_defaults(self) -> dict[str, Any]:
        return {"plain": bool(self.speaker)}

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        if not (self.text.strip() or self.attach):
            raise UsageError("The note is empty.", SyntaxHint(f"Example: {self.example}"))
        context.emit(
            NoteWritten(text=self.text, pictures=self.attach, plain=self.plain, **self._get_attribution(context))
        )


class Roll(AttributedCommand):
    """Roll any dice: d20, 2d6+3, 4d6kh3, d%, d66, 4dF, 8d6/2, {d8!,d6!}kh, d20+@str_mod."""

    verb = "roll"
    example = 'roll 2d6+3 --by Mira --for "the climb"'
    seat = "by"
    can_use_secret_state = True

    formula: Annotated[str, Text("EXPR")]

    @override
    def describe_sheet_access(self) -> SheetAccess | None:
        return None if "@" in self.formula else SheetAccess()

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        attribution = self._get_attribution(context)
        character = context.state.characters.get(attribution["who"])
        total, faces, dropped = context.evaluate_amount(character, "roll", self.formula)
        if not faces:
            raise Refusal(f'"{truncate_text(self.formula)}" rolls no dice. Type it like d20 or 2d6+3.')
        context.emit(
            DiceRolled(
                formula=self.formula, purpose=self.purpose, total=total, faces=faces, dropped=dropped, **attribution
            )
        )


class LoggedRoll(AttributedCommand):
    """Record a roll from another tool just as it was given. The formula can be anything."""

    verb = "logged-roll"
    example = 'logged-roll "1d8[fire] + 2" --faces d8:5 --total 7 --speaker Vex'
    is_verbatim = True

    formula: Annotated[str, Text("FORMULA")] = ""
    faces: Annotated[tuple[LoggedFace, ...], LoggedFaces("--faces FACES", "As d20:14,d20:3x. An x was dropped.")] = ()
    total: Annotated[str, Label("--total NUMBER", "Its result, if known.")] = ""

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        if context.dice.has_unused_typed_faces():
            raise Refusal(
                "A logged roll keeps its faces and total as given, and takes no --dice.",
                SyntaxHint("To correct one, type it whole after --: logged-roll d20+2 --faces d20:14 --total 16"),
            )
        if not (self.formula or self.faces or self.total or self.purpose):
            raise UsageError("Say what was rolled.", SyntaxHint(f"Example: {self.example}"))
        if len(self.faces) > expression.MAX_DICE:
            raise Refusal(f"That is past the limit of {expression.MAX_DICE:,} dice in a roll.")
        for sides, face, *_ in self.faces:
            check_number_limit(face)
            if not COIN <= (sides or 0) <= expression.MAX_SIDES:
                raise Refusal(f"A die has 1 to {expression.MAX_SIDES:,} sides, not {sides}.")
        event_fields: dict[str, Any] = {
            "formula": self.formula,
            "purpose": self.purpose,
            "faces": [die[:2] for die in self.faces],
            "total": self._parse_total(),
        }
        if dropped := [index for index, die in enumerate(self.faces) if die[2:]]:
            event_fields["dropped"] = dropped
        context.emit(DiceRolled(**event_fields, **self._get_attribution(context)))

    def _parse_total(self) -> int | float | None:
        """Return `--total` as a number, or None if it is omitted. Raise `UsageError` if it is not a number."""
        if not self.total or (total := parse_integer(self.total)) is not None:
            return total if self.total else None
        try:
            check_number_limit(math.ceil(fraction := float(self.total)))
        except ValueError, OverflowError:
            raise UsageError(f'--total takes a number, not "{self.total}".') from None
        return fraction


class Reveal(Command):
    """Show the players a secret entry, such as a note or a roll."""

    verb = "reveal"
    example = "reveal 14"
    is_narrative = True

    entry: Annotated[int, Number("N", low=1)]

    @property
    @override
    def revealed_entry(self) -> int:
        return self.entry

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        context.emit(SecretRevealed(entry=self.entry))
