"""A rule file's verbs over HTTP, for the GM and for a seat, also when it is adopted while the server runs."""

from support.rule_file_play import VOYAGE

RULES_WITH_MARKUP = """title = "<i>Game</i>"
fields.luck = { label = "<b>luck</b>", default = 1 }
sheet."<u>Row</u>" = ["luck"]
reminders = [{ if = "1", say = "<s>Mind</s>" }]
[procedures.pray]
help = "<em>Pray</em>"
who = "NAME"
players = true
arguments.--to = { choices = ["<q>sun</q>"], help = "<sub>Whom</sub>" }
steps = [{ adjust = "luck+1", say = "<script>x</script>{who} prays." }]
"""


def test_adopt_updates_api_without_reading_server_files(serve):
    server = serve("new Town --rules freeform\nadd Vex hp=9\nadd Oda hp=9")
    damage = {"verb": "damage", "who": "Vex", "amount": "d6", "dice": [4]}

    def get_schemas():
        return server.gm.get_json("openapi.json")["components"]["schemas"]

    assert "Damage" not in get_schemas()
    server.gm.post_command(command=damage, expected_status=400)
    for body in ({"line": f'adopt "{VOYAGE.as_posix()}"'}, {"command": {"verb": "adopt", "file": str(VOYAGE)}}):
        assert "none is read from here" in server.gm.post("commands", json=body).text
    server.gm.post_command("adopt 5e")
    assert {"who", "amount", "crit"} <= get_schemas()["Damage"]["properties"].keys()
    assert "Vex takes 4 damage." in server.gm.post_command(command=damage)["text"]
    seat = server.create_seat_client("Vex")
    assert "regains 2 HP" in seat.post_command("heal Vex 2")["text"]
    for line in ("heal Oda 2", "damage party 2", "long-rest", "adopt cairn"):
        seat.post_command(line, expected_status=403)


def test_rule_file_text_is_escaped_in_html(serve):
    server = serve("new Town --rules freeform\nadd Vex")
    server.gm.post_command(command={"verb": "adopt", "text": [RULES_WITH_MARKUP]})
    server.gm.post_command("pray Vex")
    pages = [
        server.gm.get("table").text,
        server.gm.post_form("form", _verb="pray"),
        *server.journal.recap("all", "html"),
    ]
    assert all("&lt;" in page for page in pages)
    for tag in ("<i>Game", "<b>luck", "<u>Row", "<s>Mind", "<em>Pray", "<q>sun", "<sub>Whom", "<script>x"):
        assert not any(tag in page for page in pages)
