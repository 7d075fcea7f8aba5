"""The HTTP API, over real sockets on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from support.helpers import ROOT, RULESETS, compute_uncached_stats, read_example_script, requires_signals
from support.serving import PARTY, TOKEN_ENVIRONMENT, TOKENS, Client, run_serve_command
from support.waiting import TIMEOUT

from campaign_journal.cli.output import encode_json_chunks
from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.query_service import QueryService
from campaign_journal.server.rate_limits import MAX_GM_BODY_SIZE

SERVER_DOCS = (ROOT / "docs/server.md").read_text("utf-8")


def convert_to_cli_json(view):
    """Return `view` as the data that `--json` prints."""
    return json.loads("".join(encode_json_chunks(view)))


def test_typed_command_matches_equivalent_line(serve):
    gm = serve().gm
    line_receipt = gm.post_command("forage Mira --dice 3", dry_run=True)
    assert "perishables 0 → 2" in line_receipt["text"]
    for name_or_id in ("mi", 2):
        typed_receipt = gm.post_command(command={"verb": "forage", "who": [name_or_id], "dice": [3]}, dry_run=True)
        assert typed_receipt | {"preview": ""} == line_receipt | {"preview": ""}
    assert (
        gm.post_command(command={"verb": "forage", "who": ["Mira"], "dice": [["Mira", [3]]]}, user="bot")["entry"] == 4
    )
    assert gm.post_command(command={"verb": "amend", "entry": 4, "dice": [2]})["changed"] == [4]
    assert gm.get_json("sheet", names="Mira")["characters"][0]["perishables"] == 1
    assert [record["by"] for record in gm.get_json("audit")["entries"][3:]] == ["bot", "gm"]


def test_dry_run_or_expect_writes_nothing(serve):
    server = serve()
    assert server.gm.post_command("rest", dry_run=True)["dry_run"]
    assert server.gm.post_command("rest --dry-run", dry_run=False)["dry_run"]
    assert server.gm.post_command(command={"verb": "insert", "entry": 3, "line": "note Hush --dry-run"})["dry_run"]
    assert server.gm.post_command("expect Mira str=9")["holds"]
    assert server.journal.head == 3


def test_confirmed_preview_keeps_dice_unless_stale(serve):
    server = serve()
    stale, previewed = (server.gm.post_command("roll 10d100", dry_run=True) for _ in range(2))
    assert (
        server.gm.post_command("roll 10d100", confirm=previewed["preview"])["dice"]
        == previewed["dice"]
        != stale["dice"]
    )
    server.gm.post_command("roll 10d100", 409, confirm=stale["preview"])
    assert server.journal.head == 4


def test_retry_with_same_id_appends_once(serve):
    server = serve()
    first, retry = (server.gm.post_command("roll 10d100", id="message-7") for _ in range(2))
    assert (first["repeated"], retry["repeated"], server.journal.head) == (False, True, 4)
    assert retry["dice"] == first["dice"]


def test_refusal_message_matches_library(serve):
    server = serve(f"{PARTY}adjust Mira coins+5\ngive Mira Tor coins=5")
    for line, status_code in {
        "forage Nobody": 422,
        "expect Mira str=1": 422,
        "new Again --rules murdham": 422,
        "short-rest": 422,
        "undo 4": 409,
        "rest --bogus": 400,
        "": 400,
        "export -o stolen.jsonl": 400,
        "replay other.journal": 400,
        "backup copy.db": 400,
    }.items():
        with pytest.raises(JournalError) as refusal:
            server.journal.run(line)
        assert server.gm.post_command(line, status_code) == {"error": str(refusal.value)}
    assert server.journal.head == 5


def test_malformed_request_error_names_cause(serve):
    gm = serve().gm
    assert "Send either" in gm.post_command(expected_status=400)["error"]
    assert "Send either" in gm.post_command("rest", 400, command={"verb": "rest"})["error"]
    assert "dryrun" in gm.post_command("rest", 400, dryrun=True)["error"]
    assert "'forage'" in gm.post_command(expected_status=400, command={"verb": "backup"})["error"]
    assert "roll.formula" in gm.post_command(expected_status=400, command={"verb": "roll"})["error"]
    assert "limit" in gm.get_json("log", 400, limit=0)["error"]
    assert "needs an entry" in gm.get_json("sheet", 400, as_recorded=True)["error"]
    for body in (b"{", b"\xff", b"[" * 100_000, rb'{"line": "note \ud800"}', rb'{"\ud800": 1}'):
        response = gm.post("commands", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422) and response.json()["error"]
    assert "Content-Type" in gm.post("commands", data={"line": "rest"}).json()["error"]


def test_body_limit_admits_longest_note(serve):
    gm = serve().gm
    longest_body = json.dumps({"line": "note " + "🔔" * 100_000})
    assert gm.post("commands", content=longest_body, headers={"Content-Type": "application/json"}).status_code == 200
    gm.post_command("x" * MAX_GM_BODY_SIZE, 413)
    assert gm.post("commands", content=iter([b" " * MAX_GM_BODY_SIZE, b"{}"])).status_code == 413


def test_api_without_valid_token_returns_401(serve):
    server = serve()
    paths = [*server.gm.get_json("openapi.json")["paths"], "/api/openapi.json", "/api/table", "/api/page/links"]
    assert len(paths) >= 12
    for path in paths:
        for header in ("", "Bearer", "Bearer wrong", TOKENS.gm, f"Basic {TOKENS.gm}", f"Bearer {TOKENS.gm[:-1]}"):
            response = server.anonymous.request(
                "POST" if path == "/api/commands" else "GET",
                f"{server.url}{path[1:]}?token={TOKENS.gm}",
                headers={"Authorization": header},
            )
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "Fen" not in server.anonymous.get(server.url).text
    assert server.anonymous.get(f"{server.url}docs").status_code == 404


def test_spectator_token_is_denied_gm_requests(serve):
    server = serve()
    server.player.post_command("rest", 403)
    server.player.post_command("undo", 403, dry_run=True)
    server.player.get_json("audit", 403)
    server.player.post_form("form", 403, _verb="amend", entry=2)
    server.player.get_json("recap", 403, gm=True)
    assert server.player.get_json("sheet", 403, at=2) == server.player.get_json("sheet", 403, at=999)


def test_cors_preflight_allows_any_origin_without_credentials(serve):
    preflight_headers = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    response_headers = (
        serve().anonymous.options("commands", headers={"Origin": "http://127.0.0.1:30000", **preflight_headers}).headers
    )
    assert response_headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Credentials" not in response_headers


@pytest.mark.parametrize("rules", RULESETS)
def test_query_responses_match_library_results(serve, rules):
    server = serve(read_example_script(rules))
    gm, journal = server.gm, server.journal
    name = journal.sheet()["characters"][0]["name"]
    assert gm.get_json("sheet") == journal.sheet()
    assert gm.get_json("sheet", names=name, at=9, as_recorded=True) == journal.sheet(name, at=9, as_recorded=True)
    assert gm.get_json("status") == journal.status()
    assert gm.get_json("stats", session=1) == journal.stats(1)
    assert gm.get_json("log", who=name) == convert_to_cli_json({"entries": journal.log(who=name), "next": None})
    assert gm.get_json("audit", session="all") == convert_to_cli_json({"entries": journal.audit("all"), "next": None})
    assert gm.get_json("why", name=name, field="away") == convert_to_cli_json(
        journal.why(name, "away") | {"next": None}
    )
    assert gm.get_json("recap", gm=True, session=1) == {"format": "md", "parts": journal.recap(1, gm=True)}
    command = gm.get_json("openapi.json")["components"]["schemas"]["CommandRequest"]["properties"]["command"]
    assert command["anyOf"][0]["discriminator"]["mapping"].keys() == journal.ruleset.commands.keys()


def test_query_includes_write_by_another_process(serve):
    server = serve()
    with Journal.open(server.journal.store.path) as other_journal:
        for coins in range(1, 4):
            other_journal.run("adjust Mira coins+1")
            assert server.player.get_json("sheet")["characters"][0]["coins"] == coins


def test_spectator_cursor_resumes_without_rereading(serve, monkeypatch):
    server = serve(read_example_script("murdham"))
    cursor = server.player.get_json("log", session="all", limit=4)["next"]
    monkeypatch.setattr(QueryService, "walk_session", None)
    assert len(server.player.get_json("log", session="all", limit=4, cursor=cursor)["entries"]) == 4


def test_pages_concatenate_to_full_result(serve, monkeypatch):
    server = serve(read_example_script("murdham"))
    walk_calls, walk = [], QueryService.walk_session
    monkeypatch.setattr(QueryService, "walk_session", lambda *args: walk_calls.append(args) or walk(*args))
    for path, field, query in (
        ("log", "entries", {"session": "all"}),
        ("audit", "entries", {"session": "all"}),
        ("why", "changes", {"name": "Mira", "field": "perishables"}),
    ):
        pages = [server.gm.get_json(path, limit=4, **query)]
        while cursor := pages[-1]["next"]:
            pages.append(server.gm.get_json(path, limit=4, cursor=cursor, **query))
        assert len(pages) > 1
        assert [item for page in pages for item in page[field]] == server.gm.get_json(path, **query)[field]
    assert len(walk_calls) == 2  # The log is read once for all pages, and once without pagination.


def test_gm_cursor_discloses_nothing_to_spectator(serve):
    server = serve(read_example_script("murdham"))
    cursor = server.gm.get_json("log", session="all", limit=5)["next"]
    spectator_entries = server.player.get_json("log", session="all", limit=10, cursor=cursor)["entries"]
    assert spectator_entries == server.player.get_json("log", session="all")["entries"][5:15]
    for _ in range(2):
        page = server.gm.get_json("log", session="all", limit=2, cursor=cursor)
        assert [entry["entry"] for entry in page["entries"]] == [6, 7]


def test_cached_stats_match_recount_after_corrections(serve):
    server = serve(f"{PARTY}roll d4 --secret\nroll d6 --by Tor\nforage Mira --dice 3" + "\nroll d8" * 3)
    for line in (
        *("roll d10", "undo", "amend 8 --dice 1", "amend 9 --dice 1", "amend 6 --dice 2", "undo 5", "rename Tor Thor"),
        *("reveal 4", "roll d12", "undo 17", "redo", "insert 4 -- roll d20 --by Mira", "session", "roll d100"),
    ):
        server.journal.run(line)
        assert server.gm.get_json("stats") == compute_uncached_stats(server.journal)
        assert server.player.get_json("stats") == compute_uncached_stats(server.journal.players_view())
    assert server.player.get_json("stats", who="mi") == server.journal.stats(who="Mira")


def test_storage_error_cause_is_shown_only_to_gm(serve):
    server = serve()
    server.journal.close()
    assert "campaign.db" in server.gm.post_command("rest", 503)["error"]
    assert "campaign.db" in server.gm.get_json("sheet", 503)["error"]
    assert "campaign.db" not in server.player.get_json("log", 503)["error"]


@requires_signals
def test_serve_with_open_feed_exits_silently_on_sigterm(shell):
    shell.play(PARTY)
    with run_serve_command(shell, env={"CAMPAIGN_PLAYER_TOKEN": TOKENS.player}) as (process, links):
        assert links["url"].startswith("http://127.0.0.1:")
        assert links["players"] == f"{links['url']}#token=$CAMPAIGN_PLAYER_TOKEN"
        with Client(links["url"], links["gm"].partition("#token=")[2]) as gm, gm.open_feed() as events:
            assert next(events)["event"] == "ready"
            gm.post_command("rest")
            gm.get_json("status", token=TOKENS.player)
            process.send_signal(signal.SIGTERM)
            assert process.communicate(timeout=TIMEOUT) == ("", "")
    assert process.returncode == 0
    assert [path.name for path in shell.directory.iterdir()] == ["campaign.db"]


def test_serve_reports_port_in_use(shell):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        assert "in use" in shell("serve", "--port", occupied_socket.getsockname()[1], code=2)


def test_serve_without_extra_prints_install_hint(shell):
    script_without_fastapi = "import sys; sys.modules['fastapi'] = None; from campaign_journal.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script_without_fastapi, "serve"], cwd=shell.directory, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert 'pip install ".[server]"' in result.stderr
    assert 'pipx install --force ".[server]"' in result.stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="there is no curl on PATH")
def test_documented_curl_requests_succeed(serve):
    server = serve()
    script = "".join(re.findall(r"```sh\n(curl .*?)```", SERVER_DOCS, re.DOTALL))
    script = re.sub(r"curl http://[^/]+/", f"curl -w '\\\\n' {server.url}", script)
    typed_receipt = server.gm.post_command(
        command=json.loads(re.search(r'`(\{"verb".*?)`', SERVER_DOCS)[1]), dry_run=True
    )
    result = subprocess.run(["sh", "-ec", script], env=TOKEN_ENVIRONMENT, capture_output=True)
    receipt, sheet = map(json.loads, result.stdout.splitlines())
    assert (receipt["lines"], sheet) == (typed_receipt["lines"], server.journal.sheet("Mira"))


def test_documented_bot_reacts_to_public_roll(serve):
    server = serve()
    source = re.search(r"```python\n(.*?)```", SERVER_DOCS, re.DOTALL)[1]
    assert len(source.splitlines()) <= 20
    env = os.environ | TOKEN_ENVIRONMENT | {"CAMPAIGN_URL": server.url, "no_proxy": "*"}
    with subprocess.Popen(
        [sys.executable, "-uXutf8", "-c", source], env=env, stdout=subprocess.PIPE, encoding="utf-8"
    ) as bot:
        try:
            assert bot.stdout.readline() == "Listening.\n"
            for line in ("roll d20 --secret --dice 20", "roll d20 --by Tor --dice 19", "roll d20 --by Mira --dice 20"):
                server.gm.post_command(line)
            assert any("coins 0 → 1" in line for line in bot.stdout)
        finally:
            bot.kill()
    assert server.journal.head == 7
