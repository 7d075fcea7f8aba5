"""The view of a correction: the entries whose outcomes it changed, and the net change to each sheet."""

from collections.abc import Iterator, Mapping
from typing import TypedDict

from campaign_journal.domain.corrections.history import (
    Correction,
    History,
    Slot,
    get_end_states,
    is_hidden,
    merge_revisions,
)
from campaign_journal.domain.state import State
from campaign_journal.domain.text import collapse_whitespace, format_count, format_list, truncate_text

from ..visibility import Audience, disclose_slot, redact_slot
from ..wording import Wording
from .log import LogEntry, LogLine, build_log_entry, format_displayed_changes
from .state_diff import StateDiff, diff_states, format_state_diff, measure_common_prefix

MAX_DETAILED_ENTRIES = 8
MAX_SENTENCE_LENGTH = 200  # In characters. A longer sentence is truncated.


class ChangedEntry(TypedDict):
    """One entry's log entry before and after a correction. None means that it is inactive in that version."""

    entry: int
    change: str  # "undone", "restored", "inserted", "amended", "kept", "cured", or else "follows".
    was: LogEntry | None
    now: LogEntry | None


class CorrectionDiff(TypedDict):
    """The effects of one correction. `drifted` lists the entries whose rules have changed since they were played."""

    entry: int
    verb: str
    why: str
    reverses: int | None
    outcomes: list[ChangedEntry]  # The first `MAX_DETAILED_ENTRIES` of `changed`, in full.
    changed: list[int]  # The number of every entry whose outcome changed.
    undone: list[int]
    kept: list[int]  # The entries that now stand as played, although the rules would refuse them.
    drifted: list[int]
    net: StateDiff
    reverse_with: str


def classify_change(correction: Correction, old_slot: Slot, new_slot: Slot) -> str:
    """Return how `correction` turned `old_slot` into `new_slot`, as a value of `ChangedEntry.change`."""
    if old_slot.stands != new_slot.stands:
        return "undone" if old_slot.stands else "inserted" if new_slot.n == correction.n else "restored"
    old_input, new_input = ((slot.with_kept(False).command, slot.dice) for slot in (old_slot, new_slot))
    return "amended" if old_input != new_input else _classify_consequence(old_slot, new_slot)


def _classify_consequence(old_slot: Slot, new_slot: Slot) -> str:
    """Return the value of `ChangedEntry.change` for a slot that was only decided again."""
    return "follows" if old_slot.is_kept == new_slot.is_kept else "kept" if new_slot.is_kept else "cured"


def build_correction_diff(
    wording: Wording, old_history: History, correction: Correction, audience: Audience = Audience.GM
) -> CorrectionDiff:
    """Return the effects of `correction`. `old_history` is the history as it was known just before it.

    If `audience` is the players, secret fields and secret parts are omitted, but secret entries are not.
    """
    old_state = old_history.get_state_before(correction.first_affected_entry)
    new_state = old_state.copy()
    edited, revised_slots = correction.changed_entries, {slot.n: slot for slot in correction.after}
    outcomes: list[ChangedEntry] = []
    changed, undone, kept = [], [], []
    for old_slot, revised in merge_revisions(old_history, correction.after):
        if old_slot.place[0] > correction.after[-1].place[0]:
            break
        new_slot = revised or old_slot
        if audience.is_players:
            old_slot, new_slot = redact_slot(old_slot), redact_slot(new_slot)
        differs = revised and (
            old_slot.n in edited or old_slot.events != new_slot.events or old_slot.is_kept != new_slot.is_kept
        )
        if differs:
            changed.append(old_slot.n)
            undone += [old_slot.n] if old_slot.stands and not new_slot.stands else []
            kept += [old_slot.n] if new_slot.stands and new_slot.is_kept else []
        if differs and len(outcomes) < MAX_DETAILED_ENTRIES:
            outcomes.append(
                {
                    "entry": old_slot.n,
                    "change": classify_change(correction, old_slot, new_slot)
                    if old_slot.n in edited
                    else _classify_consequence(old_slot, new_slot),
                    "was": _build_active_log_entry(wording, old_state, old_history, old_slot, {}),
                    "now": _build_active_log_entry(wording, new_state, old_history, new_slot, revised_slots),
                }
            )
        elif len(outcomes) < MAX_DETAILED_ENTRIES:
            old_slot.apply(old_state)
            new_slot.apply(new_state)
    old_end_state, new_end_state = map(audience.filter_state, get_end_states(old_history, correction))
    return {
        "entry": correction.n,
        "verb": correction.command.verb,
        "why": correction.command.why,
        "reverses": correction.reverses,
        "outcomes": outcomes,
        "changed": changed,
        "undone": undone,
        "kept": kept,
        "drifted": list(correction.drifted),
        "net": diff_states(wording, old_end_state, new_end_state),
        "reverse_with": f"undo {correction.n}",
    }


def _build_active_log_entry(
    wording: Wording, state: State, history: History, slot: Slot, revised: Mapping[int, Slot]
) -> LogEntry | None:
    """Apply `slot` to `state` and return its log entry, or return None if `slot` is inactive.

    The log entry is marked secret only if `slot` is hidden in `history` with the `revised` slots substituted.
    """
    if not slot.stands:
        return None
    return build_log_entry(wording, state, slot if is_hidden(history, slot, revised) else disclose_slot(slot))


def _get_marked_lines(log_entry: LogEntry | None) -> list[LogLine]:
    """Return the lines of `log_entry`, each prefixed with "(secret)" if it is secret, or [] if it is None."""
    prefix = "(secret) " if log_entry and log_entry["secret"] else ""
    return [{**line, "text": prefix + line["text"]} for line in log_entry["lines"]] if log_entry else []


def _format_changed_entry(wording: Wording, outcome: ChangedEntry) -> Iterator[str]:
    """Yield a heading for `outcome`, then the differences between its two versions."""
    old_lines, new_lines = _get_marked_lines(outcome["was"]), _get_marked_lines(outcome["now"])
    label = "" if outcome["change"] == "follows" else f" {outcome['change']}"
    log_entry = outcome["now"] or outcome["was"]
    heading = f" ({log_entry['heading']})" if log_entry and log_entry["heading"] else ""
    yield f"  [{outcome['entry']}]{label}{heading}"
    if differences := [*_format_line_differences(wording, old_lines, new_lines), *_format_picture_differences(outcome)]:
        yield from differences
    else:  # No sentence or shown value differs. Name a character alone only if that one's outcome changed.
        affected = [line for line in new_lines if line not in old_lines] or new_lines
        yield from (
            f"    still: {truncate_text(line['text'], MAX_SENTENCE_LENGTH)}" for line in affected[:MAX_DETAILED_ENTRIES]
        )


def _format_picture_differences(outcome: ChangedEntry) -> Iterator[str]:
    """Yield the numbers of pictures that only the old version of `outcome` has, and that only the new one has."""
    old_ids, new_ids = ({*entry.get("pictures", ())} if entry else set() for entry in (outcome["was"], outcome["now"]))
    for picture_ids, label in ((old_ids - new_ids, "removed"), (new_ids - old_ids, "attached")):
        if picture_ids:
            yield f"    {format_count(len(picture_ids), 'picture')} {label}"


def _format_line_differences(wording: Wording, old_lines: list[LogLine], new_lines: list[LogLine]) -> Iterator[str]:
    """Yield the sentences that differ, the value changes that are new, and those that no longer happen."""
    common = {line["text"] for line in old_lines} & {line["text"] for line in new_lines}
    removed, added = (
        [line["text"] for line in lines if line["text"] not in common] for lines in (old_lines, new_lines)
    )
    if len(removed) == len(added) == 1:
        removed[0], added[0] = _trim_common_prefix(removed[0], added[0])
    for label, texts in (("was", removed), ("now", added)):
        yield from (f"    {label}: {truncate_text(text, MAX_SENTENCE_LENGTH)}" for text in texts)
    old_changes, new_changes = (
        {(item["name"], item["field"]): item for line in lines for item in line["changes"]}
        for lines in (old_lines, new_lines)
    )
    differing = [change for key, change in new_changes.items() if change != old_changes.get(key)]
    for name, text in format_displayed_changes(wording, differing).items():
        yield f"    {name}: {text}"
    kept_changes = (change for line in old_lines if line["text"] in common for change in line["changes"])
    dropped = [change for change in kept_changes if (change["name"], change["field"]) not in new_changes]
    for name, text in format_displayed_changes(wording, dropped).items():
        yield f"    {name}: no longer {text}"


def _trim_common_prefix(old_text: str, new_text: str) -> tuple[str, str]:
    """Return both texts with a long common prefix replaced by "…", if either will be truncated.

    Otherwise a long note that was amended near its end would be shown as two identical lines.
    """
    prefix_length = measure_common_prefix(old_text, new_text)
    if max(len(old_text), len(new_text)) <= MAX_SENTENCE_LENGTH or prefix_length < MAX_SENTENCE_LENGTH // 2:
        return old_text, new_text
    start = old_text.find(" ", prefix_length - 50, prefix_length) + 1 or prefix_length - 50
    return f"…{old_text[start:]}", f"…{new_text[start:]}"


def format_correction_diff(wording: Wording, view: CorrectionDiff) -> Iterator[str]:
    """Yield the text lines of `view`, without the heading, whose entry number only the journal can supply."""
    for outcome in view["outcomes"]:
        yield from _format_changed_entry(wording, outcome)
    if omitted_numbers := view["changed"][len(view["outcomes"]) :]:
        yield (
            f"  {format_count(len(omitted_numbers), 'more entry turns', 'more entries turn')} out differently: "
            f"{_format_entry_numbers(omitted_numbers)}."
        )
    if len(view["undone"]) > 1 or (view["undone"] and view["undone"] != view["changed"][:1]):
        yield f"  Undone in all: {_format_entry_numbers(view['undone'], limit=200)}."
    if view["kept"]:
        yield f"  Kept as played, against the rules: {_format_entry_numbers(view['kept'], limit=200)}."
    if view["drifted"]:
        yield (
            "  The rules have changed since these were played, and today's apply: "
            f"{_format_entry_numbers(view['drifted'])}."
        )
    if view["why"]:
        yield f"  Why: {collapse_whitespace(view['why'])}"
    if net := format_state_diff(wording, view["net"]):
        yield "Net change:"
        yield from (f"  {line}" for line in net)
    elif len(view["changed"]) == 1 and (log_entry := view["outcomes"][0]["now"]) and log_entry["verb"].endswith("roll"):
        yield "Nothing depends on this roll, so no sheet changes."
    else:
        yield "Every sheet ends up as it was."


def _format_entry_numbers(entry_numbers: list[int], limit: int = 12) -> str:
    """Return the first `limit` of `entry_numbers` as an English list, with a count of the remainder."""
    return format_list(map(str, entry_numbers), limit=limit)
