"""Date the session notes, and group them into game sessions in the order of play."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from ..log import ImportWarnings
from ..sheets.dates import parse_timestamps
from .note import SourceNote
from .session_headers import SessionHeader

MAX_YEARS_AHEAD = 5  # A later date belongs to the calendar of the game world.


@dataclass
class SessionGroup:
    """The notes of one game session."""

    header: SessionHeader
    notes: list[SourceNote]
    date: str = ""  # The header's date, or else that of the nearest dated session. Empty if there is none.


def group_session_notes(
    notes: list[SourceNote], date_format: str | None, changed: ImportWarnings
) -> list[SessionGroup]:
    """Return the game sessions of the session notes among `notes`, in order.

    The order is that of their numbers, or that of their dates if a number is missing or repeated.
    """
    headers = {note: note.session for note in notes if note.session}
    _parse_dates(headers, date_format, changed)
    groups_by_number: dict[int | str, list[SessionGroup]] = defaultdict(list)
    for note, header in sorted(headers.items(), key=lambda item: not item[1].date):
        groups = groups_by_number[header.date or str(note.path) if header.number is None else header.number]
        if group := next((group for group in groups if _is_same_session(header, group.header)), None):
            group.notes.append(note)
        else:
            groups.append(SessionGroup(header, [note], header.date))
    groups = [group for groups in groups_by_number.values() for group in groups]
    has_unique_numbers = len({group.header.number for group in groups} - {None}) == len(groups)

    def get_campaign(group: SessionGroup) -> str:
        return "" if has_unique_numbers else group.header.campaign

    groups.sort(key=lambda group: (get_campaign(group), group.header.number or 0, group.date))
    for _, campaign_groups in groupby(groups, get_campaign):
        _fill_missing_dates(list(campaign_groups))
    return groups if has_unique_numbers else sorted(groups, key=lambda group: group.date or "9999")


def _parse_dates(headers: dict[SourceNote, SessionHeader], date_format: str | None, changed: ImportWarnings) -> None:
    """Set the `date` of each of `headers`. Raise `Refusal` if the order of day and month is ambiguous."""
    locations = {header.date_text: str(note.path) for note, header in reversed(headers.items()) if header.date_text}
    # A date followed by a time keeps its day, whatever the time zone.
    days = {text: text[:10] if text[10:11] == "T" else text for text in locations}
    cells = {days[text]: location for text, location in locations.items()}
    iso_cells = {day: location for day, location in cells.items() if day[:4].isdecimal()} if date_format else {}
    timestamps = parse_timestamps(iso_cells, None) | parse_timestamps(cells, date_format)
    for note, header in headers.items():
        day = date.fromtimestamp(timestamp) if (timestamp := timestamps.get(days.get(header.date_text, ""))) else None
        if day and day.year <= date.today().year + MAX_YEARS_AHEAD:
            header.date = day.isoformat()
        elif header.date_text:
            changed.add("a date that is not a date of play, kept as secret text", str(note.path))
            note.gm_text = f"date: {header.date_text}\n{note.gm_text}".strip()


def _is_same_session(header: SessionHeader, other: SessionHeader) -> bool:
    """Return whether two headers with the same number have no conflicting date or campaign."""
    pairs = ((header.date, other.date), (header.campaign, other.campaign))
    return (header.date and header.date == other.date) or all(a == b or not (a and b) for a, b in pairs)


def _fill_missing_dates(groups: list[SessionGroup]) -> None:
    """Give each undated group the date of the group before it, or else the first date in `groups`."""
    last_date = next((group.date for group in groups if group.date), "")
    for group in groups:
        last_date = group.date = group.date or last_date
