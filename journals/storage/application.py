"""The eventsourcing `Application` of a journal: its entries, notification log, index, projection cache and pictures."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NoReturn, override

from eventsourcing.application import Application
from eventsourcing.persistence import InfrastructureFactory, StoredEvent
from eventsourcing.utils import Environment, EnvType

from campaign_journal.domain.corrections.history import Entry, Slot
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.events import Event
from campaign_journal.projections.game import Game

from .hash_chain import ENTRIES_STREAM, CorruptEntryError, extract_hash
from .index import CORRECTION_VERBS, INVALID_INDEX_MESSAGE, EntryAndRow, EntryIndex
from .mapper import EntryMapper, make_game_loader
from .pictures import PictureTable
from .projection_cache import CacheValidator, ProjectionCache, compute_code_version
from .store import Store

PAGE_SIZE = 1_000


class CampaignApplication(Application[str]):
    """Stores a journal's entries. The notification log holds only entries, and each id is an entry number."""

    log_section_size = PAGE_SIZE
    mapper: EntryMapper

    def __init__(self, store: Store, load_game: Callable[[], Game] | None = None) -> None:
        """Open the journal in `store`. Pass `load_game` if `store` is empty; otherwise entry 1 names the game."""
        self.store = store
        super().__init__()
        self.first_hash: str | None = None  # The hash of entry 1, which identifies the campaign.
        if load_game is None:
            first_row = self.read_first_row()
            self.first_hash, load_game = extract_hash(first_row.state), make_game_loader(first_row)
        self.load_game = load_game
        self.index = EntryIndex(store)
        self.cache = ProjectionCache(store)
        self.pictures = PictureTable(store)

    @override
    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        """Return the store's settings. In `os.environ`, a stray PERSISTENCE_MODULE would send writes to memory."""
        return self.store.factory.env

    @override
    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        return self.store.factory

    @override
    def construct_mapper(self) -> EntryMapper:
        return EntryMapper(lambda: self.game.ruleset)

    @override
    def save(self, *objs: Any, **kwargs: Any) -> NoReturn:
        raise UsageError("A journal's entries are decided by its rules. Write with its run or record.")

    @override
    def close(self) -> None:
        super().close()
        self.store.close()

    @cached_property
    def game(self) -> Game:
        """The journal's game. It is loaded lazily, since backups, exports and hash checks work without it."""
        return self.load_game()

    @cached_property
    def cache_validator(self) -> CacheValidator:
        return CacheValidator(compute_code_version(self.game))

    def append_entries(self, entries: Sequence[EntryAndRow]) -> set[int]:
        """Store and index `entries` in the open transaction, and return the numbers of the blocks that they affect.

        The recorder rejects an entry number that is already stored.
        """
        self.recorder.insert_events([row for _, row in entries])
        return self.index.add_entries(entries)

    def read_first_row(self) -> StoredEvent:
        """Return the stored row of entry 1. Raise `CorruptEntryError` if it is missing."""
        for row in self.recorder.select_events(ENTRIES_STREAM, lte=1):
            return row
        raise CorruptEntryError(1, f"is missing from {self.store.name}. Go back to a backup, or restore an export.")

    def read_page(self, after: int, upto: int) -> Sequence[StoredEvent]:
        """Return at most `PAGE_SIZE` rows that follow entry `after`, up to entry `upto`, without validating them."""
        return self.recorder.select_events(ENTRIES_STREAM, gt=after, lte=upto, limit=PAGE_SIZE)

    def read_entries(self, after: int, upto: int) -> list[Entry]:
        """Return the decoded entries that follow entry `after`, up to entry `upto`."""
        rows = self.recorder.select_events(ENTRIES_STREAM, gt=after, lte=upto)
        _check_no_gaps([row.originator_version for row in rows], after, upto)
        return [self.mapper.to_domain_event(row).entry for row in rows]

    def read_played_slots(self, after: int, upto: int) -> list[Slot]:
        """Return the original slots of the entries after `after`, up to `upto`. Corrections are not fetched."""
        return [self.mapper.decode_played_entry(*row)[0] for row in self._read_played_rows(after, upto)]

    def read_played_events(self, after: int, upto: int) -> dict[int, tuple[Event, ...]]:
        """Return only the events of the slots of `read_played_slots`, by entry number, in a third of the time."""
        return {n: self.mapper.decode_events(n, stored) for n, _, stored in self._read_played_rows(after, upto)}

    def _read_played_rows(self, after: int, upto: int) -> list[Sequence[Any]]:
        """Return the number, verb and stored bytes of each entry after `after`, up to `upto`, except corrections."""
        rows = self.index.read_rows_without_corrections(after, upto)
        _check_no_gaps([row[0] for row in rows], after, upto)
        played_rows = []
        for row in rows:
            if row[1] not in CORRECTION_VERBS:
                played_rows.append(row)
            elif row[2] is not None:
                raise CorruptEntryError(row[0], INVALID_INDEX_MESSAGE)
        return played_rows


def _check_no_gaps(numbers: list[int], after: int, upto: int) -> None:
    """Raise `CorruptEntryError` unless `numbers` has every entry number after `after`, up to `upto`."""
    if len(numbers) != upto - after:
        missing = min({*range(after + 1, upto + 1)} - {*numbers})
        raise CorruptEntryError(missing, "is missing from the journal. Go back to a backup, or restore an export.")
