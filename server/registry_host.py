"""The host for a directory or a database: every campaign there is served, and the root is the host's page."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import override

from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp

from campaign_journal.journals.campaign_registry import CampaignRegistry

from .app import create_authenticated_app
from .authentication import Authenticator
from .campaign_pool import IDLE_TIMEOUT
from .host_routes import create_host_router
from .hosting import CampaignFactory, CampaignHost
from .page.rendering import create_static_router
from .state_directory import compute_record_id
from .tokens import GM, TokenManager

HOST_TOKEN_VARIABLE = "CAMPAIGN_HOST_TOKEN"


class RegistryHost(CampaignHost):
    """Serves every campaign of `registry`. The host's token is the GM's token of a key that no campaign uses."""

    def __init__(
        self, registry: CampaignRegistry, environment: Mapping[str, str], url: str, idle_timeout: float = IDLE_TIMEOUT
    ) -> None:
        super().__init__(registry, environment, url, idle_timeout)
        self.token_manager = TokenManager(environment, {GM: HOST_TOKEN_VARIABLE})
        if database := registry.open_database():
            self._exit_stack.enter_context(closing(database))
        key_name = "host" if database else compute_record_id("host", os.path.realpath(registry.location))
        self.token_manager.load_named_key(key_name, database)
        self.token_manager.on_gm_token_change = lambda: self.on_gm_token_change("", self.token_manager)
        self._root_app = create_authenticated_app(
            Authenticator(self.token_manager), create_host_router(self, "host"), create_static_router()
        )

    @override
    def list_names(self) -> list[str]:
        return self.registry.list_names()

    @override
    async def add_campaign(self, create: CampaignFactory) -> str:
        return await run_in_threadpool(create, self.registry, None)

    @override
    async def get_root_app(self) -> ASGIApp:
        return self._root_app
