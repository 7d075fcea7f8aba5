"""Interpret one Markdown file: whether it is a game session or a topic, and its aliases, kind and visibility."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.links import replace_links_with_labels
from campaign_journal.domain.secret_parts import SECRET_MARK
from campaign_journal.domain.text import collapse_whitespace, normalize_name

from ..log import ImportWarnings
from .files import NoteFile
from .markdown import split_note_text
from .properties import Properties, split_front_matter
from .session_headers import SESSION_KEYS, SessionHeader, parse_session_header

_ALIAS_KEYS = ("aliases", "alias")
_KIND_KEYS = ("kind", "type", "category")
_TAG_KEYS = ("tags", "tag")
_PUBLIC_KEYS = ("publish", "public")
_SECRET_KEYS = ("secret", "private")
_INTERPRETED_KEYS = frozenset((*_ALIAS_KEYS, *_KIND_KEYS, *_PUBLIC_KEYS, *_SECRET_KEYS, "cssclass", "cssclasses"))
_KINDS = {
    "person": "person people npc npcs character characters pc pcs",
    "place": "place places location locations settlement settlements region regions",
    "faction": "faction factions group groups organization organizations organisation organisations",
    "item": "item items object objects",
    "creature": "creature creatures monster monsters bestiary",
    "event": "event events",
    "deity": "deity deities god gods",
    "spell": "spell spells",
    "handout": "handout handouts",
}
_KIND_BY_WORD = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_LINK_CHARACTERS = str.maketrans("[]|", "()-")  # A topic's name cannot contain these.


@dataclass(eq=False)
class SourceNote:
    """A parsed note. Its text still has the links of the source."""

    file: NoteFile
    name: str
    aliases: tuple[str, ...]
    kind: str  # As a property or a tag declares it.
    directory_kind: str  # As a directory implies it.
    text: str
    gm_text: str  # Comments, and the properties that have no meaning in a journal.
    publish: bool | None  # What its properties say about publishing it, or None if they say nothing.
    session: SessionHeader | None  # None for a topic.

    @property
    def path(self) -> PurePosixPath:
        return self.file.path


def parse_note(file: NoteFile, source_text: str, changed: ImportWarnings) -> SourceNote | None:
    """Return the note that `file` holds as `source_text`, or None for a drawing. Count changes in `changed`."""
    properties, markdown = split_front_matter(source_text)
    if "excalidrawplugin" in properties.values or file.path.stem.endswith(".excalidraw"):
        return None
    # A comment that starts in the properties may continue in the text.
    has_open_comment = source_text.removesuffix(markdown).count(SECRET_MARK) % 2
    parts = split_note_text(f"{SECRET_MARK}\n{markdown}" if has_open_comment else markdown)
    location = str(file.path)
    changed.add("code, left out", location, parts.has_code)
    changed.add("an unpaired %%, so secret from there to the end", location, parts.has_unpaired_comment)
    changed.add("properties that are not valid YAML, so kept as secret text", location, bool(properties.error))
    name = format_name(file.path.stem) or "Untitled"
    tags = [tag.lower() for value in properties.get_values(*_TAG_KEYS) for tag in re.findall(r"[\w/-]+", value)]
    kind = _find_declared_kind(properties, tags)
    directory_kind = _find_directory_kind(file.directory_name / file.path)
    session = parse_session_header(file, properties, parts.main, tags, kind, bool(directory_kind))
    interpreted_keys = _INTERPRETED_KEYS | (SESSION_KEYS if session else set())
    if all(tag in _KIND_BY_WORD or tag.startswith("session") for tag in tags):
        interpreted_keys |= set(_TAG_KEYS)
    other_properties = "".join(text for key, text in properties.sources.items() if key not in interpreted_keys)
    return SourceNote(
        file,
        name,
        _read_note_aliases(properties),
        kind,
        directory_kind,
        _remove_title_heading(parts.main, name),
        "\n\n".join(filter(None, [other_properties.strip(), parts.gm_only])),
        _parse_publish_flag(properties),
        session,
    )


def format_name(text: str) -> str:
    """Return `text` as a name that a link can hold, with room for a suffix that distinguishes it."""
    return collapse_whitespace(text.translate(_LINK_CHARACTERS))[: MAX_NAME_LENGTH - 10].strip()


def _read_note_aliases(properties: Properties) -> tuple[str, ...]:
    """Return the aliases in `properties`. Commas separate those in a scalar, and are removed from a list's items."""
    aliases: list[str] = []
    for key in _ALIAS_KEYS:
        is_list = re.match(r"[^:]*:\s*[\[-]", properties.sources.get(key, ""))
        for value in filter(lambda value: SECRET_MARK not in value, properties.get_values(key)):
            label = replace_links_with_labels(value)
            aliases += [label.replace(",", " ")] if is_list else label.split(",")
    return tuple({normalize_name(alias): alias for alias in map(format_name, aliases) if alias}.values())


def _find_declared_kind(properties: Properties, tags: list[str]) -> str:
    """Return the kind that a property gives, or else the one that a well-known tag implies, or ""."""
    kind = properties.get_first_value(*_KIND_KEYS)
    if kind and SECRET_MARK not in kind:
        return normalize_name(format_name(replace_links_with_labels(kind)))
    return next((_KIND_BY_WORD[word] for tag in tags for word in tag.split("/") if word in _KIND_BY_WORD), "")


def _find_directory_kind(path: PurePosixPath) -> str:
    """Return the kind that the nearest directory with a well-known name implies, or ""."""
    words = (re.sub(r"^[\W\d_]+", "", parent.name.lower()) for parent in path.parents)
    return next((_KIND_BY_WORD[word] for word in words if word in _KIND_BY_WORD), "")


def _parse_publish_flag(properties: Properties) -> bool | None:
    """Return False if `properties` are invalid or forbid publishing, True if they ask for it, and otherwise None."""
    public_values = [value.lower() in ("true", "yes") for value in properties.get_values(*_PUBLIC_KEYS)]
    is_secret = any(value.lower() not in ("false", "no") for value in properties.get_values(*_SECRET_KEYS))
    if properties.error or is_secret:
        return False
    return all(public_values) if public_values else None


def _remove_title_heading(text: str, name: str) -> str:
    first_line, _, rest = text.partition("\n")
    return rest.strip() if normalize_name(first_line) == normalize_name(f"# {name}") else text
