"""Reads the pictures that a command attaches.

A path in a command is read only on the local command line, and in a script if it is under the script's directory.
Everywhere else, such as over HTTP, a command can name only a picture that the journal has.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from campaign_journal.domain.arguments.pictures import check_picture_count, is_picture_id
from campaign_journal.domain.command import Instruction
from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.text import truncate_text
from campaign_journal.domain.verbs.attachments import accepts_attachments, get_attachments

from ..filesystem.paths import Source, resolve_inside
from ..storage.pictures import Picture, PictureTable

MAX_PICTURE_BYTES = 10 * 2**20

type PictureReader = Callable[[str], Picture]
"""Returns the picture at a path, or raises `Refusal`."""


def parse_picture(data: bytes, name: str = "The picture") -> Picture:
    """Return the image file `data` without its metadata. Raise `Refusal`, calling it `name`, if it is not one."""
    if len(data) > MAX_PICTURE_BYTES:
        raise Refusal(f"{name} is past the limit of {MAX_PICTURE_BYTES // 2**20} MB for a picture.", "Scale it down.")
    from .encoding import sanitize_picture  # Keeps Pillow out of start-up.

    return sanitize_picture(data, name)


def read_picture_file(source: Source) -> Picture:
    """Return the picture in the regular file `source`, without its metadata. Raise `Refusal` if it has none."""
    path, name = Path(os.path.expanduser(source)), truncate_text(os.fspath(source), 200)  # noqa: PTH111
    try:
        if path.exists() and not path.is_file():
            raise Refusal(f'"{name}" is a directory, a device or a pipe. Name a picture.')
        with path.open("rb") as file:
            data = file.read(MAX_PICTURE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Refusal(f"Cannot read {name}: {getattr(error, 'strerror', error)}. Check the name.") from None
    return parse_picture(data, name)


def refuse_picture_file(path: str) -> Picture:
    """Raise `Refusal` for `path`. This is the `PictureReader` wherever file access is not permitted."""
    raise Refusal(
        f'"{truncate_text(path)}" is not a picture in this journal, and no file is read from here.',
        "On the journal's own machine, type: campaign note --attach FILE",
    )


def make_picture_reader(directory: Path) -> PictureReader:
    """Return a reader for an untrusted script, which reads only pictures under `directory`."""

    def read_picture(relative_path: str) -> Picture:
        if not (path := resolve_inside(directory, relative_path)):
            raise Refusal(
                f"A script can attach only a picture in its own directory, {directory.resolve()}. Put it there."
            )
        return read_picture_file(path)

    return read_picture


def attach_pictures(command: Instruction, sources: Sequence[bytes | Source]) -> tuple[Instruction, PictureReader]:
    """Return `command` with the bytes or paths `sources` attached, and a reader that gives only those pictures."""
    if not accepts_attachments(command):
        raise UsageError(f"A picture can be attached to a note or a topic, not to {command.verb}.")
    check_picture_count(len(sources))
    pictures = (parse_picture(source) if isinstance(source, bytes) else read_picture_file(source) for source in sources)
    pictures_by_id = {picture.id: picture for picture in pictures}
    attached = command.model_copy(update={"attach": (*get_attachments(command), *pictures_by_id)})
    return attached, lambda name: pictures_by_id.get(name) or refuse_picture_file(name)


def resolve_attachments[C: Instruction](
    command: C, table: PictureTable, read_picture: PictureReader, new_pictures: list[Picture]
) -> C:
    """Return `command` with an id for each `--attach` value. Append those that `table` lacks to `new_pictures`."""
    if not (values := get_attachments(command)):
        return command
    check_picture_count(len(values))
    picture_ids = []
    for value in values:
        if is_picture_id(value) and table.load_picture(value):
            picture_ids.append(value)
        else:
            new_pictures.append(read_picture(value))
            picture_ids.append(new_pictures[-1].id)
    return command.model_copy(update={"attach": tuple(picture_ids)})
