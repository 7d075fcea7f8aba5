"""The event feed, and the absence of secrets from everything that the server sends to players."""

import re
from datetime import UTC, datetime
from itertools import dropwhile, islice, takewhile

import pytest
from support.helpers import RULESETS, read_example_script
from support.serving import PARTY

from campaign_journal.journals import Journal


def read_events_until(events, word):
    """Return the `events` before the first whose text contains `word`."""
    return list(takewhile(lambda event: word not in event["data"].get("text", ""), events))


def test_gm_feed_streams_receipts_from_every_process(serve):
    server = serve()
    with server.gm.open_feed() as events, Journal.open(server.journal.store.path) as other_journal:
        assert next(events) == {"id": "3", "event": "ready", "data": {}}
        receipt = server.gm.post_command("note --secret The reeve lies.")
        assert next(events) == {"id": "4", "event": "entry", "data": receipt}
        receipt = other_journal.run("undo 4")
        assert next(events) == {"id": "5", "event": "correction", "data": receipt.to_json()}


def test_feed_resumes_on_another_server_exactly_once(serve):
    server = serve()
    second_server = serve(journal=Journal.open(server.journal.store.path))
    for role in ("gm", "player"):
        with getattr(server, role).open_feed() as events:
            last_id = next(events)["id"]
        server.journal.play([line for n in range(60) for line in (f"note Word {n}", "roll d6 --secret")])
        server.journal.run("note End")
        received = []
        for client in (getattr(server, role), getattr(second_server, role)):
            with client.open_feed(last_id) as events:
                assert next(events)["event"] == "ready"
                received += read_events_until(events, "End") if received else islice(events, 7)
                last_id = received[-1]["id"]
        words = re.findall(r"Word (\d+)", " ".join(event["data"]["text"] for event in received))
        assert words == [str(n) for n in range(60)]
        assert len(received) == (120 if role == "gm" else 60)


def test_unknown_event_id_resets_feed(serve):
    server = serve()
    for client, last_id in ((server.gm, "4"), (server.gm, "-1"), (server.player, "2"), (server.player, "0" * 40)):
        with client.open_feed(last_id) as events:
            assert next(events)["event"] == "reset"


def test_player_feed_reports_corrections_without_secrets(serve):
    server = serve(f"{PARTY}forage Mira --dice 3\nnote --secret The reeve lies.")
    with server.player.open_feed() as events:
        next(events)
        lines = ('amend 4 --dice 2 --why "misread die"', "reveal 5", "undo 7")
        amended, revealed, hidden = (server.gm.post_command(line) and next(events) for line in lines)
    assert [event["event"] for event in (amended, revealed, hidden)] == ["correction", "reveal", "correction"]
    assert amended["data"]["net"]["changes"] == [{"name": "Mira", "field": "perishables", "before": 2, "after": 1}]
    assert "misread" not in str(amended)
    assert "The reeve lies." in revealed["data"]["text"]
    [outcome] = hidden["data"]["outcomes"]
    assert outcome == {"was": None, "now": None, "withdrawn": "note"}
    assert "was: Mira" in amended["data"]["text"]


@pytest.mark.parametrize(
    ("script", "withdrawal"),
    [
        ("note Ghost", "amend 4 -- note --secret Ghost"),
        ("note Ghost", "amend 4 -- note Bells"),
        ("roll d6 --for Ghost", "undo 4"),
        ("note --secret Ghost\nreveal 4", "undo 5"),
        ("adjust Mira gear+Ghost\nforage Mira --dice 3\namend 5 --dice 2", "undo 4"),
        ("go Ghost --wild\nforage Mira --dice 3\namend 5 --dice 2", "amend 4 -- go Fen --wild"),
        ("rename Tor Ghost\nadjust Ghost coins+1\namend 5 -- adjust Ghost coins+2", "undo 4"),
        ("insert 3 -- add Ghost str=1 agi=1 wit=1", "undo 4"),
    ],
)
def test_withdrawn_text_is_never_resent(serve, script, withdrawal):
    server = serve()
    with server.player.open_feed() as events:
        initial_id = next(events)["id"]
    server.journal.play(script)
    cursor = server.player.get_json("log", limit=1)["next"]
    assert "Ghost" in str(server.player.get_json("log"))
    with server.player.open_feed() as live:
        next(live)
        server.journal.play([withdrawal, "note End"])
        with server.player.open_feed(initial_id) as resumed:
            for received in (read_events_until(live, "End"), read_events_until(resumed, "End")):
                assert "correction" in [event["event"] for event in received]
                assert "Ghost" not in str(received)
    assert "Ghost" not in str(server.player.get_json("log", cursor=cursor)) + server.player.get("table").text


def test_idle_feed_sends_heartbeat(serve, monkeypatch):
    monkeypatch.setattr("fastapi.routing._PING_INTERVAL", 0.01)  # FastAPI has no public setting for its 15 s.
    with serve().player.open_feed() as events:
        event_types = dropwhile(lambda event_type: event_type == "heartbeat", (event["event"] for event in events))
        assert list(islice(event_types, 2)) == ["ready", "heartbeat"]


def test_resumed_feed_chunking_does_not_disclose_secrets(serve):
    server = serve()
    with server.player.open_feed() as events:
        last_id = next(events)["id"]
    server.journal.play("note One\nnote --secret Hush\nnote Two\nnote Three\nnote End")
    with server.player.stream("GET", "events", headers={"Last-Event-ID": last_id}) as response:
        chunks = list(takewhile(lambda chunk: b"End" not in chunk, response.iter_raw()))
    assert [chunk.count(b"event: ") for chunk in chunks] == [1, 1, 1, 1]


def write_secret_entries(journal):
    """Write one of each kind of entry that players must not be able to detect."""
    n = journal.run('roll 3d20 --secret --speaker Spy --why "hidden" --as plotter').entry
    journal.run(f"amend {n} --dice 20,20,20")
    journal.run(f"insert {n} -- note --secret hidden")
    journal.play("quest --secret Spy hidden\ntopic --secret Lair hidden\nnote --secret hidden\nundo\nredo\nundo")


def collect_player_responses(server):
    """Return the responses of `server` to a spectator's and a seat's reads, without their random parts."""
    player, responses = server.player, []
    name = server.journal.sheet()["characters"][0]["name"]
    for path, query in (
        *((path, {}) for path in ("sheet", "status", "stats", "log", "table", "openapi.json", "page/session")),
        *(("recap", {"format": format, "session": "all"}) for format in ("md", "html", "discord", "text")),
        *(
            ("log", {"session": "all", **parameters})
            for parameters in ({"limit": 9}, {"who": "Spy"}, {"grep": "hidden"}, {"verb": "reveal"})
        ),
        ("stats", {"who": "Spy"}),
        *(
            (prefix + path, query)
            for prefix in ("", "page/")
            for path, query in (("topics", {}), ("about", {"name": "Spy"}), ("search", {"words": "hidden"}))
        ),
        ("page/quests", {}),
        *(("why", {"name": name, "field": field}) for field in server.journal.sheet()["characters"][0]),
    ):
        response = player.get(path, params=query)
        headers = {name: value for name, value in response.headers.items() if name != "date"}
        responses.append((path, response.status_code, headers, re.sub(r'("next":"\d+\.)\w+', r"\1", response.text)))
    seat = server.create_seat_client(name)
    return [
        *responses,
        seat.get("table").text,
        seat.post_form("form", _verb="roll"),
        seat.post_form("complete", line=""),
    ]


@pytest.mark.parametrize("rules", RULESETS)
def test_player_responses_are_independent_of_secrets(serve, rules):
    public_lines = [
        line for line in read_example_script(rules).splitlines() if line and not re.search("^#|^reveal|--secret", line)
    ]
    public_lines += [f"note Filler {n}" for n in range(60)]  # More entries than the page's log displays.
    observations = []
    for has_secrets in (False, True):
        # The key of a notice hashes its time, so both journals have the same clock.
        server, statuses = serve(public_lines[0], now=lambda: datetime(2027, 1, 2, tzinfo=UTC)), []
        with server.player.open_feed() as events:
            received = [next(events)]
            for index, line in enumerate(public_lines[1:]):
                if has_secrets and index % 9 == 0:
                    write_secret_entries(server.journal)
                reason = "" if "--why" in line or not has_secrets else " --why hidden"
                n = server.journal.run(line + reason, user="plotter" if has_secrets else "gm").entry
                statuses.append(server.player.get("status" if index % 9 else "table").text)
                if n:  # A feed that lagged behind would omit what a later correction withdraws.
                    received.append(next(events))
            server.journal.run(f"amend {n} -- note Mended")
            if has_secrets:
                server.journal.run(f'amend {n} -- note Mended --why "only the reason changes"')
            server.journal.run("note The last word")
            if has_secrets:
                write_secret_entries(server.journal)
            received += read_events_until(events, "The last word")
        ids = [event.pop("id") for event in received]
        assert len(set(ids)) == len(ids) > 60
        observations.append((received, statuses, [len(id) for id in ids], collect_player_responses(server)))
    assert observations[0] == observations[1]
    assert "plotter" not in str(observations[1])
