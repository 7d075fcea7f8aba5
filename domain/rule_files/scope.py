"""The run-time context in which compiled formulas and sentences read their values."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..dice.evaluator import RollLog
from ..errors import Refusal
from ..items import count_held_items
from ..state import Character, State

CHARACTERS_PER_STEP = 20  # A long formula or sentence counts as several steps of an entry's budget,
ITEMS_PER_STEP = 20  # and so does scanning a long list or a large party.


class ChoiceValue(str):
    """The value of a choice argument. If it names a field, a sentence shows that field's label."""

    __slots__ = ()


def to_number(value: Any) -> int:
    """Return `value` as a formula sees it. A list counts its items; text, a choice or a character is 1 if present."""
    if isinstance(value, (list, tuple)):
        return count_held_items(value)
    return int(value if isinstance(value, int) else bool(value))


def _refuse_dice(sides: int) -> int:
    raise Refusal("Only a step can roll dice.")


NO_DICE = RollLog(_refuse_dice)


class EvaluationScope:
    """The values visible to one `character`, or to the whole `party` if `character` is None."""

    __slots__ = (
        "character",
        "gains",
        "party",
        "party_variables",
        "rolls",
        "scanned_count",
        "sheet",
        "state",
        "variables",
    )

    def __init__(
        self,
        state: State,
        character: Character | None,
        party: Sequence[Character] = (),
        party_variables: dict[str, Any] | None = None,
    ) -> None:
        self.state, self.character, self.party = state, character, party
        self.sheet: Mapping[str, Any] = character or {}
        # The arguments, and the variables that were set for the whole party.
        self.party_variables = {} if party_variables is None else party_variables
        self.variables = {} if character else self.party_variables
        self.gains: Sequence[tuple[int, str, int]] = ()  # Of the latest `adjust`: character id, field and amount.
        self.scanned_count = 0  # List items read, and not yet charged to the step budget.
        self.rolls = NO_DICE  # Replaced before each formula that has dice.

    def with_character(self, character: Character) -> EvaluationScope:
        """Return a new scope for `character` that shares this one's party and party variables."""
        return EvaluationScope(self.state, character, self.party, self.party_variables)

    def get_subjects(self) -> list[Character]:
        """Return the characters whom `{who}` names: the scope's character, or else the party."""
        return [self.character] if self.character else [*self.party]

    def get_sheet_owner(self) -> Character | None:
        """Return the scope's character. For the party, which has only shared fields, return any character."""
        return self.character or next(iter(self.state.get_party_sheets()), None)

    def count_scan(self, value: Any) -> Any:
        """Add the length of `value` to `scanned_count` if it is a list, and return `value`."""
        if type(value) is list:
            self.scanned_count += len(value)
        return value

    def take_scan_cost(self) -> int:
        """Return the whole steps that `scanned_count` amounts to, and keep the remainder."""
        steps, self.scanned_count = divmod(self.scanned_count, ITEMS_PER_STEP)
        return steps
