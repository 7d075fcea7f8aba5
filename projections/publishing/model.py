"""The format-independent model of a published campaign: its pages, link targets and file stems."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count
from typing import Any, Literal, NamedTuple

from campaign_journal.domain.links import Link
from campaign_journal.domain.text import normalize_name

from ..file_names import make_file_stem
from ..recap.model import ListItem, Note, Period, Phrase, Section
from ..text.spans import CompositeText, format_link_list, iter_links

type PageType = Literal["front", "session", "character", "topic", "quest"]
PICTURE_DIRECTORY = "pictures"
OMITTED_NOTES_TITLE = "The rest of the table talk"
SECRET_PAGE_NOTICE = "Secret: the players' copy has no such page."
MAX_TITLED_SESSION_LINKS = 8  # A longer list of sessions shows only their numbers.
MAX_PAGE_STEM_BYTES = 80  # Leaves room for a numeric suffix.


class Page(NamedTuple):
    """One page of a publication."""

    kind: PageType
    name: str  # Unique among pages of the same type. The file stem derives from it.
    title: str
    byline: list[str]
    properties: Mapping[str, Any]  # Obsidian properties. A `Link` value is rendered as a wikilink.
    body: Sequence[Period | Section]
    omitted_notes: Sequence[Note] = ()  # The messages that sampling omitted from `body`.

    @property
    def is_secret(self) -> bool:
        """Whether only the GM's copy has this page."""
        return SECRET_PAGE_NOTICE in self.byline

    @property
    def omitted_period(self) -> Period:
        """`omitted_notes` as a period with no heading."""
        return Period("", list(self.omitted_notes))

    def collect_linked_names(self) -> set[str]:
        """Return the names by which the page links to characters, topics and quests.

        A session's story is not read, since its byline and its last section link to every page that the story does.
        """
        texts = [*self.byline]
        for part in self.body:
            if isinstance(part, Section):
                texts += chain.from_iterable(part.items)
            elif self.kind != "session":
                for paragraph in part.paragraphs:
                    texts += [paragraph.text] if isinstance(paragraph, Note) else [phrase.text for phrase in paragraph]
        return {link.name for link in iter_links(*texts)}


def make_page_key(page_type: PageType, name: str) -> str:
    """Return the unique key of a page. It contains "|", so it cannot equal the name in a user's link."""
    return f"{page_type}|{normalize_name(name)}"


def make_page_link(page_type: PageType, name: str, label: str = "") -> str:
    """Return text that links to the page `name` of `page_type`, and displays `label` or else `name`."""
    return CompositeText.from_pieces(Link(make_page_key(page_type, name), label or name))


def make_marked_link(page_key: str, label: str, is_secret: bool) -> str:
    """Return text that links to the page `page_key`, after "(secret)" if `is_secret`."""
    return CompositeText.from_pieces("(secret) " * is_secret, Link(page_key, label))


def join_phrases(phrases: list[Phrase]) -> str:
    """Return the text of `phrases` as one line that keeps their links."""
    return CompositeText.from_pieces(*[piece for phrase in phrases for piece in (" ", phrase.text)][1:])


def cache_by_identity[T, R](function: Callable[[T], R]) -> Callable[[T], R]:
    """Return `function` with its results cached by the identity of the argument, for use in one publication.

    Pages that quote one passage share its object. Equality would not do: equal texts may have different links.
    """
    results: dict[int, tuple[R, T]] = {}  # Holding the argument keeps its id from being reused.

    def get_result(argument: T) -> R:
        if (key := id(argument)) not in results:
            results[key] = function(argument), argument
        return results[key][0]

    return get_result


class Publication:
    """The pages of a campaign by key, with a unique file stem for each, and with backlinks."""

    def __init__(self, campaign: str, gm: bool, pages: list[Page], page_keys: Mapping[str, str]) -> None:
        """`page_keys` maps each normalized name to its page's key. Earlier `pages` get priority for file stems."""
        self.campaign, self.gm, self.page_keys = campaign, gm, page_keys
        self.pages = {make_page_key(page.kind, page.name): page for page in pages}
        self.stems: dict[str, str] = {}
        used_slugs: set[str] = set()
        for page_key, page in self.pages.items():
            stem = make_file_stem(page.name, MAX_PAGE_STEM_BYTES)
            candidates = (stem if number == 1 else f"{stem} {number}" for number in count(1))
            self.stems[page_key] = next(candidate for candidate in candidates if make_slug(candidate) not in used_slugs)
            used_slugs.add(make_slug(self.stems[page_key]))
        self._add_backlinks()

    def _add_backlinks(self) -> None:
        """Append a "Linked from" section to each character, topic and quest page."""
        session_keys: dict[str | None, list[str]] = defaultdict(list)  # By the key of the page that they link to.
        other_links: dict[str | None, list[str]] = defaultdict(list)
        for page_key, page in self.pages.items():
            if page.kind == "front":
                continue
            link = make_marked_link(page_key, page.name, page.is_secret)
            for target_key in {*map(self.find_page_key, page.collect_linked_names())} - {page_key}:
                if page.kind == "session":
                    session_keys[target_key].append(page_key)
                else:
                    other_links[target_key].append(link)
        for page_key, page in self.pages.items():
            if page.kind not in ("front", "session"):
                rows = (
                    ("Sessions", self._make_session_links(session_keys[page_key])),
                    ("See also", other_links[page_key]),
                )
                items = [ListItem(label, format_link_list("", links)) for label, links in rows if links]
                self.pages[page_key] = page._replace(body=[*page.body, Section("Linked from", items)])

    def _make_session_links(self, page_keys: list[str]) -> list[Link]:
        if len(page_keys) > MAX_TITLED_SESSION_LINKS:
            return [Link(key, self.pages[key].name.removeprefix("Session ")) for key in page_keys]
        return [Link(key, self.pages[key].title) for key in page_keys]

    def list_picture_ids(self) -> list[str]:
        """Return the distinct ids of the pictures that the pages show."""
        periods = (part for page in self.pages.values() for part in page.body if isinstance(part, Period))
        notes = (paragraph for period in periods for paragraph in period.paragraphs if isinstance(paragraph, Note))
        return list(dict.fromkeys(picture_id for note in notes for picture_id in note.pictures))

    def find_page_key(self, name: str) -> str | None:
        """Return the key of the page that the link target `name` refers to, or None."""
        return name if name in self.pages else self.page_keys.get(normalize_name(name))


def make_slug(stem: str) -> str:
    """Return the URL form of `stem`. Stems that a case-insensitive file system treats as equal have the same slug."""
    return normalize_name(stem.upper()).replace(" ", "-")
