"""A token authenticates only as the character that it was issued for."""

import json
import sqlite3
from base64 import urlsafe_b64encode
from contextlib import closing
from hashlib import blake2b

import pytest
from support.serving import PARTY, Client, run_serve_command

from campaign_journal.journals import Journal, restore

LEGACY_KEY = "ab" * 32


def create_legacy_client(server, character_id):
    """Return a client with the seat token that release 0.2.0 derived from `LEGACY_KEY`."""
    signature = blake2b(f"{LEGACY_KEY} {character_id} 0".encode(), digest_size=18).digest()
    return Client(server.url, f"seat.{urlsafe_b64encode(signature).decode()}")


def restart_with_legacy_key(server):
    server.stop()
    server.links.key_file.write_text(f"{LEGACY_KEY}\n", "ascii")
    server.start()


@pytest.mark.parametrize("correction", ["amend 3 -- add Ash str=9 agi=7 wit=8", "undo 3"])
def test_seat_token_is_denied_while_its_add_is_corrected_away(serve, correction):
    server = serve()
    tor = server.create_seat_client("Tor")
    tor.get_json("status")
    server.journal.run(correction)
    assert "no longer in the story" in tor.post_command("roll d6", 401)["error"]
    server.journal.run("undo 4")
    assert "Tor" in tor.post_command("roll d6")["text"]


@pytest.mark.parametrize("line", ["amend 3 -- add Tor str=3 agi=8 wit=5", "rename Tor Thor", "insert 3 -- note Rain"])
def test_seat_token_survives_change_to_same_character(serve, line):
    server = serve()
    tor = server.create_seat_client("Tor")
    server.journal.run(line)
    assert server.journal.load_history().state.characters[3].name in tor.post_command("roll d6")["text"]


def test_seat_feed_ends_when_id_passes_to_another_character(serve):
    server = serve()
    with server.create_seat_client("Tor").open_feed() as events:
        next(events)
        server.journal.run("amend 3 -- add Ash str=9 agi=7 wit=8")
        assert list(events) == []


@pytest.mark.parametrize("new_name", ["Ash", "Guest"])
def test_seat_token_is_denied_for_character_added_after_restore(shell, new_name):
    shell.play("new Fen --rules freeform")
    shell("backup", "backup.db")
    shell.play("add Guest hp=5")
    with (
        run_serve_command(shell) as (_, links),
        Client(links["url"], links["seats"]["Guest"].partition("=")[2]) as guest,
    ):
        guest.post_command("roll d6")
        shell("restore", "backup.db")
        shell.play(f"add {new_name} hp=9")
        guest.post_command(f"adjust {new_name} hp=0", 401)


def test_legacy_token_stays_bound_to_its_character(serve):
    server = serve()
    restart_with_legacy_key(server)
    with create_legacy_client(server, 3) as tor:
        assert "Tor" in tor.post_command("roll d6")["text"]
        server.journal.run("amend 3 -- add Ash str=9 agi=7 wit=8")
        server.stop()
        server.start()
        tor.get_json("status", 401)


def test_legacy_token_is_denied_if_its_add_was_amended_before_upgrade(serve):
    server = serve(f"{PARTY}amend 3 -- add Ash str=9 agi=7 wit=8")
    restart_with_legacy_key(server)
    with create_legacy_client(server, 2) as mira, create_legacy_client(server, 3) as tor:
        mira.get_json("status")
        tor.get_json("status", 401)


def test_legacy_token_is_denied_for_character_added_since_upgrade(serve, tmp_path):
    path = tmp_path / "campaign.db"
    with Journal.draft(path, "murdham") as draft:
        draft.play(PARTY)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version=2")
    journal = Journal.open(path)
    journal.run("add Ash str=9 agi=7 wit=8")
    server = serve(journal=journal)
    restart_with_legacy_key(server)
    with create_legacy_client(server, 3) as tor, create_legacy_client(server, 4) as removed_guest:
        tor.get_json("status")
        removed_guest.get_json("status", 401)


@pytest.mark.parametrize(("new_name", "expected_status"), [("Ash", 401), ("Guest", 200)])
def test_legacy_token_is_denied_if_restore_gave_its_id_to_another_name(serve, tmp_path, new_name, expected_status):
    path = tmp_path / "campaign.db"
    with Journal.create(path, "Fen", "freeform") as journal:
        journal.run("add Mira")
        journal.backup(tmp_path / "backup.db")
        journal.run("add Guest")
    restore(tmp_path / "backup.db", path)
    (tmp_path / "campaign.replaced-damaged.db").write_text("not a journal")
    server = serve(journal=Journal.open(path))
    server.journal.run(f"add {new_name}")
    restart_with_legacy_key(server)
    with create_legacy_client(server, 2) as mira, create_legacy_client(server, 3) as guest:
        mira.get_json("status")
        guest.get_json("status", expected_status)


def test_deleting_key_file_revokes_links_of_running_server(serve):
    server = serve(tokens={})
    mira = server.create_seat_client("Mira")
    server.links.key_file.unlink()
    for client in (mira, server.gm, server.player):
        client.get_json("status", 401)
    server.create_seat_client("Mira").get_json("status")


def test_serve_prints_new_gm_link_after_revocation(shell):
    shell.play("new Fen --rules freeform")
    with run_serve_command(shell) as (process, links), Client(links["url"], links["gm"].partition("=")[2]) as gm:
        gm.post_form("revoke", principal="gm")
        with Client(links["url"], json.loads(process.stdout.readline())["gm"].partition("=")[2]) as new_gm:
            new_gm.get_json("audit")


def test_seat_command_with_confirm_writes_nothing(serve):
    server = serve()
    server.create_seat_client("Mira").post_command("roll d6", 400, confirm="anything")
    assert server.journal.head == 3
