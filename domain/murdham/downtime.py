"""Downtime: paid days in a town that restore all lost points and end temporary afflictions."""

from typing import override

from ..command import Command, Party
from ..effects.timers import apply_recharge_words
from ..errors import Refusal
from ..state import Character
from ..text import format_list
from .abilities import MurdhamContext, recover_points, require_no_one_down, sync_down_flag
from .afflictions import TEMPORARY_DURATIONS, end_afflictions
from .events import DowntimeTaken
from .places import require_town
from .provisions import compute_shortfalls, pay_for_service
from .rest import Rest
from .rest_resolution import resolve_pending_rests, resolve_rests, spoil_perishables
from .state import ABILITIES, WATCHES
from .turns import advance_clock, require_no_pending_choice
from .wages import pay_wages


def get_present_leaders(context: MurdhamContext) -> list[Character]:
    """Return the present characters who follow no one. Refuse if there are none."""
    if party := [character for character in context.get_actors(()) if not character["follows"]]:
        return party
    raise Refusal("Only followers are present.", "Name the characters in the command.")


class Downtime(Command):
    """Pay for days of recovery in town. Everyone else present rests once a day meanwhile."""

    verb = "downtime"
    example = "downtime Mira Tor"

    who: Party = ()

    @override
    def decide(self, context: MurdhamContext) -> None:
        require_no_one_down(context)
        resolve_pending_rests(context)
        party = context.get_actors(self.who) if self.who else get_present_leaders(context)
        days = context.rule("downtime_days")
        require_town(context, party, "Downtime")
        for character in context.state.get_present_characters():
            require_no_pending_choice(context, character)
        _require_downtime_funds(context, party)

        for character in party:
            pay_for_service(context, character, "downtime")
            context.emit(DowntimeTaken(who=character.id, days=days))
            apply_recharge_words(context, character, "rest", "downtime")
            for field in (*ABILITIES, "health", "mana", "omens"):
                recover_points(context, character, field, "downtime")
            sync_down_flag(context, character)
            spoil_perishables(context, character)
            end_afflictions(context, character, "downtime", TEMPORARY_DURATIONS)

        participant_ids = {character.id for character in party}
        for _ in range(days):
            others = [
                character for character in context.state.get_present_characters() if character.id not in participant_ids
            ]
            resolve_rests(context, Rest().create_plans(context, others))
            pay_wages(context)
        advance_clock(context, days * len(WATCHES))


def _require_downtime_funds(context: MurdhamContext, party: list[Character]) -> None:
    """Refuse if any payer cannot afford downtime for all the members of `party` whom they pay for."""
    if shortfalls := [
        f"{context.state.get_name(payer_id)} is {shortfall}ʂ short"
        for payer_id, shortfall in compute_shortfalls(context, party, ["downtime"]).items()
        if shortfall > 0
    ]:
        price = context.rule("downtime_price")
        context.refuse_unless_kept(
            f"Downtime costs {price}ʂ each, and {format_list(shortfalls)}.",
            "Give coins, or name only those who can pay.",
        )
