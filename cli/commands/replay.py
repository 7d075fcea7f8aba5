"""The `replay` command, which runs a script, restores an export, or steps through the history."""

import click

from campaign_journal.journals import Journal, UsageError
from campaign_journal.journals.export.file_replay import open_replay
from campaign_journal.journals.parsing.queries import Sheet
from campaign_journal.journals.receipts import DRY_RUN_NOTICE
from campaign_journal.projections.views.log import build_log_entry, format_log
from campaign_journal.projections.views.sheets import build_sheets_view, format_sheets

from ..context import CliContext, add_user_option, declare_command
from ..output import is_interactive, print_json, print_lines, print_result, progress_bar
from .maintenance import format_entry_count


@declare_command("replay session-3.journal", "replay")
@click.argument("file", required=False, type=click.Path(allow_dash=True, readable=False))
@click.option("--step", is_flag=True, help="Then walk through it entry by entry. Without FILE, walk the journal.")
@click.option("--dry-run", is_flag=True, help="Write nothing, and print the log and the sheets.")
@click.option("--until", type=click.IntRange(1), metavar="N", help="Restore only entries 1 to N of an export.")
@add_user_option
def replay_file(
    cli_context: CliContext, file: str | None, step: bool, dry_run: bool, until: int | None, user: str | None
) -> None:
    """Play a script or restore a JSONL export (- is standard input), all or nothing."""
    if file is None:
        if not step:
            raise UsageError("replay needs a FILE, or --step to walk through this journal.")
        _print_history(cli_context, cli_context.journal, 1, step)
        return
    cli_context.close()
    with open_replay(
        file,
        cli_context.location,
        cli_context.campaign,
        dry_run=dry_run,
        until=until,
        progress=progress_bar,
        user=user or cli_context.user,
    ) as (journal, first, created):
        summary = {"entries": journal.head - first + 1, "first": first, "last": journal.head, "created": created}
        name = journal.store.name
        if dry_run:
            _print_history(cli_context, journal, first, step, summary | {"dry_run": True})
    cli_context.saved_message = "" if dry_run else "The file is played into the journal"
    if dry_run:
        print_lines([] if cli_context.json else ["", DRY_RUN_NOTICE])
    elif step:
        _print_history(cli_context, cli_context.journal, first, step, summary)
    else:
        numbers = f" ({first} to {summary['last']})" if summary["entries"] > 1 and not created else ""
        print_result(
            cli_context.json,
            summary,
            [f"{'Made' if created else 'Added to'} {name}: {format_entry_count(summary['entries'])}{numbers}."],
        )


def _print_history(
    cli_context: CliContext, journal: Journal, first_entry: int, step: bool, summary: dict[str, int] | None = None
) -> None:
    """Print the history from entry `first_entry` on, with the sheets at the end or, with `step`, after each entry.

    JSON output also includes the keys of `summary`.
    """
    service = journal.get_query_service()
    wording, (state, slots) = service.wording, service.walk_from_entry(first_entry)
    log_entries = (build_log_entry(wording, state, slot) for slot in slots)
    if cli_context.json:
        log = (
            {**log_entry, **({"sheet": build_sheets_view(wording, state)} if step else {})} for log_entry in log_entries
        )
        print_json({**(summary or {}), "sheet": service.execute_query(Sheet()), "log": log})
    elif not step:
        print_lines(format_log(wording, log_entries))
        print_lines(["", *format_sheets(wording, service.execute_query(Sheet()))])
    else:
        for slot in slots:
            print_lines(format_log(wording, [build_log_entry(wording, state, slot)]))
            changed = slot.get_character_ids()
            if changed:
                print_lines(
                    f"    {line}".rstrip()
                    for line in format_sheets(wording, build_sheets_view(wording, state, changed))
                )
            if not _confirm_next_step():
                return


def _confirm_next_step() -> bool:
    """Wait for a key on a terminal, and return whether to continue with the next entry."""
    if not is_interactive():
        click.echo()
        return True
    click.echo("Any key for the next entry, q to stop.", nl=False)
    try:
        return click.getchar().lower() != "q"
    except EOFError:
        return False
    finally:
        click.echo("\r" + " " * 40)
