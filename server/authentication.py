"""Authentication and route authorization, which run before routing and before the request body is read.

The library decides which commands a seat may send.
"""

import time
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from campaign_journal.journals import Seat, StorageError
from campaign_journal.journals.parsing.queries import QUERIES
from campaign_journal.journals.parsing.query import PublicQuery
from campaign_journal.journals.storage.stored_history import StoredHistory

from .history_watcher import CoalescedCall, HistoryWatcher, JournalOrSeat
from .rate_limits import RateLimiter, limit_body_size
from .responses import build_error_response, build_unavailable_response
from .tokens import GM, PLAYERS, AuthenticationError, Principal, TokenManager

KEY_LIFETIME = 1  # Seconds for which an idle feed uses a database's key without reading it again.
GM_ONLY_MESSAGE = "Only the GM's token may do that."

# Only the GM may use a path that is in neither `SPECTATOR_PATHS` nor `SEAT_PATHS`.
_CACHED_QUERIES = (verb for verb, query in QUERIES.items() if query.is_cached)
_COALESCED_PATHS = frozenset(f"/api/{name}" for name in (*_CACHED_QUERIES, "events", "table"))
_PUBLIC_API_ROUTES = (*(verb for verb, query in QUERIES.items() if issubclass(query, PublicQuery)), "openapi.json")
_PUBLIC_PAGE_ROUTES = ("why", "session", "about", "topics", "quests", "search")
SPECTATOR_PATHS = (
    {"/api/events", "/api/table", "/api/picture"}
    | {f"/api/{name}" for name in _PUBLIC_API_ROUTES}
    | {f"/api/page/{name}" for name in _PUBLIC_PAGE_ROUTES}
)
WRITE_PATHS = frozenset(("/api/commands", "/api/page/record", "/api/page/line"))
SEAT_PATHS = SPECTATOR_PATHS | WRITE_PATHS | {"/api/page/form", "/api/page/complete", "/api/page/verbs"}


async def reauthenticate_request(request: Request) -> None:
    """Raise `AuthenticationError` if the token of `request` was revoked while its body arrived."""
    await request.scope["authenticator"].refresh_and_authenticate(request.scope["token"])


async def _get_principal(request: Request) -> Principal:
    """Return the principal of `request`. A POST is authenticated again."""
    if request.method == "POST":
        await reauthenticate_request(request)
    principal: Principal = request.scope["principal"]
    return principal


CurrentPrincipal = Annotated[Principal, Depends(_get_principal)]


def create_writer(request: Request, principal: CurrentPrincipal) -> JournalOrSeat:
    """Return the journal or the seat with which `principal`, the sender of `request`, writes. It blocks."""
    authenticator: Authenticator = request.scope["authenticator"]
    return authenticator.create_writer(principal, request.scope["token"])


CurrentWriter = Annotated[JournalOrSeat, Depends(create_writer)]


class Authenticator:
    """Authenticates tokens. `watcher` is None before there is a campaign, and then there are no seats.

    `is_gm_host` is whether the GM's token also opens the host's page.
    """

    def __init__(
        self, token_manager: TokenManager, watcher: HistoryWatcher | None = None, is_gm_host: bool = False
    ) -> None:
        self.is_gm_host = is_gm_host
        self.token_manager = token_manager
        self.rate_limiter = RateLimiter()
        self._watcher = watcher
        self._reload_key = CoalescedCall(self._reload_remote_key)
        self._key_history: StoredHistory | None = None  # The key was last read after this history.
        self._key_expiry_time = 0.0

    async def _reload_remote_key(self) -> None:
        """Read other servers' revocations from the database."""
        history, expiry_time = self._watcher.history if self._watcher else None, time.monotonic() + KEY_LIFETIME
        try:
            await run_in_threadpool(self.token_manager.reload_key)
        except StorageError:
            if not self._watcher:  # A campaign's feeds and write retries outlast an outage, on the last known key.
                raise
        self._key_history, self._key_expiry_time = history, expiry_time

    async def authenticate(self, token: str) -> Principal:
        """Return the principal of `token` in the latest known history, or raise `AuthenticationError`.

        Feeds call it before each send. No entry that was written after a revocation is sent to the revoked token.
        """
        history = self._watcher.history if self._watcher else None
        if self.token_manager.is_key_remote and (
            history is not self._key_history or time.monotonic() > self._key_expiry_time
        ):
            await self._reload_key()
        fingerprints, cache = {}, self.token_manager.fingerprints
        if history and (character_id := self.token_manager.find_character_id(token, history.state.characters)):
            cached = cache.get_if_current(history, character_id)
            fingerprints[character_id] = cached or await run_in_threadpool(cache.load, history, character_id)
        return self.token_manager.authenticate(token, fingerprints)

    def create_writer(self, principal: Principal, token: str) -> JournalOrSeat:
        """Return the journal for the GM. For a player, return a seat that checks `token` again inside each write."""
        assert self._watcher
        journal = self._watcher.journal
        if principal == GM:
            return journal
        assert isinstance(principal, int)
        return Seat(
            journal,
            journal.load_history(),
            principal,
            lambda fingerprint: self.token_manager.authenticate(token, {principal: fingerprint}),
        )

    async def refresh_and_authenticate(self, token: str) -> Principal:
        """Return the principal of `token`, after reading other processes' changes to the characters and the key."""
        if self._watcher and token.startswith("seat."):
            await self._watcher.try_refresh_history()
        self._key_expiry_time = 0  # A request always reads the key.
        return await self.authenticate(token)


class AuthenticationMiddleware:
    """Authenticates, authorizes and rate-limits HTTP requests under /api/, where all campaign data is served.

    It sets `principal`, `token` and `authenticator` in the ASGI scope.
    """

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self.app = app
        self.authenticator = authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/api/"):
            await self.app(scope, receive, send)
            return
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        scope["token"], path = token.strip() if scheme.lower() == "bearer" else "", scope["path"]
        scope["authenticator"] = self.authenticator
        try:
            principal = scope["principal"] = await self.authenticator.refresh_and_authenticate(scope["token"])
            if principal != GM and path not in (SPECTATOR_PATHS if principal == PLAYERS else SEAT_PATHS):
                raise HTTPException(403, GM_ONLY_MESSAGE)
            if path in WRITE_PATHS:
                self.authenticator.rate_limiter.consume_command_quota(principal)
            with self.authenticator.rate_limiter.track_connection(
                principal, "feeds" if path == "/api/events" else "requests"
            ):
                async with self.authenticator.rate_limiter.limit_concurrency(
                    principal, is_coalesced=path in _COALESCED_PATHS
                ):
                    await self.app(scope, limit_body_size(receive, principal, path), send)
        except AuthenticationError as authentication_error:
            await build_error_response(401, str(authentication_error), {"WWW-Authenticate": "Bearer"})(
                scope, receive, send
            )
        except StorageError:
            await build_unavailable_response()(scope, receive, send)
        except HTTPException as error:
            await build_error_response(error.status_code, error.detail, error.headers)(scope, receive, send)
