"""What a card and a form offer to each user, as the server renders them."""

from urllib.parse import parse_qsl

from support.pages import parse_html, select_texts
from support.serving import PARTY, PARTY_5E


def list_cast_levels(client, **fields):
    return select_texts(client.post_form("form", _verb="cast", **fields), "[data-key=level] label")


def test_only_own_card_has_verb_tiles(serve):
    server = serve(PARTY_5E)
    for client, expected_names in (
        (server.gm, ["Oda", "Vex"]),
        (server.create_seat_client("Oda"), ["Oda"]),
        (server.player, []),
    ):
        assert select_texts(client.get("table").text, ".card:has([data-write]) h2") == expected_names


def test_every_5e_tile_opens_or_records(serve):
    server = serve(PARTY_5E)
    for client in (server.player, server.create_seat_client("Oda")):
        for tile in parse_html(client.get("table").text).css("[data-key=Oda] .section .value"):
            if view := tile.attributes.get("data-view"):
                assert client.get(f"page/{view}").status_code == 200, view
            else:
                fields = dict(parse_qsl(tile.attributes["data-form"]))
                assert "Recorded." in client.post_form("record", **fields), fields


def test_cast_form_offers_only_levels_of_character(serve):
    server = serve(PARTY_5E)
    oda = server.create_seat_client("Oda")
    assert list_cast_levels(oda) == ["0", "1", "2"]
    server.journal.play(["cast Oda 2", "cast Oda 2"])
    assert list_cast_levels(oda) == ["0", "1"]
    assert list_cast_levels(oda, ritual="on") == ["0", "1", "2"]
    assert list_cast_levels(server.gm, who="Vex") == ["0"]


def test_level_up_form_takes_points_for_each_score(serve):
    server = serve(PARTY_5E)
    server.gm.post_form("record", _verb="level-up", who="Oda", **{"raise.int": 2})
    server.journal.run("expect Oda int=19")


def test_hinted_options_are_not_collapsed(serve):
    server, travel = serve(), {"activity": "travel", "to": "Oakby"}
    for fields in (
        {"_verb": "watch"},
        {"_verb": "watch", "town": "on", "_expanded": ["town", "wild"]},
        {"_verb": "insert", "entry": 3, "_entry_verb": "watch"},
    ):
        assert parse_html(server.gm.post_form("form", **travel, **fields)).css("form > .field [name=town]"), fields
    assert "Ask the GM." in server.create_seat_client("Mira").post_form("form", _verb="watch", **travel)


def test_seat_form_omits_fields_reserved_for_gm(serve):
    server = serve()
    for client, expected_count in ((server.gm, 2), (server.create_seat_client("Mira"), 0)):
        form = parse_html(client.post_form("form", _verb="adjust", who="Mira"))
        assert len(form.css("option[value=follows], option[value=wage]")) == expected_count


def test_reversed_correction_has_no_reverse_button(serve):
    server = serve(f"{PARTY}note Four\namend 4 -- note Mended\nundo 5")
    assert select_texts(server.gm.get("table").text, ".correction .actions") == ["Reverse", "reversed"]


def test_links_omit_stashes_and_dead_until_requested(serve):
    server = serve(f"{PARTY}add Cart --stash\ndie Tor")
    assert select_texts(server.gm.get("page/links").text, ".link summary") == ["Mira", "Spectators", "The GM"]
    assert {"Tor", "Cart"} < set(select_texts(server.gm.get("page/links?inactive=true").text, ".link summary"))
