"""The type of the `--attach` argument, and the ids by which entries refer to pictures."""

import re
from typing import override

from ..decision_context import GameRules
from ..errors import Refusal
from ..state import State
from ..text import truncate_text
from .base import RepeatedOption

MAX_PICTURES_PER_ENTRY = 100
MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "webp": "image/webp", "gif": "image/gif"}
PICTURE_ID_PATTERN = rf"[0-9a-f]{{64}}\.(?:{'|'.join(MEDIA_TYPES)})"
"""The SHA-256 of the picture's bytes, and the file extension of its format. It contains nothing that a user typed."""


def is_picture_id(text: str) -> bool:
    """Return whether `text` has the form of a picture's id."""
    return bool(re.fullmatch(PICTURE_ID_PATTERN, text))


def get_media_type(picture_id: str) -> str:
    """Return the media type of the picture `picture_id`, such as `image/png`."""
    return MEDIA_TYPES[picture_id.rpartition(".")[2]]


class PictureFiles(RepeatedOption):
    """Paths of pictures, or ids of stored ones. The caller replaces paths with ids before the command is decided."""

    @override
    def resolve(self, value: tuple[str, ...], state: State, ruleset: GameRules) -> tuple[str, ...]:
        check_picture_count(len(value))
        for text in value:
            if not is_picture_id(text):
                raise Refusal(f'"{truncate_text(text)}" is not the id of a picture in this journal.')
        return tuple(dict.fromkeys(value))


def check_picture_count(count: int) -> None:
    """Raise `Refusal` if `count` pictures are too many for one entry."""
    if count > MAX_PICTURES_PER_ENTRY:
        raise Refusal(f"That is past the limit of {MAX_PICTURES_PER_ENTRY} pictures in an entry.")
