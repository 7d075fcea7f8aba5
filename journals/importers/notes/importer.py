"""The importer that writes notes as game sessions and topics."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any, override

from campaign_journal.domain.errors import JournalError, Refusal
from campaign_journal.domain.text import format_count, format_list, normalize_name, quote_name
from campaign_journal.domain.verbs import Session

from ...filesystem.progress import ProgressCallback
from ...writer import Writer
from ..base import Importer, ImportTarget
from ..game_sessions import GameSession, GameSessions
from .commands import build_note_commands
from .entries import NoteEntries
from .links import LinkResolver
from .note import SourceNote
from .placement import Placement, place_session_groups
from .records import TEXT_PART, compute_fingerprint, match_notes, read_imported_notes
from .session_order import SessionGroup
from .vault import Vault

MAX_LISTED_NOTES = 4
MAX_INSERTED_TOPIC_ENTRIES = 500  # Inserted entries share one block, which each later correction to them replays.


class NotesImporter(Importer):
    """Imports the notes of `vault`."""

    format = "notes"

    def __init__(self, vault: Vault) -> None:
        self.title, self._vault = vault.title, vault
        self.source_paths = [note.file.location for note in vault.notes]
        self._counts: Counter[str] = Counter()
        self._warnings: list[str] = []

    @override
    def write_entries(self, writer: Writer, target: ImportTarget, progress: ProgressCallback) -> None:
        self._warnings, self._counts = _VaultWriter(self._vault, writer, progress).write_notes()

    @override
    def get_summary(self) -> dict[str, Any]:
        vault, counts = self._vault, self._counts
        session_note_count = sum(bool(note.session) for note in vault.notes)
        return {
            "notes": len(vault.notes),
            "session_notes": session_note_count,
            "topics": len(vault.notes) - session_note_count,
            "public": counts["public"],
            "already_imported": counts["unchanged"],
            "amended": counts["amended"],
            "added": {"notes": counts["added"], "sessions": counts["sessions"]},
            "skipped": vault.skipped.serialize(),
            "changed": vault.changed.serialize(),
            "warnings": self._warnings,
        }

    @override
    def format_summary(self, target: ImportTarget) -> Iterator[str]:
        vault, counts, summary = self._vault, self._counts, self.get_summary()
        total = format_count(len(vault.notes), "note")
        session_notes = format_count(summary["session_notes"], "session note")
        yield f"Read {total}: {session_notes} and {format_count(summary['topics'], 'topic')}."
        if counts["unchanged"]:
            yield f"  Already in the journal: {counts['unchanged']:,}"
        yield from vault.skipped.format_lines("Skipped")
        yield from vault.changed.format_lines("Changed")
        yield from (f"  {warning}" for warning in self._warnings)
        yield f"  Players can read {counts['public']:,} of {total}."
        if counts["public"] < len(vault.notes):
            yield "  To reveal more at once, import again with --public and a directory or a pattern."
        additions = [
            format_count(counts[key], noun)
            for key, noun in (("added", "note"), ("sessions", "game session"))
            if counts[key]
        ]
        if counts["amended"]:
            additions.append(f"changes to {format_count(counts['amended'], 'note')}")
        yield target.format_outcome(format_list(additions))


class _VaultWriter:
    """Writes the notes of `vault` through `writer`."""

    def __init__(self, vault: Vault, writer: Writer, progress: ProgressCallback) -> None:
        self._vault, self._writer, self._progress = vault, writer, progress
        self._counts: Counter[str] = Counter()
        self._warnings: list[str] = []
        self._imported_notes = read_imported_notes(writer)
        fingerprints = {note: compute_fingerprint(note, vault.pictures.compute_digests(note)) for note in vault.notes}
        matches = match_notes(fingerprints, self._imported_notes)
        self._entries = {note: NoteEntries(writer, fingerprints[note], matches.get(note)) for note in vault.notes}
        self._public_notes = {
            note for note, entries in self._entries.items() if entries.resolve_visibility(note in vault.public_notes)
        }
        self._sessions = GameSessions(writer)
        self._resolver = LinkResolver(vault.notes, self._public_notes, writer.state.ids_by_name)
        self._reserved_names = {*writer.state.ids_by_name, *map(normalize_name, self._resolver.topic_names.values())}

    def write_notes(self) -> tuple[list[str], Counter[str]]:
        """Write every note. Return the warnings, and the counts of notes by outcome and of new sessions."""
        self._write_topics()
        self._write_sessions()
        self._counts["public"] = len(self._public_notes)
        self._report_hidden_notes()
        return self._warnings, self._counts

    def _write_topics(self) -> None:
        """Write topics before the first session, out of the sessions' recaps, up to the limit on inserts."""
        session_zero, *sessions = self._sessions.sessions
        inserted_count = (
            sum(number > sessions[0].entry_number for number in session_zero.slot_numbers) if sessions else 0
        )
        topics = [note for note in self._vault.notes if not note.session]
        for note in sorted(topics, key=lambda note: note not in self._public_notes):
            initial_head = self._writer.head
            is_full = sessions and inserted_count >= MAX_INSERTED_TOPIC_ENTRIES
            self._write_note(note, sessions[-1] if is_full else session_zero)
            inserted_count += (self._writer.head - initial_head) * self._entries[note].is_new

    def _write_sessions(self) -> None:
        groups = self._vault.session_groups
        note_slot_numbers = {
            imported.parts[part].slot_number
            for imported in self._imported_notes
            for part in imported.parts
            if imported.fingerprint.role == "session" and part.startswith(TEXT_PART)
        }
        groups = [group for group in groups if not all(self._entries[note].is_undone for note in group.notes)]
        placements = place_session_groups(groups, self._sessions.sessions, self._entries, note_slot_numbers)
        new_sessions: dict[GameSession, SessionGroup] = {}
        for group, placement in zip(groups, placements, strict=True):
            session = placement.session or self._begin_session(group, placement)
            if not placement.session:
                new_sessions[session] = group
            for note in group.notes:
                self._write_note(note, session, _get_session_timestamp(group))
        self._report_renumbering(new_sessions)

    def _begin_session(self, group: SessionGroup, placement: Placement) -> GameSession:
        """Record the session of `group`, and one more for each further session that its note covers."""
        note = min(group.notes, key=lambda note: note not in self._public_notes)
        sessions, before, timestamp = self._sessions, placement.next_session, _get_session_timestamp(group)
        date = group.date or (before.date if before else "")
        session = self._entries[note].begin_session(self._build_session(note), date, sessions, before, timestamp)
        for _ in range(group.header.session_count - 1):
            sessions.begin_session(Session(date=date), before, at=timestamp)
        self._counts["sessions"] += group.header.session_count
        if not group.header.date:
            reason = f"a session with no date, so dated {'like its neighbour' if date else 'today'}"
            self._vault.changed.add(reason, str(note.path))
        return session

    def _build_session(self, note: SourceNote) -> Session:
        """Return the `session` command for `note`. Players see every session, so a secret note gives it no title."""
        assert note.session
        return Session(title=note.session.title if note in self._public_notes else "", date=note.session.date)

    def _write_note(self, note: SourceNote, session: GameSession, timestamp: datetime | None = None) -> None:
        entries, is_public, initial_head = self._entries[note], note in self._public_notes, self._writer.head
        if not entries.is_undone:
            save_pictures = partial(self._vault.pictures.save_pictures, note, table=self._writer.application.pictures)
            commands = build_note_commands(note, is_public, self._resolver, self._reserved_names, save_pictures)
            try:
                entries.remove_obsolete_parts(set(commands))
                for part, command in commands.items():
                    is_public_part = is_public and part.startswith(TEXT_PART)
                    entries.write_part(part, command, is_public_part, self._sessions, session, timestamp)
                if note.session:
                    entries.update_session(self._build_session(note))
            except JournalError as error:
                raise Refusal(f"{note.file.location} cannot be imported. {error}") from None
        self._counts["added" if entries.is_new else "amended" if self._writer.head > initial_head else "unchanged"] += 1
        self._progress(sum(self._counts[key] for key in ("added", "amended", "unchanged")), len(self._vault.notes))

    def _report_renumbering(self, new_sessions: dict[GameSession, SessionGroup]) -> None:
        """Warn of the first of `new_sessions` whose number in the journal differs from the number in its note."""
        for number, session in enumerate(self._sessions.sessions):
            if (group := new_sessions.get(session)) and group.header.number not in (None, number):
                self._warnings.append(
                    f"The journal numbers its sessions without gaps, so {group.notes[0].path} is session {number}."
                )
                return

    def _report_hidden_notes(self) -> None:
        """Warn of the notes that players can no longer read, and of those that stay secret against a request."""
        secret_notes = [note for note in self._vault.notes if note not in self._public_notes]
        withdrawn = [note for note in secret_notes if self._entries[note].is_visible]
        kept_secret = [
            note for note in secret_notes if note in self._vault.public_notes and not self._entries[note].is_undone
        ]
        for notes, message in (
            (withdrawn, "Edited, and secret again because neither --public nor a property makes them public: {}."),
            (kept_secret, "Made secret in the journal, and left so: {}. To show one: reveal N"),
        ):
            if notes:
                paths = (quote_name(str(note.path)) for note in notes)
                self._warnings.append(message.format(format_list(paths, limit=MAX_LISTED_NOTES)))


def _get_session_timestamp(group: SessionGroup) -> datetime | None:
    return datetime.fromisoformat(f"{group.date}T12:00") if group.date else None
