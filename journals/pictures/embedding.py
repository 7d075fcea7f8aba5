"""Embedding a journal's pictures in a self-contained document."""

from base64 import b64encode

from campaign_journal.domain.arguments.pictures import get_media_type

from ..storage.history_reader import HistoryReader

MAX_EMBEDDED_BYTES = 300_000  # A larger picture is scaled down.


def build_data_url(reader: HistoryReader, picture_id: str) -> str | None:
    """Return a `data:` URL of the picture `picture_id`, scaled down if it is large, or None if `reader` lacks it."""
    if not (picture := reader.load_picture(picture_id)):
        return None
    media_type, data = get_media_type(picture.id), picture.data
    if len(data) > MAX_EMBEDDED_BYTES:
        from .encoding import create_preview  # Small pictures do not need Pillow, which is slow to import.

        media_type, data = create_preview(picture)
    return f"data:{media_type};base64,{b64encode(data).decode()}"
