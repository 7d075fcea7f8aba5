"""Attached pictures over HTTP and on the page."""

from support.pictures import attach_image, make_image


def test_picture_route_serves_only_what_token_may_see(serve):
    server = serve("new Test --rules freeform\nadd Mira")
    public_id = attach_image(server.journal, "note Map", "red")
    secret_id = attach_image(server.journal, "note --secret Lair", "blue")
    assert server.gm.get("picture", params={"id": secret_id}).content == make_image("blue")
    server.anonymous.get_json("picture", 401, id=public_id)
    for client in (server.player, server.create_seat_client("Mira")):
        response = client.get("picture", params={"id": public_id})
        assert (response.content, response.headers["content-type"]) == (make_image("red"), "image/png")
        assert client.get_json("picture", 404, id=secret_id) == client.get_json("picture", 404, id=f"{'0' * 64}.png")
    server.journal.run("undo 3")
    server.player.get_json("picture", 404, id=public_id)


def test_correction_notice_omits_removed_picture(serve):
    server = serve("new Test --rules freeform")
    picture_id = attach_image(server.journal, "note Map", "red")
    assert picture_id in server.player.get("table").text
    server.journal.run("amend 2 -- note Map")
    html = server.player.get("table").text
    assert 'class="notice"' in html
    assert picture_id not in html


def test_command_over_http_reads_no_file(serve, tmp_path):
    (path := tmp_path / "map.png").write_bytes(make_image())
    server = serve("new Test --rules freeform")
    assert "no file is read" in server.gm.post_command(f"note --attach {path}", 422)["error"]


def test_page_shows_picture_until_it_is_undone(serve, open_page, expect):
    server = serve("new Test --rules freeform")
    attach_image(server.journal, "note --secret Lair", "blue")
    attach_image(server.journal, "topic Oakby", "red")
    page = open_page(server.get_link("players"))
    expect(page.locator("#log img")).to_have_js_property("naturalWidth", 8)
    page.locator("#log a.name").click()
    expect(page.locator("#panel img")).to_have_js_property("naturalWidth", 8)
    server.journal.run("undo 3")
    expect(page.locator("#log img")).to_have_count(0)
