"""The FastAPI application for one open journal."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware

from campaign_journal.journals import Journal

from .api.commands import build_request_schemas, create_command_router
from .api.feed import create_feed_router
from .api.pictures import create_picture_router
from .api.queries import create_query_router
from .authentication import AuthenticationMiddleware, Authenticator
from .history_watcher import HistoryWatcher
from .page.routes import create_page_router
from .responses import ERROR_RESPONSES, register_error_handlers
from .tokens import TokenManager


def create_authenticated_app(authenticator: Authenticator, *routers: APIRouter) -> FastAPI:
    """Return an application that serves `routers`, with error handlers, authentication and CORS."""
    app = FastAPI(
        title="campaign-journal",
        version=version("campaign-journal"),
        responses=ERROR_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        openapi_url=None,  # It would enable documentation pages that load scripts from the internet.
    )
    for router in routers:
        app.include_router(router)
    register_error_handlers(app)
    app.add_middleware(AuthenticationMiddleware, authenticator=authenticator)
    # A VTT module calls from its own origin. There are no cookies, so a page without a token gains nothing.
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"])
    return app


def create_app(
    journal: Journal, token_manager: TokenManager, url: str, host_router: APIRouter | None = None, key_scope: str = ""
) -> FastAPI:
    """Return the application that serves `journal`, and the host's page in `host_router` for its GM.

    `url` is its address as other devices reach it. `key_scope` is passed to `TokenManager.load_key`.
    """
    watcher = HistoryWatcher(journal)
    token_manager.load_key(journal, key_scope)
    authenticator = Authenticator(token_manager, watcher, is_gm_host=bool(host_router))
    app = create_authenticated_app(
        authenticator,
        create_page_router(watcher, authenticator, url),
        create_command_router(watcher),
        create_query_router(watcher),
        create_picture_router(watcher),
        create_feed_router(watcher, authenticator, token_manager.get_feed_secret()),
        host_router or APIRouter(),
    )
    app.state.close, app.state.watcher = watcher.close, watcher

    @app.get("/api/openapi.json", include_in_schema=False)
    def get_openapi_document() -> dict[str, Any]:
        """Return the OpenAPI document, with the bearer scheme and the current commands, which FastAPI cannot infer."""
        schema = app.openapi()
        components = {
            "schemas": schema["components"]["schemas"] | build_request_schemas(journal.ruleset),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        }
        return schema | {"components": components, "security": [{"token": []}]}

    return app
