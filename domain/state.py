"""The state of a campaign at one point of its history.

State holds only JSON values, and a list or dict inside it is replaced, never changed in place. A copy is therefore
shallow, and a snapshot is plain JSON. The rule file is the exception: a snapshot stores only the number of its entry.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, override

from .character import Character as Character
from .character import CharacterRef as CharacterRef
from .errors import Refusal
from .game_time import TimeScale
from .hints import CommandHint, OptionHint
from .text import (
    build_ambiguity_error,
    format_list,
    match_prefix,
    normalize_name,
    split_items,
    suggest_name,
    truncate_text,
)

if TYPE_CHECKING:
    from .rule_files.rulebook import Rulebook

PARTY = "party"
"""The keyword that, in place of names, means everyone present."""


class CharacterNotInHistoryError(Refusal):
    """The character `id` has not been added at this point of the history, or their `add` was undone."""

    def __init__(self, id: int, name: str = "The character") -> None:
        super().__init__(f"{name}, added by entry {id}, is not in the story at this point.")
        self.id = id


class State:
    """The state that every game has. A game's subclass adds its clock and any pending work."""

    _later_state: State | None = None
    rulebook: Rulebook | None = None  # The rule file in force.
    adopted = 0  # The number of the entry that stores `rulebook`.
    ticks = 0  # The hours or watches elapsed on the rule file's clock.
    minutes = 0  # The minutes past the hour, on any clock of hours.
    place = ""  # The party's location, as the rule file's procedures set it.
    effects: Sequence[Any] = ()  # Each active timed effect, oldest first.
    quests = ""  # The order of the status changes in `quest_index`. `quests.py` describes both.
    quest_index: dict[str, dict[str, list[list[Any]]]] = {}  # noqa: RUF012 (never mutated)
    secrets: Mapping[str, Any] = {}  # The secret "fields", their values on the "sheets", and their "effects".
    suspended_effects: Sequence[Any] | None = None  # The public effects, while the secret ones take their place.

    def __init__(self) -> None:
        self.title = ""
        self.rules: dict[str, int] = {}
        self.custom_fields: dict[str, dict[str, Any]] = {}  # The attributes given to `track`, by field name.
        self.session = 0
        self.characters: dict[int, Character] = {}  # In roster order.
        self.ids_by_name: dict[str, int] = {}  # Character ids, by normalized name.

    def get_clock(self) -> dict[str, Any]:
        """Return the parts of the current game time by name, or an empty dict if the game has no clock."""
        clock = self.rulebook and self.rulebook.clock
        return clock.get_time(self.ticks, self.minutes) if clock else {}

    def get_time_scale(self) -> TimeScale | None:
        """Return the units of the game's clock, or None if it has no clock."""
        return self.rulebook.clock.scale if self.rulebook and self.rulebook.clock else None

    def get_current_time(self) -> int:
        """Return the time units (minutes or watches) since the start of day 1, or 0 if the game has no clock."""
        return self.ticks * scale.tick_length + self.minutes if (scale := self.get_time_scale()) else 0

    @property
    def counters(self) -> list[str]:
        """The names of the custom fields that are numbers."""
        return [name for name, spec in self.custom_fields.items() if "kind" not in spec]

    def get_shared_field_names(self) -> list[str]:
        """Return the names of the custom fields of which the party has one value."""
        return [name for name, spec in self.custom_fields.items() if "shared" in spec]

    def get_party_sheets(self) -> list[Character]:
        """Return the sheets that hold the party's shared fields, which are all except the stashes."""
        return [character for character in self.characters.values() if not self.has_flag(character, "stash")]

    def get_secret_field_names(self) -> set[str]:
        """Return the names of the secret fields, whether or not they are on the sheets."""
        return {
            *self.secrets.get("fields", ()),
            *(name for name, spec in self.custom_fields.items() if "secret" in spec),
        }

    def replace_secrets(self, secrets: Mapping[str, Any]) -> None:
        """Set `secrets`. An empty value is not stored, so that equal states have equal attributes."""
        self._set_unless_empty("secrets", secrets if secrets.get("fields") else {})

    def _set_unless_empty(self, attribute: str, value: Any) -> None:
        if value:
            setattr(self, attribute, value)
        else:
            vars(self).pop(attribute, None)

    def open_secrets(self) -> None:
        """Move the secret fields onto the sheets, in place. A character added since then gets their initial values.

        The secret effects replace the public ones, so that neither kind can end or revise the other.
        """
        self.suspended_effects = self.effects
        self._set_unless_empty("effects", self.secrets.get("effects"))
        if not self.secrets:
            return
        specs, stored_sheets = self.secrets["fields"], self.secrets["sheets"]
        self.custom_fields = self.custom_fields | specs
        for character in self.characters.values():
            character.update(stored_sheets.get(str(character.id), ()))
        party = self.get_party_sheets()
        for name, spec in specs.items():
            initial_value = max(spec.get("low", 0), min(0, spec.get("high", 0)))
            for character in party:
                if "shared" in spec and name in party[0]:
                    character[name] = party[0][name]
                elif initial_value and not name.startswith("max_"):
                    character.setdefault(name, initial_value)
        self.replace_secrets({})

    def close_secrets(self) -> None:
        """Move the secret fields from the sheets into `secrets`, in place. It reverses `open_secrets`."""
        effects = [*self.effects]
        self._set_unless_empty("effects", vars(self).pop("suspended_effects"))
        if not (specs := {name: spec for name, spec in self.custom_fields.items() if "secret" in spec}):
            return
        self.custom_fields = {name: spec for name, spec in self.custom_fields.items() if name not in specs}
        sheets = {
            str(character.id): values
            for character in self.characters.values()
            if (values := {name: character.pop(name) for name in specs if name in character})
        }
        self.replace_secrets({"fields": specs, "sheets": sheets, "effects": effects})

    def with_secrets(self) -> Self:
        """Return the state as the GM reads it, with the secret fields on the sheets. It is a copy if there are any."""
        if not self.secrets:
            return self
        copy = self.copy()
        copy.open_secrets()
        del copy.suspended_effects
        copy.effects = [*self.effects, *(effect | {"name": f"(secret) {effect['name']}"} for effect in copy.effects)]
        return copy

    def without_secrets(self) -> Self:
        """Return the state without its `secrets`. It is a copy if there are any."""
        if not self.secrets:
            return self
        copy = self.copy()
        copy.replace_secrets({})
        return copy

    def get_storage_key(self, name: str) -> str:
        """Return the storage key of the built-in field `name`: `_name` if a custom field shadows it, else `name`."""
        return f"_{name}" if name in self.custom_fields else name

    def has_flag(self, character: Character, flag: str) -> bool:
        """Return whether the built-in `flag`, such as "dead", is set on `character`."""
        key = self.get_storage_key(flag) if flag in self.custom_fields else flag
        return key in character and character[key] is True

    def get_absence_reason(self, character: Character) -> str:
        """Return why `character` is out of play ("retired", "dead", "stash" or "away"), or "" if they are present."""
        if character["retired"]:
            return "retired"
        if self.has_flag(character, "dead"):
            return "dead"
        if self.has_flag(character, "stash"):
            return "stash"
        return "away" if character["away"] else ""

    def is_active(self, character: Character) -> bool:
        """Return whether `character` is present or away, and so is not dead, retired or a stash."""
        return self.get_absence_reason(character) in ("", "away")

    def is_party_reference(self, ref: CharacterRef) -> bool:
        """Return whether `ref` is the keyword `party`. A character who has that name takes precedence."""
        return isinstance(ref, str) and normalize_name(ref) == PARTY and PARTY not in self.ids_by_name

    def get_present_characters(self) -> list[Character]:
        """Return the characters who are in play, in roster order."""
        return [character for character in self.characters.values() if not self.get_absence_reason(character)]

    def find_character(self, ref: CharacterRef) -> Character:
        """Return the character whose id, name or unique name prefix is `ref`. Otherwise raise `Refusal`."""
        if isinstance(ref, int):
            if ref not in self.characters:
                raise CharacterNotInHistoryError(ref)
            return self.characters[ref]
        key = normalize_name(ref)
        if key in self.ids_by_name:
            return self.characters[self.ids_by_name[key]]
        matches = [self.characters[self.ids_by_name[name]] for name in match_prefix(key, self.ids_by_name)]
        if len(matches) == 1:
            self._check_prefix_not_other_name(ref, matches[0])
            return matches[0]
        if matches:
            has_spaces = any(" " in character.name for character in matches)
            raise build_ambiguity_error(
                ref, (character.name for character in matches), "the name, in quotes" if has_spaces else "the name"
            )
        characters = self.characters.values()
        fallback_hint = (
            f"The characters are {format_names(list(characters))}."
            if characters
            else CommandHint("add NAME", "Add one with")
        )
        hint = (
            OptionHint(
                f"A name belongs in that place. If it is what a die showed, type: --dice {truncate_text(ref)}",
                ["--dice"],
                inline=True,
            )
            if key.isdigit()
            else suggest_name(ref, (candidate.name for candidate in characters), fallback_hint)
        )
        raise Refusal(f'No character is called "{truncate_text(ref)}".', hint)

    def count_remaining_name_words(self, ref: CharacterRef, following: Sequence[CharacterRef]) -> int:
        """Return how many of the `following` words complete the unquoted name that begins with `ref`.

        For `die Old Tom of the plague`, it is 1.
        """
        if isinstance(ref, int) or not following or normalize_name(ref) in self.ids_by_name:
            return 0
        matches = match_prefix(ref, self.ids_by_name)
        first, *rest = matches[0].split() if len(matches) == 1 else [""]
        typed_words = [normalize_name(str(word)) for word in (ref, *following[: len(rest)])]
        return len(rest) if typed_words == [first, *rest] and " ".join(rest) not in self.ids_by_name else 0

    def _check_prefix_not_other_name(self, prefix: str, match: Character) -> None:
        """Raise `Refusal` if `prefix` is a past, current or later whole name of a character other than `match`."""
        owners = [
            character for character in (self._later_state or self).characters.values() if character.has_had_name(prefix)
        ]
        if owners and all(character.id != match.id for character in owners):
            current_owner = self.characters.get(owners[0].id)
            raise Refusal(
                f'"{prefix}" is {f"called {current_owner.name}" if current_owner else "not in the story"} '
                "at this point. "
                f"If you mean {match.name}, type the whole name."
            )

    def with_later_names(self, later_state: State) -> Self:
        """Return a copy for name lookups in the past. No name in `later_state` is read as another's prefix."""
        copy = self.copy()
        copy._later_state = later_state
        return copy

    def is_name_list(self, text: str) -> bool:
        """Return whether `text` consists of character names, and so was probably typed in the wrong argument.

        Only a prefix of up to 3 characters counts as a name, because a longer one may be an ordinary word.
        """
        return all(
            key in self.ids_by_name or (len(key) <= 3 and match_prefix(key, self.ids_by_name))
            for key in map(normalize_name, split_items(text) or [text])
        )

    def get_name(self, ref: CharacterRef) -> str:
        """Return the current name of the character that `ref` identifies."""
        return self.find_character(ref).name

    def copy(self) -> Self:
        """Return a copy to which events can be applied without changing this state."""
        return self.with_characters({id: Character(character) for id, character in self.characters.items()})

    def with_characters(self, characters: dict[int, Character]) -> Self:
        """Return a copy whose sheets are `characters`, which are not copied."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), characters=characters)
        return copy

    def to_data(self) -> dict[str, Any]:
        """Return the state as JSON values for a snapshot, without the rule file."""
        data = {**vars(self), "characters": list(self.characters.values())}
        data.pop("rulebook", None)
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Return the state that `to_data` serialized as `data`. The caller restores `rulebook`."""
        state = cls()
        vars(state).update(
            data, characters={character["_id"]: Character(character) for character in data["characters"]}
        )
        return state

    @override
    def __eq__(self, other: object) -> bool:
        # The order of custom fields is compared too, because sheets list them in declaration order.
        return (
            isinstance(other, State) and vars(self) == vars(other) and [*self.custom_fields] == [*other.custom_fields]
        )


def format_names(characters: list[Character]) -> str:
    """Return the names of `characters` as an English list, such as "Mira, Tor and Wat"."""
    return format_list(character.name for character in characters)
