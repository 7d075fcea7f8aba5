"""Append the messages that a journal lacks, grouped into game sessions."""

from datetime import datetime
from hashlib import sha256
from itertools import groupby

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.limits import MAX_TEXT_LENGTH
from campaign_journal.domain.text import format_list, normalize_name
from campaign_journal.domain.verbs import Amend, Note, Session
from campaign_journal.domain.verbs.notes import AttributedCommand
from campaign_journal.projections.visibility import Audience

from ..filesystem.progress import ProgressCallback
from ..parsing.formatter import format_command
from ..writer import Writer
from .commands import CommandBuilder
from .game_sessions import GameSession, GameSessions
from .log import Log, Message, iter_with_progress
from .sessions import SessionMessages


class LogAppender:
    """Writes the messages of `log` through `writer`, and counts the entries that it adds."""

    def __init__(self, writer: Writer, log: Log, gap_seconds: float, progress: ProgressCallback) -> None:
        self.builder = CommandBuilder(log.changed)
        self.existing_entries: dict[str, int] = {}  # By message ID, the first entry of an earlier import.
        self.amended_entries: list[int] = []
        self.added_counts = dict.fromkeys(("notes", "rolls", "secrets", "sessions"), 0)
        self._writer, self._log, self._gap_seconds, self._progress = writer, log, gap_seconds, progress

    def match_existing_entries(self, messages: list[Message]) -> None:
        """Record which `messages` an earlier import wrote, and hide those that have become private."""
        entries = self.existing_entries = self._find_entries(messages)
        self._check_same_speaker(messages)
        first_entries = set(entries.values())
        for message in messages:
            if message.id in entries and not message.is_public:
                self._make_secret(message, entries[message.id], first_entries)
        if self.amended_entries:
            self._log.warnings.append(
                f"Entries amended to be secret, because their messages are now private: "
                f"{format_list(map(str, self.amended_entries))}. To show one again: reveal N"
            )

    def _make_secret(self, message: Message, first_entry: int, first_entries: set[int]) -> None:
        """Amend as secret each public entry of an earlier import of `message`, which is now private.

        Its entries are consecutive from `first_entry`, and end before the next number in `first_entries`.
        """
        history = self._writer.get_history()
        text_length = len(message.text) + len(message.secret_text)
        has_note = self._log.format != "csv" or not message.rolls
        end = min(first_entry + len(message.rolls) + has_note + text_length // MAX_TEXT_LENGTH, self._writer.head + 1)
        first = history.get_entry(first_entry)
        for number in range(first_entry, end):
            original, slot = history.get_entry(number), history.get_slot(number)
            if not slot or original.at != first.at or (number != first_entry and number in first_entries):
                break
            # A message that joined an earlier game session was written by `insert`.
            versions = [original] if isinstance(original, Slot) else original.after
            command = next(version.command for version in versions if version.n == number)
            was_public = isinstance(command, AttributedCommand) and not command.secret
            if was_public and slot.stands and not slot.secret and isinstance(slot.command, AttributedCommand):
                line = format_command(
                    slot.get_command_with_dice().model_copy(update={"secret": True}), history.ruleset, history.state
                )
                # The command ID limits this to once, so a user's undo of the amendment persists. It has no entry
                # number, which a merge would change.
                command_id = f"import/secret/{sha256(ascii(message.id).encode()).hexdigest()}/{number - first_entry}"
                if self._writer.record(Amend(entry=number, line=line), command_id=command_id):
                    self.amended_entries.append(number)
                    history = self._writer.get_history()

    def _find_entries(self, messages: list[Message]) -> dict[str, int]:
        """Map the ID of each already imported message to the number of its first entry, trying legacy IDs too."""
        find_entry, log = self._writer.find_entry_by_command_id, self._log
        entries = {
            message.id: entry_number
            for message in iter_with_progress(messages, self._progress)
            if (entry_number := find_entry(message.id))
        }
        if len(entries) == len(messages):
            return entries
        matched_entries = set(entries.values())
        for ids in log.get_legacy_ids():
            for message, message_id in zip(log.messages, ids, strict=True):
                if (
                    message_id != message.id
                    and message.id not in entries
                    and (entry_number := find_entry(message_id))
                    and entry_number not in matched_entries
                ):
                    entries[message.id] = entry_number
                    matched_entries.add(entry_number)
        entries_without_speaker = {
            message.id: find_entry(message_id) or 0
            for message, message_id in zip(log.messages, log.get_ids_without_speaker(), strict=False)
        }
        if entries_without_speaker and all(entries_without_speaker.values()):
            log.warnings.append("These rows were imported before without --speaker, and stay so.")
            return entries_without_speaker
        return entries

    def _check_same_speaker(self, messages: list[Message]) -> None:
        """Raise `Refusal` if the rows have no speaker and match existing rows only intermittently.

        A sheet grows at one end, so scattered matches suggest another player's file.
        """
        if (
            self._log.has_no_speakers
            and sum(1 for _ in groupby(message.id in self.existing_entries for message in messages)) > 2
        ):
            raise Refusal(
                f"{len(self.existing_entries):,} of these {len(messages):,} rows match rows in the journal, and none "
                "says who rolled it. If this is another player's file, add: --speaker NAME\n"
                'If it is the same sheet with rows changed or inserted, add: --speaker ""'
            )

    def record(self, sessions: list[SessionMessages]) -> None:
        """Write the new messages in `sessions`, each group in its game session of the journal or in a new one."""
        if all(message.id in self.existing_entries for messages in sessions for message in messages):
            return
        journal_sessions = GameSessions(self._writer)
        recorded_count = 0
        for messages, session in zip(sessions, self._find_sessions(sessions, journal_sessions.sessions), strict=True):
            new_messages = [message for message in messages if message.id not in self.existing_entries]
            first_public = next((message for message in new_messages if message.is_public), None)
            if not session and first_public and not self._continues_last_session(first_public):
                start = _get_local_datetime(first_public)
                command = Session(title=self.builder.format_label(first_public.session))
                journal_sessions.begin_session(command, at=start)
                self.added_counts["sessions"] += 1
            for message in new_messages:
                self._record_message(message, journal_sessions, session or journal_sessions.sessions[-1])
                if not (recorded_count := recorded_count + 1) % 100:
                    self._progress(recorded_count, len(self._log.messages) - len(self.existing_entries))

    def _find_sessions(self, groups: list[SessionMessages], sessions: list[GameSession]) -> list[GameSession | None]:
        """Return, for each of `groups`, the one of the journal's `sessions` that it belongs to, or None.

        That is the session which has its public messages, or else one on its day which has no others of this log.
        """
        session_by_slot = {number: session for session in sessions for number in session.slot_numbers}
        matches = []
        for messages in groups:
            numbers = (self.existing_entries.get(message.id, 0) for message in reversed(messages) if message.is_public)
            matches.append(next(filter(None, map(session_by_slot.get, numbers)), None))
        matched_sessions = set(matches)
        session_by_date = {session.date: session for session in sessions if session not in matched_sessions}
        for index, messages in enumerate(groups):
            first = next((message for message in messages if message.is_public), messages[0] if messages else None)
            if not matches[index] and first and not first.undated_start and (start := _get_local_datetime(first)):
                matches[index] = session_by_date.get(start.date().isoformat())
        return matches

    def _continues_last_session(self, first_public: Message) -> bool:
        """Return whether `first_public` continues the journal's last session, judging only by public entries."""
        if self.added_counts["sessions"] or first_public.undated_start or not self._writer.state.session:
            return False
        history = self._writer.get_history()
        visible = Audience.PLAYERS.filter_slots(history, history.iter_slots_reversed())
        if first_public.session:
            titles = (slot.command.title for slot in visible if isinstance(slot.command, Session))
            return normalize_name(next(titles)) == normalize_name(first_public.session)
        return (
            first_public.timestamp is not None
            and abs(first_public.timestamp - _parse_timestamp(next(visible))) < self._gap_seconds
        )

    def _record_message(self, message: Message, sessions: GameSessions, session: GameSession) -> None:
        """Write the entries for `message` at the end of `session`. Only the first has the message's ID."""
        recorded_at = _get_local_datetime(message)
        for index, command in enumerate(self.builder.build_commands(message)):
            sessions.record_in_session(session, command, None if index else message.id, recorded_at)
            self.added_counts["notes" if type(command) is Note else "rolls"] += 1
            self.added_counts["secrets"] += command.secret


def _get_local_datetime(message: Message) -> datetime | None:
    return None if message.timestamp is None else datetime.fromtimestamp(message.timestamp).astimezone()


def _parse_timestamp(slot: Slot) -> float:
    return datetime.fromisoformat(slot.at).timestamp()
