"""The single read path: an immutable version of the history, filtered for one audience."""

from collections.abc import Callable, Iterable, Iterator
from copy import replace
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any, Final, Literal, Protocol

from msgspec import Struct

from campaign_journal.domain.arguments.pictures import is_picture_id
from campaign_journal.domain.corrections.history import Entry, Slot, get_state_before_slot
from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.permissions import Forbidden
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.verbs import Session
from campaign_journal.projections.game import Game
from campaign_journal.projections.visibility import Audience
from campaign_journal.projections.wording import Wording

from .parsing.formatter import format_command
from .storage.stored_history import StoredHistory

if TYPE_CHECKING:
    from campaign_journal.projections.search.reader import SearchReader
    from campaign_journal.projections.views.audit import AuditRecord

ALL_SESSIONS: Final = "all"
SessionSelector = int | Literal["all"] | None
"""A game session's number, `"all"`, or None for the current one."""


class ExecutableQuery[T](Protocol):
    """What `QueryService` calls on a query whose data has type `T`. `parsing.query.Query` describes each method."""

    def resolve_audience(self, requester: Audience) -> Audience: ...

    def fetch_data(self, service: QueryService) -> T: ...

    def render_lines(self, service: QueryService) -> Iterable[str]: ...


class QueryService(Struct, frozen=True):
    """Executes queries on `history` for `audience`. Later writes to the journal do not affect its results."""

    history: StoredHistory
    audience: Audience

    @property
    def game(self) -> Game:
        """The campaign's game, without any rule file that it has adopted."""
        return self.history.game

    @property
    def state(self) -> State:
        """The audience's state after the last entry. It may be shared: copy it before changing it."""
        return self.audience.filter_state(self.history.state)

    @property
    def ruleset(self) -> Ruleset:
        """The rules in force after the last entry."""
        return self.game.ruleset.get_effective_ruleset(self.history.state)

    @property
    def wording(self) -> Wording:
        """The wording of the rules in force after the last entry."""
        return self.game.get_effective_game(self.history.state).wording

    def execute_query[T](self, query: ExecutableQuery[T]) -> T:
        """Return the data of `query`, as `--json` prints it. Raise `Forbidden` if the audience may not ask it."""
        return query.fetch_data(self.with_audience(query.resolve_audience(self.audience)))

    def render_query(self, query: ExecutableQuery[object]) -> Iterable[str]:
        """Return the result of `query` as lines of text. Raise `Forbidden` if the audience may not ask it."""
        return query.render_lines(self.with_audience(query.resolve_audience(self.audience)))

    def with_audience(self, audience: Audience) -> QueryService:
        """Return a service on the same history for `audience`. Raise `Forbidden` if that would show players more."""
        if audience is self.audience:
            return self
        self._require_gm()
        return replace(self, audience=audience)

    def filter_slots(self, slots: Iterable[Slot]) -> Iterator[Slot]:
        """Yield each of `slots` that the audience may see, in the form in which it may see it."""
        return self.audience.filter_slots(self.history, slots)

    def filter_start_state(self, state: State) -> State:
        """Return `state`, without secrets for players, as the state to which the result of `filter_slots` applies."""
        return state.without_secrets() if self.audience.is_players else state

    def walk_session(self, session: SessionSelector = ALL_SESSIONS) -> tuple[State, Iterator[Slot]]:
        """Return the state before `session`, and its visible slots, which are not yet applied to that state."""
        state, slots = read_session_slots(self.history, session)
        return self.filter_start_state(state), self.filter_slots(slots)

    def walk_from_entry(self, first: int) -> tuple[State, Iterator[Slot]]:
        """Return the state before entry `first`, and the visible slots from there on, not yet applied."""
        return self.history.get_state_before(first), self.filter_slots(self.history.iter_slots(first))

    def get_state_after(self, entry_number: int | None, as_recorded: bool = False) -> State:
        """Return the state just after `entry_number`, or the latest for None. Only the GM may give a number.

        With `as_recorded`, corrections that were written after that entry are ignored.
        """
        if entry_number is None:
            return self.state
        if self.audience.is_players:
            raise Forbidden("Only the GM can read by entry number.")
        slot = self.history.get_slot(entry_number)
        if as_recorded:
            return self.history.as_known_at(entry_number).state.with_secrets()
        if slot is None:
            return self.history.get_state_before(entry_number + 1).with_secrets()
        state = get_state_before_slot(self.history, slot)
        slot.apply(state)
        return state.with_secrets()

    def read_summaries(self, name: str, blocks: Iterable[int] | None = None) -> Iterator[tuple[int, Any]]:
        """Yield each block's number with the audience's summary `name` of it, for `blocks` or by default for all."""
        from .storage.stored_summaries import StoredSummary  # Kept out of start-up.

        return StoredSummary(self.history, name, self.audience.is_players).iter_values(blocks)

    def walk_block(self, block: int) -> tuple[State, list[Slot]]:
        """Return the state before `block`, and its visible slots, which are not yet applied to that state."""
        state, slots = self.history.get_state_after_block(block - 1), self.history.get_block_slots(block)
        return self.filter_start_state(state), [*self.filter_slots(slots)]

    def create_search_reader(self) -> SearchReader:
        """Return a reader of the topics, quests and text that the audience may see."""
        from campaign_journal.projections.search.reader import SearchReader  # Kept out of start-up.

        return SearchReader(self.state, self.audience, self.read_summaries)

    def load_picture(self, picture_id: str) -> bytes:
        """Return the bytes of the picture `picture_id`. Players get it only while an entry that they see attaches it.

        Raise `Refusal` otherwise, with the same message whether the picture is secret or does not exist.
        """
        is_permitted = is_picture_id(picture_id) and (
            not self.audience.is_players
            or any(picture_id in block_index.get("pictures", ()) for _, block_index in self.read_summaries("index"))
        )
        if not (is_permitted and (picture := self.history.reader.load_picture(picture_id))):
            raise Refusal("There is no such picture.")
        return picture.data

    def find_entry_range(self, session: SessionSelector) -> tuple[int, int]:
        """Return the numbers of the first and the last entry that were written during `session`."""
        first, last = 1, self.history.head
        if session != ALL_SESSIONS:
            number = self.state.session if session is None else session
            first = find_session_start(self.history, number)
            if number < self.state.session:
                last = find_session_start(self.history, number + 1) - 1
        return first, last

    def audit_session(
        self, session: SessionSelector, is_selected: Callable[[Entry], bool] | None = None
    ) -> Iterator[AuditRecord]:
        """Return the GM's audit records of the entries written during `session`, corrections included.

        With `is_selected`, only the entries for which it is true have a record.
        """
        return self.audit_entries(self.history.iter_entries(*self.find_entry_range(session)), is_selected)

    def audit_entries(
        self, entries: Iterable[Entry], is_selected: Callable[[Entry], bool] | None = None
    ) -> Iterator[AuditRecord]:
        """Return the audit record of each of `entries` that `is_selected` accepts, or of all if that is None.

        Raise `Forbidden` unless the audience is the GM.
        """
        from campaign_journal.projections.views.audit import iter_audit_records  # Kept out of start-up.

        self._require_gm()
        history = self.history
        return iter_audit_records(
            history,
            entries,
            lambda entry_number: history.as_known_at(entry_number).state,
            lambda command, state: format_command(command, history.ruleset, state),
            is_selected,
        )

    def _require_gm(self) -> None:
        if self.audience.is_players:
            raise Forbidden("Only the GM can read secrets, reasons and entry numbers.")


def read_session_slots(history: StoredHistory, session: SessionSelector) -> tuple[State, Iterator[Slot]]:
    """Return the state before `session`, and its slots that are not undone. Secrets are not filtered."""
    number = history.state.session if session is None else session
    if number == ALL_SESSIONS:
        return history.ruleset.state_type(), (slot for slot in history.iter_slots() if slot.stands)
    if not 0 <= number <= history.state.session:
        raise Refusal(f"There is no game session {number}: this campaign has 0 to {history.state.session}.")
    start = history.find_entry_before_session(number)
    state = history.get_state_before(start)
    slots = (slot for slot in history.iter_slots(start) if slot.stands)
    for first in slots:
        if state.session + (type(first.command) is Session) == number:
            return state, chain([first], takewhile(lambda slot: type(slot.command) is not Session, slots))
        first.apply(state)
    raise AssertionError(f"The state counts game session {number}, but no slot starts it.")


def find_session_start(history: StoredHistory, number: int) -> int:
    """Return the number of the entry at whose position game session `number` starts."""
    return next(read_session_slots(history, number)[1]).place[0]
