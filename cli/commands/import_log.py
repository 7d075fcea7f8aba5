"""The `import` command."""

import glob
import os
from typing import Any

import click

from campaign_journal.domain.text import split_items
from campaign_journal.journals.importers import FORMATS, ImportOptions, import_files
from campaign_journal.journals.importers.base import parse_column_options
from campaign_journal.journals.receipts import DRY_RUN_NOTICE

from ..context import CliContext, add_user_option, declare_command
from ..output import print_result, progress_bar


@declare_command("import messages.db", "import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), help="By default, it is recognised.")
@click.option("--title", metavar="TITLE", help="For a new journal. By default, the world's or the file's name.")
@click.option("--gap", type=float, metavar="HOURS", help="The pause that begins a game session (6).")
@click.option(
    "--column", "column_pairs", multiple=True, metavar="ROLE=NAME", help="A spreadsheet's column: total=Score."
)
@click.option("--die", metavar="DIE", help="The die that a spreadsheet's naturals were rolled on, such as d20.")
@click.option("--date-format", metavar="FORMAT", help="How the source writes dates, such as %d/%m/%Y.")
@click.option("--speaker", metavar="NAME", help="Who rolled, where a spreadsheet does not say.")
@click.option("--sheet", metavar="NAME", help="One sheet of a workbook. By default, all that hold rolls.")
@click.option("--public", multiple=True, metavar="GLOB", help="Notes that players may read: Handouts, or Recaps/*.")
@click.option(
    "--only", multiple=True, metavar="NAMES", help="The characters to import: Vex,Oda. By default, the party."
)
@click.option("--dry-run", is_flag=True, help="Write nothing, and print the count.")
@add_user_option
def import_log_file(
    cli_context: CliContext,
    files: tuple[str, ...],
    column_pairs: tuple[str, ...],
    only: tuple[str, ...],
    user: str | None,
    **options: Any,
) -> None:
    """Bring in characters, Markdown notes, or a virtual tabletop's or spreadsheet's log, all or nothing."""
    cli_context.close()
    summary, lines = import_files(
        [path for name in files for path in _expand_wildcards(name)],
        cli_context.location,
        cli_context.campaign,
        options=ImportOptions(
            columns=parse_column_options(column_pairs),
            only=[name for names in only for name in split_items(names) or [""]],
            **options,
        ),
        progress=progress_bar,
        user=user or cli_context.user,
    )
    cli_context.saved_message = "" if summary["dry_run"] else "The import is saved"
    print_result(cli_context.json, summary, [*lines, DRY_RUN_NOTICE] if summary["dry_run"] else lines)


def _expand_wildcards(name: str) -> list[str]:
    """Return the paths that the pattern `name` matches, since neither Windows nor the prompt expands it.

    Return `name` itself if a file has that name, or if it matches nothing.
    """
    return [name] if os.path.lexists(name) else sorted(glob.glob(name)) or [name]  # noqa: PTH207
