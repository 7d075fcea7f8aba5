"""The index: rows, written with an entry, that let a reader find the entries that affect one block.

The history is divided into blocks of 100 entries. An entry creates a new version of a block when it fills the block,
reveals a secret in it, or corrects anything that it depends on. The latest version therefore determines whether the
block's cached data is valid. A correction's version row also holds the slots that it revised in that block, so that a
reader of one block does not decode the whole correction.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

import msgspec
from eventsourcing.persistence import StoredEvent
from pydantic_core import to_json

from campaign_journal.domain.corrections.history import Correction, Slot, list_revealed_entries
from campaign_journal.domain.verbs import Amend, Insert, Redo, Reveal, Undo

from .hash_chain import ENTRIES_STREAM, CorruptEntryError, extract_hash
from .mapper import EntryEnvelope, EntryMapper, serialize_revision
from .store import Store

BLOCK_SIZE = 100
CORRECTION_VERBS = tuple(command.verb for command in (Undo, Redo, Amend, Insert))
INVALID_INDEX_MESSAGE = "is wrongly indexed. Repair it with: rebuild"
_REVEAL_PAGE_DIGITS = 3  # The entry numbers of one page differ only in their last digits.
_CORRECTIONS_STREAM = "corrections"
_IS_PLAYED_SQL = " AND ".join(f"topic <> '{verb}'" for verb in CORRECTION_VERBS)  # SQLite's NOT IN is slower.
_MAX_ROWS_PER_QUERY = 500

type EntryAndRow = tuple[EntryEnvelope, StoredEvent]


class BlockVersion(NamedTuple):
    """The number and hash of the last entry that affects a block."""

    block: int
    entry: int
    hash: str


class BlockCorrection(NamedTuple):
    """The effect of one correction on one block."""

    entry: int
    start: int  # The first played entry that it affects, or 0 if it reaches into the previous block.
    revised_slots: dict[int, msgspec.Raw]  # The JSON of each slot that it revised, by entry number.


class _VersionData(msgspec.Struct):
    """The data of a block version's row. Most revisions are superseded or never read, so they stay encoded."""

    changed: list[int]
    slots: list[msgspec.Raw]


class _RevisionKey(msgspec.Struct):
    n: int
    place: Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]


def get_reveal_page(n: int) -> int:
    """Return the number of the range of entries whose reveals are read together with those of entry `n`."""
    return int(n // 10**_REVEAL_PAGE_DIGITS)


def get_block_number(entry_number: int) -> int:
    """Return the number of the block that contains `entry_number`. Block 1 contains entries 1 to 100."""
    return (entry_number + BLOCK_SIZE - 1) // BLOCK_SIZE


def get_block_stream(block: int) -> str:
    return f"block/{block}"


@lru_cache(maxsize=1)  # An id is looked up, and then stored.
def _get_command_stream(command_id: str) -> str:
    return f"command/{uuid5(NAMESPACE_URL, command_id).hex}"


class EntryIndex:
    """The index table. A row's version and topic are the number and hash of the entry that wrote it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = f"{store.table_prefix}_index"
        self._recorder = store.factory.aggregate_recorder("index")

    def read_candidate_rows(self, after: int, upto: int) -> list[StoredEvent]:
        """Return the rows of the entries after `after`, up to `upto`, that may need index rows. Most need none."""
        sql = f"""
            SELECT originator_id, originator_version, topic, state FROM {self._store.table_prefix}_events
            WHERE originator_id = ? AND originator_version > ? AND originator_version <= ? AND (
                topic IN {(*CORRECTION_VERBS, Reveal.verb)}
                OR originator_version / {BLOCK_SIZE} * {BLOCK_SIZE} = originator_version
                OR {self._store.state_contains_sql}
            )
            ORDER BY originator_version
        """
        id_key = b'id":'  # With its opening quote, the search would stop at every string.
        return [StoredEvent(*row) for row in self._store.execute(sql, [ENTRIES_STREAM, after, upto, id_key])]

    def read_rows_without_corrections(self, after: int, upto: int) -> list[Sequence[Any]]:
        """Return the number, verb and stored bytes of each entry after `after`, up to `upto`.

        A correction can be very large, so its bytes are None, unless the index lacks it.
        """
        sql = f"""
            SELECT originator_version, topic, CASE WHEN {_IS_PLAYED_SQL} OR NOT EXISTS (
                SELECT 1 FROM {self._table} WHERE originator_id = ? AND originator_version = entry.originator_version
            ) THEN state END
            FROM {self._store.table_prefix}_events AS entry
            WHERE originator_id = ? AND originator_version > ? AND originator_version <= ? ORDER BY originator_version
        """
        return self._store.execute(sql, [_CORRECTIONS_STREAM, ENTRIES_STREAM, after, upto])

    def add_entries(self, entries: Sequence[EntryAndRow]) -> set[int]:
        """Store the index rows of `entries`, and return the numbers of the blocks that get a new version."""
        streams: set[str] = set()
        for rows in self.derive_rows(entries):  # The second batch is derived by querying the first.
            if rows:
                self._recorder.insert_events(rows)
            streams.update(str(row.originator_id) for row in rows)
        return {int(stream.removeprefix("block/")) for stream in streams if stream.startswith("block/")}

    def derive_rows(self, entries: Sequence[EntryAndRow]) -> Iterator[list[StoredEvent]]:
        """Yield the index rows of `entries` in two batches: lookup rows, then block version rows."""
        entries = [(envelope, row) for envelope, row in entries if _has_index_rows(envelope)]
        for derive in (_derive_lookups, self._derive_block_versions):
            yield [
                StoredEvent(stream, row.originator_version, extract_hash(row.state), state)
                for envelope, row in entries
                for stream, state in derive(envelope).items()
            ]

    def _derive_block_versions(self, envelope: EntryEnvelope) -> dict[str, bytes]:
        """Return the row data, by stream, for each block that the entry in `envelope` affects."""
        entry = envelope.entry
        versions = {} if entry.n % BLOCK_SIZE else {get_block_stream(get_block_number(entry.n)): b""}
        for secret_entry in list_revealed_entries(entry):
            versions[get_block_stream(self.find_insertion_block(secret_entry) or get_block_number(secret_entry))] = b""
        if isinstance(entry, Correction):
            versions |= {
                get_block_stream(block): b""
                for block in range(get_block_number(entry.first_affected_entry), get_block_number(entry.through) + 1)
            }
            versions |= {
                get_block_stream(block): to_json(data) for block, data in _group_revisions_by_block(entry).items()
            }
        return versions

    def clear(self) -> None:
        self._store.execute(f"DELETE FROM {self._table}")

    def count_rows(self, head: int) -> int:
        """Return the number of index rows that the entries up to `head` wrote."""
        sql = f"SELECT count(*) FROM {self._table} WHERE originator_version <= ?"
        return int(self._store.execute(sql, [head])[0][0])

    def find_missing_rows(self, rows: Sequence[StoredEvent], mapper: EntryMapper) -> list[StoredEvent]:
        """Return those of `rows`, which must be in entry order, that are not in the index.

        A stored row also matches if `mapper` decodes the same slots from it, since an event may have gained a field.
        """
        stored: set[StoredEvent] = set()
        for start in range(0, len(rows), _MAX_ROWS_PER_QUERY):
            batch = rows[start : start + _MAX_ROWS_PER_QUERY]
            sql = (
                f"SELECT * FROM {self._table} WHERE originator_id IN ({', '.join('?' * len(batch))}) "
                "AND originator_version BETWEEN ? AND ?"
            )
            values = [*(row.originator_id for row in batch), batch[0].originator_version, batch[-1].originator_version]
            stored.update(StoredEvent(*columns) for columns in self._store.execute(sql, values))
        if missing := [row for row in rows if row not in stored]:
            stored = {_encode_revisions_again(row, mapper) for row in stored.difference(rows)}
        return [row for row in missing if row not in stored]

    def find_entry_by_command_id(self, command_id: str) -> int | None:
        return next(
            (row.originator_version for row in self._recorder.select_events(_get_command_stream(command_id))), None
        )

    def list_corrections(self, after: int, upto: int) -> list[int]:
        """Return the entry numbers of the corrections after entry `after`, up to entry `upto`."""
        sql = (
            f"SELECT originator_version FROM {self._table} WHERE originator_id = ? "
            "AND originator_version > ? AND originator_version <= ? ORDER BY originator_version"
        )
        return [row[0] for row in self._store.execute(sql, [_CORRECTIONS_STREAM, after, upto])]

    def find_last_correction(self, upto: int) -> int | None:
        """Return the entry number of the latest correction up to entry `upto`, or None if there is none."""
        rows = self._recorder.select_events(_CORRECTIONS_STREAM, lte=upto, desc=True, limit=1)
        return rows[0].originator_version if rows else None

    def list_edit_entries(self, after: int, upto: int) -> list[int]:
        """Return the number of each `amend` and `insert` after entry `after`, up to entry `upto`."""
        sql = (
            f"SELECT originator_version FROM {self._store.table_prefix}_events WHERE originator_id = ? "
            f"AND originator_version > ? AND originator_version <= ? AND topic IN {(Amend.verb, Insert.verb)}"
        )
        return [row[0] for row in self._store.execute(sql, [ENTRIES_STREAM, after, upto])]

    def find_insertion_block(self, entry_number: int) -> int | None:
        """Return the block into which entry `entry_number` inserted a slot, or None if it inserted none."""
        rows = self._recorder.select_events(_CORRECTIONS_STREAM, gt=entry_number - 1, lte=entry_number)
        return int(rows[0].state) if rows and rows[0].state else None

    def read_reveals(self, page: int, head: int) -> dict[int, list[int]]:
        """Return, for each entry number that a `reveal` has named up to `head`, the slots that name it.

        It has at least the numbers whose `get_reveal_page` is `page`.
        """
        prefix = f"reveal/{page or ''}"
        sql = (  # The range has every stream that continues `prefix` with digits.
            f"SELECT originator_id, state FROM {self._table} WHERE originator_id > ? AND originator_id < ? "
            "AND length(originator_id) <= ? AND originator_version <= ? ORDER BY originator_version"
        )
        reveals: dict[int, list[int]] = {}
        for stream, slots in self._store.execute(sql, [prefix, f"{prefix}a", len(prefix) + _REVEAL_PAGE_DIGITS, head]):
            reveals.setdefault(int(stream.removeprefix("reveal/")), []).extend(map(int, slots.split()))
        return reveals

    def read_revisions(self, block: int, head: int, mapper: EntryMapper) -> tuple[list[Slot], list[tuple[int, int]]]:
        """Return the revised slots of `block` as of entry `head`, and pairs of slot number and correction number."""
        latest: dict[int, tuple[int, msgspec.Raw]] = {}
        changes: list[tuple[int, int]] = []
        for version_row in self._recorder.select_events(get_block_stream(block), lte=head):
            n, (changed, revisions) = version_row.originator_version, _parse_version_row(version_row)
            latest |= {key.n: (n, data) for key, data in revisions}
            changes += [(slot, n) for slot in changed]
        return [mapper.decode_revision(*revision) for revision in latest.values()], changes

    def list_block_corrections(self, block: int, after: int, upto: int) -> list[BlockCorrection]:
        """Return the corrections after entry `after`, up to `upto`, that may have changed `block` or its start."""
        select_rows = partial(self._recorder.select_events, gt=after, lte=upto)
        earlier = {row.originator_version for row in select_rows(get_block_stream(block - 1))}
        corrections = []
        for version_row in select_rows(get_block_stream(block)):
            _, revisions = _parse_version_row(version_row)
            if (n := version_row.originator_version) in earlier or revisions:
                start = 0 if n in earlier else revisions[0][0].place[0]
                corrections.append(BlockCorrection(n, start, {key.n: data for key, data in revisions}))
        return corrections

    def read_block_versions(self, blocks: range, head: int) -> list[BlockVersion]:
        """Return the latest version, as of entry `head`, of each of `blocks`. All of them must be full."""
        sql = f"""
            WITH RECURSIVE blocks(b) AS (SELECT CAST(? AS bigint) UNION ALL SELECT b + 1 FROM blocks WHERE b < ?)
            SELECT b, originator_version, topic FROM blocks LEFT JOIN {self._table}
            ON originator_id = 'block/' || b AND originator_version = (
                SELECT max(originator_version) FROM {self._table}
                WHERE originator_id = 'block/' || b AND originator_version BETWEEN b * {BLOCK_SIZE} AND ?
            )
            ORDER BY b
        """
        versions = [*map(BlockVersion._make, self._store.execute(sql, [blocks[0], blocks[-1], head]))] if blocks else []
        for version in versions:
            if not version.entry:
                raise CorruptEntryError(version.block * BLOCK_SIZE, INVALID_INDEX_MESSAGE)
        return versions


def _parse_version_row(row: StoredEvent) -> tuple[list[int], list[tuple[_RevisionKey, msgspec.Raw]]]:
    """Return the numbers of the slots that the version `row` changed, and the key and the JSON of each revised slot."""
    try:
        data = msgspec.json.decode(row.state, type=_VersionData) if row.state else _VersionData([], [])
        return data.changed, [(msgspec.json.decode(slot, type=_RevisionKey), slot) for slot in data.slots]
    except ValueError, TypeError, RecursionError:
        raise CorruptEntryError(row.originator_version, INVALID_INDEX_MESSAGE) from None


def _encode_revisions_again(row: StoredEvent, mapper: EntryMapper) -> StoredEvent:
    """Return `row` with its revised slots as this release encodes them, or unchanged if it has no valid ones."""
    try:
        changed, revisions = _parse_version_row(row)
        slots = [serialize_revision(mapper.decode_revision(row.originator_version, data)) for _, data in revisions]
    except CorruptEntryError:
        return row
    state = to_json({"changed": changed, "slots": slots}) if slots else row.state
    return StoredEvent(row.originator_id, row.originator_version, row.topic, state)


def _has_index_rows(envelope: EntryEnvelope) -> bool:
    """Return whether the entry in `envelope` has a command id, is a correction or a reveal, or fills a block."""
    entry = envelope.entry
    return (
        envelope.command_id is not None
        or isinstance(entry, Correction)
        or not entry.n % BLOCK_SIZE
        or entry.command.revealed_entry is not None
    )


def _derive_lookups(envelope: EntryEnvelope) -> dict[str, bytes]:
    """Return the row data, by stream, that finds the entry in `envelope` by command id, correction or reveal."""
    entry = envelope.entry
    rows = {} if envelope.command_id is None else {_get_command_stream(envelope.command_id): b""}
    if isinstance(entry, Correction):
        rows[_CORRECTIONS_STREAM] = b"".join(
            b"%d" % get_block_number(slot.place[0]) for slot in entry.after if slot.n == entry.n
        )
    for slot in envelope.slots:
        if slot.revealed_entry:
            stream = f"reveal/{slot.revealed_entry}"
            rows[stream] = rows.get(stream, b"") + b"%d " % slot.n
    return rows


def _group_revisions_by_block(correction: Correction) -> dict[int, dict[str, list[Any]]]:
    """Return, for each block, the numbers of the slots that `correction` changed and its revised slots' data."""
    blocks: dict[int, dict[str, list[Any]]] = defaultdict(lambda: {"changed": [], "slots": []})
    for slot in correction.before:
        blocks[get_block_number(slot.place[0])]["changed"].append(slot.n)
    for slot in correction.after:
        blocks[get_block_number(slot.place[0])]["slots"].append(serialize_revision(slot))
    return blocks
