"""Writing a file completely or not at all, with no wider permissions than its source."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from stat import S_ISDIR

from campaign_journal.domain.errors import Refusal, StorageError


@contextmanager
def write_atomically(
    target: Path, overwrite: bool, source_paths: Collection[Path | None] = (), private: bool = False, sync: bool = True
) -> Iterator[Path]:
    """Yield a temporary path to write to. On exit, sync it to disk and rename it to `target`.

    `target` must not exist unless `overwrite`. The new file is no more readable than the file that it replaces, or than
    any of `source_paths`. If `private`, only its owner can read it. Unless `sync`, it is not synced to disk, so a power
    failure may leave it empty.
    """
    path_exists = os.path.lexists(target)
    real_path = Path(os.path.realpath(target)) if path_exists else target.absolute()  # Follow a symbolic link.
    temporary_path = real_path.with_name(f".{real_path.name[:100]}.{os.getpid()}.part")
    try:
        if (is_replacement := path_exists and target.exists()) and not target.is_file():
            raise Refusal(f"{target} is a directory, a device or a pipe. Name an ordinary file.")
        if path_exists and not overwrite:
            raise FileExistsError
        _remove_stale_temp_files(temporary_path)
        _create_empty_file(temporary_path, 0o666)
        try:
            if private or any(source_paths) or is_replacement:
                limit = (real_path if is_replacement else temporary_path).stat()
                # Create it again as private: a process that has opened it could read all later writes.
                _create_empty_file(temporary_path, 0o600)
                if not private:
                    restrict_permissions(temporary_path.resolve(), limit, source_paths)
            yield temporary_path
            if sync:
                with temporary_path.open("rb+") as file:
                    os.fsync(file.fileno())
            temporary_path.replace(real_path) if overwrite else _rename_exclusively(temporary_path, real_path)
            if sync:
                _sync_directory(real_path.parent)
        finally:
            temporary_path.unlink(missing_ok=True)
    except FileExistsError:
        raise Refusal(f"{target} already exists. Choose another name, or add --overwrite.") from None
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}. Check the directory and the disk.") from None


def write_output_file(
    pieces: Iterable[bytes], target: Path, overwrite: bool, journal_path: Path | None, public: bool, sync: bool = True
) -> None:
    """Write `pieces` to `target` with `write_atomically`, which describes `overwrite` and `sync`.

    Unless `public`, the file is no more readable than `journal_path`, or is private if that is None.
    """
    source_path = None if public else journal_path
    with (
        write_atomically(target, overwrite, [source_path], not (public or source_path), sync) as temporary_path,
        temporary_path.open("rb+") as file,  # "wb" would truncate it, and ext4 flushes a truncated file on close.
    ):
        file.writelines(pieces)


def _create_empty_file(path: Path, mode: int) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode, exist_ok=False)


def restrict_permissions(file: Path, limit: os.stat_result, source_paths: Iterable[Path | None]) -> None:
    """Give `file` only the permissions that `limit` and all `source_paths` allow. None sets no limit."""
    with suppress(OSError):  # Some file systems have no permissions.
        source_limits = (status for path in source_paths if path for status in _stat_access_limits(path, file))
        file.chmod(_intersect_permissions([limit, *source_limits], file.stat().st_gid))


def _stat_access_limits(original: Path, copy: Path) -> list[os.stat_result]:
    """Return the status of `original`, and of each of its parent directories that does not contain `copy`."""
    original = Path(os.path.realpath(original))
    paths = {original, *original.parents} - {*copy.parents}
    return [path.stat() for path in paths] if original.is_file() or original.is_dir() else []


def _intersect_permissions(limits: list[os.stat_result], group_id: int) -> int:
    """Return the mode that all `limits` allow for a file of `group_id`. Other groups' permissions do not transfer."""
    mode = 0o666
    for limit in limits:
        # For a directory, search permission is enough to read and write the files in it.
        permissions = (limit.st_mode & 0o111) * 6 if S_ISDIR(limit.st_mode) else limit.st_mode
        mode &= permissions if limit.st_gid == group_id else permissions & ~0o070 | (permissions & 0o007) << 3
    return mode | 0o600


def _remove_stale_temp_files(temporary_path: Path) -> None:
    """Delete the temporary files that killed processes left for the same target as `temporary_path`."""
    stem = temporary_path.name.rsplit(".", 2)[0]
    for path in _list_temp_files(temporary_path.parent):
        if pid_match := re.fullmatch(re.escape(stem) + r"\.([0-9]{1,9})\.part(-journal|-wal|-shm)?", path.name):
            with suppress(PermissionError):
                # Windows cannot delete an open file.
                if os.name != "posix" or not _is_process_running(int(pid_match[1])):
                    path.unlink(missing_ok=True)


@lru_cache
def _list_temp_files(directory: Path) -> list[Path]:
    """Return the temporary files in `directory`. It is cached, since `publish` writes thousands of files to one."""
    return [*directory.glob(".*.part*")]


def _is_process_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def _rename_exclusively(temporary_path: Path, target: Path) -> None:
    """Give `temporary_path` the name `target`. Raise `FileExistsError` if `target` exists."""
    try:
        os.link(temporary_path, target)
    except OSError:  # Some file systems have no hard links.
        if os.path.lexists(target):
            raise FileExistsError from None
        temporary_path.rename(target)


def _sync_directory(directory: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
