"""Weather, its effects, and protection from it by shelter, warm clothes or a skill."""

from typing import Annotated, override

from ..arguments import Choice
from ..command import Command
from ..state import Character
from .abilities import MurdhamContext, RollFunction, roll_ability, sync_down_flag
from .events import ColdSuffered, ShelterFound, ShelterSought, WeatherChanged, WeatherKeptOff
from .skills import get_skill_for_benefit
from .state import WEATHERS, MurdhamState, has_gear_item

COLD_DIE = 4
NEED_BY_WEATHER = {"rain": "sleep", "snow": "sleep", "cold": "sleep", "hot": "drink"}  # The need that each hinders.


class Weather(Command):
    """Set the weather, which holds until it is changed, and bears on those in the wilds."""

    verb = "weather"
    example = "weather rain"

    weather: Annotated[str, Choice("WEATHER", WEATHERS)]

    @override
    def decide(self, context: MurdhamContext) -> None:
        context.emit(WeatherChanged(weather=self.weather))


def get_water_requirement(state: MurdhamState, character: Character) -> int:
    """Return how many full waterskins `character` needs for a rest: 2 in hot weather, otherwise 1."""
    return 2 if state.get_effective_weather(character) == "hot" else 1


def is_freezing(state: MurdhamState, character: Character) -> bool:
    """Return whether `character` is in cold weather without warm clothes."""
    return state.get_effective_weather(character) == "cold" and not has_gear_item(character, "warm clothes")


def is_exposed_to_precipitation(state: MurdhamState, character: Character) -> bool:
    """Return whether `character` is in rain or snow without shelter."""
    return state.get_effective_weather(character) in ("rain", "snow") and "_shelter" not in character


def resolve_sleep_exposure(context: MurdhamContext, sleepers: list[Character], party: list[Character]) -> set[int]:
    """Return the ids of the `sleepers` whom the weather keeps awake.

    Emit `WeatherKeptOff` for each exposed sleeper whom a skilled member of `party` at the same place protects.
    """
    state = context.state
    exposed = [
        character
        for character in sleepers
        if is_freezing(state, character) or is_exposed_to_precipitation(state, character)
    ]
    if not exposed:
        return set()
    protectors_by_place = {
        character["place"]: (character.id, skill)
        for character in reversed(party)
        if (skill := get_skill_for_benefit(character, "keeps the weather off"))
    }
    for character in exposed:
        if character["place"] in protectors_by_place:
            giver, skill = protectors_by_place[character["place"]]
            context.emit(WeatherKeptOff(who=character.id, giver=giver, weather=state.weather, skill=skill))
    return {character.id for character in exposed if character["place"] not in protectors_by_place}


def seek_shelter(context: MurdhamContext, party: list[Character]) -> None:
    """Roll WIT for each member of `party`. One success shelters every present character at that place."""
    sheltered_places = {
        character["place"] for character in party if roll_ability(context, character, "wit", "shelter", ShelterSought)
    }
    for character in context.state.get_present_characters():
        if character["place"] in sheltered_places and "_shelter" not in character:
            context.emit(ShelterFound(who=character.id))


def roll_cold_damage(context: MurdhamContext, character: Character, roll: RollFunction) -> int:
    """Return the damage of one watch in the cold. The die explodes under the house rule `exploding_cold`."""
    damage = face = roll(character, "cold", COLD_DIE)
    while face == COLD_DIE and context.rule("exploding_cold"):
        face = roll(character, "cold", COLD_DIE)
        damage += face - 1
    return damage


def apply_cold_damage(context: MurdhamContext, party: list[Character], roll: RollFunction | None = None) -> None:
    """Damage each freezing member of `party` at the end of a watch action. `roll` defaults to the entry's dice."""
    for character in party if context.state.weather == "cold" else ():
        if is_freezing(context.state, character) and not character["dead"]:
            damage = roll_cold_damage(context, character, roll or context.roll)
            context.emit(
                ColdSuffered(who=character.id, field="health", amount=-min(damage, character["health"]), damage=damage)
            )
            sync_down_flag(context, character)
