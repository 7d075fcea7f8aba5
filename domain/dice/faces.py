"""The source of an entry's faces: its recorded dice, physical dice that were typed, or a random roller."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..character import CharacterRef, Roster
from ..errors import Refusal
from ..text import format_count, format_list

MAX_DICE_PER_ENTRY = 10_000

FATE = 0
"""The `sides` of a Fate die, whose faces are -1, 0 and 1."""
COIN = -1
"""The `sides` of a coin, whose faces are 0 for tails and 1 for heads."""
NAMED_DICE = {"d?": None, "dF": FATE, "coin": COIN}
_NAMES = {sides: name for name, sides in NAMED_DICE.items()}

Faces = tuple[int | tuple[CharacterRef, tuple[int, ...]], ...]
"""Physical dice: `(5, 7)` in the order needed, or `(("Mira", (5, 7)), ("Tor", (2,)))`."""

Roller = Callable[[int, int], int]
"""Returns an integer between its two arguments, inclusive, like `random.randint`."""


class Die(NamedTuple):
    """One die of an entry. `who` is its owner's id, or None for the GM's. `typed` marks a physical die."""

    who: int | None
    purpose: str
    sides: int
    face: int
    typed: bool


def group_by_owner(dice: Sequence[Die]) -> dict[int | None, list[Die]]:
    """Return `dice` grouped by owner id. Dice with no owner come first, under None."""
    owned: dict[int | None, list[Die]] = defaultdict(list)
    for die in sorted(dice, key=lambda die: die.who is not None):
        owned[die.who].append(die)
    return owned


def to_typed_faces(dice: Sequence[Die]) -> Faces:
    """Return the `--dice` value for `dice`. With several owners it is grouped by owner, so edits shift no faces."""
    owned = {owner_id: tuple(die.face for die in own) for owner_id, own in group_by_owner(dice).items()}
    if len(owned) == 1:
        return tuple(die.face for die in dice)
    return (*owned.get(None, ()), *((owner_id, faces) for owner_id, faces in owned.items() if owner_id))


def resolve_face_owners(typed: Faces, roster: Roster) -> Faces:
    """Return `typed` with each character's name replaced by their id in `roster`."""
    return tuple(item if isinstance(item, int) else (roster.find_character(item[0]).id, item[1]) for item in typed)


def format_die_name(sides: int | None) -> str:
    """Return the name of a die with `sides` sides, such as d6, dF or coin."""
    return _NAMES.get(sides) or f"d{sides}"


def get_face_range(sides: int) -> tuple[int, int]:
    """Return the lowest and the highest face of a die with `sides` sides."""
    return (1, sides) if sides > 0 else (-1, 1) if sides == FATE else (0, 1)


class InvalidDiceError(Refusal):
    """The dice of an entry are invalid: an impossible face, too many or too few."""


class MissingDiceError(InvalidDiceError):
    """Too few faces were typed, and there is no roller. `missing` lists the dice that are still needed."""

    def __init__(self, cause: str, missing: Sequence[Die] = (), labels: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.missing = tuple(missing)  # Their faces mean nothing.
        self.labels = tuple(labels)  # Such as "Tor's d6 (foraging)", for each.


class DiceSource:
    """Supplies the dice of one entry: from `recorded`, then from `typed` faces, then from `roller`.

    A recorded die is matched by owner, purpose and size, so a correction never gives its face to someone else.
    """

    def __init__(
        self, roster: Roster, typed: Faces = (), recorded: Sequence[Die] = (), roller: Roller | None = None
    ) -> None:
        self.used: list[Die] = []
        self._roster = roster
        self._roller = roller
        self.missing: list[Die] = []
        self._recorded: dict[tuple[int | None, str, int], list[Die]] = {}
        self._typed: dict[int | None, deque[int]] = {}  # None: for whoever is next.
        self._used_typed: list[Die] = []
        for die in recorded:
            self._recorded.setdefault(die[:3], []).append(die)
        for item in typed:
            if isinstance(item, int):
                self._typed.setdefault(None, deque()).append(item)
            else:
                self._typed.setdefault(roster.find_character(item[0]).id, deque()).extend(item[1])

    def roll(self, owner_id: int | None, purpose: str, sides: int) -> int:
        """Return the face of the next die with `sides` sides that character `owner_id` rolls for `purpose`."""
        recorded = self._recorded.get((owner_id, purpose, sides))
        die = recorded.pop(0) if recorded else self._create_die(owner_id, purpose, sides)
        self.used.append(die)
        return die.face

    def _create_die(self, owner_id: int | None, purpose: str, sides: int) -> Die:
        """Return a typed, rolled or placeholder die. Only these are limited, so that older entries stay valid."""
        if len(self.used) >= MAX_DICE_PER_ENTRY:
            raise InvalidDiceError(
                f"That is past the limit of {MAX_DICE_PER_ENTRY:,} dice in one entry. Split it into several."
            )
        low, high = get_face_range(sides)
        if typed := self._typed.get(owner_id) or self._typed.get(None):
            die = Die(owner_id, purpose, sides, typed.popleft(), True)
            if not low <= die.face <= high:
                total = " Give what each die shows, and not a total." if die.face > high else ""
                raise InvalidDiceError(
                    f"{die.face} is not a face of {self._describe_dice([die])}. It shows {low} to {high}.{total}"
                )
            self._used_typed.append(die)
        elif self._roller:
            die = Die(owner_id, purpose, sides, self._roller(low, high), False)
        else:
            # A placeholder face that triggers no further roll lets the rules continue and find every missing die.
            die = Die(owner_id, purpose, sides, 2 if sides > 2 else 1, True)
            self.missing.append(die)
        return die

    def get_unused_dice(self) -> tuple[Die, ...]:
        """Return the recorded dice that the rules did not ask for."""
        return tuple([die for dice in self._recorded.values() for die in dice])

    def check_none_missing(self) -> None:
        """Raise `MissingDiceError` if any die was a placeholder."""
        if self.missing:
            needed = self._used_typed + self.missing
            count = format_count(len(needed), "die", "dice")
            labels = [self._describe_dice([die]) for die in self.missing]
            raise MissingDiceError(
                f"Too few dice. It needs {count}: {self._describe_dice(needed)}.", self.missing, labels
            )

    def has_unused_typed_faces(self) -> bool:
        """Return whether any typed face has not been used yet."""
        return any(self._typed.values())

    def check_all_used(self) -> None:
        """Raise `InvalidDiceError` if any typed face was not used."""
        if self._typed and self.has_unused_typed_faces():
            unused = [str(face) for faces in self._typed.values() for face in faces]
            needs = f"only {self._describe_dice(self._used_typed)}" if self._used_typed else "none"
            raise InvalidDiceError(f"Too many dice. It needs {needs}: leave out {format_list(unused)}.")

    def _describe_dice(self, dice: list[Die]) -> str:
        counts: dict[tuple[int | None, str, int], int] = defaultdict(int)
        for die in dice:
            counts[die[:3]] += 1
        return format_list(self._describe_group(*key, count) for key, count in counts.items())

    def _describe_group(self, owner_id: int | None, purpose: str, sides: int, count: int) -> str:
        owner = f"{self._roster.get_name(owner_id)}'s " if owner_id else "the "
        return f"{owner}{count if count > 1 else ''}{format_die_name(sides)} ({purpose})"
