"""Summaries of one block of the history, with which a long query skips whole blocks or adds up their totals.

They are stored beside the snapshots, rebuilt with them, and checked by `verify`. To add one, write its function and
register it below. It runs for every block, so it must be fast.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from campaign_journal.domain.corrections.history import History, Slot
from campaign_journal.domain.fields import Field
from campaign_journal.domain.state import State

from .game import Game
from .search.index import (
    IndexedEntryRenderer,
    build_block_index,
    collect_hidden_names,
    collect_search_words,
    select_indexed_slots,
)
from .views.field_history import iter_field_history, serialize_history_item, summarize_changed_fields
from .views.log_filter import LOG_SUMMARY, summarize_log
from .views.statistics import summarize_statistics
from .visibility import Audience, filter_gm_slots_for_players, is_wholly_public
from .wording import Wording

type SummaryFunction = Callable[[Wording, State, Sequence[Slot]], Any]
"""Takes a copy of the state before a block and the block's slots as one audience sees them. Returns JSON values.

The players' slots have no entry number, position, author or seat. But if players see the same commands and events as
the GM, the GM's summary is reused for them, so a reader must never show those four values of a summary to players.
"""

_SEARCH_SUMMARIES: dict[str, SummaryFunction] = {
    "index": build_block_index,
    "words": collect_search_words,
    "hidden": collect_hidden_names,
}
"""The summaries that take only the result of `select_indexed_slots`."""

SLOT_SUMMARIES: dict[str, SummaryFunction] = {"tally": summarize_statistics, **_SEARCH_SUMMARIES}
"""The summaries that ignore the state. A correction computes one again only if the slots that it revised affect it."""

STATE_SUMMARIES: dict[str, Callable[[Game], SummaryFunction]] = {"writings": IndexedEntryRenderer}
"""The summaries that read the state. Each is made for a game, since the rules in force can change within a block.

After a long correction, a block's is computed when a reader needs it.
"""

CHANGED_FIELDS = "changed"
"""The summary that is computed with the snapshot. It only selects blocks, so the GM's serves the players too."""

FIELD_HISTORY_PREFIX = "steps"
ON_DEMAND_PREFIXES = (FIELD_HISTORY_PREFIX, LOG_SUMMARY)
"""The starts of the names of the summaries that no write computes. Each applies every slot to the state."""

_SUMMARY_FUNCTIONS: dict[str, SummaryFunction] = {
    **SLOT_SUMMARIES,
    CHANGED_FIELDS: summarize_changed_fields,
    LOG_SUMMARY: summarize_log,
}


def format_field_summary_name(character_id: int, field: Field) -> str:
    """Return the name of the summary that holds the history of `field` for character `character_id`.

    There are too many of these to compute in advance, so each is computed when `why` first asks for it.
    """
    return f"{FIELD_HISTORY_PREFIX}/{character_id}/{field.kind}/{field.name}"


def get_summary_function(name: str, game: Game) -> SummaryFunction:
    """Return the function for the summary `name`: a registered one, or the name of a field's summary."""
    if name in _SEARCH_SUMMARIES:
        return lambda wording, state, slots: _SEARCH_SUMMARIES[name](wording, state, select_indexed_slots(slots))
    if name in _SUMMARY_FUNCTIONS:
        return _SUMMARY_FUNCTIONS[name]
    if name in STATE_SUMMARIES:
        return STATE_SUMMARIES[name](game)
    _, character_id, field_type, field_name = name.split("/", 3)
    fallback_field = Field(field_name, field_type)  # type: ignore[arg-type]
    return lambda wording, state, slots: [
        *map(serialize_history_item, iter_field_history(game, state, slots, int(character_id), fallback_field))
    ]


def get_visible_slots(history: History, slots: Iterable[Slot], for_players: bool) -> list[Slot]:
    """Return those of `slots` that the players see in `history` if `for_players` is true, or else that the GM sees."""
    return [*(Audience.PLAYERS if for_players else Audience.GM).filter_slots(history, slots)]


def summarize_block(
    game: Game, history: History, slots: Iterable[Slot], state: State, names: Iterable[str]
) -> Iterator[tuple[str, bool, Any]]:
    """Yield (name, whether it is for players, data) for the summaries `names` of `slots`, which follow `state`."""
    gm_slots = get_visible_slots(history, slots, False)
    is_same_view = all(map(is_wholly_public, gm_slots))
    views = [gm_slots] if is_same_view else [gm_slots, [*filter_gm_slots_for_players(gm_slots)]]
    indexed_views = [*map(select_indexed_slots, views)]
    for name in names:
        if summarize := _SEARCH_SUMMARIES.get(name):
            results = [summarize(game.wording, state, view) for view in indexed_views]
        else:
            summarize = get_summary_function(name, game)
            results = [summarize(game.wording, state.copy(), view) for view in views]
        yield name, False, results[0]
        yield name, True, results[-1]
