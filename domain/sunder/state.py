"""The Sunder sheet, clock and open rest."""

from math import ceil
from typing import Any, TypedDict, override

from ..errors import Refusal
from ..fields import Field
from ..game_time import HOURS, MINUTES_PER_HOUR, TimeScale
from ..state import Character, State

POTENTIALS = ("might", "finesse", "nerve", "seep", "instinct", "wit", "heart", "tether")
HEALING_POTENTIALS = ("nerve", "heart")
LIST_FIELDS = (
    "knacks",
    "weapons",
    "perks",
    "abilities",
    "gear",
    "damaged",
    "trained",
    "rest_actions",
    "conditions",
)
FIRST_HOUR = 8
LEVELS_PER_TIER, MAX_LEVEL = 4, 20
HALVING_EXHAUSTION, DEADLY_EXHAUSTION = 5, 6


def get_tier_for_level(level: int) -> int:
    return ceil(level / LEVELS_PER_TIER)


def get_first_level_of_tier(character: Character) -> int:
    """Return the lowest level in the Tier of `character`."""
    return max(0, LEVELS_PER_TIER * (int(character["tier"]) - 1) + 1)


def compute_mark_limit(max_marks: int, exhaustion: int) -> int:
    """Return `max_marks`, halved and rounded up if `exhaustion` is at least `HALVING_EXHAUSTION`."""
    return ceil(max_marks / 2) if exhaustion >= HALVING_EXHAUSTION else max_marks


FIELDS = (
    *(
        field
        for potential in POTENTIALS
        for field in (
            Field(potential, optional=True),
            Field(f"{potential}.die", "die", optional=True),
            Field(f"{potential}.resistance", maximum_field=potential, spent=True, optional=True),
            Field(f"{potential}.stress", optional=True),
        )
    ),
    Field("marks", maximum_field="max_marks"),
    Field("max_marks"),
    Field("incapacitated", "flag", read_only_hint="It follows marks."),
    Field("tier", high=5),
    Field("level", high=MAX_LEVEL, optional=True, can_be_shadowed=True, default_factory=get_first_level_of_tier),
    Field("archetypes", "list", optional=True, can_be_shadowed=True),
    Field("beats", spent=True),
    Field("flavor", spent=True, goods=True),
    Field("exhaustion", high=DEADLY_EXHAUSTION),
    *(Field(name, "items", goods=True) if name == "gear" else Field(name, "list") for name in LIST_FIELDS),
)


class DeclaredAction(TypedDict):
    """A Rest Action or a `mend` that is applied when the rest ends."""

    who: int
    action: str
    subject: str  # The Potential, item, Knack, Perk or feature.
    amount: int  # The roll, the reserved Beats, or the required crafting progress.
    into: list[str]
    result: str  # The result of the action's Test.
    alone: bool


class CraftPiece(TypedDict):
    """An unfinished crafted item. It is complete when `progress` reaches `needs`."""

    name: str
    needs: int
    progress: int


class SunderState(State):
    """The state of a Sunder campaign, which adds the clock, the open rest and the unfinished pieces.

    A character in the open rest has the internal keys `_declared` (their actions so far) and `_forfeited`. The key
    `_raised` lists each Tier and Potential that a level has raised.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hours = FIRST_HOUR  # Hours since the midnight before the campaign began.
        self.rest = ""  # "short" or "long" while one is open.
        self.declared: list[DeclaredAction] = []
        self.pieces: dict[str, CraftPiece] = {}

    @override
    def get_clock(self) -> dict[str, Any]:
        days, hour = divmod(self.hours, 24)
        return {"day": days + 1, "hour": hour, **({"minute": self.minutes} if self.minutes else {})}

    @override
    def get_time_scale(self) -> TimeScale:
        return HOURS

    @override
    def get_current_time(self) -> int:
        return self.hours * MINUTES_PER_HOUR + self.minutes

    def get_resting_characters(self) -> list[Character]:
        return [character for character in self.characters.values() if is_resting(character)]


def is_resting(character: Character) -> bool:
    return "_declared" in character


def get_declared_actions(character: Character, action: str = "") -> list[DeclaredAction]:
    """Return the actions of `character` in the open rest with the verb `action`, or by default all but `mend`."""
    return [
        declaration
        for declaration in character.get("_declared", ())
        if (declaration["action"] == action if action else declaration["action"] != "mend")
    ]


def is_cursed(character: Character) -> bool:
    return bool(character.find_item("conditions", "cursed"))


def get_potentials(character: Character) -> list[str]:
    """Return the names of the Potentials on the sheet of `character`."""
    return [potential for potential in POTENTIALS if potential in character]


def require_potential(character: Character, potential: str) -> str:
    """Return `potential`. Refuse if it is not on the sheet of `character`."""
    if potential not in character:
        raise Refusal(
            f"{character.name} has no {potential} on their sheet. Use one of: {', '.join(get_potentials(character))}"
        )
    return potential


def count_spent_resistances(character: Character, potential: str) -> int:
    return character[potential] - character[f"{potential}.resistance"]  # type: ignore[no-any-return]
