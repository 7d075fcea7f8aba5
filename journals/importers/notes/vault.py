"""Read the notes of the files and directories that a user names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import normalize_name, truncate_text

from ...filesystem.progress import ProgressCallback
from ..base import ImportOptions
from ..log import ImportWarnings
from .files import find_note_files, read_note_text
from .note import SourceNote, parse_note
from .pictures import VaultPictures
from .session_order import SessionGroup, group_session_notes


@dataclass
class Vault:
    """The notes to import, with a record of what was skipped or changed."""

    title: str
    notes: list[SourceNote]
    session_groups: list[SessionGroup]
    public_notes: set[SourceNote]  # Those that a property or `--public` asks to make public.
    skipped: ImportWarnings
    changed: ImportWarnings
    pictures: VaultPictures


def read_vault(sources: Sequence[Path], options: ImportOptions, progress: ProgressCallback) -> Vault:
    """Read the notes in `sources`. Raise `JournalError` if there are none, or if a file is damaged."""
    skipped, changed = ImportWarnings(), ImportWarnings()
    files = {file.location.resolve(): file for source in sources for file in find_note_files(source, skipped)}
    notes = []
    for index, file in enumerate(files.values()):
        progress(index, len(files))
        if note := parse_note(file, read_note_text(file), changed):
            notes.append(note)
        else:
            skipped.add("a drawing", str(file.path))
    if not notes:
        raise Refusal(f"{sources[0]} holds no Markdown note.{skipped.format_skip_counts()}")
    selected_notes = {note for pattern in options.public for note in _select_notes(notes, pattern, sources)}
    public_notes = {note for note in notes if note.publish or (note.publish is None and note in selected_notes)}
    for note in notes:
        if note in selected_notes and note not in public_notes:
            changed.add("matches --public, but its properties keep it secret", str(note.path))
    # Players see the title, so it is never the name of a secret note.
    title = notes[0].file.directory_name if sources[0].is_dir() else "Imported notes"
    groups = group_session_notes(notes, options.date_format, changed)
    return Vault(title, notes, groups, public_notes, skipped, changed, VaultPictures(sources, skipped))


def _select_notes(notes: list[SourceNote], pattern: str, sources: Sequence[Path]) -> list[SourceNote]:
    """Return the `notes` whose path matches the glob `pattern`, or that are under the directory that it names.

    The path is relative to its source, or starts with the source as typed. Raise `UsageError` if no note matches.
    """
    glob = _normalize_path(pattern)
    globs = [glob, *(glob.relative_to(root) for root in map(_normalize_path, sources) if root in glob.parents)]

    def is_selected(note: SourceNote) -> bool:
        path = _normalize_path(note.path)
        return any(
            glob == path or glob in path.parents or path.full_match(glob) or path.with_suffix("").full_match(glob)
            for glob in globs
        )

    if not pattern.strip() or not (selected_notes := list(filter(is_selected, notes))):
        raise UsageError(
            f'--public "{truncate_text(pattern)}" matches no note. It takes a directory, or a pattern for paths such '
            f'as "{notes[-1].path}". Use * for any name, and ** for any directories.'
        )
    return selected_notes


def _normalize_path(path: object) -> PurePosixPath:
    return PurePosixPath(normalize_name(str(path).replace("\\", "/")))
