"""Updating generated files in a directory that may also contain the user's files.

A manifest in the directory has the hash of each generated file. A file that no longer matches its hash belongs to the
user, unless it is empty. Only the manifest is synced to disk, so a power failure can leave a generated file empty.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple, TypedDict

from pydantic import BaseModel, ValidationError

from campaign_journal.domain.errors import Refusal, StorageError
from campaign_journal.domain.text import format_list

MANIFEST_NAME = ".campaign-journal.json"
PAGE_SUFFIXES = (".html", ".md", ".js")

_EMPTY_HASH = sha256().hexdigest()

type WriteFunction = Callable[[bytes, Path, bool, bool], None]
"""Writes bytes to a path atomically. The flags are whether to replace an existing file, and whether to sync to disk."""


class GeneratedFile(NamedTuple):
    """A file to publish. `load` returns its bytes, and is called only if the file must be written."""

    hash: str  # The result of `hash_content` for those bytes.
    load: Callable[[], bytes]


class PublishResult(TypedDict):
    """The outcome for each file, as lists of paths relative to the output directory."""

    written: list[str]
    unchanged: list[str]
    removed: list[str]
    kept: list[str]  # Not written, because the user created or edited the file at that path.
    stale: list[str]  # No longer generated, but not removed, because the user edited it.


class _Manifest(BaseModel):
    campaign: str
    private: bool = False
    files: dict[str, list[str]]  # While it is being replaced, a file has two hashes.

    def is_generated(self, name: str, disk_hash: str | None) -> bool:
        """Return whether the file `name`, whose content has `disk_hash`, is listed and holds no text of the user's."""
        return name in self.files and disk_hash in (*self.files[name], _EMPTY_HASH)


def update_output_directory(
    directory: Path,
    campaign: str,
    files: Mapping[str, GeneratedFile],
    write: WriteFunction,
    replace: bool,
    private: bool = False,
    contains_secret: Callable[[str], bool] = lambda text: False,
) -> PublishResult:
    """Make the generated files in `directory` match `files`, which are keyed by relative path, by using `write`.

    `replace` allows replacing another campaign's files, or the players' copy with the GM's. `private` is whether
    `files` are the GM's copy. Unless `private`, nothing changes if a file would remain that is an edited page of the
    GM's copy, or whose text satisfies `contains_secret`.
    """
    try:
        if directory.exists() and not directory.is_dir():
            raise Refusal(f"{directory} is a file. Name a directory, such as: publish site")
        directory.mkdir(parents=True, exist_ok=True)
        manifest = _load_manifest(directory, campaign, replace, private)
        if not private and (names := sorted(_find_secret_files(directory, manifest, files, contains_secret))):
            raise Refusal(
                f"Nothing was published, because these edited or added files in {directory} may hold secrets: "
                f"{format_list(names)}. Move them out of it, or publish the players' copy to another directory."
            )
        return _sync_files(directory, manifest, files, write, private)
    except OSError as error:
        raise StorageError(
            f"Cannot write {error.filename}: {error.strerror}. Check the directory and the disk."
        ) from None


def _load_manifest(directory: Path, campaign: str, replace: bool, private: bool) -> _Manifest:
    """Return the manifest of `directory`. Raise `Refusal` if it is corrupt, or is another copy's and not `replace`."""
    if not (directory / MANIFEST_NAME).exists():
        return _Manifest(campaign=campaign, files={})
    try:
        manifest = _Manifest.model_validate_json((directory / MANIFEST_NAME).read_bytes())
    except ValidationError:
        raise Refusal(
            f"{directory / MANIFEST_NAME} is damaged, so the published files cannot be identified. "
            "Publish to a new directory."
        ) from None
    if manifest.campaign != campaign and not replace:
        raise Refusal(
            f'{directory} holds the pages of "{manifest.campaign}". Name another directory, '
            "or add --replace to replace them."
        )
    if private and not manifest.private and not replace:
        raise Refusal(
            f"{directory} holds the players' copy, which they may be reading. "
            "Name another directory for the GM's, or add --replace to put the secrets there."
        )
    return manifest.model_copy(update={"campaign": campaign})


def _find_secret_files(
    directory: Path, manifest: _Manifest, files: Mapping[str, GeneratedFile], contains_secret: Callable[[str], bool]
) -> Iterator[str]:
    """Yield the names of the pages in `directory` that publishing `files` would leave, and that may hold secrets."""
    for path in directory.rglob("*"):
        name = path.relative_to(directory).as_posix()
        if not ((path.suffix.lower() in PAGE_SUFFIXES or name in manifest.files) and path.is_file()):
            continue
        disk_hash = hash_content(data := path.read_bytes())
        if manifest.is_generated(name, disk_hash) or (name in files and disk_hash == files[name].hash):
            continue
        if (manifest.private and name in manifest.files) or contains_secret(data.decode(errors="replace")):
            yield name


def _sync_files(
    directory: Path, manifest: _Manifest, files: Mapping[str, GeneratedFile], write: WriteFunction, private: bool
) -> PublishResult:
    """Remove obsolete generated files, write the changed `files`, and save the manifest. Return the outcomes."""
    result: PublishResult = {"written": [], "unchanged": [], "removed": [], "kept": [], "stale": []}
    new_hashes = {name: file.hash for name, file in files.items()}
    is_inside = cache(partial(_is_real_subdirectory, directory))

    def hash_existing_file(name: str) -> str | None:
        """Return `_hash_file` of the file `name`, or None if it may be outside `directory`."""
        return _hash_file(directory / name) if is_inside(os.path.dirname(name)) else None  # noqa: PTH120

    def save_manifest(hashes: Mapping[str, list[str]]) -> None:
        new = _Manifest(campaign=manifest.campaign, private=private, files=dict(sorted(hashes.items())))
        text = new.model_dump_json(indent=1) + "\n"
        if hash_existing_file(MANIFEST_NAME) != hash_content(text.encode()):
            write(text.encode(), directory / MANIFEST_NAME, True, True)

    # Remove first, since Mira.md and mira.md are one file on a case-insensitive file system.
    for name in sorted(manifest.files.keys() - new_hashes):
        if disk_hash := hash_existing_file(name):
            result["removed" if manifest.is_generated(name, disk_hash) else "stale"].append(name)
    # A replaced file keeps its permissions, so files are recreated when the audience changes.
    recreated_names = [
        name
        for name in new_hashes
        if private != manifest.private and manifest.is_generated(name, hash_existing_file(name))
    ]
    for name in result["removed"] + recreated_names:
        (directory / name).unlink()
        with suppress(OSError):  # The directory is not empty.
            (directory / name).parent.rmdir()
    on_disk = {name: hash_existing_file(name) for name in new_hashes}
    for name, disk_hash in on_disk.items():
        is_generated = disk_hash == "" or manifest.is_generated(name, disk_hash)
        result["unchanged" if disk_hash == new_hashes[name] else "written" if is_generated else "kept"].append(name)
    final_hashes = {name: manifest.files[name] for name in result["kept"] + result["stale"] if name in manifest.files}
    final_hashes |= {name: [new_hashes[name]] for name in result["unchanged"] + result["written"]}
    # If this run is interrupted, the next one recognizes each file by its old or its new hash.
    save_manifest(
        final_hashes | {name: [new_hashes[name], old_hash] for name in result["written"] if (old_hash := on_disk[name])}
    )
    manifest_mode = (directory / MANIFEST_NAME).stat().st_mode & 0o666  # The names of pages can be secrets too.
    for parent in {(directory / name).parent for name in result["written"]}:
        parent.mkdir(manifest_mode | (manifest_mode & 0o444) >> 2, exist_ok=True)
    for name in result["written"]:
        write(files[name].load(), directory / name, bool(on_disk[name]), False)
    save_manifest(final_hashes)
    return result


def _is_real_subdirectory(directory: Path, name: str) -> bool:
    """Return whether the path `name` stays inside `directory`, passes through no link, and is not a file."""
    root, path = directory.resolve(), (directory / name).resolve()
    return path == root / name and path.is_relative_to(root) and not path.is_file()


def _hash_file(path: Path) -> str | None:
    """Return the hash of the file at `path`, "" if there is none, or None if it is a link or a directory."""
    try:
        return hash_content(path.read_bytes()) if S_ISREG(path.lstat().st_mode) else None
    except FileNotFoundError, NotADirectoryError:
        return ""


def hash_content(data: bytes) -> str:
    """Return the SHA-256 of `data` with LF line endings, since Git on Windows converts them.

    Data with only zero bytes, which some file systems leave after a power failure, has the hash of empty data.
    """
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest() if data.lstrip(b"\0") else _EMPTY_HASH
