"""Campaigns in a PostgreSQL database. Each has its own tables, so campaigns never block each other."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from threading import get_ident
from typing import Any, NoReturn, override

import psycopg
from eventsourcing.persistence import OperationalError, StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore, PostgresFactory
from eventsourcing.utils import Environment, retry
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row, tuple_row
from psycopg.sql import Identifier
from psycopg.types.composite import CompositeInfo, register_composite

from campaign_journal.domain.errors import Refusal, StorageError, UsageError
from campaign_journal.domain.text import clean_label, collapse_whitespace, normalize_name

from .hash_chain import ENTRIES_STREAM
from .store import CURRENT_FORMAT, LOCK_TIMEOUT, ConnectionLostError, JournalLockedError, Store, check_format

CATALOG_TABLE = "campaign_journals"
COMMIT_CHANNEL = "campaign_journal_commits"  # A notification's payload is the table prefix of the campaign.
SCHEMA_LOCK_KEY = 0x434A4E4C
WRITER_SETTING = "campaign_journal.writes_format_3"  # An upgraded table refuses rows from a session without it.

# Both sides detect an unresponsive peer in about 25 seconds.
DEFAULT_CONNECTION_SETTINGS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 25_000,
}
SESSION_SETUP_SQL = f"""
    SET lock_timeout = '{LOCK_TIMEOUT}s';
    SET {WRITER_SETTING} = 'true';
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""

# The columns of eventsourcing. Its own DDL cannot run in a transaction, and leaves gaps in the notification ids.
ROW_TYPE = "stored_event_text"
ROW_COLUMNS = 'originator_id text COLLATE "C", originator_version bigint, topic text, state bytea'
NOTIFICATION_ID_COLUMN = "notification_id bigint GENERATED ALWAYS AS (originator_version) STORED UNIQUE"


def _parse_connection_settings(url: str) -> dict[str, Any]:
    """Return the psycopg connection arguments for `url`. Raise `UsageError`, without quoting it, if it is invalid."""
    try:
        url_settings = conninfo_to_dict(url)
    except psycopg.Error, ValueError:  # The error message would quote the URL, including the password.
        url_settings = None
    # A password with an unescaped @ or /, or with no host after it, is parsed into fields that messages show.
    if (
        url_settings is None
        or "@" in f"{url_settings.get('host')}{url_settings.get('dbname')}"
        or not re.fullmatch("[0-9,]*", str(url_settings.get("port", "")))
    ):
        raise UsageError(
            "That is not a PostgreSQL URL. Type postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @, / or % in the password written as %40, %2F or %25."
        )
    return {**DEFAULT_CONNECTION_SETTINGS, **url_settings, "client_encoding": "utf8"}


def get_table_prefix(campaign: str) -> str:
    """Return the prefix of the table names of `campaign`, which is a normalized campaign name."""
    return f"campaign_{re.sub('[^a-z0-9]+', '_', campaign)[:24]}_{sha256(campaign.encode()).hexdigest()[:12]}"


class _StaleConnectionError(ConnectionLostError, OperationalError):
    """An idle connection was found closed, as after a server restart. eventsourcing retries a read that raises this."""


class _Cursor(psycopg.Cursor[Any]):
    """A cursor that always passes parameters, even empty ones, so that `%%` in a schema name always means `%`."""

    @override
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(query, params or (), **options)


class _SharedConnectionDatastore(PostgresDatastore):
    """Gives the recorders the store's connection, instead of a pool with one transaction for each call."""

    def __init__(self, store: PostgresStore) -> None:
        super().__init__("", "", "", "", "", originator_id_type="text")
        self.store = store
        self.schema = store.schema.replace("%", "%%")

    @contextmanager
    @override
    def get_connection(self) -> Iterator[Any]:
        with self.store.acquire_connection() as connection:
            for info in self.psycopg_type_adapters.values():
                if not connection.adapters.types.get(info.oid):  # It is a new connection.
                    register_composite(info, connection)
            yield connection

    @override
    def register_type_adapters(self) -> None:
        """Register the composite row type. The inherited method does not quote the schema name."""
        if not self.psycopg_type_adapters:
            with self.store.acquire_connection() as connection:
                if info := CompositeInfo.fetch(connection, Identifier(self.store.schema, ROW_TYPE)):
                    register_composite(info, connection)
                    self.psycopg_type_adapters[ROW_TYPE], self.psycopg_python_types[ROW_TYPE] = info, info.python_type


class _Recorder(PostgresApplicationRecorder):
    @override
    def insert_events(self, stored_events: Sequence[StoredEvent], **options: Any) -> Sequence[int]:
        """Insert `stored_events` under the campaign's lock, and return their notification ids.

        The inherited method uses a savepoint, whose failure hides the original error.
        """
        rows = [self.construct_pg_stored_event(**vars(row)) for row in stored_events]
        with self.datastore.get_connection() as connection:
            return [row["notification_id"] for row in connection.execute(self.insert_events_statement, [rows])]

    @override
    def subscribe(self, gt: int | None = None, topics: Sequence[str] = ()) -> NoReturn:
        raise NotImplementedError("A subscription would hold the journal's one connection. Poll notification_log.")


class _Factory(PostgresFactory):
    application_recorder_class = _Recorder

    def __init__(self, store: PostgresStore) -> None:
        unused = {f"POSTGRES_{setting}": "" for setting in ("DBNAME", "HOST", "USER", "PASSWORD")}
        super().__init__(Environment(store.table_prefix, {**unused, self.CREATE_TABLE: "no"}))
        self.datastore = _SharedConnectionDatastore(store)


class PostgresStore(Store):
    driver_errors = (psycopg.Error,)
    may_lose_replies = True
    state_contains_sql = "position(? IN state) > 0"
    schema: str

    def __init__(self, url: str, campaign: str) -> None:
        super().__init__()
        self.location, self._settings = url, _parse_connection_settings(url)
        self.campaign = normalize_name(clean_label(campaign, "campaign's name"))
        self.name = f'PostgreSQL campaign "{campaign}"'
        self.table_prefix = get_table_prefix(self.campaign)
        self._lock_key = int(sha256(self.campaign.encode()).hexdigest()[:15], 16)
        self._connection: psycopg.Connection[Any] | None = None
        self._closed = False

    @classmethod
    @override
    def exists(cls, location: str, campaign: str) -> bool:
        with closing(cls(location, campaign)) as store:
            return bool(store.read_format())

    @classmethod
    @override
    def open(cls, location: str, campaign: str) -> PostgresStore:
        store = cls(location, campaign)
        try:
            if not store.read_format():
                raise StorageError(
                    f'That database has no campaign "{campaign}". Check -c, or start it: new "TITLE" --rules murdham'
                )
            store._resolve_schema()
        except StorageError:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    @override
    def create_empty(cls, location: str, campaign: str) -> Iterator[PostgresStore]:
        with closing(cls(location, campaign)) as store:
            store._create_catalog()
            with store.transaction():  # Table creation is part of the transaction.
                if store.read_format():
                    raise Refusal(f"{store.name} already exists, and is never overwritten. Name another with -c.")
                row = [store.campaign, CURRENT_FORMAT, f"{store.table_prefix}_events"]
                store.execute(f"INSERT INTO {CATALOG_TABLE} VALUES (?, ?, ?)", row)
                store.create_table(f"{store.table_prefix}_events", ROW_COLUMNS, NOTIFICATION_ID_COLUMN)
                store.create_table(f"{store.table_prefix}_index", ROW_COLUMNS)
                store.create_table(f"{store.table_prefix}_snapshots", ROW_COLUMNS)
                store.create_picture_table()  # A role that only writes entries could not create it later.
                yield store

    def _create_catalog(self) -> None:
        """Create the table and the row type that all campaigns share, if missing, under an advisory lock."""
        with self.transaction():
            self.execute("SELECT pg_advisory_xact_lock(?)", [SCHEMA_LOCK_KEY])
            if not self.has_table(CATALOG_TABLE):
                self.execute(f"CREATE TABLE {CATALOG_TABLE} (name text PRIMARY KEY, format int, events text)")
            self._resolve_schema()
            if not self.execute("SELECT to_regtype(?)", [Identifier(self.schema, ROW_TYPE).as_string()])[0][0]:
                self._execute_ddl(f"CREATE TYPE {Identifier(self.schema, ROW_TYPE).as_string()} AS ({ROW_COLUMNS})")

    def _resolve_schema(self) -> None:
        """Set `schema` to the schema on the search path that has the catalog table, and create `factory` for it."""
        sql = "SELECT (pg_identify_object_as_address('pg_class'::regclass, to_regclass(?), 0)).object_names[1]"
        self.schema = self.execute(sql, [CATALOG_TABLE])[0][0]
        self.factory = _Factory(self)

    def create_table(self, name: str, *columns: str) -> None:
        table = Identifier(self.schema, name).as_string()
        self._execute_ddl(
            f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY (originator_id, originator_version))"
        )

    @override
    def create_picture_table(self) -> None:
        name = f"{self.table_prefix}_pictures"
        table = Identifier(self.schema, name).as_string()
        # It exists already if a dump of an earlier format was restored over the campaign.
        self._execute_ddl(f'CREATE TABLE IF NOT EXISTS {table} (id text COLLATE "C" PRIMARY KEY, data bytea)')
        self.copy_access(f"{self.table_prefix}_events", name)

    def _execute_ddl(self, statement: str) -> None:
        """Execute `statement`, which has no parameters and whose identifiers may contain `?` or `%`."""
        with self.acquire_connection() as connection:
            connection.execute(statement.replace("%", "%%").encode())

    def copy_access(self, source_table: str, target_table: str) -> None:
        """Give `target_table` the owner and exactly the grants of `source_table`."""
        grantee = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
        grants = "pg_class, aclexplode(relacl) WHERE grantee <> relowner AND oid"
        queries = (
            f"SELECT format('REVOKE ALL ON {target_table} FROM %%s', {grantee}) "
            f"FROM {grants} = '{target_table}'::regclass",
            f"SELECT format('GRANT %%s ON {target_table} TO %%s', privilege_type, {grantee}) "
            f"FROM {grants} = '{source_table}'::regclass",
            f"SELECT format('ALTER TABLE {target_table} OWNER TO %%s', relowner::regrole) "
            f"FROM pg_class WHERE oid = '{source_table}'::regclass",
        )
        for query in queries:
            for (statement,) in self.execute(query):
                self._execute_ddl(statement)

    @override
    def backup(self, target: Path, overwrite: bool) -> None:
        raise Refusal("backup copies a journal file. For PostgreSQL use pg_dump, or: export --format jsonl -o FILE")

    @override
    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._connection:
                self._connection.close()

    @property
    def _is_connection_lost(self) -> bool:
        return self._connection is not None and self._connection.closed and not self._closed

    @contextmanager
    def acquire_connection(self) -> Iterator[psycopg.Connection[Any]]:
        """Lock and yield the connection. Reconnect if it was lost, unless a transaction is open."""
        with self.lock_connection():
            is_idle = not self.in_transaction
            if self._connection is None or (self._is_connection_lost and is_idle):
                self._connection, is_idle = self._open_connection(), False
            try:
                yield self._connection
            except psycopg.Error as error:
                if is_idle and self._is_connection_lost:
                    raise _StaleConnectionError(str(self._translate_error(error))) from None
                raise

    def _open_connection(self) -> psycopg.Connection[Any]:
        try:
            connection = psycopg.connect(
                **self._settings, autocommit=True, row_factory=dict_row, cursor_factory=_Cursor
            )
        except UnicodeError:
            raise psycopg.OperationalError("its host is not a valid name") from None
        connection.execute(SESSION_SETUP_SQL)
        return connection

    @retry(_StaleConnectionError, max_attempts=2)
    @override
    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Sequence[Any]]:
        with self.acquire_connection() as connection, connection.cursor(row_factory=tuple_row) as cursor:
            cursor.execute(sql.replace("?", "%s").encode(), values)
            return list(cursor.fetchall()) if cursor.description else []

    @override
    def _read_last_entry_prefix(self, upto: int, size: int) -> tuple[int, bytes] | None:
        sql = (
            f"SELECT originator_version, substring(state FOR {size}) FROM {self.table_prefix}_events "
            "WHERE originator_id = ? AND originator_version <= ? ORDER BY originator_version DESC LIMIT 1"
        )
        return next(((n, prefix or b"") for n, prefix in self.execute(sql, [ENTRIES_STREAM, upto])), None)

    @override
    def has_table(self, table: str) -> bool:
        return bool(self.execute("SELECT to_regclass(?)", [table])[0][0])

    @override
    def read_format(self) -> int:
        """Return the stored format number, or 0 if the campaign does not exist."""
        rows = self.has_table(CATALOG_TABLE) and self.execute(
            f"SELECT format FROM {CATALOG_TABLE} WHERE name = ?", [self.campaign]
        )
        if rows and rows[0][0] < CURRENT_FORMAT and self._connection:
            # An upgrade adds a column, which would break the statements that were prepared before it.
            self._connection.prepare_threshold = self._settings["prepare_threshold"] = None
        return check_format(rows[0][0], self.name) if rows else 0

    @override
    def _translate_error(self, error: Exception) -> StorageError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return JournalLockedError(f"{self.name} is locked by another writer. Try again when that is done.")
        cause = collapse_whitespace(str(error).partition("\n")[0])
        if password := self._settings.get("password"):
            cause = cause.replace(str(password), "***")
        hint = "Try again when the database is back." if self._is_connection_lost else "Check the URL and the database."
        error_type = ConnectionLostError if self._is_connection_lost else StorageError
        return error_type(f"{self.name} cannot be used: {cause.rstrip('.')}. {hint}")

    @contextmanager
    @override
    def _read_transaction(self) -> Iterator[None]:
        self._is_reading = True
        try:
            # The lock precedes the snapshot, since a table that is rewritten after a snapshot appears empty in it.
            self.execute(
                f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK {self.table_prefix}_events IN ACCESS SHARE MODE"
            )
            yield
        finally:
            self._is_reading = False
            self._end_transaction(["COMMIT"])  # After ROLLBACK, psycopg would discard its prepared statements.

    @override
    def _begin_transaction(self, wait: bool) -> None:
        self.execute("BEGIN")
        self._writing_thread = get_ident()  # From here on, a lost connection is not reopened.
        self._known_format = 0  # Another release may have upgraded it, or pg_restore may have replaced it.
        if wait:
            self.execute("SELECT pg_advisory_xact_lock(?)", [self._lock_key])
        elif not self.execute("SELECT pg_try_advisory_xact_lock(?)", [self._lock_key])[0][0]:
            raise JournalLockedError(f"{self.name} is being written.")

    @override
    def _read_writer_activity(self) -> object:
        # The time of another role's last statement is hidden, so its session always counts as active.
        sql = (
            "SELECT pid, coalesce(state_change, now()) FROM pg_locks JOIN pg_stat_activity USING (pid) "
            "WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = ?"
        )
        return self.execute(sql, [self._lock_key])

    @override
    def _commit_transaction(self) -> None:
        with self.acquire_connection() as connection:
            try:
                outcome = connection.execute("COMMIT").statusmessage
            except psycopg.Error:
                if not self._is_connection_lost:
                    raise
                raise ConnectionLostError(
                    f"{self.name} was cut off while saving, so all of it was written or none. See which with: log"
                ) from None
        if outcome != "COMMIT":  # After a failed statement, COMMIT is a silent ROLLBACK.
            raise StorageError(f"{self.name} failed earlier in this batch, so none of it was written. Try again.")
        # A NOTIFY inside the transaction would make the commits of all campaigns wait for each other's fsync.
        with suppress(psycopg.Error):
            connection.execute(f"NOTIFY {COMMIT_CHANNEL}, '{self.table_prefix}'".encode())

    @override
    def _end_transaction(self, statements: Sequence[str]) -> None:
        if self._connection:
            with suppress(psycopg.OperationalError):  # The connection is lost, and the transaction with it.
                self._connection.execute("; ".join(statements).encode())
