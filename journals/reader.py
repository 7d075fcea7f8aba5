"""The library's read methods. Each executes one query on the latest version of the history."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from campaign_journal.domain.corrections.history import Slot
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import CharacterRef, State
from campaign_journal.projections.views.log import LogEntry
from campaign_journal.projections.views.sheets import SheetsView
from campaign_journal.projections.views.state_diff import StateDiff
from campaign_journal.projections.visibility import Audience
from campaign_journal.projections.wording import Wording

from .parsing import queries
from .query_service import ALL_SESSIONS, ExecutableQuery, QueryService, SessionSelector
from .storage.stored_history import StoredHistory

if TYPE_CHECKING:
    from campaign_journal.projections.search.catalogue import Quest, Topic
    from campaign_journal.projections.search.formatting import Mention, TopicDetails
    from campaign_journal.projections.views.field_history import FieldHistory


class JournalReader(ABC):
    """Reads a journal for `audience`. Results are plain data, in the shape that `--json` prints."""

    audience: ClassVar[Audience]

    @abstractmethod
    def load_history(self) -> StoredHistory:
        """Return the latest history, including other processes' writes. It is not filtered for the audience."""

    def get_query_service(self) -> QueryService:
        """Return a service on the latest history, for several reads that must agree with each other."""
        return QueryService(self.load_history(), self.audience)

    def execute_query[T](self, query: ExecutableQuery[T]) -> T:
        """Return the data of `query` on the latest history. Raise `Forbidden` if the audience may not ask it."""
        return self.get_query_service().execute_query(query)

    @property
    def ruleset(self) -> Ruleset:
        """The rules in force now, which `adopt` changes."""
        return self.get_query_service().ruleset

    @property
    def wording(self) -> Wording:
        """The wording of the rules in force now."""
        return self.get_query_service().wording

    def status(self) -> dict[str, Any]:
        """Return the clock, who has yet to act, what is pending, and supplies."""
        return self.execute_query(queries.Status())

    def house_rules(self) -> dict[str, int]:
        """Return the value of each house rule, by name."""
        return self.execute_query(queries.HouseRules())

    def sheet(self, *names: CharacterRef, at: int | None = None, as_recorded: bool = False) -> SheetsView:
        """Return the sheets of `names`, or of everyone: now, or just after entry `at`.

        With `as_recorded`, corrections that were written after `at` are ignored.
        """
        return self.execute_query(queries.Sheet(names=names, at=at, as_recorded=as_recorded and at is not None))

    def diff(self, a: int, b: int | None = None) -> StateDiff:
        """Return the net change to the sheets from just after entry `a` to just after entry `b`, or to now."""
        return self.execute_query(queries.Diff(a=a, b=b))

    def log(
        self, session: SessionSelector = None, who: str | None = None, verb: str | None = None, grep: str | None = None
    ) -> Iterator[LogEntry]:
        """Return the corrected entries of `session`, filtered by character or speaker `who`, `verb` and text `grep`."""
        return self.execute_query(queries.Log(session=session, who=who, verb_filter=verb, grep=grep))["entries"]

    def why(self, name: CharacterRef, field: str) -> FieldHistory:
        """Return the value of `field` on the sheet of `name`, and each change that led to it."""
        return self.execute_query(queries.Why(name=name, field=field))

    def stats(self, session: SessionSelector = ALL_SESSIONS, who: str | None = None) -> dict[str, Any]:
        """Return the dice statistics and totals of `session`, for everyone or for the character or speaker `who`."""
        return self.execute_query(queries.Stats(session=session, who=who))

    def recap(
        self, session: SessionSelector = None, format: str = "md", gm: bool = False, brief: bool = False
    ) -> list[str]:
        """Return the recap of `session` in `format`, safe for players unless `gm`. Only `discord` has several texts.

        If `brief`, return only the title and at most 150 words, which never include a secret.
        """
        return list(self.execute_query(queries.Recap(session=session, format=format, gm=gm, brief=brief))["parts"])

    def topics(self) -> list[Topic]:
        """Return every topic that has been linked to, described or visited, sorted by name."""
        return self.get_query_service().create_search_reader().build_catalogue().list_topics()

    def quests(self) -> list[Quest]:
        """Return every quest, with the open ones first."""
        return self.get_query_service().create_search_reader().build_catalogue().list_quests()

    def about(self, name: str) -> TopicDetails:
        """Return the details and mentions of the topic, quest or character `name`, in the order of the history."""
        return self.execute_query(queries.About(name=name))

    def search(self, *words: str) -> Iterator[Mention]:
        """Return the entries whose text contains all of `words`, ignoring case and accents."""
        return self.execute_query(queries.Search(words=" ".join(words)))["entries"]

    def load_picture(self, picture_id: str) -> bytes:
        """Return the image file whose id is in the `pictures` of a log entry or a topic. Raise `Refusal` if none is."""
        return self.get_query_service().load_picture(picture_id)

    def walk_session(self, session: SessionSelector = ALL_SESSIONS) -> tuple[State, Iterator[Slot]]:
        """Return the state before `session`, and its visible slots, which are not yet applied to that state."""
        return self.get_query_service().walk_session(session)
