"""The `merge` and `fork` commands, and `diff --with`."""

import click

from campaign_journal.domain.arguments import DiceByEntry
from campaign_journal.domain.dice.faces import Faces
from campaign_journal.domain.text import format_count
from campaign_journal.journals.filesystem.paths import quote_path
from campaign_journal.projections.views.state_diff import format_state_diff

from ..context import CliContext, add_overwrite_option, declare_command
from ..output import print_result


@declare_command("merge laptop.db --dry-run", "merge")
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--dry-run", is_flag=True, help="Write nothing, and print what would change.")
@click.option("--keep", is_flag=True, help="Let entries that do not work stand as played, which may leave a debt.")
@click.option("--cascade", is_flag=True, help="Undo the entries that do not work.")
@click.option("--dice-for", multiple=True, metavar="N=FACES", help="The dice that entry N lacks after the merge.")
@click.option("--roll-missing", is_flag=True, help="Roll the dice that entries lack after the merge.")
def merge_copy(cli_context: CliContext, file: str, dice_for: tuple[str, ...], **flags: bool) -> None:
    """Bring in what another copy of this campaign has recorded, all or nothing.

    FILE is a journal or a JSONL export, and is never changed.
    """
    faces_by_entry: dict[int, Faces] = {}
    for number, faces in DiceByEntry("--dice-for N=FACES").parse(list(dice_for)):
        faces_by_entry[number] = faces_by_entry.get(number, ()) + faces
    result = cli_context.journal.merge(file, dice_for=faces_by_entry, name=None, **flags)
    cli_context.saved_message = "" if result.dry_run else f"{result.name} is merged"
    print_result(cli_context.json, result.to_json(), result.lines)


@declare_command("fork 14 what-if.db", "fork")
@click.argument("entry", type=int, metavar="N")
@click.argument("file", type=click.Path(readable=False))
@add_overwrite_option
def fork_journal(cli_context: CliContext, entry: int, file: str, overwrite: bool) -> None:
    """Make a new journal of the record through entry N, with its own links."""
    cli_context.journal.fork(entry, file, overwrite)
    cli_context.saved_message = f"{file} is written"
    lines = [
        f"Made {file}: {format_count(entry, 'entry', 'entries')}.",
        f"To play in it: campaign -j {quote_path(file)} play",
        f"To bring its entries back here: merge {quote_path(file)}",
    ]
    print_result(cli_context.json, {"file": file, "entries": entry}, lines)


@declare_command("diff --with what-if.db", "diff")
@click.option("--with", "file", required=True, metavar="FILE", help="A journal or a JSONL export.")
def diff_with_copy(cli_context: CliContext, file: str) -> None:
    """The net change from this journal's sheets to those of another."""
    journal = cli_context.journal
    diff = journal.diff_with(file)
    lines = format_state_diff(journal.get_query_service().wording, diff) or ["No sheet differs."]
    print_result(cli_context.json, diff, [f"From {journal.store.name} to {file}", *(f"  {line}" for line in lines)])
