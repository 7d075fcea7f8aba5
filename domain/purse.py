"""The arithmetic of a game's coins: what a sheet's purse is worth, and how it makes change."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from .dice.whole_amounts import check_no_thousands_separator
from .errors import Refusal
from .patterns import compile_lazily
from .text import check_number_limit, format_list, format_quantity

_DECIMAL_PATTERN = compile_lazily(r"[0-9]{0,12}\.[0-9]{1,12}")

type CoinCounts = dict[str, int]


class Coin(NamedTuple):
    """A number field that is money. `worth` is in units of the game's smallest coin."""

    name: str
    worth: int
    is_given_as_change: bool = True


class Purse:
    """The coins of a game. Each method reads their counts from a `sheet`, where a negative count is a debt."""

    def __init__(self, coins: Iterable[Coin]) -> None:
        self.coins = {coin.name: coin for coin in sorted(coins, key=lambda coin: -coin.worth)}  # Largest first.

    def compute_total(self, sheet: Mapping[str, Any], name: str) -> int:
        """Return the worth of all the coins on `sheet`, as a whole number of the coin `name`, rounded down."""
        total = 0
        for coin_name, coin in self.coins.items():
            total += sheet.get(coin_name, 0) * coin.worth
        return total // self.coins[name].worth

    def can_pay(self, sheet: Mapping[str, Any], price: CoinCounts) -> bool:
        """Return whether the coins on `sheet` are worth at least `price`."""
        return sum((sheet.get(name, 0) - price.get(name, 0)) * coin.worth for name, coin in self.coins.items()) >= 0

    def count_obtainable(self, sheet: Mapping[str, Any], name: str) -> int:
        """Return how many of the coin `name` the other coins on `sheet` can be exchanged for."""
        return self.compute_total({other: max(0, sheet.get(other, 0)) for other in self.coins if other != name}, name)

    def plan_exchange(self, sheet: Mapping[str, Any], name: str, count: int) -> CoinCounts:
        """Return the signed changes to `sheet` that obtain `count` more of the coin `name` from its other coins.

        Smaller coins go first, from the largest down. Then the smallest coin that covers the rest is broken.
        `count` must be at most `count_obtainable`.
        """
        worth = self.coins[name].worth
        held = {
            coin: sheet[coin.name] for coin in self.coins.values() if coin.name != name and sheet.get(coin.name, 0) > 0
        }
        changes, owed = Counter({name: count}), count * worth

        def take_coins(coin: Coin, coin_count: int) -> None:
            nonlocal owed
            held[coin] -= coin_count
            changes[coin.name] -= coin_count
            owed -= coin_count * coin.worth

        for coin in held:
            if coin.worth <= worth:
                take_coins(coin, min(held[coin], owed // coin.worth))
        while owed > 0:
            ascending = [coin for coin in reversed(held) if held[coin]]
            coin = next((coin for coin in ascending if held[coin] * coin.worth >= owed), ascending[0])
            take_coins(coin, min(held[coin], -(-owed // coin.worth)))
        changes.update(self._count_change(-owed))
        return {coin_name: changes[coin_name] for coin_name in self.coins if changes[coin_name]}

    def _count_change(self, value: int, max_worth: int | None = None) -> CoinCounts:
        """Return `value` in coins that are given as change, largest first, with none worth more than `max_worth`."""
        counts = {}
        for coin in self.coins.values():
            if coin.is_given_as_change and coin.worth <= min(value, max_worth or value):
                counts[coin.name], value = divmod(value, coin.worth)
        return counts

    def parse_decimal(self, name: str, text: str) -> CoinCounts | None:
        """Return the coins that a decimal amount of the coin `name` stands for: 1.5 gp is 1 gp and 5 sp.

        Return None if `text` is not a decimal. Raise `Refusal` if no coins add up to it.
        """
        if not _DECIMAL_PATTERN.fullmatch(text):
            return None
        check_no_thousands_separator(text)
        worth = self.coins[name].worth
        whole_count, fraction = divmod(Fraction(text), 1)
        if (remainder := fraction * worth).denominator != 1:
            smallest = next(reversed(self.coins))
            raise Refusal(f"{text} {name} has a fraction of 1 {smallest}, which is the smallest coin.", "Round it.")
        smaller_coins = self._count_change(int(remainder), worth)
        return ({name: check_number_limit(whole_count)} if whole_count or not smaller_coins else {}) | smaller_coins

    def format_coins(self, counts: Mapping[str, Any]) -> str:
        """Return the coins in `counts` as an English list, such as "3 pp and 5 gp", or "" if there are none."""
        return format_list(format_quantity(counts[name], name) for name in self.coins if counts.get(name))
