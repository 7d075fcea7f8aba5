"""Rewrites the links of a recap's slots, so that each has the current name of what it meant when it was written."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from campaign_journal.domain.command import Command
from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.events import Event, TopicDescribed, replace_fields
from campaign_journal.domain.links import WIKILINK_PATTERN, find_links
from campaign_journal.domain.state import Character, State
from campaign_journal.domain.text import normalize_name
from campaign_journal.domain.verbs import Topic

from ..search.catalogue import Catalogue
from ..text.spans import find_cached_links

_TEXT_FIELDS = ("text", "purpose", "cause", "why")
_CODE_OR_URL = r"`[^`\n]*`|://\S+"


class LinkBinder:
    """Binds a variant, such as `[[goblins]]`, to its topic, and a reused name to the character who had it then."""

    def __init__(self, final_state: State, load_catalogue: Callable[[], Catalogue]) -> None:
        """`load_catalogue` is called at most once, when the first link needs it."""
        self._final_state, self.load_catalogue = final_state, cache(load_catalogue)
        self._get_variant_target = lru_cache(maxsize=4096)(lambda name: self.load_catalogue().get_variant_target(name))
        holder_ids: dict[str, set[int]] = defaultdict(set)
        spellings = set()
        for character in final_state.characters.values():
            for name in _list_names(character):
                holder_ids[normalize_name(name)].add(character.id)
                spellings.add(name)
        self._holder_ids = {key: sorted(ids) for key, ids in holder_ids.items() if len(ids) > 1}
        # Longest first, so that "Mira" is not found inside "Old Mira".
        names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) if self._holder_ids else "(?!)"
        self._pattern = re.compile(rf"{WIKILINK_PATTERN.pattern}|{_CODE_OR_URL}|(?<!\w)(?P<mention>{names})(?!\w)")

    def bind_slots(self, state: State, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield `slots` with their links bound. `state` is the state before them, and may be changed in place."""
        for slot in slots:
            command = self._bind_fields(state, slot.command)
            if command is slot.command:
                yield slot
            else:
                yield slot._replace(
                    command=command, events=tuple(self._bind_fields(state, event) for event in slot.events)
                )
            if self._holder_ids:  # Only a reused name needs the state.
                slot.apply(state)

    def _bind_fields[M: Command | Event](self, state: State, model: M) -> M:
        """Return the command or event `model` with its text fields bound, or `model` itself if none changes."""
        fields, changes = vars(model), {}
        for name in _TEXT_FIELDS:
            if (text := fields.get(name)) and isinstance(text, str) and (self._holder_ids or self._has_variant(text)):
                changes[name] = self._pattern.sub(lambda match: self._bind_match(state, match), text)
        if self._holder_ids and isinstance(model, (Topic, TopicDescribed)):
            changes["name"] = self._find_former_holder(state, normalize_name(model.name)) or model.name
        return model if not changes or changes.items() <= fields.items() else replace_fields(model, **changes)

    def _has_variant(self, text: str) -> bool:
        """Return whether `text` links to a variant of a topic's name."""
        return "[[" in text and any(self._get_variant_target(link.name) for link in find_cached_links(text))

    def _bind_match(self, state: State, match: re.Match[str]) -> str:
        """Return the replacement for `match`, which is a link, a character's name, code or a URL."""
        if label := match["mention"]:
            target = self._find_former_holder(state, normalize_name(label))
        elif match[2] and (links := find_links(match[0])):
            (name, label), catalogue = links[0], self.load_catalogue()
            key = catalogue.get_variant_target(name)
            record = catalogue.get_record(key) if key else None
            target = self._find_former_holder(state, key or normalize_name(name)) or (record.name if record else None)
        else:
            target = None
        link = f"[[{target}\\|{label}]]"  # The backslash keeps it in one cell of a table.
        return link if target and find_links(link) == [(target, label)] else match[0]

    def _find_former_holder(self, state: State, key: str) -> str | None:
        """Return the final name of the character whom the normalized name `key` means in `state`.

        Return None unless `key` has since passed to another character.
        """
        if not (holder_ids := self._holder_ids.get(key)):
            return None
        earlier_ids = (
            character.id
            for character in state.characters.values()
            if key in map(normalize_name, _list_names(character))
        )
        holder_id = state.ids_by_name.get(key) or max(earlier_ids, default=holder_ids[0])
        return None if holder_id == self._final_state.ids_by_name.get(key) else self._final_state.get_name(holder_id)


def _list_names(character: Character) -> list[str]:
    return [character.name, *character.get("_former_names", ())]
