"""Find and read the Markdown files of a source, without following symbolic links out of it."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from campaign_journal.domain.errors import Refusal

from ...filesystem.text_input import open_text_lines
from ..json_values import MALFORMED_DATA_ERRORS, parse_json
from ..log import ImportWarnings

MARKDOWN_SUFFIXES = (".md", ".markdown")
MAX_NOTE_BYTES = 16 * 2**20
_TEMPLATE_DIRECTORY = re.compile(r"(?:.*[\W\d_])?(?:templates|templater)[\W_]*|[\W\d_]*template")
_TEMPLATE_SETTINGS = {
    ".obsidian/templates.json": "folder",
    ".obsidian/plugins/templater-obsidian/data.json": "templates_folder",
}


class NoteFile(NamedTuple):
    """A Markdown file in a source."""

    location: Path
    path: PurePosixPath  # Relative to the source directory, in valid NFC text.
    directory_name: str  # The name of the source directory, or of the parent of a source file.


def is_markdown_file(path: Path) -> bool:
    """Return whether the name of `path` has a Markdown suffix."""
    return path.suffix.lower() in MARKDOWN_SUFFIXES


def has_notes(source: Path) -> bool:
    """Return whether `source` is named like a Markdown file, or is a directory that contains one."""
    if not source.is_dir():
        return is_markdown_file(source)
    return any(is_markdown_file(Path(name)) for _, _, file_names in source.walk() for name in file_names)


def find_note_files(source: Path, skipped: ImportWarnings) -> Iterator[NoteFile]:
    """Yield the file `source`, or the notes under the directory `source`. Count those left out in `skipped`."""
    if not source.is_dir():
        yield NoteFile(source, _normalize_path(source.name), _normalize_path(source.resolve().parent.name).name)
        return
    template_directories = set(_read_template_directories(source))
    directory_name = _normalize_path(source.resolve().name).name
    # `Path.walk` lists a symbolic link to a directory as a file, and does not enter it.
    for directory, subdirectory_names, file_names in source.walk(on_error=_raise_error):
        subdirectory_names[:] = sorted(name for name in subdirectory_names if not name.startswith("."))
        for name in sorted(name for name in file_names if not name.startswith(".")):
            location = directory / name
            path = _normalize_path(location.relative_to(source).as_posix())
            if location.is_symlink():
                skipped.add("a symbolic link, which is not followed", str(path))
            elif not (is_markdown_file(location) and location.is_file()):
                continue
            elif any(
                parent in template_directories or _TEMPLATE_DIRECTORY.fullmatch(parent.name.lower())
                for parent in path.parents[:-1]
            ):
                skipped.add("a template", str(path))
            else:
                yield NoteFile(location, path, directory_name)


def read_note_text(file: NoteFile) -> str:
    """Return the text of `file` in NFC. Raise `JournalError`, naming the file, if it is too large or is not text."""
    if not (size := file.location.stat().st_size):
        return ""
    if size > MAX_NOTE_BYTES:
        raise Refusal(f"{file.location} is past the limit of {MAX_NOTE_BYTES // 2**20} MB for a note. Split it.")
    with open_text_lines(file.location) as lines:
        text = "".join(lines)
    if "\0" in text:
        raise Refusal(f"{file.location} is damaged: it contains NUL bytes. Restore it, or move it elsewhere.")
    return unicodedata.normalize("NFC", text.lstrip("\ufeff"))


def _read_template_directories(vault: Path) -> Iterator[PurePosixPath]:
    """Yield the template directories that the Obsidian settings of `vault` name."""
    for relative_path, key in _TEMPLATE_SETTINGS.items():
        settings_file = vault / relative_path
        with suppress(OSError, *MALFORMED_DATA_ERRORS):
            if settings_file.resolve().is_relative_to(vault.resolve()) and settings_file.is_file():
                yield _normalize_path(parse_json(settings_file.read_text("utf-8"))[key].strip("/"))


def _normalize_path(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", os.fsencode(path).decode(errors="replace")))


def _raise_error(error: OSError) -> None:
    raise error
