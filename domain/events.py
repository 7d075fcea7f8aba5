"""The events that every game shares.

An event's class name and fields are the stored format: never rename either. `apply` contains no rule.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, dataclass_transform, override

import msgspec
import pydantic

from .dice.expression import replay_formula
from .limits import MAX_FORMER_NAMES
from .quests import record_status_change, reveal_status_changes
from .state import Character, State
from .text import normalize_name

_DERIVED: Any = msgspec.UNSET  # The default of a field whose value `__post_init__` computes from the other fields.


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(msgspec.field,))
class _EventMeta(msgspec.StructMeta):
    """Makes every event's fields keyword-only, which a struct does not inherit, and tags it with its class name."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> _EventMeta:
        return super().__new__(cls, name, bases, namespace, kw_only=True, frozen=True, tag=name, **options)


class Event(msgspec.Struct, metaclass=_EventMeta):
    """The base class of events: immutable facts that an entry stores.

    As for a command, `vars(event)` returns the fields by name, and `copy.replace` returns a changed copy.
    """

    __dict__ = property(msgspec.structs.asdict)

    def apply(self, state: Any) -> None:
        """Update `state` in place. The default does nothing, for an event that only appears in the log."""

    def people(self) -> tuple[int, ...]:
        """Return the ids of the characters involved, subject first. `apply` may change only their sheets."""
        return ()

    def get_field_names(self) -> tuple[str, ...]:
        """Return the storage keys of the fields that the event declares or changes, as far as it names them."""
        return (name,) if isinstance(name := getattr(self, "field", None), str) else ()

    def get_type_name(self) -> str:
        """Return the name of the event's type, as a CSV export shows it."""
        return type(self).__name__

    def get_subject_ids(self) -> tuple[int, ...]:
        """Return the ids of the characters who are the grammatical subject of the event's sentence."""
        return self.people()[:1]


def replace_fields[M: Event | pydantic.BaseModel](model: M, /, **changes: Any) -> M:
    """Return a copy of the event or command `model` with `changes`, for code that does not know its class."""
    return model.__replace__(**changes)  # type: ignore[return-value]


def validate_event[E: Event](event: E) -> E:
    """Return `event` as it will be read from storage, with each field converted to its declared type.

    An event's constructor checks nothing. Raise `ValueError` if a field cannot be converted.
    """
    event_type, values = type(event), msgspec.structs.asdict(event)
    try:
        return msgspec.convert(values, event_type)
    except msgspec.ValidationError:  # pydantic is slower, but also converts True to 1 and an iterator to a tuple.
        return event_type(**vars(_build_validation_model(event_type)(**values)))


@cache
def _build_validation_model(event_type: type[Event]) -> Any:
    """Return a pydantic model with the fields of `event_type`."""
    fields: dict[str, Any] = {field.name: field.type for field in msgspec.structs.fields(event_type)}
    return pydantic.create_model(event_type.__name__, **fields)


class CharacterEvent(Event):
    """An event about the one character whose id is `who`."""

    who: int

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who,)


class FieldEvent(CharacterEvent):
    """A change to the number `field` of a sheet. `amount` is the signed change that applied, after clamping."""

    field: str
    amount: int

    @override
    def apply(self, state: State) -> None:
        state.characters[self.who].add_amount(self.field, self.amount)


class CampaignStarted(Event):
    title: str
    ruleset: str
    house_rules: dict[str, bool | int]

    @override
    def apply(self, state: State) -> None:
        state.title = self.title
        state.rules = self.house_rules


class HouseRuleSet(Event):
    rule: str
    value: bool | int

    @override
    def apply(self, state: State) -> None:
        state.rules = state.rules | {self.rule: self.value}


class SessionBegan(Event):
    title: str
    date: str

    @override
    def apply(self, state: State) -> None:
        state.session += 1


class SummaryWritten(Event):
    """The GM's own brief of the game session. It replaces any earlier one."""

    text: str


class CounterDeclared(Event):
    """A custom field was declared or redeclared. An attribute that was not specified is None."""

    counter: str
    kind: Literal["list", "items", "text"] | None = None  # None for a number.
    low: int | None = None
    high: int | None = None
    spent: bool | None = None
    recharge: str | None = None
    regain: str | None = None
    personal: bool | None = None
    shared: bool | None = None
    secret: bool | None = None
    unit: str | None = None
    verb: str | None = None

    @override
    def get_field_names(self) -> tuple[str, ...]:
        return (self.counter,)

    @override
    def apply(self, state: State) -> None:
        spec = {key: value for key, value in vars(self).items() if key != "counter" and value is not None}
        state.custom_fields = state.custom_fields | {self.counter: spec}


class CharacterAdded(CharacterEvent):
    name: str
    sheet: dict[str, Any]

    @override
    def apply(self, state: State) -> None:
        state.characters[self.who] = Character(self.sheet, _id=self.who, name=self.name)
        state.ids_by_name = state.ids_by_name | {normalize_name(self.name): self.who}


class CharacterRenamed(CharacterEvent):
    was: str
    name: str

    @override
    def apply(self, state: State) -> None:
        renamed = state.characters[self.who]
        former_names = [*renamed.get("_former_names", ())]  # Oldest first, without duplicates.
        if self.was in former_names:
            former_names.remove(self.was)
        renamed.update(name=self.name, _former_names=[*former_names, self.was][-MAX_FORMER_NAMES:])
        state.ids_by_name = {normalize_name(character.name): id for id, character in state.characters.items()}


class SourceRecorded(CharacterEvent):
    """An import read `values`, by field name, from a character's source. `source` is its new ID there, or ""."""

    source: str
    values: dict[str, Any]

    @override
    def apply(self, state: State) -> None:
        character = state.characters[self.who]
        character["_source_id"] = self.source or character.source_id
        character["_imported_values"] = character.imported_values | self.values


class CharacterLeft(CharacterEvent):
    @override
    def apply(self, state: State) -> None:
        state.characters[self.who]["away"] = True


class CharacterReturned(CharacterEvent):
    @override
    def apply(self, state: State) -> None:
        state.characters[self.who]["away"] = False


class CharacterRetired(CharacterEvent):
    @override
    def apply(self, state: State) -> None:
        state.characters[self.who]["retired"] = True


class CharacterDied(CharacterEvent):
    ability: str = ""  # The ability that reached 0, if restoring it would revive the character.
    cause: str = ""

    @override
    def apply(self, state: State) -> None:
        character = state.characters[self.who]
        character[state.get_storage_key("dead")] = True
        if not self.ability:
            character["_slain"] = True


class CharacterRevived(CharacterEvent):
    @override
    def apply(self, state: State) -> None:
        character = state.characters[self.who]
        character[state.get_storage_key("dead")] = False
        character.pop("_slain", None)


class NumberAdjusted(FieldEvent):
    asked: int
    rolled: tuple[str, int] | None  # The dice expression and its total, if the amount was one.


class NumberFollowed(FieldEvent):
    """A number changed because `cause` did, as health changes with STR."""

    cause: str


class ListAdjusted(CharacterEvent):
    field: str
    gained: tuple[str, ...]
    lost: tuple[str, ...]
    counts: dict[str, int] = msgspec.field(default_factory=dict)  # By item. Empty if each is only added or removed.

    @override
    def apply(self, state: State) -> None:
        character = state.characters[self.who]
        if self.counts:
            character.change_item_counts(self.field, self.counts | {item: -self.counts[item] for item in self.lost})
        else:
            character.remove_items(self.field, *self.lost)
            character.add_missing_items(self.field, *self.gained)


class TraitSet(CharacterEvent):
    """A flag, leader, die or text field was set to `value`, or a field was converted to another kind."""

    field: str
    value: bool | int | str | list[Any] | None

    @override
    def apply(self, state: State) -> None:
        state.characters[self.who][self.field] = self.value


class GoodsGiven(CharacterEvent):
    to: int
    field: str
    amount: int
    items: tuple[str, ...]
    counts: dict[str, int] = msgspec.field(default_factory=dict)  # By item. Empty if each is moved without a count.

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who, self.to)

    @override
    def apply(self, state: State) -> None:
        giver, recipient = state.characters[self.who], state.characters[self.to]
        if self.counts:
            giver.change_item_counts(self.field, {item: -count for item, count in self.counts.items()})
            recipient.change_item_counts(self.field, self.counts)
        elif self.items:
            giver.remove_items(self.field, *self.items)
            recipient.add_missing_items(self.field, *self.items)
        else:
            giver.add_amount(self.field, -self.amount)
            recipient.add_amount(self.field, self.amount)


class SharedOut(Event):
    """`total` of `field` was split among `among` characters. An event for each share follows."""

    field: str
    total: int
    rolled: str  # The dice expression that gave `total`, or "".
    among: int


class SpokenEvent(Event):
    """An event attributed to the character `who`, to a `speaker` with no sheet, or, with neither, to the GM."""

    who: int | None
    speaker: str
    secret: bool

    @override
    def people(self) -> tuple[int, ...]:
        return (self.who,) if self.who else ()


class NoteWritten(SpokenEvent):
    text: str
    plain: bool = _DERIVED  # Whether `text` is not Markdown.
    pictures: tuple[str, ...] = ()  # Their ids.

    def __post_init__(self) -> None:
        if self.plain is _DERIVED:  # Before format 3, a speaker was the only sign of imported chat.
            msgspec.structs.force_setattr(self, "plain", bool(self.speaker))


class DiceRolled(SpokenEvent):
    formula: str
    purpose: str
    faces: tuple[tuple[int | None, int], ...]  # Sides (None if unknown) and face, dropped dice too.
    total: int | float | None
    dropped: tuple[int, ...] = _DERIVED  # Indexes into `faces`.

    def __post_init__(self) -> None:
        if self.dropped is _DERIVED:  # Format 1 does not store it.
            result = replay_formula(self.formula, self.faces) if len(self.faces) > 1 else None
            msgspec.structs.force_setattr(self, "dropped", result.dropped if result else ())

    @property
    def counted_faces(self) -> list[tuple[int | None, int]]:
        """The (sides, face) pairs of the dice that were not dropped."""
        dropped = set(self.dropped)
        return [face for index, face in enumerate(self.faces) if index not in dropped]


class TopicDescribed(Event):
    name: str
    kind: str
    aliases: tuple[str, ...]
    text: str
    secret: bool
    pictures: tuple[str, ...] = ()  # Their ids.


def get_picture_ids(events: Iterable[Event]) -> list[str]:
    """Return the ids of the pictures that `events` attach, in order."""
    return [picture for event in events if type(event) in _PICTURE_EVENTS for picture in vars(event)["pictures"]]


_PICTURE_EVENTS = (NoteWritten, TopicDescribed)


class QuestMoved(Event):
    entry: int
    title: str
    status: str  # open, done or failed. Empty if the event only adds text to the quest.
    text: str
    secret: bool

    @override
    def apply(self, state: State) -> None:
        if self.status:
            record_status_change(state, self.title, self.status, self.entry if self.secret else 0)


class SecretRevealed(Event):
    entry: int

    @override
    def apply(self, state: State) -> None:
        reveal_status_changes(state, self.entry)


class SecretStateOpened(Event):
    """The secret fields move onto the sheets. Players get neither this event nor the rest of its entry."""

    @override
    def apply(self, state: State) -> None:
        state.open_secrets()


class SecretStateClosed(Event):
    """The secret fields leave the sheets again. It is the last event of its entry."""

    @override
    def apply(self, state: State) -> None:
        state.close_secrets()


class FieldsPublished(Event):
    """Secret fields become public. It holds all that players need to apply it, since they have no secret state."""

    specs: dict[str, dict[str, Any]]  # The public declarations, by field name.
    values: tuple[tuple[int, str, Any], ...]  # Character id, field name and value.

    @override
    def people(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(character_id for character_id, _, _ in self.values))

    @override
    def get_subject_ids(self) -> tuple[int, ...]:
        return ()

    @override
    def apply(self, state: State) -> None:
        if secrets := state.secrets:
            sheets = {
                character_id: remaining
                for character_id, values in secrets["sheets"].items()
                if (remaining := {name: value for name, value in values.items() if name not in self.specs})
            }
            specs = {name: spec for name, spec in secrets["fields"].items() if name not in self.specs}
            effects = [
                effect | {"changes": changes}
                for effect in secrets["effects"]
                if (changes := [change for change in effect["changes"] if change["field"] not in self.specs])
            ]
            state.replace_secrets({"fields": specs, "sheets": sheets, "effects": effects})
        state.custom_fields = state.custom_fields | self.specs
        for character_id, name, value in self.values:
            state.characters[character_id][name] = value


SHARED_EVENTS: tuple[type[Event], ...] = (
    CampaignStarted,
    HouseRuleSet,
    SessionBegan,
    CounterDeclared,
    CharacterAdded,
    CharacterRenamed,
    SourceRecorded,
    CharacterLeft,
    CharacterReturned,
    CharacterRetired,
    CharacterDied,
    CharacterRevived,
    NumberAdjusted,
    NumberFollowed,
    ListAdjusted,
    TraitSet,
    GoodsGiven,
    SharedOut,
    NoteWritten,
    DiceRolled,
    TopicDescribed,
    QuestMoved,
    SecretRevealed,
    SecretStateOpened,
    SecretStateClosed,
    FieldsPublished,
    SummaryWritten,
)
