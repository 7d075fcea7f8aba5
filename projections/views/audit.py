"""The `audit` view: each entry as it was written, with its author, time and dice, and what a correction replaced."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NotRequired, TypedDict, override

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.corrections.history import Correction, Entry, History, Slot
from campaign_journal.domain.events import CharacterAdded, CharacterRenamed
from campaign_journal.domain.state import CharacterRef, State
from campaign_journal.domain.text import collapse_whitespace, format_count, format_list, quote_name, truncate_text
from campaign_journal.domain.verbs import Add, Adjust, Adopt, New, Rename, Rule

from .correction_diff import classify_change
from .log import RolledDie, serialize_dice

type CommandFormatter = Callable[[Instruction, State | None], str]
"""Formats a command as a command line. If a state is given, character ids are replaced by their names in it."""


class Replacement(TypedDict):
    """One entry that a correction edited, with its command line before and after. None means inactive."""

    entry: int
    change: str
    was: str | None
    now: str | None
    secret: NotRequired[bool]


class AuditRecord(TypedDict):
    """One entry of the audit. `consequences` lists the entries that a correction only caused to be decided again."""

    entry: int
    at: str
    by: str
    seat: str | None  # The name of the character from whose seat the entry was written.
    line: str
    dice: list[RolledDie]
    tags: list[str]  # Any of "adjustment", "override", "house rule", "secret", "correction" and "kept".
    why: str
    corrected_by: list[int]
    reverses: int | None
    replaced: list[Replacement]
    consequences: list[int]
    kept: NotRequired[list[int]]  # The entries that a correction left standing as played, if there are any.


class _NameTracker(State):
    """A state that holds only character names, so that they can be tracked without applying every event."""

    def __init__(self, state: State, history: History) -> None:
        super().__init__()
        self.history = history
        self.names = {character_id: character.name for character_id, character in state.characters.items()}

    @override
    def get_name(self, ref: CharacterRef) -> str:
        if isinstance(ref, int) and ref not in self.names and (slot := self.history.get_slot(ref)):
            self.record_names(slot)
        return self.names.get(ref, f"[{ref}]") if isinstance(ref, int) else ref

    def record_names(self, slot: Slot) -> None:
        """Record the names of the characters that `slot` adds or renames."""
        if isinstance(slot.command, Add):
            self.names[slot.n] = slot.command.name
        for event in slot.events:
            if type(event) in (CharacterAdded, CharacterRenamed):
                self.names[vars(event)["who"]] = vars(event)["name"]


def iter_audit_records(
    history: History,
    entries: Iterable[Entry],
    get_state_after: Callable[[int], State],
    command_formatter: CommandFormatter,
    is_selected: Callable[[Entry], bool] | None = None,
) -> Iterator[AuditRecord]:
    """Yield the audit record of each of `entries`, which are in the order in which they were written.

    `get_state_after(n)` returns the state as it was known just after entry `n`. With `is_selected`, only the entries
    for which it is true have a record.
    """
    name_tracker = None
    for entry in entries:
        if is_selected and not is_selected(entry):
            name_tracker = None if _may_change_names(entry) else name_tracker
            continue
        name_tracker = name_tracker or _NameTracker(get_state_after(entry.n - 1), history)
        command = _abbreviate_rule_text(entry.command)
        record: AuditRecord = {
            "entry": entry.n,
            "at": entry.at,
            "by": entry.by,
            "seat": name_tracker.get_name(entry.seat) if entry.seat else None,
            "line": command_formatter(
                command.model_copy(update={"why": ""}) if command.why else command,
                name_tracker if isinstance(entry, Slot) else None,
            ),
            "dice": [],
            "tags": _get_audit_tags(history, entry),
            "why": entry.command.why,
            "corrected_by": [
                entry_number for entry_number in history.list_correcting_entries(entry) if entry_number != entry.n
            ],
            "reverses": None,
            "replaced": [],
            "consequences": [],
        }
        if isinstance(entry, Slot):
            name_tracker.record_names(entry)
            record["dice"] = serialize_dice(name_tracker, entry.dice)
        else:
            _add_replacements(record, entry, name_tracker, command_formatter)
            if _may_change_names(entry):
                name_tracker = None
        yield record


def _may_change_names(entry: Entry) -> bool:
    """Return whether `entry` is an `add` or a `rename`, or corrects one."""
    slots = [entry] if isinstance(entry, Slot) else entry.before + entry.after
    return any(isinstance(slot.command, Add | Rename) for slot in slots)


def _abbreviate_rule_text(command: Instruction) -> Instruction:
    """Return `command` with the text of each rule file replaced by its length. `export --format rules` has the text."""
    if not isinstance(command, New | Adopt):
        return command
    return command.model_copy(
        update={"text": tuple(f"({format_count(len(text), 'character')})" for text in command.text)}
    )


def _get_audit_tags(history: History, entry: Entry) -> list[str]:
    current = history.get_slot(entry.n)
    conditions = {
        "correction": isinstance(entry, Correction),
        "adjustment": isinstance(entry.command, Adjust),
        "house rule": isinstance(entry.command, Rule | Adopt),
        "override": entry.command.force or (isinstance(entry, Correction) and entry.after[0].command.force),
        "secret": isinstance(entry, Slot) and entry.secret,
        "kept": current and current.stands and current.is_kept,
    }
    return [tag for tag, applies in conditions.items() if applies]


def _add_replacements(
    record: AuditRecord, correction: Correction, name_tracker: _NameTracker, command_formatter: CommandFormatter
) -> None:
    """Add to `record` the entries that `correction` edited, their dice, and the entries that it decided again."""

    def format_slot(slot: Slot) -> str | None:
        return (
            command_formatter(_abbreviate_rule_text(slot.get_command_with_dice()), name_tracker)
            if slot.stands
            else None
        )

    old_slots = {slot.n: slot for slot in correction.before}
    record["reverses"] = correction.reverses
    for new_slot in correction.after:
        if old_slot := old_slots.get(new_slot.n):
            change = classify_change(correction, old_slot, new_slot).replace("follows", "amended")
            record["replaced"].append(
                {"entry": new_slot.n, "change": change, "was": format_slot(old_slot), "now": format_slot(new_slot)}
            )
            if old_slot.secret or new_slot.secret:
                record["replaced"][-1]["secret"] = True
            if change in ("amended", "inserted"):
                record["dice"] += serialize_dice(name_tracker, new_slot.dice)
        else:
            record["consequences"].append(new_slot.n)
    if kept := [slot.n for slot in correction.after if slot.stands and slot.is_kept]:
        record["kept"] = kept


def _format_die(die: RolledDie) -> str:
    owner = f"{die['who']}'s " if die["who"] else ""
    return f"{owner}{die['die']} {die['face']} ({die['purpose']}, {'typed' if die['typed'] else 'rolled'})"


def _format_author(record: AuditRecord) -> str:
    """Return the author and seat of `record` as text. A name that could be mistaken for a tag or a seat is quoted."""
    name = collapse_whitespace(record["by"])
    author = f" by {quote_name(name) if re.search('[(),]', name) else name}" if name else ""
    return f"{author}, from {record['seat']}'s seat" if record["seat"] else author


def format_audit(view: Iterable[AuditRecord]) -> Iterator[str]:
    """Yield the text lines of `view`. Line breaks in stored values become spaces, so no value can forge a line."""
    return (line if line.isprintable() else re.sub(r"[^\S ]", " ", line) for line in _iter_audit_lines(view))


def _iter_audit_lines(view: Iterable[AuditRecord]) -> Iterator[str]:
    record = None
    for record in view:
        day, _, time = record["at"].partition("T")
        tags = [*record["tags"], *(f"corrected by {entry_number}" for entry_number in record["corrected_by"])]
        header = f"{day} {time[:5]} {time[8:]}{_format_author(record)}"
        yield f"[{record['entry']}] {header}{f' ({format_list(tags)})' if tags else ''}"
        yield f"  {truncate_text(record['line'], 2000)}"
        if record["dice"]:
            yield f"    dice: {format_list(map(_format_die, record['dice']), limit=40)}"
        if record["why"]:
            yield f"    why: {collapse_whitespace(record['why'])}"
        if record["reverses"]:
            yield f"    reverses entry {record['reverses']}"
        for replacement in record["replaced"]:
            yield f"    [{replacement['entry']}] {replacement['change']}"
            yield from (
                f"      {label}: {truncate_text(line, 2000)}"
                for label, line in (("was", replacement["was"]), ("now", replacement["now"]))
                if line
            )
        if record["consequences"]:
            yield f"    decided again: {format_list(map(str, record['consequences']))}"
        if "kept" in record:
            yield f"    kept as played: {format_list(map(str, record['kept']))}"
    if record is None:
        yield "No entry matches. For every game session: audit --all"
