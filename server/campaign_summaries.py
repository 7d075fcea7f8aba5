"""The titles of a host's campaigns. They are read in the background, so that a locked journal delays no listing."""

import asyncio
import time
from typing import NamedTuple

from fastapi.concurrency import run_in_threadpool

from campaign_journal.journals import JournalError

from .hosting import CampaignHost

LISTING_TIMEOUT = 1  # Seconds that a listing waits for journals to be read.
TITLE_LIFETIME = 600  # Seconds before a title is read again.
ERROR_LIFETIME = 5
MAX_CONCURRENT_READS = 4


class CampaignSummary(NamedTuple):
    """A row of the host's page. If it has neither `title` nor `error`, the journal has not been read yet."""

    name: str
    title: str = ""
    error: str = ""
    expiry_time: float = 0


class SummaryCache:
    """Keeps a summary of each campaign of `host`. Use it only from the event loop."""

    def __init__(self, host: CampaignHost) -> None:
        self._host = host
        self._summaries: dict[str, CampaignSummary] = {}
        self._read_tasks: dict[str, asyncio.Task[None]] = {}
        self._semaphore = asyncio.Semaphore(MAX_CONCURRENT_READS)

    async def list_summaries(self) -> list[CampaignSummary]:
        """Return a summary of each campaign, starting with the one at the root, whose name is empty."""
        names = await self._host.fetch_names()
        self._summaries = {name: self._summaries.get(name, CampaignSummary(name)) for name in names}
        for name, summary in self._summaries.items():
            if summary.expiry_time <= time.monotonic() and name not in self._read_tasks:
                self._read_tasks[name] = asyncio.create_task(self._update_summary(name))
        if self._read_tasks:
            await asyncio.wait(self._read_tasks.values(), timeout=LISTING_TIMEOUT)
        root = self._host.get_root_campaign()
        return [*([CampaignSummary("", root.watcher.history.state.title)] if root else []), *self._summaries.values()]

    async def _update_summary(self, name: str) -> None:
        try:
            async with self._semaphore:
                self._summaries[name] = await run_in_threadpool(self._read_summary, name)
        finally:
            del self._read_tasks[name]

    def _read_summary(self, name: str) -> CampaignSummary:
        try:
            with self._host.open_journal(name) as journal:
                title = journal.load_history().state.title
        except JournalError as error:
            return CampaignSummary(name, error=str(error), expiry_time=time.monotonic() + ERROR_LIFETIME)
        return CampaignSummary(name, title, expiry_time=time.monotonic() + TITLE_LIFETIME)
