"""Serves many campaigns on one port. Each has its own application and tokens, under the prefix `/c/NAME/`."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, ExitStack, closing
from functools import cached_property, lru_cache, partial
from typing import override
from urllib.parse import quote, unquote

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from campaign_journal.journals import Journal, JournalError, StorageError
from campaign_journal.journals.campaign_registry import CampaignRegistry
from campaign_journal.projections.text.escaping import escape_control_characters

from .app import create_app, create_authenticated_app
from .authentication import Authenticator
from .campaign_pool import IDLE_TIMEOUT, CampaignPool, OpenCampaign
from .change_listener import ChangeListener
from .history_watcher import CoalescedCall
from .page.rendering import create_static_router
from .tokens import Principal, TokenManager

CAMPAIGN_PREFIX = "c"
_CAMPAIGN_PATH = re.compile(f"/{CAMPAIGN_PREFIX}/(?P<name>[^/]+)(?P<path>/.*)?")

CampaignFactory = Callable[[CampaignRegistry, str | None], str]
"""Creates a campaign in a registry, with the given name or else one of its choice, and returns that name."""

logger = logging.getLogger(__name__)


def build_campaign_path(name: str) -> str:
    """Return the URL of the campaign `name`, relative to the server's. The name "" is the campaign at the root."""
    return f"{CAMPAIGN_PREFIX}/{quote(name, safe='')}/" if name else ""


@lru_cache(maxsize=256)
def _log_once(message: str) -> None:
    """Log `message` unless it was logged recently. An open page retries each second."""
    logger.warning("%s", escape_control_characters(message))


class CampaignHost(ABC):
    """An ASGI application that routes `/c/NAME/...` to the campaign NAME of `registry`, and the rest to a root app.

    `url` is the server's address as other devices reach it. `close` must be called after the server has stopped.
    """

    token_manager: TokenManager
    """It manages the tokens of the root application. Its GM's token may list and create campaigns."""

    def __init__(
        self, registry: CampaignRegistry, environment: Mapping[str, str], url: str, idle_timeout: float = IDLE_TIMEOUT
    ) -> None:
        self.registry, self.url, self.environment = registry, url, environment
        self.pool = CampaignPool(self._open_campaign, idle_timeout)
        self.on_gm_token_change: Callable[[str, TokenManager], None] = lambda name, token_manager: None
        self.fetch_names = CoalescedCall(partial(run_in_threadpool, self.list_names))
        self.change_listener = ChangeListener(
            registry, lambda: [campaign.watcher for campaign in self._list_open_campaigns()]
        )
        self._exit_stack = ExitStack()
        self._exit_stack.callback(self.change_listener.stop)

    @abstractmethod
    def list_names(self) -> list[str]:
        """Return the names of the campaigns that are served under the prefix. It blocks."""

    @abstractmethod
    async def add_campaign(self, create: CampaignFactory) -> str:
        """Call `create` in a worker thread, serve the new campaign, and return its name for `build_campaign_path`."""

    @abstractmethod
    async def get_root_app(self) -> ASGIApp:
        """Return the application for the paths outside the prefix."""

    def get_root_campaign(self) -> OpenCampaign | None:
        """Return the campaign that is served at the root, if there is one."""
        return None

    def open_journal(self, name: str) -> Journal:
        """Open the journal of `name`, which must be one of `list_names`. It blocks."""
        return Journal.open(*self.registry.get_address(name), **self.registry.options)

    def create_token_manager(self) -> TokenManager:
        """Return a manager that ignores the token variables, since one token must not open several campaigns."""
        token_manager = TokenManager(self.environment, token_variables={})
        token_manager.memory_records = self.token_manager.memory_records  # They must outlast an idle campaign.
        return token_manager

    def _open_campaign(self, name: str) -> OpenCampaign:
        token_manager = self.create_token_manager()
        token_manager.on_gm_token_change = lambda: self.on_gm_token_change(name, token_manager)
        with ExitStack() as stack:
            journal = stack.enter_context(self.open_journal(name))
            app = create_app(journal, token_manager, self.url + build_campaign_path(name), key_scope=name)
            stack.pop_all()
        return OpenCampaign(app, token_manager)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (match := _CAMPAIGN_PATH.fullmatch(scope["raw_path"].decode("latin-1"))):
            await (await self.get_root_app())(scope, receive, send)
        elif not (path := match["path"]):  # The page's URLs are relative, so its own must end with a slash.
            await RedirectResponse(f"./{match['name']}/")(scope, receive, send)
        else:
            async with AsyncExitStack() as stack:
                app = await self._acquire_app(unquote(match["name"]), stack)
                await app({**scope, "path": unquote(path), "raw_path": path.encode("latin-1")}, receive, send)

    async def _acquire_app(self, name: str, stack: AsyncExitStack) -> ASGIApp:
        """Return the application for the campaign `name`, which stays open until `stack` exits."""
        try:
            if name not in self.pool and name not in await self.fetch_names():
                return self._unknown_campaign_app
            campaign = await stack.enter_async_context(self.pool.acquire(name))
        except JournalError as error:
            _log_once(str(error))
            return self._unreadable_campaign_app
        return campaign.app

    @cached_property
    def _unknown_campaign_app(self) -> FastAPI:
        """An application with a key that has issued no token, so that a wrong name looks like a wrong token."""
        return create_authenticated_app(Authenticator(self.create_token_manager()), create_static_router())

    @cached_property
    def _unreadable_campaign_app(self) -> FastAPI:
        return create_authenticated_app(_UnavailableAuthenticator(self.create_token_manager()), create_static_router())

    def _list_open_campaigns(self) -> list[OpenCampaign]:
        return [*self.pool.list_open_campaigns(), *filter(None, [self.get_root_campaign()])]

    def close_feeds(self) -> None:
        """End every feed, so that the server can shut down."""
        for campaign in self._list_open_campaigns():
            campaign.watcher.close()

    def close(self) -> None:
        """Close every journal and connection."""
        with self._exit_stack as stack:
            for campaign in self._list_open_campaigns():
                stack.enter_context(closing(campaign.watcher.journal))


class _UnavailableAuthenticator(Authenticator):
    """Makes every request fail with status 503. The cause is not disclosed, since no token can be checked."""

    @override
    async def authenticate(self, token: str) -> Principal:
        raise StorageError("The journal cannot be opened.")
