"""The private routes of the host's page, which lists, starts and uploads campaigns. Only `GM` may use them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from campaign_journal.journals import JournalError, Refusal, StorageError, UsageError
from campaign_journal.journals.rule_files import list_all_games

from .authentication import CurrentPrincipal, reauthenticate_request
from .campaign_summaries import SummaryCache
from .hosting import CampaignHost, build_campaign_path
from .page.form_data import FormSubmission, get_first_value
from .page.rendering import TEMPLATE_DIRECTORY, build_html_response, render_template
from .rate_limits import MAX_CAMPAIGN_UPLOAD_SIZE
from .responses import PRIVATE_HEADERS
from .tokens import GM

HostPageMode = Literal["host", "welcome", "gm"]
"""Whose page it is: the host's of a registry, or the GM's of one journal, before or after that is created."""

_UPLOAD_LIMIT_TEXT = f"{MAX_CAMPAIGN_UPLOAD_SIZE // 10**6} MB"
_TOO_LARGE_MESSAGE = f"That file exceeds the limit of {_UPLOAD_LIMIT_TEXT}, and nothing was added."


def create_host_router(host: CampaignHost, mode: HostPageMode) -> APIRouter:
    """Return a router with the page for `host`. It is at `/campaigns` if `mode` is "gm", and otherwise at the root."""
    router, summaries = APIRouter(include_in_schema=False), SummaryCache(host)
    shell_path, content_path = ("/campaigns", "page/campaigns") if mode == "gm" else ("/", "table")

    async def render_gm_link(name: str, macro: str) -> Response:
        """Render `macro` with the GM's link of the campaign `name`, relative to the server's address."""
        if name:
            async with host.pool.acquire(name) as campaign:  # If another campaign has replaced it, this evicts it.
                await campaign.watcher.try_refresh_history()
            async with host.pool.acquire(name) as campaign:
                await run_in_threadpool(campaign.token_manager.reload_key)
                link = campaign.token_manager.build_link(build_campaign_path(name), GM)
        else:
            link = host.token_manager.build_link("./", GM)
        return build_html_response(render_template(f"host.html#{macro}", link=link, server_url=host.url))

    async def get_listed_name(body: FormSubmission) -> str:
        if (name := get_first_value(body.fields, "name")) and name not in await host.fetch_names():
            raise Refusal("There is no such campaign. Reload the page.")
        return name

    @router.get(shell_path)
    def get_host_shell() -> Response:
        return build_html_response(render_template("host-shell.html", content_path=content_path))

    @router.get("/host.css")
    def get_host_stylesheet() -> Response:
        return Response((TEMPLATE_DIRECTORY / "host.css").read_bytes(), headers=PRIVATE_HEADERS, media_type="text/css")

    @router.get(f"/api/{content_path}")
    async def get_host_page(principal: CurrentPrincipal) -> Response:
        if principal != GM:
            return build_html_response(render_template("host.html#render_waiting_page"))
        html = render_template(
            "host.html#render_page",
            mode=mode,
            campaigns=await summaries.list_summaries(),
            games=list_all_games(),
            upload={"limit": MAX_CAMPAIGN_UPLOAD_SIZE, "limit_text": _UPLOAD_LIMIT_TEXT, "error": _TOO_LARGE_MESSAGE},
            is_revocable=GM not in host.token_manager.environment_tokens,
        )
        return build_html_response(html)

    @router.post("/api/page/open-campaign")
    async def open_campaign(_: CurrentPrincipal, body: FormSubmission) -> Response:
        return await render_gm_link(await get_listed_name(body), "render_redirect")

    @router.post("/api/page/campaign-link")
    async def show_campaign_link(_: CurrentPrincipal, body: FormSubmission) -> Response:
        return await render_gm_link(await get_listed_name(body), "render_link")

    @router.post("/api/page/start")
    async def start_campaign(_: CurrentPrincipal, body: FormSubmission) -> Response:
        body.check_is_write()
        title, game = get_first_value(body.fields, "title"), get_first_value(body.fields, "rules")
        name = await host.add_campaign(lambda registry, name: registry.create_campaign(title, game, name))
        return await render_gm_link(name, "render_redirect")

    @router.post("/api/page/upload-campaign")
    async def upload_campaign(
        request: Request,
        label: Annotated[str, Query(max_length=255)] = "The file",
        content_length: Annotated[int, Header()] = 0,
    ) -> Response:
        """Create a campaign from the body, a journal file or a JSONL export. `label` names it in error messages."""
        if content_length > MAX_CAMPAIGN_UPLOAD_SIZE:
            raise HTTPException(413, _TOO_LARGE_MESSAGE)
        with TemporaryDirectory(prefix="campaign-upload-") as directory:
            await _save_body(request, path := Path(directory, "upload"))
            await reauthenticate_request(request)
            try:
                name = await host.add_campaign(lambda registry, name: registry.import_campaign(path, label, name))
            except JournalError as error:
                raise Refusal(str(error).replace(str(path), label)) from None
        return await render_gm_link(name, "render_redirect")

    if mode == "host":

        @router.post("/api/page/revoke-host")
        async def revoke_host_token(_: CurrentPrincipal, body: FormSubmission) -> Response:
            body.check_is_write()
            await run_in_threadpool(host.token_manager.revoke_token, GM)
            return await render_gm_link("", "render_redirect")

    return router


async def _save_body(request: Request, path: Path) -> None:
    """Write the body of `request` to the new file `path`, without holding it in memory."""
    try:
        async with await anyio.open_file(path, "xb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
    except ClientDisconnect:
        raise UsageError("The upload was interrupted, and nothing was added.") from None
    except OSError as error:
        raise StorageError(f"The server cannot store the upload: {error.strerror}.") from None
