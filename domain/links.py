"""Wiki links in notes and causes, such as `[[Aldith]]` and `[[Aldith|the reeve]]`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from .limits import MAX_NAME_LENGTH
from .patterns import compile_lazily
from .text import collapse_whitespace

# Inside an Obsidian table the bar is typed as `\|`. The limits keep the search linear. Group 1 is the "!" of an embed.
# Each alternative starts with a literal, so that `re` skips to the next "!" or "[". The name is matched greedily,
# which is several times faster, so a bare bar must not follow a backslash that is its escape.
WIKILINK_PATTERN = compile_lazily(
    r"(?:!(?<=(?<!\w)(!))\[|\[)\["
    rf"([^\[\]|\n]{{1,{MAX_NAME_LENGTH}}})(?:(?:\\\||(?<![^\[]\\)\|)([^\[\]\n]{{0,{MAX_NAME_LENGTH}}}))?\]\]"
)
LIVE_URL_PATTERN = compile_lazily(r"https?://|mailto:", re.IGNORECASE)
"""The start of the only URLs that a Markdown link may have."""

_HEADING = compile_lazily(r"#(?=[^\W\d])(?<!\s#)")  # Obsidian's [[Karn#Gate]], and not [[Room #3]] or [[C#]].
_BLOCK_REFERENCE = compile_lazily(r"#?\^[A-Za-z0-9-]+$")
_MEDIA_SUFFIX = compile_lazily(
    r"\.(?:png|jpe?g|webp|gif|svg|bmp|avif|pdf|mp[34]|m4a|wav|ogg|webm|mov|canvas|base)$", re.I
)
_INLINE_ROLL = compile_lazily(r"^\s*/|\b(?:[0-9]+[dD]|d)[0-9]+")  # Imported chat uses [[...]] for inline rolls.


class Link(NamedTuple):
    """A link to the topic or character `name`."""

    name: str  # Compare names with `normalize_name`.
    label: str  # The displayed text. It defaults to the name.


def split_links(text: str) -> Iterator[str | Link]:
    """Yield the links of `text` and the strings between them, in order.

    Brackets that contain no name, or contain a dice formula, are plain text. An embed, a link to a file and a link to a
    heading of the same note name no topic, so each yields its label as a string.
    """
    offset = 0
    for match in WIKILINK_PATTERN.finditer(text) if "[[" in text else ():
        if (link := _parse_link(*match.groups())) is not None:
            if match.start() > offset:
                yield text[offset : match.start()]
            yield link
            offset = match.end()
    if offset < len(text):
        yield text[offset:]


@lru_cache(maxsize=4096)
def _parse_link(embed_mark: str | None, target: str, label: str | None) -> Link | str | None:
    """Return the link for these groups of `WIKILINK_PATTERN`, its label if it names no topic, or None if it is text."""
    if not (name := collapse_whitespace(target)) or _INLINE_ROLL.search(name):
        return None
    page, *headings = _HEADING.split(_BLOCK_REFERENCE.sub("", name))
    label = "" if embed_mark and is_media_file_name(page) else (label or "").strip()  # A picture's label is its width.
    label = label or ", ".join(filter(None, [page, *headings]))
    return Link(page, label) if page and not (embed_mark or is_media_file_name(page)) else label


def is_media_file_name(name: str) -> bool:
    """Return whether `name` ends with the extension of a picture, a recording or another file that a vault embeds."""
    return bool(_MEDIA_SUFFIX.search(name))


def find_links(text: str) -> list[Link]:
    """Return the links in `text`, in order."""
    links = starmap(_parse_link, WIKILINK_PATTERN.findall(text)) if "[[" in text else ()
    return [link for link in links if isinstance(link, Link)]


def replace_links_with_labels(text: str) -> str:
    """Return `text` with each link replaced by its label."""
    return "".join(piece.label if isinstance(piece, Link) else piece for piece in split_links(text))
