"""Renders the page's log: entries with their badges, corrections for the GM, and notices of corrections and reveals."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from threading import Lock
from typing import NamedTuple

from markupsafe import Markup

from campaign_journal.domain.corrections.history import Correction, Entry, Slot
from campaign_journal.domain.corrections.undo_targets import iter_active_corrections_after
from campaign_journal.domain.secret_state import uses_secret_state
from campaign_journal.domain.state import State
from campaign_journal.journals.query_service import QueryService
from campaign_journal.projections.text.spans import CompositeText
from campaign_journal.projections.views.feed_events import build_entry_event
from campaign_journal.projections.views.log import LogEntry, build_log_entry

from .rendering import compute_content_key, compute_outcome_key, render_template

WINDOW_SIZE = 50
MAX_NOTICES = 3


class LogRow(NamedTuple):
    """One rendered entry or correction."""

    position: int  # The entry number of its position. It is never sent to players.
    heading: str
    html: Markup
    summary: str = ""
    slot: Slot | None = None  # Filtered for the audience. None for a correction.
    outcome_key: str = ""  # It identifies the row to its receipt. Empty for a reversed correction.


class Notice(NamedTuple):
    """The rendered notification of a correction or a reveal."""

    entry_number: int
    timestamp: str
    html: Markup


def _get_badge(slot: Slot, visible_slot: Slot) -> str:
    """Return "corrected", "revealed" or "" for `slot`, which the audience sees as `visible_slot`."""
    return "corrected" if visible_slot.mark else "revealed" if slot.secret and not visible_slot.secret else ""


def _summarize_log_entry(log_entry: LogEntry) -> str:
    """Return the lines of `log_entry` joined into one, with a prefix if it is secret."""
    return CompositeText.from_pieces(
        "(secret) " if log_entry["secret"] else "",
        *(text for line in log_entry["lines"] for text in (line["text"], " ")),
    )


def _render_correction(service: QueryService, state: State, correction: Correction) -> LogRow:
    """Render `correction` for the GM or, if a seat made it, for players. `state` supplies that seat's name."""
    seat_name = state.get_name(correction.seat) if correction.seat in state.characters else ""
    summary = (
        CompositeText.from_pieces(
            seat_name or "A player", f" takes back an entry ({correction.before[0].command.verb})."
        )
        if correction.seat
        else ""
    )
    if service.audience.is_players:
        return LogRow(correction.n, "", render_template("story.html#render_seat_undo", summary=summary), summary)
    [record] = service.audit_entries([correction])
    later_corrections = iter_active_corrections_after(service.history, correction)
    is_reversed = any(correction.n in later.reversed_entries for later in later_corrections)
    content = render_template(
        "story.html#render_correction", record=record, seat_name=seat_name, is_reversed=is_reversed
    )
    return LogRow(correction.n, "", content, summary, outcome_key="" if is_reversed else str(correction.n))


def render_rows(
    service: QueryService, state: State, slots: Iterable[Slot], entries: Sequence[Entry]
) -> Iterator[LogRow]:
    """Yield a row for each visible slot of `slots`, and advance `state` past them.

    `entries` are the stored entries in the same range. The GM also gets a row for each correction among them, and
    players for each undo by a seat.
    """
    corrections = [
        entry
        for entry in reversed(entries)
        if isinstance(entry, Correction) and (entry.seat or not service.audience.is_players)
    ]

    def render_corrections_before(position: float) -> Iterator[LogRow]:
        while corrections and corrections[-1].n < position:
            yield _render_correction(service, state, corrections.pop())

    for slot in slots:
        for visible_slot in service.filter_slots([slot]):
            yield from render_corrections_before(slot.place[0])
            log_entry = build_log_entry(service.wording, state, visible_slot)
            content = render_template(
                "story.html#render_row",
                wording=service.wording,
                entry_view=log_entry,
                badge=_get_badge(slot, visible_slot),
                can_reveal=visible_slot.secret and not uses_secret_state(visible_slot.events),
            )
            yield LogRow(
                slot.place[0],
                log_entry["heading"],
                content,
                _summarize_log_entry(log_entry),
                visible_slot,
                compute_outcome_key(log_entry),
            )
    yield from render_corrections_before(float("inf"))


def _is_correction_or_reveal(entry: Entry) -> bool:
    return isinstance(entry, Correction) or entry.revealed_entry is not None


def _render_notices(service: QueryService, entries: Sequence[Entry]) -> Iterator[Notice]:
    """Yield a notice for each of the GM's corrections and reveals in `entries` that players can see, latest first.

    The GM gets none, since the GM's log has a row for each.
    """
    for entry in filter(_is_correction_or_reveal, reversed(entries) if service.audience.is_players else ()):
        if not entry.seat and (event := build_entry_event(service.game, service.history, service.audience, entry)):
            yield Notice(
                entry.n,
                entry.at,
                render_template(
                    "story.html#render_notice", wording=service.wording, kind=event.kind, event_data=event.data
                ),
            )


class LogWindow(NamedTuple):
    """The latest rows and notices for one audience, as of entry `head`."""

    head: int
    hash: str
    state: State
    rows: list[LogRow]  # Up to `WINDOW_SIZE` + 1. The extra row shows that there are earlier entries.
    notices: list[Notice]

    def get_keyed_rows(self) -> list[tuple[str, LogRow]]:
        """Return (key, row) pairs, latest first.

        A key also hashes the previous row, since two rows can be identical.
        """
        earlier = ["", *(row.html for row in self.rows)]
        keyed = [(compute_content_key(before, row.html), row) for before, row in zip(earlier, self.rows, strict=False)]
        return keyed[::-1][:WINDOW_SIZE]

    def get_keyed_notices(self) -> dict[str, Markup]:
        """Return the notices by key, latest first. A notice is kept while an entry that precedes it is displayed.

        A key hashes the notice's time, since later corrections can change its text and the rows around it.
        """
        keyed: dict[str, Markup] = {}
        visible_rows = self.get_keyed_rows()
        for notice in reversed(self.notices):
            if any(row.position < notice.entry_number for _, row in visible_rows):
                name = compute_content_key(notice.timestamp)
                while name in keyed:
                    name = compute_content_key(name)
                keyed[name] = notice.html
        return dict(reversed(keyed.items()))


class LogWindowCache:
    """Caches each audience's window. New play extends it, and a correction or a reveal rebuilds it."""

    def __init__(self) -> None:
        self._windows: dict[bool, LogWindow] = {}
        self._lock = Lock()

    def get_window(self, service: QueryService) -> LogWindow:
        """Return the window for the history and audience of `service`."""
        with self._lock:
            previous = self._windows.get(service.audience.is_players)
            window = self._windows[service.audience.is_players] = (
                previous and self._extend_window(service, previous)
            ) or self._build_window(service)
        return window

    def _extend_window(self, service: QueryService, previous: LogWindow) -> LogWindow | None:
        """Return `previous` with the entries written since, or None if it must be rebuilt."""
        history = service.history
        if (
            not 0 <= history.head - previous.head <= WINDOW_SIZE
            or history.read_entry_hash(previous.head) != previous.hash
        ):
            return None
        entries = list(history.iter_entries(previous.head + 1, history.head))
        slots = [entry for entry in entries if isinstance(entry, Slot) and not _is_correction_or_reveal(entry)]
        # A different ruleset may render the earlier entries differently.
        if len(slots) < len(entries) or service.ruleset is not service.game.ruleset.get_effective_ruleset(
            previous.state
        ):
            return None
        state = previous.state.copy()
        visible_rows = [*previous.rows, *render_rows(service, state, slots, entries)][-WINDOW_SIZE - 1 :]
        return LogWindow(history.head, history.hash, state, visible_rows, previous.notices)

    def _build_window(self, service: QueryService) -> LogWindow:
        """Build a window from the history.

        Only visible slots count, so that a secret does not shorten a player's log.
        """
        history, lookback = service.history, 2 * WINDOW_SIZE
        while True:
            first_number = max(1, history.head - lookback)
            slots = [slot for slot in history.iter_slots(first_number) if any(service.filter_slots([slot]))]
            if len(slots) > WINDOW_SIZE or first_number == 1:
                break
            lookback *= 4
        state = history.get_state_before(first_number)
        for slot in slots[: -WINDOW_SIZE - 1]:
            slot.apply(state)
        slots = slots[-WINDOW_SIZE - 1 :]
        entries = list(history.iter_entries(slots[0].place[0], history.head))
        visible_rows = list(render_rows(service, state, slots, entries))[-WINDOW_SIZE - 1 :]
        notices = list(islice(_render_notices(service, entries), MAX_NOTICES))
        return LogWindow(history.head, history.hash, state, visible_rows, notices)
