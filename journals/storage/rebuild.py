"""Rebuilding the index from the entries."""

from .application import PAGE_SIZE, CampaignApplication
from .index import EntryAndRow


def read_indexed_entries(application: CampaignApplication, after: int, head: int) -> list[EntryAndRow]:
    """Return the entries that may have index rows, from the page that follows entry `after`, up to entry `head`."""
    rows = application.index.read_candidate_rows(after, min(after + PAGE_SIZE, head))
    return [(application.mapper.to_domain_event(row), row) for row in rows]


def rebuild_index(application: CampaignApplication) -> None:
    """Rebuild the index and clear the projection cache, in the open transaction. The next reader refills the cache."""
    application.cache.clear()
    application.index.clear()
    head = application.store.read_last_entry()[0]
    for after in range(0, head, PAGE_SIZE):
        application.index.add_entries(read_indexed_entries(application, after, head))
