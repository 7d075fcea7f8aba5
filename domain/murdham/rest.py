"""The `rest` command: validates its options, then resolves the rests or stores them as pending."""

from functools import partial
from typing import Annotated, Any, override

import msgspec

from ..arguments import ChoicesByCharacter, ChoicesByName, Flag, Name, Names
from ..command import GM_ONLY, Party
from ..errors import Refusal, UsageError
from ..hints import SyntaxHint
from ..state import Character, CharacterRef
from ..stored_arguments import MigratedCommand
from ..verbs.roster import Alone
from .abilities import MurdhamContext, get_lost_points
from .camp import STORYTELLING_SKILL, find_milker, get_listeners, roll_storytelling_die
from .events import RestBegun, RestDieRolled
from .provisions import ProvisionAllocator, get_solvent_payer_ids
from .rest_resolution import RestPlans, resolve_rests
from .skills import SKILLS_BY_BENEFIT, get_skill_for_benefit
from .state import ABILITIES, NEEDS
from .turns import close_watch_if_complete, require_no_pending_choice, select_watch_actors
from .weather import is_freezing, roll_cold_damage


class Rest(MigratedCommand):
    """Spend a watch resting: at an inn for those in town who can pay, or else in camp."""

    verb = "rest"
    example = "rest --restore Mira:wit"
    seat = "who"

    who: Party = ()
    restore: Annotated[
        ChoicesByCharacter, ChoicesByName("--restore NAME:ABILITY", ABILITIES, "Which lost point returns.")
    ] = ()
    skip: Annotated[ChoicesByCharacter, ChoicesByName("--skip NAME:NEEDS", [*NEEDS], "Go without, on purpose.")] = ()
    camp: Annotated[bool, Flag("--camp", "Buy nothing, even in town.")] = False
    no_share: Annotated[bool, Flag("--no-share", "Each uses only their own gear.")] = False
    milk: Annotated[
        tuple[CharacterRef, ...], Names("--milk ANIMAL", "A perishable from each. Needs the skill farming.")
    ] = ()
    perform: Annotated[
        CharacterRef | None, Name("--perform NAME", "A chance of an omen for the others. Needs storytelling.")
    ] = None
    alone: Alone = False
    now: Annotated[bool, Flag("--now", "End the rest at once, without those who have yet to act."), GM_ONLY] = False

    @override
    def get_legacy_defaults(self) -> dict[str, Any]:
        """Return `now=True` for a rest of named characters, which before format 3 was resolved immediately."""
        return {"now": True} if self.who else {}

    @override
    def decide(self, context: MurdhamContext) -> None:
        plans = self.create_plans(context, select_watch_actors(context, self.who, self.alone, is_rest=True))
        if self.now or all(character.id in plans for character in context.state.get_pending_actors()):
            resolve_rests(context, plans | context.state.get_pending_rests())
            close_watch_if_complete(context)
        else:
            _begin_rests(context, plans)
            _roll_dice_in_advance(context, plans)

    def create_plans(self, context: MurdhamContext, party: list[Character]) -> RestPlans:
        """Validate this command's options, and return them as one plan for each member of `party`."""
        for character in party:
            require_no_pending_choice(context, character)
        skips = _group_by_character(context, party, self.skip)
        restores = _group_by_character(context, party, self.restore)
        if restores and any(len(abilities) > 1 for abilities in restores.values()):
            raise UsageError(
                "A rest restores one point. Name one ability each.",
                SyntaxHint("Example: --restore Mira:wit"),
                argument="restore",
            )
        camp, share = self.camp, not self.no_share
        plans: RestPlans = {
            character.id: {
                "skipped": [],
                "restore": "",
                "camp": camp,
                "share": share,
                "performs": False,
                "milk": [],
                "prepaid": [],
                "dice": [],
            }
            for character in party
        }
        for character_id, needs in skips.items():
            plans[character_id]["skipped"] = [need for need in NEEDS if need in needs]
        for character_id, abilities in restores.items():
            plans[character_id]["restore"] = min(abilities, default="")
        for ref in self.milk:
            animal = _get_milked_animal(context, party, ref)
            plans[next(character for character in party if character["place"] == animal["place"]).id]["milk"].append(
                animal.id
            )
        if self.perform is not None:
            plans[_get_storyteller(context, party, self.perform).id]["performs"] = True
        return plans


def _begin_rests(context: MurdhamContext, plans: RestPlans) -> None:
    """Store `plans` as pending. Pay an inn immediately if the payer can afford it for everyone who may rest."""
    state = context.state
    unpaid = [
        state.characters[character_id]
        for character_id, plan in state.get_pending_rests().items()
        if not plan["prepaid"]
    ]
    solvent_payer_ids = get_solvent_payer_ids(context, [*unpaid, *state.get_pending_actors()])
    provisions = ProvisionAllocator(context, plans)
    for character_id, plan in plans.items():
        character = state.characters[character_id]
        if provisions.uses_inn(character) and state.get_payer(character).id in solvent_payer_ids:
            plan["prepaid"] = provisions.pay_in_full(character)
        context.emit(msgspec.convert({"who": character_id, **plan}, RestBegun))


def _roll_dice_in_advance(context: MurdhamContext, new_plans: RestPlans) -> None:
    """Roll the storytelling and cold dice that `new_plans` call for, and store them with the pending rests."""
    state = context.state
    plans = new_plans | state.get_pending_rests()
    party = [state.characters[character_id] for character_id in plans]
    roll = partial(_roll_and_store_die, context)
    for storyteller in (character for character in party if plans[character.id]["performs"]):
        for character in get_listeners(storyteller, party):
            regained_omens = int(bool(get_skill_for_benefit(character, "regains an omen")))
            if (storyteller.id in new_plans or character.id in new_plans) and get_lost_points(
                character, "omens"
            ) > regained_omens:
                roll_storytelling_die(storyteller, character, roll)
    for character in party:
        if character.id in new_plans and is_freezing(state, character):
            roll_cold_damage(context, character, roll)


def _roll_and_store_die(context: MurdhamContext, character: Character, purpose: str, sides: int) -> int:
    face = context.roll(character, purpose, sides)
    context.emit(RestDieRolled(who=character.id, purpose=purpose, sides=sides, face=face))
    return face


def _get_milked_animal(context: MurdhamContext, party: list[Character], ref: CharacterRef) -> Character:
    """Return the animal `ref`. It and its milker must be in `party`, or have a pending rest in a camp of `party`."""
    places = {character["place"] for character in party}
    pending = [context.state.characters[character_id] for character_id in context.state.get_pending_rests()]
    campers = [*party, *(character for character in pending if character["place"] in places)]
    animal = _get_party_member(context, campers, ref)
    if not animal["animal"]:
        raise Refusal(f"{animal.name} is not an animal. After --milk, name the one that is milked.")
    if not find_milker(animal, campers):
        raise Refusal(
            f"No one who rests with {animal.name} has the skill {SKILLS_BY_BENEFIT['milks']}. Leave out --milk."
        )
    return animal


def _get_storyteller(context: MurdhamContext, party: list[Character], ref: CharacterRef) -> Character:
    """Return the storyteller `ref`, who must be in `party` and the only one to perform in their camp."""
    storyteller = _get_party_member(context, party, ref)
    if not get_skill_for_benefit(storyteller, "performs"):
        raise Refusal(f"{storyteller.name} lacks the skill {STORYTELLING_SKILL}. Leave out --perform.")
    for character_id, plan in context.state.get_pending_rests().items():
        if plan["performs"] and (other := context.state.characters[character_id])["place"] == storyteller["place"]:
            raise Refusal(f"{other.name} already performs in this camp. Leave out --perform.")
    return storyteller


def _get_party_member(context: MurdhamContext, party: list[Character], ref: CharacterRef) -> Character:
    """Return the character `ref`. Refuse if they are not in `party`."""
    character = context.state.find_character(ref)
    if any(character is member for member in party):
        return character
    if character.id in context.state.get_pending_rests():
        raise Refusal(f"{character.name} has already begun to rest. Leave out their option.")
    raise Refusal(f"{character.name} is not in this rest. Name them in it, or leave out their option.")


def _group_by_character(
    context: MurdhamContext, party: list[Character], option_values: ChoicesByCharacter
) -> dict[int, set[str]]:
    """Return the choices in `option_values` by character id. Each character must be in `party`."""
    choices: dict[int, set[str]] = {}
    for ref, items in option_values:
        choices.setdefault(_get_party_member(context, party, ref).id, set()).update(items)
    return choices
