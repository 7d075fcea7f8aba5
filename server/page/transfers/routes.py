"""The routes of the GM's Manage dialog: downloads, uploads, recaps and the audit. No other token may use them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from campaign_journal.domain.arguments.pictures import MAX_PICTURES_PER_ENTRY
from campaign_journal.domain.text import parse_integer
from campaign_journal.journals import JournalError, StorageError, UsageError
from campaign_journal.journals.journal import ExportFormat
from campaign_journal.journals.parsing.query import parse_session_number
from campaign_journal.journals.pictures.files import MAX_PICTURE_BYTES
from campaign_journal.journals.recaps import RECAP_FORMATS
from campaign_journal.projections.views.audit import format_audit

from ...authentication import reauthenticate_request
from ...history_watcher import HistoryWatcher
from ...rate_limits import MAX_UPLOAD_SIZE, UPLOAD_PATH
from ...responses import PRIVATE_HEADERS
from ..labels import format_form_error
from ..rendering import build_dialog_response, build_html_response, render_template
from . import downloads
from .uploaded_files import LIMIT_MESSAGE, LIMIT_TEXT, MAX_UPLOAD_FILES, UploadedFile
from .uploads import UPLOAD_KINDS, UploadKind, run_upload

MAX_RUNNING_JOBS = 2  # Per campaign, so that long jobs cannot exhaust the thread pool.
AUDIT_PAGE_SIZE = 100


async def _create_directory() -> AsyncIterator[Path]:
    """Yield a temporary directory, and delete it once the response has been sent."""
    directory = TemporaryDirectory(prefix="campaign-download-")
    try:
        yield Path(directory.name)
    finally:
        await run_in_threadpool(directory.cleanup)


DownloadDirectory = Annotated[Path, Depends(_create_directory)]


def _get_upload_kind(kind: str) -> UploadKind:
    if kind not in UPLOAD_KINDS:
        raise UsageError(f"kind must be one of: {', '.join(UPLOAD_KINDS)}.")
    return UPLOAD_KINDS[kind]


def create_transfer_router(watcher: HistoryWatcher) -> APIRouter:
    """Return a router with the routes of the Manage dialog."""
    router, journal, job_semaphore = APIRouter(), watcher.journal, asyncio.Semaphore(MAX_RUNNING_JOBS)

    async def send_file(write_file: Callable[..., Path], *args: object) -> Response:
        """Return a response with the file that `write_file(journal, *args)` writes in a worker thread."""
        async with job_semaphore:
            path = await run_in_threadpool(write_file, journal, *args)
        headers = PRIVATE_HEADERS | {"File-Name": quote(path.name)}
        return FileResponse(path, headers=headers, media_type="application/octet-stream", filename=path.name)

    @router.get("/api/page/manage")
    def get_manage_dialog() -> Response:
        return build_dialog_response(render_template("manage.html#render_menu", is_file=bool(journal.store.path)))

    @router.get("/api/page/download/backup")
    async def download_backup(directory: DownloadDirectory) -> Response:
        return await send_file(downloads.write_backup, directory)

    @router.get("/api/page/download/export")
    async def download_export(directory: DownloadDirectory, format: ExportFormat) -> Response:
        return await send_file(downloads.write_export, directory, format)

    @router.get("/api/page/download/recap")
    async def download_recap(
        directory: DownloadDirectory, session: str, format: str, gm: bool = False, brief: bool = False
    ) -> Response:
        return await send_file(downloads.write_recap, directory, parse_session_number(session), format, gm, brief)

    @router.get("/api/page/download/site")
    async def download_site(directory: DownloadDirectory, format: downloads.SiteFormat, gm: bool = False) -> Response:
        return await send_file(downloads.write_site, directory, format, gm)

    @router.get("/api/page/recaps")
    def get_recap_dialog(session: str = "", format: str = "md", gm: bool = False, brief: bool = False) -> Response:
        last_session = journal.load_history().state.session
        selected = parse_session_number(session) if session else last_session
        query = {"session": selected, "format": format, "gm": gm, "brief": brief}
        parts = journal.recap(selected, format, gm, brief)
        return build_dialog_response(
            render_template(
                "manage.html#render_recap", query=query, parts=parts, formats=RECAP_FORMATS, last_session=last_session
            )
        )

    @router.get("/api/page/audit")
    def get_audit_dialog(
        session: str = "",
        entry: str = "",
        who: str = "",
        user: str = "",
        verb: str = "",
        page: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Response:
        last_session, records, error = journal.load_history().state.session, [], ""
        selected = parse_session_number(session) if session else last_session
        try:
            if (entry_number := parse_integer(entry)) is None and entry:
                raise UsageError("--entry takes an entry's number.")
            matches = journal.audit(
                None if entry else selected, entry=entry_number, who=who or None, user=user or None, verb=verb or None
            )
            records = [*islice(matches, page * AUDIT_PAGE_SIZE, (page + 1) * AUDIT_PAGE_SIZE + 1)]
        except StorageError:
            raise
        except JournalError as cause:
            error = format_form_error(cause)
        content = render_template(
            "manage.html#render_audit",
            query={"session": selected, "entry": entry, "who": who, "user": user, "verb": verb},
            records=[[*format_audit([record])] for record in records[:AUDIT_PAGE_SIZE]],
            verbs=sorted(journal.verbs()),
            last_session=last_session,
            page=page,
            has_next_page=len(records) > AUDIT_PAGE_SIZE,
            error=error,
        )
        return build_dialog_response(content)

    @router.get(UPLOAD_PATH)
    def get_upload_dialog(kind: str) -> Response:
        limits = {
            "size": MAX_UPLOAD_SIZE,
            "text": LIMIT_TEXT,
            "message": LIMIT_MESSAGE,
            "pictures": f"{MAX_PICTURES_PER_ENTRY} pictures of {MAX_PICTURE_BYTES // 2**20} MB each",
        }
        options = _get_upload_kind(kind).options
        return build_dialog_response(
            render_template("uploads.html#render_form", kind=kind, options=options, limits=limits)
        )

    @router.post(UPLOAD_PATH)
    async def post_upload(request: Request, kind: str) -> Response:
        upload_kind = _get_upload_kind(kind)
        if int(request.headers.get("Content-Length", 0)) > MAX_UPLOAD_SIZE:
            raise HTTPException(413, LIMIT_MESSAGE)
        async with request.form(max_files=MAX_UPLOAD_FILES) as form, job_semaphore:
            await reauthenticate_request(request)
            items = form.multi_items()
            files = [UploadedFile(item.filename or "", item.file) for _, item in items if isinstance(item, UploadFile)]
            form_data = {name: [item] for name, item in items if isinstance(item, str)}
            run_job = watcher.run_bulk_write if "_preview" in form_data else run_in_threadpool
            return build_html_response(await run_job(run_upload, journal, upload_kind, files, form_data))

    return router
