"""The host for one journal, which is served at the root. Until it exists, the root is the welcome page."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Unpack, override
from urllib.parse import quote, unquote

from fastapi import APIRouter, FastAPI
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp

from campaign_journal.domain.text import normalize_name
from campaign_journal.journals import Journal, JournalError, Refusal, StorageError
from campaign_journal.journals.campaign_registry import CampaignRegistry, JournalAddress, open_registry
from campaign_journal.journals.storage import check_location, store_exists
from campaign_journal.journals.writer import WriterOptions

from .app import create_app, create_authenticated_app
from .authentication import Authenticator
from .campaign_pool import OpenCampaign
from .history_watcher import CoalescedCall
from .host_routes import create_host_router
from .hosting import CampaignFactory, CampaignHost
from .key_records import KeyRecord, MemoryKeyRecord
from .page.rendering import create_static_router
from .state_directory import compute_record_id
from .tokens import TokenManager


class _SingleJournalRegistry(CampaignRegistry):
    """A registry with room for the one campaign at `address`, whose file may have any suffix."""

    def __init__(self, address: JournalAddress, **options: Unpack[WriterOptions]) -> None:
        super().__init__(address.location, **options)
        self.address = address
        self.name = normalize_name(address.campaign) if address.campaign else Path(address.location).stem

    @override
    def _list_stored_names(self) -> list[str]:
        return [self.name] if store_exists(*self.address) else []

    @override
    def get_address(self, name: str) -> JournalAddress:
        return self.address


class JournalHost(CampaignHost):
    """Serves the journal at `address`, and the campaigns that its GM has started beside it.

    The other campaigns of its directory or database are not served, since they may belong to other GMs.
    """

    def __init__(
        self, address: JournalAddress, environment: Mapping[str, str], url: str, **options: Unpack[WriterOptions]
    ) -> None:
        check_location(*address)
        parent = address.location if address.campaign else Path(address.location).parent
        super().__init__(open_registry(parent, **options), environment, url)
        self._root_registry = _SingleJournalRegistry(address, **options)
        self.root_name = self._root_registry.name
        self.token_manager = TokenManager(environment)
        self._root_campaign: OpenCampaign | None = None
        self._started_names: KeyRecord = MemoryKeyRecord()
        self._open_root_if_created = CoalescedCall(lambda: run_in_threadpool(self._open_root_campaign))
        self._database = self.registry.open_database()
        if self._database:
            self._exit_stack.enter_context(closing(self._database))
        welcome_key_name = compute_record_id(
            "welcome", self.root_name if address.campaign else os.path.realpath(address.location)
        )
        self.token_manager.load_named_key(welcome_key_name, self._database)
        self._welcome_key = self.token_manager.record
        self._open_root_campaign()
        self.token_manager.on_gm_token_change = lambda: self.on_gm_token_change("", self.token_manager)

    @cached_property
    def _welcome_app(self) -> FastAPI:
        """The application for the time before the journal exists. Its key becomes the campaign's."""
        fallback_router = APIRouter()

        @fallback_router.api_route("/api/{path:path}", methods=["GET", "POST"])
        def reject_request() -> None:
            raise Refusal("There is no campaign yet. The GM starts one on their page.")

        routers = create_host_router(self, "welcome"), create_static_router(), fallback_router
        return create_authenticated_app(Authenticator(self.token_manager), *routers)

    def _open_root_campaign(self) -> None:
        """Open the journal at the root if it exists and is not open yet. It blocks."""
        if self._root_campaign or not store_exists(*self._root_registry.address):
            return
        with ExitStack() as stack:
            journal = stack.enter_context(Journal.open(*self._root_registry.address, **self.registry.options))
            app = create_app(journal, self.token_manager, self.url, create_host_router(self, "gm"))
            self._started_names = self.token_manager.open_companion_record("campaigns")
            stack.pop_all()
        self._root_campaign = OpenCampaign(app, self.token_manager)
        with suppress(StorageError):
            self._welcome_key.delete()  # A later campaign at the same address must not get the same key.
        if self._database:
            self._database.close()

    @override
    def get_root_campaign(self) -> OpenCampaign | None:
        return self._root_campaign

    @override
    async def get_root_app(self) -> ASGIApp:
        if not self._root_campaign:  # The command line or another server may have created it.
            with suppress(JournalError):
                await self._open_root_if_created()
        return self._root_campaign.app if self._root_campaign else self._welcome_app

    @override
    def list_names(self) -> list[str]:
        started_names = set(map(unquote, self._started_names.read_lines()))
        return [name for name in self.registry.list_names() if name in started_names] if started_names else []

    @override
    async def add_campaign(self, create: CampaignFactory) -> str:
        if not self._root_campaign:
            await run_in_threadpool(create, self._root_registry, self.root_name)
            await self._open_root_if_created()
            return ""
        name = await run_in_threadpool(create, self.registry, None)
        await run_in_threadpool(self._started_names.append_lines, [quote(name)])
        return name
