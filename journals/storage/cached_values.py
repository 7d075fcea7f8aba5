"""Reading values from the projection cache. A reader computes and stores each one that is missing or stale."""

from collections.abc import Callable, Iterator, Mapping
from itertools import batched
from typing import Any

from eventsourcing.persistence import StoredEvent
from pydantic_core import from_json

from .stored_history import StoredHistory

BATCH_SIZE = 40  # Each save waits for the disk, but a reader that stops early has computed a whole batch.


def iter_cached_values(
    history: StoredHistory,
    stream: str,
    input_hashes: Mapping[int, str | None],
    compute_value: Callable[[int], object],
    min_saved_rows: int = 1,
) -> Iterator[tuple[int, Any]]:
    """Yield each key of `input_hashes` with its JSON value, from the row of `stream` or else from `compute_value`.

    A row is valid for the input hash that it was saved with. A key whose hash is None is never saved, and nothing is
    saved unless at least `min_saved_rows` rows are computed.
    """
    validator = history.application.cache_validator
    new_rows: list[StoredEvent] = []
    for keys in batched(input_hashes, BATCH_SIZE, strict=False):
        rows = history.reader.read(lambda source: source.cache.read_rows(stream, keys))  # noqa: B023
        for key in keys:
            input_hash = input_hashes[key]
            if not (key in rows and input_hash and validator.is_valid(rows[key], input_hash)):
                rows[key] = validator.build_row(stream, key, input_hash or "", compute_value(key))
                new_rows += [rows[key]] if input_hash else []
        if new_rows and len(new_rows) >= min_saved_rows:
            history.save_cache_rows(new_rows)
            new_rows, min_saved_rows = [], 1
        yield from ((key, from_json(rows[key].state)) for key in keys)
