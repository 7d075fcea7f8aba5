"""Journals in old formats, and the functions that child processes run to upgrade them."""

import multiprocessing
import os
import re
import signal
import sqlite3
from contextlib import closing

from support.waiting import TIMEOUT

from campaign_journal.journals import Journal
from campaign_journal.journals.storage import sqlite

COLUMNS = "originator_id text, originator_version bigint, topic text, state bytea"


def copy_to_postgres(path, url, name):
    """Copy the journal file `path` into the tables that the release of its format made in PostgreSQL."""
    import psycopg

    from campaign_journal.journals.storage.postgres import NOTIFICATION_ID_COLUMN, PostgresStore

    prefix = PostgresStore(url, name).table_prefix
    with psycopg.connect(url) as database, closing(sqlite3.connect(path)) as file:
        database.execute("CREATE TABLE campaign_journals (name text PRIMARY KEY, format int, events text)")
        [(old_format,)] = file.execute("PRAGMA user_version")
        database.execute("INSERT INTO campaign_journals VALUES (%s, %s, %s)", [name, old_format, f"{prefix}_events"])
        database.execute(f"CREATE TYPE stored_event_text AS ({COLUMNS})")
        for table in ("events", "snapshots", "index")[: old_format + 1]:
            database.execute(
                f"CREATE TABLE {prefix}_{table} ({COLUMNS}, PRIMARY KEY (originator_id, originator_version))"
            )
            rows = file.execute(f"SELECT * FROM stored_{table}").fetchall()
            database.cursor().executemany(f"INSERT INTO {prefix}_{table} VALUES (%s, %s, %s, %s)", rows)
            if old_format > 1 and table == "events":
                database.execute(f"ALTER TABLE {prefix}_{table} ADD {NOTIFICATION_ID_COLUMN}")


def extend_wal_timeout():
    """Let this process wait for others to close a file in WAL mode, however slow they are."""
    sqlite.WAL_TIMEOUT = TIMEOUT


def write_note(location, text):
    with Journal.open(*location) as journal:
        return journal.run(f"note {text}").entry


def kill_before_statement(statement, location):
    """Write to the journal at `location`, and kill this process just before it executes `statement` for the upgrade."""
    assert multiprocessing.parent_process()
    journal = Journal.open(*location)
    execute = journal.store.execute

    def execute_or_kill(sql, *arguments):
        if re.search(statement, sql):
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return execute(sql, *arguments)

    journal.store.execute = execute_or_kill
    journal.run("note Never stored")
