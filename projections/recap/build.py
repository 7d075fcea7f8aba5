"""Building the recap model from the slots that one audience may see."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from campaign_journal.domain.links import Link
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_count, format_list, normalize_name, truncate_text
from campaign_journal.domain.verbs import Session

from ..search.catalogue import Catalogue, Quest
from ..search.formatting import format_quest_summary
from ..text.spans import CompositeText, MarkdownText, collapse_span_whitespace, iter_links
from ..views.chi_squared import format_fairness_result
from ..views.correction_diff import MAX_DETAILED_ENTRIES
from ..views.statistics import StatisticsAccumulator, get_primary_die
from .chapter import ChapterBuilder
from .classification import SlotClassifier
from .model import DICE_TITLE, OPEN_ITEMS_TITLE, ListItem, Recap, Section, TopicReference
from .phrasing import format_natural_counts
from .prepared_slot import SlotBatch
from .style import RecapStyle

if TYPE_CHECKING:
    from ..views.audit import AuditRecord

MAX_LISTED_ROLLERS = 12
MIN_ROLLS_FOR_AVERAGE = 5
MIN_REMARKABLE_NATURALS = 2
MIN_ROLLS_FOR_COMPARISON = 20
PLURAL_VERBS = {"has": "each have", "is": "are"}


def build_recap(
    style: RecapStyle,
    state: State,
    batches: Iterable[SlotBatch],
    is_whole_campaign: bool,
    statistics: StatisticsAccumulator,
    load_catalogue: Callable[[], Catalogue],
    corrections: Iterable[AuditRecord] | None,
    net_change_items: Iterable[ListItem] = (),
) -> Recap:
    """Return the recap of the slots in `batches`, applying each to `state`, which is the state before the first.

    If `is_whole_campaign`, each session gets its own chapter. `load_catalogue` returns the topics for the same audience
    as the slots. `corrections` is None for players; any other value marks the recap as the GM's.
    `net_change_items` follow them in their section. `statistics` must have counted the slots once `batches` ends.
    """
    chapters = []
    mentions: list[tuple[str, int]] = []
    classifier, builder = SlotClassifier(style, state.copy()), ChapterBuilder(style, state)
    for batch in batches:
        for classified in [classifier.classify_slot(prepared) for prepared in batch]:
            if is_whole_campaign and type(classified.prepared.slot.command) is Session:
                chapter = builder.build_chapter()
                chapters += [chapter] if chapter.session or builder.period_writer.periods else []
                builder = ChapterBuilder(style, state)
            builder.add_slot(classified)
            for name in classified.prepared.referenced_names:
                mentions.append((name, state.session))
    chapters.append(builder.build_chapter())
    stats = statistics.build_view(state)
    topic_catalogue = load_catalogue() if mentions or state.quests else Catalogue(state, {})
    quests = topic_catalogue.list_quests(state.session)
    open_quests = [_build_quest_item(quest) for quest in quests if quest["status"] == "open"]
    if not is_whole_campaign:  # Open quests may link to topics that this session does not mention.
        mentions += [(link.name, state.session) for item in open_quests for text in item for link in iter_links(text)]
    open_items = [ListItem("", text) for text in _merge_open_items(state, style.get_open_items(state))]
    closing_sections = [
        Section(OPEN_ITEMS_TITLE, open_quests + open_items),
        Section(DICE_TITLE, list(build_dice_items(stats))),
        Section("Corrections", [*map(_build_correction_item, corrections or ()), *net_change_items]),
    ]
    return Recap(
        campaign=state.title,
        title=state.title if is_whole_campaign or not state.session else chapters[0].title,
        is_whole_campaign=is_whole_campaign,
        gm=corrections is not None,
        chapters=chapters,
        closing_sections=[section for section in closing_sections if section.items],
        topic_references=_build_topic_references(topic_catalogue, mentions),
        quests=quests,
        stats=stats,
    )


def format_quest_line(quest: Quest) -> str:
    """Return the summary of `quest` as one line whose links are rendered."""
    return collapse_span_whitespace(MarkdownText(format_quest_summary(quest)))


def _build_quest_item(quest: Quest) -> ListItem:
    return ListItem(
        CompositeText.from_pieces("(secret) " * quest["secret"], Link(quest["title"], quest["title"])),
        format_quest_line(quest),
    )


def _merge_open_items(state: State, lines: Iterable[str]) -> Iterator[str]:
    """Yield `lines`, merging those that differ only in the character's name: `Wren and Sabe are deprived`."""
    names_by_predicate: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        name, *predicate = re.split(" (has|is) ", line, maxsplit=1)
        if predicate and normalize_name(name) in state.ids_by_name:
            names_by_predicate.setdefault((predicate[0], predicate[1]), []).append(name)
        else:
            names_by_predicate["", line] = []
    for (verb, complement), names in names_by_predicate.items():
        yield (
            f"{format_list(names)} {verb if len(names) == 1 else PLURAL_VERBS[verb]} {complement}"
            if names
            else complement
        )


def _build_topic_references(catalogue: Catalogue, mentions: list[tuple[str, int]]) -> list[TopicReference]:
    """Return a reference for each topic in `mentions`, which are (name, session) pairs, in order of first mention."""
    references: dict[str, TopicReference] = {}
    for name, session in dict.fromkeys(mentions):
        if subject := catalogue.get_record(name):
            reference = references.get(subject.name) or references.setdefault(
                subject.name, TopicReference(subject.to_topic(), [])
            )
            reference.sessions.extend({session} - {*reference.sessions[-1:]})
    return list(references.values())


def build_dice_items(stats: dict[str, Any], includes_all: bool = False) -> Iterator[ListItem]:
    """Yield an item for each roller whose dice were remarkable, after the totals if there are many rolls.

    If `includes_all`, everyone who rolled has an item.
    """
    die = get_primary_die(stats) or ""
    rollers = [
        roller for roller in stats["people"] if (includes_all and roller["rolls"]) or _has_remarkable_dice(roller, die)
    ]
    if rollers and stats["rolls"] >= MIN_ROLLS_FOR_COMPARISON and stats["rolls"] > rollers[0]["rolls"]:
        yield ListItem("In all", _format_roll_stats(stats, die))
    for roller in rollers[:MAX_LISTED_ROLLERS]:
        fairness_text = (
            f". {format_fairness_result(roller['name'], die, test)}" if (test := roller["chance"].get(die)) else ""
        )
        yield ListItem(roller["name"], _format_roll_stats(roller, die) + fairness_text)
    if unlisted_rollers := rollers[MAX_LISTED_ROLLERS:]:
        yield ListItem(
            format_count(len(unlisted_rollers), "other"),
            format_count(sum(roller["rolls"] for roller in unlisted_rollers), "roll"),
        )


def _has_remarkable_dice(roller: dict[str, Any], die: str) -> bool:
    """Return whether `roller` has several natural 20s and 1s, or enough rolls of `die` for a test of fairness."""
    return roller["natural_20s"] + roller["natural_1s"] >= MIN_REMARKABLE_NATURALS or bool(roller["chance"].get(die))


def _format_roll_stats(roll_stats: dict[str, Any], die: str) -> str:
    """Return the roll count, the naturals and the average in `roll_stats`. `die` is the die that `stats` charts."""
    facts = [format_count(roll_stats["rolls"], "roll")]
    if naturals := format_natural_counts(roll_stats["natural_20s"], roll_stats["natural_1s"]):
        facts[0] += f", with {format_list(naturals)}"
    if die in roll_stats["dice"] and roll_stats["dice"][die]["count"] >= MIN_ROLLS_FOR_AVERAGE:
        totals, expected = roll_stats["dice"][die], roll_stats["averages"][die]["expected"]
        facts.append(f"the {die} averages {totals['sum'] / totals['count']:.1f}, against an expected {expected:g}")
    elif (unsized := roll_stats["naturals"])["count"] >= MIN_ROLLS_FOR_AVERAGE:
        facts.append(f"the naturals average {unsized['sum'] / unsized['count']:.1f}")
    return "; ".join(facts)


def _build_correction_item(record: AuditRecord) -> ListItem:
    parts = []
    for replacement in record["replaced"][:MAX_DETAILED_ENTRIES]:
        lines = " → ".join(f"“{truncate_text(line, 200)}”" for line in (replacement["was"], replacement["now"]) if line)
        parts.append(
            f"Entry {replacement['entry']} {replacement['change']}: {'(secret) ' * ('secret' in replacement)}{lines}"
        )
    if unlisted := record["replaced"][MAX_DETAILED_ENTRIES:]:
        parts.append(f"Also changed: {format_list(str(replacement['entry']) for replacement in unlisted)}")
    if record["consequences"]:
        parts.append(f"Decided again: {format_list(map(str, record['consequences']))}")
    if record["why"]:
        parts.append(f"Why: {collapse_span_whitespace(record['why'])}")
    return ListItem(f"By entry {record['entry']}", " · ".join(parts))
