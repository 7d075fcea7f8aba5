"""The route that serves attached pictures."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from starlette.exceptions import HTTPException

from campaign_journal.domain.arguments.pictures import MEDIA_TYPES, get_media_type
from campaign_journal.journals import Refusal

from ..authentication import CurrentPrincipal
from ..history_watcher import HistoryWatcher
from ..responses import PRIVATE_HEADERS, Failure


def create_picture_router(watcher: HistoryWatcher) -> APIRouter:
    """Return a router with `GET /api/picture`, for the journal of `watcher`."""
    router = APIRouter()

    @router.get(
        "/api/picture",
        response_class=Response,
        responses={
            200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}},
            404: {"model": Failure, "description": "There is no such picture, or this token may not see it."},
        },
    )
    def get_picture(principal: CurrentPrincipal, picture_id: Annotated[str, Query(alias="id")]) -> Response:
        """Return the picture whose `id` is in the `pictures` of a log entry or a topic."""
        try:
            data = watcher.get_query_service(principal).load_picture(picture_id)
        except Refusal as error:
            raise HTTPException(404, str(error)) from None
        return Response(data, headers=PRIVATE_HEADERS, media_type=get_media_type(picture_id))

    return router
