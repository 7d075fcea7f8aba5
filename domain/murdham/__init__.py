"""Unofficial support for Murdham, by Azure Orangutan: watches, weather, rest, foraging, downtime and advancement."""

from .abilities import Check
from .advancement import Advance, Grant
from .afflictions import Afflict, Cure
from .downtime import Downtime
from .forage import Butcher, Choose, Forage
from .places import Go, Refill
from .rest import Rest
from .ruleset import Murdham
from .watch import Watch
from .weather import Weather

RULESET = Murdham(
    *(Watch, Rest, Forage, Choose, Butcher, Check, Go, Refill, Weather),
    *(Afflict, Cure, Downtime, Grant, Advance),
)

__all__ = [
    "RULESET",
    "Advance",
    "Afflict",
    "Butcher",
    "Check",
    "Choose",
    "Cure",
    "Downtime",
    "Forage",
    "Go",
    "Grant",
    "Refill",
    "Rest",
    "Watch",
    "Weather",
]
