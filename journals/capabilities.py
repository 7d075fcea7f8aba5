"""What one user may type: the verbs, arguments and characters that help, completion and forms offer them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from campaign_journal.domain import permissions
from campaign_journal.domain.command import Instruction, Verb

from .parsing.queries import QUERIES
from .parsing.query import PublicQuery, Query
from .query_service import QueryService


class Capabilities(NamedTuple):
    """The capabilities of the GM, a seat or a spectator, in the version of the history that `service` reads."""

    service: QueryService
    seat_id: int | None = None

    def get_commands(self) -> Mapping[str, type[Instruction]]:
        """Return the commands with which the user may write, by verb."""
        if not self.service.audience.is_players:
            return self.service.ruleset.commands
        return {} if self.seat_id is None else permissions.get_seat_commands(self.service.ruleset)

    def get_queries(self) -> Mapping[str, type[Query]]:
        """Return the queries with which the user may read, by verb."""
        if not self.service.audience.is_players:
            return QUERIES
        return {verb: query for verb, query in QUERIES.items() if issubclass(query, PublicQuery)}

    def get_withheld_fields(self, verb: type[Verb]) -> Collection[str]:
        """Return the names of the fields of `verb` that the user may not give."""
        if not self.service.audience.is_players:
            return ()
        return permissions.get_withheld_arguments(verb, self.service.ruleset, self.service.state) | {"user"}

    def get_character_names(self) -> list[str]:
        """Return the names of the characters that the user controls. A seat's own precedes its followers."""
        service = self.service
        if not service.audience.is_players:
            return [character.name for character in service.state.characters.values()]
        party = (
            []
            if self.seat_id is None
            else permissions.get_controlled_characters(service.game.ruleset, service.state, self.seat_id)
        )
        return [character.name for character in party]
