"""JSON responses, and the conversion of errors to them."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from campaign_journal.domain.text import truncate_text
from campaign_journal.journals import Conflict, Forbidden, JournalError, Stale, StorageError, UsageError
from campaign_journal.projections.text.escaping import escape_control_characters

from .tokens import GM, AuthenticationError

PRIVATE_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_MAX_REPORTED_ERRORS = 5
_STATUS_CODES = ((UsageError, 400), (AuthenticationError, 401), (Forbidden, 403), (Conflict, 409), (Stale, 409))

logger = logging.getLogger(__name__)


class Failure(BaseModel):
    """Nothing was written, unless the message says otherwise."""

    error: str


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "The request, or its line, is malformed.",
        401: "The token is missing or wrong.",
        403: "This token may not do that.",
        409: "A later entry would no longer work, or the journal has moved since the preview.",
        413: "The body is too large.",
        422: "Refused: by the rules, or for an unknown name, wrong dice or a failed check.",
        429: "The link has sent too much, or holds too many feeds.",
        503: "The journal cannot be read or written just now.",
    }.items()
}


def encode_json(data: object) -> bytes:
    """Return `data` as one line of ASCII JSON, so that no user's text can end an event or control a terminal."""
    return json.dumps(data, separators=(",", ":")).encode()


def build_json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Return a response that must not be cached, whose body is `data`: encoded JSON, or a value to encode."""
    body = data if isinstance(data, bytes) else encode_json(data)
    return Response(body, status, {**PRIVATE_HEADERS, **(headers or {})}, "application/json")


def build_error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return a response with `status` and the body `{"error": message}`."""
    return build_json_response({"error": message}, status, headers)


def build_unavailable_response(cause: str = "") -> Response:
    """Return the response to a storage error. Its message is `cause`, or else a generic one."""
    message = cause or "The journal cannot be read just now. Try again shortly."
    return build_error_response(503, message, {"Retry-After": "1"})


def register_error_handlers(app: FastAPI) -> None:
    """Make `app` answer journal, validation and routing errors with a JSON `error`."""

    @app.exception_handler(JournalError)
    async def handle_journal_error(request: Request, error: JournalError) -> Response:
        if not isinstance(error, StorageError):
            return build_error_response(
                next((code for error_type, code in _STATUS_CODES if isinstance(error, error_type)), 422), str(error)
            )
        logger.warning("%s", escape_control_characters(str(error)))
        # The cause may name a file, a host or an entry's number.
        return build_unavailable_response(str(error) if request.scope["principal"] == GM else "")

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return build_error_response(400, "The body must be JSON. Send the header: Content-Type: application/json")
        messages = (
            f"{truncate_text('.'.join(map(str, detail['loc'])))}: {truncate_text(detail['msg'], 500)}"
            for detail in error.errors()[:_MAX_REPORTED_ERRORS]
        )
        return build_error_response(400, "\n".join(messages))

    @app.exception_handler(HTTPException)
    async def handle_http_error(request: Request, error: HTTPException) -> Response:
        return build_error_response(error.status_code, error.detail, error.headers)
