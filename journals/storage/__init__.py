"""Entry storage: a SQLite file, or a campaign in a PostgreSQL database."""

import os
import re
from contextlib import AbstractContextManager, closing

from campaign_journal.domain.errors import UsageError, build_missing_extra_error

from .sqlite import SQLiteStore
from .store import Store

Location = str | os.PathLike[str]


def is_postgres_url(location: Location) -> bool:
    return isinstance(location, str) and location.lower().startswith(("postgresql://", "postgres://"))


def check_location(location: Location, campaign: str | None) -> None:
    """Raise `UsageError` unless `location` is a PostgreSQL URL with a `campaign`, or a file path without one."""
    if is_postgres_url(location):
        if not campaign:
            raise UsageError("A PostgreSQL database holds many campaigns. Name one with: -c CAMPAIGN")
    # A mistyped URL may contain a password, and messages show file paths.
    elif isinstance(location, str) and re.search(r"(?i)://|^\s*postgres(ql)?:|\bpassword\s*=", location):
        raise UsageError("A journal is a file, or a URL that begins with postgresql://")
    elif location == "":
        raise UsageError("The journal's name is empty. Give -j a file, or leave it out for campaign.db.")
    elif campaign:
        raise UsageError("-c names a campaign in PostgreSQL. A journal file holds just one: leave -c out.")


def _select_store_class(location: Location, campaign: str | None) -> type[Store]:
    check_location(location, campaign)
    if not is_postgres_url(location):
        return SQLiteStore
    try:
        from .postgres import PostgresStore  # psycopg is optional, and slow to import.
    except ImportError:
        raise build_missing_extra_error("PostgreSQL", "postgres") from None
    return PostgresStore


def open_store(location: Location, campaign: str | None = None) -> Store:
    return _select_store_class(location, campaign).open(os.fspath(location), campaign or "")


def store_exists(location: Location, campaign: str | None = None) -> bool:
    return _select_store_class(location, campaign).exists(os.fspath(location), campaign or "")


def create_store(location: Location | None, campaign: str | None = None) -> AbstractContextManager[Store]:
    """Return a context that yields an empty store, and saves it at `location` if the block raises nothing.

    If `location` is None, the store is temporary.
    """
    if location is None:
        return closing(SQLiteStore.create_temporary())
    return _select_store_class(location, campaign).create_empty(os.fspath(location), campaign or "")
