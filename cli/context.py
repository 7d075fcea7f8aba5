"""The state that every command shares, and the decorators that declare a command and its common options."""

import getpass
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

from campaign_journal.journals import Journal, UsageError
from campaign_journal.journals.storage import is_postgres_url

from .output import progress_bar

COMPLETION_VARIABLE = "_CAMPAIGN_COMPLETE"


class CliContext:
    """The journal's location, the user and the output mode of one run of the program.

    `cli_verbs` maps each verb that exists only on the command line to a function that imports its click command.
    """

    def __init__(self, cli_verbs: Mapping[str, Callable[[], click.Command]]) -> None:
        self.cli_verbs = cli_verbs
        self.location = "campaign.db"
        self.campaign: str | None = None
        self.user = ""
        self.json = False
        self.is_repl = False
        self.saved_message = ""  # Describes what the command has stored. Once it is set, a failure must exit with 0.
        self._journal: Journal | None = None

    @property
    def journal(self) -> Journal:
        """The journal at `location`, which is opened on first use."""
        if self._journal is None:
            self._journal = Journal.open(self.location, self.campaign, user=self.user)
            self._journal.progress = progress_bar
        return self._journal

    def set_location(self, options: Mapping[str, Any]) -> None:
        """Set `location` and `campaign` from the global `options`.

        Help and completion need this, because they run before the root group's callback.
        """
        self.location = options.get("journal") or os.environ.get("CAMPAIGN_JOURNAL") or self.location
        self.campaign = options.get("campaign")

    def close(self) -> None:
        """Close the journal if it is open."""
        if self._journal:
            self._journal.close()
            self._journal = None


def hoist_journal_options(args: Sequence[str]) -> list[str]:
    """Return `args` with `-j` and `-c` moved to the front, so that they may also follow the verb.

    Raises `UsageError` for a PostgreSQL URL that is not the value of one of those options.
    """
    journal_options: list[str] = []
    other_args: list[str] = []
    words = iter(args)
    for word in words:
        if word == "--":
            return [*journal_options, *other_args, word, *words]
        if word in ("-j", "--journal", "-c", "--campaign") and (value := next(words, None)) is not None:
            # For a short option, click first builds an error with spelling suggestions, which imports difflib.
            journal_options += [{"-j": "--journal", "-c": "--campaign"}.get(word, word), value]
        elif is_postgres_url(word):  # Any other error message would quote the URL, including its password.
            raise UsageError("A PostgreSQL URL goes after -j: campaign -j URL -c CAMPAIGN VERB")
        else:
            other_args.append(word)
    return journal_options + other_args


def get_login_name() -> str:
    """Return the operating system's user name, or "" if it is unavailable."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return ""


pass_cli_context = click.make_pass_decorator(CliContext)
add_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
add_user_option = click.option("--as", "user", metavar="USER", help="Who typed it.")


def declare_command(example: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that makes a function into the click command `name`, with `example` in its help.

    The function receives the `CliContext` and its options. The decorator adds the `--json` option.
    """

    def enable_json(context: click.Context, option: click.Parameter, is_enabled: bool) -> None:
        if is_enabled:
            context.ensure_object(CliContext).json = True

    def create_command(function: Callable[..., None]) -> click.Command:
        command = click.command(name, epilog=format_example_epilog(example))(pass_cli_context(function))
        return click.option("--json", is_flag=True, expose_value=False, callback=enable_json, help="Print JSON.")(
            command
        )

    return create_command


def format_example_epilog(example: str) -> str:
    """Return the help epilog that shows `example`, marked so that click does not wrap it."""
    return f"\b\nExample: campaign {example}"


def add_output_options[F: Callable[..., Any]](function: F) -> F:
    """Add the `--output` and `--overwrite` options to the click callback `function`."""
    add_option = click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to a file.")
    return add_option(add_overwrite_option(function))
