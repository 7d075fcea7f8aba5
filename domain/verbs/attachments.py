"""The `--attach` argument of `note` and `topic`."""

from typing import Annotated

from ..arguments.pictures import PictureFiles
from ..command import GM_ONLY, Instruction, get_argument_types

Attachments = Annotated[
    tuple[str, ...],
    PictureFiles("--attach FILE", "A PNG, JPEG, WebP or GIF picture, up to 10 MB. Repeat it for several."),
    GM_ONLY,  # Otherwise a seat could test whether the journal has a picture, or publish a secret one by its id.
]


def accepts_attachments(command: Instruction) -> bool:
    """Return whether `command` has the field `attach: Attachments`."""
    return isinstance(get_argument_types(type(command)).get("attach"), PictureFiles)


def get_attachments(command: Instruction) -> tuple[str, ...]:
    """Return the values of `--attach` in `command`: paths as typed, or ids once it is resolved."""
    values = vars(command).get("attach")
    return values if values and accepts_attachments(command) else ()
