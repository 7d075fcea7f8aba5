"""The effect of each modifier (`kh3`, `!`, `ro1`, `min2`, `cs>=5`) on the results of a dice term or a pool."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from ..errors import Refusal
from .tree import Modifier, Number

ROLLING_MODIFIERS = ("r", "rr", "ro", "x", "xo", "!", "!!", "!p")
COMPOUNDING_MODIFIERS = ("!!", "!p")
COUNTING_MODIFIERS = ("cs", "cf", "df", "sf", "ms", "f", "")
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("", "=", "=="), operator.eq),
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class PoolItem(Struct):
    """The result of one die, or of one formula of a pool."""

    value: Number
    face_indexes: range  # Into the list of all faces that the formula rolled.
    is_kept: bool = True
    score: Number | None = None  # Added to the total in place of `value`, such as 1 for a success.


class PoolResult(Struct):
    """The results that modifiers work on."""

    items: list[PoolItem]
    highest_face: int = 0  # The face that explodes by default.
    roll_item: Callable[[], PoolItem] | None = None  # Rolls one more die of the same size.
    compute_margin: Callable[[Number], Number] | None = None

    def get_kept_items(self) -> list[PoolItem]:
        """Return the items that no modifier has dropped."""
        return [item for item in self.items if item.is_kept]

    def compute_total(self) -> Number:
        """Return the sum of the kept items' scores or values, as a margin if `ms` was applied."""
        total = sum(item.value if item.score is None else item.score for item in self.get_kept_items())
        return self.compute_margin(total) if self.compute_margin else total


def matches_condition(modifier: Modifier, value: Number, default_number: int) -> bool:
    """Return whether `value` satisfies the comparison of `modifier`, against `default_number` if it has no number."""
    return COMPARISONS[modifier.comparison](value, default_number if modifier.number is None else modifier.number)


def apply_modifier(modifier: Modifier, pool: PoolResult) -> None:
    """Change the items of `pool` as `modifier` requires."""
    _EFFECTS[modifier.name](modifier, pool)


def _select_items(modifier: Modifier, pool: PoolResult, keep: bool, highest: bool) -> None:
    ranked = sorted(pool.get_kept_items(), key=lambda item: item.value, reverse=highest)
    count = 1 if modifier.number is None else modifier.number
    if not keep and count > len(ranked):  # More likely a missing +, as in 2d6d8.
        raise Refusal(f"That drops {count} dice of {len(ranked)}. To add dice, put a + between them.")
    for item in ranked[count:] if keep else ranked[:count]:
        item.is_kept = False


def _roll_extra_dice(modifier: Modifier, pool: PoolResult, replace: bool, recursive: bool) -> None:
    """Reroll (`replace`) or explode the matching dice, in order. With `recursive`, new dice are tested too."""
    assert pool.roll_item
    queue, extra_count = pool.get_kept_items(), 0
    for item in queue:  # The queue grows; the limit on a formula's dice ends the loop.
        if extra_count != modifier.limit and matches_condition(
            modifier, item.value, 1 if replace else pool.highest_face
        ):
            extra_count += 1
            item.is_kept = not replace
            pool.items.append(pool.roll_item())
            queue += pool.items[-1:] if recursive else []


def _clamp_values(modifier: Modifier, pool: PoolResult, clamp: Callable[[Number, int], Number]) -> None:
    for item in pool.get_kept_items():
        item.value = clamp(item.value, modifier.number or 0)


def _count_successes(modifier: Modifier, pool: PoolResult, parity: int | None = None) -> None:
    for item in pool.get_kept_items():
        item.score = int(matches_condition(modifier, item.value, 0) if parity is None else item.value % 2 == parity)


def _deduct_failures(modifier: Modifier, pool: PoolResult) -> None:
    """Lower the score of each failure. If `modifier` has no number, a failure is any die that was not a success."""
    for item in pool.get_kept_items():
        if item.score is None and (modifier.name == "f" or modifier.number is None):
            raise Refusal("Failures are taken from successes, so count those first, as in 5d10>=8f1.")
        if item.score == 0 if modifier.number is None else matches_condition(modifier, item.value, 0):
            item.score = {"df": -1, "sf": -item.value, "f": (item.score or 0) - 1}[modifier.name]


def _set_margin(modifier: Modifier, pool: PoolResult) -> None:
    target = modifier.number or 0
    pool.compute_margin = lambda total: target - total if "<" in modifier.comparison else total - target


_EFFECTS: dict[str, Callable[[Modifier, PoolResult], None]] = {
    **dict.fromkeys(("k", "kh"), partial(_select_items, keep=True, highest=True)),
    "kl": partial(_select_items, keep=True, highest=False),
    **dict.fromkeys(("d", "dl"), partial(_select_items, keep=False, highest=False)),
    "dh": partial(_select_items, keep=False, highest=True),
    **dict.fromkeys(("r", "ro"), partial(_roll_extra_dice, replace=True, recursive=False)),
    "rr": partial(_roll_extra_dice, replace=True, recursive=True),
    **dict.fromkeys(("x", "!"), partial(_roll_extra_dice, replace=False, recursive=True)),
    "xo": partial(_roll_extra_dice, replace=False, recursive=False),
    "min": partial(_clamp_values, clamp=max),
    "max": partial(_clamp_values, clamp=min),
    **dict.fromkeys(("cs", "cf", ""), _count_successes),
    "even": partial(_count_successes, parity=0),
    "odd": partial(_count_successes, parity=1),
    **dict.fromkeys(("df", "sf", "f"), _deduct_failures),
    "ms": _set_margin,
    # Sorting changes no total, and a die compounds while it is rolled.
    **dict.fromkeys(("s", "sa", "sd", *COMPOUNDING_MODIFIERS), lambda modifier, pool: None),
}
