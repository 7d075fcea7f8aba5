"""Form fields for the faces of physical dice."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from campaign_journal.domain.command import Command
from campaign_journal.domain.dice.faces import Die, Faces, format_die_name, get_face_range, group_by_owner
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.text import normalize_name, parse_integer
from campaign_journal.journals import JournalError, UsageError

from .dry_runs import try_command
from .form_data import FormData

MAX_DICE_FIELDS = 40  # A command with more dice gets no fields. The command box accepts their faces.


class DieField(NamedTuple):
    """The input for one die. `face` is the submitted text."""

    name: str
    label: str
    die: Die
    face: str

    @property
    def range(self) -> tuple[int, int]:
        return get_face_range(self.die.sides)

    def parse_die(self) -> Die:
        """Return `die` with the submitted face. Raise `UsageError` if the face is not in `range`."""
        low, high = self.range
        face = parse_integer(self.face)
        if face is None or not low <= face <= high:
            raise UsageError(f"{self.label} takes {low} to {high}.")
        return self.die._replace(face=face, typed=True)


def build_die_fields(
    dice: Sequence[Die], state: State, form_data: FormData, prefix: str = "die", recorded: Sequence[Die] = ()
) -> list[DieField]:
    """Return a field for each of `dice`, filled from `form_data` or else from `recorded`.

    A field's name holds its die's owner and purpose, so that a face stays with its die when the rest of the form
    changes.
    """
    fields, counts = [], Counter[tuple[int | None, str, int]]()
    for die in dice if len(dice) <= MAX_DICE_FIELDS else ():
        index = counts[die[:3]]
        counts[die[:3]] += 1
        owner = state.get_name(die.who) if die.who in state.characters else ""
        name = f"{prefix} {normalize_name(owner)} {die.purpose} {die.sides} {index}"
        label = (
            f"{owner}{owner and ': '}{format_die_name(die.sides)}{'' if die.purpose == 'roll' else f' ({die.purpose})'}"
        )
        recorded_faces = [str(recorded_die.face) for recorded_die in recorded if recorded_die[:3] == die[:3]][
            index : index + 1
        ]
        fields.append(DieField(name, label, die, "".join(form_data.get(name, recorded_faces)).strip()))
    return fields


def collect_faces(fields: Iterable[DieField], state: State | None = None) -> Faces:
    """Return the faces in `fields` grouped by owner: by name if `state` is given, otherwise by id."""
    faces_by_owner = {
        owner_id: tuple(die.face for die in dice)
        for owner_id, dice in group_by_owner([field.parse_die() for field in fields]).items()
    }
    return (
        *faces_by_owner.pop(None, ()),
        *(
            (state.get_name(owner_id) if state else owner_id, owner_faces)
            for owner_id, owner_faces in faces_by_owner.items()
            if owner_id
        ),
    )


def find_required_dice(
    ruleset: Ruleset, state: State, command: Command, form_data: FormData, recorded: tuple[Die, ...] = ()
) -> tuple[list[DieField], JournalError | None]:
    """Return the dice fields that `command` requires, and the error that it would raise, if any.

    One face can require another die, so the dry run is repeated until it uses no more of the faces in `form_data`.
    """
    supplied_dice: list[Die] = []
    while True:
        dice, refusal = try_command(ruleset, state, command, supplied_dice)
        fields = build_die_fields(dice, state, form_data, recorded=recorded)
        try:
            typed_dice = [field.parse_die() for field in fields if field.face]
        except UsageError as error:
            return fields, error
        if refusal or (set(typed_dice) <= set(supplied_dice) and len(typed_dice) <= len(supplied_dice)):
            return (
                build_die_fields(supplied_dice, state, form_data, recorded=recorded) if refusal else fields
            ), refusal
        supplied_dice = typed_dice
