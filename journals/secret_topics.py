"""Tracks which topics and quests are secret, so that the writer can keep additions to them secret."""

from collections.abc import Callable, Sequence

from campaign_journal.domain.corrections.history import Entry, Slot
from campaign_journal.domain.text import normalize_name
from campaign_journal.projections.visibility import Audience

from .query_service import QueryService
from .storage.stored_history import StoredHistory


def normalize_topic_name(name: str) -> str:
    """Return the lookup key of `name`, which may be typed as a link."""
    return normalize_name(name.removeprefix("[[").removesuffix("]]"))


def get_topic_stem(name: str) -> str:
    """Return the key that `name` shares with its variants, such as its plural and its form with an article."""
    from campaign_journal.projections.search.catalogue import get_name_stem  # Deferred for start-up time.

    return get_name_stem(normalize_topic_name(name))


class SecretTopics:
    """The names of secret topics and quests. The catalogue is built only for a name that may be one of them."""

    def __init__(self, get_history: Callable[[], StoredHistory]) -> None:
        self._get_history = get_history
        self._candidates: set[str] | None = None  # A superset of the secret names' stems, once they have been read.
        self._candidates_head = 0  # The head of the history from which they were read.

    def track_entry(self, entry: Entry) -> None:
        """Update the cached candidates for `entry`, which was just appended."""
        if self._candidates is None:
            return
        from campaign_journal.projections.search.index import list_hidden_names  # Deferred for start-up time.

        for slot in [entry] if isinstance(entry, Slot) else entry.after:
            if slot.n <= self._candidates_head:  # A public name may have become secret.
                self._candidates = None
                return
            self._candidates.update(map(get_topic_stem, list_hidden_names(slot)))

    def contains_any(self, names: Sequence[str]) -> bool:
        """Return whether any of `names`, as typed, is a name or an alias of a secret topic or quest.

        A variant of one counts too, unless it is the name of a public topic.
        """
        if self._candidates is None:
            from campaign_journal.projections.search.index import find_hidden_names  # Deferred for start-up time.

            summaries = [summary for _, summary in self._create_service().read_summaries("hidden")]
            self._candidates = {*map(get_topic_stem, find_hidden_names(summaries))}
        if not self._candidates or self._candidates.isdisjoint(map(get_topic_stem, names)):
            return False
        catalogue = self._create_service().create_search_reader().build_catalogue()
        self._candidates = {
            get_topic_stem(name)
            for name in catalogue.list_names()
            if (record := catalogue.get_record(name)) and not record.is_public
        }
        return any(
            not record.is_public
            if (record := catalogue.get_record(normalize_topic_name(name)))
            else get_topic_stem(name) in self._candidates
            for name in names
        )

    def _create_service(self) -> QueryService:
        """Return the GM's service on the latest history, from which the caller reads new candidates."""
        history = self._get_history()
        self._candidates_head = history.head
        return QueryService(history, Audience.GM)
