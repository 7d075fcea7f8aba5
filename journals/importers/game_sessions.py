"""Find a journal's game sessions, and add entries to any one of them."""

from dataclasses import dataclass, field
from datetime import datetime

from campaign_journal.domain.command import Command
from campaign_journal.domain.corrections.stateless_inserts import InsertionPoint
from campaign_journal.domain.verbs import Insert, Session, Topic
from campaign_journal.domain.verbs.notes import AttributedCommand

from ..parsing.formatter import format_command
from ..writer import Writer


@dataclass(eq=False)
class GameSession:
    """A game session of the journal, or the entries before the first one."""

    entry_number: int  # Of the `session` entry, or 1.
    date: str  # Empty before the first session.
    slot_numbers: set[int] = field(default_factory=set)  # The active slots that it had before the import.
    next_session: GameSession | None = None


class GameSessions:
    """The game sessions of the journal that `writer` writes, in order."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._insertion_point: InsertionPoint | None = None
        self._insertion_head = 0  # The last entry that `_insertion_point` decided.
        self.sessions = [GameSession(1, "")]  # Indexed by session number.
        for slot in writer.get_history().iter_slots():
            if not slot.stands:
                continue
            if isinstance(slot.command, Session):
                self.sessions.append(GameSession(slot.n, slot.command.date))
                self.sessions[-2].next_session = self.sessions[-1]
            self.sessions[-1].slot_numbers.add(slot.n)

    def begin_session(
        self,
        command: Session,
        before: GameSession | None = None,
        command_id: str | None = None,
        at: datetime | None = None,
    ) -> GameSession:
        """Record `command` just before the session `before`, or else at the end, and return the new session."""
        index = self.sessions.index(before) if before else len(self.sessions)
        self.record_in_session(self.sessions[index - 1], command, command_id, at)
        session = GameSession(self._writer.head, command.date, next_session=before)
        self.sessions[index - 1].next_session = session
        self.sessions.insert(index, session)
        return session

    def record_in_session(
        self, session: GameSession, command: Command, command_id: str | None = None, at: datetime | None = None
    ) -> None:
        """Record `command` at the end of `session`. Unless that is the last session, this is an `insert`.

        A `Topic` must set `secret` or `public`, since it does not inherit the secrecy of its name here.
        """
        writer = self._writer
        if not session.next_session:
            writer.record(command, command_id=command_id, at=at)
            return
        anchor_number = session.next_session.entry_number
        point = self._insertion_point
        if not (point and point.anchor.n == anchor_number and self._insertion_head == writer.head):
            point = self._insertion_point = InsertionPoint(writer.get_history(), anchor_number)
        insert = Insert(entry=anchor_number, line=format_command(command, point.ruleset, point.state))
        timestamp = (at or datetime.now()).astimezone().isoformat(timespec="seconds")
        if isinstance(command, AttributedCommand | Topic) and (
            entry := point.decide_insert(insert, command, writer.head + 1, timestamp, writer.user, writer.roller)
        ):
            writer.append_entry(entry, command_id)
            self._insertion_head = writer.head
        else:
            writer.record(insert, command_id=command_id, at=at)
