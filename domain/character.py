"""A character's sheet, and the lookup of characters by name or id."""

from typing import Any, Protocol

from .items import apply_count_changes, look_up_item
from .text import normalize_name

CharacterRef = int | str
"""A character: a name as typed, or the id (the number of their `add`) that an entry stores."""


def to_character_ids(refs: object) -> tuple[int, ...] | None:
    """Return the ids in `refs`, which is one id or a tuple of them. Return None for anything else, such as `party`."""
    if type(refs) is int:
        return (refs,)
    return refs if isinstance(refs, tuple) and refs and all(type(ref) is int for ref in refs) else None


class Character(dict[str, Any]):
    """A character's sheet: a dict of values by field name. Keys that begin with `_` are internal to the rules."""

    __slots__ = ()

    @property
    def id(self) -> int:
        """The number of the entry that added the character."""
        return self["_id"]  # type: ignore[no-any-return]

    @property
    def name(self) -> str:
        return self["name"]  # type: ignore[no-any-return]

    @property
    def source_id(self) -> str:
        """The character's ID in the source from which they were imported, or "" if they were not."""
        return self.get("_source_id", "")  # type: ignore[no-any-return]

    @property
    def imported_values(self) -> dict[str, Any]:
        """The name and the field values that the source had at the last import."""
        return self.get("_imported_values", {})  # type: ignore[no-any-return]

    def has_had_name(self, name: str) -> bool:
        """Return whether `name` is the character's current name or a former one."""
        return normalize_name(name) in map(normalize_name, (self.name, *self.get("_former_names", ())))

    def add_amount(self, field: str, amount: int) -> None:
        """Add `amount`, which may be negative, to the number `field`. No bounds are checked."""
        self[field] = self.get(field, 0) + amount

    def find_item(self, field: str, item: str) -> str | None:
        """Return the name of `item` as the list `field` stores it, or None if the list lacks it."""
        if not (items := self.get(field)):
            return None
        name, count = look_up_item(items, item)
        return name if count else None

    def count_item(self, field: str, item: str) -> int:
        """Return how many of `item` the list `field` holds."""
        return look_up_item(self.get(field, ()), item)[1]

    def change_item_counts(self, field: str, changes: dict[str, int]) -> None:
        """Add each count in `changes`, which may be negative, to that item of the list `field`."""
        self[field] = apply_count_changes(self.get(field, ()), changes)

    def add_missing_items(self, field: str, *items: str) -> None:
        """Add one of each of `items` that the list `field` does not already hold."""
        self.change_item_counts(
            field,
            dict.fromkeys(
                {normalize_name(item): item for item in items if not self.count_item(field, item)}.values(), 1
            ),
        )

    def remove_items(self, field: str, *items: str) -> None:
        """Remove each of `items` from the list `field`, whatever its count."""
        self.change_item_counts(field, {item: -self.count_item(field, item) for item in items})


class Roster(Protocol):
    """The part of `State` that fields and dice need."""

    def find_character(self, ref: CharacterRef) -> Character:
        """Return the character that `ref` identifies, or raise `Refusal`."""

    def get_name(self, ref: CharacterRef) -> str:
        """Return the current name of the character that `ref` identifies."""
