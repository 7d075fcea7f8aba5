"""What each audience may see: the rules for secrets, reasons, entry numbers and withdrawn text.

Every view for players is built from slots that have passed through `Audience.filter_slots`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import Any, Literal, Protocol, Self, override

from campaign_journal.domain.arguments import Changes
from campaign_journal.domain.command import Command, get_argument_types, with_secrecy
from campaign_journal.domain.corrections.history import Correction, History, Slot, find_revealing_slot, is_hidden
from campaign_journal.domain.events import Event, replace_fields
from campaign_journal.domain.fields import CHANGE_PATTERN
from campaign_journal.domain.items import parse_item_counts
from campaign_journal.domain.secret_parts import SECRET_MARK, has_secret_parts, remove_secret_parts
from campaign_journal.domain.secret_state import get_public_events
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs.notes import AttributedCommand

from .views.log import LogEntry
from .views.sheets import PARTY_NAME
from .views.state_diff import FieldChange, StateDiff

WITHDRAWN_NAME = "(name withdrawn)"
MIN_PHRASE_LENGTH = 10  # Shorter runs of words match unrelated text by chance.

type CorrectionMark = Literal["", "edited", "affected"]


class Audience(Enum):
    """Who a view is for. `PLAYERS` covers seats and spectators."""

    GM = "gm"
    PLAYERS = "players"

    @property
    def is_players(self) -> bool:
        """Whether secrets, reasons and entry numbers are withheld from this audience."""
        return self is Audience.PLAYERS

    def filter_slots(self, history: History, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield each of `slots` that this audience may see, in the form in which it may see it.

        Undone slots are dropped, and a secret that `history` has revealed loses its secret flag. A slot that
        was corrected gets its `mark`. For players,
        unrevealed secrets and `reveal` entries are dropped too, and the remaining slots are anonymized.
        """
        gm_slots = _iter_gm_slots(history, slots)
        return filter_gm_slots_for_players(gm_slots) if self.is_players else gm_slots

    def filter_state(self, state: State) -> State:
        """Return `state` with the secret fields on its sheets for the GM, and without any trace of them for players."""
        return state.without_secrets() if self.is_players else state.with_secrets()

    def get_visible_slot(self, history: History, entry_number: int) -> Slot | None:
        """Return the slot of `entry_number` as this audience sees it in `history`, or None if it sees none."""
        slot = history.get_slot(entry_number) if entry_number <= history.head else None
        return next(self.filter_slots(history, [slot]), None) if slot else None

    def redact_entry_number(self, entry_number: int) -> int | None:
        """Return `entry_number` for the GM and None for players, to whom a gap in numbers would show a secret."""
        return None if self.is_players else entry_number


class VersionedHistory(History, Protocol):
    """A history that also gives its earlier versions."""

    @override
    def as_known_at(self, n: int) -> Self:
        """Return the history as it was when entry `n` was the last."""


def _iter_gm_slots(history: History, slots: Iterable[Slot]) -> Iterator[Slot]:
    """Yield each of `slots` that is active, with its `mark`, and disclosed if `history` has revealed it."""
    for slot in slots:
        if not slot.stands:
            continue
        mark: CorrectionMark
        if slot.secret:
            reveal = find_revealing_slot(history, slot.n)
            mark = _get_correction_mark(reveal and _find_revealed_version(history, slot, reveal), slot)
            slot = disclose_slot(slot) if reveal else slot
        elif len(slot.place) > 1:
            mark = "edited"  # It was inserted.
        else:
            mark = _get_correction_mark(history.get_original_slot(slot), slot)
        yield slot._replace(mark=mark) if mark else slot


def filter_gm_slots_for_players(gm_slots: Iterable[Slot]) -> Iterator[Slot]:
    """Yield the players' form of `gm_slots`, a result of `Audience.GM.filter_slots`."""
    return (anonymize_slot(slot) for slot in gm_slots if not (slot.secret or slot.revealed_entry))


def is_wholly_public(slot: Slot) -> bool:
    """Return whether the players see `slot`, a result of `Audience.GM.filter_slots`, with its command and events."""
    return not (slot.secret or slot.revealed_entry or slot.command.why or slot.is_kept) and redact_slot(slot) is slot


def _get_correction_mark(original: Slot | None, slot: Slot) -> CorrectionMark:
    """Return the `mark` of `slot`. `original` is the first version that the players could see, if it was revised since.

    Only public data is compared, so a correction of a secret, a secret field or a reason leaves no mark.
    """
    if not original or _get_public_outcome(original) == _get_public_outcome(slot):
        return ""
    old, new = anonymize_slot(original), anonymize_slot(slot)
    return "affected" if old.command == new.command and {*new.dice} <= {*old.dice} else "edited"


def _get_public_outcome(slot: Slot) -> tuple[object, ...]:
    """Return the faces, the public events and the purpose of `slot`."""
    return [die.face for die in slot.dice], redact_slot(slot).events, slot.command.purpose


def _find_revealed_version(history: History, secret: Slot, reveal: Slot) -> Slot | None:
    """Return `secret` as `reveal` showed it, if a correction has edited it since. Otherwise return None."""
    if max(history.list_correcting_entries(secret), default=0) <= reveal.n:
        return None
    version = history.as_known_at(reveal.n)
    return version.get_slot(secret.n) if secret.n < reveal.n and find_revealing_slot(version, secret.n) else None


def disclose_slot(slot: Slot) -> Slot:
    """Return `slot` with the secret flag cleared on its command and its events."""
    events = tuple(with_secrecy(event, False) for event in slot.events)
    return slot._replace(command=with_secrecy(slot.command, False), events=events)


def anonymize_slot(slot: Slot) -> Slot:
    """Return `slot` without its entry number, position, author, seat, reason, secret events and secret parts."""
    _, _, at, _, command, dice, events, spare, stands, _, mark = redact_slot(slot)
    if command.why:
        command = command.model_copy(update={"why": "", "force": False})
    if command.as_played:  # A secret field may be the cause of keeping it.
        command = command.with_as_played(False)
    return Slot(0, (), at, "", command, dice, events, spare, stands, 0, mark)  # `_replace` takes three times as long.


def redact_slot(slot: Slot) -> Slot:
    """Return `slot` without its secret events, and without the secret parts of its text."""
    events = get_public_events(slot.events)
    if has_secret_parts(slot.command):
        return slot._replace(command=_redact_text(slot.command), events=tuple(map(_redact_text, events)))
    return slot if events is slot.events else slot._replace(events=events)


def _redact_text[M: Command | Event](model: M) -> M:
    """Return the command or event `model` without the secret parts of its `text` field, if it has any."""
    return replace_fields(model, text=remove_secret_parts(vars(model)["text"])) if has_secret_parts(model) else model


def anonymize_log_entry(log_entry: LogEntry) -> LogEntry:
    """Return `log_entry` without its entry number and the GM's reason."""
    return {**log_entry, "entry": None, "why": ""}


def get_edited_entry_numbers(correction: Correction) -> Iterator[int]:
    """Yield the numbers of the entries that `correction` edited, counting a `reveal` as the secret that it names."""
    for slot in (*correction.before, *(slot for slot in correction.after if slot.n in correction.changed_entries)):
        yield slot.revealed_entry or slot.n


class WithdrawnText:
    """The text that corrections have removed from the players' view, which must never be sent to them again."""

    def __init__(self, history: VersionedHistory, after: int) -> None:
        """Find the entries that lost text through the corrections in `history` that follow entry `after`."""
        self._history = history
        self._slots: dict[int, Slot] = {}
        for correction in map(history.get_entry, history.list_corrections(after)):
            assert isinstance(correction, Correction)
            previous_history = history.as_known_at(correction.n - 1)
            for number in get_edited_entry_numbers(correction):
                old = Audience.PLAYERS.get_visible_slot(previous_history, number)
                new = Audience.PLAYERS.get_visible_slot(history, number)
                if old and _collect_free_text(old.command) - (_collect_free_text(new.command) if new else set()):
                    self._slots[number] = old
        # The text of a note or a roll appears in that entry alone. A location or an item can recur in later entries.
        self._may_recur = any(not isinstance(slot.command, AttributedCommand) for slot in self._slots.values())

    def may_appear_in(self, entry_number: int) -> bool:
        """Return whether an earlier version of entry `entry_number` could contain withdrawn text."""
        return self._may_recur or entry_number in self._slots

    def redact_state_diff(self, diff: StateDiff) -> StateDiff:
        """Return `diff`, redacted by `redact_former_text` if withdrawn text may recur in it."""
        return redact_former_text(self._history, diff) if self._may_recur else diff


def redact_former_text(history: History, diff: StateDiff) -> StateDiff:
    """Return `diff` without any text that could be withdrawn, which is text that no current sheet holds.

    A change whose values hold such text keeps its character and field, with None for `before` and `after`.
    """
    state, ruleset = history.state, history.ruleset
    names = {PARTY_NAME, *(character.name for character in state.characters.values())}
    fields = {"name", *ruleset.get_fields(state)}
    sheets = (ruleset.get_sheet(state, character_id) for character_id in state.characters)
    current_texts = {text for sheet in sheets for value in sheet.values() for text in _collect_value_text(value)}

    def redact_change(change: FieldChange) -> FieldChange:
        if _collect_value_text(change["before"]) | _collect_value_text(change["after"]) <= current_texts:
            return change
        return {**change, "before": None, "after": None}

    changes = [change for change in diff["changes"] if change["name"] in names and change["field"] in fields]
    joined, gone = (
        [name if name in names else WITHDRAWN_NAME for name in character_names]
        for character_names in (diff["joined"], diff["gone"])
    )
    return {**diff, "changes": [*map(redact_change, changes)], "joined": joined, "gone": gone}


def _collect_value_text(value: Any) -> set[str]:
    """Return the text in a sheet's `value`: the value itself, or a list's items without their counts."""
    return set(parse_item_counts(value)) if isinstance(value, list) else {value} if isinstance(value, str) else set()


class SecretDetector:
    """Recognizes text that quotes a secret or a GM's reason of `history`, unless `is_public` is true of the quote."""

    def __init__(self, history: History, is_public: Callable[[str], bool]) -> None:
        self._history, self._is_public = history, is_public

    def contains_secret(self, text: str) -> bool:
        """Return whether `text` contains a secret phrase that is not also public."""
        return any(phrase in text and not self._is_public(phrase) for phrase in self._secret_phrases)

    @cached_property
    def _secret_phrases(self) -> set[str]:
        """Runs of words without punctuation, which links and escaping leave unchanged in every format."""
        texts: list[object] = []
        for slot in self._history.iter_slots():
            texts.append(slot.command.why)
            if slot.secret and (not slot.stands or is_hidden(self._history, slot)):
                texts += vars(slot.command).values()
            elif has_secret_parts(slot.command):
                texts += vars(slot.command)["text"].split(SECRET_MARK)[1::2]
        phrases = (run.strip() for text in texts if isinstance(text, str) for run in re.split(r"[^\w ]|_", text))
        return {phrase for phrase in phrases if len(phrase) >= MIN_PHRASE_LENGTH}


def _collect_free_text(command: Command) -> set[str]:
    """Return the text that a user wrote in `command`, without its characters, choices and amounts."""
    argument_types, texts = get_argument_types(type(command)), set()
    for name, value in command.get_explicit_arguments().items():
        if isinstance(argument_types[name], Changes):
            texts |= {match[3] for match in map(CHANGE_PATTERN.fullmatch, value) if match and not match[3].isdecimal()}
        elif not argument_types[name].choices:
            texts |= {item for item in (value if isinstance(value, tuple) else [value]) if isinstance(item, str)}
    return texts
