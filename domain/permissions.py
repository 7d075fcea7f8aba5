"""The permissions of a player's seat. No check here depends on a secret, and no message has an entry number."""

from .command import Command, Instruction, Verb, get_argument_types, get_gm_only_arguments
from .corrections.history import Correction, Entry, History, Slot, is_hidden
from .errors import Refusal
from .events import CharacterRevived, CounterDeclared, NumberAdjusted, TraitSet
from .fields import Field, parse_change
from .followers import collect_followers
from .hints import CommandHint, SyntaxHint
from .ruleset import Ruleset
from .secret_parts import SECRET_MARK, has_secret_parts
from .secret_state import get_public_events
from .state import Character, State, format_names
from .verbs import Adjust, Undo
from .verbs.track import DEFAULT_FIELD_KINDS

MAX_UNDO_DISTANCE = 100
"""A seat cannot undo its latest entry once this many public entries have followed it."""


class Forbidden(Refusal):
    """A seat attempted something that only the GM may do."""


def build_gm_only_error(verb: type[Verb]) -> Forbidden:
    """Return the error for a seat that uses the GM-only `verb`."""
    return Forbidden(f"Only the GM can use {verb.verb}.", CommandHint("help", "For what you can do, type"))


def build_missing_character_error() -> Forbidden:
    """Return the error for a seat whose character is not in the history."""
    return Forbidden("This seat's character is no longer in the story. Ask the GM for another.")


def get_seat_commands(ruleset: Ruleset) -> dict[str, type[Instruction]]:
    """Return the commands of `ruleset` that a seat may use, by verb."""
    return {
        verb: command_class
        for verb, command_class in ruleset.commands.items()
        if command_class is Undo or (issubclass(command_class, Command) and command_class.seat)
    }


def get_withheld_arguments(verb: type[Verb], ruleset: Ruleset, state: State) -> frozenset[str]:
    """Return the names of the arguments of `verb` that a seat may not give."""
    if verb is Undo:
        return frozenset(get_argument_types(Undo))
    return (
        get_gm_only_arguments(verb)
        if ruleset.get_house_rule(state, "typed_dice")
        else get_gm_only_arguments(verb) | {"dice"}
    )


def check_arguments(command: Verb, ruleset: Ruleset, state: State) -> None:
    """Raise `Forbidden` if `command` has an argument that a seat may not give."""
    if has_secret_parts(command):
        raise Forbidden(
            f"Only the GM can write a secret part, which {SECRET_MARK} starts.", r"To show the signs, type %\%"
        )
    for name in command.get_explicit_arguments():
        if name not in get_withheld_arguments(type(command), ruleset, state):
            continue
        if isinstance(command, Undo):
            raise Forbidden("A seat can take back only its own last entry.", SyntaxHint("Type just: undo", inline=True))
        if name == "dice":
            raise Forbidden("At this table the journal rolls the dice.", "Leave out --dice.")
        argument_type = get_argument_types(type(command))[name]
        raise Forbidden(
            f"Only the GM can give {argument_type.option or argument_type.metavar}.", "Leave it out, or ask the GM."
        )


def get_controlled_characters(ruleset: Ruleset, state: State, seat: int) -> list[Character]:
    """Return the character whose id is `seat`, then their direct and indirect followers.

    Raise `Forbidden` if that character is not in `state`.
    """
    if seat not in state.characters:
        raise build_missing_character_error()
    return collect_followers(state, [state.characters[seat]], ruleset.base.person_fields)


def assign_seat_actor(command: Command, ruleset: Ruleset, state: State, seat: int) -> Command:
    """Return `command` with the character `seat` as its actor, if it names none.

    Raise `Forbidden` if it names an actor whom the seat does not control.
    """
    controlled, argument_type = (
        get_controlled_characters(ruleset, state, seat),
        get_argument_types(type(command))[command.seat],
    )
    if command.seat not in command.get_explicit_arguments():
        return command.model_copy(
            update={command.seat: (controlled[0].name,) if argument_type.is_variadic else controlled[0].name}
        )
    resolved = argument_type.resolve(getattr(command, command.seat), state, ruleset)
    actor_ids = set(resolved) if isinstance(resolved, tuple) else {resolved}
    if not actor_ids or not actor_ids <= {character.id for character in controlled}:
        raise Forbidden(f"This seat acts only for {format_names(controlled)}.")
    return command


def check_outcome(history: History, entry: Entry, ruleset: Ruleset) -> None:
    """Raise `Forbidden` if the decided `entry` has an effect that a seat may not cause."""
    if isinstance(entry, Correction):
        if any(slot.n != entry.target and _is_visibly_revised(history, slot) for slot in entry.after):
            raise build_undo_conflict_error()
        return
    for event in get_public_events(entry.events):
        if isinstance(event, CounterDeclared):
            _check_field_declaration(event, history.state)
        elif isinstance(event, CharacterRevived):
            raise Forbidden("Only the GM can bring a character back to life.")
        elif isinstance(event, TraitSet | NumberAdjusted) and _affects_leader(
            event, entry.seat, ruleset, history.state
        ):
            raise Forbidden(f"Only the GM can change {event.field}, since it affects another character.")
    if isinstance(entry.command, Adjust):
        _check_adjusted_fields(entry.command, ruleset, history.state)


def _is_visibly_revised(history: History, revised: Slot) -> bool:
    """Return whether players can tell `revised` from the version of that slot in `history`."""
    current = history.get_slot(revised.n)
    assert current
    old, new = (slot._replace(events=get_public_events(slot.events)) for slot in (current, revised))
    return old != new and not is_hidden(history, revised)


def _affects_leader(event: TraitSet | NumberAdjusted, seat: int, ruleset: Ruleset, state: State) -> bool:
    """Return whether `event` changes a character's leader, or what the leader of the character `seat` pays."""
    field = ruleset.get_fields(state).get(event.field)
    return field is not None and is_reserved_for_gm(field, is_own_character=event.who == seat)


def is_reserved_for_gm(field: Field, is_own_character: bool) -> bool:
    """Return whether a seat may not change `field` on its own character or, if not `is_own_character`, a follower."""
    return field.kind == "person" or (field.charges_leader and is_own_character)


def _check_field_declaration(event: CounterDeclared, state: State) -> None:
    """Raise `Forbidden` unless `event` declares a standard list, such as gear, on its first use."""
    if event.counter in state.custom_fields:
        raise Forbidden(f"Only the GM can change the range of {event.counter}.")
    if event.kind is None or event.kind != DEFAULT_FIELD_KINDS.get(event.counter):
        raise Forbidden(f'The sheets have no "{event.counter}", and only the GM can add a field.')


def _check_adjusted_fields(command: Adjust, ruleset: Ruleset, state: State) -> None:
    """Raise `Forbidden` if `command` changes a field that the rules keep, such as `dead`."""
    fields = ruleset.get_fields(state)
    for change in map(parse_change, command.changes):
        if (field := fields.get(change.field)) and field.read_only_hint:
            raise Forbidden(f"Only the GM can change {field.name}.")


def build_undo_conflict_error() -> Forbidden:
    """Return the error for a seat's `undo` that would change a later entry."""
    return Forbidden("What has happened since depends on that. Ask the GM to correct it.")


def find_undoable_slot(history: History, seat: int) -> Slot:
    """Return the slot that an `undo` by `seat` removes: its latest entry. Raise `Forbidden` if it may not."""
    later_entry_count = 0
    for entry_number in range(history.head, 1, -1):
        entry = history.get_entry(entry_number)
        if entry.seat == seat:
            if isinstance(entry, Correction):
                raise Forbidden("You have already taken back your last entry. For an earlier one, ask the GM.")
            slot = history.get_slot(entry_number)
            if not (slot and slot.stands and (slot.command, slot.dice) == (entry.command, entry.dice)):
                raise Forbidden("The GM has corrected your last entry since, so it is no longer yours to undo.")
            return slot
        later_entry_count += isinstance(entry, Slot) and not (entry.secret or entry.revealed_entry)
        if later_entry_count >= MAX_UNDO_DISTANCE:
            break
    raise Forbidden("You have no recent entry to take back.")
