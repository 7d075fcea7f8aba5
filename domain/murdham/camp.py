"""Activities during a rest: milking, cooking and storytelling."""

from ..state import Character
from .abilities import MurdhamContext, RollFunction, get_lost_points
from .events import AnimalMilked, RationsCooked, TaleHeard
from .skills import SKILLS_BY_BENEFIT, get_skill_for_benefit
from .state import MurdhamState, has_gear_item

RATIONS_PER_COOKING_KIT = 4
STORYTELLING_SKILL = SKILLS_BY_BENEFIT["performs"]


def find_milker(animal: Character, party: list[Character]) -> Character | None:
    """Return the first member of `party` at the animal's place who has the skill to milk it."""
    return next(
        (
            character
            for character in party
            if character["place"] == animal["place"] and get_skill_for_benefit(character, "milks")
        ),
        None,
    )


def milk_animal(context: MurdhamContext, animal: Character, party: list[Character]) -> None:
    """Give one perishable to the animal's milker in `party`, if there is one."""
    if milker := find_milker(animal, party):
        context.emit(AnimalMilked(who=milker.id, animal=animal.id, skill=SKILLS_BY_BENEFIT["milks"]))


def get_cooking_capacity(state: MurdhamState, character: Character) -> int:
    """Return how many perishables the cooking kits of `character` can convert to rations in one rest."""
    return RATIONS_PER_COOKING_KIT * state.get_optional_number(character, "cooking_kits")


def cook_perishables(context: MurdhamContext, character: Character) -> None:
    """Convert the perishables of `character` to rations, up to the capacity of their cooking kits."""
    perishables = character["perishables"]
    if perishables > 0 and (ration_count := min(perishables, get_cooking_capacity(context.state, character))) > 0:
        context.emit(RationsCooked(who=character.id, rations=ration_count))


def get_listeners(storyteller: Character, party: list[Character]) -> list[Character]:
    """Return the other living members of `party` at the storyteller's place who have spent an omen."""
    return [
        character
        for character in party
        if character is not storyteller
        and character["place"] == storyteller["place"]
        and get_lost_points(character, "omens")
        and not character["dead"]
    ]


def roll_storytelling_die(storyteller: Character, listener: Character, roll: RollFunction) -> int:
    """Return the face of the listener's d4, or of a d2 if `storyteller` carries an instrument."""
    return roll(listener, STORYTELLING_SKILL, 2 if has_gear_item(storyteller, "music instrument") else 4)


def resolve_storytelling(
    context: MurdhamContext, storyteller: Character, party: list[Character], roll: RollFunction
) -> None:
    """Restore an omen to each listener who rolls a 1. Dice are taken in the order of `party`."""
    listeners = get_listeners(storyteller, party)
    faces = {character.id: roll_storytelling_die(storyteller, character, roll) for character in listeners}
    for character in context.sort_in_roster_order(listeners):
        amount = int(faces[character.id] == 1)
        context.emit(
            TaleHeard(who=character.id, field="omens", amount=amount, teller=storyteller.id, skill=STORYTELLING_SKILL)
        )
