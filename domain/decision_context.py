"""The context in which one command is decided, and the hooks of the game, which take that context.

The two classes refer to each other, so they share a module.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from .dice import expression, whole_amounts
from .dice.ambiguities import describe_ambiguity
from .dice.faces import DiceSource
from .effects.consumption import iter_consumption_events, measure_holdings
from .errors import Refusal
from .events import Event, NumberFollowed, validate_event
from .fields import Change, Field
from .hints import CommandHint, ForceHint, Hint, VerbHint
from .house_rules import SHARED_HOUSE_RULES, HouseRule
from .shared_fields import build_sharing_events
from .sheet_schema import SheetSchema
from .state import Character, CharacterRef, State
from .text import quote_name

if TYPE_CHECKING:
    from .rule_files.rulebook import Rulebook

MAX_STEPS_PER_ENTRY = 200_000


class Decidable(Protocol):
    """The part of a command that `decide_command` needs."""

    can_use_secret_state: ClassVar[bool]
    is_narrative: ClassVar[bool]
    is_verbatim: ClassVar[bool]

    @property
    def force(self) -> bool: ...

    @property
    def as_played(self) -> bool: ...

    @property
    def is_secret(self) -> bool: ...

    def decide(self, context: DecisionContext[Any]) -> None: ...


class SheetAccess(NamedTuple):
    """How a command uses sheets: it changes `changed_fields`, or runs `procedure`. It reads no other field."""

    changed_fields: tuple[str, ...] = ()
    procedure: str = ""
    choices: tuple[tuple[str, str], ...] = ()  # The name and the value of each choice argument of `procedure`.


class DecisionContext[S: State]:
    """The state, dice and rules with which one command is decided, and the events that it has emitted.

    Each event is applied to `state` as it is emitted, so a rule sees the effects of the rules before it.
    """

    __slots__ = (
        "_tracks_consumption",
        "dice",
        "entry",
        "events",
        "is_forced",
        "is_kept",
        "new_command",
        "recharges",
        "ruleset",
        "state",
        "step_count",
    )

    def __init__(
        self,
        ruleset: GameRules,
        state: S,
        entry: int,
        dice: DiceSource,
        is_forced: bool,
        new_command: Decidable | None = None,
        is_kept: bool = False,
    ) -> None:
        self.ruleset = ruleset
        self.state = state
        self.entry = entry
        self.dice = dice
        self.is_forced = is_forced
        self.is_kept = is_kept  # Whether the entry stands as played, so that only an impossible act is refused.
        self.new_command = new_command  # The command that was just typed, or None for a stored entry.
        self.events: list[Event] = []
        self.step_count = 0
        self.recharges: list[tuple[int, Collection[str]]] = []  # Who has rested so far, and the recharge words.
        self._tracks_consumption = True

    def emit(self, event: Event) -> None:
        """Apply `event` to the state, and append it to the entry's events.

        If it spends or gives away something that an effect added, the events that revise that effect follow it.
        """
        event = validate_event(event)
        holdings = self.state.effects and self._tracks_consumption and measure_holdings(self.state, event)
        event.apply(self.state)
        self.events.append(event)
        if holdings:
            for revision in map(validate_event, iter_consumption_events(self.state, event, holdings)):
                revision.apply(self.state)
                self.events.append(revision)

    @contextmanager
    def suspend_consumption(self) -> Iterator[None]:
        """Return a context in which a decrease spends nothing that an effect added, for an effect's own changes."""
        was_tracking, self._tracks_consumption = self._tracks_consumption, False
        try:
            yield
        finally:
            self._tracks_consumption = was_tracking

    def share_changes(self, previous_values: dict[str, Any]) -> None:
        """Give every sheet the latest value of each shared custom field, which had `previous_values` before."""
        for event in build_sharing_events(self.state, previous_values):
            self.emit(event)

    def consume_step_budget(self, step_count: int) -> None:
        """Count `step_count` rule-file steps, and raise `Refusal` once the entry exceeds `MAX_STEPS_PER_ENTRY`.

        The budget exists because a rule file is untrusted input.
        """
        self.step_count += step_count
        if self.step_count > MAX_STEPS_PER_ENTRY:
            raise Refusal(
                f"That is past the limit of {MAX_STEPS_PER_ENTRY:,} steps of the rules in one entry. Do less at once."
            )

    def emit_dependent_change(self, character: Character, field: str, amount: int, cause: str) -> None:
        """Emit a change of `amount` to `field` of `character`, caused by a change to `cause`. Do nothing for 0."""
        if amount:
            self.emit(NumberFollowed(who=character.id, field=field, amount=amount, cause=cause))

    def roll(self, character: Character, purpose: str, sides: int) -> int:
        """Return the face of one die with `sides` sides that `character` rolls for `purpose`."""
        return self.dice.roll(character.id, purpose, sides)

    def evaluate_amount(
        self, character: Character | None, purpose: str, formula: str, roll_face: Callable[[int], int] | None = None
    ) -> expression.Result:
        """Evaluate `formula` with the dice and @fields of `character`, or with the GM's dice if that is None.

        If `roll_face` is given, `roll_face(sides)` supplies each face instead.
        """
        if formula.isdecimal() and formula.isascii() and len(formula) < 10:  # Most amounts are plain numbers.
            return expression.Result(int(formula), (), ())
        self.check_amount(formula)
        owner_id = character.id if character else None
        lookup = partial(self.get_number_field, character) if character else None
        return expression.evaluate_formula(
            formula,
            roll_face or partial(self.dice.roll, owner_id, purpose),
            lookup,
            character_name=character.name if character else "",
            location=purpose,
        )

    def check_amount(self, formula: str) -> None:
        """Refuse a fraction or ambiguous notation in `formula` if it was just typed, and not stored or game-made."""
        command = self.new_command
        if command and not (command.as_played or formula.isalnum()) and formula in str(vars(command)):
            whole_amounts.check_whole_amount(formula)
            if ambiguity := describe_ambiguity(formula):
                raise Refusal(ambiguity)

    def get_number_field(self, character: Character, name: str) -> int:
        """Return the value of the field `name` of `character`. Raise `Refusal` if it is not a number."""
        value = self.ruleset.get_field(self.state, name).get_display_value(character, self.state)
        if not isinstance(value, int):
            raise Refusal(f"{character.name}'s {name} is not a number, so @{name} cannot be part of an amount.")
        return value

    def rule(self, name: str) -> int:
        """Return the current value of the house rule `name`."""
        return self.ruleset.get_house_rule(self.state, name)

    def refuse_unless_forced(self, cause: str, advice: str | Hint = "", *more_advice: str | Hint) -> None:
        """Raise a `Refusal` that can be forced, unless the command has `--force` or the entry is kept."""
        if not self.is_forced:
            self.refuse_unless_kept(cause, advice, *more_advice, ForceHint())

    def refuse_unless_kept(
        self, cause: str, advice: str | Hint = "", *more_advice: str | Hint, argument: str = ""
    ) -> None:
        """Raise a `Refusal` with these arguments, unless the entry is kept.

        Use it for a condition without which the rules can still proceed, such as enough coins. The caller then
        charges the full price, which leaves a debt.
        """
        if not self.is_kept:
            raise Refusal(cause, advice, *more_advice, argument=argument)

    def actor(self, ref: CharacterRef) -> Character:
        """Return the character that `ref` identifies. Raise `Refusal` if they are absent and so cannot act."""
        character = self.state.find_character(ref)
        if (absence := self.state.get_absence_reason(character)) and not (self.is_kept and absence == "away"):
            name = quote_name(character.name)
            hints_by_absence = {
                "away": CommandHint(f"back {name}", "To bring them in"),
                "dead": CommandHint(f"adjust {name} dead=no", "To raise them", requires="die"),
            }
            hint = hints_by_absence.get(absence) or ""
            raise Refusal(f"{character.name} is {'a stash' if absence == 'stash' else absence}, and cannot act.", hint)
        return character

    def get_actors(self, refs: Sequence[CharacterRef]) -> list[Character]:
        """Return the actors that `refs` identify, or everyone present if it is empty. Raise `Refusal` if none."""
        party = [self.actor(ref) for ref in refs] if refs else self.state.get_present_characters()
        if not party:
            raise Refusal("No one is present.", VerbHint("Bring someone in with add or back.", ["add", "back"]))
        return party

    def sort_in_roster_order(self, party: list[Character]) -> list[Character]:
        """Return the characters of `party` in the order in which they were added."""
        ids = {character.id for character in party}
        return [character for character_id, character in self.state.characters.items() if character_id in ids]


class GameRules[C = object](SheetSchema):
    """What a command may ask of its game: fields, house rules, and the hooks that a game overrides.

    Commands depend on this class, and `Ruleset` adds the commands to it. `C` is the type of a command class.
    """

    name: str  # The name that `new --rules` takes.
    state_type: type[State] = State  # A subclass, if the game has state outside the sheets.
    own_events: Sequence[type[Event]] = ()
    house_rules: Mapping[str, HouseRule] = {}
    aliases: Mapping[tuple[str, ...], str] = {}  # Verbs, by the leading words that also select them.
    verb_hints: Mapping[str, str] = {}  # Advice to show, by the verb of another game that was typed.
    recharge_words: Sequence[str] = ()  # The words that the game passes to `apply_recharge_words`, such as rest.
    add_declares_counters = False  # Whether `add` declares an unknown field instead of refusing it.
    rulebook: Rulebook | None = None  # The rule file in force, if any.

    @property
    def title(self) -> str:
        """The game's name for display."""
        return self.name.title()

    @property
    def has_hooks(self) -> bool:
        """Whether it may override a hook. If not, a correction can tell what an entry reads."""
        return True

    @property
    @abstractmethod
    def commands(self) -> Mapping[str, C]:
        """Every command, by verb."""

    @property
    @abstractmethod
    def own_commands(self) -> Sequence[C]:
        """The commands that are not shared by every game."""

    @property
    def base(self) -> Self:
        """The game in Python, without any rule file. It is the same from a journal's first entry to its last."""
        return self

    @abstractmethod
    def run_secret_timers(self, context: DecisionContext[Any], start_time: int) -> None:
        """End secret effects and recharge secret fields, after a public command that began at `start_time`."""

    def after_command(self, context: DecisionContext[Any]) -> None:
        """Hook: emit the events that follow a command. Return nothing.

        It is called after `decide` of each command, except for a secret or narrative one, such as a note or a roll.
        """

    def has_independent_sheets(self, state: State) -> bool:
        """Hook: return whether, in `state`, the rules that follow a change to one sheet read and change no other.

        If so, a correction that changes one character does not decide the `adjust` entries of the others again.
        """
        return not self.has_hooks

    def find_unused_keys(self, state: State, access: SheetAccess, events: Sequence[Event]) -> frozenset[str]:
        """Return sheet keys that the command of `access` neither read nor changed when it gave `events` in `state`.

        So it gives the same `events` if any sheets differ in only these keys. Only a rule file finds any.
        """
        return frozenset()

    def before_add(self, context: DecisionContext[Any], assignments: dict[str, str]) -> dict[str, str]:
        """Hook: return `assignments`, the text that was typed for each field in `add`, with any that it implies.

        It is called before the text is parsed. Raise `Refusal` if it is invalid.
        """
        return assignments

    def build_sheet(self, state: Any, values: dict[str, Any]) -> dict[str, Any]:
        """Hook: return the sheet of a new character: `values`, with every default that is not empty.

        `add` calls it with the parsed values by field name. Raise `Refusal` if they are invalid or incomplete.
        """
        return values

    def build_stash_sheet(self, state: Any, values: dict[str, Any]) -> dict[str, Any]:
        """Hook: return the sheet of a new stash: `values`, with their defaults.

        `add --stash` calls it with the parsed goods by field name. Raise `Refusal` if they are invalid.
        """
        return values

    def get_maximum(self, character: Character, field: Field) -> int:
        """Hook: return the highest value that the number `field` may have for `character`.

        It is called whenever a change must be clamped, and for `FIELD=max`. `MAX_NUMBER` means no maximum.
        """
        return min(field.high, character.get(field.maximum_field, field.high))

    def include_followers(self, state: Any, characters: list[Character], is_returning: bool) -> list[Character]:
        """Hook: return `characters`, and everyone who leaves with them, or returns with them if `is_returning`.

        It is called by the commands that take characters out of play or bring them back.
        """
        return characters

    def before_adjust(self, context: DecisionContext[Any], character: Character, field: Field, change: Change) -> None:
        """Hook: raise `Refusal` if `change` may not be applied to `field` of `character`. Return nothing.

        It is called before each change of an `adjust`, and before its amount is rolled.
        """

    def after_number_change(self, context: DecisionContext[Any], character: Character, field: str, amount: int) -> None:
        """Hook: emit the changes that follow from a change to the number `field` of `character`. Return nothing.

        It is called after the number has been adjusted, or clamped to a lower maximum. `amount` is the signed change
        that was applied, and may be 0.
        """

    def after_adjust(self, context: DecisionContext[Any], character: Character, change: Change) -> None:
        """Hook: emit the events that follow from `change` to `character`. Return nothing.

        It is called after each change of an `adjust`, whatever the field's kind, and after `after_number_change`.
        """

    def after_give(
        self, context: DecisionContext[Any], giver: Character, recipient: Character, field: str, goods: Any
    ) -> None:
        """Hook: emit the events that follow a transfer from `giver` to `recipient`. Return nothing.

        `give` calls it for each `field` that it has transferred. `goods` is the amount or the items.
        """

    def after_return(self, context: DecisionContext[Any], character: Character) -> None:
        """Hook: emit the events that follow the return of `character`, such as a change of location. Return nothing.

        It is called for each character who comes back into play.
        """

    def after_roster_change(self, context: DecisionContext[Any]) -> None:
        """Hook: emit the events that follow a change in who is present. Return nothing.

        It is called at the end of each shared command, and each rule-file procedure, that may have made such a change.
        """

    @cached_property
    def all_house_rules(self) -> dict[str, HouseRule]:
        """The game's house rules and those that every game shares, by name."""
        return {**self.house_rules, **SHARED_HOUSE_RULES}

    def get_house_rule(self, state: State, name: str) -> int:
        """Return the value of the house rule `name` in `state`, or its default if it was never set."""
        return state.rules.get(name, self.get_effective_ruleset(state).all_house_rules[name].default)
