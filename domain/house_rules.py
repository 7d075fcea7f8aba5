"""House rules: the settings of a campaign that the `rule` command changes."""

from typing import NamedTuple

from .limits import MAX_NUMBER


class HouseRule(NamedTuple):
    """The declaration of a house rule: its `default`, and its inclusive range from `low` to `high`."""

    default: int  # A bool for a yes-or-no rule.
    low: int = 0
    high: int = MAX_NUMBER


SHARED_HOUSE_RULES = {"typed_dice": HouseRule(True)}
"""The house rules of every game. `typed_dice=no` forbids `--dice` in a player's seat."""
