"""Convert a note to the commands that store it."""

from collections.abc import Callable, Container

from campaign_journal.domain.command import Command
from campaign_journal.domain.limits import MAX_TEXT_LENGTH
from campaign_journal.domain.text import clean_text, normalize_name
from campaign_journal.domain.verbs import Note, Topic

from .links import LinkResolver, remove_picture_embeds
from .markdown import split_long_text
from .note import SourceNote
from .records import GM_PART, TEXT_PART

MAX_CHUNK_LENGTH = MAX_TEXT_LENGTH - 1_000  # Leaves room for a heading.


def build_note_commands(
    note: SourceNote,
    is_public: bool,
    resolver: LinkResolver,
    reserved_names: Container[str],
    save_pictures: Callable[[str], dict[str, str]],
) -> dict[str, Command]:
    """Return the commands for `note`, by part. An alias in the normalized `reserved_names` is left out.

    A topic's first chunk is its description. Its other chunks, and its GM-only text, are notes that link to it.
    `save_pictures` stores the pictures that a text embeds, and returns their ids by path. Each text's first chunk
    attaches them.
    """

    def convert_text(source_text: str, is_public_text: bool) -> tuple[str, tuple[str, ...]]:
        ids_by_path = save_pictures(source_text)
        remaining_text = remove_picture_embeds(source_text, ids_by_path) if ids_by_path else source_text
        return resolver.convert_links(remaining_text, note, is_public_text), tuple(dict.fromkeys(ids_by_path.values()))

    name = resolver.topic_names.get(note, note.name)
    text, picture_ids = convert_text(note.text, is_public)
    if note.session and (not text or (note.session.title and note.session.title not in text.partition("\n")[0])):
        text = f"# {note.session.title or name}\n\n{text}"  # A `session` entry cannot hold a secret title.
    commands: dict[str, Command] = {}
    for index, chunk in enumerate(_split_text(text)):
        if note.session or index:
            heading = "" if note.session else f"[[{name}]], continued:\n\n"
            commands[f"{TEXT_PART}{index}"] = Note(text=heading + chunk, attach=() if index else picture_ids)
        else:
            aliases = tuple(alias for alias in note.aliases if normalize_name(alias) not in reserved_names)
            commands[f"{TEXT_PART}0"] = Topic(
                name=name, text=chunk, kind=note.kind or note.directory_kind, aliases=aliases, attach=picture_ids
            )
    gm_text, gm_picture_ids = convert_text(note.gm_text, is_public_text=False)
    if gm_text or gm_picture_ids:
        heading = "For the GM:" if note.session else f"[[{name}]], for the GM:"
        for index, chunk in enumerate(_split_text(gm_text)):
            commands[f"{GM_PART}{index}"] = Note(
                text=f"{heading}\n\n{chunk}".strip(), attach=() if index else gm_picture_ids
            )
    return commands


def _split_text(text: str) -> list[str]:
    """Return the non-blank chunks of `text`, as the journal stores them, or one empty chunk."""
    chunks = (clean_text(chunk.strip()) for chunk in split_long_text(text, MAX_CHUNK_LENGTH))
    return [chunk for chunk in chunks if chunk] or [""]
