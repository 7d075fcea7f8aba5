"""The event that one entry produces in a feed.

An event describes the current version of its entry, however long ago it was written. Players get the previous version
only if that repeats no withdrawn text.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from campaign_journal.domain.corrections.history import Correction, Entry, Slot, get_state_before_slot

from ..game import Game
from ..visibility import Audience, VersionedHistory, WithdrawnText, get_edited_entry_numbers
from ..wording import Wording
from .correction_diff import MAX_DETAILED_ENTRIES
from .log import LogEntry, build_log_entry, format_log, format_log_entry
from .state_diff import diff_states, format_state_diff


class FeedEvent(NamedTuple):
    """One event of the feed: its type, such as `entry`, `reveal` or `correction`, and its JSON payload."""

    kind: str
    data: dict[str, Any]


def get_event_kind(entry: Entry) -> str:
    """Return the type of the feed event for `entry`."""
    return "correction" if isinstance(entry, Correction) else "reveal" if entry.revealed_entry else "entry"


def build_entry_event(game: Game, history: VersionedHistory, audience: Audience, entry: Entry) -> FeedEvent | None:
    """Return the event that describes `entry` to `audience`, or None if it changed nothing that they see.

    `history` is the latest version, of which `entry` may be any entry.
    """
    builder = _EventBuilder(game, history, audience)
    data = builder.describe_correction(entry) if isinstance(entry, Correction) else builder.describe_slot(entry)
    return FeedEvent(get_event_kind(entry), data) if data else None


class _EventBuilder(NamedTuple):
    game: Game
    history: VersionedHistory
    audience: Audience

    @property
    def wording(self) -> Wording:
        return self.game.get_effective_game(self.history.state).wording

    def describe_slot(self, slot: Slot) -> dict[str, Any] | None:
        """Return the log entry of `slot`, or of the secret that it reveals, if it was visible then and is now."""
        number = slot.revealed_entry or slot.n
        was_visible = self.audience.get_visible_slot(self._get_version(slot.n), number)
        log_entry = self._build_visible_log_entry(self.history, number) if was_visible else None
        return {**log_entry, "text": "\n".join(format_log(self.wording, [log_entry]))} if log_entry else None

    def describe_correction(self, correction: Correction) -> dict[str, Any] | None:
        """Return the visible differences between the history before and after `correction`, or None if it has none.

        The correction's own command is not used: even its verb could disclose that `amend` replaced a secret.
        """
        before, after = self._get_version(correction.n - 1), self._get_version(correction.n)
        changed_numbers = list(islice(self._find_changed_entries(before, after, correction), MAX_DETAILED_ENTRIES + 1))
        if not changed_numbers:
            return None
        withdrawn_text = WithdrawnText(self.history, before.head) if self.audience.is_players else None
        outcomes, lines = [], ["A correction."]
        for number in changed_numbers[:MAX_DETAILED_ENTRIES]:
            new_entry = self._build_visible_log_entry(self.history, number)
            is_redacted = withdrawn_text and (not new_entry or withdrawn_text.may_appear_in(number))
            old_entry = None if is_redacted else self._build_visible_log_entry(before, number)
            removed = None if new_entry else self.audience.get_visible_slot(before, number)
            if new_entry or removed:
                outcomes.append({"was": old_entry, "now": new_entry, "withdrawn": removed and removed.command.verb})
            lines += [f"withdrawn: {removed.command.verb}"] if removed else []
            for label, log_entry in (("was", old_entry), ("now", new_entry)):
                lines += [f"{label}: {line}" for line in format_log_entry(self.wording, log_entry)] if log_entry else []
        net = diff_states(self.wording, before.state, after.state)
        if withdrawn_text:
            net = withdrawn_text.redact_state_diff(net)
        net_lines = format_state_diff(self.wording, net)
        text = "\n".join([*lines, *(["Net change:"] if net_lines else []), *net_lines])
        return {"outcomes": outcomes, "more": len(changed_numbers) > MAX_DETAILED_ENTRIES, "net": net, "text": text}

    def _get_version(self, head: int) -> VersionedHistory:
        """Return the history as known at entry `head`, reusing the decoded blocks of the latest version."""
        return self.history if head == self.history.head else self.history.as_known_at(head)

    def _find_changed_entries(
        self, before: VersionedHistory, after: VersionedHistory, correction: Correction
    ) -> Iterator[int]:
        """Yield the numbers of the entries whose visible command, dice or events `correction` changed."""
        for number in dict.fromkeys([*get_edited_entry_numbers(correction), *(slot.n for slot in correction.after)]):
            slots = (self.audience.get_visible_slot(version, number) for version in (before, after))
            old, new = (slot and (slot.command, slot.dice, slot.events) for slot in slots)
            if old != new:
                yield number

    def _build_visible_log_entry(self, version: VersionedHistory, number: int) -> LogEntry | None:
        """Return the log entry of entry `number` in `version`, or None if it is not visible there."""
        if (visible := self.audience.get_visible_slot(version, number)) and (slot := version.get_slot(number)):
            return build_log_entry(
                self.game.get_effective_game(version.state).wording, get_state_before_slot(version, slot), visible
            )
        return None
