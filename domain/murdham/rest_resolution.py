"""The outcome of a rest. Everyone who rests in one watch is resolved together, in however many entries they began."""

from collections import defaultdict, deque
from collections.abc import Iterable

from ..effects.timers import apply_recharge_words
from ..state import Character
from .abilities import (
    MurdhamContext,
    RollFunction,
    get_lost_points,
    propagate_ability_change,
    recover_points,
    sync_dead_flag,
    sync_down_flag,
)
from .afflictions import end_afflictions
from .camp import cook_perishables, milk_animal, resolve_storytelling
from .events import AbilityLost, RationsSpoiled, RestTaken
from .provisions import ProvisionAllocator
from .skills import get_skill_for_benefit
from .state import ABILITIES, NEEDS, RestPlan
from .weather import NEED_BY_WEATHER, apply_cold_damage, resolve_sleep_exposure

type RestPlans = dict[int, RestPlan]
"""Plans by character id, in the order in which the characters take dice."""


def resolve_pending_rests(context: MurdhamContext) -> None:
    """Resolve every rest that was begun earlier in this watch."""
    resolve_rests(context, context.state.get_pending_rests())


def resolve_rests(context: MurdhamContext, plans: RestPlans) -> None:
    """Emit the provisions, recovery, losses, storytelling and cold damage of the characters in `plans`."""
    if not plans:
        return
    state = context.state
    dice_order = [state.characters[character_id] for character_id in plans]
    party = context.sort_in_roster_order(dice_order)
    for animal_id in dict.fromkeys(animal_id for plan in plans.values() for animal_id in plan["milk"]):
        if animal_id in plans:
            milk_animal(context, state.characters[animal_id], party)

    provisions = ProvisionAllocator(context, plans)
    provisions.allocate_provisions(party)
    unmet_needs = provisions.unmet_needs
    sleepless_ids: set[int] = set()
    if state.weather != "clear":
        sleepers = [
            character
            for character in party
            if "sleep" not in unmet_needs[character.id].union(plans[character.id]["skipped"])
        ]
        sleepless_ids = resolve_sleep_exposure(context, sleepers, party)
    for character in party:
        needs, is_sleepless = unmet_needs[character.id], character.id in sleepless_ids
        is_thirsty_in_heat = "drink" in needs and state.get_effective_weather(character) == "hot"
        weather = state.weather if is_thirsty_in_heat or is_sleepless else ""
        _resolve_rest(context, character, plans[character.id], needs | {"sleep"} if is_sleepless else needs, weather)

    roll = _create_roll_function(context, plans)
    for character in party:
        if plans[character.id]["performs"]:
            resolve_storytelling(context, character, dice_order, roll)
    apply_cold_damage(context, dice_order, roll)


def _create_roll_function(context: MurdhamContext, plans: RestPlans) -> RollFunction:
    """Return a function that uses the dice stored in `plans` first, and then those of the current entry."""
    stored_faces: dict[tuple[int, str, int], deque[int]] = defaultdict(deque)
    for character_id, plan in plans.items():
        for purpose, sides, face in plan["dice"]:
            stored_faces[character_id, purpose, sides].append(face)

    def roll_die(character: Character, purpose: str, sides: int) -> int:
        faces = stored_faces.get((character.id, purpose, sides))
        return faces.popleft() if faces else context.roll(character, purpose, sides)

    return roll_die


def _resolve_rest(
    context: MurdhamContext, character: Character, plan: RestPlan, unavailable_needs: set[str], weather: str
) -> None:
    """Emit the recovery and losses of one rest. `weather` is the weather that caused an unmet need, or ""."""
    skipped = tuple(plan["skipped"])
    unmet = tuple([need for need in NEEDS if need in unavailable_needs or need in skipped])
    skill = get_skill_for_benefit(character, "recovers from a bad rest") if unmet else ""
    context.emit(RestTaken(who=character.id, unmet=unmet, skipped=skipped, weather=weather, skill=skill))
    apply_recharge_words(context, character, "rest")
    cook_perishables(context, character)
    if skill or not unmet:
        _restore_ability_point(context, character, plan["restore"], skill)
        _restore_reserves(context, character, skill)
    if unmet:
        _apply_ability_losses(context, character, unmet, weather)
        if context.rule("partial_rest") and not skill:
            _restore_reserves(context, character)
    sync_down_flag(context, character)
    if not character["dead"] and (omen_skill := get_skill_for_benefit(character, "regains an omen")):
        recover_points(context, character, "omens", "rest", limit=1, skill=omen_skill)
    spoil_perishables(context, character)
    end_afflictions(context, character, "rest", ("rest",))


def _restore_ability_point(context: MurdhamContext, character: Character, preferred: str, skill: str) -> None:
    """Restore a point of `preferred` if it has a loss, otherwise of the first ability with the largest loss."""
    lost_points = {ability: lost for ability in ABILITIES if (lost := get_lost_points(character, ability))}
    if lost_points:
        ability = preferred if preferred in lost_points else max(lost_points, key=lost_points.__getitem__)
        recover_points(context, character, ability, "rest", limit=1, skill=skill)


def _restore_reserves(context: MurdhamContext, character: Character, skill: str = "") -> None:
    """Restore all health and one mana to `character`."""
    recover_points(context, character, "health", "rest", skill=skill)
    recover_points(context, character, "mana", "rest", limit=1, skill=skill)


def _apply_ability_losses(context: MurdhamContext, character: Character, unmet: Iterable[str], weather: str) -> None:
    """Remove one ability point for each need in `unmet`, and emit a death if an ability reaches 0."""
    for need in unmet:
        cause = weather if NEED_BY_WEATHER.get(weather) == need else ""
        context.emit(AbilityLost(who=character.id, field=NEEDS[need], amount=-1, need=need, weather=cause))
        propagate_ability_change(context, character, NEEDS[need], -1)
    sync_dead_flag(context, character)


def spoil_perishables(context: MurdhamContext, character: Character) -> None:
    """Remove all perishables from `character`, unless the house rule `spoil` is off."""
    if character["perishables"] > 0 and context.rule("spoil"):
        context.emit(RationsSpoiled(who=character.id, perishables=character["perishables"]))
