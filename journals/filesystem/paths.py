"""Naming and comparing the paths of input files and journals."""

import os
import re
import shlex
from pathlib import Path

from campaign_journal.domain.errors import Refusal

SIDECAR_SUFFIXES = ("-journal", "-wal")
"""SQLite keeps part of a database in files with these suffixes, during a write or after a crash."""

Source = str | os.PathLike[str]
"""A file's path, or `-` for standard input."""


def get_source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def get_source_path(source: Source) -> Path:
    """Return the path that has the permissions of `source`. For redirected standard input, they are the file's."""
    return Path("/dev/stdin" if source == "-" else source)


def is_same_file(path: Source | None, other_path: Source | None) -> bool:
    """Return whether `path` is `other_path`, a link to it, or one of its sidecar files.

    Neither file is opened, since closing an open journal outside SQLite would release its locks.
    """
    if not (path and other_path):
        return False
    real_other_path = os.path.realpath(other_path)
    if os.path.realpath(path) in (real_other_path + suffix for suffix in ("", "-shm", *SIDECAR_SUFFIXES)):
        return True
    try:
        return Path(path).samefile(other_path)
    except OSError:
        return False


def check_not_journal_file(file: Source, journal: Source | None, hint: str) -> None:
    """Raise `Refusal`, ending with `hint`, if `file` is `journal` or one of its sidecar files."""
    if is_same_file(file, journal):
        raise Refusal(f"{os.fspath(file)} is the journal itself. {hint}")


def resolve_inside(directory: Path, untrusted_path: str) -> Path | None:
    """Return `untrusted_path` resolved against `directory`, or None if it leads outside that directory."""
    root = directory.resolve()
    path = root / untrusted_path.replace("\0", "")
    # On Windows, resolving a UNC path sends the user's credentials to its host, so the drive is checked first.
    if Path(path.drive) not in (Path(root.drive), Path(directory.absolute().drive)):
        return None
    path = path.resolve()
    return path if path.is_relative_to(root) else None


def quote_path(path: Source) -> str:
    """Return `path` as one word of a command line. A backslash is not escaped, since it separates Windows paths."""
    text = os.fspath(path)
    if re.fullmatch(r"[\w./\\:~+=,@-]+", text):
        return text
    return shlex.quote(text) if re.search('["$`!]', text) else f'"{text}"'
