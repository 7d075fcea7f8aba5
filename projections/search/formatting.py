"""Formatting topics, quests and search results as lines of text."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NotRequired, TypedDict

from campaign_journal.domain.links import replace_links_with_labels
from campaign_journal.domain.text import collapse_whitespace, format_list, truncate_text

from ..sentence import capitalize_first
from ..text.inflection import pluralize_noun
from ..text.spans import MarkdownText, remove_markup
from ..wording import format_session_name
from .catalogue import Quest, Topic

MAX_TEASER_LENGTH = 200  # In characters.
KIND_HEADINGS = {"person": "People", "place": "Places", "npc": "NPCs", "": "Other topics"}


class Mention(TypedDict):
    """An entry in the results of `about` or `search`."""

    entry: int | None  # The entry number, or None for players.
    session: int
    heading: str
    text: str
    secret: bool
    why: str
    pictures: NotRequired[list[str]]  # The ids of a note's pictures, if it has any.


class TopicDetails(Topic):
    """A topic with the entries that mention it."""

    status: str  # Empty unless the topic is a quest.
    public_status: NotRequired[str]  # As in `Quest`.
    entries: list[Mention]


def format_mentions(mentions: Iterable[Mention], empty_message: str) -> Iterator[str]:
    """Yield the lines for `mentions`, grouped by session, time and place, or `empty_message` if there are none."""
    is_empty = True
    for (session, heading), group in groupby(mentions, lambda mention: (mention["session"], mention["heading"])):
        yield from [""] * (not is_empty)
        yield " · ".join(filter(None, [format_session_name(session), heading]))
        is_empty = False
        for mention in group:
            number = f"  [{mention['entry']}] " if mention["entry"] else "  "
            first, *rest = replace_links_with_labels(mention["text"]).split("\n")
            yield f"{number}{'(secret) ' * mention['secret']}{first}"
            margin = " " * len(number)
            # The bar prevents a note from imitating an entry.
            yield from (f"{margin}│ {line}" for line in rest)
            yield from [f"{margin}Why: {collapse_whitespace(mention['why'])}"] if mention["why"] else []
    yield from [empty_message] * is_empty


def format_topic_kind(topic: Topic) -> str:
    """Return the kind of `topic`. A secret kind is labelled, and follows the one that players see."""
    return _format_secret_value(topic["kind"], topic.get("public_kind"))


def format_secret_kind(topic: Topic) -> str:
    """Return the kind of `topic` with a label if it is secret, and otherwise "", for a list grouped by kind."""
    return f"secret: {topic['kind']}" if "public_kind" in topic else ""


def format_quest_status(quest: Quest | TopicDetails) -> str:
    """Return the status of `quest`. A secret status is labelled, and follows the one that players see."""
    return _format_secret_value(quest["status"], quest.get("public_status"))


def _format_secret_value(value: str, public_value: str | None) -> str:
    return value if public_value is None else f"{public_value} (secret: {value})".lstrip()


def format_topic_aliases(topic: Topic) -> list[str]:
    """Return the aliases of `topic`, with a label on each secret one."""
    return [f"{alias} (secret)" if alias in topic.get("secret_aliases", ()) else alias for alias in topic["aliases"]]


def _format_title(topic: Topic, *tags: str) -> str:
    aliases_text = f"also {format_list(format_topic_aliases(topic), 'or')}" if topic["aliases"] else ""
    details = "; ".join(filter(None, [*tags, aliases_text, "secret" * topic["secret"]]))
    return f"{topic['name']} ({details})" if details else topic["name"]


def format_topic_details(details: TopicDetails) -> Iterator[str]:
    """Yield the output of `about`: the title, the description and the entries of `details`."""
    yield _format_title(details, format_topic_kind(details), format_quest_status(details))
    yield from (
        [f"  {collapse_whitespace(replace_links_with_labels(details['description']))}"]
        if details["description"]
        else []
    )
    yield ""
    yield from format_mentions(details["entries"], "Nothing more is known.")


def format_teaser(markdown: str) -> str:
    """Return the start of `markdown` as one line of plain text, in which secret parts are labelled."""
    return truncate_text(remove_markup(MarkdownText(markdown[: 10 * MAX_TEASER_LENGTH])), MAX_TEASER_LENGTH)


def _format_list_line(title: str, text: str) -> str:
    return f"  {title}: {format_teaser(text)}" if text else f"  {title}"


def format_quest_summary(quest: Quest) -> str:
    """Return the objective of `quest`, followed by its latest update or its outcome."""
    text, latest = quest["text"], quest["latest"]
    if not (text and latest):
        return text or latest
    return f"{text}{'.' * text[-1].isalnum()} {'Latest' if quest['status'] == 'open' else 'In the end'}: {latest}"


def group_topics_by_kind(topics: Iterable[Topic]) -> dict[str, list[Topic]]:
    """Return `topics` by the heading of their public kind: people and places first, and those with no kind last."""

    def get_sort_key(topic: Topic) -> tuple[bool, bool, str]:
        kind = topic.get("public_kind", topic["kind"])
        return kind not in ("person", "place"), not kind, kind

    groups: dict[str, list[Topic]] = {}
    for topic in sorted(topics, key=get_sort_key):
        *_, kind = get_sort_key(topic)
        groups.setdefault(KIND_HEADINGS.get(kind) or capitalize_first(pluralize_noun(kind)), []).append(topic)
    return groups


def format_topic_list(topics: list[Topic], quests: list[Quest]) -> Iterator[str]:
    """Yield the output of `topics`: `quests`, and then `topics` grouped by kind."""
    sections: dict[str, list[str]] = {}
    for quest in quests:
        title = f"{quest['title']} ({format_quest_status(quest)}{'; secret' * quest['secret']})"
        sections.setdefault("Quests", []).append(_format_list_line(title, format_quest_summary(quest)))
    for heading, group in group_topics_by_kind(topics).items():
        sections.setdefault(heading, []).extend(
            _format_list_line(_format_title(topic, format_secret_kind(topic)), topic["description"]) for topic in group
        )
    for heading, lines in sections.items():
        yield from (heading, *lines)
    if not sections:
        yield "No topics yet. Put [[a name]] in a note to make one."
