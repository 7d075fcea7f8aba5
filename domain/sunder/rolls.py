"""Tests: a d20 against a Potential, then a pool of Volatility Dice that moves the result one step."""

from collections.abc import Sequence
from typing import Annotated, override

from ..arguments import Choice, Flag, Items, Number
from ..command import Command, Who
from ..errors import Refusal
from ..state import Character
from ..text import format_list
from .events import BeatsEarned, StressTaken, TestRolled
from .state import POTENTIALS, count_spent_resistances, require_potential
from .status_checks import SunderContext, forfeit_short_rest

RESULT_ORDER = ("miff", "failure", "mixed", "success", "crit")
Potential = Annotated[str, Choice("POTENTIAL", POTENTIALS)]


def require_list_item(character: Character, name: str, *fields: str) -> str:
    """Return the sheet's spelling of `name` from the first of the list `fields` that contains it, or refuse."""
    for field in fields:
        if match := character.find_item(field, name):
            return match
    items_text = format_list(item for field in fields for item in character[field]) or "none"
    raise Refusal(f'{character.name} has no "{name}" in {format_list(fields, "or")}. The sheet has {items_text}.')


def award_beat_for_result(context: SunderContext, character: Character, result: str, cause: str) -> None:
    """Give `character` one Beat if the Test `result` is Mixed or worse."""
    if RESULT_ORDER.index(result) <= RESULT_ORDER.index("mixed"):
        context.emit(BeatsEarned(who=character.id, field="beats", amount=1, cause=cause))


class BaseTestCommand(Command):
    """Base class of the commands that make a Test, with the options that size its pool."""

    skilled: Annotated[bool, Flag("--skilled", "One more die.")] = False
    risk: Annotated[int, Number("--risk 0-3", "So many dice fewer.", high=3)] = 0
    advantage: Annotated[bool, Flag("--advantage", "One more die. Train gives it too.")] = False

    def _roll_test(
        self, context: SunderContext, character: Character, potential: str, knacks: Sequence[str]
    ) -> TestRolled:
        """Roll a Test of `potential` with one pool die for each of `knacks`. Emit the event, and return it."""
        score, sides = character[require_potential(character, potential)], character[f"{potential}.die"]
        d20 = context.roll(character, "Test", 20)
        if d20 in (20, score):
            d20_result = "miff" if d20 == 20 else "crit"
        else:
            d20_result = (
                "failure"
                if d20 > score
                else "mixed"
                if d20 <= count_spent_resistances(character, potential)
                else "success"
            )
        natural = d20_result in ("miff", "crit")

        advantage = self.advantage or any(character.find_item("trained", knack) for knack in knacks)
        pool_size = len(knacks) + self.skilled + advantage - self.risk
        pool = tuple(
            context.roll(character, "pool", sides) for _ in range(pool_size if pool_size >= 0 else 1 - pool_size)
        )
        kept_face = (max if pool_size > 0 else min)(pool, default=None)

        result = d20_result
        if kept_face is not None and not natural:
            is_within_stress = kept_face <= min(character[f"{potential}.stress"], sides - 1)
            result = RESULT_ORDER[RESULT_ORDER.index(d20_result) + (-1 if is_within_stress else 1)]
        context.emit(
            roll := TestRolled(
                who=character.id,
                potential=potential,
                knacks=tuple(knacks),
                advantage=advantage,
                d20=d20,
                pool=pool,
                kept=kept_face,
                first=d20_result,
                result=result,
                natural=natural,
            )
        )
        return roll


class Test(BaseTestCommand):
    """Make a Test. The dice are a d20, then the pool."""

    __test__ = False  # Prevents collection by pytest.
    verb = "test"
    example = "test Lio heart --knack weaving --dice 12,5"
    seat = "who"

    who: Who
    potential: Potential
    knacks: Annotated[
        tuple[str, ...], Items("--knack KNACK", help="One more die for each.").suggesting(held_in=["knacks"])
    ] = ()

    @override
    def decide(self, context: SunderContext) -> None:
        character = context.actor(self.who)
        knacks = list(dict.fromkeys(require_list_item(character, knack, "knacks") for knack in self.knacks))
        roll = self._roll_test(context, character, self.potential, knacks)
        result = roll.result
        award_beat_for_result(context, character, result, "test")
        if result in ("success", "mixed") or (result == "crit" and not roll.natural):
            track = f"{self.potential}.stress"
            has_capacity = character[track] < character[f"{self.potential}.resistance"]
            context.emit(StressTaken(who=character.id, field=track, amount=int(has_capacity)))
            if has_capacity:
                forfeit_short_rest(context, character)
