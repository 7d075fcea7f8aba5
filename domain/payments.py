"""Making change in a character's purse. Every payment, by a verb or by a rule file's step, is prepared here."""

from typing import Any, override

from .decision_context import DecisionContext
from .events import CharacterEvent, Event
from .purse import CoinCounts, Purse
from .state import Character, State


class CoinsExchanged(CharacterEvent):
    """A character exchanged coins for others of the same worth. `counts` has the signed change to each coin."""

    counts: dict[str, int]

    @override
    def apply(self, state: State) -> None:
        for name, count in self.counts.items():
            state.characters[self.who].add_amount(name, count)


PAYMENT_EVENTS: tuple[type[Event], ...] = (CoinsExchanged,)


def find_purse(context: DecisionContext[Any], field_name: str) -> Purse | None:
    """Return the game's purse if the field `field_name` is one of its coins, and otherwise None."""
    rulebook = context.ruleset.rulebook
    return rulebook.purse if rulebook and field_name in rulebook.purse.coins else None


def parse_coin_decimal(context: DecisionContext[Any], field_name: str, text: str) -> CoinCounts | None:
    """Return the coins that `text` stands for if it is a decimal and `field_name` is a coin, and otherwise None."""
    return purse.parse_decimal(field_name, text) if "." in text and (purse := find_purse(context, field_name)) else None


def check_sufficient_funds(context: DecisionContext[Any], character: Character, price: CoinCounts, verb: str) -> None:
    """Refuse, unless the entry is kept, if the purse of `character` is worth less than `price`, which they `verb`."""
    purse = find_purse(context, next(iter(price)))
    if purse and any(price.values()) and not purse.can_pay(character, price):
        holdings = purse.format_coins(character)
        balance = (
            "is in debt" if not purse.can_pay(character, {}) else f"has only {holdings}" if holdings else "has no money"
        )
        context.refuse_unless_kept(f"{character.name} {balance}, so cannot {verb} {purse.format_coins(price)}.")


def prepare_payment(context: DecisionContext[Any], character: Character, name: str, count: int, verb: str) -> None:
    """Exchange the other coins of `character` until they hold `count` of the coin `name`, or raise `Refusal`.

    A kept entry exchanges all that it can, so that the payment leaves the smallest debt.
    Do nothing if the field `name` is not a coin. `verb` is for the error message.
    """
    if count > 0 and (purse := find_purse(context, name)):
        check_sufficient_funds(context, character, {name: count}, verb)
        _obtain_coins(context, purse, character, name, count)


def settle_debts(context: DecisionContext[Any], character: Character, gained_field: str) -> None:
    """If `gained_field` is a coin, pay off each coin of `character` that is below 0 with their other coins."""
    if purse := find_purse(context, gained_field):
        for name in purse.coins:
            _obtain_coins(context, purse, character, name, 0)


def _obtain_coins(context: DecisionContext[Any], purse: Purse, character: Character, name: str, target: int) -> None:
    """Emit the exchange that brings the coin `name` of `character` up to `target`, or as near as their purse allows."""
    shortfall = target - character.get(name, 0)
    if shortfall > 0 and (count := min(shortfall, purse.count_obtainable(character, name))):
        context.emit(CoinsExchanged(who=character.id, counts=purse.plan_exchange(character, name, count)))
