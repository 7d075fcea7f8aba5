"""The registry of command-line verbs, and the sections in which `--help` lists every verb."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import override

import click

from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.journals.parsing import queries
from campaign_journal.journals.parsing.requests import HELP_OPTIONS
from campaign_journal.journals.rule_files import load_all_rulesets

from ..context import CliContext
from .library import LibraryVerb, build_help_command, find_verb_declarations, load_journal_ruleset

CLI_VERBS = {
    "backup": "commands.maintenance:back_up_journal",
    "bot": "commands.bot:run_bot",
    "check-rules": "commands.check_rules:check_rule_file",
    "completion": "commands.completion:print_completion_script",
    "demo": "commands.demo:run_demo",
    "export": "commands.export:export_journal",
    "fork": "commands.copies:fork_journal",
    "import": "commands.import_log:import_log_file",
    "merge": "commands.copies:merge_copy",
    "play": "repl:run_repl",
    "publish": "commands.publish:publish_campaign",
    "rebuild": "commands.maintenance:rebuild_journal",
    "recap": "commands.recap:write_recap",
    "replay": "commands.replay:replay_file",
    "restore": "commands.maintenance:restore_backup",
    "serve": "commands.serve:serve_journal",
    "verify": "commands.maintenance:verify_journal",
}
"""Maps each verb that only the command line has to `module:name` of its click command, which is imported on demand."""

_TOPIC_VERBS = ("topic", "quest", "about", "topics", "search")


def list_help_sections() -> dict[str, tuple[str, ...]]:
    """Return the verbs that every game has, by the title of their section in the help."""
    return {
        "Start": ("demo", "new", "play", "serve", "bot", "completion"),
        "Every game": (
            *("session", "add", "adjust", "give", "split", "track", "roll", "logged-roll", "note", "reveal"),
            *("summary", "away", "back", "retire", "die", "rename", "rule"),
        ),
        "People, places and quests": _TOPIC_VERBS,
        "Rule files": ("adopt", "check-rules"),
        "Correct": ("undo", "redo", "amend", "insert"),
        "Read": (*(verb for verb in queries.QUERIES if verb not in _TOPIC_VERBS), "publish", "expect"),
        "Copies": ("merge", "fork"),
        "In and out": ("export", "replay", "import", "sync-sheet", "backup", "restore", "verify", "rebuild"),
    }


class VerbGroup(click.Group):
    """The click group of all verbs. A name that is not in `CLI_VERBS` is left for the library to resolve."""

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.lower()
        if name in CLI_VERBS:
            return load_cli_verb(name)
        return None if name.startswith("-") and name not in HELP_OPTIONS else LibraryVerb(name)

    @override
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        cli_context = ctx.ensure_object(CliContext)
        if not cli_context.is_repl:
            cli_context.set_location(ctx.params)
        journal_ruleset = load_journal_ruleset(cli_context)
        for title, verbs in build_help_sections([journal_ruleset] if journal_ruleset else []):
            with formatter.section(title):
                for verb in verbs:
                    formatter.write_dl([(f"{verb.name:<11}", (verb.help or "").partition("\n")[0])])
                    example = (verb.epilog or "").partition("campaign ")[2]
                    formatter.write(f"{'':<17}'{example}'\n")
        if not journal_ruleset:
            with formatter.section("Games (in a journal of one, this help describes its verbs)"):
                formatter.write_dl(
                    [
                        (ruleset.name, ", ".join(_get_game_verbs(ruleset)) or "Any other game.")
                        for ruleset in load_all_rulesets()
                    ]
                )


def _get_game_verbs(ruleset: Ruleset) -> list[str]:
    """Return the verbs that `ruleset` adds to those of every game."""
    return [
        *(command.verb for command in ruleset.base.own_commands),
        *(ruleset.rulebook.procedures if ruleset.rulebook else ()),
    ]


def load_cli_verb(name: str) -> click.Command:
    """Import and return the click command of `name`, which is a key of `CLI_VERBS`."""
    module_name, _, attribute = CLI_VERBS[name].partition(":")
    command: click.Command = getattr(import_module(f"campaign_journal.cli.{module_name}"), attribute)
    return command


def get_cli_verb_loaders() -> dict[str, Callable[[], click.Command]]:
    """Return a function for each of `CLI_VERBS`, by name, that imports and returns its click command."""
    return {name: partial(load_cli_verb, name) for name in CLI_VERBS}


def build_help_sections(rulesets: list[Ruleset]) -> Iterator[tuple[str, list[click.Command]]]:
    """Yield each section of the help as its title and commands: the shared ones, then one for each of `rulesets`."""
    for title, names in list_help_sections().items():
        yield (
            title,
            [
                load_cli_verb(name) if name in CLI_VERBS else build_help_command(find_verb_declarations(name)[0])
                for name in names
            ],
        )
    for ruleset in rulesets:
        if game_commands := ruleset.own_commands:
            yield ruleset.title, [build_help_command(command) for command in game_commands]
