"""Rendering a publication as an Obsidian vault: Markdown with wikilinks and properties."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import override

from campaign_journal.domain.links import Link

from ..file_names import make_file_stem
from ..recap.formats.markdown import MarkdownRenderer, format_front_matter
from ..recap.formats.text import Chunk
from ..recap.model import Note, Period, Section
from .model import (
    MAX_PAGE_STEM_BYTES,
    OMITTED_NOTES_TITLE,
    PICTURE_DIRECTORY,
    Page,
    Publication,
    cache_by_identity,
    make_page_link,
)


def render_vault(publication: Publication) -> Iterator[tuple[str, str]]:
    """Yield the relative path and the content of each page of the vault."""
    paths = {key: _get_page_path(publication, key) for key in publication.pages}
    renderers = {root: _VaultRenderer(publication, paths, root) for root in ("./", "../")}
    for key, path in paths.items():
        yield f"{path}.md", renderers["../" if "/" in path else "./"].render_page(publication.pages[key], path)


def _get_page_path(publication: Publication, page_key: str) -> str:
    """Return the path of the page `page_key`, without its extension. A session's has the campaign's title."""
    kind, stem = publication.pages[page_key].kind, publication.stems[page_key]
    if kind == "session":
        stem = f"{stem} ({make_file_stem(publication.campaign, MAX_PAGE_STEM_BYTES)})"
    return stem if kind == "front" else f"{kind.title()}s/{stem}"


class _VaultRenderer(MarkdownRenderer):
    """Renders as Markdown the pages from which `root` leads to the vault. `paths` has the path of every page, by key.

    Links are relative, because another campaign in the same vault may have a page of the same name.
    """

    def __init__(self, publication: Publication, paths: Mapping[str, str], root: str) -> None:
        self.publication, self._paths, self._root = publication, paths, root
        self._format_cached_link = cache(self._format_link)
        self._render_cached_note = cache_by_identity(super().render_note)
        self._render_period_heading = cache_by_identity(partial(super().render_heading, level=2))

    def _get_relative_path(self, link: Link) -> str | None:
        key = self.publication.find_page_key(link.name)
        return self._root + self._paths[key] if key else None

    def _format_link(self, link: Link) -> str:
        path = self._get_relative_path(link)
        return self.format_wikilink(Link(path, link.label), path) if path else self.escape_text(link.label)

    @override
    def render_link(self, link: Link) -> str:
        return self._format_cached_link(link)

    @override
    def render_note(self, note: Note) -> str:
        return self._render_cached_note(note)

    @override
    def render_heading(self, text: str, level: int) -> str:
        return self._render_period_heading(text) if level == 2 else super().render_heading(text, level)

    @override
    def render_pictures(self, picture_ids: tuple[str, ...]) -> str:
        return "\n\n".join(
            f"![Attached picture]({self._root}{PICTURE_DIRECTORY}/{picture_id})" for picture_id in picture_ids
        )

    def render_page(self, page: Page, path: str) -> str:
        properties = {name: self._convert_property(value) for name, value in page.properties.items()}
        if posixpath.basename(path) != page.name:  # So that a link typed in Obsidian finds it by its real name.
            properties["aliases"] = [page.name, *page.properties.get("aliases", ())]
        tags = ["campaign" if page.kind == "front" else page.kind]
        all_properties = {
            "title": page.title,
            **properties,
            "tags": tags,
            "audience": "gm" if self.publication.gm else "players",
        }
        return (
            f"{format_front_matter(all_properties)}\n"
            + "\n\n".join(chunk.text for chunk in self._render_page_chunks(page))
            + "\n"
        )

    def _convert_property(self, value: object) -> object:
        if isinstance(value, Link):
            path = self._get_relative_path(value)
            return f"[[{path}|{posixpath.basename(path)}]]" if path else value.label
        return list(map(self._convert_property, value)) if isinstance(value, list) else value

    def _render_page_chunks(self, page: Page) -> Iterator[Chunk]:
        yield Chunk(self.render_heading(page.title, 1))
        front_page_links = [] if page.kind == "front" else [make_page_link("front", self.publication.campaign)]
        yield Chunk(self.render_lines([*front_page_links, *["For the GM only"] * self.publication.gm, *page.byline]))
        for part in page.body:
            yield from self.render_section(part, 2) if isinstance(part, Section) else self.render_period(part, 2)
        yield from (
            self.render_period(Period(OMITTED_NOTES_TITLE, list(page.omitted_notes)), 2) if page.omitted_notes else ()
        )
