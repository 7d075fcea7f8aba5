"""Carrying pictures along with the entries that attach them: into another journal, or into the lines of an export."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.arguments.pictures import is_picture_id

from .hash_chain import format_jsonl_line
from .history_reader import HistoryReader
from .pictures import Picture, PictureTable, find_picture_ids
from .warning_log import log_warning


class PictureLoader:
    """Loads each picture of the journal of `reader` at most once."""

    def __init__(self, reader: HistoryReader) -> None:
        self._reader = reader
        self._seen_ids: set[str] = set()

    def iter_new_pictures(self, picture_ids: Iterable[str]) -> Iterator[Picture]:
        """Yield those of `picture_ids` that were not requested before. Log a warning for a missing or corrupt one."""
        for picture_id in picture_ids:
            if picture_id not in self._seen_ids:
                self._seen_ids.add(picture_id)
                if picture := self._reader.load_picture(picture_id):
                    yield picture
                else:
                    log_warning("The picture %s is missing or damaged, so it is left out.", picture_id)


def copy_pictures(source: HistoryReader, rows: Iterable[StoredEvent], target: PictureTable) -> None:
    """Copy the pictures that `rows` attach from the journal of `source` to `target`, in its open transaction."""
    if source.list_picture_ids():
        picture_ids = (picture_id for row in rows for picture_id in find_picture_ids(row))
        for picture in PictureLoader(source).iter_new_pictures(picture_ids):
            target.save_picture(picture)


def format_jsonl_lines(reader: HistoryReader, rows: Iterable[StoredEvent]) -> Iterator[str]:
    """Yield `rows`, entries of `reader`, as JSONL lines. Each picture is on the first line that attaches it."""
    if not reader.list_picture_ids():
        yield from map(format_jsonl_line, rows)
        return
    loader = PictureLoader(reader)
    for row in rows:
        pictures = loader.iter_new_pictures(find_picture_ids(row))
        members = ",".join(f'"{picture.id}":"{encode_picture(picture)}"' for picture in pictures)
        yield format_jsonl_line(row, members and f'"pictures":{{{members}}},')


def encode_picture(picture: Picture) -> str:
    """Return the bytes of `picture` in Base64."""
    return b64encode(picture.data).decode()


def decode_picture(picture_id: str, text: str) -> Picture | None:
    """Return the picture whose bytes are the Base64 `text`, or None if they do not match `picture_id`."""
    with suppress(ValueError):
        if is_picture_id(picture_id) and (picture := Picture(picture_id, b64decode(text))).is_intact:
            return picture
    return None
