"""An `items` field that breaks a number down, such as levels by class. The list, `total` and `first` stay in step."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ..character import Character
from ..errors import Refusal
from ..fields import Field
from ..hints import CommandHint
from ..items import apply_count_changes, count_held_items, look_up_item, parse_items, unpack_item
from ..text import quote_name, split_sheet_items


def get_first_typed_item(text: str) -> str:
    """Return the name of the first item in `text`, such as `knight:5,bard:3`, or "". A stored list is sorted."""
    return next((name for piece in split_sheet_items(text) for name, count in parse_items(piece).items() if count), "")


class Breakdown(Struct, frozen=True):
    """The counts of the list `items` add up to the number `total`. The text `first` names its primary item."""

    items: str
    total: Field
    first: str

    def get_initial_values(self, sheet: Mapping[str, Any], has_given_total: bool) -> dict[str, Any]:
        """Return the values that a new or migrated `sheet` implies for the three fields, or raise `Refusal`."""
        items, first, total = sheet.get(self.items), sheet.get(self.first), sheet.get(self.total.name, 0)
        if not items:
            return {self.items: apply_count_changes((), {first: total})} if first else {}
        name, count = unpack_item(items[0])[0], count_held_items(items)
        if first and not look_up_item(items, first)[1]:
            raise Refusal(
                f"{self.first} is {first}, which is not in {self.items}.",
                f"Add it to {self.items}, or leave out {self.first}.",
            )
        if has_given_total and count == 1:
            items, count = apply_count_changes((), {name: total}), total
        elif has_given_total and count != total:
            raise Refusal(
                f"{self.items} adds up to {count}, and {self.total.name} is {total}.",
                f"Correct {self.items}, or leave out {self.total.name}.",
            )
        self.total.check_range(count)
        return {self.items: items, self.total.name: count, self.first: first or name}

    def get_implied_values(self, character: Character, changed_field: str, typed_text: str = "") -> dict[str, Any]:
        """Return the values that the change to `changed_field` of `character` implies for the other two fields.

        `typed_text` is the change's value. Raise `Refusal` if the list has several items and the change is ambiguous.
        """
        items, first = character.get(self.items, []), character.get(self.first)
        total = character.get(self.total.name, 0)
        has_first = bool(first and look_up_item(items, first)[1])
        if changed_field == self.items:
            if not items:
                return {self.first: None}
            self.total.check_range(count := count_held_items(items))
            if not has_first:
                name, typed_count = look_up_item(items, next(iter(split_sheet_items(typed_text)), "").partition(":")[0])
                first = name if typed_count else unpack_item(items[0])[0]
            return {self.total.name: count, self.first: first}
        if changed_field == self.first and not has_first:
            name = first or ""
        elif changed_field == self.total.name and (items or first) and count_held_items(items) != total:
            name = unpack_item(items[0])[0] if items else str(first)
        else:
            return {}
        if len(items) > 1:
            raise Refusal(
                f"{character.name} has several {self.items}, so {changed_field} follows from them.",
                CommandHint(f"adjust {quote_name(character.name)} {self.items}+NAME", "To change them"),
            )
        return {self.items: apply_count_changes((), {name: total}) if name else []}
