"""A number that counts dice of several sizes. The largest are spent first, and regained first."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from ..fields import Field
from ..items import unpack_item
from ..state import Character


class DicePool(Struct, frozen=True):
    """The number `field`, which has one die for each count in the list `items`. `get_size` gives an item's die size.

    A sheet stores the spent dice by size. Any difference from the value of `field` is assigned to the largest dice.
    """

    field: Field
    items: str
    get_size: Callable[[Character, str], int]

    @property
    def spent_key(self) -> str:
        """The sheet key of the spent dice, which are [size, count] pairs."""
        return f"_spent.{self.field.name}"

    def _count_dice(self, character: Character) -> tuple[Counter[int], Counter[int]]:
        """Return all the dice of `character`, and those that are left, by size."""
        totals = Counter[int]()
        items = character.get(self.items) or [["", character.get(self.field.maximum_field, self.field.high)]]
        for name, count in map(unpack_item, items):
            totals[self.get_size(character, name)] += count
        remaining = totals - Counter(dict(character.get(self.spent_key) or ()))
        surplus = remaining.total() - character.get(self.field.name, 0)
        for size in sorted(totals, reverse=True):
            removed_count = max(remaining[size] - totals[size], min(surplus, remaining[size]))
            remaining[size] -= removed_count
            surplus -= removed_count
        return totals, remaining

    def get_next_size(self, character: Character) -> int:
        """Return the size of the largest die that `character` has left, or 0 if there is none."""
        if len(items := character.get(self.items, ())) > 1:
            return max(+self._count_dice(character)[1], default=0)
        name = unpack_item(items[0])[0] if items else ""
        return self.get_size(character, name) if character.get(self.field.name) else 0

    def list_spent_dice(self, character: Character) -> list[list[int]]:
        """Return the value of `spent_key` that agrees with the current sheet of `character`."""
        totals, remaining = self._count_dice(character)
        return [[size, count] for size, count in sorted((totals - remaining).items())]

    def format_sizes(self, character: Character) -> str:
        """Return the die of `character`, as "d8". If there are several sizes, return what is left: "1d10 + 3d6"."""
        totals, remaining = self._count_dice(character)
        sizes = sorted(totals, reverse=True)
        return " + ".join(f"{remaining[size] if len(sizes) > 1 else ''}d{size}" for size in sizes)
