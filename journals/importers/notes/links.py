"""Give each topic a unique name, and convert the links of a vault to links of the journal."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Container
from itertools import chain, count
from urllib.parse import unquote

from campaign_journal.domain.links import LIVE_URL_PATTERN, Link, find_links, is_media_file_name
from campaign_journal.domain.text import collapse_whitespace, normalize_name

from .note import SourceNote, format_name

_LINK = re.compile(
    r"(?P<embed>!?)(?:"
    r"\[\[(?P<wikilink>(?:(?!\[\[|\]\])[^\n]){1,1000})\]\]"
    r"|\[(?P<label>(?:[^\[\]]|\[[^\[\]]*\]){0,1000})\]\((?P<url><[^<>\n]*>[^()\n]*|(?:[^()\n]|\([^()\n]*\)){0,1000})\))"
    r"|<(?:img|a)\s[^<>]*>|</a>",
    re.I,
)
_URL_TITLE = re.compile(r"""\s+(?:"[^"]*"|'[^']*')$""")
_PICTURE = re.compile(r"\.(?:png|jpe?g|webp|gif)$", re.I)
_IMAGE_SOURCE = re.compile(r"""<img\b[^<>]*?\ssrc\s*=\s*(["']?)(?P<url>.*?)\1(?=[\s>]|/>)""", re.I)
_MARKDOWN_SUFFIX = re.compile(r"\.(?:md|markdown)$", re.I)


def find_picture_paths(text: str) -> list[str]:
    """Return the distinct paths, as written, of the local pictures that `text` embeds."""
    paths = []
    for match in _LINK.finditer(text):
        paths += [path] if (path := _get_picture_path(match)) else find_picture_paths(match["label"] or "")
    return list(dict.fromkeys(paths))


def remove_picture_embeds(text: str, paths: Container[str]) -> str:
    """Return `text` without its embeds of the pictures at `paths`."""

    def remove_embed(match: re.Match[str]) -> str:
        if _get_picture_path(match) in paths:
            return ""
        label = match["label"]  # A picture can be the label of a link.
        return match[0].replace(label, remove_picture_embeds(label, paths) or "link", 1) if label else match[0]

    return _LINK.sub(remove_embed, text)


def _split_wikilink(match: re.Match[str]) -> tuple[str, str]:
    """Return the target and the label of the wikilink in `match`, a match of `_LINK`."""
    target, _, label = match["wikilink"].replace("\\|", "|").partition("|")
    return target, label


def _get_url(match: re.Match[str]) -> str:
    """Return the URL in `match`, a match of `_LINK`, without its title and angle brackets."""
    return _URL_TITLE.sub("", (match["url"] or "").strip()).strip("<>")


def _get_picture_path(match: re.Match[str]) -> str:
    """Return the path of the local picture that `match`, a match of `_LINK`, embeds, or ""."""
    if image := _IMAGE_SOURCE.match(match[0]):
        target = unquote(image["url"])
    elif match["wikilink"]:
        target = _split_wikilink(match)[0]
    else:
        target = unquote(_get_url(match))
    path = target.partition("#")[0].strip()
    return path if (image or match["embed"]) and _PICTURE.search(path) and not re.match(r"\w+:|//", path) else ""


class LinkResolver:
    """Names the topics among `notes`, and resolves links between them. Players can read `public_notes`."""

    def __init__(
        self, notes: list[SourceNote], public_notes: Collection[SourceNote], known_names: Container[str]
    ) -> None:
        """`known_names` has the normalized names of the journal's characters, which are never secret."""
        self._public_notes, self._known_names = public_notes, known_names
        self._notes_by_path: dict[str, SourceNote] = {}  # By each suffix of a path, the note nearest to the root.
        self._notes_by_full_path = {_get_path_key(str(note.path)): note for note in notes}
        for key, note in sorted(self._notes_by_full_path.items(), key=lambda item: item[0].count("/")):
            segments = key.split("/")
            for start in range(len(segments)):
                self._notes_by_path.setdefault("/".join(segments[start:]), note)
        self._notes_by_alias = {normalize_name(alias): note for note in notes for alias in note.aliases}
        self.topic_names = self._assign_topic_names([note for note in notes if not note.session])

    def _assign_topic_names(self, notes: list[SourceNote]) -> dict[SourceNote, str]:
        """Return a unique name for each of `notes`.

        Public notes are named first, and never after a directory, so that their names disclose no secret.
        """
        names: dict[SourceNote, str] = {}
        used_keys: set[str] = set()
        numbers: dict[str, count[int]] = defaultdict(lambda: count(2))
        for note in sorted(notes, key=lambda note: (note not in self._public_notes, len(note.path.parts))):
            candidates = [note.name]
            if note not in self._public_notes and note.path.parent.name:
                candidates.append(format_name(f"{note.name} ({note.path.parent.name})"))
            numbered = (f"{note.name} ({number})" for number in numbers[normalize_name(note.name)])
            names[note] = next(name for name in chain(candidates, numbered) if normalize_name(name) not in used_keys)
            used_keys.add(normalize_name(names[note]))
        return names

    def convert_links(self, text: str, note: SourceNote, is_public: bool) -> str:
        """Return `text`, a part of `note`, with journal links in place of its links and embeds.

        If `is_public`, the result names a secret note or a file only where the source displays that name.
        """
        return _LINK.sub(lambda match: self._convert_link(match, note, is_public), text).strip()

    def _convert_link(self, match: re.Match[str], note: SourceNote, is_public: bool) -> str:
        is_embed = bool(match["embed"])
        if match["wikilink"]:
            target, label = _split_wikilink(match)
        elif match["url"] is not None:
            url = _get_url(match)
            label = self.convert_links(match["label"], note, is_public)
            if LIVE_URL_PATTERN.match(url):
                return f"{match['embed']}[{label}]({match['url']})"
            if re.match(r"\w+:", url) or not (label or is_embed):
                return label
            target = unquote(url)
        else:  # An HTML tag, whose attributes may name a file.
            return "" if is_public else match[0]
        path, _, heading = (part.strip() for part in target.partition("#"))
        if is_media_file_name(path):
            if is_public:
                return "(attachment)" if is_embed else label or posixpath.basename(path)
            return f"({'attachment' if is_embed or not label else label}: {posixpath.basename(path)})"
        if not path:
            return label or ("" if heading.startswith("^") or is_embed else heading)
        return self._format_note_link(path, collapse_whitespace(label), note, is_public, is_embed)

    def _format_note_link(self, path: str, label: str, source: SourceNote, is_public: bool, is_embed: bool) -> str:
        """Return the link from `source` to the note at `path`, or only its label if a link is impossible or unsafe."""
        target = self._find_note(path, source)
        written_name = posixpath.basename(_MARKDOWN_SUFFIX.sub("", path))
        name = self.topic_names.get(target) if target else format_name(written_name)
        label = label or written_name
        is_known = target in self._public_notes or normalize_name(name or "") in self._known_names
        if is_public and not is_known:
            if is_embed:
                return ""
            name = label if normalize_name(name or "") == normalize_name(label) else None
        if not name:
            return label
        link = f"[[{name}]]" if name == label else f"[[{name}|{label}]]"
        return link if find_links(link) == [Link(name, label)] else label

    def _find_note(self, path: str, source: SourceNote) -> SourceNote | None:
        """Return the note that `path` names in a link of `source`: beside it, by its path or name, or by an alias."""
        relative_key = _get_path_key(posixpath.normpath(f"{source.path.parent}/{path}"))
        key = _get_path_key(path.lstrip("/"))
        return (
            self._notes_by_full_path.get(relative_key) or self._notes_by_path.get(key) or self._notes_by_alias.get(key)
        )


def _get_path_key(path: str) -> str:
    return normalize_name(_MARKDOWN_SUFFIX.sub("", path))
