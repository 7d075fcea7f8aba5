"""Commands that open and end a Short or Long Rest, and those that require a Long Rest."""

from typing import Annotated, override

from ..arguments import Flag, Label, Number
from ..command import Command, Party, Who
from ..effects.timers import apply_recharge_words, run_elapsed_timers
from ..errors import Refusal, UsageError, attribute_errors_to
from ..hints import CommandHint, VerbHint
from ..state import Character, CharacterRef
from . import events
from .actions import HealingPotential, get_resting_actor, require_available_beats, require_not_learned
from .benefits import clear_stress, grant_action_benefit, regain_marks, regain_resistances
from .state import (
    HALVING_EXHAUSTION,
    HEALING_POTENTIALS,
    count_spent_resistances,
    get_declared_actions,
    get_potentials,
    is_cursed,
)
from .status_checks import SunderContext


class ShortRest(Command):
    """Open a Short Rest: two Rest Actions each, granted at end-rest."""

    verb = "short-rest"
    example = "short-rest"

    who: Party = ()

    @override
    def decide(self, context: SunderContext) -> None:
        if context.state.rest:
            raise Refusal(f"A {context.state.rest.title()} Rest is already open.", CommandHint("end-rest", "First"))
        party = context.get_actors(self.who)
        context.emit(events.RestOpened(length=self.verb.removesuffix("-rest")))
        for character in party:
            context.emit(events.RestJoined(who=character.id))
        for character in party:
            if character["trained"]:
                context.emit(events.TrainingFaded(who=character.id, knacks=character["trained"]))


class LongRest(ShortRest):
    """Open a Long Rest: one Rest Action each, Marks back, and the Experience Market."""

    verb = "long-rest"
    example = "long-rest Kael Lio"


class EndRest(Command):
    """End the open rest: move the clock, and grant the benefits in the order declared."""

    verb = "end-rest"
    example = "end-rest --interrupted --hours 2"

    interrupted: Annotated[bool, Flag("--interrupted", "Grant nothing.")] = False
    hours: Annotated[int | None, Number("--hours H", "How long the interrupted rest lasted.")] = None

    @override
    def decide(self, context: SunderContext) -> None:
        state, length = context.state, context.state.rest
        start = state.get_current_time()
        if self.hours is not None and not self.interrupted:
            raise UsageError("--hours goes with --interrupted. A full rest's length is a house rule: see rule.")
        if not length:
            raise Refusal("No rest is open.", CommandHint("short-rest, or long-rest", "To begin one"))
        if self.interrupted:
            context.emit(events.RestEnded(length=length, hours=self.hours or 0, interrupted=True))
            run_elapsed_timers(context, start)
            return

        party = [character for character in state.get_resting_characters() if not state.has_flag(character, "dead")]
        forfeits = {
            character.id: tuple(declaration["action"] for declaration in get_declared_actions(character))
            for character in party
            if character["_forfeited"]
        }
        eligible_ids = {character.id for character in party} - forfeits.keys()
        granted_actions = [action for action in state.declared if action["who"] in eligible_ids]
        preparing_ids = {
            action["who"] for action in granted_actions if action["action"] == "prepare" and not action["alone"]
        }
        auto_mend_ids = {
            character.id
            for character in party
            if character["marks"] < character["max_marks"] and not get_declared_actions(character, "mend")
        }

        context.emit(events.RestEnded(length=length, hours=context.rule(f"{length}_rest_hours"), interrupted=False))
        run_elapsed_timers(context, start)
        for character in party:
            if character.id in eligible_ids:
                apply_recharge_words(context, character, "short-rest", f"{length}-rest")
        for character_id, actions in forfeits.items():
            context.emit(events.BenefitsLost(who=character_id, actions=actions))
        # Exhaustion that limits Marks is reduced before they are restored. Otherwise it is reduced last,
        # to match the order of events in stored entries.
        eased_first_ids = {
            character.id for character in party if length == "long" and character["exhaustion"] >= HALVING_EXHAUSTION
        }
        for character in party:
            if character.id in eased_first_ids:
                _reduce_exhaustion(context, character)
            if is_cursed(character) and character.id in eligible_ids:
                context.emit(events.CurseHeld(who=character.id))
        for action in granted_actions:
            grant_action_benefit(context, action, preparing_together=len(preparing_ids) > 1)
        if length == "long":
            for character in party:
                if not is_cursed(character):
                    _apply_long_rest_recovery(context, character, rolls_marks=character.id in auto_mend_ids)
                if character.id not in eased_first_ids:
                    _reduce_exhaustion(context, character)


def _roll_marks(context: SunderContext, character: Character, potential: str) -> int:
    """Roll one Volatility Die of `potential` for each Tier of `character`, and return the sum."""
    faces = tuple(context.roll(character, "Marks", character[f"{potential}.die"]) for _ in range(character["tier"]))
    context.emit(events.MarksRolled(who=character.id, potential=potential, faces=faces))
    return sum(faces)


def _apply_long_rest_recovery(context: SunderContext, character: Character, rolls_marks: bool) -> None:
    """Restore Marks with the larger healing die if `rolls_marks`.

    Under the house rule `long_rest_refresh`, also clear Stress and restore Resistances.
    """
    if rolls_marks:
        best_potential = max(HEALING_POTENTIALS, key=lambda potential: character[f"{potential}.die"])
        regain_marks(context, character, _roll_marks(context, character, best_potential), "long rest")
    if context.rule("long_rest_refresh"):
        for potential in get_potentials(character):
            if character[f"{potential}.stress"]:
                clear_stress(context, character, potential, "long rest")
            if spent := count_spent_resistances(character, potential):
                regain_resistances(context, character, [potential], spent, "long rest")


def _reduce_exhaustion(context: SunderContext, character: Character) -> None:
    if character["exhaustion"]:
        context.emit(events.ExhaustionEased(who=character.id, field="exhaustion", amount=-1))


def get_long_rest_actor(context: SunderContext, ref: CharacterRef, error_prefix: str) -> Character:
    """Return the character `ref`. Refuse unless they are in a Long Rest; the message starts with `error_prefix`."""
    if context.state.rest != "long":
        raise Refusal(
            f"{error_prefix} only in a Long Rest.",
            CommandHint("end-rest, then long-rest" if context.state.rest else "long-rest", "First"),
        )
    return get_resting_actor(context, ref)


class Mend(Command):
    """In a Long Rest, roll Tier Volatility Dice for Marks. It is not a Rest Action."""

    verb = "mend"
    example = "mend Kael nerve --dice 6,5"
    seat = "who"

    who: Who
    potential: HealingPotential

    @override
    def decide(self, context: SunderContext) -> None:
        character = get_long_rest_actor(context, self.who, "Marks are mended")
        if get_declared_actions(character, "mend"):
            raise Refusal(
                f"{character.name} has already rolled for Marks in this rest.",
                VerbHint("To change the roll, amend its entry. Find the number with: log --verb mend", ["amend"]),
            )
        total = _roll_marks(context, character, self.potential)
        context.emit(events.MendingChosen(who=character.id, action="mend", subject=self.potential, amount=total))


class Buy(Command):
    """In a Long Rest, buy an Ability from the Experience Market, at once."""

    verb = "buy"
    example = "buy Kael Leap --cost 4"
    seat = "who"

    who: Who
    ability: Annotated[str, Label("ABILITY", is_variadic=True)]
    cost: Annotated[int, Number("--cost BEATS", "Its price.")]

    @override
    def decide(self, context: SunderContext) -> None:
        character = get_long_rest_actor(context, self.who, "The Experience Market is open")
        with attribute_errors_to("ability"):
            require_not_learned(context, character, "abilities", self.ability)
            require_available_beats(context, character, self.ability, self.cost)
        context.emit(events.ExperienceSpent(who=character.id, field="abilities", name=self.ability, beats=self.cost))
