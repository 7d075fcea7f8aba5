"""Damage, which becomes Stress, and Fallout, which costs Marks."""

from math import ceil
from typing import Annotated, override

from ..arguments import Choice, Flag, Label, Number
from ..command import Command, Who
from ..errors import Refusal
from ..hints import CommandHint
from ..state import Character
from .events import DamageTaken, FalloutSuffered
from .rolls import Potential
from .state import require_potential
from .status_checks import SunderContext, forfeit_short_rest, sync_incapacitated_flag

DAMAGE_PER_STRESS = 5
FALLOUT_LEVELS = ("narrative", "minor", "major", "severe")
MARKS_LOST_BY_LEVEL = {"narrative": 0, "minor": 1, "major": 3, "severe": 3}


class FalloutCommand(Command):
    """Base class of the commands that can cause Fallout, with the options that set its consequences."""

    who: Who
    potential: Potential
    condition: Annotated[str, Label("--condition TEXT", "A Condition that the Fallout brings.")] = ""
    marks: Annotated[int | None, Number("--marks N", "What the Fallout costs, in place of the usual Marks.")] = None

    def _apply_fallout(
        self, context: SunderContext, character: Character, level: str, stress: int = 0, moved_by: str = ""
    ) -> None:
        """Emit Fallout of `level` for `character`.

        Severe Fallout costs at least `stress` Marks by default. `moved_by` is "Proof" or "Bane" if either changed
        `level`.
        """
        default_marks = max(MARKS_LOST_BY_LEVEL[level], stress if level == "severe" else 0)
        context.emit(
            FalloutSuffered(
                who=character.id,
                potential=self.potential,
                level=level,
                marks=min(default_marks if self.marks is None else self.marks, character["marks"]),
                condition=self.condition,
                moved_by=moved_by,
            )
        )
        sync_incapacitated_flag(context, character)


class Damage(FalloutCommand):
    """Take damage: a fifth as much Stress, and Fallout if the track cannot hold it. The amount may be dice."""

    verb = "damage"
    example = "damage Kael nerve 11"
    seat = "who"

    amount: Annotated[str, Label("AMOUNT")]
    proof: Annotated[bool, Flag("--proof", "Any Fallout is a level lower.")] = False
    bane: Annotated[bool, Flag("--bane", "Any Fallout is a level higher.")] = False

    @override
    def decide(self, context: SunderContext) -> None:
        character, potential = context.actor(self.who), self.potential
        require_potential(character, potential)
        total, faces, _ = context.evaluate_amount(character, "damage", self.amount)
        if total < 0 and not faces:
            raise Refusal(
                "Damage cannot be less than 0.", CommandHint(f"adjust NAME {potential}.stress-1", "To ease Stress")
            )
        damage = max(total, 0)
        stress = ceil(damage / DAMAGE_PER_STRESS)
        fits_track = character[f"{potential}.stress"] + stress <= character[f"{potential}.resistance"]
        context.emit(DamageTaken(who=character.id, potential=potential, damage=damage, stress=stress, held=fits_track))
        if not fits_track:
            base_index = FALLOUT_LEVELS.index("minor" if stress <= 2 else "major" if stress <= 5 else "severe")
            level_index = min(base_index + self.bane - self.proof, len(FALLOUT_LEVELS) - 1)
            moved_by = "" if level_index == base_index else "Bane" if level_index > base_index else "Proof"
            self._apply_fallout(context, character, FALLOUT_LEVELS[level_index], stress, moved_by)
        if stress:
            forfeit_short_rest(context, character)


class Fallout(FalloutCommand):
    """Record the Fallout that a Test called for. It clears that Stress Track."""

    verb = "fallout"
    example = "fallout Kael heart major"
    seat = "who"

    level: Annotated[str, Choice("LEVEL", FALLOUT_LEVELS[1:])]

    @override
    def decide(self, context: SunderContext) -> None:
        character = context.actor(self.who)
        require_potential(character, self.potential)
        self._apply_fallout(context, character, self.level)
