"""What each link permits, and how it persists and is revoked."""

import json
import re
import stat
from contextlib import ExitStack

import pytest
from support.helpers import requires_permission_bits
from support.serving import PARTY, TOKENS, Client, run_serve_command

from campaign_journal.journals import Journal, JournalError
from campaign_journal.server.history_watcher import HistoryWatcher
from campaign_journal.server.tokens import TokenManager


def extract_token(link):
    return link.partition("#token=")[2]


def test_seat_token_is_limited_to_its_character(serve):
    server = serve(f"{PARTY}note --secret The reeve lies.")
    mira = server.create_seat_client("Mira")
    receipt = mira.post_command("forage --dice 3", id="1")
    assert receipt["entry"] is None and "perishables 0 → 2" in receipt["text"]
    assert not server.create_seat_client("Tor").post_command(command={"verb": "roll", "formula": "d6"}, id="1")[
        "repeated"
    ]
    for line in ("forage Tor", "undo 4 --dry-run", "reveal 4", "roll d20 --dry-run"):
        assert "reeve" not in mira.post_command(line, 403)["error"]
    for path in ("audit", "page/links"):
        mira.get_json(path, 403)
    mira.post_form("revoke", 403, principal="gm")
    assert mira.get_json("log") == server.player.get_json("log")
    assert server.journal.head == 6


def test_links_survive_restart_and_rename(serve, tmp_path):
    server = serve(tokens={})
    links = [server.get_link(name) for name in ("gm", "players", "Mira", "Tor")]
    server.stop()
    server.journal.run("rename Mira Myra")
    server.start()
    assert [server.get_link(name) for name in ("gm", "players", "Myra", "Tor")] == links
    assert len({*links, serve("new Other --rules freeform", tokens={}).get_link("gm").partition("#")[2]}) == 5


def test_backup_and_export_contain_no_key_or_token(serve, tmp_path):
    server = serve(tokens={})
    links = [server.get_link(name) for name in ("gm", "players", "Mira", "Tor")]
    server.journal.backup(tmp_path / "backup.db")
    shared_bytes = (tmp_path / "backup.db").read_bytes() + "".join(server.journal.export("jsonl")).encode()
    for secret in (server.links.key_file.read_text("ascii").strip(), *map(extract_token, links)):
        assert secret.encode() not in shared_bytes


@requires_permission_bits
def test_key_file_is_readable_only_by_owner(serve):
    assert stat.S_IMODE(serve().links.key_file.stat().st_mode) == 0o600


def test_unwritable_state_directory_still_allows_revocation(serve, tmp_path):
    (tmp_path / "file").touch()
    server = serve(tokens={"XDG_STATE_HOME": str(tmp_path / "file")})
    mira = server.create_seat_client("Mira")
    assert server.links.key_file is None and mira.get_json("status")
    server.links.revoke_token(2)
    assert "revoked" in mira.get_json("status", 401)["error"]


def test_revocation_disconnects_only_that_link_on_every_server(serve):
    server = serve()
    second_server = serve(journal=Journal.open(server.journal.store.path))
    mira, tor = second_server.create_seat_client("Mira"), second_server.create_seat_client("Tor")
    with mira.open_feed() as events, ExitStack() as stack:
        socket = second_server.open_live_socket(stack, "Mira")
        assert next(events)["event"] == "ready" and "Fen" in socket.recv()
        server.gm.post_form("revoke", principal=2)
        server.gm.post_command("note Afterwards")
        assert "Afterwards" not in "".join(socket)
        assert list(events) == []
    assert "revoked" in mira.get_json("status", 401)["error"]
    assert tor.get_json("status") == second_server.create_seat_client("Mira").get_json("status")
    assert "CAMPAIGN_PLAYER_TOKEN" in server.gm.post_form("revoke", 422, principal="players")


def test_revocation_during_rendering_stops_feed_and_socket(serve, monkeypatch):
    server, compute_cached = serve(), HistoryWatcher.compute_cached

    async def revoke_and_compute(watcher, *args):
        if watcher.history.head > head:
            server.links.revoke_token(2)
        return await compute_cached(watcher, *args)

    head = server.journal.head
    monkeypatch.setattr(HistoryWatcher, "compute_cached", revoke_and_compute)
    with server.create_seat_client("Mira").open_feed() as events:
        next(events)
        server.journal.run("note Afterwards")
        assert list(events) == []
    head = server.journal.head
    with ExitStack() as stack:
        socket = server.open_live_socket(stack, "Mira")
        socket.recv()
        server.journal.run("note Later")
        assert "Later" not in "".join(socket)


def test_invalid_token_error_names_cause(serve):
    server = serve(tokens={})
    gm, mira, other = (
        server.get_link("gm"),
        server.get_link("Mira"),
        serve("new Other --rules freeform", tokens={}).get_link("gm"),
    )
    for link, pattern in (
        (mira[:-3], "cut off.*Ask the GM"),
        (gm[:-3], "cut off.*campaign serve"),
        (other, "not one of"),
    ):
        with Client(server.url, extract_token(link)) as client:
            error = client.get_json("table", 401)["error"]
        assert re.search(pattern, error) and ("Ask the GM" in error) == link.startswith(mira[:-3])


def test_welcome_form_creates_campaign_with_same_gm_token(shell):
    with run_serve_command(shell) as (_, first), Client(first["url"], extract_token(first["gm"])) as gm:
        assert first["seats"] == {} and "murdham" in gm.get("table").text
        with Client(first["url"], extract_token(first["players"])) as player:
            player.post_form("start", 403, title="Mine", rules="freeform")
        assert "no campaign yet" in gm.get_json("status", 422)["error"]
        gm.post_form("start", 422, title="Fen", rules="chess")
        gm.post_form("start", title="Fen", rules="freeform")
        gm.post_command("add Mira")
    with run_serve_command(shell) as (_, second), Client(second["url"], extract_token(second["seats"]["Mira"])) as mira:
        assert extract_token(second["gm"]) == extract_token(first["gm"])
        assert "Mira" in json.dumps(mira.post_command("roll d6"))


def test_weak_token_error_omits_token():
    for gm, player in (("hunter2", TOKENS.player), (TOKENS.gm, "a token with spaces in"), (TOKENS.gm, TOKENS.gm)):
        with pytest.raises(JournalError, match="CAMPAIGN_") as refusal:
            TokenManager({"CAMPAIGN_GM_TOKEN": gm, "CAMPAIGN_PLAYER_TOKEN": player})
        assert gm not in str(refusal.value) and player not in str(refusal.value)
