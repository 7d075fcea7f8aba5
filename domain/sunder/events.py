"""Sunder's events. Class names and field names are stored in journals, and must not change."""

from typing import override

from ..events import CharacterDied, CharacterEvent, Event, FieldEvent
from ..game_time import MINUTES_PER_HOUR
from ..text import normalize_name
from .state import CraftPiece, DeclaredAction, SunderState


class HoursPassed(Event):
    hours: int
    minutes: int = 0

    @override
    def apply(self, state: SunderState) -> None:
        state.hours += self.hours
        if self.minutes:
            hours, state.minutes = divmod(state.minutes + self.minutes, MINUTES_PER_HOUR)
            state.hours += hours


class RestOpened(Event):
    length: str  # short or long

    @override
    def apply(self, state: SunderState) -> None:
        state.rest = self.length


class RestJoined(CharacterEvent):
    @override
    def apply(self, state: SunderState) -> None:
        character = state.characters[self.who]
        character["_declared"], character["_forfeited"] = [], False


class TrainingFaded(CharacterEvent):
    knacks: tuple[str, ...]

    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who].remove_items("trained", *self.knacks)


class RestActionTaken(CharacterEvent):
    action: str
    subject: str = ""
    amount: int = 0
    into: tuple[str, ...] = ()
    result: str = ""
    alone: bool = False

    @override
    def apply(self, state: SunderState) -> None:
        declared: DeclaredAction = vars(self) | {"into": list(self.into)}  # type: ignore[assignment]
        character = state.characters[self.who]
        character["_declared"] = [*character["_declared"], declared]
        state.declared = [*state.declared, declared]


class MendingChosen(RestActionTaken):
    """A roll for Marks. Like a Rest Action it is applied when the rest ends, but it does not count as one."""


class RestForfeited(CharacterEvent):
    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who]["_forfeited"] = True


class RestEnded(Event):
    length: str
    hours: int
    interrupted: bool

    @override
    def apply(self, state: SunderState) -> None:
        state.hours += self.hours
        state.rest = ""
        state.declared = []
        for character in state.get_resting_characters():
            del character["_declared"], character["_forfeited"]


class BenefitsLost(CharacterEvent):
    actions: tuple[str, ...]


class StressCleared(FieldEvent):
    cause: str


class ResistancesRegained(FieldEvent):
    cause: str


class MarksRegained(FieldEvent):
    cause: str
    offered: int


class MarksRolled(CharacterEvent):
    potential: str
    faces: tuple[int, ...]


class ExhaustionEased(FieldEvent):
    pass


class BeatsEarned(FieldEvent):
    cause: str


class StressTaken(FieldEvent):
    """Stress from a Test. `amount` is 0 if the track was full, in which case Fallout is due."""


class DamageTaken(CharacterEvent):
    potential: str
    damage: int
    stress: int
    held: bool  # Whether the Stress fits on the track. If not, Fallout follows.

    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who].add_amount(f"{self.potential}.stress", self.stress if self.held else 0)


class FalloutSuffered(CharacterEvent):
    potential: str
    level: str
    marks: int
    condition: str
    moved_by: str = ""  # Proof or Bane, if either changed its level.

    @override
    def apply(self, state: SunderState) -> None:
        character = state.characters[self.who]
        character[f"{self.potential}.stress"] = 0
        character["marks"] -= self.marks
        if self.condition:
            character.add_missing_items("conditions", self.condition)


class MarksHalved(FieldEvent):
    """Marks lost because Exhaustion halves their maximum."""


class DiedOfExhaustion(CharacterDied):
    pass


class CurseHeld(CharacterEvent):
    """The `cursed` Condition prevented the character from recovering in a rest."""


class LevelGained(CharacterEvent):
    archetype: str
    level: int
    tier: int
    beats: int
    raised: str  # A Potential, or marks.
    knack: str
    perk: str
    gains: dict[str, int]

    @override
    def apply(self, state: SunderState) -> None:
        character = state.characters[self.who]
        character.update(
            {state.get_storage_key("level"): self.level, "tier": self.tier, "beats": character["beats"] - self.beats}
        )
        character["_raised"] = [*character.get("_raised", ()), [self.tier, self.raised]]
        character.setdefault(state.get_storage_key("archetypes"), [])
        character.add_missing_items(state.get_storage_key("archetypes"), self.archetype)
        character.add_missing_items("perks" if self.perk else "knacks", self.perk or self.knack)
        for field, amount in self.gains.items():
            character[field] += amount


class RepairFinished(CharacterEvent):
    item: str
    repaired: bool

    @override
    def apply(self, state: SunderState) -> None:
        if self.repaired:
            state.characters[self.who].remove_items("damaged", self.item)


class PieceWorked(CharacterEvent):
    item: str
    needs: int
    progress: int  # Added by this attempt.

    @override
    def apply(self, state: SunderState) -> None:
        previous_progress = (
            state.pieces[normalize_name(self.item)]["progress"] if normalize_name(self.item) in state.pieces else 0
        )
        piece = CraftPiece(name=self.item, needs=self.needs, progress=previous_progress + self.progress)
        state.pieces = state.pieces | {normalize_name(self.item): piece}


class ItemCrafted(CharacterEvent):
    item: str
    another: bool = False  # Whether the character already had this item.

    @override
    def apply(self, state: SunderState) -> None:
        state.pieces = {key: piece for key, piece in state.pieces.items() if key != normalize_name(self.item)}
        character = state.characters[self.who]
        if self.another or not character.count_item("gear", self.item):
            character.change_item_counts("gear", {self.item: 1})


class KnackTrained(CharacterEvent):
    knack: str

    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who].add_missing_items("trained", self.knack)


class ExperienceSpent(CharacterEvent):
    field: str  # perks or abilities
    name: str
    beats: int

    @override
    def apply(self, state: SunderState) -> None:
        character = state.characters[self.who]
        character["beats"] -= self.beats
        character.add_missing_items(self.field, self.name)


class PerkLapsed(CharacterEvent):
    name: str
    beats: int
    known: bool  # True if the character already has the Perk, and false if they cannot pay.


class WatchKept(CharacterEvent):
    pass


class FeatureUsed(CharacterEvent):
    feature: str


class TestRolled(CharacterEvent):
    __test__ = False  # Prevents collection by pytest.

    potential: str
    knacks: tuple[str, ...]
    advantage: bool
    d20: int
    pool: tuple[int, ...]
    kept: int | None
    first: str  # The result of the d20, before the pool is applied.
    result: str
    natural: bool


class FlavorAwarded(CharacterEvent):
    text: str
    giver: int | None

    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who]["flavor"] += 1


class CharacterFell(CharacterEvent):
    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who]["incapacitated"] = True


class CharacterRose(CharacterEvent):
    @override
    def apply(self, state: SunderState) -> None:
        state.characters[self.who]["incapacitated"] = False


EVENTS = (
    *(HoursPassed, RestOpened, RestJoined, TrainingFaded, RestActionTaken, MendingChosen, RestForfeited),
    *(RestEnded, BenefitsLost, StressCleared, ResistancesRegained, MarksRegained, MarksRolled, ExhaustionEased),
    *(RepairFinished, PieceWorked, ItemCrafted, KnackTrained, ExperienceSpent, PerkLapsed, WatchKept, FeatureUsed),
    *(TestRolled, BeatsEarned, StressTaken, FlavorAwarded, CharacterFell, CharacterRose),
    *(DamageTaken, FalloutSuffered, MarksHalved, DiedOfExhaustion, CurseHeld, LevelGained),
)
