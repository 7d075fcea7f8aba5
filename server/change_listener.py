"""Wakes the watchers of a database's campaigns when any process commits, so that they need not poll often."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from threading import Event, Thread

from campaign_journal.journals import StorageError
from campaign_journal.journals.campaign_registry import CampaignRegistry

from .history_watcher import HistoryWatcher

RECONNECT_DELAY = 1  # Seconds.
STOP_CHECK_INTERVAL = 0.5


class ChangeListener:
    """Listens on one connection to the database of `registry`, if it has one, for the watchers in `list_watchers()`."""

    def __init__(self, registry: CampaignRegistry, list_watchers: Callable[[], Iterable[HistoryWatcher]]) -> None:
        self._registry, self._list_watchers = registry, list_watchers
        self._stop_event = Event()

    def start(self) -> None:
        """Start listening in a thread. It must be called on the watchers' event loop."""
        Thread(
            target=self._forward_notifications, args=(asyncio.get_running_loop(),), name="change-listener", daemon=True
        ).start()

    def stop(self) -> None:
        self._stop_event.set()

    def _forward_notifications(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has been closed.
            while not self._stop_event.is_set() and (database := self._registry.open_database()):
                with suppress(StorageError), closing(database):
                    for table_prefix in database.iter_commits(STOP_CHECK_INTERVAL):
                        if self._stop_event.is_set():
                            return
                        loop.call_soon_threadsafe(self._update_watchers, True, table_prefix)
                loop.call_soon_threadsafe(self._update_watchers, False, None)
                self._stop_event.wait(RECONNECT_DELAY)

    def _update_watchers(self, is_listening: bool, table_prefix: str | None) -> None:
        """Tell each watcher whether commits are announced, and wake that of the campaign with `table_prefix`."""
        for watcher in self._list_watchers():
            if watcher.is_notified != is_listening or watcher.journal.store.table_prefix == table_prefix:
                watcher.is_notified = is_listening
                watcher.request_poll()
