"""The server-sent event feed. A connection's only state is its cursor."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from hashlib import blake2b
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from campaign_journal.journals import StorageError
from campaign_journal.journals.feed import FeedCursor, read_feed
from campaign_journal.projections.views.feed_events import FeedEvent
from campaign_journal.projections.visibility import Audience

from ..authentication import Authenticator, CurrentPrincipal
from ..history_watcher import HistoryWatcher, get_audience
from ..responses import encode_json
from ..tokens import AuthenticationError

REVOCATION_CHECK_INTERVAL = 2  # Seconds between checks of an idle feed's token.
_SALT_LENGTH = 16  # Hex digits.


class EventIdCodec:
    """Converts between entry numbers and event ids.

    The GM's ids are the numbers. The players' are salted signatures of them, so that no gap discloses a secret.
    """

    def __init__(self, secret: str) -> None:
        self._key = blake2b(secret.encode()).digest()

    def encode(self, audience: Audience, entry_number: int) -> str:
        """Return an event id of `entry_number` for `audience`."""
        if audience.is_players:
            return self._sign_number(secrets.token_hex(_SALT_LENGTH // 2), entry_number)
        return str(entry_number)

    def decode(self, audience: Audience, event_id: str, head: int) -> int | None:
        """Return the entry number of `event_id`, or None if it is no id that `audience` has for an entry to `head`."""
        if audience.is_players:  # Backwards, since a client that resumes is usually near the head.
            salt = event_id[:_SALT_LENGTH]
            return next((number for number in range(head, 0, -1) if self._sign_number(salt, number) == event_id), None)
        return int(event_id) if event_id.isdecimal() and len(event_id) < 20 and int(event_id) <= head else None

    def _sign_number(self, salt: str, entry_number: int) -> str:
        return salt + blake2b(f"{salt}{entry_number}".encode(), key=self._key, digest_size=12).hexdigest()


def create_feed_router(watcher: HistoryWatcher, authenticator: Authenticator, secret: str) -> APIRouter:
    """Return a router with `GET /api/events`. Servers that have the same `secret` accept each other's event ids."""
    router, codec = APIRouter(), EventIdCodec(secret + watcher.history.read_entry_hash(1))

    async def resolve_start(
        principal: CurrentPrincipal, last_event_id: Annotated[str, Header(max_length=100)] = ""
    ) -> tuple[FeedCursor, str]:
        """Return the first cursor and event type. It runs before the stream, so that a failure has an HTTP status."""
        history, audience = await watcher.refresh_history(), get_audience(principal)
        number = await run_in_threadpool(codec.decode, audience, last_event_id, history.head) if last_event_id else None
        if number is None:
            return FeedCursor(history.head, history.hash), "reset" if last_event_id else "ready"
        return FeedCursor(number, await run_in_threadpool(history.read_entry_hash, number)), "ready"

    @router.get("/api/events", response_class=EventSourceResponse, name="events")
    async def stream_events(
        request: Request, principal: CurrentPrincipal, start: Annotated[tuple[FeedCursor, str], Depends(resolve_start)]
    ) -> AsyncIterator[ServerSentEvent]:
        """Every entry, reveal and correction from now on, or since `Last-Event-ID`."""
        audience, (cursor, first_event_type) = get_audience(principal), start

        def encode_event(entry_number: int, event: FeedEvent) -> ServerSentEvent:
            event_id = codec.encode(audience, entry_number)
            return ServerSentEvent(id=event_id, event=event.kind, raw_data=encode_json(event.data).decode())

        yield encode_event(cursor.entry_number, FeedEvent(first_event_type, {}))
        with suppress(StorageError, AuthenticationError):  # The client reconnects with its last id, and misses nothing.
            while not watcher.is_closed and await authenticator.authenticate(request.scope["token"]):
                if watcher.history.hash == cursor.hash:
                    await watcher.wait_for_change(asyncio.get_running_loop().time() + REVOCATION_CHECK_INTERVAL)
                    continue
                cursor, events = await watcher.compute_cached(audience, read_feed, cursor)
                await authenticator.authenticate(request.scope["token"])  # `events` may follow a revocation.
                for entry_number, event in events:
                    yield encode_event(entry_number, event)

    return router
