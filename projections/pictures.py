"""How views refer to pictures. A view holds only their ids, and its caller supplies their bytes or URLs."""

from collections.abc import Sized

from campaign_journal.domain.text import format_count

_LINK_PREFIX = "picture|"  # A user's link cannot contain "|".


def make_picture_link_name(picture_id: str) -> str:
    """Return the name that a `LinkResolver` turns into the URL of the picture `picture_id`."""
    return _LINK_PREFIX + picture_id


def parse_picture_link_name(name: str) -> str | None:
    """Return the picture id in `name`, a result of `make_picture_link_name`, or None for any other name."""
    return name.removeprefix(_LINK_PREFIX) if name.startswith(_LINK_PREFIX) else None


def format_picture_notice(picture_ids: Sized) -> str:
    """Return the text that stands for `picture_ids` in a format that cannot show pictures."""
    return f"({format_count(len(picture_ids), 'picture')} attached)"
