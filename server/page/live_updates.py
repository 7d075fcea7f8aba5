"""Renders the page's live fragments for each principal, and sends their changes over a WebSocket."""

import asyncio
from contextlib import suppress
from functools import lru_cache

from fastapi import WebSocket, WebSocketDisconnect
from markupsafe import Markup
from starlette.exceptions import HTTPException

from campaign_journal.domain import permissions
from campaign_journal.domain.state import State
from campaign_journal.journals import JournalError
from campaign_journal.journals.parsing.queries import Status
from campaign_journal.journals.query_service import QueryService
from campaign_journal.projections.visibility import Audience

from ..authentication import Authenticator
from ..history_watcher import CoalescedCall, HistoryWatcher
from ..tokens import GM, Principal
from .actions import Action, list_available_actions
from .cards import CardCache
from .log_window import WINDOW_SIZE, LogWindowCache
from .rendering import render_template, wrap_fragment

HEARTBEAT_INTERVAL = 1  # Seconds. The page treats three missed heartbeats as a lost connection.
AUTHENTICATION_TIMEOUT = 5  # Seconds for a socket to send its token.


@lru_cache(maxsize=64)
def _render_action_buttons(*actions: Action) -> Markup:
    return wrap_fragment("action-buttons", render_template("table.html#render_action_buttons", actions=actions))


class LiveUpdater:
    """Renders and streams the fragments of the page that change with the history."""

    def __init__(self, watcher: HistoryWatcher, authenticator: Authenticator) -> None:
        self.watcher = watcher
        self.authenticator = authenticator
        self.windows = LogWindowCache()
        self._pending_principals: set[Principal] = set()
        self._coalesced_render = CoalescedCall(self._render_pending)
        self._cards, self._gm_cards = CardCache(), CardCache()
        self._actions_cache: dict[Principal, tuple[State, Markup]] = {}

    async def get_fragments(self, principal: Principal) -> list[Markup]:
        """Return the fragments of `principal` for the latest known history."""
        self._pending_principals.add(principal)
        return (await self._coalesced_render())[principal]

    async def _render_pending(self) -> dict[Principal, list[Markup]]:
        principals, self._pending_principals = (
            frozenset((*self._pending_principals, *self.authenticator.rate_limiter.list_connected_principals("feeds"))),
            set(),
        )
        return await self.watcher.compute_cached(Audience.GM, self._render_fragments, principals)

    def _render_fragments(
        self, gm_service: QueryService, principals: frozenset[Principal]
    ) -> dict[Principal, list[Markup]]:
        """Return the fragments of each of `principals`. Those that they have in common are rendered once."""
        player_service = gm_service.with_audience(Audience.PLAYERS)
        public_cards, state = self._cards.get_renderers(player_service), player_service.state
        has_gm_cards = GM in principals and gm_service.history.state.secrets
        gm_cards = self._gm_cards.get_renderers(gm_service) if has_gm_cards else public_cards
        services = {principal: gm_service if principal == GM else player_service for principal in principals}
        common = {
            audience_service: (audience_service.execute_query(Status()), self._render_log(audience_service))
            for audience_service in set(services.values())
        }
        fragments: dict[Principal, list[Markup]] = {}
        for principal, service in services.items():
            status, log_fragments = common[service]
            cards = gm_cards if principal == GM else public_cards
            # A character just removed from the history has no seat. Their token fails its next check.
            has_seat = isinstance(principal, int) and principal in state.characters
            own_names = (
                [
                    character.name
                    for character in permissions.get_controlled_characters(service.game.ruleset, state, int(principal))
                ]
                if has_seat
                else []
            )
            role = "gm" if principal == GM else "seat" if own_names else "spectator"
            names = [*own_names, *(name for name in cards if name not in own_names)]
            fragments[principal] = [
                wrap_fragment(
                    "heading",
                    render_template(
                        "table.html#render_heading",
                        status=status,
                        wording=service.wording,
                        role=role,
                        own_names=own_names,
                        has_host_page=self.authenticator.is_gm_host,
                    ),
                ),
                wrap_fragment(
                    "sheets",
                    render_template(
                        "table.html#render_sheets", names=names, cards=cards, role=role, own_names=own_names
                    ),
                ),
                wrap_fragment("status", render_template("table.html#render_status", lines=status["lines"][1:])),
                self._render_actions(service, principal, own_names)
                if role != "spectator"
                else wrap_fragment("action-buttons", Markup()),
                *log_fragments,
            ]
        return fragments

    def _render_actions(self, service: QueryService, principal: Principal, own_names: list[str]) -> Markup:
        """Render the buttons of `principal`. They are cached by state, which notes and rolls do not change."""
        state, ruleset = service.history.state.without_secrets(), service.ruleset
        if principal not in self._actions_cache or self._actions_cache[principal][0] != state:
            actions = list_available_actions(
                ruleset, state, permissions.get_seat_commands(ruleset) if own_names else ruleset.commands, own_names
            )
            self._actions_cache[principal] = state, _render_action_buttons(*actions)
        return self._actions_cache[principal][1]

    def _render_log(self, service: QueryService) -> list[Markup]:
        """Render the notices, the latest entry and the log for the audience of `service`."""
        window = self.windows.get_window(service)
        rows = window.get_keyed_rows()
        return [
            wrap_fragment(
                "notifications", render_template("story.html#render_notices", notices=window.get_keyed_notices())
            ),
            wrap_fragment(
                "latest",
                render_template(
                    "story.html#render_latest_entry", row=next((row for _, row in rows if row.summary), None)
                ),
            ),
            wrap_fragment(
                "log", render_template("story.html#render_log", rows=rows, has_more=len(window.rows) > WINDOW_SIZE)
            ),
        ]

    async def serve_socket(self, socket: WebSocket) -> None:
        """Authenticate `socket` by its first message, then send it updates until either side closes.

        A WebSocket is used because a browser allows only six concurrent HTTP requests to a server, across all tabs.
        """
        await socket.accept()
        with suppress(WebSocketDisconnect):
            # After any error, the page gets the cause by requesting /api/table over HTTP.
            with suppress(JournalError, HTTPException, TimeoutError, KeyError):
                token = await asyncio.wait_for(socket.receive_text(), AUTHENTICATION_TIMEOUT)
                with self.authenticator.rate_limiter.track_connection(
                    await self.authenticator.refresh_and_authenticate(token), "feeds"
                ):
                    send_task = asyncio.create_task(self._send_updates(socket, token))
                    disconnect_task = asyncio.create_task(socket.receive())
                    await asyncio.wait((send_task, disconnect_task), return_when=asyncio.FIRST_COMPLETED)
                    send_task.cancel()
                    if not disconnect_task.cancel():
                        return
                    send_task.result()
            await socket.close()

    async def _send_updates(self, socket: WebSocket, token: str) -> None:
        """Send changed fragments to `socket`.

        Only a send resets the heartbeat timer, so timing does not reveal secret entries.
        """
        watcher, get_time = self.watcher, asyncio.get_running_loop().time
        sent: list[Markup] = []
        heartbeat_time = get_time()
        while not watcher.is_closed:
            if get_time() >= heartbeat_time:
                # A heartbeat asserts that the page is current, so none is sent if the journal is unreachable.
                await watcher.refresh_history()
            history, fragments = watcher.history, await self.get_fragments(await self.authenticator.authenticate(token))
            changed = "".join(fragment for fragment in fragments if fragment not in sent)
            if changed:  # The fragments may show an entry that was written after a revocation.
                await self.authenticator.authenticate(token)
            if changed or get_time() >= heartbeat_time:
                await socket.send_text(changed)
                sent, heartbeat_time = fragments, get_time() + HEARTBEAT_INTERVAL
            if watcher.history is history:
                await watcher.wait_for_change(heartbeat_time)
