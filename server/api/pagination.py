"""Pagination of long query results.

A cursor holds the count of items already returned, which discloses nothing that is hidden from its reader, and a
random ticket for the suspended iterator. If that iterator is gone, the query is run again and the count is skipped.
"""

import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple

CURSOR_PATTERN = r"^[0-9]{1,12}\.[0-9a-f]{16}$"
DEFAULT_PAGE_SIZE = 200
MAX_PAGE_SIZE = 1_000
MAX_SUSPENDED_READS = 32


class _SuspendedRead(NamedTuple):
    data: Mapping[str, Any]
    lookahead: list[Any]  # The item that was read to find out whether there is another page.


class Paginator:
    """Splits results into pages, and keeps the latest `MAX_SUSPENDED_READS` iterators for their next page."""

    def __init__(self) -> None:
        self._suspended: dict[Hashable, _SuspendedRead] = {}
        self._lock = Lock()

    def read_page(
        self, key: Hashable, fetch: Callable[[], Mapping[str, Any]], paged_key: str, cursor: str | None, limit: int
    ) -> dict[str, Any]:
        """Return `fetch()` with its iterator `paged_key` reduced to `limit` items from `cursor`, and the `next` cursor.

        `key` identifies the audience and the query, so that a cursor cannot resume another audience's read.
        """
        offset = int(cursor.partition(".")[0]) if cursor else 0
        with self._lock:
            suspended = self._suspended.pop((key, cursor), None)
        data, lookahead = suspended or _SuspendedRead(fetch(), [])
        remaining: Iterator[Any] = data[paged_key]
        skip_count = 0 if suspended else offset
        items = [*lookahead, *islice(remaining, skip_count, skip_count + limit + 1 - len(lookahead))]
        next_cursor = None
        if len(items) > limit:
            next_cursor = f"{offset + limit}.{secrets.token_hex(8)}"
            with self._lock:
                self._suspended[key, next_cursor] = _SuspendedRead(data, items[limit:])
                if len(self._suspended) > MAX_SUSPENDED_READS:
                    del self._suspended[next(iter(self._suspended))]
        return {**data, paged_key: items[:limit], "next": next_cursor}
