"""The `verify`, `rebuild`, `backup` and `restore` commands."""

from collections.abc import Iterator
from pathlib import Path

import click

from campaign_journal.domain.text import format_count, format_list
from campaign_journal.journals.export.file_replay import verify_export
from campaign_journal.journals.export.restore import restore
from campaign_journal.journals.filesystem.paths import quote_path
from campaign_journal.journals.storage.verify import VerificationReport, report_corruption_as_tampering

from ..conflicted_copies import count_unmerged_entries
from ..context import CliContext, add_overwrite_option, declare_command
from ..output import print_result, progress_bar


def format_entry_count(count: int) -> str:
    """Return `count` with its noun, such as `1 entry` or `5 entries`."""
    return format_count(count, "entry", "entries")


@declare_command("verify --head 3fa9c1d2", "verify")
@click.argument("export", required=False, type=click.Path(allow_dash=True))
@click.option("--head", metavar="HASH", help="A hash noted earlier, which must still be in the chain.")
def verify_journal(cli_context: CliContext, export: str | None, head: str | None) -> None:
    """Check the hash chain and the snapshots of the journal, or of a JSONL EXPORT."""
    export = export or (cli_context.location if cli_context.location.lower().endswith(".jsonl") else None)
    with report_corruption_as_tampering():  # Entry 1 is read on opening.
        report = verify_export(export, head, progress_bar) if export else cli_context.journal.verify(head)
    print_result(cli_context.json, report, _format_verify_report(report))


def _format_verify_report(report: VerificationReport) -> Iterator[str]:
    if report["events"] is None:
        yield f"The hash chain is sound: {format_entry_count(report['entries'])}."
        yield f"  Nothing else was checked. {report['unchecked']}"
    else:
        yield f"Sound: {format_entry_count(report['entries'])}, {format_count(report['events'], 'event')}."
    yield f"  Head: {report['head']}"
    if entry_number := report["head_found_at"]:
        yield f"  The hash that you gave is that of entry {entry_number}, so nothing up to there has changed."
    if report["drifted"]:
        yield (
            "  The rules have changed, and would now decide these otherwise: "
            f"{format_list(map(str, report['drifted']))}."
        )
        yield "  That is not an error: each stands as it was played, until a correction affects it."


@declare_command("rebuild", "rebuild")
def rebuild_journal(cli_context: CliContext) -> None:
    """Discard the snapshots and the index, and rebuild them from the entries."""
    count = cli_context.journal.rebuild()
    cli_context.saved_message = "The journal is rebuilt"
    print_result(cli_context.json, {"entries": count}, [f"Rebuilt from {format_entry_count(count)}."])


@declare_command("backup before-the-dragon.db", "backup")
@click.argument("file", type=click.Path())
@add_overwrite_option
def back_up_journal(cli_context: CliContext, file: str, overwrite: bool) -> None:
    """Make a consistent copy of the journal, safe while others write."""
    cli_context.journal.backup(file, overwrite)
    cli_context.saved_message = f"{file} is written"
    print_result(cli_context.json, {"file": file}, [f"Copied to {file}, a journal of its own."])


@declare_command("restore before-the-dragon.db", "restore")
@click.argument("backup", type=click.Path())
def restore_backup(cli_context: CliContext, backup: str) -> None:
    """Go back to a BACKUP. The journal that it replaces is kept beside it."""
    cli_context.close()
    restored = restore(backup, cli_context.location, cli_context.campaign)
    cli_context.saved_message = f"{backup} is restored"
    lines = [f"{cli_context.location} now holds {backup}: {format_entry_count(restored['entries'])}."]
    if kept := restored["kept"]:
        lines += [f"What it held before is kept as {kept}.", f"To go back to that: restore {quote_path(kept)}"]
        if count_unmerged_entries(cli_context, Path(kept)):
            lines.append(f"To bring in its entries that the backup lacks: merge {quote_path(kept)}")
    print_result(cli_context.json, restored, lines)
