"""Write the entries of a note, or bring those of an earlier import up to date."""

from collections.abc import Iterator
from datetime import datetime

from campaign_journal.domain.command import Command, Instruction, with_secrecy
from campaign_journal.domain.corrections.history import Slot, find_revealing_slot, is_hidden
from campaign_journal.domain.verbs import Amend, Reveal, Session, Topic, Undo

from ...parsing.formatter import format_command
from ...writer import Writer
from ..game_sessions import GameSession, GameSessions
from .records import (
    SESSION_PART,
    TEXT_PART,
    Fingerprint,
    ImportedNote,
    PartRecord,
    compute_command_digest,
    compute_note_id,
)


class NoteEntries:
    """The entries of one note in the journal. `imported` is None for a note that is new."""

    def __init__(self, writer: Writer, fingerprint: Fingerprint, imported: ImportedNote | None) -> None:
        self._writer, self._fingerprint = writer, fingerprint
        self._note_id = imported.note_id if imported else ""
        self._records = dict(imported.parts) if imported else {}
        self.is_new = imported is None
        self._is_edited = imported is None or imported.fingerprint.content != fingerprint.content
        self._has_new_role = imported is not None and imported.fingerprint.role != fingerprint.role
        history = writer.get_history() if imported else None
        self._slots: dict[str, Slot] = {}
        self._visible_parts: set[str] = set()
        for part, record in self._records.items():
            if history and (slot := history.get_slot(record.slot_number)) and slot.stands:
                self._slots[part] = slot
                if not is_hidden(history, slot):
                    self._visible_parts.add(part)
        self._text_parts = {part for part in self._records if part.startswith(TEXT_PART)}

    @property
    def first_slot(self) -> Slot | None:
        """The active slot with the start of the note's text, unless the note is to be written afresh."""
        return None if self._has_new_role else self._slots.get(f"{TEXT_PART}0")

    @property
    def is_undone(self) -> bool:
        """Whether a user has undone the note in the journal."""
        return not self.is_new and f"{TEXT_PART}0" not in self._slots

    @property
    def is_visible(self) -> bool:
        """Whether players could read the note before this import."""
        return f"{TEXT_PART}0" in self._visible_parts

    @property
    def is_hidden_by_user(self) -> bool:
        """Whether an import made the note public, and a user has since made some of it secret."""
        return any(self._records[part].is_public for part in self._text_parts - self._visible_parts)

    def resolve_visibility(self, is_requested: bool) -> bool:
        """Return whether the note is to be public: on request, or while it is what players can already read."""
        if is_requested:
            return not self.is_hidden_by_user
        return not self._is_edited and self._text_parts <= self._visible_parts

    def remove_obsolete_parts(self, current_parts: set[str]) -> None:
        """Undo each entry whose part is not in `current_parts`, or every entry if the note has changed its role."""
        for part, slot in list(self._slots.items()):
            if self._has_new_role or part not in {*current_parts, SESSION_PART}:
                command_id = self._format_command_id(part, 0, slot.command, False)
                self._writer.record(Undo(entry=slot.n, cascade=True), command_id=command_id)  # With its `reveal`.
                del self._slots[part], self._records[part]
        if self._has_new_role:
            self._records = {}

    def write_part(
        self,
        part: str,
        command: Command,
        is_public: bool,
        sessions: GameSessions,
        session: GameSession,
        at: datetime | None = None,
    ) -> None:
        """Make `command` the entry for `part`. If it is new, add it to `session` with the timestamp `at`."""
        if part not in self._records:
            command_id = self._format_command_id(part, self._writer.head + 1, command, is_public)
            sessions.record_in_session(session, _with_visibility(command, is_public), command_id, at)
        elif slot := self._slots.get(part):
            for instruction in list(self._plan_corrections(part, slot, command, is_public)):
                self._writer.record(instruction, command_id=self._format_command_id(part, slot.n, command, is_public))

    def begin_session(
        self, command: Session, date: str, sessions: GameSessions, before: GameSession | None, at: datetime | None
    ) -> GameSession:
        """Record `command` as the session of this note, on `date` if it has none, and return the new session."""
        command_id = self._format_command_id(SESSION_PART, self._writer.head + 1, command, True)
        return sessions.begin_session(command.model_copy(update={"date": date}), before, command_id, at)

    def update_session(self, command: Session) -> None:
        """Amend the `session` entry that this note began, if `command` differs from the one imported before."""
        slot = self._slots.get(SESSION_PART)
        if slot and self._records[SESSION_PART].command_digest != compute_command_digest(command):
            command_id = self._format_command_id(SESSION_PART, slot.n, command, True)
            self._writer.record(self._build_amend(slot, command), command_id=command_id)

    def _plan_corrections(self, part: str, slot: Slot, command: Command, is_public: bool) -> Iterator[Instruction]:
        """Yield the commands that give `slot` the content of `command` and the right visibility."""
        record, is_unedited_text = self._records[part], part.startswith(TEXT_PART) and not self._is_edited
        is_changed = record.command_digest != compute_command_digest(command)
        if is_changed and is_unedited_text:  # Only names or links differ, so an amendment by a user has priority.
            is_changed = record.command_digest == compute_command_digest(slot.command)
        was_visible = part in self._visible_parts
        # What a user has revealed stays visible until it changes.
        is_public |= was_visible and not is_changed and (is_unedited_text or not part.startswith(TEXT_PART))
        if not slot.secret:
            if is_changed or not is_public:
                yield self._build_amend(slot, _with_visibility(command if is_changed else slot.command, is_public))
            return
        if was_visible and (is_changed or not is_public):
            reveal = find_revealing_slot(self._writer.get_history(), slot.n)
            assert reveal
            yield Undo(entry=reveal.n)
        if is_changed:
            yield self._build_amend(slot, _with_visibility(command, False))
        if is_public and (is_changed or not was_visible):
            yield Reveal(entry=slot.n)

    def _build_amend(self, slot: Slot, command: Command) -> Amend:
        return Amend(entry=slot.n, line=format_command(command, self._writer.ruleset, self._writer.state))

    def _format_command_id(self, part: str, slot_number: int, command: Command, is_public: bool) -> str:
        """Return the command ID for the next entry, which leaves `part` in `slot_number` with `command`."""
        entry_number = self._writer.head + 1
        self._note_id = self._note_id or compute_note_id(self._fingerprint, entry_number)
        digest = compute_command_digest(command)
        record = PartRecord(self._note_id, part, slot_number, digest, is_public, self._fingerprint)
        return record.format_command_id(entry_number)


def _with_visibility(command: Command, is_public: bool) -> Command:
    """Return `command` as public or secret. A topic needs `public`, or it inherits the secrecy of its name."""
    if isinstance(command, Topic):
        command = command.model_copy(update={"public": is_public})
    return with_secrecy(command, not is_public)
