"""One server with many campaigns: their isolation, the host's routes, and several servers on one database."""

import gc
import html
import re
import shutil
import sqlite3
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import pytest
from support.helpers import requires_moving_open_files
from support.hosting import connect_to_link
from support.serving import PARTY, TOKEN_ENVIRONMENT, TOKENS, Client, run_serve_command
from support.waiting import TIMEOUT, wait_until

from campaign_journal.journals import Journal
from campaign_journal.journals.campaign_registry import open_registry
from campaign_journal.journals.storage import sqlite
from campaign_journal.server import history_watcher
from campaign_journal.server.campaign_pool import MAX_IDLE_CAMPAIGNS
from campaign_journal.server.rate_limits import MAX_CAMPAIGN_UPLOAD_SIZE


def create_party(location, campaign=None):
    with Journal.draft(location, "murdham", campaign) as journal:
        journal.play(PARTY)


def extract_link(url, page):
    return str(httpx.URL(url).join(html.unescape(re.search(r'href="([^"]+)"', page)[1])))


def list_links(campaign):
    return [campaign["gm"], campaign["players"], *campaign["seats"].values()]


@pytest.fixture
def club(tmp_path):
    """Return a directory with the campaign `fen`, and a copy of its file as the campaign `reed bed`."""
    (directory := tmp_path / "club").mkdir()
    create_party(directory / "fen.db")
    shutil.copy(directory / "fen.db", directory / "reed bed.db")
    return directory


def test_serve_directory_prints_links_that_survive_restart(shell, club):
    (club / "broken.db").write_bytes((club / "fen.db").read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE"))
    with run_serve_command(shell, "-j", str(club)) as (_, first):
        assert list(first["campaigns"]) == ["fen", "reed bed"] and list(first["errors"]) == ["broken"]
        campaign = first["campaigns"]["reed bed"]
        assert list(campaign) == ["url", "gm", "players", "seats"] and campaign["url"].endswith("/c/reed%20bed/")
    with run_serve_command(shell, "-j", str(club)) as (_, second):
        for link in (campaign["seats"]["Mira"], campaign["gm"]):
            with connect_to_link(link.replace(first["url"], second["url"])) as client:
                client.post_command("roll d6")
        assert second["host"] == first["host"].replace(first["url"], second["url"])


def test_each_token_opens_only_its_own_campaign(serve_host, club):
    server = serve_host(club, environment=TOKEN_ENVIRONMENT)
    campaigns = server.read_links()["campaigns"]
    urls = [server.url, f"{server.url}c/unknown/", *(campaign["url"] for campaign in campaigns.values())]
    links = [server.root_link, *(link for campaign in campaigns.values() for link in list_links(campaign))]
    for own_url, token in [*(link.split("#token=") for link in links), ("", TOKENS.gm), ("", TOKENS.player)]:
        with Client("", token) as client:
            for url in urls:
                assert client.get(f"{url}api/table").status_code == (200 if url == own_url else 401)


def test_campaign_address_without_slash_redirects(serve_host, club):
    response = httpx.get(f"{serve_host(club).url}c/fen", follow_redirects=True, trust_env=False)
    assert response.url.path == "/c/fen/" and "table.js" in response.text


@pytest.mark.parametrize("name", ["../outside", "{outside}", "fen.db", "fen\0"])
def test_host_cannot_open_campaign_by_path(serve_host, club, name):
    create_party(club.parent / "outside.db")
    with connect_to_link(serve_host(club).root_link) as host:
        host.post_form("open-campaign", 422, name=name.format(outside=club.parent / "outside"))


def test_upload_adds_campaign_with_new_links(serve_host, club):
    server = serve_host(club)
    with connect_to_link(server.root_link) as host:
        response = host.post("page/upload-campaign?label=../fen.db", content=(club / "fen.db").read_bytes())
    with connect_to_link(extract_link(server.url, response.text)) as gm:
        gm.post_command("adjust Mira coins+1")
    assert sorted(path.name for path in club.iterdir()) == ["fen-2.db", "fen.db", "reed bed.db"]
    assert len({campaign["gm"].partition("#")[2] for campaign in server.read_links()["campaigns"].values()}) == 3


def test_invalid_upload_error_names_only_label(serve_host, club):
    journal_bytes = (club / "fen.db").read_bytes()
    bodies = [
        b"",
        b"\0\1\2",
        b"new Fen --rules rules.toml",
        journal_bytes[:5000],
        journal_bytes.replace(b"Mira", b"Myra"),
    ]
    with connect_to_link(serve_host(club).root_link) as host:
        for body in bodies:
            response = host.post("page/upload-campaign?label=mine.db", content=body)
            assert response.status_code == 422 and "mine.db" in response.text and "upload-" not in response.text
    assert len(list(club.iterdir())) == 2


def test_oversized_upload_is_refused_before_body_is_sent(serve_host, club):
    server = serve_host(club)
    with closing(HTTPConnection("127.0.0.1", httpx.URL(server.url).port, timeout=TIMEOUT)) as connection:
        headers = {"Authorization": f"Bearer {server.root_link.partition('=')[2]}"}
        connection.request(
            "POST", "/api/page/upload-campaign", None, headers | {"Content-Length": MAX_CAMPAIGN_UPLOAD_SIZE + 1}
        )
        assert connection.getresponse().status == 413


def test_revoked_host_link_is_replaced(serve_host, club):
    server = serve_host(club)
    with connect_to_link(server.root_link) as host:
        with connect_to_link(extract_link(server.url, host.post_form("revoke-host"))) as new_host:
            assert "reed bed" in new_host.get("table").text
        host.get_json("table", 401)


def test_gm_of_one_journal_serves_only_campaigns_that_they_started(serve_host, club):
    server = serve_host(club / "fen.db")
    links = server.read_links()
    with connect_to_link(links["gm"]) as gm, connect_to_link(links["seats"]["Mira"]) as mira:
        mira.post_form("start", 403, title="Mine", rules="freeform")
        gm.post_form("open-campaign", 422, name="reed bed")
        second_link = extract_link(server.url, gm.post_form("start", title="Salt Road", rules="freeform"))
    restarted = serve_host(club / "fen.db")
    assert list(restarted.read_links()["campaigns"]) == ["salt-road", "fen"]
    with connect_to_link(second_link.replace(server.url, restarted.url)) as second_gm:
        assert second_gm.get_json("status")["title"] == "Salt Road"
        assert 'href="campaigns"' not in second_gm.get("table").text
        second_gm.post_form("start", 404, title="Third", rules="freeform")


@requires_moving_open_files
def test_welcome_link_survives_restart_but_not_its_campaign(serve_host, tmp_path):
    path = tmp_path / "campaign.sqlite"
    first, second = serve_host(path), serve_host(path)
    token = first.root_link.partition("=")[2]
    with Client(second.url, token) as gm, Client(first.url, token) as gm_on_first_server:
        gm.post_form("start", title="Fen", rules="freeform")
        assert gm_on_first_server.get_json("status")["title"] == "Fen"
    path.rename(tmp_path / "finished.db")
    assert token not in serve_host(path).root_link


def test_locked_or_damaged_campaign_stalls_no_other(serve_host, club, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT", TIMEOUT)
    shutil.copy(club / "fen.db", club / "torn.db")
    server = serve_host(club)
    campaigns = server.read_links()["campaigns"]
    (club / "torn.db").write_bytes((club / "fen.db").read_bytes()[:5000])
    with ExitStack() as stack:
        fen, reed_bed, torn, host = (
            stack.enter_context(connect_to_link(link))
            for link in (*(campaign["gm"] for campaign in campaigns.values()), server.root_link)
        )
        fen.get_json("status")
        executor = stack.enter_context(ThreadPoolExecutor(50))
        with closing(sqlite3.connect(club / "fen.db")) as other_program:
            other_program.execute("BEGIN EXCLUSIVE")
            blocked = [executor.submit(fen.post_command, "roll d6") for _ in range(50)]
            wait_until(lambda: len(server.http_server.server_state.tasks) >= len(blocked))
            reed_bed.post_command("roll d6")
            torn.get_json("status", 503)
            wait_until(lambda: re.search('(?s)"fen" data-pending.*torn.db is damaged', host.get("table").text))
            assert not any(future.done() for future in blocked)
        assert len({future.result()["entry"] for future in blocked}) == 50
        shutil.copy(club / "fen.db", club / "torn.db")
        torn.get_json("status")


def test_idle_campaign_is_closed_and_freed_unless_feed_is_open(serve_host, club):
    server = serve_host(club, idle_timeout=0.05)
    pool, campaigns = server.host.pool, server.read_links()["campaigns"]
    with connect_to_link(campaigns["fen"]["gm"]) as gm, connect_to_link(campaigns["reed bed"]["gm"]) as other_gm:
        with gm.open_feed() as events:
            next(events)
            history = weakref.ref(server.list_open_campaigns()[0].watcher.history)
            gm.get("table")
            other_gm.get_json("status")
            wait_until(lambda: "reed bed" not in pool)
            assert "fen" in pool
        wait_until(lambda: gc.collect() >= 0 and history() is None)
        gm.post_command("roll d6")


def test_count_of_idle_campaigns_is_limited(serve_host, club):
    for index in range(MAX_IDLE_CAMPAIGNS):
        shutil.copy(club / "fen.db", club / f"copy-{index}.db")
    server = serve_host(club)
    with Client("", None) as anonymous_client:
        for path in club.iterdir():
            anonymous_client.get_json(f"{server.url}c/{path.stem}/api/status", 401)
    wait_until(lambda: len(server.list_open_campaigns()) == MAX_IDLE_CAMPAIGNS)


def test_servers_of_one_database_share_links_and_revocations(serve_host, postgres, tmp_path):
    url = postgres.create_database()
    first, second = (serve_host(url, environment={"XDG_STATE_HOME": str(tmp_path / name)}) for name in "ab")
    with connect_to_link(first.root_link.replace(first.url, second.url)) as host:
        gm_link = extract_link(first.url, host.post_form("start", title="Fen", rules="freeform"))
    with connect_to_link(gm_link) as gm:
        gm.post_command("add Mira")
        with (
            connect_to_link(
                first.read_links()["campaigns"]["fen"]["seats"]["Mira"].replace(first.url, second.url)
            ) as mira,
            mira.open_feed() as events,
        ):
            next(events)
            gm.post_form("revoke", principal=2)
            gm.post_command("note Only for those who still have a link")
            assert "revoked" in mira.post_command("roll d6", 401)["error"]
            assert list(events) == []
    assert not list(tmp_path.rglob("links/*"))


def test_key_file_moves_to_database_once(serve_host, postgres, club):
    file_token = serve_host(club / "fen.db").root_link.partition("=")[2]
    url = postgres.create_database()
    for name in ("fen", "fen-2"):
        open_registry(url).import_campaign(club / "fen.db", "fen.db", name)
    assert file_token in serve_host(url, "fen").root_link
    campaigns = serve_host(url).read_links()["campaigns"]
    assert file_token in campaigns["fen"]["gm"] and file_token not in campaigns["fen-2"]["gm"]


def test_read_only_role_serves_campaign_with_key_file(serve_host, postgres):
    create_party(url := postgres.create_database(), "fen")
    role = f"reader_{url[-8:]}"
    postgres.execute_sql(
        f"CREATE ROLE {role} LOGIN PASSWORD '{postgres.password}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC; "
        f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}",
        url,
    )
    server = serve_host(url.replace("//gm:", f"//{role}:"), "fen")
    with connect_to_link(server.root_link) as gm:
        assert gm.get_json("status")["title"] == "Fen" and server.host.token_manager.key_file


def test_commit_reaches_feed_without_polling(serve_host, postgres, monkeypatch):
    monkeypatch.setattr(history_watcher, "NOTIFIED_POLL_INTERVAL", 3600)
    create_party(url := postgres.create_database(), "fen")
    server = serve_host(url, "fen")
    watcher = server.host.get_root_campaign().watcher
    with connect_to_link(server.root_link) as gm, gm.open_feed() as events, Journal.open(url, "fen") as other_journal:
        next(events)
        wait_until(lambda: watcher.is_notified)
        for word in ("Rain", "Snow"):
            other_journal.run(f"note {word}")
            assert word in next(events)["data"]["text"]
        postgres.execute_sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'")
        other_journal.run("note Hail")
        assert "Hail" in next(events)["data"]["text"]


def test_links_outlast_idle_campaign_if_state_directory_is_unwritable(serve_host, club):
    server = serve_host(club, environment={"XDG_STATE_HOME": str(club / "fen.db")}, idle_timeout=0)
    with connect_to_link(server.read_links()["campaigns"]["fen"]["seats"]["Mira"]) as mira:
        mira.get_json("status")
        wait_until(lambda: "fen" not in server.host.pool)
        mira.get_json("status")


@requires_moving_open_files
def test_campaign_started_under_name_of_deleted_one_gets_valid_link(serve_host, club):
    server = serve_host(club)
    with connect_to_link(server.read_links()["campaigns"]["fen"]["gm"]) as old_gm:
        old_gm.get_json("status")
        (club / "fen.db").unlink()
        with connect_to_link(server.root_link) as host:
            link = extract_link(server.url, host.post_form("start", title="Fen", rules="freeform"))
        with connect_to_link(link) as new_gm:
            new_gm.post_command("roll d6")
        old_gm.get_json("status", 401)
