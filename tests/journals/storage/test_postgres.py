"""Behaviour specific to PostgreSQL. Behaviour shared with SQLite is in test_store.py."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, takewhile
from random import Random
from threading import Barrier, Event, Semaphore
from uuid import uuid4

import pytest
from support.helpers import ROOT, read_example_script
from support.serving import PARTY, TOKEN_ENVIRONMENT, TOKENS, Client, run_serve_command, serve  # noqa: F401
from support.waiting import TIMEOUT

from campaign_journal.cli.commands.registry import CLI_VERBS
from campaign_journal.journals import Journal, Refusal, StorageError

# ruff: noqa: F811 (a test names the fixture that is imported above)

psycopg = pytest.importorskip("psycopg", reason="the postgres extra is not installed")
TERMINATE_CONNECTION_SQL = "SELECT pg_terminate_backend(pg_backend_pid())"


@pytest.fixture
def campaign(postgres, shell):
    """Return a function that runs a command line, and asserts that it prints no password."""

    def run_command(line, code=0, input=""):
        text = shell.run_line(line, code, input)
        assert postgres.password not in shell.last_result.stdout + shell.last_result.stderr
        return text

    return run_command


@pytest.fixture
def address(postgres):
    """Return the URL and the name of a campaign that has a party."""
    name = uuid4().hex
    with Journal.draft(postgres.url, "murdham", name) as journal:
        journal.play(PARTY)
    return postgres.url, name


def get_coins(journal):
    return journal.sheet("Mira")["characters"][0]["coins"]


def run_documented_example(campaign, heading, url):
    """Run the first example under `heading` in docs/postgresql.md, and return its last command's output."""
    block = (ROOT / "docs/postgresql.md").read_text("utf-8").partition(heading)[2].split("```")[1]
    return [campaign(line.replace('"$URL"', url)) for line in re.findall("^campaign (.*)", block, re.MULTILINE)][-1]


def test_documented_first_steps_work(postgres, campaign):
    assert "Mira" in run_documented_example(campaign, "# PostgreSQL", postgres.create_database())


def test_concurrent_creation_creates_each_campaign_once(postgres):
    url, names = postgres.create_database(), ["same"] * 4 + ["one", "two", "three", "four"]
    barrier = Barrier(len(names))

    def create_campaign(name):
        barrier.wait()
        try:
            Journal.create(url, name, "freeform", name).close()
        except Refusal:
            created = False
        else:
            created = True
        with Journal.open(url, name) as journal:
            assert (journal.status()["title"], journal.head) == (name, 1)
        return created

    with ThreadPoolExecutor(len(names)) as threads:
        created = list(threads.map(create_campaign, names))
    assert sorted(created[:4]) == [False, False, False, True] and all(created[4:])


def test_read_or_failed_replay_creates_no_campaign_table(postgres, campaign):
    url, tables = postgres.create_database(), "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert '"fen"' in campaign(f"-j {url} -c fen status", 3)
    assert postgres.execute_sql(tables, url) == []
    campaign(f"-j {url} -c fen replay -", 1, f"{PARTY}forage Nobody")
    assert postgres.execute_sql(tables, url) == [("campaign_journals",)]
    campaign(f"-j {url} -c fen replay -", input=PARTY)


def test_connection_error_names_cause_after_one_attempt(postgres, campaign, monkeypatch):
    attempts, connect = [], psycopg.connect
    monkeypatch.setattr(psycopg, "connect", lambda **settings: attempts.append(settings) or connect(**settings))
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        for url, cause in {
            postgres.get_database_url("nowhere"): '"nowhere" does not exist',
            postgres.url.replace(postgres.password, f"{postgres.password}x"): "password authentication failed",
            postgres.url.replace(f":{postgres.port}/", f":{unused_socket.getsockname()[1]}/"): "refused",
        }.items():
            for verb in ("status", "rest", "new Fen --rules murdham", "serve --port 0"):
                attempts.clear()
                assert cause in campaign(f"-j {url} -c fen {verb}", 3)
                assert [settings["connect_timeout"] for settings in attempts] == [5]


def test_malformed_url_is_refused_without_being_shown(postgres, campaign, monkeypatch):
    monkeypatch.setattr(psycopg, "connect", lambda **settings: pytest.fail("It tried to connect."))
    password = postgres.password
    for url in (
        *(
            postgres.url.replace(password, typed)
            for typed in (f"x@{password}", f"{password}/x", f"1/{password}", f"{password}%")
        ),
        *(f"postgresql://gm:{password}", f"{postgres.url}?{password}", postgres.url.replace("postgresql", "mysql")),
    ):
        assert "postgresql://" in campaign(f"-j {url} -c fen status", 2)
    assert "-c" in campaign(f"-j {postgres.url} status", 2)


@pytest.mark.parametrize(
    "commit", [f"COMMIT; {TERMINATE_CONNECTION_SQL}", f"{TERMINATE_CONNECTION_SQL}; COMMIT"], ids=["landed", "lost"]
)
def test_write_disconnected_during_commit_is_stored_once(address, commit):
    with Journal.open(*address, rng=Random(1)) as journal:
        with journal.store.acquire_connection() as connection:
            execute = connection.execute
        connection.execute = lambda sql, *args, **options: execute(commit if sql == "COMMIT" else sql, *args, **options)
        receipt = journal.run("adjust Mira coins+d100")
        assert connection.closed
        assert (receipt.entry, receipt.repeated, journal.head) == (4, False, 4)
        assert get_coins(journal) == receipt.to_json()["dice"][0]["face"]


def test_disconnected_batch_stores_nothing(postgres, address):
    def generate_lines():
        yield "adjust Mira coins+1"
        yield "undo"  # A correction flushes the preceding entries.
        postgres.execute_sql(f"SELECT pg_terminate_backend({backend_pid}, 30000)")
        yield "adjust Mira coins+2"

    with Journal.open(*address) as journal:
        [(backend_pid,)] = journal.store.execute("SELECT pg_backend_pid()")
        with pytest.raises(StorageError):
            journal.play(generate_lines())
        assert journal.run("adjust Mira coins+4").entry == 4
        assert get_coins(journal) == 4


def test_campaigns_in_one_database_do_not_block_each_other(postgres):
    url, names = postgres.create_database(), ["Fen", "fen!", "沼", "湖", "x" * 199 + "a", "x" * 199 + "b", "'; -- ? %s"]
    with ExitStack() as stack:
        first, *others = (stack.enter_context(Journal.create(url, name, "freeform", name)) for name in names)
        with first.write_batch():
            for journal in others:
                assert journal.run("note Hello", command_id="the same").entry == 2
        assert first.rebuild() == 1
        assert [journal.status()["title"] for journal in (first, *others)] == names
    with pytest.raises(Refusal):
        Journal.create(url, "Another", "freeform", "FEN")


def test_role_needs_only_its_own_schema(postgres):
    url = postgres.create_database()
    postgres.execute_sql(f"CREATE ROLE host LOGIN PASSWORD '{postgres.password}'", url)
    url_as_host = url.replace("//gm:", "//host:")
    postgres.execute_sql(
        'REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE SCHEMA "100% Our %s Games?" AUTHORIZATION host', url
    )
    with pytest.raises(StorageError, match="permission denied"):
        Journal.create(url_as_host, "Fen", "freeform", "fen")
    postgres.execute_sql('ALTER ROLE host SET search_path = "100% Our %s Games?"')
    with Journal.create(url_as_host, "Fen", "freeform", "fen") as journal:
        assert journal.play("note Hello\n" * 120 + "undo 5") == 121
        assert journal.application.recorder.max_notification_id() == journal.verify()["entries"] == journal.rebuild()


def test_every_verb_works_or_names_alternative(postgres, campaign, tmp_path):
    postgres_options = f"-j {postgres.url} -c {uuid4().hex}"
    (tmp_path / "rolls.csv").write_text("Character,Formula,Total\nMira,d20,17\n")
    script = read_example_script("murdham") + "note Filler\n" * 130  # Long enough for snapshots.
    for location_options in ("", postgres_options):
        campaign(f"{location_options} replay -", input=script)
    equivalent_lines = [
        *("amend 69 --dice 4", "insert 9 -- note Early", "undo", "redo", "rebuild", "expect Mira str=8"),
        *("status", "sheet --at 150", "log --all", "why Mira str", "diff 9", "stats", "recap --all", "export"),
        *("replay --step", "completion bash"),
    ]
    for line in equivalent_lines:
        assert campaign(f"{postgres_options} {line}") == campaign(line)
    typed = "adjust Tor coins+1\nundo\nsheet Tor\n"
    assert campaign(f"{postgres_options} play", input=typed) == campaign("play", input=typed)
    assert "Ferry" in campaign(f"{postgres_options} replay - --dry-run", input="note Ferry")
    assert "Ferry" not in campaign(f"{postgres_options} audit --all")
    assert "jsonl" in campaign(f"{postgres_options} backup copy.db", 1)
    assert "pg_restore" in campaign(f"{postgres_options} restore campaign.db", 1)
    assert "17" in campaign(f"{postgres_options} import rolls.csv") + campaign(
        f"{postgres_options} log --verb logged-roll"
    )
    campaign(f"{postgres_options}-imported import rolls.csv")
    campaign(f"{postgres_options} demo -o demo.html")
    campaign(f"{postgres_options} verify")
    campaign(f"{postgres_options} publish site")
    assert "Mira" in (tmp_path / "site/characters/mira.html").read_text("utf-8")
    campaign(f"{postgres_options} fork 9 fork.db")
    campaign("-j fork.db note Elsewhere")
    assert "Merged 1 entry" in campaign(f"{postgres_options} merge fork.db")
    assert "to fork.db" in campaign(f"{postgres_options} diff --with fork.db")
    tested_verbs = {"fork", "merge"} | {line.split()[0] for line in equivalent_lines}
    tested_verbs |= {"play", "audit", "backup", "restore", "import", "demo", "verify", "publish"}
    # `serve` is tested below, `bot` runs until it is stopped, and `check-rules` opens no journal.
    assert CLI_VERBS.keys() - tested_verbs == {"serve", "bot", "check-rules"}


def test_jsonl_round_trip_preserves_head_hash_and_command_ids(postgres, campaign, tmp_path):
    campaign("replay -", input=f"{read_example_script('sunder')}\namend 10 --dice 2\nnote 🔔 Ærø")
    with Journal.open(tmp_path / "campaign.db") as journal:
        journal.run("roll d20", command_id="message-7")
        head = journal.verify()["head"]
    url = postgres.create_database()
    run_documented_example(campaign, "## Moving", url)
    assert (tmp_path / "fen.jsonl").read_bytes() == (tmp_path / "back.jsonl").read_bytes()
    for address in ((url, "fen"), (tmp_path / "back.db",)):
        with Journal.open(*address) as journal:
            assert journal.verify()["head"] == head
            assert journal.run("roll d20", command_id="message-7").repeated


def test_server_survives_database_outage(postgres, address, serve, caplog):
    server = serve(journal=Journal.open(*address))
    with server.player.open_feed() as events:
        next(events)
        postgres.stop()
        try:
            for_gm, for_players = (client.get_json("sheet", 503)["error"] for client in (server.gm, server.player))
        finally:
            postgres.start()
        with Journal.open(*address) as other:
            other.run("note Back again")
        assert "Back again" in next(events)["data"]["text"]
    assert str(postgres.port) in for_gm and str(postgres.port) not in for_players
    assert for_gm in caplog.text and postgres.password not in caplog.text


def test_two_servers_store_each_write_once_across_restarts(postgres, address, shell):
    progress, stop_event = Semaphore(0), Event()

    def keep_writing(url, writer):
        """Send commands, retrying each until it succeeds. Return the acknowledged entry number of each id."""
        entries_by_id = {}
        with Client(url, TOKENS.gm) as gm:
            for id in takewhile(lambda _: not stop_event.is_set(), (f"{writer}-{n}" for n in count())):
                request = {"line": f"adjust Mira coins+1 --why {id}", "id": id}
                while (response := gm.post("commands", json=request)).status_code == 503:
                    assert postgres.password not in response.text
                entries_by_id[id] = response.raise_for_status().json()["entry"]
                progress.release()
        return entries_by_id

    def wait_for_writes():
        while progress.acquire(blocking=False):
            pass
        assert all(progress.acquire(timeout=TIMEOUT) for _ in range(40))

    with ThreadPoolExecutor(2) as listeners, ExitStack() as stack:
        servers = [
            stack.enter_context(run_serve_command(shell, "-j", address[0], "-c", address[1], env=TOKEN_ENVIRONMENT))
            for _ in "ab"
        ]
        urls = [links["url"] for _, links in servers]
        outputs = [listeners.submit(process.communicate) for process, _ in servers]  # A full pipe would stop a server.
        with ThreadPoolExecutor(4) as threads:
            writers = [threads.submit(keep_writing, url, n) for n, url in enumerate(urls * 2)]
            try:
                for mode in ("fast", "immediate"):
                    wait_for_writes()
                    postgres.restart(mode)
                wait_for_writes()
            finally:
                stop_event.set()
        assert all(writer.result() for writer in writers)
        entries_by_id = {id: n for writer in writers for id, n in writer.result().items()}
        for url, (process, _) in zip(urls, servers, strict=True):
            with Client(url, TOKENS.player) as player:
                assert player.get_json("sheet")["characters"][0]["coins"] == len(entries_by_id)
            process.terminate()
        for output in ("".join(future.result(timeout=TIMEOUT)) for future in outputs):
            assert postgres.password not in output and "Traceback" not in output
    with Journal.open(*address) as journal:
        assert journal.verify()["entries"] == 3 + len(entries_by_id)
        assert {passage["why"]: passage["entry"] for passage in journal.log(verb="adjust")} == entries_by_id
