"""The page's buttons, forms and dialogs as the server renders them, without a browser."""

import re
from urllib.parse import parse_qsl

import pytest
from support.helpers import RULESETS, read_example_script
from support.pages import parse_html, select_texts
from support.serving import PARTY

from campaign_journal.server.page import dialogs


def fill_form(markup, **values_by_label):
    """Return the fields that a browser would submit for `markup`, with `values_by_label` in its number inputs."""
    fields = {}
    for node in parse_html(markup).css("input, textarea, select"):
        attributes = node.attributes
        if node.tag == "select":
            selected_option = node.css_first("[selected]") or node.css_first("option")
            fields.setdefault(attributes["name"], []).append(selected_option.attributes["value"] or "")
        elif attributes.get("type") not in ("checkbox", "radio") or "checked" in attributes:
            value = node.text() if node.tag == "textarea" else attributes.get("value", "on") or ""
            label = " ".join(node.parent.text().split()) if attributes.get("type") == "number" else ""
            submitted_value = next(
                (face for label_prefix, face in values_by_label.items() if label.startswith(label_prefix)), value
            )
            fields.setdefault(attributes["name"], []).append(str(submitted_value))
    return fields


def get_action_labels(client):
    """Return the labels of the action buttons on the page of `client`."""
    return select_texts(client.get("table").text, "[data-form*=_who]")


def test_action_buttons_follow_game_state(serve):
    server = serve()
    mira = server.create_seat_client("Mira")
    assert {"Forage", "Rest", "Roll"} <= set(get_action_labels(mira)) and not {"Choose", "Go"} & set(
        get_action_labels(mira)
    )
    mira.post_command("forage --dice 1")
    assert "Choose" in get_action_labels(mira) and "Forage" not in get_action_labels(mira)
    assert {"Choose", "Forage"} <= set(get_action_labels(server.gm)) and get_action_labels(server.player) == []


@pytest.mark.parametrize("rules", RULESETS)
def test_every_verb_form_and_field_history_renders(serve, rules):
    server = serve(read_example_script(rules))
    for client in (server.gm, server.create_seat_client(server.journal.sheet()["characters"][0]["name"])):
        verbs = re.findall(r'_verb=([\w-]+)"', client.get("page/verbs").text)
        assert {"roll", "adjust", "undo"} <= set(verbs)
        for verb in verbs:
            assert select_texts(form := client.post_form("form", _verb=verb), "#title"), form
            assert client is server.gm or not parse_html(form).css("[name=force], [name=secret]")
    values = parse_html(server.gm.get("table").text).css_first(".card").css(".value")
    for value in values:
        assert select_texts(server.player.get(f"page/{value.attributes['data-view']}").text, ".field-history li")


def test_form_assigns_follow_up_dice_to_their_owners(serve):
    server = serve()
    form = server.gm.post_form("form", _verb="forage")
    assert select_texts(form, ".dice label") == ["Mira: d6 (foraging)", "Tor: d6 (foraging)"]
    form = server.gm.post_form("record", **fill_form(form, Mira=5, Tor=2))
    assert "every one of the dice" in select_texts(form, ".refused")[0] and server.journal.head == 3
    assert "1 to 20" in server.gm.post_form("record", **fill_form(form, **{"Mira: d20": 21}))
    server.gm.post_form("record", **fill_form(form, **{"Mira: d20": 4}))
    [*_, entry] = server.journal.log()
    assert [(die["who"], die["face"], die["typed"]) for die in entry["dice"]] == [
        ("Mira", 5, True),
        ("Mira", 4, True),
        ("Tor", 2, True),
    ]


def test_typed_dice_rule_removes_dice_from_seat_form(serve):
    server = serve()
    mira = server.create_seat_client("Mira")
    with_dice = fill_form(mira.post_form("form", _verb="roll"), Mira=20)
    server.gm.post_command("rule typed_dice=no")
    assert not select_texts(mira.post_form("form", _verb="roll"), ".dice")
    assert select_texts(mira.post_form("record", **with_dice), ".refused") and server.journal.head == 4


def test_correction_form_collects_missing_dice(serve):
    server = serve(f"{PARTY}away Tor\nforage --dice 3")
    form = server.gm.post_form("form", _verb="undo", entry=4)
    assert select_texts(form, ".dice label") == ["Tor: d6 (foraging)"] and "--" not in select_texts(form, ".refused")[0]
    form = server.gm.post_form("form", **fill_form(form, Tor=5))
    form = server.gm.post_form("form", **fill_form(form, **{"Tor: d20": 1}))
    assert "Recorded." in server.gm.post_form("record", **fill_form(form))
    assert [die["face"] for die in [*server.journal.log()][-1]["dice"]] == [3, 5, 1]


def test_correction_form_records_previewed_dice_unless_stale(serve):
    server = serve(f"{PARTY}note Four")
    form = server.gm.post_form("form", _verb="insert", entry=4, line="roll 60d100")
    server.journal.run("note Five")
    second_form = server.gm.post_form("record", **fill_form(form))
    assert select_texts(second_form, ".refused") and server.journal.head == 5
    receipt = server.gm.post_form("record", **fill_form(second_form))
    assert (
        select_texts(receipt, ".lines div")[:3]
        == select_texts(second_form, ".lines div")[:3]
        != select_texts(form, ".lines div")[:3]
    )
    server.gm.post_command("amend 6 -- roll d4")
    assert "Recorded." in server.gm.post_form("record", **fill_form(server.gm.post_form("form", _verb="undo", entry=6)))
    assert "Recorded." in server.gm.post_form("record", **fill_form(server.gm.post_form("form", _verb="undo", entry=8)))
    assert (
        len(select_texts(server.gm.get("table").text, ".correction [aria-label^=Reverse]")) == 3
    )  # One has been reversed.


def test_preview_shows_affected_text(serve):
    server = serve(f"{PARTY}note --secret The reeve lies.\nnote {'word ' * 200} end")
    assert "The reeve lies." in server.gm.post_form("form", _verb="reveal", entry=4)
    preview = server.gm.post_form("form", _verb="amend", entry=5, line=f"note {'word ' * 200} close")
    assert re.search("was:.*end.*now:.*close", select_texts(preview, "#preview")[0])
    assert select_texts(server.gm.post_form("line", line="undo 5", write=False), ".row b") == [
        "Dry run: nothing was written."
    ]


@pytest.mark.parametrize("rules", RULESETS)
def test_amend_form_round_trips_every_entry(serve, rules):
    server = serve(read_example_script(rules))
    for entry_number in re.findall(r"Amend entry (\d+)", server.gm.get("table").text)[::3]:
        form = server.gm.post_form("form", _verb="amend", entry=entry_number)
        assert "Nothing has been changed yet." in server.gm.post_form("record", **fill_form(form))
        fields = fill_form(server.gm.post_form("form", _verb="amend", entry=entry_number, _entry_verb=""))
        preview = server.gm.post_form("form", **fields | {"line": [f"{fields['line'][0]} "]})
        assert "still:" in preview and "was:" not in preview, fields


def test_session_pages_reach_every_entry(serve, monkeypatch):
    monkeypatch.setattr(dialogs, "PAGE_SIZE", 7)
    server = serve(read_example_script("murdham") + "insert 12 -- note Mended\n")
    entry_numbers, next_views = [], ["session?number=0"]
    while next_views:
        page = server.gm.get(f"page/{next_views[0]}").text
        entry_numbers += select_texts(page, ".number")
        next_views = [
            item.attributes["data-view"]
            for item in parse_html(page).css(".pagination button")
            if "Earlier" not in item.text()
        ]
    inserted = str(server.journal.head)  # It appears at its position as an entry, and at the end as a correction.
    assert entry_numbers.pop(11) == inserted and entry_numbers == [
        str(entry_number) for entry_number in range(1, server.journal.head + 1)
    ]


def test_topic_link_opens_subject_for_audience(serve):
    server = serve(
        f'{PARTY}quest Bell "[[Éloi|The reeve]] pays."\ntopic Éloi "Of Oakby."\nnote --secret [[Éloi]] lies.'
    )
    link = parse_html(server.player.get("table").text).css_first(".entry a[href*=loi]").attributes["href"]
    dialog_pages = [client.get(f"page/{link.removeprefix('#view=')}").text for client in (server.player, server.gm)]
    assert [("Of Oakby." in item, "lies" in item) for item in dialog_pages] == [(True, False), (True, True)]
    assert len(select_texts(server.player.get("page/search?words=ELOI").text, ".passage")) == 2
    assert server.player.get_json("about", name="eloi") == server.journal.players_view().about("Éloi")
    assert len(server.gm.get_json("search", words="eloi", limit=1)["entries"]) == 1


def test_gm_completes_quest_from_quest_list(serve):
    server = serve(
        f'{PARTY}quest Bell "[[Éloi|The reeve]] pays."\ntopic Éloi "Of Oakby."\nnote --secret [[Éloi]] lies.'
    )
    server.journal.run("quest Bell It lies in the fen.")
    assert select_texts(server.player.get("page/quests").text, ".list-item p") == [
        "The reeve pays.",
        "It lies in the fen.",
    ]
    done = parse_html(server.gm.get("page/quests").text).css_first("[data-form*=done]").attributes["data-form"]
    server.gm.post_form("record", **fill_form(server.gm.post_form("form", **dict(parse_qsl(done)))))
    assert server.player.get_json("topics")["quests"][0]["status"] == "done"


def test_adopted_rule_file_updates_forms_and_schema(serve):
    server = serve("new Fen --rules freeform")
    assert "long-rest" not in server.gm.get("openapi.json").text + server.gm.get("page/verbs").text
    server.gm.post_command("adopt rules.toml", 422)
    server.gm.post_command("adopt 5e")
    assert "long-rest" in server.gm.get("openapi.json").text and "long-rest" in server.gm.get("page/verbs").text
    server.gm.post_command("add Mira hp=9")
    server.gm.post_command(command={"verb": "damage", "who": "Mira", "amount": "2"})
    assert "7 → 4" in server.create_seat_client("Mira").post_form("record", _verb="damage", amount=3)


def test_form_suggests_values_from_sheet(serve):
    server = serve(f'{PARTY}afflict Mira "sore foot" --until rest\nadjust Mira gear+rope')
    journal, mira = server.journal, server.create_seat_client("Mira")
    assert "Cure" in get_action_labels(mira) and not {"Cure", "Advance"} & set(
        get_action_labels(server.create_seat_client("Tor"))
    )
    assert select_texts(mira.post_form("form", _verb="cure"), "[data-key=affliction] .chips label") == ["sore foot"]
    assert select_texts(mira.post_form("form", _verb="give", **{"goods.field": "gear"}), "[data-fill]") == ["rope"]
    assert (journal.complete("cure Mira "), journal.complete("cure Tor ")) == (['cure Mira "sore foot"'], [])
    assert journal.complete("watch h") == ["watch hustle"]


@pytest.mark.parametrize("rules", [item for item in RULESETS if item != "freeform"])
def test_add_form_lists_required_fields(serve, rules):
    server = serve(f"new Fen --rules {rules}")
    fields = fill_form(server.gm.post_form("form", _verb="add")) | {"name": ["Mira"]}
    assert "=" not in select_texts(server.gm.post_form("record", **fields), ".refused")[0]
    values = ["8"] * len(fields["fields.field"])
    assert "Say both" in server.gm.post_form(
        "record", **fields | {"fields.value": values}
    )  # The last row has no field.
    assert "Recorded." in server.gm.post_form("record", **fields | {"fields.value": values[:-1]})


def test_counts_form_has_field_per_character(serve):
    server = serve("new Fen --rules 5e\nadd Vex hp=9\nadd Oda hp=9\ndamage party 5")
    form = server.gm.post_form("form", **fill_form(server.gm.post_form("form", _verb="short-rest"), Oda=1))
    assert "4 → 7" in server.gm.post_form("record", **fill_form(form, **{"Oda: d8": 3}))


def test_forms_contain_no_command_line_syntax(serve):
    server = serve("new Fen --rules 5e\nadd Vex hp=9\nadd Oda hp=9\ndamage party 5")
    verbs = server.gm.get("page/verbs").text
    forms = (server.gm.post_form("form", _verb=verb) for verb in re.findall(r'_verb=([\w-]+)"', verbs))
    assert not re.search(r"--\w|`", parse_html(verbs + "".join(forms)).text())


def test_insert_form_builds_line_from_completions(serve):
    server, line = serve(f"{PARTY}rename Tor Thor"), "f"
    for word in ("forage", "Tor"):
        buttons = parse_html(server.gm.post_form("form", _verb="insert", entry=4, line=line)).css("[data-fill]")
        line = next(item.attributes["data-fill"] for item in buttons if item.text() == word)
    form = server.gm.post_form("form", _verb="insert", entry=4, line=line)
    assert "Tor forages" in server.gm.post_form("record", **fill_form(form)) and server.journal.head == 5


def test_amend_form_offers_choice_of_forage_result(serve):
    server = serve(f"{PARTY}forage Mira --dice 3")
    form = server.gm.post_form("form", _verb="amend", entry=4)
    assert fill_form(form)["who"] == ["Mira"] and "fruit" in select_texts(form, "form > .field label")
    form = server.gm.post_form("form", **fill_form(form, Mira=1) | {"pick": ["fruit"]})
    assert "Recorded." in server.gm.post_form("record", **fill_form(form) | {"_why": ["misread"]})
    slot = server.journal.load_history().get_slot(4)
    assert (slot.command.pick, [die.face for die in slot.dice], slot.command.why) == ("fruit", [1], "")


def test_insert_form_offers_names_at_that_entry(serve):
    server = serve(f"{PARTY}note Four\nadd Ash str=9 agi=7 wit=8")
    form = server.gm.post_form("form", _verb="insert", entry=4, _entry_verb="forage", who="Tor")
    assert select_texts(form, "label:has([name=who])") == ["Mira", "Tor"]
    form = server.gm.post_form("form", **fill_form(form, Tor=2))
    assert "Tor forages" in server.gm.post_form("record", **fill_form(form)) and server.journal.head == 6


def test_amend_form_cascades_to_conflicting_entry(serve):
    server = serve(f"{PARTY}adjust Mira coins+5\ngive Mira Tor coins=5")
    fields = fill_form(server.gm.post_form("form", _verb="amend", entry=4)) | {"changes.value": ["1"]}
    assert parse_html(server.gm.post_form("form", **fields)).css_first("[name=_cascade]")
    server.gm.post_form("record", **fill_form(server.gm.post_form("form", **fields, _cascade="on")))
    assert not server.journal.load_history().get_slot(5).stands


def test_insert_form_explains_how_to_overrule_refusal(serve):
    server = serve(f"{PARTY}go Oakby --town\nnote Five")
    fields = {"_verb": "insert", "entry": 5, "_entry_verb": "forage", "who": "Mira"}
    assert "tick “Force”" in server.gm.post_form("form", **fields)
    assert "Mira forages" in server.gm.post_form("form", **fields, force="on", why="gardens")
