"""Building the pages of a publication from the recap of a whole campaign."""

from collections.abc import Iterable, Iterator
from datetime import date

from campaign_journal.domain.links import Link
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import normalize_name

from ..recap.build import build_dice_items, format_quest_line
from ..recap.chapter import format_long_date
from ..recap.model import DICE_TITLE, OPEN_ITEMS_TITLE, Chapter, ListItem, Note, Period, Recap, Section
from ..search.catalogue import Quest, Topic
from ..search.formatting import (
    format_quest_status,
    format_quest_summary,
    format_secret_kind,
    format_teaser,
    format_topic_aliases,
    format_topic_kind,
    group_topics_by_kind,
)
from ..search.index import normalize_search_text
from ..sentence import capitalize_first
from ..text.spans import CompositeText, MarkdownText, collapse_span_whitespace, format_link_list
from ..views.sheets import build_all_sheet_rows, build_party_sheet, format_party_lines, separate_secret_row
from ..wording import Wording, format_session_name
from .model import SECRET_PAGE_NOTICE, Page, Publication, join_phrases, make_marked_link, make_page_key, make_page_link
from .passages import PassageCollector

QUEST_STATUSES = ("open", "done", "failed")


def build_publication(wording: Wording, state: State, recap: Recap) -> Publication:
    """Return the publication for `recap`. `state` must be the state after the recap's last slot."""
    builder = _PageBuilder(wording, state, recap)
    return Publication(recap.campaign, recap.gm, list(builder.build_pages()), builder.page_keys)


class _PageBuilder:
    def __init__(self, wording: Wording, state: State, recap: Recap) -> None:
        self.wording, self.state, self.recap = wording, state, recap
        self.topics_by_key: dict[str, Topic] = {}  # By page key.
        self.page_keys: dict[str, str] = {}  # By normalized name.
        for quest in recap.quests:
            self._register_page(page_key := make_page_key("quest", quest["title"]), quest["title"])
            self.topics_by_key[page_key]["secret"] = quest["secret"]
        for character in state.characters.values():
            self._register_page(
                make_page_key("character", character.name), character.name, *sorted(character.get("_former_names", ()))
            )
        for topic, _ in recap.topic_references:
            self._register_topic(topic)
        self.topics = [
            page_topic
            for page_key, page_topic in self.topics_by_key.items()
            if page_key == make_page_key("topic", page_topic["name"])
        ]
        self._links_by_key = {
            page_key: make_marked_link(page_key, topic["name"], topic["secret"])
            for page_key, topic in self.topics_by_key.items()
        }
        names = {
            name for page_topic in self.topics_by_key.values() for name in (page_topic["name"], *page_topic["aliases"])
        }
        self.passages = PassageCollector(state, self.page_keys, names)
        for chapter in recap.chapters:
            self.passages.add_chapter(chapter, _make_session_link(chapter))
        # The entry that mentions the topic may have been omitted from the recap.
        for topic, sessions in recap.topic_references:
            for session in sessions:
                self.passages.page_keys_by_session[session].add(self.page_keys[normalize_name(topic["name"])])

    def _register_page(self, page_key: str, name: str, *aliases: str) -> None:
        self.topics_by_key[page_key] = Topic(
            name=name, kind="", aliases=[*aliases], description="", secret=False, mentions=0
        )
        self.page_keys[normalize_name(name)] = page_key
        for alias in aliases:
            self.page_keys.setdefault(normalize_name(alias), page_key)

    def _register_topic(self, topic: Topic) -> None:
        """Assign `topic` to a page. A topic that has the name of a character or a quest shares that page."""
        normalized_names = [normalize_name(name) for name in (topic["name"], *topic["aliases"])]
        page_key = next(
            (self.page_keys[variant] for variant in normalized_names if variant in self.page_keys),
            make_page_key("topic", topic["name"]),
        )
        self.page_keys |= {variant: page_key for variant in normalized_names if variant not in self.page_keys}
        name = self.topics_by_key.get(page_key, topic)["name"]
        aliases = [
            variant for variant in (topic["name"], *topic["aliases"]) if normalize_name(variant) != normalize_name(name)
        ]
        self.topics_by_key[page_key] = topic | {"name": name, "aliases": aliases}

    def build_pages(self) -> Iterator[Page]:
        yield self._build_front_page()
        chapters = self.recap.chapters
        for previous_chapter, chapter, next_chapter in zip(
            [None, *chapters], chapters, [*chapters[1:], None], strict=False
        ):
            yield self._build_session_page(previous_chapter, chapter, next_chapter)
        yield from map(self._build_character_page, self.state.characters.values())
        # Oldest first, so that a new topic never takes an existing topic's file name.
        yield from map(self._build_topic_page, self.topics)
        yield from map(
            self._build_quest_page, sorted(self.recap.quests, key=lambda quest: (quest["session"], quest["title"]))
        )

    def _build_front_page(self) -> Page:
        recap = self.recap
        quests = {
            status: [
                _build_quest_item(quest)
                for quest in recap.quests
                if quest.get("public_status", quest["status"]) == status
            ]
            for status in QUEST_STATUSES
        }
        party = [
            ListItem(make_page_link("character", character.name), ", ".join(self._get_tags(character)))
            for character in self.state.characters.values()
        ]
        party_sheet, secret_names = build_party_sheet(self.wording, self.state), self.state.get_secret_field_names()
        party += [ListItem("", line) for line in format_party_lines(self.wording, party_sheet, secret_names)]
        open_items = [
            item
            for section in recap.closing_sections
            if section.title == OPEN_ITEMS_TITLE
            for item in section.items
            if not item.label  # Labelled items are quests.
        ]
        topics = group_topics_by_kind(sorted(self.topics, key=lambda topic: normalize_search_text(topic["name"])))
        body = [
            Section("Open quests", quests["open"]),
            Section(OPEN_ITEMS_TITLE, open_items),
            Section(
                "The story so far",
                [ListItem(_make_session_link(chapter), _build_teaser(chapter)) for chapter in reversed(recap.chapters)],
            ),
            Section("Characters", party),
            *(Section(heading, [*map(_build_topic_item, group)]) for heading, group in topics.items()),
            Section("Quests done", quests["done"]),
            Section("Quests failed", quests["failed"]),
            Section(DICE_TITLE, [*build_dice_items(recap.stats, includes_all=True)]),
        ]
        last_chapter = recap.chapters[-1]
        latest = CompositeText.from_pieces(
            "Latest: ",
            _make_session_link(last_chapter),
            f", {format_long_date(last_chapter.date)}" if last_chapter.date else "",
        )
        return Page("front", recap.campaign, recap.campaign, [latest], {"sessions": last_chapter.session}, body)

    def _build_session_page(
        self, previous_chapter: Chapter | None, chapter: Chapter, next_chapter: Chapter | None
    ) -> Page:
        def make_link(name: str) -> Link:
            return Link(self.passages.get_page_key(name, chapter), name)

        cast, places = [*map(make_link, chapter.cast)], [*map(make_link, chapter.places)]
        byline = [format_long_date(chapter.date), format_link_list("With ", cast), format_link_list("In ", places)]
        changes = [ListItem(CompositeText.from_pieces(make_link(name)), text) for name, text in chapter.changes.items]
        other_keys = sorted(
            self.passages.page_keys_by_session[chapter.session] - {"", *(target.name for target in cast + places)}
        )
        other_links = format_link_list("", [self._links_by_key[key] for key in other_keys])
        navigation_items = [ListItem("Who and what", other_links)] if other_keys else []
        navigation_items += [
            ListItem(label, _make_session_link(target))
            for label, target in (("Before", previous_chapter), ("Next", next_chapter))
            if target
        ]
        return Page(
            "session",
            format_session_name(chapter.session),
            chapter.title,
            list(filter(None, byline)),
            {
                "session": chapter.session,
                "date": chapter.date and date.fromisoformat(chapter.date),
                "cast": cast,
                "places": places,
            },
            [*chapter.periods, Section(chapter.changes.title, changes), Section("Read on", navigation_items)],
            chapter.omitted_notes,
        )

    def _get_tags(self, character: Character) -> list[str]:
        return self.wording.get_sheet_tags(self.wording.ruleset.get_sheet(self.state, character.id))

    def _build_character_page(self, character: Character) -> Page:
        page_key = make_page_key("character", character.name)
        topic = self.topics_by_key[page_key]
        sheet, secret_rows = separate_secret_row(
            self.wording, self.wording.ruleset.get_sheet(self.state, character.id), self.state.get_secret_field_names()
        )
        rows = [
            ListItem(label, _format_row_values(text))
            for label, text in (*build_all_sheet_rows(self.wording, sheet, self.wording.format_label), *secret_rows)
        ]
        byline = _build_byline(", ".join(self._get_tags(character)), format_topic_aliases(topic), is_secret=False)
        properties = {"aliases": topic["aliases"], "status": self.state.get_absence_reason(character) or "present"}
        body: list[Period | Section] = [
            *_build_description(topic["description"]),
            *_build_pictures(topic),
            Section("Sheet", rows),
            *self.passages.periods_by_page[page_key],
        ]
        return Page("character", character.name, character.name, byline, properties, body)

    def _build_topic_page(self, topic: Topic) -> Page:
        name, kind = topic["name"], format_topic_kind(topic)
        byline = _build_byline(kind, format_topic_aliases(topic), topic["secret"])
        body = [
            *_build_description(topic["description"]),
            *_build_pictures(topic),
            *self.passages.periods_by_page[make_page_key("topic", name)],
        ]
        return Page("topic", name, name, byline, {"aliases": topic["aliases"], "kind": kind}, body)

    def _build_quest_page(self, quest: Quest) -> Page:
        title, page_key = quest["title"], make_page_key("quest", quest["title"])
        byline = _build_byline(status := format_quest_status(quest), [], quest["secret"])
        body = [
            *_build_description(self.topics_by_key[page_key]["description"]),
            *_build_description(format_quest_summary(quest)),
            *_build_pictures(self.topics_by_key[page_key]),
            *self.passages.periods_by_page[page_key],
        ]
        return Page("quest", title, title, byline, {"status": status}, body)


def _build_byline(summary: str, aliases: list[str], is_secret: bool) -> list[str]:
    """Return the lines under the title of a character, topic or quest page, without those that would be empty."""
    lines = capitalize_first(summary), format_link_list("Also known as ", aliases), SECRET_PAGE_NOTICE * is_secret
    return [*filter(None, lines)]


def _make_session_link(chapter: Chapter) -> str:
    return make_page_link("session", format_session_name(chapter.session), chapter.title)


def _build_topic_item(topic: Topic) -> ListItem:
    secret_kind = format_secret_kind(topic)
    return ListItem(
        CompositeText.from_pieces(
            "(secret) " * topic["secret"],
            make_page_link("topic", topic["name"]),
            f" ({secret_kind})" * bool(secret_kind),
        ),
        format_teaser(topic["description"]),
    )


def _build_quest_item(quest: Quest) -> ListItem:
    return ListItem(
        CompositeText.from_pieces(
            "(secret) " * quest["secret"],
            make_page_link("quest", quest["title"]),
            f" (secret: {quest['status']})" * ("public_status" in quest),
        ),
        format_quest_line(quest),
    )


def _build_description(text: str) -> Iterable[Period]:
    return [Period("", [Note(MarkdownText(text), "", False)])] if text else []


def _build_pictures(topic: Topic) -> Iterable[Period]:
    pictures = topic.get("pictures", ())
    return [Period("", [Note("", "", picture["secret"], pictures=(picture["id"],))]) for picture in pictures]


def _format_row_values(row: str) -> str:
    """Return `row` with " · " in place of the runs of spaces that separate its values in a terminal."""
    return " · ".join(filter(None, map(str.strip, row.split("  "))))


def _build_teaser(chapter: Chapter) -> str:
    """Return the brief of `chapter` as one line."""
    teaser = chapter.get_teaser()
    if isinstance(teaser, Note):
        return collapse_span_whitespace(teaser.text)
    return join_phrases(teaser)
