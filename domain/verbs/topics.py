"""The `topic` and `quest` commands, which record people, places and quests."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Self, override

from ..arguments import Flag, Items, Label, QuestTitle, Text, TopicName
from ..command import GM_ONLY, Command, Secret
from ..decision_context import DecisionContext, GameRules
from ..errors import Refusal, UsageError
from ..events import QuestMoved, TopicDescribed
from ..hints import CommandHint, OptionHint, SyntaxHint
from ..quests import QuestStatus, count_quests, find_known_quest, get_known_quests
from ..secret_parts import has_only_secret_parts, remove_secret_parts
from ..state import State
from ..text import build_ambiguity_error, match_prefix, normalize_name, quote_name, suggest_name, truncate_text
from .attachments import Attachments

MAX_QUESTS = 2_000
MAX_UNQUOTED_NAME_WORDS = 8


Public = Annotated[bool, Flag("--public", "Tell the players, even if the topic or quest has been secret."), GM_ONLY]


class TopicCommand(Command):
    """Base class of commands that add to a topic or quest. An addition to a secret one is secret unless `public`."""

    is_narrative = True

    if TYPE_CHECKING:  # Each subclass declares these last, which is their order in its help.
        secret: bool = False
        public: bool = False

    @abstractmethod
    def get_topic_names(self) -> tuple[str, ...]:
        """Return the names of the topics or quests that this command adds to, as typed."""

    def discloses_secret_quest(self, state: State) -> bool:
        """Return whether this command would disclose a secret quest to the players without `--public`."""
        return False

    @override
    def resolve_references(self, state: State, ruleset: GameRules) -> Self:
        if self.secret and self.public:
            raise UsageError(
                "A secret entry cannot take --public.",
                CommandHint("reveal N", "To show the players one, type", inline=True),
            )
        return super().resolve_references(state, ruleset)


def _list_unquoted_names(name: str, text: str) -> list[str]:
    """Return each multi-word prefix of `name` followed by `text`, since a name may be typed without quotes."""
    words = f"{name} {text}".split(maxsplit=MAX_UNQUOTED_NAME_WORDS)[:MAX_UNQUOTED_NAME_WORDS]
    return [" ".join(words[:count]).rstrip(".,:;") for count in range(2, len(words) + 1)]


class Topic(TopicCommand):
    """Describe a person, a place or anything else, and give it other names. A note links to it as [[NAME]]."""

    verb = "topic"
    example = 'topic Aldith --kind person --alias "the reeve" "The reeve of Oakby."'

    name: Annotated[str, TopicName("NAME")]
    text: Annotated[str, Text("TEXT")] = ""
    kind: Annotated[str, Label("--kind KIND", "Such as person, place, faction or item.")] = ""
    aliases: Annotated[tuple[str, ...], Items("--alias NAMES", help="Its other names, with commas.")] = ()
    attach: Attachments = ()
    secret: Secret = False
    public: Public = False

    @property
    @override
    def is_secret(self) -> bool:
        """Whether it has `--secret`, or only secret parts. `--public` then discloses the name, but never a picture."""
        return self.secret or (has_only_secret_parts(self) and (bool(self.attach) or not self.public))

    @override
    def get_topic_names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases, *_list_unquoted_names(self.name, self.text))

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        for alias in self.aliases:
            if normalize_name(alias) in context.state.ids_by_name and normalize_name(alias) != normalize_name(
                self.name
            ):
                raise Refusal(
                    f"{alias} is a character, and so cannot be another name for {self.name}.",
                    CommandHint(
                        f"topic {quote_name(alias)} --alias {quote_name(self.name)}", "Describe the character instead"
                    ),
                )
        event_fields = {"name": self.name, "kind": normalize_name(self.kind), "text": self.text.strip()}
        context.emit(TopicDescribed(**event_fields, aliases=self.aliases, secret=self.secret, pictures=self.attach))


class Quest(TopicCommand):
    """Open a quest, add to it, or close it. Open ones head `status`."""

    verb = "quest"
    example = 'quest "Return the bell" "[[Aldith]] pays 300 for it."'

    title: Annotated[str, QuestTitle("TITLE")]
    text: Annotated[str, Text("TEXT")] = ""
    done: Annotated[bool, Flag("--done", "It is achieved. The start of its title will do.")] = False
    failed: Annotated[bool, Flag("--failed", "It is lost, or given up.")] = False
    secret: Secret = False
    public: Public = False

    @override
    def get_topic_names(self) -> tuple[str, ...]:
        if self.done or self.failed:
            return ()  # `resolve_references` expands the title prefix and sets `secret`.
        return (self.title, *_list_unquoted_names(self.title, self.text))

    @override
    def resolve_references(self, state: State, ruleset: GameRules) -> Self:
        command = super().resolve_references(state, ruleset)
        if self.done or self.failed:
            quest = find_known_quest(state, command.title, for_players=False) or command._find_quest_to_close(state)
            public_quest = find_known_quest(state, quest.title, for_players=True)
            command = command.model_copy(update={"title": (public_quest or quest).title})
        return command.model_copy(update={"secret": True}) if command.discloses_secret_quest(state) else command

    @override
    def discloses_secret_quest(self, state: State) -> bool:
        if self.secret or self.public:
            return False
        quest, public_quest = (find_known_quest(state, self.title, for_players) for for_players in (False, True))
        return quest is not None and (public_quest is None or quest.status == "open" != public_quest.status)

    def _find_quest_to_close(self, state: State) -> QuestStatus:
        """Return the one quest in `state` whose title starts with `self.title`, preferring open quests."""
        quests = get_known_quests(state, for_players=False, prefix=normalize_name(self.title))
        matches = [quests[key] for key in match_prefix(self.title, quests)]
        matches = [quest for quest in matches if quest.status == "open"] or matches
        if len(matches) > 1:
            raise build_ambiguity_error(self.title, (candidate.title for candidate in matches))
        if not matches:
            hint = suggest_name(
                self.title,
                (candidate.title for candidate in get_known_quests(state, for_players=False).values()),
                CommandHint("topics", "See them all with"),
                inline=False,
            )
            raise Refusal(f'There is no quest "{truncate_text(self.title)}".', hint)
        return matches[0]

    def _check_title_not_prefix(self, context: DecisionContext[State]) -> None:
        """Refuse, unless forced, a title that is the first word of an open quest's title: it is probably that quest."""
        prefix = f"{normalize_name(self.title)} "
        for quest in get_known_quests(context.state, for_players=False, prefix=prefix).values():
            if quest.status == "open":
                context.refuse_unless_forced(
                    f'"{self.title}" would be a new quest, beside "{quest.title}".',
                    CommandHint(f"quest {quote_name(quest.title)} TEXT", "To add to that one, type its whole title"),
                )

    @override
    def decide(self, context: DecisionContext[State]) -> None:
        if self.done and self.failed:
            raise UsageError("Give --done or --failed, not both.")
        status = "done" if self.done else "failed" if self.failed else "open"
        quest = find_known_quest(context.state, self.title, for_players=not self.secret)
        if not quest and status != "open":
            raise Refusal(f'{"No one has" if self.secret else "The players have not"} heard of "{self.title}" by then.')
        if self.discloses_secret_quest(context.state):
            raise Refusal(
                f'The quest "{self.title}" is secret by then, and this entry would tell the players of it.',
                OptionHint("Amend this entry with --secret or --public.", ("--secret", "--public")),
            )
        if not quest and " " not in self.title:
            self._check_title_not_prefix(context)
        if not quest and count_quests(context.state) >= MAX_QUESTS:
            raise Refusal(f"A campaign has a limit of {MAX_QUESTS:,} quests.")
        is_status_unchanged = quest is not None and quest.status == status
        if is_status_unchanged and not self.text.strip():
            raise Refusal(
                f'"{self.title}" is {status} already.', SyntaxHint("To add to it, type some text after its title.")
            )
        if is_status_unchanged and not (self.secret or remove_secret_parts(self.text)):
            raise Refusal(
                "All of that text is a secret part, so the players would see an empty update.",
                OptionHint("Write it without the %% marks, and add --secret.", ("--secret",)),
            )
        event_fields = {"title": quest.title if quest else self.title, "text": self.text.strip()}
        context.emit(
            QuestMoved(
                **event_fields, entry=context.entry, status="" if is_status_unchanged else status, secret=self.secret
            )
        )
