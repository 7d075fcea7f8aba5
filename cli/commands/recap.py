"""The `recap` command, which prints or writes the recap of a game session."""

from collections.abc import Iterator
from pathlib import Path

import click

from campaign_journal.journals import UsageError
from campaign_journal.journals.parsing.query import parse_session_number, select_session
from campaign_journal.journals.query_service import SessionSelector
from campaign_journal.journals.recaps import RECAP_FORMATS

from ..context import CliContext, add_output_options, declare_command
from .export import write_document

FORMATS_BY_SUFFIX = {".html": "html", ".htm": "html", ".txt": "text"}


@declare_command("recap --session 3 -o session-3.html", "recap")
@click.option("--session", type=parse_session_number, metavar="K", help="Game session K.")
@click.option("--all", "all_sessions", is_flag=True, help="The whole campaign.")
@click.option(
    "--format",
    type=click.Choice(RECAP_FORMATS, case_sensitive=False),
    help="By default, what the file's ending says, or else md.",
)
@click.option("--brief", is_flag=True, help="Only the brief: at most 150 words.")
@click.option("--gm", is_flag=True, help="Add secrets, reasons and corrections.")
@click.option("--players", is_flag=True, help="Leave them out, as it does by default.")
@add_output_options
def write_recap(
    cli_context: CliContext,
    session: SessionSelector,
    all_sessions: bool,
    format: str | None,
    brief: bool,
    gm: bool,
    players: bool,
    output: str | None,
    overwrite: bool,
) -> None:
    """Tell a game session as a story. It is safe for players, unless --gm."""
    if gm and players:
        raise UsageError("Give --gm or --players, not both.")
    format = format or FORMATS_BY_SUFFIX.get(Path(output or "").suffix.lower(), "md")
    parts = cli_context.journal.recap(select_session(session, all_sessions), format, gm, brief)
    as_list = cli_context.json and output in (None, "", "-")
    write_document(
        cli_context,
        _add_message_dividers(parts) if format == "discord" and not as_list else parts,
        format,
        output,
        overwrite,
        not gm,
    )


def _add_message_dividers(parts: list[str]) -> Iterator[str]:
    """Yield the Discord messages `parts`, with a numbered divider before each if there are several.

    No line of a message can be mistaken for a divider, since a leading dash in user text is escaped.
    """
    for number, part in enumerate(parts, 1):
        if len(parts) > 1:
            yield "\n" * (number > 1) + f"-------- message {number} of {len(parts)} --------\n\n"
        yield f"{part}\n"
