"""The topics and quests that one audience can see, merged from the search index of each block."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, NotRequired, TypedDict

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.hints import CommandHint
from campaign_journal.domain.state import State
from campaign_journal.domain.text import (
    build_ambiguity_error,
    match_prefix,
    normalize_name,
    suggest_name,
    truncate_text,
)

from ..text.inflection import pluralize_noun
from .index import normalize_search_text
from .matching import EntryMatches

type BlockIndexes = Mapping[int, dict[str, Any]]

type EntryPosition = tuple[int, int]
"""A block's number, and an index into its list of indexed entries."""

_PATH_OR_POSSESSIVE_PATTERN = re.compile(r"^(?:[^/]*\S/)+(?=\S)|(?:\.md|'s|(?<=s)')$")
_ARTICLE_PATTERN = re.compile(r"^(?:the|an?) ")


class TopicPicture(TypedDict):
    """A picture of a topic."""

    id: str
    secret: bool


class Topic(TypedDict):
    """The public view of a topic."""

    name: str
    kind: str
    aliases: list[str]
    description: str
    secret: bool  # Whether no public entry mentions it.
    mentions: int
    secret_aliases: NotRequired[list[str]]  # Those of `aliases` that only secret entries give to a public topic.
    public_kind: NotRequired[str]  # The kind that players see, if a secret entry gave a public topic another.
    pictures: NotRequired[list[TopicPicture]]  # Present if `topic --attach` gave it any.


class Quest(TypedDict):
    """The public view of a quest."""

    title: str
    status: str
    text: str  # The objective.
    latest: str  # The text of the latest update, or of the outcome.
    session: int  # The session in which it was opened.
    secret: bool
    public_status: NotRequired[str]  # The status that players see, if a secret entry gave a public quest another.


class _QuestUpdate(NamedTuple):
    session: int
    title: str
    status: str
    text: str
    secret: bool


@dataclass
class CatalogueRecord:
    """The data collected about one character, topic or quest."""

    name: str
    kind: str = ""
    public_kind: str = ""
    is_public: bool = False  # Whether a public entry has any of its names.
    public_keys: set[str] = field(default_factory=set)  # Its normalized names that players know to be its own.
    character_id: int = 0
    quest_updates: list[_QuestUpdate] = field(default_factory=list)  # Empty unless it is a quest.
    aliases: dict[str, str] = field(default_factory=dict)
    # The latest secret (True) and public (False) description.
    descriptions: dict[bool, str] = field(default_factory=dict)
    pictures: dict[str, bool] = field(default_factory=dict)  # Whether each is secret, by id.
    # By block, the index of each entry that links to it, once for each link. A list may be shared with a block index.
    linked_entries: dict[int, list[int]] = field(default_factory=dict)

    def add_links(self, block_number: int, entry_indexes: list[int]) -> None:
        """Record the entries at `entry_indexes` of block `block_number` as linking to this record."""
        earlier = self.linked_entries.get(block_number)
        self.linked_entries[block_number] = earlier + entry_indexes if earlier else entry_indexes

    def to_topic(self) -> Topic:
        secret_description = self.descriptions.get(True, "")
        topic: Topic = {
            "name": self.name,
            "kind": "character" if self.character_id else self.kind or ("quest" if self.quest_updates else ""),
            "aliases": [alias for key, alias in self.aliases.items() if key != normalize_name(self.name)],
            "description": self.descriptions.get(False)
            or (f"(secret) {secret_description}" if secret_description and self.is_public else secret_description),
            "secret": self.is_secret,
            "mentions": sum(map(len, map(set, self.linked_entries.values()))),
        }
        secret_aliases = [alias for alias in topic["aliases"] if normalize_name(alias) not in self.public_keys]
        if secret_aliases and not self.is_secret:
            topic["secret_aliases"] = secret_aliases
        if self.kind != self.public_kind and not (self.is_secret or self.character_id):
            topic["public_kind"] = self.public_kind
        if self.pictures:
            topic["pictures"] = [{"id": picture_id, "secret": secret} for picture_id, secret in self.pictures.items()]
        return topic

    @property
    def is_secret(self) -> bool:
        """Whether players do not know its name. They may know an alias, as the name of another topic."""
        return not self.character_id and normalize_name(self.name) not in self.public_keys

    def to_quest(self) -> Quest | None:
        """Return the record's quest, or None if it is not a quest."""
        return _build_quest(self.quest_updates) if self.quest_updates else None


class Catalogue:
    """Looks up characters, topics and quests by name or alias."""

    def __init__(self, state: State, block_indexes: BlockIndexes) -> None:
        self.block_indexes = block_indexes
        self._characters = {
            character_id: CatalogueRecord(character.name, is_public=True, character_id=character_id)
            for character_id, character in state.characters.items()
        }
        # By normalized name and alias.
        self._records = {key: self._characters[character_id] for key, character_id in state.ids_by_name.items()}
        # By title only, so that an alias never merges two quests.
        self._quests: dict[str, list[_QuestUpdate]] = defaultdict(list)
        # By normalized name: each character who took it, with the position of that entry.
        self._holders: dict[str, list[tuple[EntryPosition, CatalogueRecord]]] = defaultdict(list)
        self._variants: dict[str, str] = {}  # The normalized name to which each normalized variant leads.
        self._apply_facts()
        self._add_linked_names()

    def _apply_facts(self) -> None:
        """Apply the renames, descriptions and quest updates of every block."""
        facts = [
            ((block_number, entry_index), event_name, fact)
            for block_number, block in self.block_indexes.items()
            for entry_index, event_name, fact in block.get("facts", ())
        ]
        for position, event_name, fact in facts:  # Names come first, since a link can precede the rename.
            if event_name == "CharacterNamed":
                self._holders[normalize_name(fact["name"])].append((position, self._characters[fact["who"]]))
            elif event_name == "CharacterRenamed":
                self._add_alias(self._characters[fact["who"]], fact["was"], is_secret=False)
        session = 0
        for position, event_name, fact in facts:
            session += event_name == "SessionBegan"
            if event_name == "TopicDescribed":
                self._apply_description(self._get_or_create_record(fact["name"], position), fact)
            elif event_name == "QuestMoved":
                updates = self._quests[normalize_name(fact["title"])]
                updates.append(_QuestUpdate(session, fact["title"], fact["status"], fact["text"], fact["secret"]))
                self._get_or_create_record(fact["title"], position).quest_updates = updates

    def _add_linked_names(self) -> None:
        """Add each entry to the records that it names. A name that has no record, and is no variant, creates one."""
        blocks = self.block_indexes.values()
        public_names = set().union(*[block.get("public", ()) for block in blocks])
        public_keys = {*map(normalize_name, public_names)}
        public_keys.update(self._holders, *(record.public_keys for record in self._records.values()))
        for name in (name for block in blocks for name in block.get("places", ())):
            record = self._get_or_create_record(name)
            record.kind, record.public_kind = record.kind or "place", record.public_kind or "place"
        # A public variant never leads to a secret name, so players' links group as they do without the secret.
        keys_by_stem = {(get_name_stem(key), key in public_keys): key for key in reversed(self._records)}
        names = dict.fromkeys(name for block in blocks for name in block.get("names", ()))
        for name in sorted(names, key=lambda name: bool(_PATH_OR_POSSESSIVE_PATTERN.search(normalize_name(name)))):
            if (key := normalize_name(name)) not in self._records:
                stem = get_name_stem(key)
                target_key = keys_by_stem.get((stem, True)) or keys_by_stem.setdefault((stem, key in public_keys), key)
                if target_key == key:
                    self._records[key] = CatalogueRecord(name)
                else:
                    self._variants[key] = target_key
        # Only a name that several characters have had depends on the entry in which it is used.
        shared_keys = {key for key, holders in self._holders.items() if len(holders) > 1}
        shared_keys.update([key for key, target_key in self._variants.items() if target_key in shared_keys])
        records = {name: self._get_or_create_record(name) for name in names if normalize_name(name) not in shared_keys}
        for block_number, block in self.block_indexes.items():
            for name, entry_indexes in block.get("names", {}).items():
                if name not in records:
                    for entry_index in entry_indexes:
                        record = self._get_or_create_record(name, (block_number, entry_index))
                        record.add_links(block_number, [entry_index])
                else:
                    records[name].add_links(block_number, entry_indexes)
        for name in public_names & records.keys():
            records[name].is_public = True
        for key in public_keys:
            if (public_record := self._records.get(key)) and key == normalize_name(public_record.name):
                public_record.public_keys.add(key)

    def _get_or_create_record(self, name: str, position: EntryPosition | None = None) -> CatalogueRecord:
        return self.get_record(name, position) or self._records.setdefault(normalize_name(name), CatalogueRecord(name))

    def _add_alias(self, record: CatalogueRecord, alias: str, is_secret: bool) -> None:
        """Make `alias` refer to `record`, unless it is a character's name.

        A topic of that name is merged into `record`.
        """
        key, other = normalize_name(alias), self._records.get(normalize_name(alias))
        if other and other.character_id and key == normalize_name(other.name):
            return
        names = {key: alias}
        # The alias is another topic's name.
        if other and other is not record and key == normalize_name(other.name):
            names |= other.aliases
            record.kind, record.quest_updates = record.kind or other.kind, record.quest_updates or other.quest_updates
            record.public_kind = record.public_kind or ("" if is_secret else other.public_kind)
            record.descriptions = other.descriptions | record.descriptions
            record.pictures = other.pictures | record.pictures
        elif other:
            other.aliases.pop(key, None)
        record.aliases |= names
        record.public_keys.update(() if is_secret else (key, *(names.keys() & other.public_keys if other else ())))
        self._records |= dict.fromkeys(names, record)

    def _apply_description(self, record: CatalogueRecord, fact: dict[str, Any]) -> None:
        """Update `record` with `fact`, the fields of a `TopicDescribed` event."""
        kind, text, secret, pictures = fact["kind"], fact["text"], fact["secret"], fact["pictures"]
        for alias in fact["aliases"]:
            self._add_alias(record, alias, secret)
        record.kind = kind or record.kind
        record.public_kind = kind if kind and not secret else record.public_kind
        record.descriptions |= {secret: text} if text else {}
        record.pictures |= {picture_id: secret and record.pictures.get(picture_id, True) for picture_id in pictures}

    def _list_records(self) -> list[CatalogueRecord]:
        return [*{id(record): record for record in self._records.values()}.values()]

    def list_names(self) -> list[str]:
        """Return every name and alias."""
        return [name for record in self._list_records() for name in (record.name, *record.aliases.values())]

    def list_topics(self) -> list[Topic]:
        """Return the topics, sorted by name.

        A character or a quest is included only if it has a kind, alias or description.
        """
        described_records = (
            record
            for record in self._list_records()
            if record.kind
            or record.aliases
            or record.descriptions
            or record.pictures
            or not (record.character_id or record.quest_updates)
        )
        return sorted(
            (record.to_topic() for record in described_records), key=lambda topic: normalize_search_text(topic["name"])
        )

    def list_quests(self, session: int | None = None) -> list[Quest]:
        """Return the quests, open ones first, as of the end of `session`, or as of now if it is None."""
        update_lists = (
            [update for update in updates if session is None or update.session <= session]
            for updates in self._quests.values()
        )
        return sorted(
            (_build_quest(updates) for updates in update_lists if updates), key=lambda quest: quest["status"] != "open"
        )

    def get_record(self, name: str, position: EntryPosition | None = None) -> CatalogueRecord | None:
        """Return the record whose name, alias or linked variant equals `name`, ignoring case, or None.

        If several characters have had `name`, return the one who had it at `position`, or by default has it now.
        """
        key = self._variants.get(key := normalize_name(name), key)
        if position and len(holders := self._holders.get(key, [])) > 1:
            return next((record for start, record in reversed(holders) if start <= position), holders[0][1])
        return self._records.get(key)

    def get_variant_target(self, name: str) -> str | None:
        """Return the name or alias of which the linked `name` is a variant, normalized, or None if it is no variant."""
        return self._variants.get(normalize_name(name))

    def list_record_names(self, record: CatalogueRecord) -> list[str]:
        """Return the name and the aliases of `record`, and the former names that other characters have taken."""
        former_names = (
            self._records[key].name
            for key, holders in self._holders.items()
            if len(holders) > 1 and any(holder is record for _, holder in holders)
        )
        return [*dict.fromkeys([record.name, *record.aliases.values(), *former_names])]

    def resolve_name(self, query: str) -> CatalogueRecord:
        """Return the record whose name or alias equals or starts with `query`, ignoring case and diacritics.

        Raise an error if no record matches, or if several do.
        """
        name = query.removeprefix("[[").removesuffix("]]")
        if exact := self.get_record(name):
            return exact
        records_by_search_key = {normalize_search_text(key): record for key, record in self._records.items()}
        matches = [
            *{
                id(records_by_search_key[key]): records_by_search_key[key]
                for key in match_prefix(normalize_search_text(name), records_by_search_key)
            }.values()
        ]
        if len(matches) > 1:
            raise build_ambiguity_error(name, sorted(record.name for record in matches))
        if not matches:
            hint = suggest_name(
                name, self.list_names(), CommandHint(f"search {truncate_text(name)}", "For where it was written")
            )
            raise Refusal(f'Nothing is known as "{truncate_text(name)}".', hint)
        return matches[0]

    def find_linked_entries(self, record: CatalogueRecord) -> EntryMatches:
        """Return the entries that link to `record`, that have it as their speaker, or that involve its character."""
        matches: EntryMatches = defaultdict(
            set, {block_number: set(entry_indexes) for block_number, entry_indexes in record.linked_entries.items()}
        )
        for block_number, block in self.block_indexes.items():
            spoken_entries = (
                entry_indexes
                for name, entry_indexes in block.get("speakers", {}).items()
                if self._records.get(normalize_name(name)) is record
            )
            for entry_indexes in (*spoken_entries, block.get("people", {}).get(str(record.character_id), ())):
                matches[block_number].update(entry_indexes)
        return matches


@lru_cache(maxsize=16_384)
def get_name_stem(key: str) -> str:
    """Return the form that the normalized name `key` shares with its path, possessive, article and plural variants."""
    return pluralize_noun(_ARTICLE_PATTERN.sub("", _PATH_OR_POSSESSIVE_PATTERN.sub("", key)))


def _build_quest(updates: list[_QuestUpdate]) -> Quest:
    """Return the quest that results from `updates`.

    Its objective is the first public one, or else the first secret one.
    """
    secret = all(update.secret for update in updates)
    status = next((update.status for update in reversed(updates) if update.status), "open")
    objectives = [update for update in updates if update.text and update.status == "open"]
    objective = next((update for update in objectives if not update.secret), objectives[0] if objectives else None)

    def format_update(update: _QuestUpdate | None) -> str:
        return "(secret) " * (update.secret and not secret) + update.text if update and update.text else ""

    latest = "" if updates[-1] is objective else format_update(updates[-1])
    quest = Quest(
        title=updates[0].title,
        status=status,
        text=format_update(objective),
        latest=latest,
        session=updates[0].session,
        secret=secret,
    )
    public_status = next((update.status for update in reversed(updates) if update.status and not update.secret), status)
    if public_status != status:
        quest["public_status"] = public_status
    return quest
