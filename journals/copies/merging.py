"""Appending the entries that another copy of the campaign has and this journal lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, override

from campaign_journal.domain.arguments import PhysicalDice
from campaign_journal.domain.corrections.history import Correction, Slot
from campaign_journal.domain.dice.faces import Faces
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.merging.context import MergeContext, MergeOptions, require_slot
from campaign_journal.domain.merging.corrections import merge_correction
from campaign_journal.domain.merging.played_entries import is_conflict_resolution, merge_played_entry
from campaign_journal.domain.merging.renumbering import EntryNumberMap, renumber_correction, renumber_slot
from campaign_journal.domain.text import format_count, format_list
from campaign_journal.domain.verbs import Session
from campaign_journal.projections.text.escaping import escape_control_characters
from campaign_journal.projections.views.state_diff import StateDiff, diff_states, format_state_diff

from ..parsing.formatter import format_command
from ..receipts import DRY_RUN_NOTICE
from ..storage.mapper import EntryEnvelope
from ..storage.picture_transfer import copy_pictures
from ..storage.stored_history import StoredHistory
from ..storage.verify import report_corruption_as_tampering
from ..writer import Writer
from .other_copy import get_entry_identity, match_entries, open_other_copy


@dataclass(frozen=True)
class MergeResult:
    """What a merge did or, for a dry run, would do. `str()` and `to_json()` give what the command prints."""

    name: str  # The other copy's name.
    common_entry: int  # The last entry of the prefix that both copies share.
    merged: dict[int, int]  # This journal's number for each entry that was brought in, by its number in the other copy.
    undone: list[int]  # The entries that `cascade` or a merged correction undid.
    kept: list[int]  # The entries that stand as played, although the rules would refuse them.
    notices: list[str]  # What the GM should check, such as a name that both copies added.
    net: StateDiff
    net_lines: list[str]
    dry_run: bool

    @property
    def lines(self) -> list[str]:
        """The lines that the command prints."""
        if not self.merged:
            return [f"Nothing to merge: this journal has every entry of {self.name}."]
        first, last = min(self.merged.values()), max(self.merged.values())
        numbers = f"entry {first}" if first == last else f"entries {first} to {last}"
        lines = [
            f"{'Would merge' if self.dry_run else 'Merged'} {format_count(len(self.merged), 'entry', 'entries')} "
            f"from {self.name}, as {numbers}.",
            *(
                f"  {label}: {format_list(map(str, entries), limit=200)}."
                for label, entries in (("Kept as played", self.kept), ("Undone", self.undone))
                if entries
            ),
            *(f"  {notice}" for notice in self.notices),
            "Net change:" if self.net_lines else "No sheet changes.",
            *(f"  {line}" for line in self.net_lines),
        ]
        return [*lines, DRY_RUN_NOTICE] if self.dry_run else lines

    def to_json(self) -> dict[str, Any]:
        """Return the data that the command prints with `--json`."""
        return {
            "file": self.name,
            "common_entry": self.common_entry,
            "entries": len(self.merged),
            "merged": [{"source_entry": source, "entry": number} for source, number in self.merged.items()],
            **{key: getattr(self, key) for key in ("undone", "kept", "notices", "net", "dry_run")},
            "text": "\n".join(self.lines),
        }

    @override
    def __str__(self) -> str:
        return "\n".join(map(escape_control_characters, self.lines))


def parse_dice_by_entry(dice_for: Mapping[int, Faces | str]) -> dict[int, Faces]:
    """Return `dice_for` with each text value, such as `Mira:5,7`, parsed as after `--dice`."""
    argument_type = PhysicalDice("--dice-for N=FACES")
    return {
        number: argument_type.parse([faces]) if isinstance(faces, str) else tuple(faces)
        for number, faces in dice_for.items()
    }


def merge_history(writer: Writer, other: StoredHistory, options: MergeOptions, dry_run: bool) -> MergeResult:
    """Append the entries of `other` that the journal of `writer` lacks, and return a summary.

    The caller commits, or rolls back for a `dry_run`. Raise `Refusal` if `other` is another campaign, and `Conflict` if
    `options` do not resolve a refused entry.
    """
    before, name = writer.get_history(), other.application.store.name
    old_state, numbers = before.state, match_entries(before, other)
    if not numbers.common_head:
        raise Refusal(
            f"{name} is another campaign's journal: its entry 1 differs from this one's.",
            "Only copies of one journal can be merged. To add its play to this one, export a script and replay that.",
        )
    merge = MergeContext(
        writer,
        other,
        name,
        numbers,
        options,
        lambda command: format_command(command, writer.ruleset, writer.state),
        dict(options.dice_for),
    )
    merged = {}
    if numbers.common_head == before.head:  # Copying the rows keeps the hashes of both copies equal.
        for row in other.reader.iter_rows(before.head):
            with report_corruption_as_tampering(f"{name}: "):
                writer.append_row(writer.application.mapper.to_domain_event(row), row)
            merged[writer.head] = writer.head
    else:
        for envelope in _iter_missing_entries(other, numbers):
            if not _match_by_command_id(before, envelope, numbers):
                merged[envelope.entry.n] = numbers[envelope.entry.n] = writer.head + 1
                _append_entry(writer, merge, envelope)
    merge.check_all_dice_used()
    after = writer.get_history()
    copy_pictures(other.reader, after.reader.iter_rows(before.head), writer.application.pictures)
    wording = after.game.get_effective_game(after.state).wording
    net, kept = diff_states(wording, old_state, after.state), _list_newly_kept_entries(after, before.head)
    notices = [*merge.notices, *_describe_parallel_sessions(after, numbers, before.head, merged)]
    undone = [number for number in sorted(merge.undone_entries) if not require_slot(after, number).stands]
    net_lines = format_state_diff(wording, net)
    return MergeResult(name, numbers.common_head, merged, undone, kept, notices, net, net_lines, dry_run)


def count_missing_entries(journal_path: Path, path: Path) -> int:
    """Return how many entries of the copy at `path` the journal file at `journal_path` lacks. Neither is written.

    The result is 0 if they are different campaigns.
    """
    with open_other_copy(journal_path, str(journal_path)) as history, open_other_copy(path, str(path)) as other:
        numbers, entry_count = match_entries(history, other), 0
        for envelope in _iter_missing_entries(other, numbers) if numbers.common_head else ():
            if not _match_by_command_id(history, envelope, numbers):
                entry_count += 1
                numbers[envelope.entry.n] = history.head + entry_count  # Later entries may refer to it.
        return entry_count


def _iter_envelopes(other: StoredHistory, after: int) -> Iterator[EntryEnvelope]:
    """Yield the entries of `other` that follow entry `after`, each with its identity as `origin`."""
    with report_corruption_as_tampering(f"{other.application.store.name}: "):
        for row in other.reader.iter_rows(after):
            other.progress(row.originator_version - after, other.head - after)
            yield other.application.mapper.to_domain_event(row)._replace(origin=get_entry_identity(row))


def _iter_missing_entries(other: StoredHistory, numbers: EntryNumberMap) -> Iterator[EntryEnvelope]:
    """Yield the entries of `other` that `numbers` lacks, in the order in which to decide them.

    If `other` merged entries of this journal and had to undo or rename them, those corrections come first, so that the
    same conflict does not arise in reverse.
    """
    entries = _iter_envelopes(other, min(numbers, default=other.head + 1) - 1)
    resolutions = [
        envelope
        for previous, envelope in pairwise(entries)
        if previous.entry.n in numbers
        and envelope.entry.n not in numbers
        and is_conflict_resolution(envelope.entry, previous.entry)
    ]
    yield from reversed(resolutions)
    yield from (envelope for envelope in _iter_envelopes(other, numbers.common_head) if envelope.entry.n not in numbers)


def _match_by_command_id(history: StoredHistory, envelope: EntryEnvelope, numbers: EntryNumberMap) -> bool:
    """Return whether `history` has the command of `envelope` under the same command id, and add it to `numbers`.

    That happens when a message was delivered, or a log was imported, to both copies.
    """
    entry, command_id = envelope.entry, envelope.command_id
    number = command_id and history.reader.read(lambda source: source.index.find_entry_by_command_id(command_id))
    if not number or number > history.head:
        return False
    numbers[entry.n], local = number, history.get_entry(number)
    if isinstance(entry, Slot):
        return (
            renumber_slot(entry, numbers, history.ruleset.get_effective_ruleset(history.state)).command == local.command
        )
    return isinstance(local, Correction) and (
        renumber_correction(entry, numbers).command == renumber_correction(local, EntryNumberMap(number)).command
    )


def _append_entry(writer: Writer, merge: MergeContext, envelope: EntryEnvelope) -> None:
    """Decide and append the entry of `envelope`. It keeps its command id, unless another command has that id."""
    command_id, origin = envelope.command_id, envelope.origin
    if command_id is not None and writer.find_entry_by_command_id(command_id):
        command_id = None
    incoming = envelope.entry
    for entry in (
        merge_played_entry(merge, incoming) if isinstance(incoming, Slot) else [merge_correction(merge, incoming)]
    ):
        writer.append_entry(entry, command_id, origin)
        command_id, origin = None, ""  # A correction that follows is an entry of this journal's own.


def _list_newly_kept_entries(history: StoredHistory, old_head: int) -> list[int]:
    """Return the numbers of the slots that entries after `old_head` wrote, and that now stand as kept."""
    is_kept = {
        slot.n: slot.stands and slot.is_kept
        for entry in history.iter_entries(old_head + 1, history.head)
        for slot in EntryEnvelope(entry).slots
    }
    return sorted(number for number in is_kept if is_kept[number])


def _describe_parallel_sessions(
    history: StoredHistory, numbers: EntryNumberMap, old_head: int, merged: Mapping[int, int]
) -> Iterator[str]:
    """Yield a notice if this journal and the other copy each began a game session that the other lacked."""
    shared = set(numbers.values()) - set(merged.values())
    starts = [
        slot.n
        for slot in (history.iter_slots(numbers.common_head + 1) if merged else ())
        if slot.stands and isinstance(slot.command, Session) and slot.n not in shared
    ]
    if starts and min(starts) <= old_head < max(starts):
        first_merged = min(number for number in starts if number > old_head)
        yield f"Both copies began a game session, and both stand. If they are the same one: undo {first_merged}"
