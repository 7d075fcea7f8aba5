"""The receipt that a player gets for undoing their own entry."""

from typing import Any

from ..visibility import anonymize_log_entry
from ..wording import Wording
from .correction_diff import CorrectionDiff
from .log import format_log_entry
from .state_diff import format_state_diff


def build_player_undo_view(
    wording: Wording, verb: str, correction_diff: CorrectionDiff
) -> tuple[dict[str, Any], list[str]]:
    """Return the JSON data and the text lines of a seat's correction `verb`.

    Only the undone entry and the net change are taken from `correction_diff`: its other outcomes may be secrets.
    """
    undone = correction_diff["outcomes"][0]["was"]
    assert undone
    log_entry = anonymize_log_entry(undone)
    lines = ["Taken back:", *(f"  {line}" for line in format_log_entry(wording, log_entry))]
    if net_lines := format_state_diff(wording, correction_diff["net"]):
        lines += ["Net change:", *(f"  {line}" for line in net_lines)]
    return {"entry": None, "verb": verb, "was": log_entry, "net": correction_diff["net"]}, lines
