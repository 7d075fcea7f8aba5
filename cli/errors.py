"""Converts exceptions into short messages and exit codes."""

import errno
import os
import sys
from collections.abc import Callable

import click

from campaign_journal.journals import JournalError, StorageError, UsageError

from .context import CliContext
from .output import discard_output, print_to_stderr, progress_bar

EXIT_BROKEN_PIPE = 141
EXIT_INTERRUPTED = 130


def run_with_error_handling(cli_context: CliContext, action: Callable[[], object]) -> int:
    """Call `action`, and return the exit code. An expected exception is printed as a short message."""
    cli_context.saved_message = ""
    try:
        _run_and_flush(cli_context, action)
    except click.exceptions.Exit as exit_request:
        return exit_request.exit_code
    except click.exceptions.NoArgsIsHelpError as no_args_error:
        click.echo(no_args_error.format_message())
        return UsageError.exit_code
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "campaign"
        return _report_error(UsageError(f"{error.format_message()}\nFor help: {path} --help"))
    except JournalError as error:
        return _report_error(error)
    except KeyboardInterrupt, click.Abort:
        return EXIT_INTERRUPTED
    except OSError as error:
        discard_output(sys.stdout)
        if error.errno == errno.EPIPE or (error.errno == errno.EINVAL and os.name == "nt"):
            return EXIT_BROKEN_PIPE
        return _report_error(StorageError(f"Input or output failed: {error.strerror or error}."))
    return 0


def _run_and_flush(cli_context: CliContext, action: Callable[[], object]) -> None:
    """Call `action` and flush standard output. An exception after a successful write is only a warning."""
    try:
        action()
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as failure:
        if not cli_context.saved_message:
            raise
        # Reporting a failure would make the user repeat the command, and store it twice.
        if isinstance(failure, OSError):
            discard_output(sys.stdout)
        print_to_stderr(f"{cli_context.saved_message}, but the rest could not be printed. {failure}".strip())
    finally:
        progress_bar.stop()


def _report_error(error: JournalError) -> int:
    """Print `error` to standard error, and return its exit code."""
    print_to_stderr(str(error))
    return error.exit_code
