"""The block summaries behind search: `writings` has the rendered entries, and the others locate text in them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from campaign_journal.domain import events
from campaign_journal.domain.arguments import Label, Text
from campaign_journal.domain.command import Command, get_argument_types
from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.secret_parts import has_secret_parts
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs.perform import Perform
from campaign_journal.domain.verbs.topics import TopicCommand

from ..game import Game
from ..text.spans import CompositeText, MarkdownText, UserText, find_cached_links, get_pieces
from ..views.log import format_log_heading, render_events
from ..visibility import anonymize_slot
from ..wording import Wording

_CATALOGUE_EVENTS = (events.TopicDescribed, events.QuestMoved, events.CharacterRenamed, events.SessionBegan)
_ALWAYS_INDEXED_EVENTS = frozenset(
    (*_CATALOGUE_EVENTS, events.NoteWritten, events.CharacterAdded, events.CharacterDied, events.CharacterRetired)
)
_UNSEARCHED_FIELDS = ("formula", "total", "date", "rules", "procedure")
_DIACRITIC_PATTERN = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Replacements for characters that Unicode normalization does not decompose.
CHARACTER_REPLACEMENTS = dict(zip("øłđðħıæœþς’‘", (*"olddhi", "ae", "oe", "th", "σ", "'", "'"), strict=True))
_REPLACED_CHARACTER_PATTERN = re.compile(f"[{''.join(CHARACTER_REPLACEMENTS)}]")


class IndexedEntry(NamedTuple):
    """The rendered text of one searchable entry."""

    entry: int  # The entry number, which must be redacted for players.
    session: int
    heading: str
    text: str
    secret: bool
    why: str
    markdown_length: int  # The number of characters at the end of `text` that are Markdown.
    pictures: list[str]  # The ids of a note's pictures. The catalogue has those of a topic.

    def get_typed_text(self) -> str:
        """Return `text` in pieces whose types tell a renderer which part is Markdown."""
        if not self.markdown_length:
            return UserText(self.text)
        return CompositeText.from_pieces(
            self.text[: -self.markdown_length], MarkdownText(self.text[-self.markdown_length :])
        )


def normalize_search_text(text: str) -> str:
    """Return `text` case-folded and without diacritics."""
    if text.isascii():
        return text.lower()
    without_diacritics = _DIACRITIC_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _REPLACED_CHARACTER_PATTERN.sub(lambda match: CHARACTER_REPLACEMENTS[match[0]], without_diacritics)


@cache
def _get_searchable_fields(command_class: type[Command]) -> list[str]:
    return [
        name
        for name, argument_type in get_argument_types(command_class).items()
        if isinstance(argument_type, Label) and name not in _UNSEARCHED_FIELDS
    ]


@cache
def _get_free_text_fields(command_class: type[Command]) -> list[str]:
    """Return the searchable fields of `command_class` that hold free text or a list, unlike a watch's activity."""
    argument_types = get_argument_types(command_class)
    return [
        name
        for name in _get_searchable_fields(command_class)
        if isinstance(argument_types[name], Text) or argument_types[name].is_variadic
    ]


@cache
def _get_linkable_fields(command_class: type[Command]) -> list[str]:
    """Return the fields of `command_class` in which `[[name]]` is a link: notes and causes, but not names or items."""
    argument_types = get_argument_types(command_class)
    return [
        name
        for name in _get_searchable_fields(command_class)
        if isinstance(argument_types[name], Text) or name == "cause"
    ]


@cache
def _can_be_indexed(event_type: type[events.Event]) -> bool:
    return event_type in _ALWAYS_INDEXED_EVENTS or hasattr(event_type, "place")


def select_indexed_slots(slots: Iterable[Slot]) -> list[Slot]:
    """Return those of `slots` that the search summaries cover. They refer to each by its index in the result."""
    return [*filter(_is_indexed, slots)]


def _is_indexed(slot: Slot) -> bool:
    """Return whether `slot` has free text, a reached place, or an event in `_ALWAYS_INDEXED_EVENTS`."""
    command = slot.command
    for name in _get_free_text_fields(type(command)):
        if getattr(command, name):
            return True
    for event in slot.events:
        if _can_be_indexed(type(event)) and getattr(event, "place", True):
            return True
    return bool(_get_rule_file_texts(command))


def _get_rule_file_texts(command: Command) -> list[str]:
    """Return the text arguments of `command` if it runs a rule file's verb, otherwise an empty list."""
    return (
        [str(value) for _, argument_type, value in command.typed if argument_type == "text"]
        if type(command) is Perform
        else []
    )


def _get_field_texts(command: Command, fields: list[str]) -> list[str]:
    arguments = vars(command)
    return [str(value) for name in fields if (value := arguments.get(name))] + _get_rule_file_texts(command)


def _get_reached_places(slot: Slot) -> list[str]:
    return [*{place: None for event in slot.events if (place := getattr(event, "place", ""))}]


def _get_described_names(slot: Slot) -> list[str]:
    """Return the names of the topics, and then those of the quests, that `slot` describes."""
    topics, quests = [], []
    for event in slot.events:
        if type(event) is events.TopicDescribed:
            topics.append(event.name)
        elif type(event) is events.QuestMoved:
            quests.append(event.title)
    return topics + quests


def get_referenced_names(slot: Slot) -> list[str]:
    """Return the names of the topics, quests and places that `slot` describes, reaches or links to."""
    names = _get_described_names(slot) + _get_reached_places(slot)
    for text in _get_field_texts(slot.command, _get_linkable_fields(type(slot.command))):
        if "[[" in text:
            names += [link.name for link in find_cached_links(text)]
    return names


def get_public_names(slot: Slot) -> list[str]:
    """Return `get_referenced_names` of `slot`, without the names that only its reason or its secret parts have."""
    return get_referenced_names(anonymize_slot(slot))


def list_hidden_names(slot: Slot) -> list[str]:
    """Return the names that `slot` can make secret: those that players do not see in it, and any alias.

    A public alias is included, because a later entry can leave it on a secret topic.
    """
    names = [*vars(slot.command).get("aliases", ())]
    if slot.secret:
        names += get_referenced_names(slot)
    elif slot.command.why or has_secret_parts(slot.command):
        public_names = {*get_public_names(slot)}
        names += [name for name in get_referenced_names(slot) if name not in public_names]
    return names


def collect_hidden_names(wording: Wording, state: State, slots: Sequence[Slot]) -> dict[str, list[str]]:
    """Return the names in one block's indexed `slots` from which `find_hidden_names` computes its result."""
    names: dict[str, list[str]] = {"hidden": [], "aliases": [], "described": []}
    for slot in slots:
        names["hidden"] += list_hidden_names(slot)
        if isinstance(slot.command, TopicCommand):
            names["aliases"] += vars(slot.command).get("aliases", ())
            names["described"] += [] if slot.secret else _get_described_names(slot)
    return names


def find_hidden_names(summaries: Sequence[dict[str, list[str]]]) -> set[str]:
    """Return a superset of the names of secret topics, from every block's result of `collect_hidden_names`."""
    hidden, aliases, described = (
        {name for summary in summaries for name in summary[key]} for key in ("hidden", "aliases", "described")
    )
    return (hidden - described) | aliases


def build_block_index(wording: Wording, state: State, slots: Sequence[Slot]) -> dict[str, Any]:
    """Return the index of the names in one block's indexed `slots`, omitting empty keys.

    `names`, `speakers` and `people` map a name or a character id to the indexes of its entries. `public` has the names
    that players can see, `places` those of them that were reached, and `facts` the events that define the catalogue,
    each after the index of its entry. `pictures` has the ids of the attached pictures.
    """
    block_index: dict[str, Any] = {"names": {}, "speakers": {}, "people": {}, "public": {}, "facts": [], "places": {}}
    block_index["pictures"] = []
    for entry_index, slot in enumerate(slots):
        names, command = get_referenced_names(slot), slot.command
        for name in names:
            block_index["names"].setdefault(name, []).append(entry_index)
        if speaker := vars(command).get("speaker"):
            block_index["speakers"].setdefault(speaker, []).append(entry_index)
        for character_id in slot.get_character_ids():
            block_index["people"].setdefault(str(character_id), []).append(entry_index)
        if names and not slot.secret:
            public_names = get_public_names(slot) if command.why or has_secret_parts(command) else names
            block_index["public"] |= dict.fromkeys(public_names, 1)
            block_index["places"] |= dict.fromkeys(_get_reached_places(slot), 1)
        for event in slot.events:
            if type(event) in _CATALOGUE_EVENTS:
                block_index["facts"].append([entry_index, type(event).__name__, vars(event)])
            if type(event) is events.CharacterAdded or type(event) is events.CharacterRenamed:
                block_index["facts"].append([entry_index, "CharacterNamed", {"who": event.who, "name": event.name}])
        block_index["pictures"] += events.get_picture_ids(slot.events)
    return {key: value for key, value in block_index.items() if value}


def collect_search_words(wording: Wording, state: State, slots: Sequence[Slot]) -> str:
    """Return the searchable text of one block's indexed `slots`, with one normalized line for each."""
    lines = []
    for slot in slots:
        texts = _get_field_texts(slot.command, _get_searchable_fields(type(slot.command)))
        lines.append(" ".join([*texts, *vars(slot.command).get("aliases", ()), *_get_reached_places(slot)]))
    return normalize_search_text("\n".join([line.replace("\n", " ") for line in lines]))


class IndexedEntryRenderer:
    """Computes the summary `writings`. Each entry is worded by the rules of `game` in force at its position.

    Players see most slots of a block as the GM does, so a call reuses the entries of the previous call's slots.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        self._previous: dict[int, tuple[Slot, IndexedEntry]] = {}  # By the identity of the slot's events.

    def __call__(self, wording: Wording, state: State, slots: Sequence[Slot]) -> list[IndexedEntry]:
        """Return the entry of each indexed slot, applying `slots` to `state` up to the last one that is rendered."""
        results, remaining_slots = [], iter(slots)
        for slot in select_indexed_slots(slots):
            previous = self._previous.get(id(slot.events))
            if previous and previous[0].command is slot.command:
                results.append((slot, IndexedEntry(slot.n, *previous[1][1:])))
                continue
            while (earlier_slot := next(remaining_slots)) is not slot:
                earlier_slot.apply(state)
            results.append((slot, _render_entry(self._game.get_effective_game(state).wording, state, slot)))
        self._previous = {id(slot.events): (slot, entry) for slot, entry in results if slot.events}
        return [entry for _, entry in results]


def _render_entry(wording: Wording, state: State, slot: Slot) -> IndexedEntry:
    """Apply `slot` to `state` in place, and return its rendered entry."""
    character_ids, command = dict.fromkeys(slot.get_character_ids()), slot.command
    heading = format_log_heading(wording, state.get_clock(), wording.get_location(state, character_ids))
    rendered_events = render_events(wording, state, slot.events, character_ids, purpose=command.purpose)
    texts = [str(sentence) for _, _, sentence in rendered_events if sentence]
    markdown = [piece for text in texts[-1:] for piece in get_pieces(text) if isinstance(piece, MarkdownText)]
    picture_ids = events.get_picture_ids([event for event in slot.events if type(event) is events.NoteWritten])
    return IndexedEntry(
        slot.n, state.session, heading, " ".join(texts), slot.secret, command.why, sum(map(len, markdown)), picture_ids
    )
