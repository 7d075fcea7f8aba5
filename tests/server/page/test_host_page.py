"""The host's page and the welcome screen, in a browser."""

from support.pages import PHONE, find_accessibility_violations, record_requests
from support.serving import PARTY

from campaign_journal.journals import Journal


def submit_new_campaign(page, title):
    page.get_by_label("Title").fill(title)
    page.get_by_label("Freeform", exact=True).check()
    page.get_by_role("button", name="Start").click()


def test_welcome_screen_keeps_error_until_campaign_starts(serve_host, open_page, expect, tmp_path):
    links = serve_host(tmp_path / "campaign.db").read_links()
    page, spectator_page = (open_page(links[name], has_fake_clock=True) for name in ("gm", "players"))
    submit_new_campaign(page, " ")
    expect(error := page.locator("form .error").first).to_contain_text("empty")
    expect(spectator_page.locator("main")).to_contain_text("yet to start")
    request_urls = record_requests(page)
    with spectator_page.expect_request_finished():
        for open_tab in (page, spectator_page):
            open_tab.clock.run_for(2500)
            open_tab.clock.resume()
    assert error.is_visible() and not request_urls and "yet to start" in spectator_page.inner_text("main")
    submit_new_campaign(page, "Reed Fen")
    for open_tab in (page, spectator_page):
        expect(open_tab.locator("h1")).to_have_text("Reed Fen")
    page.get_by_role("link", name="Campaigns").click()
    submit_new_campaign(page, "Salt Road")
    expect(page.locator("h1")).to_have_text("Salt Road")
    page.go_back()
    page.get_by_role("button", name="Open").first.click()
    expect(page.locator("h1")).to_have_text("Reed Fen")


def test_host_uploads_campaign_and_returns_to_list(serve_host, open_page, expect, tmp_path):
    (directory := tmp_path / "club").mkdir()
    (directory / "broken.db").write_bytes(b"not a journal" * 100)
    with Journal.draft(tmp_path / "backup.db", "murdham") as journal:
        journal.play(PARTY.replace("Fen", '"<b>Fen</b>"'))
    server = serve_host(directory)
    page = open_page(server.root_link, **PHONE)
    for path in (directory / "broken.db", tmp_path / "backup.db"):
        page.get_by_label("A backup").set_input_files(path)
        page.get_by_role("button", name="Upload", exact=True).click()
        if path.stem == "broken":
            expect(page.get_by_label("Upload a campaign")).to_contain_text("broken.db is neither a journal")
    expect(page.locator("h1")).to_have_text("<b>Fen</b>")
    page.go_back()
    for text in ("<b>Fen</b>", "not a campaign journal"):
        expect(page.locator("#campaigns")).to_contain_text(text)
    page.get_by_role("button", name="GM’s link").click()
    expect(page.locator("output a")).to_have_text(server.read_links()["campaigns"]["b-fen-b"]["gm"])
    assert not find_accessibility_violations(page)
