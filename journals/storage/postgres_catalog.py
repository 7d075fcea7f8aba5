"""A connection to a PostgreSQL database as a whole, for the tables that its campaigns share."""

from collections.abc import Iterator

from .postgres import CATALOG_TABLE, COMMIT_CHANNEL, PostgresStore


class PostgresCatalog(PostgresStore):
    """A store that belongs to no campaign, and so has no entries."""

    def __init__(self, url: str) -> None:
        super().__init__(url, CATALOG_TABLE)
        self.name = "The PostgreSQL database"

    def list_campaign_names(self) -> list[str]:
        """Return the normalized name of every campaign."""
        rows = self.execute(f"SELECT name FROM {CATALOG_TABLE}") if self.has_table(CATALOG_TABLE) else []
        return [name for (name,) in rows]

    def iter_commits(self, timeout: float) -> Iterator[str | None]:
        """Yield the table prefix of each campaign that commits from now on, and None every `timeout` seconds.

        It holds the connection. A writer that crashes just after its commit is not reported.
        """
        with self.acquire_connection() as connection:
            connection.execute(f"LISTEN {COMMIT_CHANNEL}".encode())
            while True:
                yield None
                yield from (notification.payload for notification in connection.notifies(timeout=timeout))
