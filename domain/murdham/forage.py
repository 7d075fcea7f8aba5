"""Foraging and butchering."""

from typing import Annotated, override

from ..arguments import Choice, Label, Number
from ..command import Command, Party, Who
from ..errors import Refusal
from ..hints import CommandHint
from ..state import Character, format_names
from ..text import normalize_name
from . import skills
from .abilities import MurdhamContext, roll_ability
from .events import CarcassButchered, ChoiceLeftOpen, ForageRolled, PreyTracked, RollSpared, SpringFound
from .state import Region, count_empty_skins, divide_rounding_up
from .turns import close_watch_if_complete, select_watch_actors, spend_watch
from .weather import apply_cold_damage

RESULTS_BY_FACE = {2: "fruit", 3: "fish", 4: "critters", 5: "prey", 6: "water"}  # A 1 allows any of these.
PERISHABLES = {"fruit": 1, "fish": 2, "critters": 2}


def _get_missing_requirement(character: Character, result: str, region: Region) -> str:
    """Return the requirement of forage `result` that `character` or `region` lacks, or "" if all are met."""
    if result in ("fruit", "water") and region["barren"]:
        return "fertile land"
    if result == "fish":
        return "fishing kit" if character["fishing_kits"] < 1 else "" if region["water"] else "water"
    if result == "critters":
        return "trapping kit" if character["trapping_kits"] < 1 else "" if region["critters"] else "critters"
    return ""


def _resolve_forage_result(
    context: MurdhamContext,
    character: Character,
    face: int | None,
    result: str,
    region: Region,
    second_roll_skill: str = "",
) -> None:
    """Emit the yield of forage `result` in `region`, then track any prey or fill waterskins at any spring.

    `face` is None when `result` resolves an earlier choice. `second_roll_skill` is the skill that gave this roll, if
    any.
    """
    missing_requirement = _get_missing_requirement(character, result, region)
    perishables, skill = (
        (0, "") if missing_requirement else skills.apply_forage_bonus(character, result, PERISHABLES.get(result, 0))
    )
    context.emit(
        ForageRolled(
            who=character.id,
            face=face,
            result=result,
            perishables=perishables,
            lacking=missing_requirement,
            skill=skill,
            again_by=second_roll_skill,
        )
    )
    if result == "prey":
        _track_prey(context, character)
    elif result == "water" and not missing_requirement:
        for other in context.state.get_present_characters():
            empty_skins = count_empty_skins(other)
            if other["place"] == region["name"] and (empty_skins or "_spring" not in other):
                context.emit(SpringFound(who=other.id, skins=empty_skins))


def _track_prey(context: MurdhamContext, character: Character) -> None:
    """Roll WIT for `character` to track prey, unless a skill makes the roll unnecessary."""
    if skill := skills.get_skill_for_benefit(character, "tracks without a roll"):
        context.emit(RollSpared(who=character.id, purpose="tracking", cause=skill))
    else:
        roll_ability(context, character, "wit", "tracking", PreyTracked)


class Forage(Command):
    """Spend a watch looking for food. Each rolls a d6, then a d20 if it is prey."""

    verb = "forage"
    example = "forage Mira Tor --dice 3,6"
    seat = "who"

    who: Party = ()
    pick: Annotated[
        str, Choice("--pick RESULT", [*RESULTS_BY_FACE.values()], "The choice of anyone who rolls a 1.")
    ] = ""

    @override
    def decide(self, context: MurdhamContext) -> None:
        party = select_watch_actors(context, self.who, alone=True, is_rest=False)
        foragers = party if self.who else [character for character in party if not character["animal"]]
        if not foragers:
            raise Refusal(f"Only animals have yet to act: {format_names(party)}.", CommandHint("watch wait"))
        for character in foragers:
            if context.state.get_region(character)["town"]:
                context.refuse_unless_forced(
                    f"Foraging needs a wilderness, and {character.name} is in {character['place']}.",
                    CommandHint("watch travel", "First"),
                )
        spend_watch(context, foragers, "forage")
        for character in foragers:
            self._roll_forage_die(context, character)
            if skill := skills.get_skill_for_benefit(character, "forages twice"):
                self._roll_forage_die(context, character, second_roll_skill=skill)
        apply_cold_damage(context, foragers)
        close_watch_if_complete(context)

    def _roll_forage_die(self, context: MurdhamContext, character: Character, second_roll_skill: str = "") -> None:
        """Roll a d6 for `character` and resolve the result. A 1 uses `pick`, or leaves a pending choice."""
        face = context.roll(character, "foraging", 6)
        if result := RESULTS_BY_FACE.get(face, self.pick):
            _resolve_forage_result(
                context, character, face, result, context.state.get_region(character), second_roll_skill
            )
        else:
            context.emit(ChoiceLeftOpen(who=character.id, place=character["place"], again_by=second_roll_skill))


class Choose(Command):
    """Settle a forage roll of 1."""

    verb = "choose"
    example = "choose Mira fish"
    seat = "who"

    who: Who
    result: Annotated[str, Choice("RESULT", [*RESULTS_BY_FACE.values()])]

    @override
    def decide(self, context: MurdhamContext) -> None:
        character = context.actor(self.who)
        if "_choice" not in character:
            raise Refusal(f"{character.name} has no choice to make: only a forage roll of 1 gives one.")
        _resolve_forage_result(
            context, character, None, self.result, context.state.places[normalize_name(character["_choice"])]
        )


class Butcher(Command):
    """Cut up a carcass for perishable rations. It takes no watch."""

    verb = "butcher"
    example = "butcher Mira --str 9 --beast boar"
    seat = "who"

    who: Who
    strength: Annotated[int, Number("--str N", "The carcass's STR.", low=1)]
    beast: Annotated[str, Label("--beast TEXT", "What it was.")] = ""

    @override
    def decide(self, context: MurdhamContext) -> None:
        character = context.actor(self.who)
        perishables, skill = skills.apply_butchering_bonus(character, divide_rounding_up(self.strength, 4))
        context.emit(
            CarcassButchered(
                who=character.id, beast=self.beast, strength=self.strength, perishables=perishables, skill=skill
            )
        )
