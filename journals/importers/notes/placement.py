"""Decide which game session of the journal each group of session notes belongs to."""

from collections.abc import Mapping
from typing import NamedTuple

from ..game_sessions import GameSession
from .entries import NoteEntries
from .note import SourceNote
from .session_order import SessionGroup


class Placement(NamedTuple):
    """Where a group of notes goes: in `session`, or else in a new session before `next_session` or at the end."""

    session: GameSession | None
    next_session: GameSession | None


def place_session_groups(
    groups: list[SessionGroup],
    sessions: list[GameSession],
    entries: Mapping[SourceNote, NoteEntries],
    note_slot_numbers: set[int],
) -> list[Placement]:
    """Return the placement of each of `groups` among the journal's `sessions`, which are indexed by number.

    A group stays where one of its notes already is. Otherwise it joins the session of its date or, if it has no date,
    of its number. It joins no session that holds other session notes, whose slots are `note_slot_numbers`.
    """
    session_by_slot = {number: session for session in sessions for number in session.slot_numbers}
    free_sessions = [session for session in sessions if session.slot_numbers.isdisjoint(note_slot_numbers)]
    positions = {session: index for index, session in enumerate(sessions)}

    def find_session(group: SessionGroup) -> GameSession | None:
        if slot := next(filter(None, (entries[note].first_slot for note in group.notes)), None):
            return session_by_slot[slot.n]
        date, number = group.header.date, group.header.number
        if number == 0 and group is groups[0]:  # As a session of its own, it would shift every later number.
            return sessions[0]
        session = next((s for s in free_sessions if (s.date == date if date else positions[s] == number != 0)), None)
        if session:
            free_sessions.remove(session)
        return session

    placements: list[Placement] = []
    next_session = None
    for group, session in reversed([(group, find_session(group)) for group in groups]):
        if not session and group.header.date:
            candidates = sessions[: positions[next_session]] if next_session else sessions
            next_session = next((later for later in candidates if later.date > group.header.date), next_session)
        placements.append(Placement(session, next_session))
        if session and positions[session]:
            next_session = session
    return placements[::-1]
