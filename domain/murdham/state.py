"""The Murdham sheet, clock and map."""

from typing import Any, TypedDict, override

from ..fields import Field
from ..game_time import TimeScale
from ..items import get_held_counts
from ..state import Character, State
from ..text import normalize_name

ABILITIES = ("str", "agi", "wit")
NEEDS = {"eat": "str", "drink": "agi", "sleep": "wit"}  # The ability that each unmet need lowers.
WATCHES = ("morning", "afternoon", "night")
TIME_SCALE = TimeScale(WATCHES)
WEATHERS = ("clear", "rain", "snow", "hot", "cold")
MAX_SCORE = 15
MAX_ANIMAL_SCORE = 19
MAX_MANA = MAX_OMENS = MAX_SKILLS = 6
GOODS = ("coins", "rations", "perishables", "camping_kits", "fishing_kits", "trapping_kits", "waterskins")


def is_down(character: Character) -> bool:
    """Return whether `character` is alive with 0 health."""
    return bool(character["str"] and not character["health"] and not character["dead"])  # A stash has no STR.


FIELDS = (
    *(Field(ability, high=MAX_ANIMAL_SCORE, maximum_field=f"max_{ability}") for ability in ABILITIES),
    *(Field(f"max_{ability}", high=MAX_ANIMAL_SCORE) for ability in ABILITIES),
    Field("health", maximum_field="max_health"),
    Field("max_health"),
    Field("mana", high=MAX_MANA, maximum_field="max_mana", spent=True),
    Field("max_mana", high=MAX_MANA),
    Field("omens", high=MAX_OMENS, maximum_field="max_omens", spent=True),
    Field("max_omens", high=MAX_OMENS),
    *(Field(goods, spent=True, goods=True) for goods in GOODS),
    Field("cooking_kits", spent=True, goods=True, optional=True, can_be_shadowed=True),
    Field("water", maximum_field="waterskins", spent=True, goods=True),
    Field("skills", "list"),
    Field("afflictions", "list"),
    Field("gear", "items", goods=True),
    Field("advancements", spent=True),
    Field("animal", "flag"),
    Field("habitat", "list"),
    Field("follows", "person"),
    Field("wage", optional=True, can_be_shadowed=True, charges_leader=True),
    Field("owed", spent=True, optional=True, can_be_shadowed=True),
    Field("place", "text", read_only_hint="Use go.", changed_by=("go",)),
    Field("awake", read_only_hint="It counts watch actions since the last rest."),
    Field("groggy", "flag", read_only_hint="It comes with a third watch awake, and goes with a rest."),
    Field("in_downtime", "flag", read_only_hint="Use downtime.", changed_by=("downtime",)),
    Field(
        "down", "flag", optional=True, can_be_shadowed=True, read_only_hint="Adjust health.", default_factory=is_down
    ),
    Field("dead", "flag", read_only_hint="Use die.", changed_by=("die",)),
)


class Region(TypedDict):
    name: str
    town: bool
    barren: bool
    water: bool
    critters: bool
    terrain: str


WILDS = Region(name="the wilds", town=False, barren=False, water=True, critters=True, terrain="")


class RestPlan(TypedDict):
    """One character's options for a rest. It is stored in the state while the rest is pending."""

    skipped: list[str]  # Needs, in the order of NEEDS.
    restore: str  # The preferred ability, or empty.
    camp: bool
    share: bool
    performs: bool
    milk: list[int]  # Animal ids.
    prepaid: list[str]  # Needs that an inn has met already.
    dice: list[list[Any]]  # The purpose, sides and face of each die that was rolled in advance.


class MurdhamState(State):
    """The state of a Murdham campaign, which adds the clock, the known places and the weather.

    A character may have these internal keys:

    - `_acted`: the watch of their last action.
    - `_choice`: the place of a pending forage choice. `_second_choice` is set if two are pending.
    - `_spring` and `_shelter`: set while they are at a spring or in a shelter.
    - `_until`: the duration of each temporary affliction.
    - `_rest_plan` and `_rest_watch`: a pending rest, and the watch in which it began.
    """

    weather = "clear"

    def __init__(self) -> None:
        super().__init__()
        self.watches = 0  # Watches elapsed since the campaign began.
        self.places = {WILDS["name"]: WILDS}

    @override
    def get_clock(self) -> dict[str, Any]:
        days, watch = divmod(self.watches, len(WATCHES))
        return {"day": days + 1, "watch": WATCHES[watch]}

    @override
    def get_time_scale(self) -> TimeScale:
        return TIME_SCALE

    @override
    def get_current_time(self) -> int:
        return self.watches

    def get_region(self, character: Character) -> Region:
        return self.places[normalize_name(character["place"])]

    def get_effective_weather(self, character: Character) -> str:
        """Return the weather that affects `character`: always "clear" for an animal or in a town."""
        if self.weather == "clear" or character["animal"] or self.get_region(character)["town"]:
            return "clear"
        return self.weather

    def get_optional_number(self, character: Character, field: str) -> int:
        """Return the built-in numeric `field` of `character`, or 0 if it has never been set."""
        return int(character.get(self.get_storage_key(field), 0))

    def has_acted(self, character: Character) -> bool:
        """Return whether `character` has taken an action in the current watch."""
        return character.get("_acted") == self.watches

    def get_pending_actors(self) -> list[Character]:
        """Return the present characters who have not acted in the current watch."""
        return [character for character in self.get_present_characters() if not self.has_acted(character)]

    def get_pending_rests(self) -> dict[int, RestPlan]:
        """Return the plans, by character id, of the living characters whose rest in this watch is unresolved."""
        return {
            character_id: character["_rest_plan"]
            for character_id, character in self.characters.items()
            if character.get("_rest_watch") == self.watches and not character["dead"]
        }

    def get_payer(self, character: Character) -> Character:
        """Return who pays for `character`: their leader, even if absent, or else `character`."""
        return self.characters[character["follows"]] if character["follows"] else character

    def can_graze(self, character: Character) -> bool:
        """Return whether `character` is an animal that finds its own food and water at its current place."""
        if not character["animal"] or (region := self.get_region(character))["town"]:
            return False
        return bool(character.find_item("habitat", region["terrain"])) if character["habitat"] else not region["barren"]


def count_empty_skins(character: Character) -> int:
    """Return how many of the waterskins of `character` hold no water."""
    return max(character["waterskins"], 0) - character["water"]  # type: ignore[no-any-return]


def normalize_item_name(item: str) -> str:
    """Return `item` normalized and without any parenthetical: "Warm clothes (furs)" gives "warm clothes"."""
    return normalize_name(item.partition("(")[0])


def has_gear_item(character: Character, item: str) -> bool:
    """Return whether the gear of `character` includes `item`, ignoring case, counts and parentheticals."""
    return any(normalize_item_name(name) == item for name in get_held_counts(character["gear"]))


def divide_rounding_up(dividend: int, divisor: int) -> int:
    """Return `dividend / divisor` rounded up, as Murdham rounds every division."""
    return -(-dividend // divisor)
