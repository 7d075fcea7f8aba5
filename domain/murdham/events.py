"""Murdham's events. Class names and field names are stored in journals, and must not change."""

from typing import override

from ..events import CharacterEvent, Event, FieldEvent
from ..state import Character
from ..text import normalize_name
from .state import MurdhamState, Region


class ClockMoved(Event):
    watches: int

    @override
    def apply(self, state: MurdhamState) -> None:
        state.watches += self.watches


class WatchSpent(CharacterEvent):
    activity: str

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        character["awake"] += 1
        character["_acted"] = state.watches
        character["in_downtime"] = False


class GrewGroggy(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["groggy"] = True


class PlaceDescribed(Event):
    name: str
    town: bool
    barren: bool
    water: bool
    critters: bool
    terrain: str

    @override
    def apply(self, state: MurdhamState) -> None:
        region: Region = vars(self)  # type: ignore[assignment]
        state.places = state.places | {normalize_name(self.name): region}


class PlaceReached(CharacterEvent):
    place: str

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["place"] = self.place


class SpringLeft(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        del state.characters[self.who]["_spring"]


class WeatherChanged(Event):
    weather: str

    @override
    def apply(self, state: MurdhamState) -> None:
        state.weather = self.weather


class ShelterFound(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["_shelter"] = True


class ShelterLeft(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        del state.characters[self.who]["_shelter"]


class ColdSuffered(FieldEvent):
    damage: int  # The rolled damage, which may exceed the health lost.


class SkinsFilled(CharacterEvent):
    skins: int

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["water"] += self.skins


class SpringFound(SkinsFilled):
    @override
    def apply(self, state: MurdhamState) -> None:
        super().apply(state)
        state.characters[self.who]["_spring"] = True


class AbilityChecked(CharacterEvent):
    ability: str
    score: int  # Already halved if `groggy`.
    face: int
    passed: bool
    groggy: bool


class PreyTracked(AbilityChecked):
    pass


class ShelterSought(AbilityChecked):
    pass


class WaySought(AbilityChecked):
    pass


class GroupChecked(AbilityChecked):
    """One ability roll for the character ids in `group`. `who` is the member with the highest score."""

    group: tuple[int, ...]

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, *(character_id for character_id in self.group if character_id != self.who))


class RollSpared(CharacterEvent):
    purpose: str  # tracking or guiding
    cause: str  # A skill, or a kit.


class CoinsHustled(FieldEvent):
    pass


class ForageRolled(CharacterEvent):
    face: int | None  # None if this resolves an earlier choice.
    result: str
    perishables: int
    lacking: str  # The missing requirement, if the result yields nothing.
    skill: str = ""  # The skill that increased the yield.
    again_by: str = ""  # The skill that gave this second roll.

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        character["perishables"] += self.perishables
        if self.face is None and not character.pop("_second_choice", False):
            del character["_choice"]


class ChoiceLeftOpen(CharacterEvent):
    place: str
    again_by: str = ""

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        if "_choice" in character:
            character["_second_choice"] = True
        character["_choice"] = self.place


class CarcassButchered(CharacterEvent):
    beast: str
    strength: int
    perishables: int
    skill: str = ""

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["perishables"] += self.perishables


class BillPaid(CharacterEvent):
    payer: int
    service: str  # meal, lodging, downtime or training
    coins: int
    skill: str = ""  # The payer's skill that lowered the price.

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, self.payer)

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.payer]["coins"] -= self.coins


class WagePaid(CharacterEvent):
    payer: int
    coins: int
    unpaid: int

    @override
    def people(self) -> tuple[int, ...]:
        return (self.payer, self.who)

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.payer]["coins"] -= self.coins
        state.characters[self.who].add_amount(state.get_storage_key("owed"), self.unpaid)


class SupplyEvent(CharacterEvent):
    """Character `who` uses a supply or skill of character `giver`. The two ids may be equal."""

    giver: int

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, self.giver)


class MealEaten(SupplyEvent):
    food: str  # perishables or rations

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.giver][self.food] -= 1


class WaterDrunk(SupplyEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.giver]["water"] -= 1


class KitPitched(SupplyEvent):
    pass


class WeatherKeptOff(SupplyEvent):
    weather: str
    skill: str


class AnimalMilked(CharacterEvent):
    animal: int
    skill: str

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, self.animal)

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["perishables"] += 1


class RationsCooked(CharacterEvent):
    rations: int

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        character["perishables"] -= self.rations
        character["rations"] += self.rations


class TaleHeard(FieldEvent):
    teller: int
    skill: str

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, self.teller)


class LivedOffTheLand(CharacterEvent):
    source: str  # spring or grazing


def _mark_rested(state: MurdhamState, character: Character) -> None:
    character["awake"] = 0
    character["groggy"] = character["in_downtime"] = False
    character["_acted"] = state.watches


class RestBegun(CharacterEvent):
    """A character spends the watch on a rest, which stays pending until `RestTaken`. The fields are a `RestPlan`'s."""

    skipped: list[str]
    restore: str
    camp: bool
    share: bool
    performs: bool
    milk: list[int]
    prepaid: list[str]

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        _mark_rested(state, character)
        character["_rest_plan"] = {name: value for name, value in vars(self).items() if name != "who"} | {"dice": []}
        character["_rest_watch"] = state.watches


class RestDieRolled(CharacterEvent):
    """A die for a pending rest, rolled in advance so that the entry that ends the watch does not need it."""

    purpose: str
    sides: int
    face: int

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        if plan := character.get("_rest_plan"):
            character["_rest_plan"] = plan | {"dice": [*plan["dice"], [self.purpose, self.sides, self.face]]}


class RestTaken(CharacterEvent):
    unmet: tuple[str, ...]  # A subset of eat, drink and sleep.
    skipped: tuple[str, ...]
    weather: str = ""  # The weather that caused an unmet need.
    skill: str = ""  # The skill that allows recovery despite unmet needs.

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        _mark_rested(state, character)
        character.pop("_spring", None)
        if character.pop("_rest_plan", None):
            del character["_rest_watch"]


class AbilityLost(FieldEvent):
    need: str
    weather: str = ""


class Recovered(FieldEvent):
    cause: str  # rest or downtime
    skill: str = ""


class RationsSpoiled(CharacterEvent):
    perishables: int

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["perishables"] -= self.perishables


class CharacterDowned(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who][state.get_storage_key("down")] = True


class DownEnded(CharacterEvent):
    """The character is no longer down, because they were healed or died."""

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who][state.get_storage_key("down")] = False


class DowntimeTaken(CharacterEvent):
    days: int

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who].update(awake=0, groggy=False, in_downtime=True)


class AfflictionEnded(CharacterEvent):
    affliction: str
    cause: str  # cure, watch, rest or downtime

    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who].remove_items("afflictions", self.affliction)


class AfflictionGained(CharacterEvent):
    affliction: str
    until: str

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        character.remove_items("afflictions", self.affliction)
        character.add_missing_items("afflictions", self.affliction)
        durations = {
            key: until for key, until in character.get("_until", {}).items() if character.find_item("afflictions", key)
        }
        character["_until"] = durations | {normalize_name(self.affliction): self.until}


class AdvancementGranted(CharacterEvent):
    @override
    def apply(self, state: MurdhamState) -> None:
        state.characters[self.who]["advancements"] += 1


class AdvancementSpent(CharacterEvent):
    way: str  # skill, raise, omen or mana
    skill: str
    because: str
    gains: dict[str, int]

    @override
    def apply(self, state: MurdhamState) -> None:
        character = state.characters[self.who]
        character["advancements"] -= 1
        if self.skill:
            character.add_missing_items("skills", self.skill)
        for field, amount in self.gains.items():
            character[field] += amount


EVENTS = (
    *(ClockMoved, WatchSpent, GrewGroggy, PlaceDescribed, PlaceReached, SpringLeft, SkinsFilled, SpringFound),
    *(AbilityChecked, PreyTracked, ForageRolled, ChoiceLeftOpen, CarcassButchered),
    *(BillPaid, MealEaten, WaterDrunk, KitPitched, LivedOffTheLand),
    *(RestBegun, RestDieRolled, RestTaken, AbilityLost, Recovered, RationsSpoiled),
    *(DowntimeTaken, AfflictionEnded, AfflictionGained, AdvancementGranted, AdvancementSpent),
    *(WeatherChanged, ShelterSought, ShelterFound, ShelterLeft, WeatherKeptOff, ColdSuffered),
    *(GroupChecked, WaySought, RollSpared, CoinsHustled, WagePaid),
    *(AnimalMilked, RationsCooked, TaleHeard, CharacterDowned, DownEnded),
)
