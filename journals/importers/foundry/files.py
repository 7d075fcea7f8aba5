"""Locate and read a Foundry world's chat, users, actors and settings."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from campaign_journal.domain.errors import JournalError

from ...filesystem.progress import ProgressCallback
from ...filesystem.text_input import open_text_lines
from ..json_values import MALFORMED_DATA_ERRORS, Record, format_json_value, parse_json
from ..log import DAMAGED_MESSAGE, Log, iter_with_progress
from .databases import is_leveldb, parse_line_records, read_leveldb_records
from .messages import read_records
from .participants import Participants
from .settings import find_concealing_setting


class _Collection(NamedTuple):
    records: list[Record]
    is_damaged: bool = False  # Whether any record could not be read.


def find_chat_database(directory: Path) -> Path | None:
    """Return the chat database in `directory`, or None. LevelDB wins, since a migrated world keeps a stale file."""
    parents = (directory / "data", directory)
    directories = filter(is_leveldb, (*(parent / "messages" for parent in parents), directory))
    files = filter(Path.is_file, (parent / name for name in ("messages.db", "chat.db") for parent in parents))
    return next(directories, None) or next(files, None)


def read_line_database(lines: list[str], path: Path | None, progress: ProgressCallback) -> Log:
    """Read a chat database from its JSON `lines`. `path` locates the world's other databases."""
    log = Log("foundry")
    _read_messages(parse_line_records(iter_with_progress(lines, progress), log), path, log, progress)
    if path and is_leveldb(newer := path.with_suffix("")):
        log.warnings.append(f"Foundry has moved this chat to {newer}. Import that directory for the later messages.")
    return log


def read_leveldb_database(directory: Path, progress: ProgressCallback) -> Log:
    """Read the LevelDB chat database in `directory`."""
    log = Log("foundry")
    _read_messages(list(read_leveldb_records(directory, "messages", log)), directory.resolve(), log, progress)
    return log


def _read_messages(records: list[Record], chat: Path | None, log: Log, progress: ProgressCallback) -> None:
    log.title = read_world_title(chat.resolve()) if chat else ""
    users, actors, settings = (
        _read_sibling_collection(chat, name, log) if chat else _Collection([])
        for name in ("users", "actors", "settings")
    )
    if setting_name := find_concealing_setting(settings.records):
        log.warnings.append(f"This world uses {setting_name}, so the GM's rolls and the lines of NPCs are secret.")
    elif settings.is_damaged:
        log.warnings.append("Damaged settings may hide names, so the GM's rolls and the lines of NPCs are secret.")
    participants = Participants(users.records, actors.records, records, bool(setting_name) or settings.is_damaged)
    read_records(iter_with_progress(records, progress), participants, log)


def read_manifest_value(world: Path, key: str) -> str:
    """Return the value of `key` in the `world.json` of the directory `world`, or "" if it cannot be read."""
    with suppress(OSError, *MALFORMED_DATA_ERRORS):
        return format_json_value(parse_json((world / "world.json").read_text("utf-8-sig"))[key])
    return ""


def read_world_title(database: Path) -> str:
    """Return the title of the world that contains `database`, or "" if the file's own name is more specific."""
    world = database.parent.parent if database.parent.name == "data" else database.parent
    return read_manifest_value(world, "title") or (
        world.name if database.stem in ("messages", "chat", "actors") else ""
    )


def _read_sibling_collection(chat: Path, collection: str, log: Log) -> _Collection:
    """Return the readable records of the `collection` database beside `chat`. A missing database has none."""
    directory, file, collection_log = chat.parent / collection, chat.parent / f"{collection}.db", Log("foundry")
    records = []
    try:
        if chat.is_dir() and is_leveldb(directory):
            records = list(read_leveldb_records(directory, collection, collection_log))
        elif file.is_file():
            with open_text_lines(file) as lines:
                records = parse_line_records(lines, collection_log)
    except JournalError as error:
        log.warnings.append(f"The world's {collection} cannot be read. {error}")
        return _Collection([], is_damaged=True)
    return _Collection(records, is_damaged=DAMAGED_MESSAGE in collection_log.skipped)
