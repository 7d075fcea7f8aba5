"""The result of a command, as text and as data."""

from functools import cached_property
from typing import Any, override

from campaign_journal.domain.corrections.history import Correction, Entry, Slot, get_state_before_slot
from campaign_journal.domain.events import Event
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list
from campaign_journal.domain.verbs import Amend, Insert, Redo, Undo
from campaign_journal.projections.text.escaping import escape_control_characters
from campaign_journal.projections.views.correction_diff import (
    CorrectionDiff,
    build_correction_diff,
    format_correction_diff,
)
from campaign_journal.projections.views.log import build_log_entry, format_log_entry
from campaign_journal.projections.views.player_undo import build_player_undo_view
from campaign_journal.projections.visibility import Audience, anonymize_slot, disclose_slot

from .previews import format_dice_options
from .storage.stored_history import StoredHistory

DRY_RUN_NOTICE = "Dry run: nothing was written."


class Receipt:
    """The result of `entry`, decided on the history `before`. `str()` and `to_json()` give what the command prints.

    A receipt for players has no entry number. It has no events either, since a character id in an event is an entry
    number. `rolled` is whether a dry run rolled dice, in which case the text includes the options that reproduce
    them.
    """

    def __init__(
        self,
        before: StoredHistory,
        entry: Entry | None,
        dry_run: bool = False,
        repeated: bool = False,
        preview: str = "",
        rolled: bool = False,
        audience: Audience = Audience.GM,
    ) -> None:
        self.entry = audience.redact_entry_number(entry.n) if entry else None
        """The entry's number. None for players, and for an `expect`, which writes nothing."""
        self.dry_run = dry_run
        self.repeated = repeated
        """Whether the command id had already been used, in which case this describes the original entry."""
        self.events: tuple[Event, ...] = entry.events if isinstance(entry, Slot) and not audience.is_players else ()
        self.preview = preview if entry else ""
        """For a dry run, the value that `confirm` takes to record exactly this result."""
        self._entry = entry
        self._audience = audience
        self._wording = before.game.get_effective_game(before.state).wording
        # Everything that needs the store is read now, so that a receipt stays usable after its journal is closed.
        self._state = before.state
        self._consequences = (
            build_correction_diff(self._wording, before, entry, audience) if isinstance(entry, Correction) else None
        )
        self._dice_options = format_dice_options(before, entry) if entry and rolled else ""
        slot = entry.after[0] if isinstance(entry, Correction) else entry
        secret = before.get_slot(slot.revealed_entry) if slot and slot.stands and slot.revealed_entry else None
        self._revealed = (
            build_log_entry(self._wording, get_state_before_slot(before, secret), disclose_slot(secret))
            if secret
            else None
        )

    @cached_property
    def _rendered(self) -> tuple[dict[str, Any], list[str]]:
        """The JSON data and the text lines of the entry."""
        if isinstance(self._entry, Slot):
            state = self._state.copy()
            slot = anonymize_slot(self._entry) if self._audience.is_players else self._entry
            log_entry = build_log_entry(self._wording, state, slot)
            prompt = self._format_next_prompt(state)
            lines = [*format_log_entry(self._wording, log_entry), *filter(None, [prompt])]
            data = {**log_entry, "next": prompt}
            if self._revealed:
                data["revealed"] = self._revealed
                lines += [f"  {line}" for line in format_log_entry(self._wording, self._revealed)]
            heading = f"{f'[{self.entry}]' if self.entry else ''} {log_entry['heading']}".strip()
            return data, [heading, *(f"  {line}" for line in lines)] if heading else lines
        if self._entry and self._consequences:
            return self._render_correction(self._entry, self._consequences)
        return {"entry": None, "verb": "expect", "holds": True}, ["As expected."]

    def _format_next_prompt(self, state: State) -> str:
        """Return the new time, or else who is still to act, if the entry that led to `state` changed either."""
        if state.get_clock() != self._state.get_clock():
            return f"Now: {self._wording.format_time(state.get_clock())}."
        prompt = self._wording.format_pending_actors(state)
        has_changed = prompt != self._wording.format_pending_actors(self._state)
        return prompt if has_changed and len(state.ids_by_name) == len(self._state.ids_by_name) else ""

    def _render_correction(self, correction: Correction, view: CorrectionDiff) -> tuple[dict[str, Any], list[str]]:
        """Return the JSON data and the text lines of `correction`, whose consequences are `view`."""
        if self._audience.is_players:
            return build_player_undo_view(self._wording, correction.command.verb, view)
        lines = [
            f"[{correction.n}] {_format_correction_title(correction)}",
            *format_correction_diff(self._wording, view),
        ]
        data = {**view}
        if self._revealed:
            data["revealed"] = self._revealed
            lines += ["Revealed:", *(f"  {line}" for line in format_log_entry(self._wording, self._revealed))]
        return data, lines if self.dry_run else [*lines, f"To reverse this: undo {correction.n}"]

    @property
    def outcome_lines(self) -> list[str]:
        """The lines that describe what happened or, for a dry run, would happen."""
        return self._rendered[1]

    @property
    def is_undoable(self) -> bool:
        """Whether its author can undo the entry. A dry run has none, and a seat cannot reverse its own `undo`."""
        return not self.dry_run and (bool(self.entry) or self.to_json()["verb"] != "undo")

    @property
    def notice(self) -> str:
        """The reason why no entry was written, for a dry run or a repeated command id. Otherwise it is empty."""
        notice = DRY_RUN_NOTICE if self.dry_run else "This was recorded before." if self.repeated else ""
        return notice if self._entry else ""

    @property
    def lines(self) -> list[str]:
        """The lines that the command prints."""
        dice_hint = (
            self._dice_options and f"Typed again, it rolls again. To keep these dice, give it: {self._dice_options}"
        )
        return [*self.outcome_lines, *filter(None, [self.notice, dice_hint])]

    def to_json(self) -> dict[str, Any]:
        """Return the data that the command prints with `--json`."""
        return self._rendered[0] | {
            "dry_run": self.dry_run,
            "repeated": self.repeated,
            **({"preview": self.preview} if self.preview else {}),
            "text": "\n".join(self.lines),
        }

    @override
    def __str__(self) -> str:
        return "\n".join(map(escape_control_characters, self.lines))

    @override
    def __repr__(self) -> str:
        return f"<Receipt of entry {self.entry}>" if self.entry else "<Receipt>"


def _format_correction_title(correction: Correction) -> str:
    """Return what `correction` does to which entry, such as `Amends entry 4`."""
    command, previous = correction.command, correction.before[0]
    if isinstance(command, Amend):
        return f"Amends entry {command.entry}"
    if isinstance(command, Insert):
        return f"Inserts an entry before {command.entry}"
    if isinstance(command, Undo) and isinstance(command.entry, tuple):
        return f"Undoes entries {command.entry[0]} to {command.entry[1]}"
    if isinstance(command, Redo) and not previous.stands:
        if len(correction.before) > 1:
            return f"Redoes entries {format_list(str(slot.n) for slot in correction.before)}"
        return f"Redoes entry {previous.n}"
    return f"{'Reverses' if correction.reverses else 'Undoes'} entry {correction.target}"
