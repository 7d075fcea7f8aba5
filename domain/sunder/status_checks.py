"""Status changes that follow from Marks, Stress, spent Resistances and Exhaustion."""

from ..decision_context import DecisionContext
from ..events import CharacterRevived
from ..state import Character
from .events import CharacterFell, CharacterRose, DiedOfExhaustion, MarksHalved, RestForfeited
from .state import DEADLY_EXHAUSTION, SunderState, compute_mark_limit, is_resting

type SunderContext = DecisionContext[SunderState]


def forfeit_short_rest(context: SunderContext, character: Character) -> None:
    """Forfeit any open Short Rest of `character`. Call it when they take Stress or spend a Resistance."""
    if context.state.rest == "short" and is_resting(character) and not character["_forfeited"]:
        context.emit(RestForfeited(who=character.id))


def sync_incapacitated_flag(context: SunderContext, character: Character) -> None:
    """Emit `CharacterFell` or `CharacterRose` so that `character` is incapacitated exactly when at 0 Marks."""
    if character["incapacitated"] != (not character["marks"]):
        context.emit(CharacterRose(who=character.id) if character["marks"] else CharacterFell(who=character.id))


def get_mark_limit(character: Character) -> int:
    """Return the maximum Marks of `character` at their current Exhaustion."""
    return compute_mark_limit(character["max_marks"], character["exhaustion"])


def apply_exhaustion_effects(context: SunderContext, character: Character) -> None:
    """Remove Marks above the limit, which Exhaustion 5 halves.

    Emit a death at Exhaustion 6, or a revival below it unless `die` caused the death.
    """
    if (excess := character["marks"] - get_mark_limit(character)) > 0:
        context.emit(MarksHalved(who=character.id, field="marks", amount=-excess))
    is_fatal, is_dead = character["exhaustion"] == DEADLY_EXHAUSTION, context.state.has_flag(character, "dead")
    if is_fatal and not is_dead:
        context.emit(DiedOfExhaustion(who=character.id, ability="exhaustion"))
    elif is_dead and not is_fatal and "_slain" not in character:
        context.emit(CharacterRevived(who=character.id))
