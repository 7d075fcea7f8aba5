"""The net changes of corrections, as the players' recap reports them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from campaign_journal.domain.corrections.history import Correction
from campaign_journal.domain.verbs import Undo

from ..views.state_diff import apply_field_labels, diff_states, format_state_diff
from ..visibility import Audience, VersionedHistory, redact_former_text
from ..wording import Wording
from .model import ListItem

MAX_LISTED_CORRECTIONS = 20


def iter_net_change_items(
    wording: Wording, history: VersionedHistory, first: int, last: int, session_starts: Sequence[int]
) -> Iterator[ListItem]:
    """Yield an item for each correction numbered `first` to `last` that changed the sheets which players see.

    `session_starts` has the positions at which game sessions start in that range, in ascending order. Only the latest
    `MAX_LISTED_CORRECTIONS` are listed, oldest first. No item has text that a correction withdrew.
    """
    corrections = _iter_lasting_corrections(history, first, last, session_starts)
    texts = (_format_net_change(wording, history, correction) for correction in corrections)
    latest = [*islice(filter(None, texts), MAX_LISTED_CORRECTIONS + 1)]
    if len(latest) > MAX_LISTED_CORRECTIONS:
        yield ListItem("", "Earlier corrections are not listed")
    yield from (ListItem("Net change", text) for text in reversed(latest[:MAX_LISTED_CORRECTIONS]))


def _iter_lasting_corrections(
    history: VersionedHistory, first: int, last: int, session_starts: Sequence[int]
) -> Iterator[Correction]:
    """Yield the corrections numbered `first` to `last`, latest first, without those that leave no change.

    These include a correction with its reversal, and an `undo` with entries that were played in the same game session.
    """
    cancelled: set[int] = set()
    for entry_number in reversed(history.list_corrections(first - 1)):
        if entry_number > last or entry_number in cancelled:
            continue
        correction = history.get_entry(entry_number)
        assert isinstance(correction, Correction)
        if correction.reverses and correction.reverses >= first:
            cancelled.add(correction.reverses)
        elif not (correction.has_converged or _is_undo_within_session(correction, session_starts)):
            yield correction


def _is_undo_within_session(correction: Correction, session_starts: Sequence[int]) -> bool:
    """Return whether `correction` only undoes public entries of the game session in which it was written."""
    if not isinstance(correction.command, Undo) or correction.reverses:
        return False
    public_slots = [slot for slot in correction.before if not slot.secret]
    start = min((slot.place[0] for slot in public_slots), default=correction.n)
    return bisect_left(session_starts, start) == bisect_left(session_starts, correction.n)


def _format_net_change(wording: Wording, history: VersionedHistory, correction: Correction) -> str:
    """Return how `correction` changed the public sheets and the clock, or "" if it did not."""
    old_state, new_state = (
        Audience.PLAYERS.filter_state(history.as_known_at(head).state) for head in (correction.n - 1, correction.n)
    )
    diff = redact_former_text(history, diff_states(wording, old_state, new_state))
    return " · ".join(format_state_diff(wording, {**diff, "changes": apply_field_labels(wording, diff["changes"])}))
