"""Comparing the sheets of two journals."""

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.text import normalize_name
from campaign_journal.projections.views.state_diff import StateDiff, diff_states

from ..filesystem.paths import Source, get_source_name
from ..storage.stored_history import StoredHistory
from .other_copy import match_entries, open_other_copy


def diff_with_copy(history: StoredHistory, source: Source) -> StateDiff:
    """Return the changes that lead from the sheets of `history` to those of the journal or export `source`."""
    with open_other_copy(source, get_source_name(source)) as other:
        return _diff_histories(history, other)


def _diff_histories(history: StoredHistory, other: StoredHistory) -> StateDiff:
    """Return the changes that lead from the sheets of `history` to those of `other`.

    Characters are paired by the entry that added them, or else by name. Raise `Refusal` if the games differ.
    """
    if history.ruleset.name != other.ruleset.name:
        raise Refusal(
            f"{other.application.store.name} is a campaign of another game, so its sheets cannot be compared."
        )
    state, other_state, numbers = history.state, other.state, match_entries(history, other)
    ids = {other_id: numbers[other_id] for other_id in other_state.characters if numbers.has_entry(other_id)}
    paired_ids = set(ids.values())
    for other_id, character in other_state.characters.items():
        local_id = state.ids_by_name.get(normalize_name(character.name))
        if other_id not in ids and local_id and local_id not in paired_ids:
            ids[other_id] = local_id
    return diff_states(history.game.get_effective_game(state).wording, state, other_state, ids)
