"""In a real browser, the page records exactly what its user meant, and loses nothing that was typed."""

import re

import pytest
from support.pages import (
    PHONE,
    click_button,
    get_command_box,
    hold_next_request,
    record_requests,
    wait_for_dialog_depth,
    wait_until_idle,
)
from support.serving import PARTY


def drop_next_response(page, path):
    """Let the next request to `path` reach the server, and lose its response."""

    def handle_route(route):
        route.fetch()
        route.abort()

    page.route(f"**/page/{path}", handle_route, times=1)


def preview_inserted_roll(page, expect):
    """Preview an insert that rolls many dice, and return the preview's lines."""
    click_button(page, "Insert before entry 4")
    page.get_by_label("type the forgotten entry").fill("roll 50d100")
    expect(page.locator("#preview .lines")).to_contain_text("50d100")
    return page.locator("#preview .lines div").all_text_contents()


@pytest.mark.parametrize("delay_ms", [0, 600])
def test_typing_reason_keeps_previewed_dice(serve, open_page, expect, delay_ms):
    server = serve(f"{PARTY}note Four")
    page = open_page(server.get_link("gm"), has_fake_clock=True)
    page.clock.resume()
    previewed_lines = preview_inserted_roll(page, expect)
    request_urls = record_requests(page)
    page.get_by_label("Why").press_sequentially("forgot")
    page.clock.run_for(delay_ms)
    page.keyboard.press("Enter")
    expect(page.locator("#receipt")).to_contain_text("Recorded.")
    assert set(previewed_lines) <= set(page.locator("#receipt .lines div").all_text_contents())
    assert server.journal.load_history().get_entry(5).command.why == "forgot"
    assert not any(url.endswith("/page/form") for url in request_urls)


def test_live_change_during_preview_request_rolls_no_second_preview(serve, open_page, expect):
    server = serve(f"{PARTY}note Four")
    page = open_page(server.get_link("gm"))
    click_button(page, "Insert before entry 4")
    expect(line := page.get_by_label("type the forgotten entry")).to_be_visible()
    wait_for_route = hold_next_request(page, "form")
    line.fill("roll 50d100")
    route, request_urls = wait_for_route(), record_requests(page)
    server.journal.run("note Five")
    expect(page.locator("#log")).to_contain_text("Five")
    route.continue_()
    expect(page.locator("#preview .lines")).to_contain_text("50d100")
    assert not any(url.endswith("/page/form") for url in request_urls)


def test_confirmation_after_another_write_is_stale(serve, open_page, expect):
    server = serve(f"{PARTY}note Four")
    page = open_page(server.get_link("gm"))
    preview_inserted_roll(page, expect)
    server.journal.run("note Five")
    page.get_by_label("Why").fill("forgot")
    page.keyboard.press("Enter")
    expect(page.locator("#preview .refused")).to_contain_text("moved on")
    assert server.journal.head == 5


@pytest.mark.parametrize("has_earlier_preview", [False, True])
def test_enter_before_preview_records_nothing(serve, open_page, expect, has_earlier_preview):
    server = serve(f"{PARTY}note Four")
    page = open_page(server.get_link("gm"))
    preview_inserted_roll(page, expect) if has_earlier_preview else click_button(page, "Insert before entry 4")
    line = page.get_by_label("type the forgotten entry")
    expect(line).to_be_visible()
    page.route("**/page/form", lambda route: route.abort())
    line.fill("roll d20")
    line.press("Enter")
    expect(page.locator("#preview .refused")).to_contain_text("confirm again")
    assert server.journal.head == 4
    line.press("Enter")
    expect(page.locator("#receipt")).to_contain_text("d20")


def test_seat_undo_is_stale_after_its_next_entry(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("Mira"), **PHONE)
    get_command_box(page).fill("note First")
    click_button(page, "Send")
    click_button(page, "Undo")
    expect(page.locator("dialog .lines")).to_contain_text("First")
    server.create_seat_client("Mira").post_command("note Second")
    page.locator("dialog .primary").click()
    expect(page.locator("dialog .lines")).to_contain_text("Second")
    assert server.journal.head == 5
    page.locator("dialog .primary").click()
    expect(page.locator("#receipt")).to_contain_text("Taken back")


def test_reopened_form_after_lost_response_records_second_entry(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("Mira"), **PHONE)
    drop_next_response(page, "record")
    click_button(page, "Roll")
    page.locator("dialog .primary").click()
    expect(page.locator("dialog > .error")).to_contain_text("does not answer")
    expect(page.locator("#log")).to_contain_text("rolls")
    click_button(page, "Close")
    page.locator("#action-buttons").get_by_text("Roll").click()
    page.locator("dialog .primary").click()
    expect(page.locator("#receipt")).to_contain_text("Recorded.")
    assert server.journal.head == 5


@pytest.mark.parametrize(("next_step", "expected_head"), [("retry", 4), ("reload", 4), ("retype", 5)])
def test_command_box_reuses_id_only_for_retry(serve, open_page, expect, next_step, expected_head):
    server = serve()
    page = open_page(server.get_link("Mira"))
    drop_next_response(page, "line")
    get_command_box(page).fill("roll d6")
    click_button(page, "Send")
    expect(page.locator("#command-box .error")).to_contain_text("does not answer")
    expect(page.locator("#log")).to_contain_text("d6")
    if next_step == "reload":
        page.reload()
    if next_step == "retype":
        get_command_box(page).clear()
        get_command_box(page).fill("roll d6")
    click_button(page, "Send")
    expect(page.locator("#receipt")).to_contain_text("d6")
    assert server.journal.head == expected_head


def test_form_retry_after_server_restart_gets_first_receipt(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("Mira"), **PHONE)
    drop_next_response(page, "record")
    click_button(page, "Forage")
    page.locator("dialog .primary").click()
    expect(page.locator("dialog > .error")).to_contain_text("does not answer")
    server.stop()
    server.start()
    page.locator("dialog .primary").click()
    expect(page.locator("#receipt")).to_contain_text("This was recorded before.")
    assert server.journal.head == 4


def test_enter_in_note_starts_new_paragraph(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("gm"))
    click_button(page, "Note")
    page.locator("dialog [name=text]").press_sequentially("One\nTwo")
    page.locator("dialog [name=secret]").check()
    page.locator("dialog [name=text]").press("Control+Enter")
    expect(page.locator("#receipt")).to_contain_text("Recorded.")
    note = server.journal.load_history().get_entry(4).command
    assert (note.text, note.secret, server.journal.head) == ("One\nTwo", True, 4)


def test_enter_in_quest_title_moves_to_its_text(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("gm"))
    click_button(page, "Quests")
    click_button(page, "New quest")
    page.locator("dialog [name=title]").press_sequentially("The traitor\n")
    expect(page.locator("dialog [name=text]")).to_be_focused()
    assert server.journal.head == 3


@pytest.mark.parametrize("exit_method", ["escape", "close", "reload"])
def test_draft_survives_leaving_dialog(serve, open_page, expect, exit_method):
    server = serve()
    page = open_page(server.get_link("gm"))
    text = page.locator("dialog [name=text]")
    click_button(page, "Note")
    text.fill("The reeve\nlies")
    page.locator("dialog [name=secret]").check()
    exits = {
        "escape": lambda: text.press("Escape"),
        "close": lambda: click_button(page, "Close"),
        "reload": page.reload,
    }
    exits[exit_method]()
    click_button(page, "Note")
    expect(text).to_have_value("The reeve\nlies")
    expect(page.locator("dialog [name=secret]")).to_be_checked()
    click_button(page, "Record")
    expect(page.locator("#receipt")).to_contain_text("Recorded.")
    click_button(page, "Note")
    expect(text).to_be_focused()
    expect(text).to_have_value("")


def test_discarded_draft_is_gone(serve, open_page, expect):
    page = open_page(serve().get_link("gm"))
    click_button(page, "Note")
    page.locator("dialog [name=text]").fill("Never mind")
    page.keyboard.press("Escape")
    click_button(page, "Note")
    click_button(page, "Discard")
    expect(page.locator("dialog [name=text]")).to_have_value("")


def test_another_link_in_same_tab_gets_no_draft_or_history(serve, open_page, expect):
    server = serve()
    page = open_page(server.get_link("gm"))
    get_command_box(page).fill("note --secret The reeve lies")
    click_button(page, "Send")
    expect(get_command_box(page)).to_have_value("")
    get_command_box(page).fill("note --secret Unsent")
    page.goto(server.get_link("Mira"))
    expect(page.locator("header")).to_contain_text("Mira’s seat")
    expect(get_command_box(page)).to_have_value("")
    get_command_box(page).press("ArrowUp")
    expect(get_command_box(page)).to_have_value("")


@pytest.mark.parametrize(
    "old_browser_script",
    [
        "window.FormData = class extends FormData { constructor(form) { super(form); } }",
        "delete SubmitEvent.prototype.submitter",
    ],
)
def test_preview_without_submitter_support_writes_nothing(serve, open_page, expect, old_browser_script):
    server = serve()
    page = open_page(server.get_link("gm"))
    page.evaluate(f"() => {{ {old_browser_script} }}")
    get_command_box(page).fill("roll d20")
    click_button(page, "Preview")
    expect(page.locator("#receipt")).to_contain_text("Dry run")
    assert server.journal.head == 3


def test_page_request_without_write_flag_changes_nothing(serve):
    server = serve()
    token = server.links.get_token(2)
    fields = {"_verb": ["note"], "text": ["Hello"], "line": ["note Hello"], "principal": ["2"]}
    page_paths = ("form", "record", "line", "complete", "revoke")
    statuses = [server.gm.post(f"page/{path}", json={"fields": fields}).status_code for path in page_paths]
    assert statuses == [200, 400, 200, 200, 400]
    assert (server.journal.head, server.links.get_token(2)) == (3, token)


def test_revoking_own_link_keeps_gm_signed_in(serve, open_page, expect):
    server = serve(tokens={})
    page = open_page(server.get_link("gm"))
    wait_until_idle(page)
    get_command_box(page).fill("note Still here")
    bookmark = page.url
    click_button(page, "Links")
    page.locator("summary", has_text="The GM").click()
    page.locator("[data-key=gm] button").click()
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    wait_until_idle(page)
    page.keyboard.press("Escape")
    wait_for_dialog_depth(page, 0)
    server.gm.get_json("status", 401)
    server.journal.run("note Meanwhile")
    expect(page.locator("#log")).to_contain_text("Meanwhile")
    page.reload()
    click_button(page, "Send")
    expect(page.locator("#log")).to_contain_text("Still here")
    new_tab = page.context.new_page()
    new_tab.goto(bookmark)
    expect(new_tab.locator("#log")).to_contain_text("Still here")


def test_gm_link_on_another_device_is_remembered_only_on_request(serve, open_page, expect):
    server = serve()
    # Chromium resolves *.localhost to loopback, and the page does not treat it as the server's own host.
    url = server.url.replace("127.0.0.1", "laptop.localhost")
    page = open_page(server.get_link("gm").replace(server.url, url))
    page.reload()
    expect(page.locator("h1")).to_have_text("Fen")
    new_tab = page.context.new_page()
    new_tab.goto(url)
    expect(new_tab.locator("#notice")).to_contain_text("Ask the GM")
    click_button(page, "Links")
    page.get_by_label("Remember the GM’s link").check()
    new_tab.wait_for_function("() => localStorage.length")  # Storage reaches other tabs asynchronously.
    new_tab.reload()
    expect(new_tab.locator("h1")).to_have_text("Fen")


def test_undone_gift_notice_names_both_gear_changes(serve, open_page, expect):
    server = serve(f"{PARTY}adjust Mira gear+rope\ngive Mira Tor gear=rope")
    page = open_page(server.get_link("Tor"), **PHONE)
    expect(page.locator("#log")).to_contain_text("rope")
    server.journal.run("undo 5")
    expect(page.locator(".notice summary")).to_contain_text(re.compile("Mira.*gear.*Tor.*gear"))
