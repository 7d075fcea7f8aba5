"""The table of pictures. An entry holds only a picture's id, so reading entries never reads a picture.

An id is the hash of the bytes, so the entries' hash chain covers the pictures too.
"""

import re
from hashlib import sha256
from typing import NamedTuple

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.arguments.pictures import PICTURE_ID_PATTERN

from .hash_chain import coerce_to_bytes
from .store import Store

_ATTACH_KEY = b'"attach":['  # Inside a JSON string, the quotes would be escaped.


class Picture(NamedTuple):
    """The bytes of an image file, with its id."""

    id: str
    data: bytes

    @property
    def is_intact(self) -> bool:
        """Whether `id` is the hash of `data`."""
        return sha256(self.data).hexdigest() == self.id.partition(".")[0]


def find_picture_ids(row: StoredEvent) -> list[str]:
    """Return the ids of the pictures that the commands in the entry `row` attach. It does not need the game."""
    if _ATTACH_KEY not in (state := coerce_to_bytes(row.state)):
        return []
    _, *arguments = state.split(_ATTACH_KEY)
    return [
        picture_id
        for argument in arguments
        for picture_id in re.findall(PICTURE_ID_PATTERN, argument.partition(b"]")[0].decode(errors="replace"))
    ]


class PictureTable:
    """Reads and writes the pictures of `store`. A journal that has none may lack the table."""

    def __init__(self, store: Store) -> None:
        self._store, self._table = store, f"{store.table_prefix}_pictures"

    def list_ids(self) -> set[str]:
        """Return the id of every stored picture."""
        has_table = self._store.has_table(self._table)
        return {row[0] for row in self._store.execute(f"SELECT id FROM {self._table}")} if has_table else set()

    def load_picture(self, picture_id: str) -> Picture | None:
        """Return the picture `picture_id`, or None if it is missing or does not match its hash."""
        if self._store.has_table(self._table):
            for (data,) in self._store.execute(f"SELECT data FROM {self._table} WHERE id = ?", [picture_id]):
                if (picture := Picture(picture_id, coerce_to_bytes(data))).is_intact:
                    return picture
        return None

    def save_picture(self, picture: Picture) -> None:
        """Store `picture` in the open transaction, unless it is stored already. It replaces a corrupt copy."""
        if not self._store.has_table(self._table):
            self._store.create_picture_table()
        if not self.load_picture(picture.id):
            sql = f"INSERT INTO {self._table} VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data"
            self._store.execute(sql, picture)
