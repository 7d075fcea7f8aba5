"""Remember which entries came from which note, and recognise a note when it is imported again.

Each entry that a notes import writes has a serialized `PartRecord` as its command ID, so a journal needs no other
storage, and a JSONL export carries the records. A merge renumbers entries but not their command IDs, so the numbers in
a record are only compared with each other.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from hashlib import blake2b
from typing import NamedTuple

from campaign_journal.domain.command import Command

from ...writer import Writer
from .note import SourceNote

_ID_PREFIX = "notes/1/"
SESSION_PART = "session"
TEXT_PART = "text"
GM_PART = "gm"


class Fingerprint(NamedTuple):
    """The digests by which a note is recognised."""

    location: str  # Of its absolute path.
    directory: str  # Of the name of its source directory.
    path: str  # Of its path in that directory.
    content: str  # Of what players would read, except its name, and of its `publish` property.
    role: str  # "session" or "topic", not a digest.


class PartRecord(NamedTuple):
    """The state in which an import left one entry of a note."""

    note_id: str
    part: str  # `SESSION_PART`, or `TEXT_PART` or `GM_PART` followed by an index.
    slot_number: int  # 0 if the import has undone the entry.
    command_digest: str
    is_public: bool
    fingerprint: Fingerprint

    def format_command_id(self, entry_number: int) -> str:
        """Return the command ID of entry `entry_number`, which stores this record."""
        fields = (entry_number, *self[:4], int(self.is_public), *self.fingerprint)
        return _ID_PREFIX + "/".join(map(str, fields))


class ImportedNote(NamedTuple):
    """A note that is in the journal."""

    note_id: str
    fingerprint: Fingerprint
    parts: dict[str, PartRecord]


def compute_fingerprint(note: SourceNote, picture_digests: Iterable[str]) -> Fingerprint:
    """Return the fingerprint of `note`, whose main text embeds the pictures that have `picture_digests`."""
    return Fingerprint(
        _compute_digest(str(note.file.location.resolve())),
        _compute_digest(note.file.directory_name),
        _compute_digest(str(note.path)),
        _compute_digest(
            note.text, note.aliases, note.kind, note.publish, note.session and note.session.title, *picture_digests
        ),
        "session" if note.session else "topic",
    )


def compute_command_digest(command: Command) -> str:
    """Return a digest of the arguments of `command`, apart from its visibility."""
    arguments = command.model_dump(exclude={"secret", "public"}, exclude_defaults=True)
    return _compute_digest(sorted(arguments.items()))


def compute_note_id(fingerprint: Fingerprint, entry_number: int) -> str:
    """Return the ID of a note whose first entry is `entry_number`. No other note has it, in any copy of the journal."""
    return _compute_digest(entry_number, *fingerprint)


def read_imported_notes(writer: Writer) -> list[ImportedNote]:
    """Return the notes that earlier imports wrote, with the latest record of each part."""
    notes: dict[str, ImportedNote] = {}
    for entry_number, command_id in writer.read_command_ids(_ID_PREFIX).items():
        stored_entry, note_id, part, stored_slot, digest, is_public, *digests = command_id.split("/")[2:]
        fingerprint = Fingerprint(*digests)
        parts = notes[note_id].parts if note_id in notes else {}
        previous = parts.pop(part, None)
        # An entry either creates the slot of its part, or corrects the slot of the part's previous record.
        slot_number = entry_number if stored_slot == stored_entry else previous and previous.slot_number
        if slot_number and stored_slot != "0":
            parts[part] = PartRecord(note_id, part, slot_number, digest, is_public == "1", fingerprint)
        notes[note_id] = ImportedNote(note_id, fingerprint, parts)
    return [note for note in notes.values() if note.parts]


def match_notes(
    fingerprints: dict[SourceNote, Fingerprint], imported_notes: list[ImportedNote]
) -> dict[SourceNote, ImportedNote]:
    """Pair each note in `fingerprints` with its earlier import, if it has one.

    A note is recognised at the same location, or unchanged at the same path of another directory. In a directory that
    was imported before, wherever it now is, the same path or the same content is enough.
    """
    matches: dict[SourceNote, ImportedNote] = {}

    def match_by(
        get_key: Callable[[Fingerprint], Hashable], candidates: Iterable[ImportedNote], allows_duplicates: bool = False
    ) -> None:
        matched_ids = {imported.note_id for imported in matches.values()}
        groups: dict[Hashable, tuple[list[SourceNote], list[ImportedNote]]] = defaultdict(lambda: ([], []))
        for note, fingerprint in fingerprints.items():
            if note not in matches:
                groups[get_key(fingerprint)][0].append(note)
        for imported in candidates:
            if imported.note_id not in matched_ids:
                groups[get_key(imported.fingerprint)][1].append(imported)
        for new, old in groups.values():
            if len(new) == 1 and old and (allows_duplicates or len(old) == 1):
                matches[new[0]] = old[-1]

    # Two copies of the journal that were merged may each have imported the note.
    match_by(lambda fingerprint: fingerprint.location, imported_notes, allows_duplicates=True)
    match_by(lambda fingerprint: (fingerprint.path, fingerprint.content), imported_notes)
    directories = {fingerprint.directory for fingerprint in fingerprints.values()}
    directories |= {imported.fingerprint.directory for imported in matches.values()}
    candidates = [imported for imported in imported_notes if imported.fingerprint.directory in directories]
    match_by(lambda fingerprint: fingerprint.path, candidates)
    fingerprints = {note: fingerprint for note, fingerprint in fingerprints.items() if note.text}
    match_by(lambda fingerprint: fingerprint.content, candidates)
    return matches


def _compute_digest(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=8).hexdigest()
