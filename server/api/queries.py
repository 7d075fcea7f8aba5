"""The routes that read. Each is generated from a query's declaration, and returns what `--json` prints."""

from inspect import Parameter, Signature
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from campaign_journal.domain.arguments import ArgumentType, Name, Names
from campaign_journal.domain.command import get_argument_types
from campaign_journal.domain.text import split_items
from campaign_journal.journals.parsing.help import format_option_help
from campaign_journal.journals.parsing.queries import QUERIES
from campaign_journal.journals.parsing.query import Query
from campaign_journal.journals.query_service import QueryService

from ..authentication import CurrentPrincipal
from ..history_watcher import HistoryWatcher, get_audience
from ..responses import build_json_response, encode_json
from ..tokens import Principal
from .pagination import CURSOR_PATTERN, DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, Paginator

Cursor = Annotated[str | None, fastapi.Query(pattern=CURSOR_PATTERN, description="The `next` of the page before.")]
PageSize = Annotated[int, fastapi.Query(ge=1, le=MAX_PAGE_SIZE)]


def create_query_router(watcher: HistoryWatcher) -> APIRouter:
    """Return a router with `GET /api/VERB` for each query."""
    router, paginator = APIRouter(prefix="/api"), Paginator()
    for query_type in QUERIES.values():
        _add_query_route(router, watcher, paginator, query_type)
    return router


def _add_query_route(router: APIRouter, watcher: HistoryWatcher, paginator: Paginator, query_type: type[Query]) -> None:
    """Add the route of `query_type` to `router`."""
    argument_types = get_argument_types(query_type)

    def read_json(principal: Principal, query: Query, cursor: str | None, limit: int) -> bytes:
        service = watcher.get_query_service(principal)
        if not query.paged_key:
            return _encode_result(service, query)
        # Players never resume a read after a write, which may have withdrawn text from it.
        key = service.audience, service.history.hash if service.audience.is_players else None, query
        return encode_json(
            paginator.read_page(key, lambda: service.execute_query(query), query.paged_key, cursor, limit)
        )

    async def handle_request(
        principal: Principal, cursor: str | None = None, limit: int = DEFAULT_PAGE_SIZE, **values: Any
    ) -> Response:
        values |= {name: tuple(split_items(values[name])) for name in values if isinstance(argument_types[name], Names)}
        query = query_type(**values)
        if query.is_cached:
            await watcher.refresh_history()
            return build_json_response(await watcher.compute_cached(get_audience(principal), _encode_result, query))
        return build_json_response(await run_in_threadpool(read_json, principal, query, cursor, limit))

    parameters = [Parameter("principal", Parameter.KEYWORD_ONLY, annotation=CurrentPrincipal)]
    parameters += [_build_parameter(query_type, name, argument_type) for name, argument_type in argument_types.items()]
    if query_type.paged_key:
        parameters += [
            Parameter("cursor", Parameter.KEYWORD_ONLY, annotation=Cursor, default=None),
            Parameter("limit", Parameter.KEYWORD_ONLY, annotation=PageSize, default=DEFAULT_PAGE_SIZE),
        ]
    handle_request.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    router.add_api_route(f"/{query_type.verb}", handle_request, name=query_type.verb, description=query_type.__doc__)


def _build_parameter(query_type: type[Query], name: str, argument_type: ArgumentType) -> Parameter:
    """Return the URL parameter for field `name` of `query_type`. An option `--as-recorded` becomes `as_recorded`."""
    field = query_type.model_fields[name]
    value_type: Any = field.annotation
    default = Parameter.empty if field.is_required() else field.default
    description = format_option_help(argument_type)
    if isinstance(argument_type, Names):
        value_type, default, description = str, "", "Names, separated by commas."
    elif isinstance(argument_type, Name) and field.is_required():
        value_type = str  # Never an id, which is an entry number.
    alias = argument_type.option.removeprefix("--").replace("-", "_") or name
    annotation = Annotated[value_type, fastapi.Query(alias=alias, description=description)]
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _encode_result(service: QueryService, query: Query) -> bytes:
    """Return the data of `query` as a JSON body."""
    return encode_json(service.execute_query(query))
