"""Followers' wages, which are paid at the end of each day."""

from .abilities import MurdhamContext
from .events import WagePaid


def pay_wages(context: MurdhamContext) -> None:
    """Pay each present follower's wage from their leader's coins, and record any unpaid amount as owed."""
    for character in context.state.get_present_characters():
        if character["follows"] and (wage := context.state.get_optional_number(character, "wage")):
            leader = context.state.get_payer(character)
            paid = min(wage, max(leader["coins"], 0))
            context.emit(WagePaid(who=character.id, payer=leader.id, coins=paid, unpaid=wage - paid))
