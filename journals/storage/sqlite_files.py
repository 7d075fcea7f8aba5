"""Inspection of a SQLite database file and its sidecar files (`-journal`, `-wal`, `-shm`) without using SQLite."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from campaign_journal.domain.errors import StorageError

from ..filesystem.paths import SIDECAR_SUFFIXES

_JOURNAL_MAGIC = 0xD9D505F920A163D7


class FileVersion(NamedTuple):
    """The file metadata that changes when a file is written, replaced or given other permissions."""

    file_id: tuple[int, int]
    size: int
    mtime_ns: int
    mode: int


def read_file_version(path: Path | None) -> FileVersion | None:
    """Return the version of the file at `path`, or None if `path` is None or inaccessible."""
    if not path:
        return None
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs twice for each statement)
    except OSError:
        return None
    return FileVersion((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_mode)


def iter_sibling_paths(path: Path, label: str) -> Iterator[Path]:
    """Yield `STEM.label.SUFFIX`, `STEM.label-2.SUFFIX` and so on, in the directory of `path`."""
    return (path.with_stem(f"{path.stem}.{label}{f'-{n}' if n > 1 else ''}") for n in count(1))


def is_unused(path: Path) -> bool:
    """Return whether neither `path` nor a sidecar file of it exists."""
    return not any(os.path.lexists(f"{path}{suffix}") for suffix in ("", *SIDECAR_SUFFIXES))


def choose_replaced_path(path: Path) -> Path:
    """Return an unused path, with the date and time in its name, for keeping the journal that was at `path`."""
    return next(filter(is_unused, iter_sibling_paths(path, f"replaced-{datetime.now():%Y-%m-%d-%H%M}")))


def find_replaced_paths(path: Path) -> list[Path]:
    """Return the files that `choose_replaced_path` named for the journal at `path`, newest first."""
    path = Path(os.path.realpath(path))
    with suppress(OSError):
        names = [name for name in os.listdir(path.parent) if name.startswith(f"{path.stem}.replaced-")]  # noqa: PTH208
        paths = [path.with_name(name) for name in names if name.endswith(path.suffix)]
        return sorted(
            paths, key=lambda file: version.mtime_ns if (version := read_file_version(file)) else 0, reverse=True
        )
    return []


def is_writable(path: Path) -> bool:
    """Return whether both `path` and its directory, where SQLite creates the rollback journal, are writable."""
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def has_sidecar_file(path: Path, suffix: str) -> bool:
    """Return whether `path` has a non-empty sidecar file with `suffix`."""
    return _read_file_size(_get_sidecar_path(path, suffix)) > 0


def read_rollback_journal_version(path: Path) -> FileVersion | None:
    """Return the version of the `-journal` file beside `path`, or None if there is none."""
    return read_file_version(_get_sidecar_path(path, "-journal"))


def touch_rollback_journal(path: Path) -> None:
    """Set the modification time of the `-journal` file beside `path` to now, if that is possible."""
    with suppress(OSError):
        os.utime(_get_sidecar_path(path, "-journal"))


def check_no_sidecar_file(path: Path, suffix: str) -> None:
    """Raise `StorageError` if `path` has a non-empty sidecar file with `suffix`."""
    if has_sidecar_file(path, suffix):
        raise _build_foreign_sidecar_error(path, suffix)


def check_no_foreign_wal(path: Path) -> None:
    """Raise `StorageError` if `path` has a `-wal` file although its header says that it is not in WAL mode."""
    # The second check covers another process that leaves WAL mode, and deletes the file, after the first.
    if has_sidecar_file(path, "-wal") and _read_header(path)[18:19] == b"\1" and has_sidecar_file(path, "-wal"):
        raise _build_foreign_sidecar_error(path, "-wal")


def check_no_foreign_rollback_journal(path: Path) -> None:
    """Raise `StorageError` if the `-journal` file beside `path` was written for another database file.

    A rollback journal records the size and the change counter that its database had. An interrupted write cannot leave
    the database smaller, or raise the counter by more than 1.
    """
    size_before = _read_file_size(path)  # Another program may be growing the file or restoring into it.
    with suppress(OSError, struct.error):
        with _get_sidecar_path(path, "-journal").open("rb") as file:
            header = file.read(28)
            magic, page_count, sector_size, page_size = struct.unpack(">Q8xIII", header)
            if magic != _JOURNAL_MAGIC:
                return
            old_counter = _find_change_counter(file, sector_size, page_size)
        is_foreign = page_count * page_size > max(size_before, _read_file_size(path)) or (
            old_counter is not None and int.from_bytes(_read_header(path)[24:28]) - old_counter not in (0, 1)
        )
        with _get_sidecar_path(path, "-journal").open("rb") as file:
            # The header has a random nonce, so it differs if the write was in progress and has ended since.
            if is_foreign and file.read(28)[12:] == header[12:]:
                raise _build_foreign_sidecar_error(path, "-journal")


def _find_change_counter(rollback_journal: BinaryIO, sector_size: int, page_size: int) -> int | None:
    """Return the change counter in the copy of page 1 in `rollback_journal`, or None if it has no such copy."""
    for offset in range(sector_size, os.fstat(rollback_journal.fileno()).st_size - page_size, page_size + 8):
        rollback_journal.seek(offset)
        if (record := rollback_journal.read(32)).startswith(b"\0\0\0\1SQLite format 3\0"):
            return int.from_bytes(record[28:])
    return None


def _read_header(path: Path) -> bytes:
    """Return the first 100 bytes of the database file `path`, or no bytes if it cannot be read."""
    with suppress(OSError):
        if os.name != "posix":
            with path.open("rb") as file:
                return file.read(100)
        if version := read_file_version(path):
            return os.pread(_open_permanently(path, version.file_id), 100, 0)
    return b""


@cache
def _open_permanently(path: Path, file_id: tuple[int, int]) -> int:
    """Return a descriptor that is never closed, since closing it would release this process's locks on the file."""
    return os.open(path, os.O_RDONLY)


def _get_sidecar_path(path: Path, suffix: str) -> Path:
    return Path(os.path.realpath(path) + suffix)


def _read_file_size(path: Path) -> int:
    return version.size if (version := read_file_version(path)) else 0


def _build_foreign_sidecar_error(path: Path, suffix: str) -> StorageError:
    return StorageError(
        f"{_get_sidecar_path(path, suffix)} belongs to another journal of that name, and would corrupt this one. "
        "Move it away, and try again."
    )
