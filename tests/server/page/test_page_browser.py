"""The table page in a real browser: the GM at a desk, and players on phones."""

import re

import pytest
from support.pages import (
    PHONE,
    click_button,
    find_accessibility_violations,
    get_command_box,
    hold_next_request,
    submit_line,
    wait_for_dialog_depth,
    wait_until_idle,
)
from support.serving import PARTY, PARTY_5E

LARGE_PARTY = PARTY + "".join(f"add {name} str=9 agi=7 wit=8\n" for name in ("Ash", "Bo", "Cy", "Dee", "Eve", "Fay"))


def test_play_and_correction_flow_passes_accessibility_checks(serve, open_page, expect):
    server = serve()
    gm, mira = open_page(server.get_link("gm")), open_page(server.get_link("Mira"), **PHONE)
    click_button(mira, "Forage")
    mira.get_by_label("Mira: d6").fill("3")
    assert not find_accessibility_violations(mira)
    click_button(mira, "Record")
    expect(mira.locator("#receipt")).to_contain_text("perishables 0 → 2")
    expect(mira.locator("#action-buttons button", has_text="Forage")).to_have_count(0)

    click_button(gm, "Amend entry 4")
    gm.get_by_label("Mira: d6").fill("2")
    expect(gm.locator("#preview")).to_contain_text("perishables 2 → 1")
    assert server.journal.head == 4 and not find_accessibility_violations(gm)
    gm.get_by_label("Why correct it").fill("misread")
    gm.keyboard.press("Enter")
    expect(mira.locator(".notice")).to_contain_text(re.compile("2 → 1.*Was.*fish.*Now.*fruit", re.DOTALL))
    expect(mira.locator("#log .revision")).to_have_text("corrected")
    wait_until_idle(gm)
    assert (
        not find_accessibility_violations(mira) + find_accessibility_violations(gm) and "misread" not in mira.content()
    )

    mira.reload()
    click_button(mira, "Got it")
    mira.get_by_role("button", name="perishables 1").click()
    expect(mira.locator(".field-history")).to_contain_text("+1 = 1")
    mira.get_by_label("Amount or item").fill("1")
    click_button(mira, "Record")
    expect(gm.locator("#log")).to_contain_text("perishables 1 → 0")
    expect(mira.locator(".notice")).to_be_hidden()
    assert "token" not in gm.url


def test_button_is_clickable_while_completions_are_shown(serve, open_page, expect):
    mira = open_page(serve().get_link("Mira"), **PHONE)
    get_command_box(mira).fill("fora")
    expect(mira.locator("#completions")).to_have_text("forage")
    click_button(mira, "Roll")
    expect(mira.locator("#title")).to_have_text("Roll")


def test_gm_page_is_operable_by_keyboard(serve, open_page, expect):
    server = serve(f"{PARTY}adjust Mira coins+5\ngive Mira Tor coins=5")
    gm = open_page(server.get_link("gm"))
    expect(gm.locator("#log")).to_contain_text("coins")
    focused, press = gm.locator(":focus"), gm.keyboard.press

    def move_focus_to(selector, key="Tab"):
        for _ in range(100):
            press(key)
            if gm.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"No key leads to {selector}")

    move_focus_to("[aria-label='Undo entry 4']", "Shift+Tab")
    server.journal.run("note Meanwhile")
    expect(gm.locator("#log")).to_contain_text("Meanwhile")
    press("Enter")
    expect(gm.locator("#preview")).to_contain_text("Entry 5 (give) would no longer work")
    move_focus_to("[name=_cascade]")
    press("Space")
    expect(gm.locator("#preview")).to_contain_text("Undone in all")
    move_focus_to(".primary")
    press("Enter")
    expect(gm.locator("#log .correction")).to_contain_text("Entry 5 undone")
    wait_until_idle(gm)

    move_focus_to("#command-box textarea")
    gm.keyboard.type("fora")
    expect(gm.locator("#completions")).to_have_text("forage")
    press("Tab")
    gm.keyboard.type("Tor --dice 2\n")
    expect(focused).to_have_value("")
    press("ArrowUp")
    expect(focused).to_have_value("forage Tor --dice 2")
    submit_line(gm, "note One\nnote --secret Two\nnote Three")
    expect(gm.locator("#command-box .error")).to_contain_text("3 lines")
    assert server.journal.head == 8


def test_dialog_tolerates_delayed_or_lost_responses(serve, open_page, expect):
    server = serve(f"{PARTY}note Four\nnote Five")
    gm = open_page(server.get_link("gm"))
    wait_for_route = hold_next_request(gm, "form")
    click_button(gm, "Amend entry 5")
    delayed_route = wait_for_route()
    gm.keyboard.press("Escape")
    click_button(gm, "Amend entry 4")
    line = gm.locator("dialog [name=text]")
    expect(line).to_have_value("Four")
    with gm.expect_request_finished(lambda request: request is delayed_route.request):
        delayed_route.continue_()
    expect(gm.locator("#title")).to_have_text("Amend entry 4")

    wait_for_route = hold_next_request(gm, "record")
    line.fill("Mended")
    expect(gm.locator("#preview")).to_contain_text("Mended")
    line.press("Control+Enter")
    expect(gm.get_by_role("button", name="Close")).to_be_disabled()
    gm.keyboard.press("Escape")
    lost_route = wait_for_route()
    lost_route.fetch()
    lost_route.abort()
    expect(gm.locator("dialog > .error")).to_contain_text("does not answer")
    line.press("Control+Enter")
    expect(gm.locator("#receipt")).to_contain_text("Amends entry 4")
    assert server.journal.head == 6


def test_dialog_shows_change_made_while_it_was_loading(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("Mira"), **PHONE)
    wait_for_route = hold_next_request(page, "why?*")
    click_button(page, "fishing kits 1")
    route = wait_for_route()
    stale_response = route.fetch()
    server.journal.run("adjust Mira fishing_kits+4")
    expect(page.locator("#log")).to_contain_text("1 → 5")
    route.fulfill(response=stale_response)
    expect(page.locator("#title")).to_contain_text("5")


def test_phone_page_preserves_view_state(serve, open_page, expect):
    markup = "</template><img src=x onerror=alert(1)>{{7*7}}"
    server = serve(
        LARGE_PARTY + "".join(f"note Word {n}\n" for n in range(60)) + f'note "{markup}"\nnote {"long" * 99}'
    )
    page = open_page(server.get_link("Fay"), **PHONE)
    expect(page.locator(".card:visible h2")).to_have_text("Fay")
    expect(page.locator("#latest")).to_be_in_viewport(ratio=1)
    expect(page.locator("#log")).to_contain_text(markup)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    click_button(page, "Tor")
    bookmark = page.url
    page.goto(server.get_link("players"))
    expect(page.locator("header")).to_contain_text("Spectator")
    page = page.context.new_page()
    page.goto(bookmark)
    expect(page.locator("header")).to_contain_text("Fay’s seat")
    expect(page.locator(".card:visible h2")).to_have_text("Fay")

    visible_entry = page.locator("#log").get_by_text("Word 30")
    visible_entry.scroll_into_view_if_needed()
    scroll_y = visible_entry.bounding_box()["y"]
    server.journal.play(["note Bells", "amend 69 -- note Mended"])
    expect(page.locator("#log")).to_contain_text("Mended")
    assert visible_entry.bounding_box()["y"] == pytest.approx(scroll_y, abs=1)

    click_button(page, "Read any game session")
    expect(page.locator("dialog")).to_contain_text("Word 0")
    page.get_by_role("link", name="Its recap").click()
    expect(page).to_have_title(re.compile("Fen"))
    expect(page.locator("body")).to_contain_text("Word 1")


def test_right_to_left_names_keep_sentence_order(serve, open_page, expect):
    server = serve(
        "new Fen --rules freeform\nadd \u2068ליאור\u2069 coins=9\nadd سلمى\ngive \u2068ליאור\u2069 سلمى coins=3"
    )
    page = open_page(server.get_link("players"))
    names = page.locator("#log .passage p").first.locator("bdi")
    expect(names).to_have_text(["ליאור", "سلمى"])
    assert names.first.bounding_box()["x"] < names.last.bounding_box()["x"]
    assert "u2068" not in page.content()


@pytest.mark.parametrize("browser_name", ["firefox", "webkit"])
def test_other_browser_shows_roll_and_correction(serve, request, browser_name):
    browser, server = request.getfixturevalue(browser_name), serve(PARTY_5E)

    def wait_for_text(selector, text):
        script = "([selector, text]) => document.querySelector(selector)?.innerText.includes(text)"
        browser.wait_for_function(script, [selector, text])

    browser.goto(server.get_link("Oda"), 360, 740)
    wait_for_text("#action-buttons", "Roll")
    browser.press_enter("#action-buttons [data-key=roll]")  # WebKit's driver refuses to click in this scrolling row.
    wait_for_text("dialog", "d20")
    browser.fill(".dice input", "17")
    browser.click("dialog .primary")
    wait_for_text("#latest", "17")
    wait_for_dialog_depth(browser, 0)
    server.journal.run(f"amend {server.journal.head} --dice 11")
    wait_for_text(".notice", "correction")
    browser.click(".card.selected [data-key=int_mod]")
    wait_for_text("#receipt", "for INT")
    browser.press_enter("#action-buttons [data-key=cast]")
    wait_for_text("dialog", "Ritual")
    browser.evaluate("() => history.back()")
    browser.wait_for_function("() => !document.querySelector('dialog').open && location.hash.startsWith('#token=')")


def test_recap_page_keeps_note_as_text_for_any_format(serve, open_page, expect):
    server, page = serve(), open_page("about:blank")
    server.create_seat_client("Mira").post_command("note `<b id=marker>Bells</b>`")
    for query in ("", "?format=text", "?format=html&format=text"):
        page.goto(server.get_link("gm").replace("#", f"recap{query}#"))
        expect(page.locator("body")).to_contain_text("Bells")
        assert page.locator("#marker").count() == 0, query
