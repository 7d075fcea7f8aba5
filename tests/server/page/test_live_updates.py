"""The page stays current or reports that it is stale: on a bad network, in many tabs, via nginx and on PostgreSQL."""

import re
from contextlib import closing

from support.helpers import ROOT
from support.pages import (
    record_requests,
    submit_line,
    wait_until_idle,
)
from support.proxies import UnreliableProxy, run_nginx
from support.serving import PARTY, PARTY_5E, Client
from support.waiting import wait_until

from campaign_journal.journals import Journal


def open_live_page(open_page, url):
    """Return a page at `url` that has a fake clock, once its WebSocket has received a message."""
    page, messages = open_page("about:blank", has_fake_clock=True), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda message: messages.append(message)))
    page.goto(url)
    wait_until(lambda: page.evaluate("true") and messages)
    wait_until_idle(page)
    return page


def advance_clock_until(page, predicate):
    wait_until(lambda: predicate() or page.clock.run_for(500))


def read_documented_nginx_location(server):
    documented = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text("utf-8"), re.DOTALL)[1]
    return documented.replace("http://127.0.0.1:8020/", server.url)


def test_page_recovers_from_stalled_connection(serve, open_page, expect):
    server = serve()
    with closing(UnreliableProxy(server.port)) as proxy:
        page = open_live_page(open_page, server.get_link("Mira").replace(server.url, proxy.url))
        proxy.drop_connections(stay_down=True)
        server.journal.run("note Meanwhile")
        request_urls = record_requests(page)
        advance_clock_until(page, lambda: f"{proxy.url}api/table" in request_urls)  # This request gets no response.
        advance_clock_until(page, page.locator("#notice", has_text="Not live").is_visible)
        proxy.is_up = True
        page.clock.resume()
        page.clock.fast_forward(3_000)
        expect(page.locator("#log")).to_contain_text("Meanwhile")
        expect(page.locator("#notice")).to_be_hidden()


def test_visibility_change_reconnects_without_timers(serve, open_page, expect):
    server = serve()
    with closing(UnreliableProxy(server.port)) as proxy:
        page = open_live_page(open_page, server.get_link("Mira").replace(server.url, proxy.url))
        proxy.drop_connections()
        server.journal.run("note Meanwhile")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
        expect(page.locator("#log")).to_contain_text("Meanwhile")


def test_seven_tabs_reconnect_after_restart_until_revoked(serve, open_page, expect):
    server = serve()
    tabs = [open_page(server.get_link("Mira"))]
    expect(tabs[0].locator("h1")).to_have_text("Fen")
    for _ in range(6):
        tabs.append(tabs[0].context.new_page())
        tabs[-1].goto(server.url)
    server.stop()
    expect(tabs[0].locator("#notice")).to_contain_text("Not live")
    server.start()
    submit_line(tabs[-1], "note Bells")
    for tab in tabs:
        expect(tab.locator("#log")).to_contain_text("Bells")
    server.gm.post_form("revoke", principal=2)
    expect(tabs[0].locator("#notice")).to_contain_text("revoked")


def test_page_updates_through_nginx(serve, open_page, expect, tmp_path):
    server = serve()
    locations = read_documented_nginx_location(server) + f"location /bare/ {{ proxy_pass {server.url}; }}"
    with run_nginx(tmp_path, locations) as url:
        page = open_page("about:blank")
        for prefix in ("bare/", "campaign/"):
            with page.expect_websocket(lambda socket, prefix=prefix: prefix in socket.url) as socket_info:
                page.goto(server.get_link("Mira").replace(server.url, url + prefix))
            with Client(url + prefix, server.links.get_token("players")) as bot, bot.open_feed() as events:
                next(events)
                server.journal.run(f"note Through {prefix}")
                assert prefix in next(events)["data"]["text"]
            expect(page.locator("#log")).to_contain_text(f"Through {prefix}")
        assert not socket_info.value.is_closed()


def test_campaigns_behind_tls_proxy_keep_separate_links(serve, open_page, expect, tmp_path):
    servers = {"fen": serve(), "salt": serve(PARTY_5E)}
    locations = "".join(
        read_documented_nginx_location(server).replace("/campaign/", f"/{name}/") for name, server in servers.items()
    )
    with run_nginx(tmp_path, locations, use_tls=True) as url:
        page = open_page("about:blank", ignore_https_errors=True)
        for name, character in (("fen", "Mira"), ("salt", "Oda")):
            with page.expect_websocket(lambda socket: socket.url.startswith("wss:")) as socket_info:
                page.goto(servers[name].get_link(character).replace(servers[name].url, f"{url}{name}/"))
            socket_info.value.wait_for_event("framereceived")
            submit_line(page, "note Encrypted")
            expect(page.locator("#log")).to_contain_text("Encrypted")
        page.goto(f"{url}fen/")
        expect(page.locator("header")).to_contain_text("Mira’s seat")


def test_page_recovers_from_postgresql_outage(serve, open_page, expect, postgres):
    url = postgres.create_database()
    with Journal.draft(url, "murdham", "fen") as draft:
        draft.play(PARTY)
    server, second_server = (serve(journal=Journal.open(url, "fen")) for _ in range(2))
    page = open_page(server.get_link("Mira"))
    page.get_by_role("button", name="Forage").click()
    page.get_by_label("Mira: d6").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator("#receipt")).to_contain_text("fish")
    postgres.stop()
    try:
        expect(page.locator("#notice")).to_contain_text("Not live")
    finally:
        postgres.start()
    second_server.gm.post_command("amend 4 --dice 2")
    expect(page.locator(".notice")).to_contain_text("fruit")
