"""The importer for a chat log or a spreadsheet of rolls."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, override

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.limits import MAX_NAME_LENGTH
from campaign_journal.domain.text import format_count, format_list

from ..filesystem.progress import ProgressCallback
from ..writer import Writer
from .appender import LogAppender
from .base import Importer, ImportTarget
from .log import Log, Message
from .sessions import group_by_session

DEFAULT_GAP_HOURS = 6.0
FORMAT_NAMES = {
    "foundry": "Foundry VTT chat",
    "roll20": "a Roll20 chat archive",
    "fantasy-grounds": "a Fantasy Grounds chat log",
    "csv": "a spreadsheet",
}


class LogImporter(Importer):
    """Imports the messages of `log`. A pause of `gap_hours` starts a game session."""

    _appender: LogAppender

    def __init__(self, log: Log, gap_hours: float | None) -> None:
        self.format, self.title, self.source_paths = log.format, log.title or "Imported log", [log.path]
        self._log, self._messages = log, _deduplicate_messages(log)
        if gap_hours is not None and (
            any(message.session for message in self._messages)
            or not any(message.timestamp for message in self._messages)
        ):
            raise UsageError(
                f"--gap {gap_hours:g} separates game sessions by time, but this log names its sessions or has no "
                "dates. Leave it out."
            )
        self._gap_seconds = 3600 * (gap_hours or DEFAULT_GAP_HOURS)
        messages = [message for message in self._messages if _has_content(message, log)]
        self._sessions = group_by_session(messages, self._gap_seconds, log)

    @override
    def write_entries(self, writer: Writer, target: ImportTarget, progress: ProgressCallback) -> None:
        self._appender = LogAppender(writer, self._log, self._gap_seconds, progress)
        if not target.is_new:
            self._appender.match_existing_entries(self._messages)
        self._appender.record(self._sessions)

    @override
    def get_summary(self) -> dict[str, Any]:
        return {
            "messages": len(self._messages),  # Including those already imported.
            "private": sum(message.secret for message in self._messages),
            "rolls": sum(len(message.rolls) for message in self._messages),
            "already_imported": len(self._appender.existing_entries),
            "added": self._appender.added_counts,
            "skipped": self._log.skipped.serialize(),
            "changed": self._log.changed.serialize(),
            "warnings": self._log.warnings,
        }

    @override
    def format_summary(self, target: ImportTarget) -> Iterator[str]:
        log, summary = self._log, self.get_summary()
        unit = "row" if log.format == "csv" else "message"
        private = f" ({summary['private']:,} private)" if summary["private"] else ""
        counts = f"{format_count(summary['messages'], unit)}{private}, with {format_count(summary['rolls'], 'roll')}"
        yield f"Read {FORMAT_NAMES[log.format]}: {counts}."
        if summary["already_imported"]:
            yield f"  Already in the journal: {summary['already_imported']:,}"
        yield from log.skipped.format_lines("Skipped")
        yield from log.changed.format_lines("Changed")
        if not log.skipped:
            yield f"  No {unit} was skipped."
        yield from (f"  {warning}" for warning in log.warnings)
        yield target.format_outcome(self._format_additions(target))

    def _format_additions(self, target: ImportTarget) -> str:
        added = self._appender.added_counts
        counts = [format_count(added[f"{noun}s"], noun) for noun in ("note", "roll") if added[f"{noun}s"]]
        secrets = f" ({added['secrets']:,} secret)" if added["secrets"] else ""
        sessions = format_count(added["sessions"], "game session" if target.is_new else "new game session")
        return format_list(counts) + secrets + (f", with {sessions}" if added["sessions"] else "")


def _deduplicate_messages(log: Log) -> list[Message]:
    """Return one message per ID, preferring a secret version. An ID that a journal cannot store is hashed."""
    by_id: dict[str, Message] = {}
    for message in log.messages:
        if len(message.id) > MAX_NAME_LENGTH or not message.id.isascii():
            digest = sha256(message.id.encode(errors="surrogatepass")).hexdigest()
            message = message._replace(id=f"{log.format}/{digest}")
        if earlier := by_id.get(message.id):
            log.skipped.add("in the log twice", message.source_location)
            message = earlier if earlier.secret else message
        by_id[message.id] = message
    return list(by_id.values())


def _has_content(message: Message, log: Log) -> bool:
    """Return whether `message` has text or rolls. If not, count it in `log.skipped`."""
    if not (has_content := bool(message.text or message.rolls or message.secret_text)):
        log.skipped.add("neither text nor dice", message.source_location)
    return has_content
