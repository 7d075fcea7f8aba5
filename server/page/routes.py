"""The page's private routes, which are not part of the documented HTTP API."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response, WebSocket
from markupsafe import Markup, escape

from campaign_journal.domain.verbs import Adjust
from campaign_journal.journals import Journal, Stale, UsageError
from campaign_journal.journals.parsing.parser import parse_line, tokenize_line
from campaign_journal.journals.parsing.requests import WriteRequest, parse_request

from ..authentication import Authenticator, CurrentPrincipal, CurrentWriter, create_writer
from ..history_watcher import HistoryWatcher, JournalOrSeat
from ..responses import build_json_response
from ..tokens import GM, PLAYERS, Principal
from . import dialogs
from .actions import list_verb_summaries
from .correction_form import CORRECTION_COMMANDS, CorrectionForm
from .form_data import FormData, FormSubmission, get_first_value, require_single_line
from .forms import CommandForm, render_receipt_fragment
from .live_updates import LiveUpdater
from .rendering import build_dialog_response, build_html_response, create_static_router, render_template, wrap_fragment
from .transfers.routes import create_transfer_router

MAX_COMPLETIONS = 30
MAX_ANSWER_LENGTH = 20_000
PageAddress = Annotated[str, Header(alias="Page-Address", max_length=500)]
Count = Annotated[int, Query(ge=0, le=10**9)]


def _execute_line(writer: JournalOrSeat, body: FormSubmission) -> Markup:
    """Execute the command box's line in `body`. Render a receipt for a write, or the text of a query or help."""
    line = require_single_line(get_first_value(body.fields, "line"))
    if not isinstance(parse_request(tokenize_line(line)), WriteRequest):
        answer = writer.answer(line, limit=MAX_ANSWER_LENGTH)
        return wrap_fragment("receipt", render_template("receipt.html#render_query_result", lines=answer.split("\n")))
    if preview := get_first_value(body.fields, "_preview"):
        body.check_is_write()
        if not isinstance(writer, Journal):
            raise Stale
        request = parse_line(line, writer.ruleset)  # Its --dry-run is ignored: the preview is being confirmed.
        return render_receipt_fragment(
            writer.record(request.command, command_id=body.id, user=request.user, confirm=preview)
        )
    return render_receipt_fragment(writer.run(line, command_id=body.id, dry_run=not body.write), line)


def create_page_router(watcher: HistoryWatcher, authenticator: Authenticator, url: str) -> APIRouter:
    """Return a router with the page's files and routes. `url` is the server's address, for the links dialog."""
    router, updater = APIRouter(include_in_schema=False), LiveUpdater(watcher, authenticator)
    router.include_router(create_static_router())
    router.include_router(create_transfer_router(watcher))

    def create_form(writer: JournalOrSeat, form_data: FormData) -> CommandForm | CorrectionForm:
        if isinstance(writer, Journal) and get_first_value(form_data, "_verb") in CORRECTION_COMMANDS:
            return CorrectionForm(writer, form_data)
        window = updater.windows.get_window(writer.get_query_service())
        return CommandForm(writer, form_data, [row.slot for row in reversed(window.rows) if row.slot])

    def record_form(writer: JournalOrSeat, body: FormSubmission) -> Markup:
        """Record the form in `body`. A retry gets the first receipt, since the form may be invalid by now."""
        if body.id and (receipt := writer.find_receipt(body.id)):
            return render_receipt_fragment(receipt)
        return create_form(writer, body.fields).submit_command(body.id)

    @router.get("/api/table")
    async def get_live_fragments(principal: CurrentPrincipal) -> Response:
        await watcher.refresh_history()
        return build_html_response("".join(await updater.get_fragments(principal)))

    @router.websocket("/api/live")
    async def stream_fragments(socket: WebSocket) -> None:
        await updater.serve_socket(socket)

    @router.post("/api/page/form")
    def post_form(writer: CurrentWriter, body: FormSubmission) -> Response:
        return build_html_response(wrap_fragment("form", create_form(writer, body.fields).render_draft()))

    @router.post("/api/page/record")
    async def post_record(writer: CurrentWriter, body: FormSubmission) -> Response:
        body.check_is_write()
        return build_html_response(await watcher.run_write(writer, record_form, body))

    @router.post("/api/page/line")
    async def post_line(writer: CurrentWriter, body: FormSubmission) -> Response:
        return build_html_response(await watcher.run_write(writer, _execute_line, body))

    @router.post("/api/page/complete")
    def post_complete(writer: CurrentWriter, body: FormSubmission) -> Response:
        return build_json_response(writer.complete(get_first_value(body.fields, "line"))[:MAX_COMPLETIONS])

    @router.get("/api/page/verbs")
    def get_verbs_dialog(writer: CurrentWriter) -> Response:
        return build_dialog_response(
            render_template("lookups.html#render_verbs", verbs=list_verb_summaries(writer.verbs()))
        )

    @router.get("/api/page/why")
    def get_why_dialog(
        request: Request, principal: CurrentPrincipal, name: str, field: str, limit: Count = 20
    ) -> Response:
        form_html = None
        if principal != PLAYERS:
            form_data = {"_verb": [Adjust.verb], "_inline": ["yes"], "who": [name], "changes.field": [field]}
            adjust_form = CommandForm(create_writer(request, principal), form_data)
            if adjust_form.has_option("who", name) and adjust_form.has_option("changes", field):
                form_html = adjust_form.render_draft()
        return build_dialog_response(
            dialogs.render_field_history(watcher.get_query_service(principal), name, field, limit, form_html)
        )

    @router.get("/api/page/session")
    def get_session_dialog(principal: CurrentPrincipal, number: int | None = None, page: Count = 0) -> Response:
        return build_dialog_response(dialogs.render_session(watcher.get_query_service(principal), number, page))

    @router.get("/api/page/quests")
    def get_quests_dialog(principal: CurrentPrincipal) -> Response:
        return build_dialog_response(dialogs.render_quests(watcher.get_query_service(principal)))

    @router.get("/api/page/topics")
    def get_topics_dialog(principal: CurrentPrincipal) -> Response:
        return build_dialog_response(dialogs.render_topics(watcher.get_query_service(principal)))

    @router.get("/api/page/about")
    def get_about_dialog(principal: CurrentPrincipal, name: str, limit: Count = 50) -> Response:
        return build_dialog_response(dialogs.render_subject(watcher.get_query_service(principal), name, limit))

    @router.get("/api/page/search")
    def get_search_dialog(principal: CurrentPrincipal, words: str = "", limit: Count = 50) -> Response:
        return build_dialog_response(dialogs.render_search(watcher.get_query_service(principal), words, limit))

    @router.get("/api/page/links")
    def get_links_dialog(page_url: PageAddress = "", inactive: bool = False) -> Response:
        return build_dialog_response(
            dialogs.render_links(
                watcher.get_query_service(GM), authenticator.token_manager, url, page_url, include_inactive=inactive
            )
        )

    @router.post("/api/page/revoke")
    def revoke_token(_: CurrentPrincipal, body: FormSubmission, page_url: PageAddress = "") -> Response:
        body.check_is_write()
        principal_text = get_first_value(body.fields, "principal")
        principals: list[Principal] = [GM, PLAYERS, *watcher.get_query_service(GM).state.characters]
        if not (principal := next((candidate for candidate in principals if str(candidate) == principal_text), None)):
            raise UsageError("There is no such link.")
        authenticator.token_manager.revoke_token(principal)
        # The page that revokes the GM's link switches to the new token at once.
        new_token = (
            wrap_fragment("token", escape(authenticator.token_manager.get_token(GM))) if principal == GM else Markup()
        )
        content = dialogs.render_links(
            watcher.get_query_service(GM), authenticator.token_manager, url, page_url, renewed=principal
        )
        return build_html_response(new_token + wrap_fragment("panel", content))

    return router
