"""The `publish` command, which writes the whole campaign as linked pages."""

from collections.abc import Iterator
from pathlib import Path

import click

from campaign_journal.domain.text import format_count, format_list
from campaign_journal.journals.filesystem.output_directory import PublishResult

from ..context import CliContext, declare_command
from ..output import print_result


@declare_command("publish site", "publish")
@click.argument("directory", metavar="FOLDER", type=click.Path())
@click.option(
    "--format",
    type=click.Choice(["site", "obsidian"], case_sensitive=False),
    default="site",
    help="A web site (the default), or a vault for Obsidian.",
)
@click.option("--gm", is_flag=True, help="Add secrets and reasons.")
@click.option(
    "--replace", is_flag=True, help="Replace the pages of a campaign with another title, or the players' with the GM's."
)
def publish_campaign(cli_context: CliContext, directory: str, format: str, gm: bool, replace: bool) -> None:
    """Write every session, character, topic and quest as linked pages. They are safe for players, unless --gm."""
    result = cli_context.journal.publish(directory, format, gm, replace=replace)
    cli_context.saved_message = f"{directory} is written"
    print_result(
        cli_context.json,
        {"folder": directory, "format": format, **result},
        _format_publish_result(result, Path(directory), format, gm),
    )


def _format_publish_result(result: PublishResult, directory: Path, format: str, gm: bool) -> Iterator[str]:
    """Yield the lines that describe `result`, the outcome of publishing to `directory` in `format`."""
    counts = [f"{format_count(len(result['written']), 'file')} written"]
    counts += [f"{len(result[status]):,} {status}" for status in ("unchanged", "removed") if result[status]]
    edition = "the GM's copy, with its secrets," if gm else "the players' copy"
    yield f"Published {edition} to {directory}: {format_list(counts)}."
    yield (
        f"  Open {directory / 'index.html'} in a browser."
        if format == "site"
        else f"  Open {directory} as a vault in Obsidian."
    )
    if result["kept"]:
        yield f"  Not updated, being edited or someone else's: {format_list(result['kept'])}."
        yield "  To get the generated files instead, move those elsewhere and publish again."
    if result["stale"]:
        yield f"  No longer generated, but not removed, because they were edited: {format_list(result['stale'])}."
