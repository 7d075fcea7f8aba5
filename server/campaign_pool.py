"""The open campaigns of a server. A campaign is opened by its first request, and closed when it has been idle."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

from .history_watcher import HistoryWatcher
from .tokens import TokenManager

IDLE_TIMEOUT = 60  # Seconds without a request or an open feed, after which a campaign is closed.
MAX_IDLE_CAMPAIGNS = 16  # Past this count, the campaign that has been idle longest is closed at once.


class OpenCampaign(NamedTuple):
    """A campaign's application, and the manager of its tokens."""

    app: FastAPI
    token_manager: TokenManager

    @property
    def watcher(self) -> HistoryWatcher:
        watcher: HistoryWatcher = self.app.state.watcher
        return watcher


@dataclass
class _PoolEntry:
    open_task: asyncio.Task[OpenCampaign]
    user_count: int = 0

    def get_campaign(self) -> OpenCampaign | None:
        """Return the campaign, or None if it is still being opened or could not be opened."""
        task = self.open_task
        return task.result() if task.done() and not task.cancelled() and not task.exception() else None


class CampaignPool:
    """Shares open campaigns between requests. Use it only from the event loop.

    `open_campaign(name)` runs in a worker thread, so a campaign that is slow to open delays only its own requests.
    """

    def __init__(self, open_campaign: Callable[[str], OpenCampaign], idle_timeout: float = IDLE_TIMEOUT) -> None:
        self._open_campaign, self._idle_timeout = open_campaign, idle_timeout
        self._entries: dict[str, _PoolEntry] = {}
        self._idle_timers: dict[str, asyncio.TimerHandle] = {}  # By campaign name, longest idle first.
        self._close_tasks: set[asyncio.Task[None]] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def list_open_campaigns(self) -> list[OpenCampaign]:
        return [campaign for entry in self._entries.values() if (campaign := entry.get_campaign())]

    @asynccontextmanager
    async def acquire(self, name: str) -> AsyncIterator[OpenCampaign]:
        """Yield the campaign `name`, which stays open during the block. Raise the error of `open_campaign`, if any."""
        if name not in self._entries:
            self._entries[name] = _PoolEntry(asyncio.create_task(run_in_threadpool(self._open_campaign, name)))
        entry = self._entries[name]
        entry.user_count += 1
        if timer := self._idle_timers.pop(name, None):
            timer.cancel()
        try:
            yield await asyncio.shield(entry.open_task)
        finally:
            entry.user_count -= 1
            if not entry.user_count:
                self._schedule_eviction(name)

    def _schedule_eviction(self, name: str) -> None:
        """Start the idle timer of `name`. If it is unreadable, evict it now, since it may be repaired or replaced."""
        self._idle_timers[name] = asyncio.get_running_loop().call_later(self._idle_timeout, self._evict_campaign, name)
        campaign = self._entries[name].get_campaign()
        if not campaign or campaign.watcher.has_failed:
            self._evict_campaign(name)
        elif len(self._idle_timers) > MAX_IDLE_CAMPAIGNS:
            self._evict_campaign(next(iter(self._idle_timers)))

    def _evict_campaign(self, name: str) -> None:
        self._idle_timers.pop(name).cancel()
        task = asyncio.create_task(_close_campaign(self._entries.pop(name)))
        self._close_tasks.add(task)
        task.add_done_callback(self._close_tasks.discard)


async def _close_campaign(entry: _PoolEntry) -> None:
    """Close the campaign of `entry`, once the attempt to open it has ended."""
    await asyncio.wait([entry.open_task])
    if campaign := entry.get_campaign():
        campaign.watcher.close()
        await run_in_threadpool(campaign.watcher.journal.close)
