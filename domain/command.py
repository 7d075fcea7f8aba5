"""The base classes of commands. A command's syntax, help, completion and HTTP schema all derive from its class."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from .arguments import ArgumentType, Flag, Name, Names, PhysicalDice, Targets, Text
from .decision_context import DecisionContext, GameRules, SheetAccess
from .dice.faces import Faces
from .errors import JournalError, UsageError
from .events import Event, replace_fields
from .hints import OptionHint
from .state import CharacterRef, State

PROGRAM_VERBS = (
    *("status", "sheet", "log", "why", "diff", "audit", "stats", "recap", "publish", "answer"),
    *("about", "topics", "search", "merge", "fork"),
    *("verify", "rebuild", "backup", "restore", "export", "replay", "import", "check-rules"),
    *("completion", "demo", "play", "serve", "bot", "help", "quit", "exit", "campaign"),
)
"""The verbs that write no entry, and so are not among any ruleset's commands."""

GM_ONLY = "for the GM only"
"""An annotation, placed beside an argument's type, that forbids a player's seat to give the argument."""

Who = Annotated[CharacterRef, Name("NAME")]
Party = Annotated[tuple[CharacterRef, ...], Names("NAMES")]
Secret = Annotated[bool, Flag("--secret", "Keep it from the players until `reveal`."), GM_ONLY]
"""The field `secret: Secret = False` lets a command be secret. It must then change nothing that players can read."""


class Verb(BaseModel):
    """The base class of every request that can be typed, whether it reads or writes. Its fields are its arguments."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid", protected_namespaces=())

    verb: ClassVar[str]
    example: ClassVar[str]

    def get_explicit_arguments(self) -> dict[str, Any]:
        """Return the arguments whose values differ from their defaults, by field name."""
        values = vars(self)
        return {name: values[name] for name, default in _get_defaults(type(self)) if values[name] != default}


class Instruction(Verb):
    """The base class of the requests that an entry stores: play commands and corrections."""

    dice: Annotated[
        Faces, PhysicalDice("--dice FACES", "Physical dice, in the order needed (5,7) or by name (Mira:5,7).")
    ] = ()
    force: Annotated[bool, Flag("--force", "Overrule a rule about when it is allowed. Needs --why."), GM_ONLY] = False
    purpose: Annotated[str, Text("--for TEXT", "Its cause or purpose, which players may read.")] = ""
    why: Annotated[str, Text("--why TEXT", "A reason, which only the GM sees.")] = ""

    @property
    def stored_type(self) -> str:
        """The type name under which an entry stores this command."""
        return self.verb

    def resolve_references(self, state: State, ruleset: GameRules) -> Self:
        """Validate the arguments, and return the command as an entry stores it, with ids in place of names.

        `dice` is omitted, because an entry records its dice separately. If an argument is invalid, the raised error's
        `argument` is its field name.
        """
        if self.force and not self.why.strip():
            raise UsageError("--force needs a reason.", OptionHint('Add: --why "the reason"', ["--why"], inline=True))
        argument_types = get_argument_types(type(self))
        command = self._strip_name_continuation(state)
        explicit = command.get_explicit_arguments()
        resolved = {}
        for name, value in explicit.items():
            try:
                if name != "dice":
                    resolved[name] = argument_types[name].resolve(value, state, ruleset)
            except JournalError as error:
                error.argument = name
                raise
        return command if resolved == explicit else type(self)(**resolved)

    def _strip_name_continuation(self, state: State) -> Self:
        """Return the command without the trailing words of an unquoted name in the argument that follows the name.

        In `die Old Tom of the plague`, "Tom" is removed from the cause.
        """
        for name_field, next_field in _get_name_and_variadic_pairs(type(self)):
            ref, value = getattr(self, name_field), getattr(self, next_field)
            words = value.split(" ") if isinstance(value, str) else value
            if isinstance(ref, str) and (word_count := state.count_remaining_name_words(ref, words)):
                remaining = words[word_count:]
                return self.model_copy(
                    update={next_field: " ".join(remaining) if isinstance(value, str) else remaining}
                )
        return self


class Command(Instruction):
    """The base class of play commands. A subclass declares `verb`, `example`, its arguments and `decide`."""

    seat: ClassVar[str] = ""
    """The name of the field that holds the actor, if a player's seat may use this verb. If empty, only the GM may."""

    as_played: Annotated[
        bool,
        Flag("--as-played", "Record it as a kept entry, which may leave a debt. Exported scripts use it."),
        GM_ONLY,
    ] = False

    can_use_secret_state: ClassVar[bool] = False
    """Whether, with `--secret`, it is decided with the secret fields, and is refused if it changes anything else."""

    is_verbatim: ClassVar[bool] = False
    """Whether its arguments are another program's text, in which `%%` does not start a secret part."""

    is_narrative: ClassVar[bool] = False
    """Whether it changes no sheet, field or clock, so that no rule follows it.

    It must also read no sheet, unless it overrides `get_sheet_dependencies`.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        """Reset the inherited members that describe a parent's `decide`, if `cls` overrides that method."""
        super().__init_subclass__(**options)
        parents = [base for base in cls.__bases__ if issubclass(base, Command)]
        if any("decide" not in parent.__abstractmethods__ and parent.decide is not cls.decide for parent in parents):
            for name in {"is_narrative", "get_sheet_dependencies", "describe_sheet_access"} - vars(cls).keys():
                setattr(cls, name, vars(Command)[name])

    @abstractmethod
    def decide(self, context: DecisionContext[Any]) -> None:
        """Apply the rules of this verb: emit its events through `context`, or raise `Refusal`."""

    def get_sheet_dependencies(self, state: State, ruleset: GameRules) -> Collection[int] | None:
        """Return the ids of the characters whose sheets the resolved command depends on in `state`, or None for any.

        This covers the rules that follow the command. If `state` differs only in the contents of other sheets, the
        command has the same events and dice. The result itself depends on no sheet.
        """
        return () if self.is_narrative else None

    def describe_sheet_access(self) -> SheetAccess | None:
        """Return how the resolved command uses sheets, for `GameRules.find_unused_keys`, or None if it is unknown."""
        return None

    def with_as_played(self, as_played: bool) -> Self:
        """Return the command with its `as_played` flag set to `as_played`."""
        return self if self.as_played == as_played else self.model_copy(update={"as_played": as_played})

    def with_default_date(self, today: str) -> Self:
        """Return the command with `today` (YYYY-MM-DD) as its date, if it has a date argument that was omitted."""
        return self

    @property
    def is_secret(self) -> bool:
        """Whether the command has a `secret` argument that is set."""
        return bool(vars(self).get("secret"))

    @property
    def revealed_entry(self) -> int | None:
        """The number of the secret entry that this command reveals to the players, or None."""
        return None


def with_secrecy[V: Verb | Event](model: V, secret: bool) -> V:
    """Return the command or event `model` with its `secret` field set to `secret`. Without one, it is unchanged."""
    return replace_fields(model, secret=secret) if "secret" in vars(model) else model


@cache
def get_argument_types(command_class: type[Verb]) -> dict[str, ArgumentType]:
    """Return the `ArgumentType` of each field of `command_class`, by field name."""
    return {
        name: next(annotation for annotation in field.metadata if isinstance(annotation, ArgumentType))
        for name, field in command_class.model_fields.items()
    }


@cache
def _get_name_and_variadic_pairs(command_class: type[Verb]) -> list[tuple[str, str]]:
    """Return each pair of adjacent positional fields in which a name is followed by a variadic argument."""
    positionals = pairwise(item for item in get_argument_types(command_class).items() if not item[1].option)
    return [
        (name_field, next_field)
        for (name_field, name_type), (next_field, next_type) in positionals
        if isinstance(name_type, Name | Targets) and next_type.is_variadic
    ]


@cache
def get_gm_only_arguments(command_class: type[Verb]) -> frozenset[str]:
    """Return the names of the fields of `command_class` that are annotated with `GM_ONLY`."""
    return frozenset(name for name, field in command_class.model_fields.items() if GM_ONLY in field.metadata)


@cache
def _get_defaults(command_class: type[Verb]) -> list[tuple[str, Any]]:
    return [(name, field.default) for name, field in command_class.model_fields.items()]
