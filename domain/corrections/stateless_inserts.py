"""Decides a run of `insert`s whose commands change no state, such as imported chat, in constant time for each."""

from ..command import Command
from ..dice.faces import Roller
from ..verbs import Insert
from .history import Correction, History, Slot, get_state_before_slot
from .stored_outcomes import redecide_slot


class InsertionPoint:
    """The position just before entry `anchor_number` of `history`. Any correction but its own invalidates it.

    `decide_correction` gives the same entries, but replays the anchor's block for each, and the block keeps growing.
    """

    def __init__(self, history: History, anchor_number: int) -> None:
        anchor = history.get_slot(anchor_number)
        assert anchor
        self.anchor, self.ruleset = anchor, history.ruleset
        self.state = get_state_before_slot(history, anchor)

    def decide_insert(
        self, insert: Insert, command: Command, entry_number: int, at: str, by: str, roller: Roller
    ) -> Correction | None:
        """Return entry `entry_number` for `insert`, whose line is `command`, or None if it would change the state."""
        resolved = command.resolve_references(self.state, self.ruleset)
        slot, state = Slot(entry_number, (*self.anchor.place, entry_number), at, by, resolved), self.state.copy()
        decided = redecide_slot(self.ruleset, state, slot, command.dice, None if command.dice else roller, is_new=True)
        if state != self.state:
            return None
        return Correction(entry_number, at, by, insert, None, (slot._replace(stands=False),), (decided,), slot.place[0])
