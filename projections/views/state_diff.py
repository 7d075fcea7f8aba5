"""The difference between two sheets or two states, as data and as text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from operator import is_not, ne
from typing import Any, NotRequired, TypedDict

from campaign_journal.domain.fields import Field, format_value
from campaign_journal.domain.items import format_item_label, parse_item_counts
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import format_list

from ..wording import Wording
from .sheets import PARTY_NAME

MAX_UNTRIMMED_LIST_LENGTH = 100


class FieldChange(TypedDict):
    """The value of one `field` before and after a change. `name` is the character's, or `PARTY_NAME`."""

    name: str
    field: str
    before: Any
    after: Any
    remark: NotRequired[str]


class StateDiff(TypedDict):
    """The net difference between two states. `joined` and `gone` name the characters added and removed."""

    clock: dict[str, dict[str, Any]]  # Has the keys "before" and "after".
    joined: list[str]
    gone: list[str]
    changes: list[FieldChange]


def diff_character(
    wording: Wording, old_state: State, old_character: Character, new_state: State, new_character: Character
) -> list[FieldChange]:
    """Return the fields that differ between `old_character` and `new_character`, in sheet order.

    A change to a shared field is reported once, under `PARTY_NAME`, with the first character that is not a stash.
    """
    changes: list[FieldChange] = []
    ruleset = wording.ruleset
    fields = {
        name: field
        for name in find_changed_keys(old_character, new_character)
        if (field := ruleset.find_field(new_state, name) or ruleset.find_field(old_state, name))
    }
    if len(fields) > 1:
        names = ruleset.get_fields(old_state)
        if not fields.keys() <= names.keys():
            names = names | ruleset.get_fields(new_state)
        fields = {name: fields[name] for name in filter(fields.__contains__, names)}
    for name, field in fields.items():
        old_field = field if old_state is new_state else ruleset.find_field(old_state, name) or field
        old_value, new_value = get_values_to_compare(
            old_field, old_state, old_character, field, new_state, new_character
        )
        if old_value != new_value:
            if not field.shared:
                changes.append({"name": new_character.name, "field": name, "before": old_value, "after": new_value})
            elif new_character.id == next(
                (
                    character_id
                    for character_id, character in new_state.characters.items()
                    if not new_state.has_flag(character, "stash")
                ),
                0,
            ):
                changes.append({"name": PARTY_NAME, "field": name, "before": old_value, "after": new_value})
    return changes


def find_changed_keys(old: dict[str, Any], new: dict[str, Any]) -> set[str]:
    """Return the keys whose values differ between `old` and `new`. A missing key has the value None."""
    if [*old] == [*new]:
        return find_replaced_keys(old, new)
    return {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}


def find_replaced_keys(old: dict[str, Any], new: dict[str, Any]) -> set[str]:
    """Return the result of `find_changed_keys` for dicts that have the same keys in the same order."""
    # Most values are the same objects.
    return {key for key in compress(new, map(is_not, old.values(), new.values(), strict=True)) if old[key] != new[key]}


def get_values_to_compare(
    old_field: Field,
    old_state: State,
    old_character: Character,
    new_field: Field,
    new_state: State,
    new_character: Character,
) -> tuple[Any, Any]:
    """Return the displayed values of a field on `old_character` and on `new_character`.

    A list longer than `MAX_UNTRIMMED_LIST_LENGTH` is trimmed to the range that differs, so that the log does not repeat
    the whole list for each change.
    """
    lists = old_character.get(old_field.name), new_character.get(new_field.name)
    if (
        isinstance(lists[0], list)
        and isinstance(lists[1], list)
        and max(len(lists[0]), len(lists[1])) > MAX_UNTRIMMED_LIST_LENGTH
    ):
        prefix_length, suffix_length = measure_common_affixes(lists[0], lists[1])
        old_character, new_character = (
            Character({new_field.name: items[prefix_length : len(items) - suffix_length]})
            for items in (lists[0], lists[1])
        )
    return old_field.get_display_value(old_character, old_state), new_field.get_display_value(new_character, new_state)


def measure_common_affixes(first: Sequence[object], second: Sequence[object]) -> tuple[int, int]:
    """Return the lengths of the common prefix of `first` and `second`, and of the common suffix of the remainder."""
    prefix_length = measure_common_prefix(first, second)
    return prefix_length, measure_common_prefix(first[prefix_length:][::-1], second[prefix_length:][::-1])


def measure_common_prefix(first: Sequence[object], second: Sequence[object]) -> int:
    """Return the length of the common prefix of `first` and `second`."""
    start, limit = 0, min(len(first), len(second))
    while (end := start + 256) < limit and first[start:end] == second[start:end]:  # Far faster than comparing items.
        start = end
    return next(compress(range(start, limit), map(ne, first[start:end], second[start:end], strict=False)), limit)


def diff_states(
    wording: Wording, old_state: State, new_state: State, old_ids: Mapping[int, int] | None = None
) -> StateDiff:
    """Return the changes to the clock, the set of characters and each sheet from `old_state` to `new_state`.

    If the states are of two journals, `old_ids` maps each id in `new_state` to that character's id in `old_state`.
    """
    ids = {new_id: new_id if old_ids is None else old_ids.get(new_id, 0) for new_id in new_state.characters}
    remaining_ids = set(ids.values())
    changes: list[FieldChange] = []
    for character_id, character in new_state.characters.items():
        if old_character := old_state.characters.get(ids[character_id]):
            if old_character.name != character.name:
                changes.append(
                    {"name": character.name, "field": "name", "before": old_character.name, "after": character.name}
                )
            changes += diff_character(wording, old_state, old_character, new_state, character)
    return {
        "clock": {"before": old_state.get_clock(), "after": new_state.get_clock()},
        "joined": [
            character.name
            for character_id, character in new_state.characters.items()
            if ids[character_id] not in old_state.characters
        ],
        "gone": [
            character.name
            for character_id, character in old_state.characters.items()
            if character_id not in remaining_ids
        ],
        "changes": changes,
    }


def format_field_change(change: FieldChange) -> str:
    """Return `change` as text: "hp 31 → 24" for a single value, or "gear +rope −torch" for a list."""
    before, after = change["before"], change["after"]
    if before is None and after is None:  # The values are redacted.
        return f"{change['field']} changed"
    if isinstance(before, list) and isinstance(after, list):
        old_counts, new_counts = parse_item_counts(before), parse_item_counts(after)
        # A debt that arises or is paid off is on one side only.
        old_counts, new_counts = dict.fromkeys(new_counts, 0) | old_counts, dict.fromkeys(old_counts, 0) | new_counts
        item_changes = [
            f"+{format_item_label(item, added_count)}"
            for item, count in new_counts.items()
            if (added_count := count - old_counts.get(item, 0)) > 0
        ]
        item_changes += [
            f"−{format_item_label(item, removed_count)}"
            for item, count in old_counts.items()
            if (removed_count := count - new_counts.get(item, 0)) > 0
        ]
        return f"{change['field']} {' '.join(item_changes)}"
    remark = f" ({change['remark']})" if "remark" in change else ""
    return f"{change['field']} {format_value(before)} → {format_value(after)}{remark}"


def apply_field_labels(wording: Wording, changes: Iterable[FieldChange]) -> list[FieldChange]:
    """Return copies of `changes` with readable labels in place of field names, for pages and documents."""
    return [{**change, "field": wording.format_label(change["field"])} for change in changes]


def apply_receipt_labels(wording: Wording, changes: Iterable[FieldChange]) -> Iterator[FieldChange]:
    """Yield `changes` with labels such as "level 1 slots", but keep a name such as `hp` that its label capitalizes."""
    for change in changes:
        label = wording.format_label(change["field"])
        yield change if label.lower() == change["field"].lower() else {**change, "field": label}


def format_changes_by_character(changes: Iterable[FieldChange]) -> dict[str, str]:
    """Return a dict from each character's name to the comma-separated text of their `changes`."""
    texts: dict[str, list[str]] = {}
    for change in changes:
        texts.setdefault(change["name"], []).append(format_field_change(change))
    return {name: ", ".join(parts) for name, parts in texts.items()}


def format_state_diff(wording: Wording, view: StateDiff) -> list[str]:
    """Return the text lines of `view`: each character's changes, who was added or removed, and the clock."""
    lines = [
        f"{name}: {text}"
        for name, text in format_changes_by_character(apply_receipt_labels(wording, view["changes"])).items()
    ]
    lines += [
        f"{label}: {format_list(names)}"
        for label, names in (("Joined", view["joined"]), ("Gone", view["gone"]))
        if names
    ]
    before, after = view["clock"]["before"], view["clock"]["after"]
    if before != after:
        lines.append(f"Clock: {wording.format_time(before) or 'none'} → {wording.format_time(after) or 'none'}")
    return lines
