"""The root click group, with the global options, and the function that runs it."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from .commands.registry import VerbGroup, get_cli_verb_loaders
from .context import COMPLETION_VARIABLE, CliContext, get_login_name, hoist_journal_options
from .errors import run_with_error_handling


@click.group(
    "campaign",
    cls=VerbGroup,
    subcommand_metavar="VERB ...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "-j",
    "--journal",
    envvar="CAMPAIGN_JOURNAL",
    is_eager=True,
    type=click.Path(readable=False),
    metavar="JOURNAL",
    help="A file or a postgresql:// URL. By default $CAMPAIGN_JOURNAL, or campaign.db.",
)
@click.option("-c", "--campaign", is_eager=True, metavar="CAMPAIGN", help="Which campaign, in PostgreSQL.")
@click.option(
    "--as",
    "user",
    envvar="CAMPAIGN_USER",
    metavar="USER",
    help="Who is typing. By default $CAMPAIGN_USER, or your login.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.version_option(package_name="campaign-journal")
@click.pass_context
def configure_context(
    context: click.Context, journal: str | None, campaign: str | None, user: str | None, as_json: bool
) -> None:
    """A journal for tabletop campaigns. Correct any past roll, and see every consequence follow.

    For one verb: campaign VERB --help
    """
    cli_context = context.ensure_object(CliContext)
    cli_context.location = cli_context.location if journal is None else journal
    cli_context.campaign = campaign
    cli_context.user = user or get_login_name()
    cli_context.json = as_json
    if context.invoked_subcommand in ("status", "play", "serve"):
        from .conflicted_copies import report_conflicted_copies

        report_conflicted_copies(cli_context)


def run_program(args: Sequence[str]) -> int:
    """Run the program with the command-line arguments `args`, and return its exit code."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The stream was closed, or Windows gave the program no console.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Exports have their own line endings, which Windows must not translate.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    cli_context = CliContext(get_cli_verb_loaders())
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from .commands.completion import run_shell_completion  # Kept out of start-up.

        return run_shell_completion(instruction, configure_context, cli_context)

    def invoke_command() -> None:
        try:
            with configure_context.make_context("campaign", hoist_journal_options(args), obj=cli_context) as context:
                configure_context.invoke(context)
        finally:
            cli_context.close()

    return run_with_error_handling(cli_context, invoke_command)
