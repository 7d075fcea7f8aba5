"""Translates another copy's entry numbers, which are also its character ids, to those of this journal."""

from contextlib import suppress
from typing import Any, override

from ..arguments import ArgumentType
from ..command import Command, get_argument_types
from ..corrections.history import Correction, Slot
from ..dice.faces import Die
from ..errors import JournalError, Refusal
from ..ruleset import Ruleset
from ..state import Character, CharacterRef, State
from ..verbs.corrections import CorrectionCommand, Undo
from ..verbs.perform import Perform


class EntryNumberMap(dict[int, int]):
    """This journal's number for each entry of another copy. Entries up to `common_head` have the same number."""

    def __init__(self, common_head: int) -> None:
        super().__init__()
        self.common_head = common_head

    def __missing__(self, number: int) -> int:
        if number > self.common_head:
            raise Refusal(f"The other copy refers to its entry {number} before that entry. Check it with: verify")
        return number

    def has_entry(self, number: int) -> bool:
        """Return whether this journal has entry `number` of the other copy."""
        return number <= self.common_head or number in self


class _RenumberingState(State):
    """A state whose character lookup returns a placeholder with the translated id.

    Resolving an argument against it translates the ids in a value of any argument type.
    """

    def __init__(self, numbers: EntryNumberMap) -> None:
        super().__init__()
        self._numbers = numbers
        self.has_changed_id = False

    @override
    def find_character(self, ref: CharacterRef) -> Character:
        if not str(ref).isdecimal():
            return super().find_character(ref)
        character_id = self._numbers[int(ref)]
        self.has_changed_id |= character_id != int(ref)
        return Character({"_id": character_id, "name": ""})


def _renumber_value(value: Any, argument_type: ArgumentType, numbers: EntryNumberMap, ruleset: Ruleset) -> Any:
    """Return the stored argument `value` with its character ids translated. A value without ids is unchanged."""
    state = _RenumberingState(numbers)
    with suppress(JournalError):  # A value without ids may need a real state, or predate a validation.
        resolved = argument_type.resolve(value, state, ruleset)
        return resolved if state.has_changed_id else value
    return value


def _renumber_command(command: Command, numbers: EntryNumberMap, ruleset: Ruleset) -> Command:
    """Return the stored `command` with its character ids and its revealed entry translated by `numbers`."""
    argument_types = get_argument_types(type(command))
    arguments = {
        name: _renumber_value(value, argument_types[name], numbers, ruleset)
        for name, value in command.get_explicit_arguments().items()
    }
    if isinstance(command, Perform):
        from ..rule_files.commands import ProcedureCommand, to_typed_command  # Only rule-file games load it.

        typed_command = to_typed_command(command)
        assert isinstance(typed_command, ProcedureCommand)
        argument_types, declared = get_argument_types(type(typed_command)), typed_command.declared_arguments
        arguments["typed"] = tuple(
            (key, kind, _renumber_value(value, argument_types[declared[key].name], numbers, ruleset))
            for key, kind, value in command.typed
        )
    if command.revealed_entry:
        arguments["entry"] = numbers[command.revealed_entry]
    return command.model_copy(update=arguments)


def renumber_slot(slot: Slot, numbers: EntryNumberMap, ruleset: Ruleset) -> Slot:
    """Return the other copy's `slot` with every number translated by `numbers`, and without its events."""

    def renumber_dice(dice: tuple[Die, ...]) -> tuple[Die, ...]:
        return tuple(die._replace(who=die.who and numbers[die.who]) for die in dice)

    return slot._replace(
        n=numbers[slot.n],
        place=tuple(numbers[number] for number in slot.place),
        command=_renumber_command(slot.command, numbers, ruleset),
        dice=renumber_dice(slot.dice),
        spare=renumber_dice(slot.spare),
        events=(),
        seat=numbers[slot.seat],
    )


def renumber_correction(correction: Correction, numbers: EntryNumberMap) -> Correction:
    """Return the other copy's `correction` with every number translated by `numbers`, and without its slots.

    An `undo` without a number gets that of its target, which need not be the latest entry in this journal. A range
    is omitted if its entries are not consecutive here.
    """
    command: CorrectionCommand = correction.command
    arguments: dict[str, Any] = {"dice_for": tuple((numbers[number], faces) for number, faces in command.dice_for)}
    target = getattr(command, "entry", None) or (isinstance(command, Undo) and correction.target)
    if isinstance(target, tuple):
        targets = sorted(numbers[number] for number in correction.reversed_entries)
        arguments["entry"] = (targets[0], targets[-1]) if targets[-1] - targets[0] == len(targets) - 1 else None
    elif target:
        arguments["entry"] = numbers[target]
    return correction._replace(
        n=numbers[correction.n],
        command=command.model_copy(update=arguments),
        reverses=correction.reverses and numbers[correction.reverses],
        before=(),
        after=(),
        drifted=(),
        latest=False,
        seat=numbers[correction.seat],
    )
