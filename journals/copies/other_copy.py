"""Reading another copy of a campaign without changing its file, and matching its entries with this journal's."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import batched, chain

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.errors import Refusal, UsageError
from campaign_journal.domain.hints import CommandHint
from campaign_journal.domain.merging.renumbering import EntryNumberMap

from ..export import jsonl
from ..filesystem.paths import Source, get_source_path
from ..filesystem.text_input import open_text_lines
from ..storage import is_postgres_url
from ..storage.application import PAGE_SIZE, CampaignApplication
from ..storage.divergence import INCOMPLETE_EXPORT_HINT
from ..storage.hash_chain import INITIAL_HASH, check_chain_link, extract_hash
from ..storage.history_reader import HistoryReader
from ..storage.mapper import extract_origin, make_game_loader
from ..storage.pictures import PictureTable
from ..storage.rebuild import rebuild_index
from ..storage.sqlite import SQLiteStore, is_sqlite_file
from ..storage.stored_history import StoredHistory
from ..storage.verify import report_corruption_as_tampering


@contextmanager
def open_other_copy(source: Source, name: str) -> Iterator[StoredHistory]:
    """Yield the history of `source`, a journal file or a JSONL export, which messages call `name`.

    The file is never written, whatever its format.
    """
    if is_postgres_url(source):
        raise UsageError("The other copy must be a file. For a campaign in PostgreSQL, first: export -o FILE.jsonl")
    is_journal = source != "-" and is_sqlite_file(get_source_path(source))
    store = (
        SQLiteStore(name, get_source_path(source).absolute(), read_only=True)
        if is_journal
        else SQLiteStore.create_temporary(name)
    )
    with closing(store):
        with report_corruption_as_tampering(f"{name}: "):
            application = CampaignApplication(store) if is_journal else _load_export(source, store)
            reader = HistoryReader.open_at_head(application)
        yield StoredHistory(application, reader.head, reader.hash, reader=reader)


def _load_export(source: Source, store: SQLiteStore) -> CampaignApplication:
    """Copy the entries of the JSONL export `source` to the empty `store`, and return its application."""
    with open_text_lines(source) as lines:
        first_line = next(filter(str.strip, lines), "")
        if not jsonl.is_jsonl_export(first_line):
            raise Refusal(
                f"{store.name} is neither a journal nor a JSONL export.",
                CommandHint("replay FILE", "To play a script, type"),
            )
        rows = jsonl.parse_rows(chain([first_line], lines), PictureTable(store))
        if (first_row := next(rows)).originator_version != 1:
            raise Refusal(f"{store.name} begins at entry {first_row.originator_version}.", INCOMPLETE_EXPORT_HINT)
        check_chain_link(first_row, 1, INITIAL_HASH)
        application = CampaignApplication(store, make_game_loader(first_row))
        with store.transaction():
            for page in batched(iter_checked_rows(chain([first_row], rows), 0, INITIAL_HASH), PAGE_SIZE, strict=False):
                application.recorder.insert_events(page)
            rebuild_index(application)
    return application


def iter_checked_rows(rows: Iterable[StoredEvent], after: int, previous_hash: str) -> Iterator[StoredEvent]:
    """Yield `rows`. Raise `CorruptEntryError` unless they continue the chain from entry `after` and `previous_hash`."""
    for number, row in enumerate(rows, after + 1):
        check_chain_link(row, number, previous_hash)
        previous_hash = extract_hash(row.state)
        yield row


def get_entry_identity(row: StoredEvent) -> str:
    """Return the identity of the entry in `row`, which is the same in every copy: its hash where first written."""
    return extract_origin(row) or extract_hash(row.state)


def match_entries(history: StoredHistory, other: StoredHistory) -> EntryNumberMap:
    """Return the number in `history` of each entry of `other` that both have. For another campaign, it is empty.

    Only the entries after the common prefix are read, and the hash chain of those in `other` is checked.
    """
    common_head = bisect_left(
        range(1, min(history.head, other.head) + 1),
        True,
        key=lambda number: history.read_entry_hash(number) != other.read_entry_hash(number),
    )
    numbers = EntryNumberMap(common_head)
    if 0 < common_head < other.head:
        local_numbers = {
            get_entry_identity(row): row.originator_version for row in history.reader.iter_rows(common_head)
        }
        with report_corruption_as_tampering(f"{other.application.store.name}: "):
            for row in iter_checked_rows(
                other.reader.iter_rows(common_head), common_head, other.read_entry_hash(common_head)
            ):
                if number := local_numbers.get(get_entry_identity(row)):
                    numbers[row.originator_version] = number
    return numbers
