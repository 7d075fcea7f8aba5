"""Completion of partly typed lines, for the prompt, a shell, the page and a seat."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import override

from campaign_journal.domain import arguments
from campaign_journal.domain.arguments.time import RechargeWord
from campaign_journal.domain.command import Verb, get_argument_types
from campaign_journal.domain.effects.recharge import get_recharge_words
from campaign_journal.domain.errors import JournalError
from campaign_journal.domain.fields import CHANGE_PATTERN, Field
from campaign_journal.domain.items import unpack_item
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import PARTY, Character, State
from campaign_journal.domain.text import normalize_name
from campaign_journal.domain.verbs import Adjust, Expect, Give, Rule, Split
from campaign_journal.domain.verbs.adopt import FileName

from ..capabilities import Capabilities
from ..query_service import QueryService
from ..rule_files import list_all_games, list_shipped_games
from .parser import find_verb, tokenize_line
from .queries import QUERIES
from .query import FieldName, VerbName
from .seat_lines import starts_with_actor
from .syntax import get_syntax
from .tokenizer import join_words, split_words

_LAST_WORD = re.compile(r'(?:[^\s"\\]|\\.|"(?:[^"\\]|\\.)*+"?)*+')
_OPEN_LINK = re.compile(r"\[\[([^\[\]|]*)$")


class Completer:
    """Completes lines of `rulesets` on `state`. Topics and quests are completed only if there is a `service`."""

    def __init__(self, rulesets: Sequence[Ruleset], state: State, service: QueryService | None = None) -> None:
        self._service = service
        self.rulesets = rulesets
        self.state = state
        self.names = [character.name for character in state.characters.values()]
        self.commands = [verb for ruleset in rulesets for verb in ruleset.commands]

    def get_verbs(self) -> Collection[str]:
        """Return the verbs that may start a line."""
        return [*self.commands, *QUERIES]

    def get_options(self, verb: type[Verb]) -> Mapping[str, tuple[str, arguments.ArgumentType]]:
        """Return the options of `verb` by spelling, each with its field name and argument type."""
        return get_syntax(verb).options

    def get_character_names(self, verb: type[Verb], field: str) -> Iterable[str]:
        """Return the names that the argument `field` of `verb` accepts."""
        accepts_party = isinstance(get_argument_types(verb).get(field), arguments.Targets | arguments.NamesOrParty)
        return [*self.names, PARTY] if accepts_party else self.names

    def complete_line(self, text: str) -> list[str]:
        """Return each completion of the last word of `text`, as a whole line."""
        prefix, words = self.complete_last_word(text)
        return [text.removesuffix(prefix) + word for word in words]

    def complete_last_word(self, text: str) -> tuple[str, list[str]]:
        """Return the last word of `text` as typed so far, and the words that could replace it."""
        if link := _OPEN_LINK.search(text):
            return link[0], [
                f"[[{name}]]"
                for name in self._get_topic_names()
                if normalize_name(name).startswith(normalize_name(link[1]))
            ]
        prefix = next(word[0] for word in _LAST_WORD.finditer(text) if word.end() == len(text))
        try:
            # The last word may have an unclosed quote.
            stem = "".join(split_words(prefix + '"' * (len(re.findall(r'(?<!\\)"', prefix)) % 2)))
            return prefix, [
                join_words([word]) for word in self.complete_word(tokenize_line(text.removesuffix(prefix)), stem)
            ]
        except JournalError:
            return prefix, []

    def complete_word(self, words: Sequence[str], prefix: str) -> list[str]:
        """Return the words that could follow `words` and that start with `prefix`, ignoring case."""
        return _filter_by_prefix(self.get_candidates(words, prefix), prefix)

    def complete_argument(self, verb: type[Verb], field: str, words: Sequence[str], prefix: str) -> list[str]:
        """Return the values of argument `field` of `verb` that start with `prefix`, after the positional `words`."""
        return _filter_by_prefix(
            self._get_argument_values(verb, field, get_argument_types(verb)[field], words, prefix), prefix
        )

    def get_candidates(self, words: Sequence[str], prefix: str) -> Iterable[str]:
        """Return the words that could follow `words`. `prefix` selects options or values, but does not filter them."""
        if not words or [word.lower() for word in words] == ["help"]:
            return sorted(self.get_verbs())
        verb, rest = self._find_verb(words)
        if verb is None or verb.verb not in self.get_verbs():
            return ()
        if "--" in rest:
            inner = rest[rest.index("--") + 1 :]
            return (
                ()
                if "--" not in self.get_options(verb)
                else self.get_candidates(inner, prefix)
                if inner
                else sorted(self.commands)
            )
        options, positionals = self.get_options(verb), [*get_syntax(verb).positionals.items()]
        value_options = {
            spelling
            for spelling, (_, argument_type) in options.items()
            if not isinstance(argument_type, arguments.Flag)
        }
        if rest and rest[-1] in value_options:
            return self._get_argument_values(verb, *options[rest[-1]], rest, prefix)
        positional_count = count_positionals(rest, value_options)
        if (
            prefix.startswith("-")
            or not positionals
            or (positional_count >= len(positionals) and not positionals[-1][1].is_variadic)
        ):
            return options
        return self._get_argument_values(verb, *positionals[min(positional_count, len(positionals) - 1)], rest, prefix)

    def _find_verb(self, words: Sequence[str]) -> tuple[type[Verb] | None, Sequence[str]]:
        """Return the verb that `words` begin with, or None, and the remaining words."""
        if query := QUERIES.get(words[0].lower()):
            return query, words[1:]
        for ruleset in self.rulesets:
            try:
                return find_verb(words, ruleset)
            except JournalError:
                continue
        return None, ()

    def _get_argument_values(
        self, verb: type[Verb], field: str, argument_type: arguments.ArgumentType, words: Sequence[str], prefix: str
    ) -> Iterable[str]:
        """Return the candidates for the argument `field` of `verb`, after the arguments `words`."""
        match argument_type:
            case arguments.ChoicesByName() if "," not in prefix:
                return [f"{name}:{choice}" for name in self.names for choice in argument_type.choices]
            case arguments.Name() | arguments.Names():
                return self.get_character_names(verb, field)
            case arguments.GameName():
                return list_all_games()
            case arguments.QuestTitle():
                return (
                    [quest["title"] for quest in self._service.create_search_reader().build_catalogue().list_quests()]
                    if self._service
                    else ()
                )
            case arguments.TopicName():
                return self._get_topic_names()
            case FileName():
                return list_shipped_games()
            case arguments.CountsByName():
                return [f"{name}:" for name in self.get_character_names(verb, field)]
            case arguments.Changes() if verb in (Adjust, Give) and (change := CHANGE_PATTERN.fullmatch(prefix)):
                keyword = arguments.ALL if verb is Give else "max" if change[2] == "=" else ""
                value_prefix = "" if "," in prefix else prefix[: change.start(3)]
                return [
                    value_prefix + value
                    for value in self._get_field_values(words[0], normalize_name(change[1]), keyword)
                ]
            case arguments.Changes():
                return self._get_change_prefixes(verb, argument_type, words)
            case arguments.Label() if (verb, field) == (Adjust, "end"):
                return [*dict.fromkeys(effect["name"].strip("“”") for effect in self.state.effects)]
            case RechargeWord():
                return [word for ruleset in self.rulesets for word in get_recharge_words(ruleset, self.state)]
            case FieldName():
                return self._get_field_names()
            case VerbName():
                return self.commands
        if verb is Split and field == "field":
            return [
                sheet_field.name
                for sheet_field in self._get_fields()
                if sheet_field.kind == "number" and not sheet_field.read_only_hint
            ]
        return argument_type.get_suggestions(self.find_character(words[0] if words else ""))

    def find_character(self, name: str) -> Character:
        """Return the character called `name`, or an empty character if there is none."""
        try:
            return self.state.find_character(name)
        except JournalError:
            return Character()

    def _get_topic_names(self) -> list[str]:
        return self._service.create_search_reader().build_catalogue().list_names() if self._service else []

    def _get_field_values(self, name: str, field: str, keyword: str) -> list[str]:
        """Return the items in the list `field` of character `name`, or `keyword` (`all` or `max`) if it is a number."""
        value = self.find_character(name).get(field)
        if suggestions := self.state.rulebook and self.state.rulebook.get_suggestions(field):
            held_items = [unpack_item(item)[0] for item in value] if isinstance(value, list) else []
            return [*dict.fromkeys((*held_items, *suggestions))]
        if isinstance(value, list):
            return [unpack_item(item)[0] for item in value]
        numbers = (sheet_field.name for sheet_field in self._get_fields() if sheet_field.kind == "number")
        return [keyword] if keyword and field in numbers else []

    def _get_change_prefixes(
        self, verb: type[Verb], argument_type: arguments.ArgumentType, words: Sequence[str]
    ) -> Iterable[str]:
        """Return the field or rule names with which a change such as `hp=3` can start in `verb`."""
        if verb is Rule:
            return [f"{rule}=" for ruleset in self.rulesets for rule in ruleset.all_house_rules]
        if verb is Expect:
            keys = [f"{key}=" for key in (self._get_field_names() if words else self.state.get_clock())]
            return keys if words else [*self.names, *keys]
        usable = [
            field.name for field in self._get_fields() if (field.goods if verb is Give else not field.read_only_hint)
        ]
        changes = [f"{name}=" for name in usable] if "=" in argument_type.metavar else usable
        return [*changes, arguments.ALL] if verb is Give else changes

    def _get_fields(self) -> list[Field]:
        return [field for ruleset in self.rulesets for field in ruleset.get_fields(self.state).values()]

    def _get_field_names(self) -> list[str]:
        return [field.name for field in self._get_fields()]


class UserCompleter(Completer):
    """Offers only the verbs, options and characters that `capabilities` permit."""

    def __init__(self, capabilities: Capabilities) -> None:
        service = capabilities.service
        super().__init__([service.ruleset], service.state, service)
        self._capabilities = capabilities
        self.commands = [*capabilities.get_commands()]

    @override
    def get_verbs(self) -> Collection[str]:
        return [*self.commands, *self._capabilities.get_queries(), "help"]

    @override
    def get_candidates(self, words: Sequence[str], prefix: str) -> Iterable[str]:
        """Return the candidates after `words`. A seat also gets those for a line that leaves out its character."""
        verb, rest = self._find_verb(words) if words and self._capabilities.seat_id else (None, ())
        if not (verb and starts_with_actor(verb)):
            return super().get_candidates(words, prefix)
        own_names = self._capabilities.get_character_names()
        if rest and self.find_character(rest[0]).get("name") in own_names:
            return super().get_candidates(words, prefix)
        return [*(() if rest else own_names), *super().get_candidates([verb.verb, own_names[0], *rest], prefix)]

    @override
    def get_options(self, verb: type[Verb]) -> Mapping[str, tuple[str, arguments.ArgumentType]]:
        withheld = {*self._capabilities.get_withheld_fields(verb), "json"}
        return {spelling: option for spelling, option in get_syntax(verb).options.items() if option[0] not in withheld}

    @override
    def get_character_names(self, verb: type[Verb], field: str) -> Iterable[str]:
        return self._capabilities.get_character_names() if field == getattr(verb, "seat", "") else self.names


def _filter_by_prefix(candidates: Iterable[str], prefix: str) -> list[str]:
    """Return `prefix` completed by each of `candidates` that starts with the part after its last comma."""
    head, comma, last = prefix.rpartition(",")
    return [
        head + comma + word
        for word in dict.fromkeys(candidates)
        if normalize_name(word).startswith(normalize_name(last))
    ]


def count_positionals(words: Sequence[str], value_options: Collection[str]) -> int:
    """Return how many of `words` are neither an option nor the value of one of `value_options`."""
    return sum(
        not word.startswith("--") and previous_word not in value_options
        for previous_word, word in zip(["", *words], words, strict=False)
    )
