"""The base classes and argument types from which a query is declared."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, override

from campaign_journal.domain.arguments import ArgumentType, Flag, Label
from campaign_journal.domain.command import GM_ONLY, Verb
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.permissions import build_gm_only_error
from campaign_journal.domain.text import parse_integer, truncate_text
from campaign_journal.projections.visibility import Audience

from ..query_service import ALL_SESSIONS, QueryService, SessionSelector


class Query(Verb):
    """A verb that reads, for the GM only unless it is a `PublicQuery`.

    Its grammar, help, completion, HTTP route and permissions derive from its fields and class attributes. Run it
    with `QueryService.execute_query` or `QueryService.render_query`, which check the audience.
    """

    paged_key: ClassVar[str] = ""
    """The key of an iterator in the data, which HTTP returns a page at a time."""
    is_chronological: ClassVar[bool] = False
    """Whether the text ends with the latest entry, so that a message that is too long is truncated at its start."""
    is_cached: ClassVar[bool] = False
    """Whether the result is small and often requested, so that the server computes it once for each head."""

    def resolve_audience(self, requester: Audience) -> Audience:
        """Return the audience of the result when `requester` asks. Raise `Forbidden` if `requester` may not ask."""
        if requester.is_players:
            raise build_gm_only_error(type(self))
        return requester

    @abstractmethod
    def fetch_data(self, service: QueryService) -> Mapping[str, Any]:
        """Return the result as plain data, in the shape that `--json` prints. A long value may be an iterator."""

    @abstractmethod
    def render_lines(self, service: QueryService) -> Iterable[str]:
        """Return the result as lines of text."""


class PublicQuery(Query):
    """A query that players may ask too. It must read only what its service filters for the audience."""

    players: Annotated[bool, Flag("--players", "As the players see it, for a shared screen."), GM_ONLY] = False

    @override
    def resolve_audience(self, requester: Audience) -> Audience:
        return Audience.PLAYERS if self.players else requester


class FieldName(Label):
    """An argument that names a field of a sheet."""


class VerbName(Label):
    """An argument that names a verb."""


class SessionNumber(ArgumentType):
    """An argument that is a game session's number, or `all`."""

    @override
    def parse(self, words: list[str]) -> SessionSelector:
        return parse_session_number(words[0])


SessionOption = Annotated[SessionSelector, SessionNumber("--session K", "Game session K.")]


class SessionOptions(Verb):
    """The options that select one game session, or all of them."""

    session: SessionOption = None
    all_sessions: Annotated[bool, Flag("--all", "The whole campaign.")] = False

    @property
    def selected_session(self) -> SessionSelector:
        """The game session that `--session` and `--all` select together."""
        return select_session(self.session, self.all_sessions)


def parse_session_number(word: str) -> SessionSelector:
    """Return the game session that `word` names: a number or `all`. Raise `UsageError` for any other text."""
    if word.lower() == ALL_SESSIONS:
        return ALL_SESSIONS
    if (number := parse_integer(word)) is None:
        raise UsageError(f'--session takes a game session\'s number, or all, not "{truncate_text(word)}".')
    return number


def select_session(session: SessionSelector, all_sessions: bool) -> SessionSelector:
    """Return `"all"` if `all_sessions` is set, and otherwise `session`. Raise `UsageError` if they conflict."""
    if all_sessions and session not in (None, ALL_SESSIONS):
        raise UsageError("Give --session or --all, not both.")
    return ALL_SESSIONS if all_sessions else session
