"""A temporary PostgreSQL cluster on loopback. Each test process that requests one gets its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest
from support.helpers import IS_POSIX
from support.waiting import TIMEOUT

PASSWORD = "swordfish-4242"
SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c shared_buffers=16MB"


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_postgres_programs():
    """Return the directory of `initdb` and `pg_ctl`, or None if they are not installed."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, debian), *os.get_exec_path()]))
    return initdb and Path(initdb).resolve().parent


class Cluster:
    password = PASSWORD

    def __init__(self, bin_directory, directory):
        self.bin_directory, self.directory = bin_directory, directory
        self.owner = "nobody" if IS_POSIX and os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        (directory / "password").write_text(PASSWORD)
        if self.owner:
            shutil.chown(directory, self.owner)
            shutil.chown(directory / "password", self.owner)
        self._run_program(
            "initdb", "-U", "gm", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-locale", "-N"
        )
        self.port = find_free_port()
        self.url = self.get_database_url("postgres")

    def get_database_url(self, database):
        return f"postgresql://gm:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute_sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create_database(self):
        """Create an empty database, and return its URL."""
        name = f"test_{uuid4().hex}"
        self.execute_sql(f"CREATE DATABASE {name}")
        return self.get_database_url(name)

    def _run_program(self, program, *args):
        output_path = self.directory / "output"
        with output_path.open("wb") as output:  # On Windows, the server would never close a pipe.
            command = [self.bin_directory / program, "-D", "data", *args]
            result = subprocess.run(
                command, cwd=self.directory, user=self.owner, stdout=output, stderr=output, timeout=TIMEOUT
            )
        assert result.returncode == 0, [
            path.read_text() for path in (output_path, self.directory / "log") if path.exists()
        ]

    def start(self, is_durable=False):
        options = f"-p {self.port} {SETTINGS} -c fsync={is_durable}"
        self._run_program("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self, mode="fast"):
        self._run_program("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        """Restart the server, closing every connection. The `mode` "immediate" simulates a crash."""
        self.stop(mode)
        self.start()


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    if not (bin_directory := find_postgres_programs()):
        pytest.skip("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql")
    # Other users cannot access pytest's temporary directory.
    with tempfile.TemporaryDirectory(prefix="campaign-postgres-") as directory:
        cluster = Cluster(bin_directory, Path(directory))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop("immediate")
