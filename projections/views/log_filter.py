"""Filters the log by character or speaker, verb and text."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.state import State
from campaign_journal.domain.text import normalize_name

from ..wording import Wording
from .log import FormattedEntry, LogEntry, build_log_entry, format_numbered_entry

LOG_SUMMARY = "log"

type LogSummary = list[tuple[str, FormattedEntry]]
"""For each visible slot of a block, the normalized text that `--grep` searches and the text that the log prints."""


def filter_log(
    wording: Wording,
    state: State,
    slots: Iterable[Slot],
    latest_state: State,
    *,
    who: str | None,
    verb: str | None,
    text: str | None,
) -> Iterator[LogEntry]:
    """Apply `slots` to `state`, and yield the log entry of each slot that matches every filter that is not None.

    `who` is a character in `latest_state`, or a speaker's whole name. If it is neither, `Refusal` is raised at the end.
    """
    person = None if who is None else PersonFilter(latest_state, who)
    for slot in slots:
        if verb not in (None, slot.command.verb) or (person and not person.matches_slot(slot)):
            slot.apply(state)
            continue
        log_entry = build_log_entry(wording, state, slot)
        if not text or normalize_name(text) in _build_search_text(log_entry):
            yield log_entry
    if person and person.lookup_error:
        raise person.lookup_error


def summarize_log(wording: Wording, state: State, slots: Iterable[Slot]) -> LogSummary:
    """Apply `slots` to `state`, and return their log as a block summary."""
    log_entries = (build_log_entry(wording, state, slot) for slot in slots)
    return [(_build_search_text(log_entry), format_numbered_entry(wording, log_entry)) for log_entry in log_entries]


def search_log_summaries(
    summaries: Iterable[tuple[int, LogSummary]], verb: str | None, text: str
) -> Iterator[tuple[int, dict[int, FormattedEntry]]]:
    """Yield the number of each block in `summaries` that matches `text` and any `verb`, with its matches by index."""
    key = normalize_name(text)
    for block, summary in summaries:
        entries = ((index, FormattedEntry(*entry)) for index, (content, entry) in enumerate(summary) if key in content)
        if matches := {index: entry for index, entry in entries if verb in (None, entry.verb)}:
            yield block, matches


def build_selected_entries(
    wording: Wording, state: State, slots: Sequence[Slot], indexes: Collection[int]
) -> Iterator[LogEntry]:
    """Apply `slots` to `state`, and yield the log entries of those at `indexes`."""
    for index, slot in enumerate(slots):
        if index in indexes:
            yield build_log_entry(wording, state, slot)
        else:
            slot.apply(state)


class PersonFilter:
    """Matches the slots of one character, or of a speaker who has no sheet."""

    def __init__(self, state: State, name: str) -> None:
        self._character_id, self._normalized_name = 0, normalize_name(name)
        self.lookup_error: Refusal | None = None
        """The error from looking up `name` as a character. Cleared when a slot has a speaker of that name."""
        try:
            character = state.find_character(name)
            self._character_id, self._normalized_name = character.id, normalize_name(character.name)
        except Refusal as refusal:
            self.lookup_error = refusal

    def matches_slot(self, slot: Slot) -> bool:
        """Return whether `slot` involves the character or the speaker."""
        speakers = (normalize_name(vars(event).get("speaker", "")) for event in slot.events)
        if self._character_id in slot.get_character_ids() or (
            self._normalized_name and self._normalized_name in speakers
        ):
            self.lookup_error = None
            return True
        return False


def _build_search_text(log_entry: LogEntry) -> str:
    """Return the lines and the reason of `log_entry`, normalized as a name is."""
    content = " ".join([line["text"] for line in log_entry["lines"]] + [log_entry["why"]])
    return normalize_name.__wrapped__(content)  # Unwrapped, to keep long text out of the cache.
