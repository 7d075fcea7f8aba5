"""Read the records of a Foundry database: JSON lines up to version 10, and a LevelDB directory from version 11."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from campaign_journal.domain.errors import Refusal, UsageError, build_missing_extra_error

from ...filesystem.text_input import MAX_FILE_BYTES
from ..json_values import MALFORMED_DATA_ERRORS, Record, format_json_value, parse_json
from ..log import DAMAGED_MESSAGE, Log

_LEVELDB_FILE = re.compile(r"CURRENT|MANIFEST-\d+|\d+\.(?:ldb|log|sst)")
_BLOCK_SIZE, _HEADER_SIZE = 32_768, 7  # Bytes, in a manifest.
_LOG_NUMBER_FIELD = re.compile(rb"[\x01\x02](?:\x01\x1aleveldb\.BytewiseComparator)?\x02([\x80-\xff]{0,9}[\x00-\x7f])")


def parse_line_records(lines: Iterable[str], log: Log) -> list[Record]:
    """Return the current records in `lines`. A later line replaces or deletes an earlier one with the same ID."""
    records: dict[str, Record] = {}
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            record = parse_json(line)
            if "$$indexCreated" in record or "$$indexRemoved" in record:
                log.skipped.add("database index metadata", f"line {number}")
                continue
            record_id = format_json_value(record["_id"])
        except MALFORMED_DATA_ERRORS:
            log.skipped.add(DAMAGED_MESSAGE, f"line {number}")
            continue
        if record.get("$$deleted"):
            log.skipped.add("deleted in Foundry", f"line {number}")
            records.pop(record_id, None)
            continue
        if record_id in records:
            log.skipped.add("replaced by a later version of the message", f"line {number}")
        records[record_id] = record
    return list(records.values())


def is_leveldb(directory: Path) -> bool:
    """Return whether `directory` contains any LevelDB file, even if the database is incomplete."""
    return directory.is_dir() and any(_LEVELDB_FILE.fullmatch(file.name) for file in directory.iterdir())


def read_leveldb_records(directory: Path, collection: str, log: Log) -> Iterator[Record]:
    """Yield the records of `collection` in `directory`, and count the others in `log.skipped`."""
    prefix = f"!{collection}!".encode()
    for key, value in read_leveldb_items(directory):
        record_id = key.removeprefix(prefix).decode(errors="replace")
        if not key.startswith(prefix):
            log.skipped.add("not a chat message", f"key {record_id}")
            continue
        try:
            yield parse_json(value.decode(errors="replace")) | {"_id": record_id}
        except MALFORMED_DATA_ERRORS:
            log.skipped.add(DAMAGED_MESSAGE, f"message {record_id}")


def read_leveldb_items(directory: Path) -> list[tuple[bytes, bytes]]:
    """Return the keys and values of the database in `directory`. Raise `Refusal` if it is damaged.

    This reads a copy, because opening a database writes to its directory. RocksDB can read LevelDB's files.
    """
    try:
        from rocksdict import AccessType, DBRecoveryMode, Options, Rdict
    except ImportError:
        raise _create_missing_reader_error() from None
    options = Options(raw_mode=True)
    options.set_wal_recovery_mode(DBRecoveryMode.absolute_consistency())  # The default ignores damage.
    with TemporaryDirectory() as copy_directory:
        _copy_database(directory, Path(copy_directory))
        items = []
        try:
            with Rdict(copy_directory, options, access_type=AccessType.read_only()) as database:
                cursor = database.iter()
                try:
                    cursor.seek_to_first()
                    while cursor.valid():
                        items.append((cursor.key(), cursor.value()))
                        cursor.next()
                    cursor.status()  # Raises if damage ended the iteration early.
                finally:
                    del cursor  # It holds the files open.
        except Exception as error:  # rocksdict raises plain `Exception`.
            cause = str(error).replace(copy_directory, str(directory))
            raise Refusal(f"{directory} is damaged or incomplete ({cause}). Stop Foundry, and copy it again.") from None
        log_number = _read_log_number(Path(copy_directory))
        if log_number and not Path(copy_directory, name := f"{log_number:06}.log").exists():
            raise Refusal(
                f"{directory} lacks {name}, which holds its latest messages and changes. Stop Foundry, and copy the "
                "whole directory again: Git and backup tools often omit .log files. If that file is lost, "
                "create an empty file with that name."
            )
        return items


def _create_missing_reader_error() -> UsageError:
    """Return the error that explains how to install rocksdict, which has no build for Python 3.15."""
    feature = "Importing from Foundry 11 and later"
    if sys.version_info[:2] == (3, 14):
        return build_missing_extra_error(feature, "leveldb")
    python, scripts = (
        ("py -3.14", ".venv314\\Scripts\\") if sys.platform == "win32" else ("python3.14", ".venv314/bin/")
    )
    return UsageError(
        f"{feature} needs Python 3.14: its library, rocksdict, has no build for Python "
        f"{sys.version_info[0]}.{sys.version_info[1]}.\n"
        "Install Python 3.14. Then, in the project's directory, with pipx:\n"
        "  pipx uninstall campaign-journal\n"
        '  pipx install --python 3.14 ".[server,leveldb]"\n'
        "Or with pip:\n"
        f"  {python} -m venv .venv314\n"
        f'  {scripts}pip install ".[leveldb]"\n'
        f"and run the import with {scripts}campaign. The journal then opens on either version."
    )


def _copy_database(directory: Path, copy_directory: Path) -> None:
    for file in directory.iterdir():
        if _LEVELDB_FILE.fullmatch(file.name):
            if file.stat().st_size > MAX_FILE_BYTES:
                raise Refusal(f"{file} is past the limit of 512 MB for a file.")
            shutil.copyfile(file, copy_directory / file.name)


def _read_log_number(directory: Path) -> int:
    """Return the last log number in the manifest. rocksdict neither reports it nor checks that the log exists."""
    manifest = (directory / (directory / "CURRENT").read_text("ascii").strip()).read_bytes()
    number = offset = 0
    # A record is a checksum (4), a length (2), a kind (1) and its fields.
    while offset + _HEADER_SIZE <= len(manifest):
        if match := _LOG_NUMBER_FIELD.match(manifest, offset + _HEADER_SIZE - 1):
            number = sum((byte & 127) << 7 * index for index, byte in enumerate(match[1]))
        offset += _HEADER_SIZE + int.from_bytes(manifest[offset + 4 : offset + 6], "little")
        offset += padding if (padding := -offset % _BLOCK_SIZE) < _HEADER_SIZE else 0
    return number
