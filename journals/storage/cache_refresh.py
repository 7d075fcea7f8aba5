"""The snapshots and block summaries that a write computes."""

from collections.abc import Iterable
from typing import Any

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.state import State
from campaign_journal.projections.block_summaries import (
    CHANGED_FIELDS,
    SLOT_SUMMARIES,
    STATE_SUMMARIES,
    get_visible_slots,
    summarize_block,
)
from campaign_journal.projections.views.field_history import summarize_changed_fields

from . import stored_summaries
from .index import BlockVersion
from .stored_history import StoredHistory
from .stored_summaries import get_summary_stream

_ALL_SUMMARY_NAMES = (*SLOT_SUMMARIES, *STATE_SUMMARIES)


def build_cache_rows(
    history: StoredHistory, version: BlockVersion, state: State, names: Iterable[str] = _ALL_SUMMARY_NAMES
) -> list[StoredEvent]:
    """Return the rows of the block of `version`: its snapshot, its changed fields, and the summaries `names`.

    `state` is advanced from the start of the block to its end.
    """
    slots, game = history.get_block_slots(version.block), history.game
    summaries = [*summarize_block(game, history, slots, state, names)] if names else []
    summaries.append((CHANGED_FIELDS, False, summarize_changed_fields(game.wording, state, slots)))
    return [history.build_snapshot_row(version, state), *(_build_row(history, version, *item) for item in summaries)]


def _build_row(history: StoredHistory, version: BlockVersion, name: str, for_players: bool, data: Any) -> StoredEvent:
    stream = get_summary_stream(name, for_players)
    return history.application.cache_validator.build_row(stream, version.block, version.hash, data)


def refresh_cache(
    old_history: StoredHistory, history: StoredHistory, blocks: set[int], revised_entries: set[int]
) -> None:
    """Save the read models of `blocks`, which are full and have new versions since `old_history`.

    `revised_entries` are the numbers of the slots that were revised, revealed or hidden again since then.
    """
    corrected_blocks = [block for block in blocks if block in old_history.full_blocks]
    deferred_names = {*STATE_SUMMARIES} if len(corrected_blocks) >= stored_summaries.MIN_SAVED_SUMMARIES else set()
    old_hashes: dict[int, str] = {}

    def build_rows(version: BlockVersion, state: State) -> list[StoredEvent]:
        names = {*_ALL_SUMMARY_NAMES}
        if old_hash := old_hashes.get(version.block):
            slots = [slot for slot in history.get_block_slots(version.block) if slot.n in revised_entries]
            kept_names = _find_unchanged_summaries(old_history, history, state, slots)
            streams = [get_summary_stream(name, for_players) for name in kept_names for for_players in (False, True)]
            history.application.cache.revalidate_rows(streams, version.block, old_hash, version.hash)
            names -= kept_names | deferred_names
        return build_cache_rows(history, version, state, names)

    starts, ends = (sorted(block for block in blocks if block + step not in blocks) for step in (-1, 1))
    for first, last in zip(starts, ends, strict=True):
        old_versions = old_history.read_block_versions(range(first, min(last + 1, old_history.full_blocks.stop)))
        old_hashes.update((version.block, version.hash) for version in old_versions)
        history.rebuild_cache(range(first, last + 1), history.get_state_after_block(first - 1), build_rows)


def _find_unchanged_summaries(
    old_history: StoredHistory, history: StoredHistory, state: State, slots: list[Slot]
) -> set[str]:
    """Return the names in `SLOT_SUMMARIES` to which `slots` contribute just what they did in `old_history`."""
    if not slots:
        return {*SLOT_SUMMARIES}
    old_slots = [*filter(None, (old_history.get_slot(slot.n) for slot in slots if slot.n <= old_history.head))]
    versions = (old_history, old_slots), (history, slots)
    old_commands, commands = (
        [(slot.n, slot.command) for slot in get_visible_slots(*version, for_players=False)] for version in versions
    )
    if old_commands != commands:
        return set()
    old_summaries, summaries = (
        [*summarize_block(history.game, *version, state, SLOT_SUMMARIES)] for version in versions
    )
    return SLOT_SUMMARIES.keys() - {summary[0] for summary in summaries if summary not in old_summaries}
