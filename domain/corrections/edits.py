"""Translates a correction command into slot edits. `propagation` computes their consequences."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ..command import Command, Instruction, with_secrecy
from ..command_decision import decide_command
from ..dice.faces import DiceSource, Die, Faces, Roller
from ..errors import Refusal, UsageError
from ..hints import CommandHint, SyntaxHint
from ..state import State
from ..verbs import Amend, Expect, Insert, New, Redo, Session, Undo
from ..verbs.corrections import CorrectionCommand
from .field_edits import replace_changes
from .history import Correction, History, Slot, find_revealing_slot, get_state_before_slot, is_hidden
from .propagation import SlotEdit, propagate_correction
from .undo_targets import find_redo_target, find_undo_target, is_entry_active, iter_active_corrections_after

type CommandParser = Callable[[str], Instruction]


class CorrectionRequest(NamedTuple):
    """A resolved correction with its timestamp, user and seat. `parse` parses the command after `--`."""

    command: CorrectionCommand
    at: str
    by: str
    seat: int
    parse: CommandParser


def decide_correction(history: History, request: CorrectionRequest, roller: Roller) -> Correction:
    """Return the entry that `request` appends after `history.head`, with every slot that it changes."""
    draft, edits = _plan_edits(history, request)
    correction = propagate_correction(history, draft, edits, roller, _find_cancelled_correction(history, draft))
    if correction.reversed_entries:
        _check_discloses_nothing(history, correction)
    return correction


def _plan_edits(history: History, request: CorrectionRequest) -> tuple[Correction, list[SlotEdit]]:
    """Return the correction without its slots, and the edits that `request` asks for."""
    command, timestamp, user, seat, parse = request
    draft = Correction(history.head + 1, timestamp, user, command, None, (), (), 0, seat=seat)
    if isinstance(command, Amend):
        return draft, [_build_amend_edit(history, command, timestamp, parse)]
    if isinstance(command, Insert):
        return draft, [_build_insert_edit(history, command, timestamp, user, parse)]
    if command.dice:
        raise UsageError(
            f"{command.verb} takes no --dice.",
            SyntaxHint("For dice that an entry lacks: --dice-for N=5,7", inline=True),
        )
    if isinstance(command, Undo) and isinstance(command.entry, tuple):
        return draft, _build_range_edits(history, *command.entry)
    if isinstance(command, Undo) and isinstance(command.entry, int):
        target = history.get_entry(command.entry)
    else:
        target = find_redo_target(history) if isinstance(command, Redo) else find_undo_target(history, user)
        draft = draft._replace(latest=True)
    if isinstance(target, Correction) and not _is_corrected_insert(history, target):
        return draft._replace(reverses=target.n), _build_reversal_edits(history, target)
    undone_slot = _require_active_slot(history, target.n, "undone")._replace(stands=False)
    return draft, [SlotEdit(undone_slot)]


def _find_cancelled_correction(history: History, draft: Correction) -> Correction | None:
    """Return the correction that `draft` reverses, if it is the latest correction of `history`. Otherwise None."""
    if draft.reverses and draft.reverses == history.find_last_correction():
        return target if isinstance(target := history.get_entry(draft.reverses), Correction) else None
    return None


def _build_range_edits(history: History, first: int, last: int) -> list[SlotEdit]:
    """Return the edits that take back the entries numbered `first` to `last`, corrections included.

    Each slot that those entries wrote is undone, and each earlier slot that they corrected regains its version from
    before them. Raise `Refusal` if that changes nothing, or if a later correction changed such an earlier slot again.
    """
    if first == 1:
        _require_active_slot(history, first, "undone")
    history.get_entry(last)  # Refuses a range that is too long before it is read.
    restored: dict[int, Slot] = {}
    for entry_number in range(last, first - 1, -1):
        if slot := history.get_slot(entry_number):
            restored[slot.n] = slot._replace(stands=False)
        if (not slot or len(slot.place) > 1) and isinstance(entry := history.get_entry(entry_number), Correction):
            restored |= {version.n: version for version in entry.before if version.n < first}
    edits, history_at_last = [], history.as_known_at(last)
    for version in restored.values():
        current = history.get_slot(version.n)
        assert current
        if _is_same_version(current, version):
            continue
        if version.n < first and not _is_same_version(current, history_at_last.get_slot(version.n) or current):
            later = history.list_correcting_entries(current)[-1]
            raise Refusal(
                f"Entries {first} to {last} cannot be undone, because entry {later} changed entry {version.n} again.",
                CommandHint(f"undo {later}", "First", inline=True),
            )
        edits.append(SlotEdit(version))
    if not edits:
        raise Refusal(f"Entries {first} to {last} have no effect to take back.")
    return edits


def _is_same_version(first: Slot, second: Slot) -> bool:
    """Return whether two versions of a slot are both undone, or both active with the same command and dice."""
    if not (first.stands and second.stands):
        return first.stands == second.stands
    return first.with_kept(False).command == second.with_kept(False).command and Counter(
        first.dice + first.spare
    ) == Counter(second.dice + second.spare)


def _is_corrected_insert(history: History, correction: Correction) -> bool:
    """Return whether `correction` is an `insert` that was corrected since, and so is undone like a played entry."""
    if not isinstance(correction.command, Insert):
        return False
    _require_active_slot(history, correction.n, "undone")
    return _find_reversal_error(history, correction) is not None


def _require_active_slot(history: History, entry_number: int, action: str) -> Slot:
    """Return the active slot of an entry, or raise `Refusal`. `action` completes the message "cannot be ..."."""
    slot = history.get_slot(entry_number)
    if entry_number == 1:
        raise Refusal(
            f"Entry 1 starts the campaign, and cannot be {action}.",
            CommandHint("log", "Choose a later entry from", inline=True),
        )
    if slot is None:
        raise Refusal(
            f"Entry {entry_number} is a correction, and cannot be {action}.",
            CommandHint("log", "Choose an entry of play from", inline=True),
        )
    if not slot.stands:
        if not (corrections := history.list_correcting_entries(slot)):  # A fork may end before the correction.
            raise Refusal(f"Entry {entry_number} was merged as undone, and cannot be {action}.")
        raise Refusal(
            f"Entry {entry_number} was undone by entry {corrections[-1]}.",
            CommandHint(f"undo {corrections[-1]}", "To bring it back", inline=True),
        )
    return slot


def _build_amend_edit(history: History, command: Amend, timestamp: str, parse: CommandParser) -> SlotEdit:
    """Return the edit that replaces the dice, the `--for`, fields or the whole command of entry `command.entry`."""
    slot = _require_active_slot(history, command.entry, "amended")
    state = get_state_before_slot(history, slot).with_later_names(history.state)
    if command.changes:
        if command.line:
            raise UsageError("Give either changes or a whole command after --, not both.")
        replaced = replace_changes(slot, command.changes, state, history.ruleset)
        inner, typed_faces = _prepare_inner_command(command, replaced, slot.at[:10])
        return _build_command_edit(history, state, slot._replace(command=inner), typed_faces)
    if not command.line:
        if not (command.dice or command.purpose):
            raise UsageError(
                "Say what changes.",
                SyntaxHint(
                    f"Type amend {slot.n} --dice 3, amend {slot.n} FIELD=VALUE, or amend {slot.n} -- VERB ...",
                    inline=True,
                ),
            )
        slot = slot._replace(command=_apply_purpose(slot.command, command))
        return (
            SlotEdit(_remove_replaced_dice(slot, command.dice, state), command.dice) if command.dice else SlotEdit(slot)
        )
    # Retitling a game session does not move it to today.
    today = slot.command.date if isinstance(slot.command, Session) else timestamp[:10]
    inner, typed_faces = _prepare_inner_command(command, parse(command.line), today)
    if slot.secret:
        if inner.is_secret and (reveal := find_revealing_slot(history, slot.n)):
            raise Refusal(
                f"Entry {slot.n} was revealed by entry {reveal.n}, so the players would see this in spite of --secret.",
                CommandHint(f"undo {reveal.n}", "To hide it again, first"),
                "To amend it in the open, leave out --secret.",
            )
        inner = with_secrecy(inner, True)  # Only `reveal` makes a secret public.
        if not inner.is_secret and is_hidden(history, slot):
            raise Refusal(
                f"Entry {slot.n} is secret and {inner.verb} cannot be, so the players would see the amended entry.",
                CommandHint(f"insert {slot.n} -- {inner.verb} ...", "To add a public entry before it"),
            )
    amended = slot._replace(command=inner.resolve_references(state, history.ruleset))
    return _build_command_edit(history, state, amended, typed_faces)


def _build_command_edit(history: History, state: State, amended: Slot, typed_faces: Faces) -> SlotEdit:
    """Return the edit for `amended`, a slot with a new command. `typed_faces` replace its recorded dice."""
    if typed_faces:
        return SlotEdit(_remove_replaced_dice(amended, typed_faces, state), typed_faces, is_new=True)
    return SlotEdit(_reassign_recorded_dice(history, state, amended), rolls_missing=True, is_new=True)


def _remove_replaced_dice(slot: Slot, typed_faces: Faces, state: State) -> Slot:
    """Return `slot` without the dice that `typed_faces` replaces: those of the named characters, or else all."""
    owner_ids = [None if isinstance(face, int) else state.find_character(face[0]).id for face in typed_faces]
    kept_dice = () if None in owner_ids else tuple(die for die in slot.dice + slot.spare if die.who not in owner_ids)
    return slot._replace(dice=kept_dice, spare=())


def _reassign_recorded_dice(history: History, state: State, slot: Slot) -> Slot:
    """Return `slot` with its unused recorded dice reassigned to the rolls that its amended command needs.

    A die that was rolled for the wrong verb or ability, or without `--by`, thus keeps its face.
    """
    recorded, movable = [*slot.dice, *slot.spare], [*slot.dice]
    was_reassigned = bool(movable)
    while was_reassigned:  # A reassigned die may require another roll, as an exploding die does.
        was_reassigned, trial_state = False, state.copy()
        dice = DiceSource(trial_state, recorded=recorded)
        with suppress(Refusal):  # The dry run only collects the missing dice.
            decide_command(history.ruleset, trial_state, slot.n, slot.command, dice)
        for die in dice.get_unused_dice():
            if die in movable and (
                missing_die := next(
                    (candidate for candidate in dice.missing if _is_compatible_die(die, candidate)), None
                )
            ):
                dice.missing.remove(missing_die)
                movable.remove(die)
                recorded.remove(die)
                recorded.append(missing_die._replace(face=die.face, typed=die.typed))
                was_reassigned = True
    return slot._replace(dice=tuple(recorded), spare=())


def _is_compatible_die(die: Die, missing_die: Die) -> bool:
    """Return whether `die` can serve as `missing_die`: it has the same sides and is not another character's."""
    return die.sides == missing_die.sides and (die.who == missing_die.who or None in (die.who, missing_die.who))


def _build_insert_edit(history: History, command: Insert, timestamp: str, user: str, parse: CommandParser) -> SlotEdit:
    """Return the edit that adds a new slot just before entry `command.entry`."""
    entry_number, anchor = history.head + 1, _require_active_slot(history, command.entry, "preceded")
    inner, typed_faces = _prepare_inner_command(command, parse(command.line), timestamp[:10])
    slot = Slot(entry_number, (*anchor.place, entry_number), timestamp, user, inner)
    resolved = inner.resolve_references(
        get_state_before_slot(history, slot).with_later_names(history.state), history.ruleset
    )
    return SlotEdit(slot._replace(command=resolved), typed_faces, rolls_missing=not typed_faces, is_new=True)


def _prepare_inner_command(outer: CorrectionCommand, inner: Instruction, today: str) -> tuple[Command, Faces]:
    """Return the command after `--` with the options of `outer` applied, and the dice typed on either side."""
    if not isinstance(inner, Command) or isinstance(inner, Expect | New):
        raise Refusal(
            f"{inner.verb} cannot be put into the story.", SyntaxHint("After -- comes a verb of play.", inline=True)
        )
    if outer.dice and inner.dice:
        raise UsageError("--dice is given twice.", SyntaxHint("Keep the one after --.", inline=True))
    if outer.force:
        inner = inner.model_copy(update={"force": True, "why": inner.why or outer.why})
    return _apply_purpose(inner, outer).with_default_date(today), inner.dice or outer.dice


def _apply_purpose(command: Command, correction: CorrectionCommand) -> Command:
    """Return `command` with the `--for` of `correction`, if given. Players see the entry, never the correction."""
    return command.model_copy(update={"purpose": correction.purpose}) if correction.purpose else command


def _build_reversal_edits(history: History, target: Correction) -> list[SlotEdit]:
    """Return the edits that restore the slots which `target` changed. Raise `Refusal` if it cannot be reversed."""
    if error := _find_reversal_error(history, target):
        raise error
    return [SlotEdit(slot) for slot in target.before]


def _check_discloses_nothing(history: History, reversal: Correction) -> None:
    """Refuse `reversal` if it shows the players a version of a secret that they did not have before its target."""
    revised = {slot.n: slot for slot in reversal.after}
    for entry_number in {
        slot.revealed_entry or slot.n for slot in reversal.after if slot.n in reversal.changed_entries and slot.stands
    }:
        secret = revised.get(entry_number) or history.get_slot(entry_number)
        if not (secret and secret.secret and (reveal := find_revealing_slot(history, entry_number, revised))):
            continue
        if _is_revealed_as(history, secret) or _is_revealed_as(
            history.as_known_at(reversal.reversed_entries.start - 1), secret
        ):
            continue
        if reveal.n in reversal.changed_entries:
            raise Refusal(
                f"Entry {entry_number} has changed since entry {reveal.n} revealed it, "
                "so the players would see new content.",
                CommandHint(f"reveal {entry_number}", "To show it as it is now"),
            )
        source = _find_command_source(history, reveal)
        raise Refusal(
            f"Entry {source} revealed entry {entry_number} as it is now, so the players would see what it held before.",
            CommandHint(f"undo {source}", "First"),
        )


def _find_command_source(history: History, slot: Slot) -> int:
    """Return the number of the entry that typed the command of `slot`: its latest active `amend`, or itself."""
    corrections = map(history.get_entry, history.list_correcting_entries(slot))
    amends = (entry for entry in corrections if isinstance(entry.command, Amend) and entry.command.line)
    return max((entry.n for entry in amends if is_entry_active(history, entry)), default=slot.n)


def _is_revealed_as(history: History, secret: Slot) -> bool:
    """Return whether the players of `history` see the entry with the command and dice that `secret` has."""
    slot = history.get_slot(secret.n) if secret.n <= history.head else None
    if not (slot and slot.stands) or is_hidden(history, slot):
        return False
    return (slot.command, slot.dice) == (secret.command, secret.dice)


def _find_reversal_error(history: History, target: Correction) -> Refusal | None:
    """Return the error for a `target` that is already reversed or whose slots were changed again, otherwise None."""
    for later in iter_active_corrections_after(history, target):
        if target.n in later.reversed_entries:
            return Refusal(
                f"Entry {target.n} was already reversed.",
                CommandHint(f"undo {later.n}", "To bring it back", inline=True),
            )
        changed = later.changed_entries
        if later.reverses and later.reverses > target.n:
            cancelled = history.get_entry(later.reverses)
            assert isinstance(cancelled, Correction)
            changed -= cancelled.changed_entries
        if shared := changed & target.changed_entries:
            return Refusal(
                f"Entry {target.n} cannot be reversed, because entry {later.n} changed entry {min(shared)} again.",
                CommandHint(f"undo {later.n}", "First", inline=True),
            )
    return None
