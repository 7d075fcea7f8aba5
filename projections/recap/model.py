"""The format-independent model of a recap.

Its text is unescaped: each format splits it into spans and escapes those.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from ..search.catalogue import Quest, Topic
from ..text.spans import CompositeText
from .excerpts import extract_excerpt

type Tone = Literal["plain", "moment", "aside", "summary"]
"""How a phrase is styled. "moment" is a highlight, and "aside" appears only in the GM's recap."""


OPEN_ITEMS_TITLE, DICE_TITLE = "For next time", "The dice"
BRIEF_TITLE, STORY_TITLE = "In brief", "The story"
MAX_TEASER_WORDS = 60


class Phrase(NamedTuple):
    """One generated sentence."""

    text: str  # One line.
    tone: Tone = "plain"
    character_ids: tuple[int, ...] = ()  # Its subjects. An id is an entry number, so no format may print it.


class Note(NamedTuple):
    """Text that a user wrote, shown as a quotation."""

    text: str  # `MarkdownText`, or `UserText` if it is plain.
    speaker: str  # Empty for the GM.
    secret: bool
    character_id: int = 0  # Of the speaker, if that is a character. No format may print it.
    pictures: tuple[str, ...] = ()  # Their ids. With any, `text` may be empty.


type Paragraph = Note | list[Phrase]


class Period(NamedTuple):
    """The paragraphs of one eventful day, or of consecutive days that have only routine activity."""

    heading: str  # Empty in a game with no clock.
    paragraphs: list[Paragraph]


class ListItem(NamedTuple):
    """One item of a section's list. `label` or `text` may be empty."""

    label: str
    text: str

    @property
    def colon(self) -> str:
        """The separator after the label: ":", or "" if either part is empty or the label ends with "?" or "!"."""
        return ":" if self.label and self.text and not self.label.endswith(("?", "!")) else ""


class Section(NamedTuple):
    """A titled list."""

    title: str
    items: list[ListItem]


class Chapter(NamedTuple):
    """The recap of one game session."""

    session: int
    title: str
    date: str  # In ISO 8601 format, or empty.
    cast: list[str]
    character_ids: Mapping[str, int]  # By the name that each character had in this session.
    places: list[str]
    byline: list[str]  # Lines for the date, the cast, the days and the places.
    brief: Paragraph  # The GM's summary, or the main facts. It is empty if there are none.
    periods: list[Period]
    changes: Section
    omitted_notes: list[Note]  # The messages that sampling omitted or truncated.

    @property
    def periods_with_brief(self) -> list[Period]:
        """The brief, if there is one, and then the periods."""
        if not self.brief:
            return self.periods
        first, *rest = self.periods
        return [Period(BRIEF_TITLE, [self.brief]), first._replace(heading=first.heading or STORY_TITLE), *rest]

    def get_teaser(self) -> Paragraph:
        """Return the brief, or if that is empty, the first public sentences within `MAX_TEASER_WORDS`."""
        if self.brief:
            return self.brief
        phrases: list[Phrase] = []
        word_count = 0
        for paragraph in (paragraph for period in self.periods for paragraph in period.paragraphs):
            if isinstance(paragraph, Note):
                excerpt = "" if paragraph.secret else extract_excerpt(paragraph.text)
                speaker = paragraph.speaker and f"{paragraph.speaker}: "
                paragraph = [Phrase(CompositeText.from_pieces(speaker, excerpt))] * bool(excerpt)
            for phrase in (phrase for phrase in paragraph if phrase.tone != "aside"):
                if (word_count := word_count + len(phrase.text.split())) > MAX_TEASER_WORDS:
                    return phrases or [Phrase(extract_excerpt(phrase.text))]
                phrases.append(phrase)
        return phrases


class TopicReference(NamedTuple):
    """A character, topic or quest that the recap links to."""

    topic: Topic
    sessions: list[int]  # The numbers of the sessions that mention it.


class Recap(NamedTuple):
    """The recap of one game session or of the whole campaign, for one audience."""

    campaign: str
    title: str
    is_whole_campaign: bool  # If true, each chapter is shown with its own title.
    gm: bool
    chapters: list[Chapter]
    closing_sections: list[Section]  # Open items, dice statistics and the GM's corrections. None is empty.
    topic_references: list[TopicReference]
    quests: list[Quest]  # With their status at the end of the recap.
    stats: dict[str, Any]
    is_brief: bool = False  # If true, only each chapter's title and teaser are shown.

    @property
    def overline(self) -> str:
        """The line shown with the title: the campaign's name or "The story so far", and a warning in the GM's recap."""
        text = "The story so far" if self.title == self.campaign else self.campaign
        return f"{text} · For the GM only" if self.gm else text
