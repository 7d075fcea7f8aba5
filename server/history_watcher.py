"""The latest history, for the event loop: concurrent requests share one database query and one rendering."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool

from campaign_journal.journals import Journal, Seat, StorageError
from campaign_journal.journals.query_service import QueryService
from campaign_journal.journals.storage.stored_history import StoredHistory
from campaign_journal.projections.visibility import Audience

from .tokens import GM, Principal

POLL_INTERVAL = 0.1  # Seconds between checks for other processes' writes, while a feed is open.
NOTIFIED_POLL_INTERVAL = 1  # The same, while the database announces commits.
MAX_CACHED_RESULTS = 32

JournalOrSeat = Journal | Seat


def get_audience(principal: Principal) -> Audience:
    """Return the audience for which the token of `principal` reads."""
    return Audience.GM if principal == GM else Audience.PLAYERS


class CoalescedCall[T]:
    """Runs `function` once at a time. Concurrent callers share the next run, which starts after all their calls."""

    def __init__(self, function: Callable[[], Awaitable[T]]) -> None:
        self._function = function
        self._lock = asyncio.Lock()
        self._next_run: asyncio.Task[T] | None = None

    async def __call__(self) -> T:
        self._next_run = self._next_run or asyncio.create_task(self._run_exclusively())
        return await asyncio.shield(self._next_run)

    async def _run_exclusively(self) -> T:
        async with self._lock:
            self._next_run = None
            return await self._function()


class HistoryWatcher:
    """Tracks the latest history of `journal`, caches results from it, and wakes the tasks that await a change."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.history = self._load_history()
        """The latest history seen so far. Reading its `state` does not block."""
        self.is_closed = False
        self.has_failed = False
        """Whether the last attempt to read the journal raised an error."""
        self.is_notified = False
        """Whether `request_poll` is being called after each commit of any process."""
        self._poll_request = asyncio.Event()
        self._coalesced_update = CoalescedCall(self._update_history)
        self._changed = asyncio.Event()
        self._bulk_write_lock = asyncio.Lock()
        self._waiter_count = 0
        self._poll_task: asyncio.Task[None] | None = None
        self._results: dict[Hashable, asyncio.Task[Any]] = {}

    def get_query_service(self, principal: Principal) -> QueryService:
        """Return a service on the journal's current history for `principal`. It blocks."""
        return QueryService(self.journal.load_history(), get_audience(principal))

    async def refresh_history(self) -> StoredHistory:
        """Update `history` to include every write that any process acknowledged before this call, and return it."""
        return await self._coalesced_update()

    async def try_refresh_history(self) -> None:
        """Update `history`, ignoring a `StorageError`, so that feeds stay open while the database is unavailable."""
        with suppress(StorageError):
            await self.refresh_history()

    async def compute_cached[T](self, audience: Audience, function: Callable[..., T], *args: Hashable) -> T:
        """Return `function(service, *args)` for `audience` on `history`, computed once until `history` changes."""
        results, key = self._results, (audience, function, args)
        if key not in results:
            if len(results) >= MAX_CACHED_RESULTS:
                del results[next(iter(results))]
            results[key] = asyncio.create_task(run_in_threadpool(function, QueryService(self.history, audience), *args))
        task: asyncio.Task[T] = results[key]
        try:
            return await asyncio.shield(task)
        except Exception:
            results.pop(key, None)
            raise

    async def wait_for_change(self, deadline: float) -> None:
        """Wait until `history` changes, or until the event loop's clock reaches `deadline`."""
        self._waiter_count += 1
        self._poll_task = self._poll_task or asyncio.create_task(self._poll_journal())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await self._changed.wait()
        finally:
            self._waiter_count -= 1

    async def run_write[T](self, writer: JournalOrSeat, function: Callable[..., T], *args: object) -> T:
        """Return `function(writer, *args)`, run in a worker thread, and notify the feeds at once."""
        async with self._bulk_write_lock:  # A write that waited in SQL would hold the connection that reads share.
            pass
        result = await run_in_threadpool(function, writer, *args)
        if self._waiter_count:
            await self.try_refresh_history()
        return result

    async def run_bulk_write[T](self, function: Callable[..., T], *args: object) -> T:
        """Return `function(*args)`, a long write on its own connection. Other writes wait for it, and reads do not."""
        async with self._bulk_write_lock:
            return await run_in_threadpool(function, *args)

    def request_poll(self) -> None:
        """Check for other processes' writes now, if a feed has been opened."""
        self._poll_request.set()

    def close(self) -> None:
        """End the feeds, which would otherwise block the server's shutdown."""
        self.is_closed = True
        self._notify_waiters()

    def _load_history(self) -> StoredHistory:
        history = self.journal.load_history()
        history.state  # noqa: B018 (computed in this thread, so that the event loop can read it)
        return history

    async def _update_history(self) -> StoredHistory:
        try:
            history = await run_in_threadpool(self._load_history)
        except StorageError:
            self.has_failed = True
            raise
        self.has_failed = False
        if history is not self.history:
            self.history, self._results = history, {}
            self._notify_waiters()
        return history

    def _notify_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _poll_journal(self) -> None:
        while not self.is_closed:
            with suppress(TimeoutError):
                async with asyncio.timeout(NOTIFIED_POLL_INTERVAL if self.is_notified else POLL_INTERVAL):
                    await self._poll_request.wait()
            if (self._waiter_count or self._poll_request.is_set()) and not self.is_closed:
                self._poll_request.clear()
                await self.try_refresh_history()
