"""The `play` command: a REPL that runs verbs on one open journal."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import cast

import click

from campaign_journal.domain.verbs import Amend
from campaign_journal.journals import JournalError, UsageError
from campaign_journal.journals.parsing.formatter import format_editable_line
from campaign_journal.journals.parsing.parser import parse_arguments, tokenize_line
from campaign_journal.journals.parsing.scripts import is_command
from campaign_journal.journals.parsing.tokenizer import to_path_text

from .context import CliContext, declare_command
from .errors import EXIT_INTERRUPTED, run_with_error_handling
from .output import is_interactive, print_lines, progress_bar

EXIT_WORDS = ("quit", "exit")


@declare_command("play", "play")
def run_repl(cli_context: CliContext) -> None:
    """A prompt for the table: the same verbs, with completion, history and a status bar."""
    context, as_json = click.get_current_context(), cli_context.json
    title = cli_context.journal.status()["title"]
    if interactive := is_interactive():
        from .line_editor import create_line_reader  # Piped input does not need prompt_toolkit.

        print_lines([title, "  Tab completes. Type help for the verbs, and quit or Ctrl-D to leave."])
        lines = _read_prompt_lines(cli_context, create_line_reader(cli_context))
    else:
        # Read line by line, for a program that waits for each reply. A line that is not UTF-8 is refused later.
        lines = (line.decode("utf-8-sig", "surrogateescape") for line in sys.stdin.buffer)
    cli_context.is_repl, first_error_code = True, 0
    for line in filter(is_command, lines):
        if line.strip().lower() in EXIT_WORDS:
            break
        cli_context.json = as_json
        exit_code = run_with_error_handling(cli_context, partial(_execute_line, context, line))
        first_error_code = first_error_code or exit_code
        if exit_code == EXIT_INTERRUPTED:
            with suppress(JournalError, KeyboardInterrupt):
                print_lines(["", f"Interrupted. The last entry is {cli_context.journal.head}."])
    cli_context.saved_message = ""
    if not interactive:
        context.exit(first_error_code)


def _read_prompt_lines(cli_context: CliContext, read_line: Callable[[str], str]) -> Iterator[str]:
    """Yield the lines that `read_line` returns until end of input. Ctrl-C discards the line being typed.

    `amend N` alone is not yielded: it prompts again, with a line to edit.
    """
    while True:
        try:
            with progress_bar.suspend_updates():  # The draft, completion and the status bar all read the journal.
                text = read_line("")
                while draft := _build_amend_draft(cli_context, text):
                    text = read_line(draft)
            yield from text.splitlines()  # Several lines may be pasted at once.
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _build_amend_draft(cli_context: CliContext, line: str) -> str:
    """Return `amend N -- VERB ...` with the current command of entry N if `line` is just `amend N`, or else "".

    It is also "" for an entry that cannot be amended, so that running `line` reports the cause.
    """
    with suppress(JournalError):
        if line.lower().split()[:1] == [Amend.verb] and len(words := tokenize_line(line)) == 2:
            history = cli_context.journal.load_history()
            entry_number = parse_arguments(Amend, words[1:])[0].get("entry", 0)
            if entry_number > 1 and (slot := history.get_slot(entry_number)) and slot.stands:
                return f"amend {entry_number} -- {format_editable_line(history, slot)}"
    return ""


def _execute_line(context: click.Context, line: str) -> None:
    """Run `line` as if it followed `campaign` in a shell."""
    root = context.find_root()
    group = cast(click.Group, root.command)
    name, *words = tokenize_line(line) or ["help"]
    command = group.get_command(context, name)
    if command is None or (command.name in ("play", "serve") and "--help" not in words):
        raise UsageError(f"{name} does not work at this prompt. Type help for the verbs, or quit to leave.")
    if name.lower() in root.obj.cli_verbs:  # No shell has expanded their file names.
        if words[:1] == ["-"]:
            raise UsageError("This prompt is using standard input. Name a file.")
        words = [_expand_home_directory(to_path_text(word)) for word in words]
    with command.make_context(name, words, parent=root) as command_context:
        command.invoke(command_context)


def _expand_home_directory(word: str) -> str:
    return os.path.expanduser(word) if word.startswith(("~/", f"~{os.sep}")) else word  # noqa: PTH111
