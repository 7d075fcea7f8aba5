"""The data for the HTML recap's slider and charts: the changes that each entry makes to the sheets."""

from collections import defaultdict
from typing import Any

from campaign_journal.domain.events import CharacterRenamed, CounterDeclared
from campaign_journal.domain.rule_files.events import RulesAdopted
from campaign_journal.domain.state import State

from ...views.state_diff import measure_common_affixes
from ..prepared_slot import PreparedSlot
from ..style import RecapStyle
from .cards import Card, CardCells
from .charts import GaugeSeries

type CellEdit = tuple[int, str, int, str, str]
"""A reversible edit: the card's index, the cell's label, an offset in code points, the old text and the new text."""

ALL_SHEET_EVENTS = frozenset((CharacterRenamed, CounterDeclared, RulesAdopted))


class Timeline:
    """Records how each character's card and gauges change as slots are applied to `state`.

    Cards are identified by roster index, because a character's id is an entry number, which players must not see.
    """

    def __init__(self, style: RecapStyle, state: State) -> None:
        self.style, self.wording, self.state = style, style.wording, state
        self.step_count = 0
        self.edits: dict[int, list[CellEdit]] = defaultdict(list)  # By step.
        self.cards: list[CardCells] = []
        self.gauges: list[dict[str, GaugeSeries]] = []
        self.death_steps: dict[int, int] = {}  # By card index.
        self._card_indexes: dict[int, int] = {}
        self._live_cards: dict[int, Card] = {}  # By character id.
        self._custom_fields = state.custom_fields  # Those for which `_live_cards` were created.
        for character_id in state.characters:
            self._create_card(character_id)

    def add_slot(self, prepared: PreparedSlot) -> None:
        """Apply `prepared` to the state, and record its changes as the next step."""
        self.step_count += 1
        prepared.slot.apply(self.state)
        affects_all = not ALL_SHEET_EVENTS.isdisjoint(prepared.event_types)
        if affects_all or self._custom_fields != self.state.custom_fields:
            self._live_cards.clear()
            self._custom_fields = self.state.custom_fields
        for character_id in self.state.characters if affects_all else prepared.character_ids:
            if not (card := self._live_cards.get(character_id)):
                self._create_card(character_id)
            elif changed_cells := card.update_cells():
                self.cards[self._card_indexes[character_id]] = card.cells
                self._record_character(character_id, *changed_cells)

    def complete_lists(self) -> None:
        """Give the cards their untruncated lists in the last step. Call it after the last slot."""
        for character_id in self.state.characters:
            self._create_card(character_id, includes_all_items=True)

    def _create_card(self, character_id: int, includes_all_items: bool = False) -> None:
        """Create or replace the character's card."""
        card = self._live_cards[character_id] = Card(self.wording, self.state, character_id, includes_all_items)
        card_index = self._card_indexes.setdefault(character_id, len(self.cards))
        if card_index == len(self.cards):
            self.cards.append({})
            self.gauges.append(defaultdict(list))
        old_cells, self.cards[card_index] = self.cards[card_index], card.cells
        self._record_character(character_id, old_cells, card.cells)

    def _record_character(self, character_id: int, old_cells: CardCells, new_cells: CardCells) -> None:
        """Record the character's gauges, and the edits that turn `old_cells` into `new_cells`."""
        card_index, character = self._card_indexes[character_id], self.state.characters[character_id]
        if self.step_count:
            for label in new_cells | old_cells:
                if (old_text := old_cells.get(label, "")) != (new_text := new_cells.get(label, "")):
                    self.edits[self.step_count].append((card_index, label, *_diff_text(old_text, new_text)))
        for label, gauge in self.style.get_gauges(character, self.state).items():
            series = self.gauges[card_index][label]
            if not series or series[-1][1] != gauge:
                series.append((self.step_count, gauge))
        if self.state.get_absence_reason(character) == "dead":
            self.death_steps.setdefault(card_index, self.step_count)
        else:
            self.death_steps.pop(card_index, 0)

    def get_script_data(self) -> dict[str, Any]:
        """Return the JSON data for recap.js: the final cards, and the edits of each step."""
        return {"cards": [list(cells.items()) for cells in self.cards], "edits": self.edits}


def _diff_text(old_text: str, new_text: str) -> tuple[int, str, str]:
    """Return the offset, old text and new text of the differing part, so that edits do not repeat long lists."""
    start, end = measure_common_affixes(old_text, new_text)
    return start, old_text[start : len(old_text) - end], new_text[start : len(new_text) - end]
