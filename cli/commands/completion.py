"""Shell completion. Click implements each shell's protocol, and `create_completer` supplies the candidates."""

import os
import shlex
from typing import override

import click
from click.shell_completion import CompletionItem, shell_complete

from ..completer import create_completer
from ..context import COMPLETION_VARIABLE, CliContext, declare_command, hoist_journal_options

SHELLS = ("bash", "zsh", "fish")
VERBS_WITH_FILE_ARGUMENT = "replay import backup restore verify adopt check-rules merge fork publish".split()  # noqa: SIM905
FILE_OPTIONS = ("-j", "--journal", "-o", "--output", "--with", "--attach")


class _CompletionCommand(click.Command):
    """A click command that accepts every word unparsed, so that the library can complete the whole line."""

    allow_interspersed_args = False  # The options of `campaign` itself end at the verb.

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["words"] = args
        return []

    @override
    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        root_command, cli_context = ctx.obj
        args = ctx.params["words"]
        if args and args[-1] in FILE_OPTIONS:
            return [CompletionItem(incomplete, type="file")]
        options, words, _ = root_command.make_parser(ctx).parse_args(hoist_journal_options(args))
        if not words and incomplete.startswith("-"):
            return [
                CompletionItem(name)
                for parameter in root_command.params
                for name in parameter.opts
                if name.startswith(incomplete)
            ]
        if (
            words[:1]
            and words[0] in VERBS_WITH_FILE_ARGUMENT
            and not (incomplete.startswith("-") or words[-1] == "--format")
        ):
            return [CompletionItem(incomplete, type="file")]
        cli_context.set_location(options)
        try:
            candidates = [
                word for word in create_completer(cli_context).complete_word(words, incomplete) if word.isprintable()
            ]
        finally:
            cli_context.close()
        # Only bash inserts a candidate without escaping it, so a name must be quoted to stay literal.
        quote = shlex.quote if os.environ[COMPLETION_VARIABLE].startswith("bash") else str
        return [CompletionItem(word if word.isalnum() else quote(word)) for word in candidates]


def run_shell_completion(instruction: str, root_command: click.Command, cli_context: CliContext) -> int:
    """Handle click's completion `instruction`, such as `bash_complete`, for `root_command`. Return the exit code."""
    return shell_complete(
        _CompletionCommand("campaign", add_help_option=False),
        {"obj": (root_command, cli_context)},
        "campaign",
        COMPLETION_VARIABLE,
        instruction,
    )


@declare_command("completion bash", "completion")
@click.argument("shell", type=click.Choice(SHELLS, case_sensitive=False))
def print_completion_script(cli_context: CliContext, shell: str) -> None:
    """Print a script that makes the Tab key complete verbs, names, fields and options.

    In ~/.bashrc or ~/.zshrc: eval "$(campaign completion bash)". For fish: campaign completion fish | source
    """
    run_shell_completion(f"{shell}_source", click.get_current_context().find_root().command, cli_context)
