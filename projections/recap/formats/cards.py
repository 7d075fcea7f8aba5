"""A character's card in the HTML recap, of which each entry recomputes only the parts whose inputs it changed."""

from collections.abc import Callable, Set
from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any

from campaign_journal.domain.effects.queries import EFFECTS_SHEET_KEY, describe_effects
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import Character, State

from ...templating import protect_row_values
from ...text.spans import isolate_rtl_runs
from ...views.sheets import list_sheet_row_builders
from ...wording import CellRow, Wording
from .dependencies import TrackedFunctions, find_changed_inputs

type CardCells = dict[str, str]
"""The text on a card: its name, its tags, and each row by label."""

MAX_LIST_ITEMS = 30


class _LiveSheet:
    """The display `values` of the character `character_id` in `state`, as of the last call of `update_values`.

    Lists are truncated to `max_items`, unless that is None.
    """

    def __init__(self, ruleset: Ruleset, state: State, character_id: int, max_items: int | None) -> None:
        self._ruleset, self._state, self._character_id, self._max_items = ruleset, state, character_id, max_items
        self._character = Character(state.characters[character_id])
        self._formula_names: list[str] = []  # The fields in `values` that are computed, and not stored.
        self._formulas: TrackedFunctions[Any] = TrackedFunctions([], self._character)
        self.values = self._build_values(set())

    def update_values(self) -> set[str] | None:
        """Update `values`. Return the keys that may have changed, or None if the character certainly has not."""
        character, values = self._state.characters[self._character_id], self.values
        effects = describe_effects(self._state, self._character_id) if self._state.effects else []
        has_new_effects = effects != values.get(EFFECTS_SHEET_KEY, [])
        if not has_new_effects and character == self._character:
            return None
        old_character, self._character = self._character, Character(character)
        changed_keys, new_values = find_changed_inputs(old_character, character), {}
        for key in changed_keys:
            if type(value := character.get(key)) is type(old_character.get(key)) is type(values.get(key)) is int:
                new_values[key] = value  # A number is displayed as it is stored.
            elif not key.startswith("_"):
                self.values = self._build_values(changed_keys)
                return find_changed_inputs(values, self.values)
        for index in self._formulas.update_results(character, changed_keys):
            new_values[self._formula_names[index]] = self._formulas.results[index]
        if not has_new_effects:
            values |= new_values
            return {*new_values}
        self.values = values | new_values | {EFFECTS_SHEET_KEY: effects}
        if not effects:
            del self.values[EFFECTS_SHEET_KEY]
        return find_changed_inputs(values, self.values)

    def _build_values(self, changed_keys: Set[str]) -> dict[str, Any]:
        """Return the character's whole sheet, and update `_formulas` for the stored `changed_keys`."""
        state, limit = self._state, self._max_items
        truncated_lists = {
            name: [*value[:limit], f"and {len(value) - limit:,} more"]
            for name, value in self._character.items()
            if type(value) is list and limit is not None and len(value) > limit
        }
        if truncated_lists:
            state = state.copy()
            state.characters[self._character_id] |= truncated_lists
        sheet, character = self._ruleset.get_sheet(state, self._character_id), state.characters[self._character_id]
        formulas = {
            name: partial(field.get_display_value, roster=self._state)
            for name in filterfalse(character.__contains__, sheet)
            if (field := self._ruleset.find_field(state, name)) and field.default_factory
        }
        if [*formulas] == self._formula_names:
            self._formulas.update_results(character, changed_keys)
        else:
            self._formula_names, self._formulas = [*formulas], TrackedFunctions([*formulas.values()], character)
        return sheet


class Card:
    """The `cells` of the card of `character_id`, as of the last call of `update_cells`.

    It is valid only while the fields in `state` and the characters' names stay the same. Unless `includes_all_items`,
    lists are truncated to `MAX_LIST_ITEMS`, so that an update does not take time in proportion to the inventory.
    """

    def __init__(self, wording: Wording, state: State, character_id: int, includes_all_items: bool = False) -> None:
        self._wording = wording
        self._sheet = _LiveSheet(wording.ruleset, state, character_id, None if includes_all_items else MAX_LIST_ITEMS)
        row_builders = list_sheet_row_builders(wording, self._sheet.values, wording.format_label)
        self._builders = [self._build_heading_rows, *row_builders]
        # A part is one formatter of a `CellRow`, or the whole of another builder.
        parts: list[Callable[[Character], Any]] = []
        self._part_slices: list[slice] = []  # By builder index.
        self._builder_indexes: list[int] = []  # By part index.
        for index, builder in enumerate(self._builders):
            parts += builder.formatters if isinstance(builder, CellRow) else [builder]
            self._part_slices.append(slice(len(self._builder_indexes), len(parts)))
            self._builder_indexes += [index] * (len(parts) - len(self._builder_indexes))
        self._parts = TrackedFunctions(parts, self._sheet.values)
        self._builder_cells = [*map(self._join_parts, range(len(self._builders)))]
        self._merge_cells()

    def update_cells(self) -> tuple[CardCells, CardCells] | None:
        """Update `cells` for the current state, and return the old and the new text of those that may have changed.

        Return None if the character has certainly not changed.
        """
        if (changed_keys := self._sheet.update_values()) is None:
            return None
        part_indexes = self._parts.update_results(self._sheet.values, changed_keys)
        old_cells: CardCells = {}
        new_cells: CardCells = {}
        for index in sorted({self._builder_indexes[part_index] for part_index in part_indexes}):
            old_cells |= self._builder_cells[index]
            self._builder_cells[index] = self._join_parts(index)
            new_cells |= self._builder_cells[index]
        if self._has_unique_labels and [*old_cells] == [*new_cells]:
            self.cells |= new_cells
            return old_cells, new_cells
        old_cells = self.cells
        self._merge_cells()
        return old_cells, self.cells

    def _merge_cells(self) -> None:
        """Replace `cells` with those of all builders. If a label is repeated, its last text is shown."""
        self.cells: CardCells = {label: text for cells in self._builder_cells for label, text in cells.items()}
        self._has_unique_labels = len(self.cells) == sum(map(len, self._builder_cells))

    def _build_heading_rows(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        return [("name", sheet["name"]), ("tags", " · ".join(self._wording.get_sheet_tags(sheet)))]

    def _join_parts(self, index: int) -> CardCells:
        """Return the cells of the builder at `index`, from the results of its parts."""
        builder, results = self._builders[index], self._parts.results[self._part_slices[index]]
        rows = builder.join_cells(results) if isinstance(builder, CellRow) else results[0]
        return {label: _format_cell(text) if index else isolate_rtl_runs(text) for label, text in rows}


@lru_cache(maxsize=1024)
def _format_cell(text: str) -> str:
    return isolate_rtl_runs(protect_row_values(text))
