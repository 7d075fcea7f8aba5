"""What each Rest Action gives when the rest ends."""

from ..state import Character
from ..text import normalize_name
from . import events
from .rolls import award_beat_for_result
from .state import DeclaredAction, count_spent_resistances, get_potentials, is_cursed
from .status_checks import SunderContext, get_mark_limit, sync_incapacitated_flag

PROGRESS_BY_RESULT = {"mixed": 1, "success": 1, "crit": 2}
ON_CREDIT = "credit"  # The `result` of a kept `learn`, whose Perk is bought even if that leaves a debt.


def grant_action_benefit(context: SunderContext, action: DeclaredAction, preparing_together: bool) -> None:
    """Emit the effects of `action`. `preparing_together` is true if several characters prepare jointly."""
    character, subject = context.state.characters[action["who"]], action["subject"]
    match action["action"]:
        case "relief" | "recover" | "heal" | "mend" if is_cursed(character):
            pass
        case "relief":
            clear_stress(context, character, subject, "relief")
        case "recover":
            regain_resistances(
                context, character, action["into"] or get_potentials(character), action["amount"], "recover"
            )
        case "heal":
            regain_marks(context, character, character["tier"], "heal")
        case "mend":
            regain_marks(context, character, action["amount"], "long rest")
        case "repair":
            context.emit(
                events.RepairFinished(who=character.id, item=subject, repaired=action["result"] in PROGRESS_BY_RESULT)
            )
            award_beat_for_result(context, character, action["result"], "repair")
        case "craft":
            _apply_craft_progress(context, character, action)
            award_beat_for_result(context, character, action["result"], "craft")
        case "train":
            context.emit(events.KnackTrained(who=character.id, knack=subject))
        case "learn":
            _buy_perk(context, character, subject, action["amount"], action["result"] == ON_CREDIT)
        case "keep-watch":
            context.emit(events.WatchKept(who=character.id))
        case "prepare":
            beats = 2 if preparing_together and not action["alone"] else 1
            context.emit(events.BeatsEarned(who=character.id, field="beats", amount=beats, cause="prepare"))
        case "feature":
            context.emit(events.FeatureUsed(who=character.id, feature=subject))


def clear_stress(context: SunderContext, character: Character, potential: str, cause: str) -> None:
    """Set the Stress of `potential` to 0 for `character`, recording `cause`."""
    track = f"{potential}.stress"
    context.emit(events.StressCleared(who=character.id, field=track, amount=-character[track], cause=cause))


def regain_resistances(
    context: SunderContext, character: Character, target_potentials: list[str], remaining: int, cause: str
) -> None:
    """Distribute `remaining` Resistances over `target_potentials` in order. Any surplus is lost."""
    depleted_potentials = [
        potential for potential in dict.fromkeys(target_potentials) if count_spent_resistances(character, potential)
    ]
    for potential in depleted_potentials or target_potentials[:1]:  # If none is depleted, emit one event of 0.
        amount = min(remaining, count_spent_resistances(character, potential))
        context.emit(
            events.ResistancesRegained(who=character.id, field=f"{potential}.resistance", amount=amount, cause=cause)
        )
        if not (remaining := remaining - amount):
            break


def regain_marks(context: SunderContext, character: Character, limit: int, cause: str) -> None:
    """Restore up to `limit` Marks to `character`, within the maximum that their Exhaustion allows."""
    amount = max(0, min(limit, get_mark_limit(character) - character["marks"]))
    context.emit(events.MarksRegained(who=character.id, field="marks", amount=amount, cause=cause, offered=limit))
    sync_incapacitated_flag(context, character)


def _apply_craft_progress(context: SunderContext, character: Character, action: DeclaredAction) -> None:
    """Add the progress of `action` to its piece, and finish the piece if it is complete.

    The first attempt that is granted sets the required progress, even if it fails.
    """
    key = normalize_name(action["subject"])
    existing_piece = context.state.pieces.get(key)
    item, required_progress = (
        (existing_piece["name"], existing_piece["needs"]) if existing_piece else (action["subject"], action["amount"])
    )
    context.emit(
        events.PieceWorked(
            who=character.id, item=item, needs=required_progress, progress=PROGRESS_BY_RESULT.get(action["result"], 0)
        )
    )
    if context.state.pieces[key]["progress"] >= required_progress:
        context.emit(events.ItemCrafted(who=character.id, item=item, another=bool(character.count_item("gear", item))))


def _buy_perk(context: SunderContext, character: Character, perk: str, cost: int, is_on_credit: bool) -> None:
    """Buy `perk` for `cost` Beats, or emit `PerkLapsed` if `character` already has it or cannot pay.

    With `is_on_credit`, Beats that are lacking become a debt.
    """
    if (has_perk := bool(character.find_item("perks", perk))) or (
        max(character["beats"], 0) < cost and not is_on_credit
    ):
        context.emit(events.PerkLapsed(who=character.id, name=perk, beats=cost, known=has_perk))
    else:
        context.emit(events.ExperienceSpent(who=character.id, field="perks", name=perk, beats=cost))
