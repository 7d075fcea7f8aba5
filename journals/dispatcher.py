"""Dispatches a typed line to help, a query or a command, for chat bots and the page's command box."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from campaign_journal.domain.command import PROGRAM_VERBS, Instruction, Verb
from campaign_journal.domain.errors import JournalError, Refusal, UsageError
from campaign_journal.domain.hints import CommandHint
from campaign_journal.domain.permissions import build_gm_only_error
from campaign_journal.domain.ruleset import Ruleset

from .parsing import queries
from .parsing.help import render_verb_help, render_verb_list
from .parsing.parser import find_verb, tokenize_line
from .parsing.requests import HelpRequest, QueryRequest, WriteRequest, parse_request
from .reader import JournalReader
from .receipts import Receipt

if TYPE_CHECKING:
    from .capabilities import Capabilities
    from .messages import MessageStyle
    from .parsing.query import Query


class LineDispatcher(JournalReader):
    """The interface that a journal, a seat and the players' view share: answers, completion and capabilities."""

    @abstractmethod
    def _run_words(self, words: Sequence[str], ruleset: Ruleset, command_id: str | None, user: str | None) -> Receipt:
        """Parse `words` as a command of `ruleset`, record it, and return its receipt."""

    def get_capabilities(self) -> Capabilities:
        """Return what this user may type, as of the latest history."""
        from .capabilities import Capabilities

        return Capabilities(self.get_query_service())

    def verbs(self) -> Mapping[str, type[Instruction]]:
        """Return the commands with which this user may write, by verb."""
        return self.get_capabilities().get_commands()

    def queries(self) -> Mapping[str, type[Query]]:
        """Return the queries with which this user may read, by verb."""
        return self.get_capabilities().get_queries()

    def withheld(self, verb: type[Verb]) -> Collection[str]:
        """Return the names of the fields of `verb` that this user may not give."""
        return self.get_capabilities().get_withheld_fields(verb)

    def characters(self) -> list[str]:
        """Return the names of the characters that this user controls. A seat's own precedes its followers."""
        return self.get_capabilities().get_character_names()

    def complete(self, text: str) -> list[str]:
        """Return each completion of the last word of `text` that this user may type, as a whole line."""
        from .parsing.completion import UserCompleter

        return UserCompleter(self.get_capabilities()).complete_line(text)

    def answer(
        self,
        line: str,
        *,
        command_id: str | None = None,
        user: str | None = None,
        style: MessageStyle = "text",
        limit: int | None = 2000,
    ) -> str:
        """Return one message of at most `limit` characters in reply to `line`: a result, a receipt, help or an error.

        `command_id` and `user` apply to a line that writes, as in `run`.
        """
        from .error_messages import format_chat_message
        from .messages import check_message_options, format_message

        check_message_options(style, limit)
        try:
            capabilities = self.get_capabilities()
            with self._restrict_error_hints(capabilities):
                match parse_request(tokenize_line(line)):
                    case HelpRequest(words):
                        return format_message(_render_help(capabilities, words), style, limit)
                    case QueryRequest(query):
                        lines = capabilities.service.render_query(query)
                        return format_message(lines, style, limit, keep_end=query.is_chronological)
                    case WriteRequest(words):
                        ruleset = capabilities.service.ruleset
                        _reject_command_line_verb(words[0], ruleset)
                        return format_message(self._run_words(words, ruleset, command_id, user).lines, style, limit)
        except JournalError as error:
            return format_message(format_chat_message(error, self.audience).split("\n"), style, limit)

    @contextmanager
    def _restrict_error_hints(self, capabilities: Capabilities | None = None) -> Iterator[None]:
        """Remove the hints that a player cannot follow from any error that the block raises.

        `capabilities` defaults to the user's capabilities in the latest history.
        """
        try:
            yield
        except (Refusal, UsageError) as error:
            if self.audience.is_players and error.hints:
                from .error_messages import restrict_hints

                restrict_hints(error, capabilities or self.get_capabilities())
            raise


def _render_help(capabilities: Capabilities, words: Sequence[str]) -> Iterator[str]:
    """Return the help of the verb that `words` begin with, or the list of verbs if there are no `words`."""
    commands, query_types = capabilities.get_commands(), capabilities.get_queries()
    if not words:
        return render_verb_list(commands, query_types)
    verb: type[Verb] | None = queries.QUERIES.get(words[0].lower())
    if verb is None:
        _reject_command_line_verb(words[0], capabilities.service.ruleset)
        verb, _ = find_verb(words, capabilities.service.ruleset)
    if verb.verb not in {*commands, *query_types}:
        raise build_gm_only_error(verb)
    return render_verb_help(verb, {*capabilities.get_withheld_fields(verb), "json"})


def _reject_command_line_verb(verb: str, ruleset: Ruleset) -> None:
    """Raise `UsageError` if `verb` exists only on the command line, as `export` does."""
    if verb.lower() in PROGRAM_VERBS and verb.lower() not in ruleset.commands:
        raise UsageError(
            f"{verb} works only on the command line.",
            CommandHint("help", "For what you can do here, type", inline=True),
        )
