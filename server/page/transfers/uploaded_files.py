"""Saves the files of an upload to a directory, within the limits, and extracts a zip archive."""

import lzma
import ntpath
import os
import re
import zlib
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from campaign_journal.domain.text import truncate_text
from campaign_journal.journals import UsageError

from ...rate_limits import MAX_UPLOAD_SIZE

MAX_UPLOAD_FILES = 10_000
MAX_PATH_DEPTH = 32
CHUNK_SIZE = 2**20
LIMIT_TEXT = f"{MAX_UPLOAD_SIZE // 10**6} MB and {MAX_UPLOAD_FILES:,} files"
LIMIT_MESSAGE = f"An upload is limited to {LIMIT_TEXT}, also once unzipped. Send it in parts."

_ARCHIVE_METADATA = frozenset(("__MACOSX", ".DS_Store"))
_ARCHIVE_ERRORS = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error)
_UTF8_NAME_FLAG = 0x800


class UploadedFile(NamedTuple):
    """One file of a request. `name` is a relative path, as the browser sent it."""

    name: str
    content: IO[bytes]


class UploadDirectory:
    """The files of one upload, saved under `root`. Raises `UsageError` if one is invalid, or they exceed the limits."""

    def __init__(self, root: Path, files: Sequence[UploadedFile]) -> None:
        self.root = root
        self.paths: list[Path] = []
        self.digest = sha256()  # Of every name and content.
        self._size = 0
        root.mkdir(parents=True)
        for name, content in files:
            if len(files) == 1 and name.lower().endswith(".zip"):
                self._extract_archive(name, content)
            else:
                self._save_file(_split_relative_path(name), content)
        if not self.paths:
            raise UsageError("The upload has no files. Choose at least one.")

    def list_sources(self) -> list[Path]:
        """Return the uploaded files or directories at the top level."""
        return sorted(self.root.iterdir())

    def _extract_archive(self, name: str, content: IO[bytes]) -> None:
        """Extract the zip `content`. Unless it holds one file or one directory, its files go in one named after it."""
        try:
            with ZipFile(content) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if len(members) > MAX_UPLOAD_FILES or sum(member.file_size for member in members) > MAX_UPLOAD_SIZE:
                    raise UsageError(LIMIT_MESSAGE)
                files = [
                    (parts, member)
                    for member in members
                    for parts in [_split_relative_path(_decode_member_name(member.filename, member.flag_bits))]
                    if _ARCHIVE_METADATA.isdisjoint(parts)
                ]
                has_one_root = len({parts[0] for parts, _ in files}) == 1
                prefix = [] if has_one_root else _split_relative_path(name[: -len(".zip")])
                for parts, member in files:
                    with archive.open(member) as member_content:  # A symbolic link becomes a plain file.
                        self._save_file([*prefix, *parts], member_content)
        except _ARCHIVE_ERRORS:
            raise UsageError(
                f"{truncate_text(name)} is damaged, has a password, or is not a zip file. Upload its files instead."
            ) from None

    def _save_file(self, parts: list[str], content: IO[bytes]) -> None:
        path = self.root.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                while chunk := content.read(CHUNK_SIZE):
                    self._size += len(chunk)
                    if self._size > MAX_UPLOAD_SIZE:
                        raise UsageError(LIMIT_MESSAGE)
                    self.digest.update(chunk)
                    file.write(chunk)
        except OSError as error:
            raise UsageError(f"Cannot save {truncate_text('/'.join(parts))}: {error.strerror or error}.") from None
        self.digest.update(repr((parts, self._size)).encode())
        self.paths.append(path)


def _decode_member_name(name: str, flag_bits: int) -> str:
    """Return the zip member name `name` as UTF-8 if it is valid as such. macOS writes UTF-8 without the flag."""
    try:
        return name if flag_bits & _UTF8_NAME_FLAG else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _split_relative_path(name: str) -> list[str]:
    """Return the components of `name`. Raise `UsageError` unless it stays inside the directory that it is joined to."""
    parts = [part for part in re.split(r"[/\\]", name) if part != "."]
    is_reserved = os.name == "nt" and any(":" in part or ntpath.isreserved(part) for part in parts)
    if not 0 < len(parts) <= MAX_PATH_DEPTH or {"", ".."} & {*parts} or "\0" in name or is_reserved:
        raise UsageError(f'"{truncate_text(name)}" is not a valid relative file name. Rename it.')
    return parts
