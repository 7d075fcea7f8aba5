"""Extends the library's completion with the verbs that exist only on the command line."""

from collections.abc import Collection, Iterable, Sequence
from typing import override

import click

from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.journals import JournalError
from campaign_journal.journals.parsing.completion import Completer, count_positionals
from campaign_journal.journals.query_service import QueryService
from campaign_journal.journals.rule_files import load_all_rulesets

from .context import CliContext


def create_completer(cli_context: CliContext) -> Completer:
    """Return a completer for the journal of `cli_context`, or for every game if the journal cannot be opened."""
    try:
        service = cli_context.journal.get_query_service()
        return _CliCompleter(cli_context, [service.ruleset], service.state, service)
    except JournalError:
        return _CliCompleter(cli_context, load_all_rulesets(), State())


class _CliCompleter(Completer):
    """Also completes the command-line verbs, with their options and choices."""

    def __init__(
        self, cli_context: CliContext, rulesets: Sequence[Ruleset], state: State, service: QueryService | None = None
    ) -> None:
        super().__init__(rulesets, state, service)
        self.cli_verbs = cli_context.cli_verbs

    @override
    def get_verbs(self) -> Collection[str]:
        return [*super().get_verbs(), *self.cli_verbs]

    @override
    def get_candidates(self, words: Sequence[str], prefix: str) -> Iterable[str]:
        if not words or words[0].lower() not in self.cli_verbs:
            return super().get_candidates(words, prefix)
        params, rest = self.cli_verbs[words[0].lower()]().params, words[1:]
        options = {
            spelling: parameter
            for parameter in params
            if isinstance(parameter, click.Option)
            for spelling in parameter.opts
        }
        value_options = {spelling for spelling, option in options.items() if not option.is_flag}
        positionals = [parameter for parameter in params if isinstance(parameter, click.Argument)]
        if rest and rest[-1] in value_options and not prefix.startswith("-"):
            current_parameter: click.Parameter = options[rest[-1]]
        elif positionals and not prefix.startswith("-"):
            current_parameter = positionals[min(count_positionals(rest, value_options), len(positionals) - 1)]
        else:
            return options
        return map(str, current_parameter.type.choices) if isinstance(current_parameter.type, click.Choice) else ()
