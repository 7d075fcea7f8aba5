"""Rendering a publication as a static web site. Every URL is relative, so it needs no server."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from urllib.parse import quote

from markupsafe import Markup

from ..html_fragments import make_section_anchor, render_paragraph, render_section, render_time_heading
from ..pictures import parse_picture_link_name
from ..recap.model import OPEN_ITEMS_TITLE, Note, Paragraph, Period, Section
from ..templating import get_template_environment
from ..text.escaping import escape_control_characters
from ..text.html import LinkResolver
from ..text.spans import CompositeText, iter_links, remove_markup
from .model import (
    OMITTED_NOTES_TITLE,
    PICTURE_DIRECTORY,
    Page,
    Publication,
    cache_by_identity,
    make_slug,
)

SEARCHED_SECTION_TITLES = ("Sheet", "Open quests", OPEN_ITEMS_TITLE)
STYLESHEETS = ("style.css", "story.css", "site.css")


def render_site(publication: Publication) -> Iterator[tuple[str, str]]:
    """Yield the relative path and the content of each text file of the site."""
    get_template = get_template_environment().get_template
    paths = {key: _get_page_path(page, publication.stems[key]) for key, page in publication.pages.items()}
    urls = {key: quote(path) for key, path in paths.items()}

    @cache
    def build_context(root: str) -> dict[str, object]:
        """Return the template variables of the pages whose relative URL to the site's directory is `root`."""

        @cache
        def resolve_link(name: str) -> str | None:
            if picture_id := parse_picture_link_name(name):
                return f"{root}{PICTURE_DIRECTORY}/{picture_id}"
            return root + urls[key] if (key := publication.find_page_key(name)) else None

        return {"book": publication, "root": root, "href": resolve_link, "story": _StoryRenderer(resolve_link)}

    def render_page(name: str, root: str, page: Page | None = None) -> str:
        return get_template(name).render(build_context(root), page=page, omitted_notes_title=OMITTED_NOTES_TITLE)

    search_index = []
    for key, page in publication.pages.items():  # In one pass, so that the spans of a page's texts are still cached.
        yield paths[key], render_page("site.html", "../" * paths[key].count("/"), page)
        passages = [
            _build_search_passage(publication, anchor, texts)
            for anchor, texts in _iter_search_texts(page)
            if " ".join(texts)
        ]
        search_index.append([urls[key], escape_control_characters(page.title), page.kind, passages])
    yield "search.html", render_page("search.html", "")
    # A page opened from a file: URL can load a script, but cannot fetch data.
    search_data = f"const PAGES = {json.dumps(search_index, ensure_ascii=False)};\n"
    yield "search.js", search_data + get_template("search.js").render()
    yield "style.css", "".join(get_template(name).render() for name in STYLESHEETS)


class _StoryRenderer:
    """Renders the parts of pages as the HTML recap does. A paragraph or heading that pages share is rendered once."""

    def __init__(self, resolve_link: LinkResolver) -> None:
        self._render_section = partial(render_section, heading_tag="h2", resolve_link=resolve_link, has_anchor=True)
        self._render_heading = cache_by_identity(partial(render_time_heading, tag="h2", resolve_link=resolve_link))
        self._render_paragraph = cache_by_identity(partial(render_paragraph, resolve_link=resolve_link))

    def render_body(self, page: Page) -> Markup:
        """Return the sections and periods of `page` as HTML. A site has too many for a loop in the template."""
        parts = [
            self._render_section(part) if isinstance(part, Section) else self._render_period(part, f"p{number}")
            for number, part in enumerate(page.body, 1)
        ]
        return Markup("\n".join([*parts, ""]))

    def render_omitted_notes(self, page: Page) -> Markup:
        """Return the messages that sampling omitted from `page` as HTML."""
        return Markup(self._render_period(page.omitted_period, "talk"))

    def _render_period(self, period: Period, anchor_prefix: str) -> str:
        """Return `period` as HTML. A paragraph with text gets the id `anchor_prefix`, a hyphen and its number."""
        pieces = [self._render_heading(period.heading)]
        for number, paragraph in enumerate(period.paragraphs, 1):
            html = self._render_paragraph(paragraph)
            has_text = not isinstance(paragraph, Note) or paragraph.text
            pieces.append(html.replace(">", f' id="{anchor_prefix}-{number}">', 1) if has_text else html)
        return "".join(pieces)


def _get_page_path(page: Page, stem: str) -> str:
    # Some hosts hide a file whose name begins with _.
    return "index.html" if page.kind == "front" else f"{page.kind}s/{'x' * stem.startswith('_')}{make_slug(stem)}.html"


def _build_search_passage(publication: Publication, anchor: str, texts: list[str]) -> list[str]:
    """Return the search index's record of a passage: its `anchor`, its words, and the names of its links' targets.

    `texts` are the sentences of the passage.
    """
    words = " ".join(map(remove_markup, texts))
    if not (linked_names := [link.name for link in iter_links(*texts)]):
        return [anchor, words, ""]
    page_names = [publication.pages[key].name for key in map(publication.find_page_key, linked_names) if key]
    names = [name for name in linked_names if "|" not in name] + page_names
    unseen_names = dict.fromkeys([name for name in names if name not in words])
    return [anchor, words, escape_control_characters(" ".join(unseen_names))]


def _iter_search_texts(page: Page) -> Iterator[tuple[str, list[str]]]:
    """Yield the texts of each passage of `page` to index, after the id that site.html gives its element.

    A passage is indexed on its session's page, and not on pages that quote it.
    """
    yield from (("", [line]) for line in page.byline if page.kind != "front")
    for part_number, part in enumerate(page.body, 1):
        if isinstance(part, Section):
            for item in part.items if part.title in SEARCHED_SECTION_TITLES else ():
                label = item.label or part.title
                yield make_section_anchor(part), [CompositeText.from_pieces(label, ": ", item.text)]
        elif page.kind == "session" or not part.heading:
            yield from _iter_paragraph_texts(f"p{part_number}", part.paragraphs)
    yield from _iter_paragraph_texts("talk", page.omitted_notes)


def _iter_paragraph_texts(anchor_prefix: str, paragraphs: Sequence[Paragraph]) -> Iterator[tuple[str, list[str]]]:
    for number, paragraph in enumerate(paragraphs, 1):
        if isinstance(paragraph, Note):
            prefix = "(secret) " * paragraph.secret + (paragraph.speaker and f"{paragraph.speaker}: ")
            texts = [CompositeText.from_pieces(prefix, paragraph.text) if prefix else paragraph.text]
        else:
            texts = [phrase.text for phrase in paragraph]
        yield f"{anchor_prefix}-{number}", texts
