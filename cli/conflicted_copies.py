"""The notice of a sync client's conflicted copy that has entries to merge."""

from contextlib import suppress
from pathlib import Path

from campaign_journal.domain.text import format_count
from campaign_journal.journals import JournalError
from campaign_journal.journals.copies.conflicted_copies import list_conflicted_copies
from campaign_journal.journals.filesystem.paths import quote_path

from .context import CliContext
from .output import print_to_stderr


def report_conflicted_copies(cli_context: CliContext) -> None:
    """Print a notice to standard error for each conflicted copy beside the journal that has entries to merge."""
    for path in list_conflicted_copies(Path(cli_context.location)):
        if entry_count := count_unmerged_entries(cli_context, path):
            print_to_stderr(
                f"{path} is a conflicted copy with {format_count(entry_count, 'entry', 'entries')} "
                f"that this journal lacks.\nTo bring them in: merge {quote_path(path)}"
            )


def count_unmerged_entries(cli_context: CliContext, path: Path) -> int:
    """Return how many entries `merge` would take from `path`, or 0 if either journal cannot be read."""
    from campaign_journal.journals.copies.merging import count_missing_entries  # Kept out of start-up.

    with suppress(JournalError):
        return count_missing_entries(Path(cli_context.location), path)
    return 0
