"""The commands and queries that the library declares. The library also supplies their help and their parser."""

import sys
from collections.abc import Sequence
from typing import override

import click

from campaign_journal.domain.arguments import CommandLine, Flag
from campaign_journal.domain.command import Verb
from campaign_journal.domain.hints import CommandHint, HelpHint
from campaign_journal.domain.limits import MAX_TEXT_LENGTH
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import suggest_name
from campaign_journal.domain.verbs import SHARED_COMMANDS, Note
from campaign_journal.domain.verbs.attachments import get_attachments
from campaign_journal.journals import Journal, JournalError, Receipt, Refusal, StorageError, UsageError
from campaign_journal.journals.filesystem.text_input import read_text
from campaign_journal.journals.game_registry import GameUnavailableError
from campaign_journal.journals.parsing import queries
from campaign_journal.journals.parsing.help import format_option_help, format_positional_choices
from campaign_journal.journals.parsing.parser import ParsedCommand, find_verb, parse_new_command, parse_words
from campaign_journal.journals.parsing.requests import HelpRequest, QueryRequest, WriteRequest, parse_request
from campaign_journal.journals.parsing.syntax import format_usage, get_syntax
from campaign_journal.journals.pictures.files import read_picture_file
from campaign_journal.journals.rule_files import load_all_rulesets, read_any_file

from ..context import CliContext, format_example_epilog
from ..output import print_json, print_lines, print_result

SYNONYMS = {"history": "log", "inventory": "sheet", "kill": "die", "loot": "give", "party": "sheet", "edit": "amend"}
"""Maps a common wrong guess at a verb to the verb to suggest."""


def find_verb_declarations(verb: str) -> list[type[Verb]]:
    """Return the query or shared command called `verb`, or else each such command among the installed rulesets."""
    if verb in queries.QUERIES:
        return [queries.QUERIES[verb]]
    if shared_commands := [command for command in SHARED_COMMANDS if command.verb == verb]:
        return [*shared_commands]
    commands = (ruleset.commands.get(verb) for ruleset in load_all_rulesets())
    return list(dict.fromkeys(command for command in commands if command))


def build_help_command(command: type[Verb]) -> click.Command:
    """Return a click command that has the options and help text of `command`, for rendering its help."""
    options = [
        click.Option(
            [spelling],
            is_flag=isinstance(argument_type, Flag),
            metavar=argument_type.metavar or None,
            help=format_option_help(argument_type),
        )
        for spelling, (_, argument_type) in get_syntax(command).options.items()
        if not isinstance(argument_type, CommandLine)
    ]
    return click.Command(
        command.verb,
        params=[*options],
        help="\n\n".join([command.__doc__ or "", *format_positional_choices(command)]),
        epilog=format_example_epilog(command.example),
        options_metavar=f"[OPTIONS] {format_usage(command).removeprefix(command.verb).strip()}".strip(),
    )


class LibraryVerb(click.Command):
    """A verb whose words the library parses, in place of click."""

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["words"] = [self.name, *args]
        return []

    @override
    def invoke(self, ctx: click.Context) -> None:
        cli_context = ctx.ensure_object(CliContext)
        verb, *arguments = ctx.params["words"]
        if verb == "diff" and any(word.partition("=")[0] == "--with" for word in arguments):
            from .copies import diff_with_copy

            # It is no query, since the server and bots run those, and must not open files.
            with diff_with_copy.make_context(verb, arguments, ctx.parent) as context:
                diff_with_copy.invoke(context)
            return
        match parse_request(ctx.params["words"]):
            case HelpRequest(words):
                click.echo(_format_help(cli_context, ctx.find_root(), words))
            case QueryRequest(query, as_json):
                service = cli_context.journal.get_query_service()
                if cli_context.json or as_json:
                    print_json(service.execute_query(query))
                else:
                    print_lines(service.render_query(query))
            case WriteRequest(words) if new := parse_new_command(words, read_any_file):
                _create_journal(cli_context, *new)
            case WriteRequest(words):
                request = parse_words(words, _load_ruleset_for_verb(cli_context, words))
                cli_context.json |= request.json
                _record_request(cli_context, request)


def _format_help(cli_context: CliContext, root: click.Context, words: Sequence[str]) -> str:
    """Return the help of the verb that `words` begin with, or of the whole program if there are no `words`."""
    if not words:
        return root.get_help()
    verb = words[0].lower()
    command = (
        cli_context.cli_verbs[verb]()
        if verb in cli_context.cli_verbs
        else build_help_command(_resolve_declaration(cli_context, [verb, *words[1:]]))
    )
    return command.get_help(click.Context(command, root, command.name))


def load_journal_ruleset(cli_context: CliContext) -> Ruleset | None:
    """Return the journal's ruleset, or None if it cannot be opened. A journal in an old format is not upgraded."""
    try:
        return (
            cli_context.journal.game.ruleset
            if cli_context.journal.store.has_old_format()
            else cli_context.journal.ruleset
        )
    except JournalError:
        return None


def _load_ruleset_for_verb(cli_context: CliContext, words: Sequence[str]) -> Ruleset:
    """Return the ruleset in force. Raise `UsageError` with a suggestion if `words` begin with an unknown verb."""
    try:
        ruleset = cli_context.journal.ruleset
        find_verb(words, ruleset)
    except GameUnavailableError:  # The verb may belong to the missing game.
        raise
    except (StorageError, UsageError) as error:
        rulesets = (
            [journal_ruleset]
            if isinstance(error, UsageError) and (journal_ruleset := load_journal_ruleset(cli_context))
            else load_all_rulesets()
        )
        known_verbs = [
            *cli_context.cli_verbs,
            *queries.QUERIES,
            *(verb for candidate in rulesets for verb in candidate.commands),
        ]
        if words[0] in known_verbs or any(
            words[0] == alias[0] for candidate in rulesets for alias in candidate.aliases
        ):
            raise
        hint = suggest_name(SYNONYMS.get(words[0], words[0]), known_verbs, HelpHint())
        if words[0] == "secret":
            hint = CommandHint("note --secret TEXT", "To write one down, type", inline=True)
        raise UsageError(f'There is no verb "{words[0]}".', hint) from None
    return ruleset


def _resolve_declaration(cli_context: CliContext, words: Sequence[str]) -> type[Verb]:
    """Return the verb that `words` begin with: in the journal's game or, without a journal, in any game."""
    try:
        return queries.QUERIES.get(words[0]) or find_verb(words, _load_ruleset_for_verb(cli_context, words))[0]
    except StorageError, Refusal:
        if declarations := find_verb_declarations(words[0]):
            return declarations[0]
        raise


def _create_journal(cli_context: CliContext, request: ParsedCommand, ruleset: Ruleset) -> None:
    """Create a journal of `ruleset` with the `new` command in `request`, and print its receipt."""
    with Journal.open_or_draft(
        cli_context.location, cli_context.campaign, ruleset.name, request.dry_run, user=cli_context.user
    ) as journal:
        receipt = journal.record(request.command, user=request.user)
    receipt.dry_run = request.dry_run
    cli_context.json |= request.json
    _print_receipt(cli_context, receipt)


def _record_request(cli_context: CliContext, request: ParsedCommand) -> None:
    """Record the command in `request`, and print its receipt. A note with no text is read from standard input."""
    command = request.command
    is_empty_note = isinstance(command, Note) and not (
        command.text or (get_attachments(command) and sys.stdin.isatty())
    )
    if is_empty_note and not cli_context.is_repl:
        command = command.model_copy(update={"text": _read_note_from_stdin()})
    _print_receipt(
        cli_context,
        cli_context.journal.record(
            command,
            dry_run=request.dry_run,
            user=request.user,
            read_rules=read_any_file,
            read_picture=read_picture_file,
        ),
    )


def _read_note_from_stdin() -> str:
    if sys.stdin.isatty():
        click.echo("Type the note, then Ctrl-D on a line of its own (Ctrl-Z on Windows).", err=True)
    return read_text("-", 2 * MAX_TEXT_LENGTH).strip()


def _print_receipt(cli_context: CliContext, receipt: Receipt) -> None:
    cli_context.saved_message = "" if receipt.dry_run else f"Entry {receipt.entry} is recorded"
    print_result(cli_context.json, receipt.to_json(), receipt.lines)
