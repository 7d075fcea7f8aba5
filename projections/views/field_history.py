"""The `why` view: each change to one field of one character, with the event that caused it."""

from collections.abc import Iterable, Iterator, MutableMapping
from itertools import takewhile
from typing import Any, NotRequired, TypedDict, override

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.effects.events import TIMER_EVENTS
from campaign_journal.domain.events import Event, FieldsPublished, SecretStateClosed, SecretStateOpened
from campaign_journal.domain.fields import Field, format_value
from campaign_journal.domain.items import CountedItemList
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import collapse_whitespace

from ..game import Game
from ..wording import Wording
from .state_diff import find_changed_keys, format_field_change, get_values_to_compare


class FieldHistoryItem(TypedDict):
    """One change to a field. `total` is the new value, `rule` the event's sentence, and `why` the GM's reason."""

    entry: int | None
    time: str
    amount: int | None  # The difference, if the field is a number.
    before: Any
    total: Any
    rule: str
    why: str
    corrected: NotRequired[bool]  # Present if a correction inserted the entry or changed its outcome.


class FieldHistory(TypedDict):
    """The current `value` of one character's `field`, and the changes that led to it."""

    name: str
    field: str
    value: Any
    changes: Iterator[FieldHistoryItem]  # Computed lazily, since a long campaign has very many.


class _WriteTrackingCharacter(Character):
    """A character that records the names of the fields that are assigned."""

    __slots__ = ("written_fields",)

    def __init__(self, sheet: Character) -> None:
        super().__init__(sheet)
        self.written_fields: set[str] = set()

    @override
    def __setitem__(self, field: str, value: Any) -> None:
        self.written_fields.add(field)
        dict.__setitem__(self, field, value)

    update = MutableMapping.update  # Unlike `dict.update`, this calls `__setitem__` for each field.


def summarize_changed_fields(wording: Wording, state: State, slots: Iterable[Slot]) -> dict[str, list[str] | None]:
    """Apply `slots` to `state`, and return the fields that may have changed for each character id, as a block summary.

    A field is included even if it returns to its first value. A character whom `slots` add maps to None.
    """
    old_characters = state.characters
    state.characters = {
        character_id: _WriteTrackingCharacter(character) for character_id, character in old_characters.items()
    }
    for slot in slots:
        slot.apply(state)
    changed: dict[str, list[str] | None] = {}
    for character_id, character in state.characters.items():
        if not isinstance(character, _WriteTrackingCharacter):
            changed[str(character_id)] = None
        elif character.written_fields or character != old_characters[character_id]:
            changed_keys = find_changed_keys(old_characters[character_id], character)
            changed[str(character_id)] = sorted(character.written_fields | changed_keys)
    return changed


def may_affect_field(changed_fields: dict[str, list[str] | None], character_id: int, field: Field) -> bool:
    """Return whether the block whose summary is `changed_fields` may change `field` of character `character_id`."""
    fields = changed_fields.get(str(character_id), ())
    return fields is None or field.name in fields or bool(fields and field.default_factory)


def may_change_state(slot: Slot) -> bool:
    """Return whether `slot` has an event that does more than appear in the log, unlike most notes and rolls."""
    return any(type(event).apply is not Event.apply for event in slot.events)


def iter_field_history(
    game: Game, state: State, slots: Iterable[Slot], character_id: int, field: Field
) -> Iterator[FieldHistoryItem]:
    """Apply `slots` to `state` in place, and yield each change to `field` of character `character_id`.

    `slots` is any consecutive range of the history, and `state` precedes it. Each change uses the field's declaration
    at that point, or `field` itself where it is not yet declared.
    """
    name, character = field.name, state.characters.get(character_id)
    sheet = character and Character(character)
    for slot in slots:
        clock = None
        for event in slot.events:
            if (clock is None or type(event) in TIMER_EVENTS) and character_id in event.people():
                clock = state.get_clock()
            if type(event) is FieldsPublished and character:  # The GM's state has the values already.
                sheet = Character(state.with_secrets().characters[character_id])
            event.apply(state)
            character = state.characters.get(character_id)
            if character is None or character == sheet:
                continue
            old_sheet, sheet = sheet, Character(character)
            if type(event) in (SecretStateOpened, SecretStateClosed):  # They move values, and change none.
                continue
            if old_sheet and name in character and character[name] == old_sheet.get(name):
                continue
            wording = game.get_effective_game(state).wording
            current_field = wording.ruleset.get_fields(state).get(name, field)
            if current_field.get_value(character) == (current_field.get_value(old_sheet) if old_sheet else None):
                continue
            before, total = get_values_to_compare(
                current_field, state, old_sheet or Character(), current_field, state, character
            )
            cause = _find_shared_change(slot, event, name) if current_field.shared else event
            is_number = type(total) is int and current_field.kind == "number"
            item: FieldHistoryItem = {
                "entry": slot.n or None,
                "time": wording.format_time(clock or state.get_clock()),
                "amount": total - (before if type(before) is int else 0) if is_number else None,
                "before": before,
                "total": total,
                "rule": wording.render_event(cause, state, slot.command.purpose),
                "why": slot.command.why,
            }
            if slot.mark:
                item["corrected"] = True
            yield item


def _find_shared_change(slot: Slot, event: Event, field_name: str) -> Event:
    """Return the event of `slot` whose change to the shared field `field_name` is copied by `event`, or `event`."""
    if event.get_subject_ids():
        return event
    earlier_events = [*takewhile(lambda other: other is not event, slot.events)]
    return next((other for other in reversed(earlier_events) if field_name in other.get_field_names()), event)


def serialize_history_item(item: FieldHistoryItem) -> list[Any]:
    """Return `item` and the keys of its `CountedItemList` values, which JSON would store as plain lists."""
    return [item, [key for key, value in item.items() if isinstance(value, CountedItemList)]]


def deserialize_history_item(item: Any, counted_keys: list[str]) -> FieldHistoryItem:
    """Return `item` with the values at `counted_keys` restored to `CountedItemList`."""
    return item | {key: CountedItemList(item[key]) for key in counted_keys}  # type: ignore[no-any-return]


def format_field_history(view: FieldHistory) -> Iterator[str]:
    """Yield the text lines of `view`: the current value, then one line for each change."""
    yield f"{view['name']}: {view['field']} is {format_value(view['value'])}"
    for item in view["changes"]:
        if item["amount"] is not None:
            change = f"{item['amount']:>+4} = {item['total']:<3}"
        elif isinstance(item["total"], list) and item["total"] != item["before"]:
            change = format_field_change(
                {"name": "", "field": "", "before": item["before"], "after": item["total"]}
            ).strip()
        else:
            change = format_value(item["total"])
        number = f"[{item['entry']}]" if item["entry"] else ""
        description = f"{item['time']}: {item['rule']}" if item["time"] else item["rule"]
        description += " (corrected)" if item.get("corrected") else ""
        reason = f" Why: {item['why']}" if item["why"] else ""
        yield f"  {number:>6} {change}  {collapse_whitespace(description + reason)}"
