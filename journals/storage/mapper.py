"""Conversion between entries and stored rows. `docs/format.md` describes the format."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Annotated, Any, NamedTuple, override

import msgspec
import pydantic
from eventsourcing.persistence import JSONTranscoder, Mapper, StoredEvent
from pydantic_core import from_json, to_jsonable_python

from campaign_journal.domain.command import Command, Instruction
from campaign_journal.domain.corrections.history import Correction, Entry, Slot
from campaign_journal.domain.dice.faces import Die
from campaign_journal.domain.events import Event
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.stored_arguments import apply_legacy_defaults, get_stored_arguments
from campaign_journal.domain.text import truncate_text
from campaign_journal.domain.verbs.corrections import CorrectionCommand
from campaign_journal.projections.game import Game

from ..game_registry import get_game_package, load_journal_game
from .hash_chain import ENTRIES_STREAM, CorruptEntryError, build_chained_row, extract_body
from .store import CURRENT_FORMAT, check_format

_UPGRADE_HINT = "It may come from a newer release: upgrade campaign-journal."
JSON_ENCODER = msgspec.json.Encoder(enc_hook=to_jsonable_python)  # A game's data may hold any pydantic type.
_DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_UNKNOWN_EVENT_PATTERN = re.compile(r"Invalid value .(.*). - at `.*events\[\d+\]\.type`")


class EntryEnvelope(NamedTuple):
    """An entry with its command id, in the form of a domain event of the eventsourcing library."""

    entry: Entry
    command_id: str | None = None
    previous_hash: str = ""  # The hash of the preceding entry. It is needed only for storing.
    origin: str = ""  # For a merged entry, its hash in the copy in which it was first written.

    @property
    def originator_id(self) -> str:
        return ENTRIES_STREAM

    @property
    def originator_version(self) -> int:
        return self.entry.n

    @property
    def slots(self) -> Sequence[Slot]:
        """The new version of each slot that the entry wrote or revised."""
        return [self.entry] if isinstance(self.entry, Slot) else self.entry.after


class _EventsBody[E](msgspec.Struct):
    """The events of a stored entry. `E` is the union of the ruleset's event types."""

    events: tuple[E, ...] = ()


class _OriginBody(msgspec.Struct):
    origin: str = ""


_ORIGIN_DECODER = msgspec.json.Decoder(_OriginBody)


class _EntryBody[E](msgspec.Struct, kw_only=True):
    at: str
    by: str
    command: dict[str, Any]
    dice: tuple[Die, ...] = ()
    events: tuple[E, ...] = ()
    spare: tuple[Die, ...] = ()
    stands: bool = True
    seat: int = 0
    id: str | None = None
    origin: str = ""


class _RevisionBody[E](_EntryBody[E], kw_only=True):
    n: int
    place: Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]
    verb: str
    stands: bool


class _CorrectionBody[E](_EntryBody[E], kw_only=True):
    reverses: int | None
    through: int
    drifted: tuple[int, ...]
    latest: bool = False
    before: list[_RevisionBody[E]]
    after: list[_RevisionBody[E]]


def _decode_custom_type(field_type: Any, data: object) -> Any:
    """Return `data` as a `field_type` that msgspec does not know, such as a pydantic model in a game's event."""
    return pydantic.TypeAdapter(field_type).validate_python(data)


@lru_cache(maxsize=64)
def _get_decoder(body_type: Any, ruleset: Ruleset) -> msgspec.json.Decoder[Any]:
    """Return a decoder of the generic struct `body_type` that accepts only the event types of `ruleset`."""
    return msgspec.json.Decoder(body_type[reduce(operator.or_, ruleset.events.values())], dec_hook=_decode_custom_type)


def serialize_revision(slot: Slot) -> dict[str, Any]:
    """Return `slot` as the data that a correction stores for it."""
    fields = slot._asdict()
    del fields["mark"]  # It is derived for display.
    return fields | {
        "verb": slot.command.stored_type,
        "command": get_stored_arguments(slot.command),
        "events": msgspec.to_builtins(slot.events, enc_hook=to_jsonable_python),
    }


class EntryMapper(Mapper[str]):
    """Encodes and decodes entries. It instantiates only the ruleset's types, so a row cannot name code to run."""

    def __init__(self, get_ruleset: Callable[[], Ruleset]) -> None:
        """`get_ruleset` is called only when the ruleset is needed, since the journal's game may not be installed."""
        super().__init__(JSONTranscoder())
        self._get_ruleset = get_ruleset

    @override
    def to_stored_event(self, domain_event: EntryEnvelope) -> StoredEvent:  # type: ignore[override]
        entry, command_id, previous_hash, origin = domain_event
        body: dict[str, Any] = {"at": entry.at, "by": entry.by, "command": get_stored_arguments(entry.command)}
        if isinstance(entry, Slot):
            if entry.dice:
                body["dice"] = entry.dice
            body["events"] = entry.events
            if entry.spare:
                body["spare"] = entry.spare
            if not entry.stands:
                body["stands"] = False
        else:
            body |= {"reverses": entry.reverses, "through": entry.through, "drifted": entry.drifted}
            body |= {
                "before": [*map(serialize_revision, entry.before)],
                "after": [*map(serialize_revision, entry.after)],
            }
            if entry.latest:
                body["latest"] = True
        if entry.seat:
            body["seat"] = entry.seat
        if command_id is not None:
            body["id"] = command_id
        if origin:
            body["origin"] = origin
        if entry.n == 1:
            body |= {"format": CURRENT_FORMAT, "package": get_game_package(self._ruleset.name)}
        return build_chained_row(previous_hash, entry.n, entry.command.stored_type, JSON_ENCODER.encode(body))

    @cached_property
    def _ruleset(self) -> Ruleset:
        return self._get_ruleset()

    @cached_property
    def _events_decoder(self) -> msgspec.json.Decoder[_EventsBody[Event]]:
        return _get_decoder(_EventsBody, self._ruleset)

    def _decode_body(self, entry_number: int, body_type: Any, stored: bytes) -> Any:
        """Return `stored`, the row of entry `entry_number`, as a `body_type`. Raise `CorruptEntryError` if invalid."""
        return _decode_json(entry_number, _get_decoder(body_type, self._ruleset), extract_body(stored))

    @override
    def to_domain_event(self, stored_event: StoredEvent) -> EntryEnvelope:
        n, verb = stored_event.originator_version, stored_event.topic
        command_type = self._ruleset.stored_commands.get(verb)
        if not (command_type and issubclass(command_type, CorrectionCommand)):
            slot, played_body = self.decode_played_entry(n, verb, stored_event.state)
            return EntryEnvelope(slot, played_body.id, origin=played_body.origin)
        body: _CorrectionBody[Event] = self._decode_body(n, _CorrectionBody, stored_event.state)
        command = _build_command(n, command_type, body.command)
        before, after = (
            tuple(self._build_revision(n, revision) for revision in revisions)
            for revisions in (body.before, body.after)
        )
        if not (before and after and body.through <= n):
            raise CorruptEntryError(n, "is a correction that changes nothing, so the journal is damaged.")
        correction_fields = (body.reverses, before, after, body.through, body.drifted, body.latest, body.seat)
        return EntryEnvelope(Correction(n, body.at, body.by, command, *correction_fields), body.id, origin=body.origin)

    def decode_events(self, entry_number: int, stored: bytes) -> tuple[Event, ...]:
        """Return only the events of the stored entry `entry_number`, for a reader that needs nothing but the state."""
        return _decode_json(entry_number, self._events_decoder, extract_body(stored)).events

    def decode_played_entry(self, entry_number: int, verb: str, stored: bytes) -> tuple[Slot, _EntryBody[Event]]:
        """Return the slot and the parsed body of the stored entry `entry_number`, which is not a correction."""
        body = self._decode_body(entry_number, _EntryBody, stored)
        return self._build_slot(entry_number, entry_number, (entry_number,), verb, body), body

    def decode_revision(self, entry_number: int, data: msgspec.Raw) -> Slot:
        """Return the slot that correction `entry_number` stored as `data`, the JSON of `serialize_revision`."""
        body = _decode_json(entry_number, _get_decoder(_RevisionBody, self._ruleset), data)
        return self._build_revision(entry_number, body)

    def _build_revision(self, entry_number: int, body: _RevisionBody[Event]) -> Slot:
        return self._build_slot(entry_number, body.n, body.place, body.verb, body)

    def _build_slot(
        self, entry_number: int, n: int, place: tuple[int, ...], verb: str, body: _EntryBody[Event]
    ) -> Slot:
        """Return slot `n` at `place` from `body`, which the entry `entry_number` stores."""
        if (command_type := self._ruleset.stored_commands.get(verb)) is None:
            raise _build_unknown_name_error(entry_number, "type", verb)
        if Command not in command_type.__mro__:  # `issubclass` is slow for a pydantic model.
            raise CorruptEntryError(
                entry_number, "holds a correction in place of a step of play, so the journal is damaged."
            )
        command: Any = apply_legacy_defaults(_build_command(entry_number, command_type, body.command), body.command)
        return Slot(n, place, body.at, body.by, command, body.dice, body.events, body.spare, body.stands, body.seat)


def _build_command[C: Instruction](entry_number: int, command_type: type[C], arguments: dict[str, Any]) -> C:
    """Validate `arguments` as a `command_type`. Raise `CorruptEntryError` for `entry_number` if they are invalid."""
    try:  # Half the time of `model_validate` is spent on its options.
        return command_type.__pydantic_validator__.validate_python(arguments)  # type: ignore[no-any-return]
    except pydantic.ValidationError as error:
        first_error = error.errors()[0]
        location = truncate_text(".".join(map(str, first_error["loc"])))
        raise CorruptEntryError(entry_number, f"cannot be read ({location}: {first_error['msg']}).") from None


def _build_unknown_name_error(entry_number: int, description: str, name: object) -> CorruptEntryError:
    return CorruptEntryError(
        entry_number, f'holds the unknown {description} "{truncate_text(str(name))}". {_UPGRADE_HINT}'
    )


def _decode_json[T](entry_number: int, decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    """Return `data`, which entry `entry_number` stores, as `decoder` reads it. Raise `CorruptEntryError` if invalid."""
    try:
        return decoder.decode(data)
    except _DECODE_ERRORS as error:
        raise _build_decode_error(entry_number, error) from None


def _build_decode_error(entry_number: int, error: Exception) -> CorruptEntryError:
    """Return the error to raise for entry `entry_number` in place of `error`, one of `_DECODE_ERRORS`."""
    if not isinstance(error, msgspec.ValidationError):
        return CorruptEntryError(entry_number, "cannot be read: it is torn or corrupt.")
    if match := _UNKNOWN_EVENT_PATTERN.fullmatch(str(error)):
        return _build_unknown_name_error(entry_number, "event type", match[1])
    return CorruptEntryError(entry_number, f"cannot be read ({truncate_text(str(error), limit=200)}).")


def make_game_loader(first_row: StoredEvent) -> Callable[[], Game]:
    """Validate `first_row`, a journal's entry 1, and return a function that loads the journal's game."""
    try:
        body = from_json(extract_body(first_row.state))
        command, package = dict(body["command"]), str(body.get("package", ""))
        check_format(body["format"], "This journal")
    except ValueError, LookupError, TypeError:
        raise CorruptEntryError(1, "does not start a campaign, so the journal is damaged.") from None
    return lambda: load_journal_game(command, package)


def extract_origin(row: StoredEvent) -> str:
    """Return the `origin` of the entry in `row`, or "" if it was not merged. Raise `CorruptEntryError` if malformed."""
    body = extract_body(row.state)
    return _decode_json(row.originator_version, _ORIGIN_DECODER, body).origin if b'"origin":' in body else ""


def get_initial_format(first_row: StoredEvent) -> int:
    """Return the format in which a journal was created, from `first_row`, its entry 1."""
    return int(from_json(extract_body(first_row.state))["format"])
