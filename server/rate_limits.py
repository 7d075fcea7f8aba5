"""Per-principal limits, so that no client can starve the others. The GM's requests are refused only for body size."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from .tokens import GM, PLAYERS, Principal

MAX_GM_BODY_SIZE = 2_000_000  # Bytes. The longest note fits, even with every character escaped.
MAX_PLAYER_BODY_SIZE = 32_000
MAX_UPLOAD_SIZE = 250_000_000  # Of a request to `UPLOAD_PATH`, which only the GM may use.
UPLOAD_PATH = "/api/page/upload"
MAX_CAMPAIGN_UPLOAD_SIZE = 500_000_000
# By path, for routes that take a file.
GM_BODY_SIZE_LIMITS = {UPLOAD_PATH: MAX_UPLOAD_SIZE, "/api/page/upload-campaign": MAX_CAMPAIGN_UPLOAD_SIZE}
MAX_SEAT_CONNECTIONS = 12  # Open feeds and open requests are counted separately.
MAX_SPECTATOR_CONNECTIONS = 200  # All spectators share one token.
MAX_RUNNING_REQUESTS = 2  # Per principal. A read may take seconds, and many would starve the other links.
MAX_RUNNING_GM_REQUESTS = 32
COMMAND_BURST = 60  # The token bucket's capacity.
COMMANDS_PER_SECOND = 5  # Its refill rate.


class RateLimiter:
    """Limits each principal's connections, running requests and command rate. Use it only from the event loop."""

    def __init__(self) -> None:
        self._connection_counts: Counter[tuple[Principal, str]] = Counter()
        self._refill_times: dict[Principal, float] = {}
        self._semaphores: dict[Principal, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_RUNNING_REQUESTS), {GM: asyncio.Semaphore(MAX_RUNNING_GM_REQUESTS)}
        )

    @contextmanager
    def track_connection(self, principal: Principal, connection_type: str) -> Iterator[None]:
        """Count an open connection of `connection_type`, "feeds" or "requests". Raise HTTP 429 at the limit."""
        limit = MAX_SPECTATOR_CONNECTIONS if principal == PLAYERS else MAX_SEAT_CONNECTIONS
        if principal != GM and self._connection_counts[principal, connection_type] >= limit:
            raise _build_rate_limit_error(
                f"This link has {limit} {connection_type} open, which is the limit. Close one."
            )
        self._connection_counts[principal, connection_type] += 1
        try:
            yield
        finally:
            self._connection_counts[principal, connection_type] -= 1

    def limit_concurrency(self, principal: Principal, is_coalesced: bool) -> AbstractAsyncContextManager[None]:
        """Return a context manager that waits until `principal` is below its limit of running requests.

        It does not wait if `is_coalesced`, since such work is done once for all callers.
        """
        return nullcontext() if is_coalesced else self._semaphores[principal]

    def list_connected_principals(self, connection_type: str) -> list[Principal]:
        """Return the principals that have an open connection of `connection_type`."""
        return [
            principal
            for (principal, open_type), count in self._connection_counts.items()
            if open_type == connection_type and count
        ]

    def consume_command_quota(self, principal: Principal) -> None:
        """Count one command of `principal`. Raise HTTP 429 if it exceeds the command rate."""
        now = time.monotonic()
        refill_time = max(now, self._refill_times.get(principal, now)) + 1 / COMMANDS_PER_SECOND
        if principal != GM and refill_time > now + COMMAND_BURST / COMMANDS_PER_SECOND:
            raise _build_rate_limit_error(
                "That is too many commands at once, and this one was not recorded. Wait a moment."
            )
        self._refill_times[principal] = refill_time


def _build_rate_limit_error(message: str) -> HTTPException:
    return HTTPException(429, message, {"Retry-After": "1"})


def limit_body_size(receive: Receive, principal: Principal, path: str) -> Receive:
    """Wrap `receive` to raise HTTP 413 when the body exceeds the limit of `principal` for `path`.

    It counts received bytes, since a chunked body declares no length.
    """
    size, limit = 0, GM_BODY_SIZE_LIMITS.get(path, MAX_GM_BODY_SIZE) if principal == GM else MAX_PLAYER_BODY_SIZE

    async def receive_with_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            hint = "" if path in GM_BODY_SIZE_LIMITS else " Send a shorter command."
            raise HTTPException(413, f"The request body exceeds the limit of {limit:,} bytes.{hint}")
        return message

    return receive_with_limit
