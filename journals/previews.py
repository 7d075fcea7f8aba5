"""Preview tokens, which guarantee that a confirmed command has the outcome of its dry run.

A command's outcome is determined by the journal, the command and the faces rolled. A preview token is a short string
that contains digests of the first two, and the faces. No state is kept between the dry run and the confirmation.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256

from campaign_journal.domain.command import Command, Instruction, get_argument_types
from campaign_journal.domain.corrections.history import Correction, Entry, History, Slot, get_state_before_slot
from campaign_journal.domain.dice.faces import Die, Roller, to_typed_faces
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.verbs import Amend, Insert

from .parsing.tokenizer import join_words


class Stale(Refusal):
    """A preview is invalid for the command, or the journal has changed since the dry run."""

    def __init__(self, cause: str = "That is not what was previewed.") -> None:
        super().__init__(cause, "Nothing was written. Preview it again.")


class RecordingRoller:
    """A roller that delegates to `roller`, and appends each result to `faces`."""

    def __init__(self, roller: Roller) -> None:
        self._roller = roller
        self.faces: list[int] = []

    def __call__(self, low: int, high: int) -> int:
        self.faces.append(self._roller(low, high))
        return self.faces[-1]


def create_preview_token(head_hash: str, command: Instruction, faces: Sequence[int]) -> str:
    """Return the preview token of `command`, decided with `faces` on the history whose hash is `head_hash`."""
    return ".".join([head_hash[:16], _compute_digest(command, faces), *map(str, faces)])


def _compute_digest(command: Instruction, faces: Sequence[int]) -> str:
    return sha256(ascii((command.verb, command.get_explicit_arguments(), [*faces])).encode()).hexdigest()[:16]


def _parse_preview_token(preview: str, command: Instruction) -> tuple[str, list[int]]:
    """Return the head hash prefix and the faces in `preview`. Raise `Stale` unless it is a preview of `command`."""
    try:
        head, digest, *words = preview.split(".")
        faces = [int(word) for word in words]
    except ValueError:
        raise Stale from None
    if digest != _compute_digest(command, faces):
        raise Stale
    return head, faces


def create_preview_roller(preview: str, head_hash: str, command: Instruction) -> Roller:
    """Return a roller that repeats the faces in the token `preview`.

    Raises `Stale` if `preview` was not created for `command`, or if `head_hash` has changed since.
    """
    head, faces = _parse_preview_token(preview, command)
    if head != head_hash[:16]:
        raise Stale("The journal has moved on since that preview.")
    remaining_faces = iter(faces)

    def get_next_face(low: int, high: int) -> int:
        face = next(remaining_faces, None)
        if face is None or not low <= face <= high:
            raise Stale
        return face

    return get_next_face


def transfer_preview(preview: str, previewed: Instruction, command: Instruction) -> str:
    """Return `preview`, which must be of `previewed`, as a preview of `command` with the same head and faces.

    The commands may differ only in arguments that cannot affect the outcome, such as `why`.
    """
    head, faces = _parse_preview_token(preview, previewed)
    return create_preview_token(head, command, faces)


def format_dice_options(before: History, entry: Entry) -> str:
    """Return the `--dice` and `--dice-for` options that reproduce `entry`, a dry run on the history `before`."""
    if isinstance(entry, Correction):
        return join_words(_generate_correction_dice_options(before, entry))
    return join_words(["--dice", _format_dice(entry.dice, before, entry)])


def _format_dice(dice: Sequence[Die], before: History, slot: Slot) -> str:
    """Return `dice`, which `slot` rolled on the history `before`, as the value of a `--dice` option."""
    faces = to_typed_faces(dice)
    state = None
    if not all(isinstance(face, int) for face in faces):  # Only names need the state, which may be slow to load.
        state = before.state if slot.place[0] > before.head else get_state_before_slot(before, slot)
    return ",".join(get_argument_types(Command)["dice"].format(faces, state, before.ruleset))


def _generate_correction_dice_options(before: History, correction: Correction) -> Iterator[str]:
    """Yield the option words that reproduce the dice that `correction` rolled on the history `before`."""
    command = correction.command
    target_number = (
        correction.n if isinstance(command, Insert) else command.entry if isinstance(command, Amend) else None
    )
    reversed_entry = before.get_entry(correction.reverses) if correction.reverses else None
    recorded = {slot.n: slot for slot in correction.before}
    recorded |= {slot.n: slot for slot in reversed_entry.before} if isinstance(reversed_entry, Correction) else {}
    for slot in correction.after:
        if slot.stands and (previous := recorded.get(slot.n)):
            dice = slot.dice if slot.n == target_number else _subtract_dice(slot.dice, previous.dice + previous.spare)
            if any(not die.typed for die in dice):
                faces = _format_dice(dice, before, slot)
                yield from ("--dice", faces) if slot.n == target_number else ("--dice-for", f"{slot.n}={faces}")


def _subtract_dice(dice: Sequence[Die], recorded: Sequence[Die]) -> list[Die]:
    """Return the multiset difference of `dice` and `recorded`, in the order of `dice`."""
    unmatched_counts, new_dice = Counter(recorded), []
    for die in dice:
        unmatched_counts[die] -= 1
        if unmatched_counts[die] < 0:
            new_dice.append(die)
    return new_dice
