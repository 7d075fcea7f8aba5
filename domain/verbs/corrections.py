"""The correction commands. `domain.corrections` decides them."""

from typing import Annotated

from ..arguments import CommandLine, DiceByEntry, Flag, Number, NumberOrRange, ReplacementChanges
from ..command import Instruction
from ..dice.faces import Faces


class CorrectionCommand(Instruction):
    """Base class of the correction commands, with the options that resolve a conflict with a later entry."""

    dice_for: Annotated[
        tuple[tuple[int, Faces], ...], DiceByEntry("--dice-for N=FACES", "The dice that entry N now lacks.")
    ] = ()
    roll_missing: Annotated[bool, Flag("--roll-missing", "Roll the dice that entries now lack.")] = False
    keep: Annotated[
        bool, Flag("--keep", "Let later entries that no longer work stand as played, which may leave a debt.")
    ] = False
    cascade: Annotated[bool, Flag("--cascade", "Also undo later entries that no longer work.")] = False


class Undo(CorrectionCommand):
    """Take back the last thing that you typed.

    With N, take back that entry however old. If N is a correction, reverse it. A range such as 11..13 takes back
    all of its entries, as one correction.
    """

    verb = "undo"
    example = "undo 14"

    entry: Annotated[int | tuple[int, int] | None, NumberOrRange("N")] = None


class Redo(CorrectionCommand):
    """Reverse the latest undo, if only undos and redos have come since."""

    verb = "redo"
    example = "redo"


class Amend(CorrectionCommand):
    """Replace an entry's dice (with --dice), single fields (con=16, gold-50), or its whole command (after --).

    At the prompt, `amend N` alone puts the entry's line there to edit.
    """

    verb = "amend"
    example = "amend 14 --dice 3"

    entry: Annotated[int, Number("N")]
    changes: Annotated[tuple[str, ...], ReplacementChanges("CHANGE...")] = ()
    line: Annotated[str, CommandLine("-- VERB...")] = ""


class Insert(CorrectionCommand):
    """Put a forgotten entry just before entry N."""

    verb = "insert"
    example = "insert 14 -- adjust Mira rations+1"

    entry: Annotated[int, Number("N")]
    line: Annotated[str, CommandLine("-- VERB...")]
