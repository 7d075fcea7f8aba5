"""List fields. An item is stored as its name, or as `[name, count]` if there are several. Lists are sorted by name.

A negative count is a debt, which a kept entry can leave. It counts as none held, and gains pay it off.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .errors import Refusal
from .patterns import compile_lazily
from .text import check_number_limit, clean_label, normalize_name, parse_integer, split_sheet_items, truncate_text

Item = str | list[Any]
ItemCounts = dict[str, int]

_COLON_COUNT_PATTERN = compile_lazily(r"(.*\S)\s*:\s*([-+]?[0-9]+(?:\.[0-9]+)?|[0-9]*[dD][0-9][-+*/0-9]*)", re.DOTALL)
_TIMES_COUNT_PATTERN = compile_lazily(r"(.*\S)\s*×([0-9]+)", re.DOTALL)


def unpack_item(item: Item) -> tuple[str, int]:
    """Return the name and the held count of a stored `item`, which is 0 for a debt."""
    return (item, 1) if isinstance(item, str) else (item[0], max(item[1], 0))


def unpack_balance(item: Item) -> tuple[str, int]:
    """Return the name and the signed count of a stored `item`, which is negative for a debt."""
    return (item, 1) if isinstance(item, str) else (item[0], item[1])


def get_held_counts(items: Iterable[Item]) -> ItemCounts:
    """Return the count of each of the stored `items` by name, without the debts."""
    return {name: count for name, count in map(unpack_balance, items) if count > 0}


def count_held_items(items: Iterable[Item]) -> int:
    """Return the sum of the held counts of the stored `items`."""
    return sum(unpack_item(item)[1] for item in items)


def _get_sort_key(item: Item) -> str:
    return normalize_name(item if isinstance(item, str) else item[0])


def _locate_item(items: Sequence[Item], name: str) -> tuple[int, str, int]:
    """Return the index or insertion index of `name` in `items`, its stored name, and its signed count (0 if absent)."""
    index = bisect_left(items, normalize_name(name), key=_get_sort_key)
    return (
        (index, *unpack_balance(items[index]))
        if index < len(items) and _get_sort_key(items[index]) == normalize_name(name)
        else (index, name, 0)
    )


def look_up_item(items: Sequence[Item], name: str) -> tuple[str, int]:
    """Return the stored name and the held count of `name` in `items`, or (`name`, 0) if it is absent."""
    _, stored_name, count = _locate_item(items, name)
    return stored_name, max(count, 0)


def list_inflections(name: str) -> list[str]:
    """Return the regular plural forms of the lowercase `name`, and the singular forms that it may be the plural of."""
    sibilant_endings = ("s", "x", "z", "ch", "sh", "o")
    forms = [f"{name}s", *([f"{name}es"] if name.endswith(sibilant_endings) else [])]
    if name.endswith("s") and not name.endswith("ss"):
        forms.append(name[:-1])
    if name.endswith("es") and name[:-2].endswith(sibilant_endings):
        forms.append(name[:-2])
    return forms


def look_up_inflected_item(items: Sequence[Item], name: str) -> tuple[str, int]:
    """Return the result of `look_up_item` for `name` or, if none is held, for its plural or singular form."""
    if (exact := look_up_item(items, name))[1]:
        return exact
    matches = (look_up_item(items, form) for form in list_inflections(normalize_name(name)))
    return next((match for match in matches if match[1]), exact)


def apply_count_changes(items: Sequence[Item], changes: Mapping[str, int]) -> list[Item]:
    """Return a copy of `items` with the signed counts in `changes` added. An item whose count is 0 is removed."""
    result = list(items)
    for name, change in changes.items():
        index, name, held_count = _locate_item(result, name)
        count = check_number_limit(held_count + change)
        result[index : index + bool(held_count)] = [] if count == 0 else [name if count == 1 else [name, count]]
    return result


def _parse_count(text: str) -> int:
    if (count := parse_integer(text)) is None:
        raise Refusal(f'"{truncate_text(text)}" is not a count of items. Type a whole number, as in torch:3.')
    return count


def parse_items(
    text: str, held_items: Sequence[Item] = (), parse_count: Callable[[str], int] = _parse_count
) -> ItemCounts:
    """Return the counts in `text`, such as `torch:3,dagger`, sorted by name. `parse_count` converts each count.

    A name in `held_items` is never split into a name and a count, even if it is `map 1:50`.
    """
    counts: ItemCounts = {}
    names_by_key: dict[str, str] = {}
    for piece in split_sheet_items(text):
        match = (
            None
            if look_up_item(held_items, piece)[1]
            else _COLON_COUNT_PATTERN.fullmatch(piece) or _TIMES_COUNT_PATTERN.fullmatch(piece)
        )
        name, count = clean_label(match[1] if match else piece, "item"), parse_count(match[2]) if match else 1
        if count < 0:
            raise Refusal(f'"{truncate_text(piece)}" has a negative count. Type it like torch:3.')
        name = names_by_key.setdefault(normalize_name(name), name)
        counts[name] = counts.get(name, 0) + count
    return {name: counts[name] for name in sorted(counts, key=normalize_name)}


def format_item_input(name: str, count: int) -> str:
    """Return an item as it is typed, such as `torch:3`. A count of 1 is omitted unless `name` ends like a count."""
    return f"{name}:{count}" if count != 1 or _COLON_COUNT_PATTERN.fullmatch(name) else name


def format_item_label(name: str, count: int) -> str:
    """Return an item as it is displayed, such as "torch ×3". A count of 1 is omitted."""
    return name if count == 1 else f"{name} ×{count}"


class CountedItemList(list[str]):
    """The value of an "items" field in a view. Its strings are like `torch:3`, and are displayed as "torch ×3"."""

    @classmethod
    def from_items(cls, items: Iterable[Item]) -> CountedItemList:
        """Return the view of the stored `items`."""
        return cls(
            item if isinstance(item, str) and ":" not in item else format_item_input(*unpack_balance(item))
            for item in items
        )


def parse_item_counts(displayed_items: Sequence[str]) -> ItemCounts:
    """Return the count of each item of a list in a view. It is always 1 unless that is a `CountedItemList`."""
    if not isinstance(displayed_items, CountedItemList):
        return dict.fromkeys(displayed_items, 1)
    matches = ((item, ":" in item and _COLON_COUNT_PATTERN.fullmatch(item)) for item in displayed_items)
    return dict((match[1], int(match[2])) if match else (item, 1) for item, match in matches)
