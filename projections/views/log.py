"""The `log` view: each entry as sentences, with the value of each changed field before and after."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.dice.faces import Die, format_die_name
from campaign_journal.domain.effects.events import EffectReverted
from campaign_journal.domain.events import Event, SecretStateOpened, get_picture_ids
from campaign_journal.domain.secret_state import uses_secret_state
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import collapse_whitespace

from ..pictures import format_picture_notice
from ..sentence import Sentence, mark_secret_sentence
from ..wording import RenderContext, Wording, build_purpose_sentence
from .state_diff import FieldChange, apply_receipt_labels, diff_character, format_changes_by_character

type ChangeLabeler = Callable[[Wording, Iterable[FieldChange]], Iterable[FieldChange]]
"""Returns the changes with the labels to display in place of their field names."""


class LogLine(TypedDict):
    """One sentence of a log entry, with the field changes that are listed under it."""

    text: str
    who: str | None  # The subject's name, if the sentence has exactly one subject.
    changes: list[FieldChange]


class RolledDie(TypedDict):
    """One die of an entry. `who` is its owner's name, and `typed` is true if a user supplied the face."""

    who: str | None
    purpose: str
    die: str
    face: int
    typed: bool


class Passage(TypedDict):
    """The part of a log entry that is displayed under its heading."""

    entry: int | None  # None for players, to whom a gap in the numbers would disclose a secret entry.
    lines: list[LogLine]
    secret: bool
    forced: bool
    why: str
    pictures: NotRequired[list[str]]  # The ids of the attached pictures, if there are any.


class LogEntry(Passage):
    """One entry as the log shows it. `clock` and `heading` describe the state before the entry."""

    verb: str
    session: int
    clock: dict[str, Any]
    heading: str
    dice: list[RolledDie]
    purpose: str
    corrected: NotRequired[bool]  # Present if a correction inserted the entry or changed its outcome.


def serialize_dice(state: State, dice: Iterable[Die]) -> list[RolledDie]:
    """Return `dice` as JSON values, with their owners' names taken from `state`."""
    return [
        {
            "who": state.get_name(character_id) if character_id else None,
            "purpose": purpose,
            "die": format_die_name(sides),
            "face": face,
            "typed": is_typed,
        }
        for character_id, purpose, sides, face, is_typed in dice
    ]


def format_log_heading(wording: Wording, clock: dict[str, Any], location: str) -> str:
    """Return the time of `clock` and `location`, separated by a comma. Either may be empty."""
    time = wording.format_time(clock)
    return f"{time}, {location}" if time and location else time or location


def build_log_entry(wording: Wording, state: State, slot: Slot) -> LogEntry:
    """Apply `slot` to `state`, which is modified in place, and return the slot's log entry."""
    command, involved, clock = slot.command, slot.get_character_ids(), state.get_clock()
    heading = format_log_heading(wording, clock, wording.get_location(state, involved))
    lines = build_log_lines(wording, state, slot, involved)
    log_entry: LogEntry = {
        "entry": slot.n or None,
        "verb": command.verb,
        "session": state.session,
        "clock": clock,
        "heading": heading,
        "lines": lines,
        "dice": serialize_dice(state, slot.dice),
        "secret": command.is_secret,
        "forced": command.force,
        "why": command.why,
        "purpose": command.purpose,
    }
    if picture_ids := get_picture_ids(slot.events):
        log_entry["pictures"] = picture_ids
    if slot.mark:
        log_entry["corrected"] = True
    return log_entry


def build_log_lines(wording: Wording, state: State, slot: Slot, involved: Collection[int]) -> list[LogLine]:
    """Apply `slot` to `state` in place, and return its sentences. `involved` has the ids of its characters."""
    has_secret_changes = uses_secret_state(slot.events)
    sheets = (state.with_secrets() if has_secret_changes else state).characters
    old_sheets = {character_id: Character(sheets[character_id]) for character_id in involved if character_id in sheets}
    lines: list[LogLine] = []
    last_lines: dict[int, LogLine] = {}  # By character id: the line under which their changes are listed.
    revert_lines: dict[str, LogLine] = {}  # By field: the line that ends the last effect on it.
    remarks: dict[tuple[int, str], str] = {}
    for event, subjects, sentence in render_events(wording, state, slot.events, involved, purpose=slot.command.purpose):
        if annotate_change := wording.renderers[type(event)].annotate_change:
            field, remark = annotate_change(event)
            remarks.update({(character_id, field): remark for character_id in subjects})
        if sentence:
            subject_name = state.characters[subjects[0]].name if len(subjects) == 1 else None
            lines.append({"text": str(sentence), "who": subject_name, "changes": []})
            for character_id in subjects:
                last_lines[character_id] = lines[-1]
        elif type(event) is EffectReverted and lines:
            revert_lines[event.field] = lines[-1]
    new_state = state.with_secrets() if has_secret_changes else state
    for character_id, old_sheet in old_sheets.items():
        if (character := new_state.characters[character_id]) == old_sheet:
            continue
        for change in diff_character(wording, new_state, old_sheet, new_state, character):
            if (character_id, change["field"]) in remarks:
                change["remark"] = remarks[character_id, change["field"]]
            target_line = (
                last_lines.get(character_id)
                if change["name"] == character.name
                else revert_lines.get(change["field"]) or next((line for line in lines if not line["who"]), None)
            )
            (target_line or lines[-1])["changes"].append(change)
    return lines


type RenderedEvent = tuple[Event, list[int], Sentence | None]
"""An event, the ids of its subjects, and its sentence: None if it is not logged, or is merged into the next event's."""


def render_events(
    wording: Wording,
    state: State,
    events: Sequence[Event],
    involved: Collection[int] = (),
    brief: bool = False,
    purpose: str = "",
    needs_sentence: Callable[[Event], bool] | None = None,
) -> Iterator[RenderedEvent]:
    """Apply each of an entry's `events` to `state` in place, and yield it with its sentence just after applying it.

    `involved`, `brief` and `purpose` are passed on to `RenderContext`. If no sentence consumes `purpose`, the last
    event is yielded a second time, with no subjects and a sentence that states it. `needs_sentence` is called once
    for each event, just after it is applied. If it returns false, the event is not rendered.
    """
    details: dict[int, tuple[Event, ...]] = {}
    subjects: list[int] = []  # Those of consecutive events that will share one sentence.
    explained_subjects: set[int] = set()  # The subjects for whom `purpose` has been rendered. 0 means all of them.
    is_secret_suffix = False  # Whether the events now change secret fields, as a consequence of a public entry.
    for index, event in enumerate(events):
        event.apply(state)
        is_skipped = needs_sentence and not needs_sentence(event)
        is_secret_suffix |= type(event) is SecretStateOpened and index > 0
        renderer = wording.renderers[type(event)]
        for character_id in event.get_subject_ids():
            if character_id not in subjects:
                subjects.append(character_id)
        if renderer.merges_subjects and index + 1 < len(events) and _differ_only_in_subject(event, events[index + 1]):
            yield event, subjects[-1:], None
            continue
        subject_key = subjects[0] if len(subjects) == 1 else 0
        subject_details, is_logged, sentence = details.pop(subject_key, ()), renderer.is_logged, None
        if not (is_skipped and is_logged is True):
            unused_purpose = "" if 0 in explained_subjects or subject_key in explained_subjects else purpose
            context = RenderContext(wording, state, subjects, subject_details, involved, brief, unused_purpose)
            if not (is_logged is True or (is_logged and is_logged(event, context))):
                details[subject_key] = (*subject_details, event)
            elif not is_skipped:
                sentence = context.render_event(event)
                sentence = mark_secret_sentence(sentence) if is_secret_suffix else sentence
            if context.purpose != unused_purpose:
                explained_subjects.add(subject_key)
        yield event, subjects, sentence
        subjects = []
    if purpose and not explained_subjects:
        yield events[-1], [], build_purpose_sentence(purpose)


def _differ_only_in_subject(first: Event, second: Event) -> bool:
    return type(first) is type(second) and vars(first) | {"who": 0} == vars(second) | {"who": 0}


def filter_displayed_changes(wording: Wording, changes: Iterable[FieldChange]) -> list[FieldChange]:
    """Return `changes` without those that a sentence already describes: fields that only rules set, such as `dead`."""
    fields = wording.ruleset.built_in_fields
    rulebook = wording.ruleset.rulebook
    derived_keys = rulebook.derived_keys if rulebook else ()  # These have no sentence, so their changes are shown.
    return [
        change
        for change in changes
        if not ((field := fields.get(change["field"])) and field.read_only_hint)
        or field.name in derived_keys
        or (field.can_be_shadowed and type(change["after"]) is int)
    ]


def format_displayed_changes(
    wording: Wording, changes: Iterable[FieldChange], apply_labels: ChangeLabeler = apply_receipt_labels
) -> dict[str, str]:
    """Return the text of the `changes` that no sentence describes, by character name, labelled by `apply_labels`."""
    return format_changes_by_character(apply_labels(wording, filter_displayed_changes(wording, changes)))


def format_line_changes(
    wording: Wording, line: LogLine, apply_labels: ChangeLabeler = apply_receipt_labels
) -> list[str]:
    """Return the changes of `line` as text: first its subject's, without a name, then each other character's."""
    if not line["changes"]:
        return []
    texts = format_displayed_changes(wording, line["changes"], apply_labels)
    subject_texts = [texts.pop(line["who"])] if line["who"] in texts else []
    return subject_texts + [f"{name}: {text}" for name, text in texts.items()]


def format_log_line(wording: Wording, line: LogLine) -> list[str]:
    """Return the text of `line`, followed by its changes, indented."""
    texts = line["text"].replace("\n", "\n│ ").split("\n")  # The prefix keeps a note from imitating an entry.
    return texts + [f"  {text}" for text in format_line_changes(wording, line)]


def format_log_entry(wording: Wording, log_entry: LogEntry) -> list[str]:
    """Return the text lines of `log_entry`, without its heading and its entry number."""
    lines = [text for line in log_entry["lines"] for text in format_log_line(wording, line)]
    if log_entry["secret"]:
        lines[0] = f"(secret) {lines[0]}"
    if picture_ids := log_entry.get("pictures"):
        lines.append(f"  {format_picture_notice(picture_ids)}")
    if log_entry["why"]:
        lines.append(f"{'The GM overrules' if log_entry['forced'] else 'Why'}: {collapse_whitespace(log_entry['why'])}")
    return lines


class FormattedEntry(NamedTuple):
    """The text `lines` of a log entry, with the values that decide whether a heading precedes them."""

    verb: str
    heading: str
    lines: list[str]


def format_numbered_entry(wording: Wording, log_entry: LogEntry) -> FormattedEntry:
    """Return `log_entry` as the log prints it: indented, and after its entry number if it has one."""
    number = f"  [{log_entry['entry']}] " if log_entry["entry"] else "  "
    lines = format_log_entry(wording, log_entry)
    if log_entry.get("corrected"):
        lines[0] += " (corrected)"
    lines = [f"{' ' * len(number) if index else number}{text}" for index, text in enumerate(lines)]
    return FormattedEntry(log_entry["verb"], log_entry["heading"], lines)


def format_log(wording: Wording, log_entries: Iterable[LogEntry]) -> Iterator[str]:
    """Return the text lines of `log_entries`, with headings."""
    return join_log_entries(format_numbered_entry(wording, log_entry) for log_entry in log_entries)


def join_log_entries(entries: Iterable[FormattedEntry]) -> Iterator[str]:
    """Yield the lines of `entries`, with a heading at each new game session, time or location."""
    heading = None
    for entry in entries:
        if entry.heading != heading or entry.verb == "session":
            if heading is not None:
                yield ""
            if heading := entry.heading:
                yield heading
        yield from entry.lines
    if heading is None:
        yield "No entry matches. For every game session: log --all"
