"""The hash chain over the stored rows. It does not depend on a game, so any journal can be checked and exported."""

from hashlib import sha256

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.errors import StorageError

ENTRIES_STREAM = "entries"
"""The only stream of the events table, which is the source of truth. The other tables are derived from it."""
INITIAL_HASH = "0" * 64
HASH_SLICE = slice(len('{"hash":"'), len('{"hash":"') + 64)
_BODY_SLICE = slice(HASH_SLICE.stop + len('","entry":'), -1)


class CorruptEntryError(StorageError):
    """The stored entry numbered `entry`, or data derived from it, is missing or invalid."""

    def __init__(self, entry: int, cause: str) -> None:
        super().__init__(f"Entry {entry} {cause}")
        self.entry = entry


def build_chained_row(previous_hash: str, entry_number: int, type_name: str, body: bytes) -> StoredEvent:
    """Return the row that stores `body` as entry `entry_number`, with a hash that covers `previous_hash`."""
    digest = sha256(f"{previous_hash}\n{entry_number}\n{type_name}\n".encode() + body).hexdigest()
    return StoredEvent(ENTRIES_STREAM, entry_number, type_name, b'{"hash":"%b","entry":%b}' % (digest.encode(), body))


def is_chain_link(row: StoredEvent, entry_number: int, previous_hash: str) -> bool:
    """Return whether the hash in `row` is that of its body as entry `entry_number`, after `previous_hash`."""
    expected = build_chained_row(previous_hash, entry_number, row.topic, extract_body(row.state))
    return expected.state == coerce_to_bytes(row.state)


def check_chain_link(row: StoredEvent, entry_number: int, previous_hash: str) -> None:
    """Raise `CorruptEntryError` unless `row` is entry `entry_number` and its hash follows from `previous_hash`."""
    if row.originator_version != entry_number:
        raise CorruptEntryError(entry_number, f"was removed or moved: entry {row.originator_version} is in its place.")
    if not is_chain_link(row, entry_number, previous_hash):
        raise CorruptEntryError(entry_number, "was edited or moved: it does not match its hash.")


def format_jsonl_line(row: StoredEvent, extra_members: str = "") -> str:
    """Return `row` as a line of a JSONL export, with the exact bytes that were hashed, after JSON `extra_members`."""
    stored = coerce_to_bytes(row.state)[1:].decode(errors="replace")
    return f'{{"n":{row.originator_version},"type":"{row.topic}",{extra_members}{stored}\n'


def coerce_to_bytes(stored: object) -> bytes:
    """Return the column value `stored` as bytes. In SQLite, a manual edit can change it to text or NULL."""
    return stored if isinstance(stored, bytes) else str(stored).encode()


def extract_hash(stored: bytes) -> str:
    """Return the entry hash in `stored`, the `state` column of an entry's row."""
    return coerce_to_bytes(stored)[HASH_SLICE].decode(errors="replace")


def extract_body(stored: bytes) -> bytes:
    """Return the JSON of the entry in `stored`, the `state` column of an entry's row."""
    return coerce_to_bytes(stored)[_BODY_SLICE]
