"""Find and read the pictures that a vault's notes embed. No file outside the imported directory is read."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest
from pathlib import Path

from campaign_journal.domain.arguments.pictures import MAX_PICTURES_PER_ENTRY
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import normalize_name

from ...filesystem.paths import resolve_inside
from ...pictures.files import read_picture_file
from ...storage.pictures import PictureTable
from ..log import ImportWarnings
from .links import find_picture_paths
from .note import SourceNote


class VaultPictures:
    """The pictures under the directories among `sources`. Those that are left out are counted in `skipped`."""

    def __init__(self, sources: Sequence[Path], skipped: ImportWarnings) -> None:
        self._sources, self._skipped = sources, skipped
        self._ids_by_file: dict[Path, str | None] = {}

    def compute_digests(self, note: SourceNote) -> list[str]:
        """Return a digest of each picture file that the main text of `note` embeds."""
        digests = []
        for path in find_picture_paths(note.text):
            for location in self._find_files(note, path):
                with suppress(OSError), location.open("rb") as file:
                    digests.append(file_digest(file, "sha256").hexdigest())
        return digests

    def save_pictures(self, note: SourceNote, text: str, table: PictureTable) -> dict[str, str]:
        """Store the pictures that `text`, a part of `note`, embeds in `table`. Return their ids by path as written."""
        ids_by_path: dict[str, str] = {}
        for path in find_picture_paths(text):
            files, description = self._find_files(note, path), f"{path} in {note.path}"
            if not files:
                self._skipped.add("a picture that is not in the directory", description)
            elif len(files) > 1:  # The wrong one could be the GM's version of a map.
                self._skipped.add("a picture whose name several files have", description)
            elif len(ids_by_path) == MAX_PICTURES_PER_ENTRY:
                self._skipped.add(f"a picture past the limit of {MAX_PICTURES_PER_ENTRY} in a note", description)
            elif picture_id := self._save_file(files[0], table):
                ids_by_path[path] = picture_id
            else:
                self._skipped.add("a picture that is too large or cannot be read", description)
        return ids_by_path

    def _save_file(self, file: Path, table: PictureTable) -> str | None:
        """Store the picture in `file` in `table`, and return its id, or None if it is refused."""
        if file not in self._ids_by_file:
            self._ids_by_file[file] = None
            with suppress(Refusal):
                table.save_picture(picture := read_picture_file(file))
                self._ids_by_file[file] = picture.id
        return self._ids_by_file[file]

    def _find_files(self, note: SourceNote, path: str) -> list[Path]:
        """Return the files that `path` may name in `note`: beside it, from its source's root, or else by its suffix."""
        root = note.file.location.absolute().parents[len(note.path.parts) - 1].resolve()
        for relative_path in (f"{note.path.parent}/{path}", path):
            name = posixpath.normpath(relative_path).lstrip("/")
            with suppress(OSError, ValueError):
                if resolve_inside(root, name) == (candidate := root / name) and candidate.is_file():
                    return [candidate]
        return self._files_by_suffix.get((root, normalize_name(path.removeprefix("./"))), [])

    @cached_property
    def _files_by_suffix(self) -> dict[tuple[Path, str], list[Path]]:
        """The regular files, by their source and each normalized suffix of their path. Hidden ones are left out."""
        files = defaultdict(list)
        for root in dict.fromkeys(source.resolve() for source in self._sources if source.is_dir()):
            for directory, subdirectory_names, file_names in root.walk():
                subdirectory_names[:] = [name for name in subdirectory_names if not name.startswith(".")]
                for file in (directory / name for name in file_names):
                    segments = file.relative_to(root).parts if file.is_file(follow_symlinks=False) else ()
                    for start in range(len(segments)):
                        files[root, normalize_name("/".join(segments[start:]))].append(file)
        return files
