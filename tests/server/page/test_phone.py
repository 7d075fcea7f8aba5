"""A player's phone in a real browser: the sheet, the link, notices, dialogs and the browser's own buttons."""

import re

import pytest
from support.pages import (
    PHONE,
    click_button,
    find_accessibility_violations,
    get_command_box,
    submit_line,
    wait_for_dialog_depth,
)
from support.serving import PARTY, PARTY_5E

BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("Blocked", "SecurityError"); } });
}"""


def test_common_5e_actions_take_at_most_three_taps(serve, open_page, expect):
    server = serve(PARTY_5E)
    page = open_page(server.get_link("Oda"), **PHONE)
    expect(page.locator("#action-buttons [data-key=cast]")).to_be_in_viewport(ratio=1)
    for labels, expected_text in (
        (["Arcana +5"], "for Arcana"),
        (["STR −1"], "for STR"),
        (["Conditions none", "poisoned"], "+poisoned"),
        (["Conditions poisoned", "poisoned"], "−poisoned"),
        (["Damage", "3", "Record"], "17 → 14"),
        (["Level 2 2/2", "Record"], "level 2 spell"),
        (["Level 2 1/2", "Record"], "1 → 0"),
    ):
        for label in labels:
            page.get_by_role("button", name=label, exact=True).first.tap()
        expect(page.locator("#receipt")).to_contain_text(expected_text)
    click_button(page, "Conditions none")
    expect(page.locator("#form [data-shortcuts]")).to_be_visible()
    assert not find_accessibility_violations(page)
    page.keyboard.press("Escape")
    assert not find_accessibility_violations(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_bookmark_works_without_storage_until_revoked(serve, open_page, expect):
    server = serve(f"{PARTY}note Bells")
    page = open_page(server.url, **PHONE)
    expect(page.locator("#notice")).to_have_text("This page needs your own link. Ask the GM for it.")
    page.goto(server.get_link("Mira"))
    expect(page.locator("header")).to_contain_text("Mira’s seat")
    bookmark, page = page.url, open_page("about:blank", **PHONE)
    page.add_init_script(BLOCK_STORAGE)
    page.goto(bookmark)
    submit_line(page, "note Again")
    expect(page.locator("#log")).to_contain_text("Again")
    click_button(page, "Sessions")
    expect(page.locator("dialog")).to_contain_text("Bells")
    server.gm.post_form("revoke", principal=2)
    expect(page.locator("#notice")).to_contain_text("revoked")
    expect(page.locator("body")).not_to_contain_text(re.compile("Bells|Again|Mira|Fen"))
    wait_for_dialog_depth(page, 0)

    page.goto(server.get_link("gm"))
    expect(page.locator("[data-role=gm]")).to_be_visible()
    page.reload()
    expect(page.locator("[data-role=gm]")).to_be_visible()
    assert "token" not in page.url


def test_unsupported_browser_shows_minimum_versions(serve, open_page, expect):
    page = open_page("about:blank")
    page.add_init_script("delete Array.prototype.toReversed")
    page.goto(serve().get_link("Mira"))
    expect(page.get_by_text("Safari 16")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()


def test_own_entries_stay_in_view_until_undone(serve, open_page, expect):
    server = serve(PARTY + "note Filler\n" * 30)
    gm = open_page(server.get_link("gm"))
    expect(gm.locator("#log")).to_contain_text("Filler")
    for scroll_y in (20, 600):
        gm.evaluate("(top) => scrollTo(0, top)", scroll_y)
        for index in range(2):
            submit_line(gm, f"note Entry {scroll_y} {index}")
            expect(gm.locator("#log").get_by_text(f"Entry {scroll_y} {index}")).to_be_in_viewport(ratio=1)
            expect(get_command_box(gm)).to_have_value("")
        expect(gm.locator(".clock")).to_be_in_viewport(ratio=1)
    server.journal.run("undo 34")
    expect(gm.locator("#log .correction")).to_be_visible()
    expect(gm.locator("#receipt")).to_contain_text("Entry 600 1")
    server.journal.run("undo 37")
    expect(gm.locator("#receipt")).to_be_empty()
    expect(gm.locator(".notice")).to_have_count(0)


def test_seat_undo_is_signed_and_leaves_notices_alone(serve, open_page, expect):
    server = serve(f"{PARTY}adjust Mira coins+5\nadjust Tor coins+5")
    page, tor = open_page(server.get_link("Mira"), **PHONE), server.journal.seat("Tor")
    server.journal.run("amend 4 -- adjust Mira coins+6")
    click_button(page, "Got it")
    server.journal.run("amend 5 -- adjust Tor coins+7")
    for line in ("note Oops", "undo", "roll d6", "undo", "roll d8", "undo"):
        tor.run(line)
    expect(page.locator("#log .correction")).to_have_count(3)
    expect(page.locator("#latest")).to_contain_text("Tor takes back an entry (roll)")
    expect(page.locator(".notice:visible")).to_have_text([re.compile("Tor: coins 5 → 7.*Was", re.DOTALL)])


def test_dialog_follows_live_changes_and_browser_back(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("Mira"), **PHONE)
    box = get_command_box(page)
    box.fill("note 日本")
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    click_button(page, "fishing kits 1")
    page.get_by_label("Amount or item").fill("2")
    server.journal.run("adjust Mira fishing_kits+4")
    expect(page.locator("#title")).to_contain_text("5")
    expect(page.locator("#form [role=status]")).to_be_empty()
    expect(page.get_by_label("Amount or item")).to_have_value("2")
    expect(box).to_have_value("note 日本")
    click_button(page, "Close")
    wait_for_dialog_depth(page, 0)

    click_button(page, "More")
    page.locator("dialog [data-form='_verb=rest']").click()
    expect(page.locator("#title")).to_have_text("Rest")
    page.go_back()
    expect(page.locator("#title")).to_have_text("All that you can do")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()

    click_button(page, "Rest")
    page.get_by_text("More options").click()
    server.stop()
    click_button(page, "Record")
    for selector in ("dialog > .error", "dialog > .banner"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("width", [320, 360, 1280])
def test_three_digit_hit_points_fit_on_one_line(serve, open_page, expect, width):
    server = serve("new Salt --rules 5e\nadd Oda class=wizard hp=188\nadd Vex hp=9\n")
    page = open_page(server.get_link("Oda"), viewport={"width": width, "height": 740})
    value = page.locator("[data-key=hp] b").first
    expect(value).to_have_text("188/188")
    count_lines = """(element) => {
      const range = new Range();
      range.selectNodeContents(element);
      return range.getClientRects().length;
    }"""
    assert value.evaluate(count_lines) == 1
