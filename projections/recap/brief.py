"""The brief of a game session: its most important facts in story order, within a word limit."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from campaign_journal.domain import events
from campaign_journal.domain.limits import MAX_BRIEF_LENGTH, MAX_BRIEF_WORDS
from campaign_journal.domain.links import Link
from campaign_journal.domain.quests import QuestStatus, get_known_quests
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list, normalize_name
from campaign_journal.domain.verbs import Topic

from ..search.index import get_public_names
from ..sentence import Sentence, format_sentence_line
from ..text.event_renderers import get_note_text
from ..text.spans import CompositeText, MarkdownText, format_link_list, iter_links
from ..visibility import redact_slot
from ..wording import RenderContext, build_subject
from .excerpts import extract_excerpt, shorten_excerpt
from .fights import Wound, build_wound_sentence
from .model import Note, Paragraph, Phrase
from .phrasing import (
    PARTY_SUBJECT,
    PRONOUN_SUBJECT,
    build_group_subject,
    format_cause,
    lowercase_article,
)
from .prepared_slot import PreparedSlot
from .routine import ARRIVAL
from .style import RecapStyle, Role

MAX_NOTE_CANDIDATES = 16
MAX_CLIMAX_NOTES = 2
MAX_LISTED_NAMES = 6
MAX_WOUND_CAUSES, MAX_WOUNDS = 2, 12  # In one sentence.
_STORY_EVENTS = frozenset(
    (events.NoteWritten, events.SummaryWritten, events.QuestMoved, events.TopicDescribed, events.CharacterAdded)
)
_STORY_ROLES: frozenset[Role] = frozenset(("wound", "down", "up", "advancement", "fate"))
IMPERSONAL_KINDS = ("place", "item")


class Priority(IntEnum):
    """The order in which facts are given a part of the word limit."""

    OUTCOME = 0  # Deaths, ends of quests, advancement and what is open.
    MAIN = 1  # Falls, places, newcomers and names.
    KEY_NOTE = 2  # The first note, those that follow the last falls and deaths, and a quest's outcome.
    LINKED_NOTE = 3  # A note that links to a topic, and a quest's opening.
    NOTE = 4
    DETAIL = 5  # Wounds, which follow the longer excerpts of the selected notes.


@dataclass(eq=False)
class _Fact:
    """One candidate sentence. Its subject is `character_ids`, as they were named when the last of them was added."""

    priority: Priority
    sentence: Sentence
    character_ids: tuple[int, ...] = ()
    is_highlighted: bool = False
    parent: _Fact | None = None  # The fact that must be selected first.
    opened_quest: str = ""  # The title of the quest that it reports as beginning.
    longer_sentence: Sentence | None = None  # It replaces `sentence` if words are left after every note has had some.

    def format_text(self) -> str:
        return format_sentence_line(self.sentence)


class BriefBuilder:
    """Collects the facts of one session. It ignores secrets, so the GM's brief is the same as the players'."""

    def __init__(self, style: RecapStyle, state: State) -> None:
        self.style, self.state = style, state
        self.summary = ""
        self._facts: list[_Fact] = []
        self._notes: list[tuple[int, str]] = []  # The GM's notes, each with the number of facts that precede it.
        self._climax_note_indexes: dict[int, None] = {}  # In `_notes`, of the note after each fall or death.
        self._names: dict[str, str | Link] = {}  # Whom the entries mention, by normalized name.
        self._excluded_names: set[str] = set()  # Places, items and quests, normalized.
        self._falls: dict[int, _Fact] = {}  # By character id, while the character is down.
        self._wounds: list[Wound] = []  # Those in `_wound_fact`.
        self._wound_fact: _Fact | None = None
        self._route_fact: _Fact | None = None
        self._route: list[str] = []  # The places in `_route_fact`.

    def add_slot(self, prepared: PreparedSlot, roles: Mapping[int, Role]) -> None:
        """Add the facts of `prepared`, which has been applied to the state.

        `roles` has the role of each reported event, by `id(event)`.
        """
        has_story_event = not _STORY_EVENTS.isdisjoint(prepared.event_types)
        has_story_role = not _STORY_ROLES.isdisjoint(roles.values())
        if prepared.is_secret or not (has_story_event or has_story_role or prepared.referenced_names):
            return
        slot = redact_slot(prepared.slot)
        travellers_by_place: dict[str, list[int]] = {}
        for event in slot.events:
            if role := roles.get(id(event)):
                for character_id in event.get_subject_ids():
                    self._add_role(event, role, character_id, prepared.cause)
            elif place := getattr(event, "place", ""):
                self._excluded_names.add(normalize_name(place))
                for activity in self.style.get_routine_activities(event, self.state, prepared.verb):
                    if activity.template is ARRIVAL:
                        travellers_by_place.setdefault(activity.detail, []).append(activity.character_id)
            elif type(event) in _STORY_EVENTS:
                self._add_event(event)
        for place, character_ids in travellers_by_place.items():
            self._add_arrival(place, tuple(character_ids))
        public_names = prepared.referenced_names
        if public_names and slot.command is not prepared.slot.command:  # Its text had secret parts.
            public_names = get_public_names(slot)
        # The links in a topic's description are background, and not part of this session.
        for name in public_names[: 1 if type(slot.command) is Topic else None]:
            self._names.setdefault(normalize_name(name), Link(name, name))

    def _add_note(self, event: events.NoteWritten) -> None:
        if event.speaker:
            self._names.setdefault(normalize_name(event.speaker), lowercase_article(event.speaker))
        elif event.text and not event.who:
            self._notes.append((len(self._facts), get_note_text(event)))
            self._wound_fact, self._wounds = None, []

    def _add_event(self, event: events.Event) -> None:
        if type(event) is events.NoteWritten:
            self._add_note(event)
        elif type(event) is events.SummaryWritten:
            self.summary = event.text
        elif type(event) is events.QuestMoved:
            self._add_quest(event)
        elif type(event) is events.TopicDescribed and event.kind in IMPERSONAL_KINDS:
            self._excluded_names.add(normalize_name(event.name))
        elif type(event) is events.CharacterAdded:
            is_stash = self.state.has_flag(self.state.characters[event.who], "stash")
            if self.state.session and not is_stash:  # Joining before the first session goes without saying.
                self._add_shared_fact(Priority.MAIN, Sentence("{who} {joins|join} the story."), event.who)

    def _add_role(self, event: events.Event, role: Role, character_id: int, cause: str) -> None:
        if role in ("fate", "down"):
            self._climax_note_indexes[len(self._notes)] = None
        if role == "fate":
            context = RenderContext(self.style.wording, self.state, [character_id], brief=True, purpose=cause)
            fact = self._add_fact(Priority.OUTCOME, context.render_event(event), (character_id,))
            fact.is_highlighted = True
            self._remove_wound(character_id, cause)
            fall = self._falls.pop(character_id, None)
            if fall and str(fall.sentence.values["cause"]).removeprefix(" to ") in fact.format_text():
                fall.sentence = Sentence("")
        elif role == "down":
            sentence = Sentence("{who} goes down{cause}.", cause=format_cause("to", cause))
            self._falls[character_id] = self._add_fact(Priority.MAIN, sentence, (character_id,))
            self._remove_wound(character_id, cause)
        elif role == "up" and (fall := self._falls.pop(character_id, None)):
            recovery = Sentence("{who} goes down{cause}, but gets up again.", **fall.sentence.values)
            fall.sentence = recovery.with_subject(fall.sentence.subject)
        elif role == "advancement":
            self._add_advancement(character_id)
        elif role == "wound" and cause and (character_id, cause) not in self._wounds:
            causes = {cause, *(earlier_cause for _, earlier_cause in self._wounds)}
            if len(causes) <= MAX_WOUND_CAUSES and len(self._wounds) < MAX_WOUNDS:
                self._wounds.append((character_id, cause))
                self._update_wound_fact()

    def _remove_wound(self, character_id: int, cause: str) -> None:
        """Remove a wound that a fall or a death reports."""
        if (character_id, cause) in self._wounds:
            self._wounds.remove((character_id, cause))
            self._update_wound_fact()

    def _update_wound_fact(self) -> None:
        """Keep one fact for the first wounds since the last arrival or note."""
        self._wound_fact = self._wound_fact or self._add_fact(Priority.DETAIL, Sentence(""))
        self._wound_fact.sentence = build_wound_sentence(self.state, self._wounds) if self._wounds else Sentence("")

    def _add_advancement(self, character_id: int) -> None:
        level = self.state.characters[character_id].get("level")
        has_level = isinstance(level, int) and "level" not in self.state.custom_fields
        sentence = Sentence("{who} {reaches|reach} level {level}." if has_level else "{who} {advances|advance}.")
        sentence.values["level"] = level
        self._add_shared_fact(Priority.OUTCOME, sentence, character_id)

    def _add_quest(self, event: events.QuestMoved) -> None:
        self._excluded_names.add(normalize_name(event.title))
        if not event.status:
            self._notes.append((len(self._facts), MarkdownText(event.text)))
            return
        context = RenderContext(self.style.wording, self.state, ())
        sentence = context.render_event(copy.replace(event, text=""))
        excerpt = extract_excerpt(MarkdownText(event.text))
        if event.status == "open":  # Its title is also listed when it ends, or among the open quests.
            if excerpt:
                opening = Sentence(sentence.template[:-1] + ": {excerpt}", **sentence.values)
                self._facts.append(fact := _build_excerpt_fact(Priority.LINKED_NOTE, opening, excerpt))
                fact.opened_quest = event.title
            return
        fact = self._add_fact(Priority.OUTCOME, sentence)
        fact.is_highlighted = True
        if excerpt:
            self._facts.append(outcome := _build_excerpt_fact(Priority.KEY_NOTE, Sentence("{excerpt}"), excerpt))
            outcome.parent = fact

    def _add_arrival(self, place: str, character_ids: tuple[int, ...]) -> None:
        """Add an arrival. It extends the last route if the same characters arrive, and nothing has happened since."""
        self._wound_fact, self._wounds = None, []
        fact = self._route_fact
        has_note_since = self._notes and self._notes[-1][0] == len(self._facts)
        if not fact or fact is not self._facts[-1] or has_note_since or fact.character_ids != character_ids:
            fact = self._route_fact = self._add_fact(Priority.MAIN, Sentence(""), character_ids)
            self._route = []
        self._route = [*(earlier for earlier in self._route[-MAX_LISTED_NAMES:] if earlier != place), place]
        waypoints = format_list(self._route[:-1])
        fact.sentence = Sentence(
            "{who} {reaches|reach} {place}{waypoints}.", place=place, waypoints=waypoints and f", by way of {waypoints}"
        ).with_subject(fact.sentence.subject)

    def _add_fact(self, priority: Priority, sentence: Sentence, character_ids: tuple[int, ...] = ()) -> _Fact:
        subject = build_group_subject(self.state, character_ids)
        self._facts.append(fact := _Fact(priority, sentence.with_subject(subject), character_ids))
        return fact

    def _add_shared_fact(self, priority: Priority, sentence: Sentence, character_id: int) -> None:
        """Add `sentence` about `character_id`, or extend the subject of the last fact if it says the same."""
        last = self._facts[-1] if self._facts else None
        if last and last.sentence.predicate == sentence.predicate:
            last.character_ids = tuple(dict.fromkeys((*last.character_ids, character_id)))
            last.sentence = sentence.with_subject(build_subject(self.state, last.character_ids))
        else:
            self._add_fact(priority, sentence, (character_id,))

    def build_brief(self, title: str) -> Paragraph:
        """Return the GM's summary, or else the facts that fit in the limits together with `title`. It may be empty."""
        if self.summary:
            return Note(MarkdownText(self.summary), "", False)
        facts, quests = self._merge_notes(), get_known_quests(self.state, for_players=True)
        selected = _select_facts([*facts, *self._build_closing_facts(quests, "")], len(title.split()) + 1)
        story = [fact for fact in facts if fact in selected]
        # The closing facts were given room for every name, and now list only those that the story has not used.
        story_text = " ".join(_format_link_names(fact.format_text()) for fact in story)
        closing_priorities = {fact.priority for fact in selected.difference(facts)}
        closing_facts = self._build_closing_facts(quests, story_text, story[-1].opened_quest if story else "")
        story += [fact for fact in closing_facts if fact.priority in closing_priorities]
        return [*_build_phrases(story)]

    def _merge_notes(self) -> list[_Fact]:
        """Return the facts in story order, with excerpts of notes that are spread over the session."""
        facts = [*self._facts]
        step = -(-len(self._notes) // MAX_NOTE_CANDIDATES) or 1
        indexes = range(len(self._notes))
        key_indexes = {index for index in (0, *[*self._climax_note_indexes][-MAX_CLIMAX_NOTES:]) if index in indexes}
        for index in sorted(key_indexes.union(indexes[::-step]), reverse=True):
            fact_count, text = self._notes[index]
            if excerpt := extract_excerpt(text):
                priority = Priority.LINKED_NOTE if any(iter_links(excerpt)) else Priority.NOTE
                priority = Priority.KEY_NOTE if index in key_indexes else priority
                facts.insert(fact_count, _build_excerpt_fact(priority, Sentence("{excerpt}"), excerpt))
        return [fact for fact in facts if fact.sentence.template]

    def _build_closing_facts(
        self, quests: Mapping[str, QuestStatus], story_text: str, last_opened_quest: str = ""
    ) -> Iterator[_Fact]:
        """Yield a fact for the names that are not in `story_text`, and one for the open `quests`.

        The latter is omitted if it would only repeat `last_opened_quest`, the title with which the story ends.
        """
        normalized_story = normalize_name(story_text)
        names = [
            name
            for key, name in self._names.items()
            if not (key in self._excluded_names or key in self.state.ids_by_name or key in quests)
            and key not in normalized_story
        ]
        if names:
            yield _Fact(Priority.MAIN, Sentence("Also in the story: {names}.", names=_format_names(names)))
        titles = [quest.title for quest in quests.values() if quest.status == "open"]
        if titles and titles != [last_opened_quest]:
            quoted_titles = [CompositeText.from_pieces("“", Link(title, title), "”") for title in reversed(titles)]
            yield _Fact(Priority.OUTCOME, Sentence("Still open: {titles}.", titles=_format_names(quoted_titles)))


def _build_excerpt_fact(priority: Priority, frame: Sentence, excerpt: str) -> _Fact:
    """Return a fact for `frame` whose `{excerpt}` is the first sentence of `excerpt`, or all of it if that fits."""
    shorter_sentence = Sentence(frame.template, **frame.values, excerpt=shorten_excerpt(excerpt))
    return _Fact(priority, shorter_sentence, longer_sentence=Sentence(frame.template, **frame.values, excerpt=excerpt))


def _format_names(names: Sequence[str | Link]) -> str:
    if len(names) > MAX_LISTED_NAMES:
        names = [*names[: MAX_LISTED_NAMES - 1], f"{len(names) - MAX_LISTED_NAMES + 1:,} more"]
    return format_link_list("", names)


def _format_link_names(text: str) -> str:
    """Return `text` followed by the targets of its links."""
    return " ".join([text, *(link.name for link in iter_links(text))])


def _select_facts(facts: list[_Fact], used_word_count: int) -> set[_Fact]:
    """Return the `facts` that fit in the limits, by priority. Those of equal priority are spread over the session."""
    words_left, length_left = MAX_BRIEF_WORDS - used_word_count, MAX_BRIEF_LENGTH
    selected: dict[_Fact, str] = {}  # With its text.

    def try_select(fact: _Fact, sentence: Sentence) -> None:
        """Select `fact` with `sentence`, in place of any that it was selected with, if that fits."""
        nonlocal words_left, length_left
        old_text, text = selected.get(fact, ""), f"{format_sentence_line(sentence)} "
        word_count, length = len(text.split()) - len(old_text.split()), len(text) - len(old_text)
        if word_count <= words_left and length <= length_left:
            fact.sentence, selected[fact] = sentence, text
            words_left, length_left = words_left - word_count, length_left - length

    for priority in Priority:
        for fact in [*selected] if priority == Priority.DETAIL else ():
            if fact.longer_sentence:
                try_select(fact, fact.longer_sentence)
        for fact in _iter_spread([fact for fact in facts if fact.priority == priority]):
            if words_left >= 2 and (not fact.parent or fact.parent in selected):
                try_select(fact, fact.sentence)
    return set(selected)


def _iter_spread[T](items: list[T]) -> Iterator[T]:
    """Yield the last of `items`, the first, and then the rest in an order that keeps halving the gaps between them."""
    yield from items[-1:]
    yield from (items[index] for index in sorted(range(len(items) - 1), key=lambda index: f"{index:032b}"[::-1]))


def _build_phrases(facts: list[_Fact]) -> Iterator[Phrase]:
    """Yield a phrase for each of `facts`, with "they" for the party if the previous fact also named it."""
    for previous, fact in zip([None, *facts], facts, strict=False):
        follows_party = previous and previous.sentence.subject in (PARTY_SUBJECT, PRONOUN_SUBJECT)
        if follows_party and fact.sentence.subject == PARTY_SUBJECT:
            fact.sentence = fact.sentence.with_subject(PRONOUN_SUBJECT)
        yield Phrase(fact.format_text(), "moment" if fact.is_highlighted else "plain", fact.character_ids)
