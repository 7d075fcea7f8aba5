"""Reading the block summaries of a stored history."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from eventsourcing.persistence import StoredEvent
from pydantic_core import to_json

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.state import State
from campaign_journal.projections.block_summaries import (
    CHANGED_FIELDS,
    FIELD_HISTORY_PREFIX,
    ON_DEMAND_PREFIXES,
    get_summary_function,
    get_visible_slots,
)
from campaign_journal.projections.views.field_history import may_change_state
from campaign_journal.projections.views.log_filter import LOG_SUMMARY

from .cached_values import iter_cached_values
from .index import BLOCK_SIZE, BlockVersion, get_block_number
from .stored_history import StoredHistory

PLAYERS_STREAM_SUFFIX = "players"
MIN_SAVED_SUMMARIES = 10  # A reader that computes fewer summaries than this does not write them to the journal.


def get_summary_stream(name: str, for_players: bool) -> str:
    return f"{name}/{PLAYERS_STREAM_SUFFIX if for_players else 'gm'}"


class StoredSummary:
    """The block summary `name` of `history`, for one audience."""

    def __init__(self, history: StoredHistory, name: str, for_players: bool) -> None:
        latest_state = history.state  # If the snapshots are stale, this recomputes them in one pass.
        self._history, self._name = history, name
        self._for_players = for_players and name != CHANGED_FIELDS
        self._stream = get_summary_stream(name, self._for_players)
        self._summarize = get_summary_function(name, history.game)
        self._wording, self._rules_hash = history.game.wording, ""
        if name == LOG_SUMMARY and latest_state.rulebook:  # The log words every block by the latest rules.
            self._wording = history.game.get_effective_game(latest_state).wording
            self._rules_hash = sha256(to_json(latest_state.rulebook.rules)).hexdigest()
        self._start_states: dict[int, State] = {}  # The state before one block, by its number, if it is known.

    def iter_values(self, blocks: Iterable[int] | None = None) -> Iterator[tuple[int, Any]]:
        """Yield the number and the summary of each of `blocks`, or by default of all."""
        history = self._history
        versions = history.read_block_versions(history.full_blocks)
        hashes = {version.block: self._hash_input(version) for version in versions}
        selected_blocks = range(1, get_block_number(history.head) + 1) if blocks is None else blocks
        input_hashes = {block: hashes.get(block) for block in selected_blocks}
        return iter_cached_values(history, self._stream, input_hashes, self._compute_value, MIN_SAVED_SUMMARIES)

    def build_row(self, version: BlockVersion, state: State) -> StoredEvent:
        """Return the cache row for the block of `version`, which begins in `state`."""
        self._start_states = {version.block: state.copy()}
        return self._history.application.cache_validator.build_row(
            self._stream, version.block, self._hash_input(version), self._compute_value(version.block)
        )

    def _hash_input(self, version: BlockVersion) -> str:
        return sha256(f"{version.hash} {self._rules_hash}".encode()).hexdigest() if self._rules_hash else version.hash

    def _compute_value(self, block: int) -> object:
        history = self._history
        state = self._start_states.get(block) or history.get_state_after_block(block - 1)
        state = state.without_secrets() if self._for_players else state
        if self._name.startswith(ON_DEMAND_PREFIXES):
            history.progress((block - 1) * BLOCK_SIZE, history.head)
            self._start_states = {block + 1: state}  # These summaries apply every slot to it.
        slots: Iterable[Slot] = history.get_block_slots(block)
        if self._name.startswith(FIELD_HISTORY_PREFIX):
            slots = filter(may_change_state, slots)
        return self._summarize(self._wording, state, get_visible_slots(history, slots, self._for_players))
