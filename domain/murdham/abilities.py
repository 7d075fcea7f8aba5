"""Ability rolls, recovery of lost points, and the `down` and `dead` flags."""

from collections.abc import Callable
from typing import Annotated, Any, override

from pydantic import BeforeValidator

from ..arguments import Choice
from ..command import Party
from ..decision_context import DecisionContext
from ..events import CharacterDied, CharacterRevived
from ..hints import CommandHint
from ..state import Character, format_names
from ..text import quote_name
from ..verbs.secrecy import SecretStateCommand
from .events import AbilityChecked, CharacterDowned, DownEnded, GroupChecked, Recovered
from .state import ABILITIES, MurdhamState, divide_rounding_up, is_down

type MurdhamContext = DecisionContext[MurdhamState]
type RollFunction = Callable[[Character, str, int], int]  # Takes the owner, purpose and sides, and returns the face.


def propagate_ability_change(context: MurdhamContext, character: Character, ability: str, amount: int) -> None:
    """If `ability` is STR, change `health` and `max_health` by `amount` too, to no less than 0."""
    if ability == "str":
        for field in ("max_health", "health"):
            context.emit_dependent_change(character, field, max(amount, -character[field]), "str")


def sync_dead_flag(context: MurdhamContext, character: Character) -> None:
    """Emit a death if an ability of `character` is 0, or a revival if none is and `die` did not cause the death."""
    zero_abilities = [ability for ability in ABILITIES if not character[ability]]
    if zero_abilities and not character["dead"]:
        context.emit(CharacterDied(who=character.id, ability=zero_abilities[0]))
    elif character["dead"] and not zero_abilities and "_slain" not in character:
        context.emit(CharacterRevived(who=character.id))


def sync_down_flag(context: MurdhamContext, character: Character) -> None:
    """Emit `CharacterDowned` or `DownEnded` if the `down` flag of `character` differs from `is_down`."""
    if (should_be_down := is_down(character)) != context.state.has_flag(character, "down"):
        context.emit(CharacterDowned(who=character.id) if should_be_down else DownEnded(who=character.id))


def require_no_one_down(context: MurdhamContext) -> None:
    """Refuse, unless forced, if a present character is down. Time cannot pass until they are healed or die."""
    state = context.state
    if down := [
        character
        for character in state.characters.values()
        if is_down(character) and not state.get_absence_reason(character)
    ]:
        name = quote_name(down[0].name)
        context.refuse_unless_forced(
            f"No time can pass with {format_names(down)} down, at 0 health.",
            CommandHint(f"adjust {name} health+1", "Either heal them"),
            CommandHint(f"die {name}", "Or record their death"),
        )


def get_lost_points(character: Character, field: str) -> int:
    """Return the difference between `field` and its maximum on the sheet of `character`."""
    return character["max_" + field] - character[field]  # type: ignore[no-any-return]


def recover_points(
    context: MurdhamContext, character: Character, field: str, cause: str, limit: int | None = None, skill: str = ""
) -> None:
    """Restore the lost points of `field`, up to `limit` if given. `cause` and `skill` are recorded in the event."""
    if amount := get_lost_points(character, field):
        amount = min(amount, limit or amount)
        context.emit(Recovered(who=character.id, field=field, amount=amount, cause=cause, skill=skill))
        propagate_ability_change(context, character, field, amount)


def is_groggy(character: Character) -> bool:
    """Return whether `character` is groggy, from a third watch awake or from the affliction of that name."""
    return bool(character["groggy"] or character.find_item("afflictions", "groggy"))


def _get_effective_score(character: Character, ability: str) -> tuple[int, bool]:
    """Return the score to roll against, and whether it was halved. AGI and WIT are halved for a groggy character."""
    halved = ability != "str" and is_groggy(character)
    return divide_rounding_up(character[ability], 2) if halved else character[ability], halved


def _build_check_fields(character: Character, ability: str, face: int) -> dict[str, Any]:
    """Return the fields of an `AbilityChecked` event for a d20 that shows `face`."""
    score, halved = _get_effective_score(character, ability)
    return {
        "who": character.id,
        "ability": ability,
        "score": score,
        "face": face,
        "passed": face <= score,
        "groggy": halved,
    }


def roll_ability(
    context: MurdhamContext, character: Character, ability: str, purpose: str, event_type: type[AbilityChecked]
) -> bool:
    """Roll a d20 for `purpose`, emit an `event_type`, and return whether the face is at most the `ability` score."""
    context.emit(event := event_type(**_build_check_fields(character, ability, context.roll(character, purpose, 20))))
    return event.passed


def _to_reference_tuple(value: object) -> object:
    """Wrap a single character id or name in a tuple. Return any other `value` unchanged."""
    return (value,) if isinstance(value, int | str) else value


class Check(SecretStateCommand):
    """Make an ability roll: one d20, which passes for a group if it would for any of them. It takes no watch."""

    verb = "check"
    example = "check Mira wit --dice 4"
    seat = "who"

    who: Annotated[Party, BeforeValidator(_to_reference_tuple)]
    ability: Annotated[str, Choice("ABILITY", ABILITIES)]

    @override
    def decide(self, context: MurdhamContext) -> None:
        group = context.get_actors(self.who)
        if len(group) == 1:
            roll_ability(context, group[0], self.ability, "ability roll", AbilityChecked)
        else:
            best = max(group, key=lambda character: _get_effective_score(character, self.ability)[0])
            outcome = _build_check_fields(best, self.ability, context.roll(group[0], "ability roll", 20))
            context.emit(GroupChecked(**outcome, group=tuple(character.id for character in group)))
