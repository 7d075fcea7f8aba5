from html import escape

import pytest
from support.imports import count_by_reason, export_commands, read_player_log

from campaign_journal.journals.importers import import_log

START = '<a name="2025-01-11" /><b>Session started at 2025-01-11 / 19:02</b>'
ROLLS, CHAT, EMOTES = "#660066", "#000000", "#880000"


def format_line(text, roll="", colour=ROLLS):
    text = escape(text).replace("\n", "&#10;")
    return f'<font color="{colour}">{text}</font>{roll and f" [{roll}]"}<br />'


def write_database(directory, character="Oda", show_gm_rolls="on"):
    options = f'<options><REVL type="string">{show_gm_rolls}</REVL></options>' if show_gm_rolls else ""
    sheet = f"<charsheet><id-1><name>{character}</name></id-1></charsheet>"
    (directory / "db.xml").write_text(f"<root>{sheet}{options}</root>", "utf-8")


@pytest.fixture
def chatlog(tmp_path):
    write_database(tmp_path)

    def import_lines(*lines):
        (tmp_path / "chatlog.html").write_text("\r\n".join([START, *lines]), encoding="utf-8")
        summary = import_log(tmp_path, tmp_path / "campaign.db")
        return summary, [
            command for command in export_commands(tmp_path / "campaign.db") if not command.startswith("session")
        ]

    return import_lines


@pytest.mark.parametrize(
    ("roll", "kept"),
    [
        ("1r20-1 = 2", "roll 1d20-1 --speaker Oda --dice 3"),
        ("d8+3p6+5 = 18", "logged-roll d8+3d6+5 --speaker Oda --total 18"),
        ("d20+1 = 30", "logged-roll d20+1 --speaker Oda --total 30"),
        (" = 6", "note 6 --speaker Oda"),
        ("-5", "note -5 --speaker Oda"),
    ],
)
def test_face_is_derived_only_for_single_die(chatlog, roll, kept):
    assert chatlog(format_line("Oda: ", roll))[1] == [kept]


def test_speaker_is_parsed_from_each_line_type(chatlog):
    assert chatlog(
        format_line("Oda Reed (softly): Now: run.", colour=CHAT),
        format_line("robin (Oda Reed): brb", colour=CHAT),
        format_line("Oda Reed laughs.", colour=EMOTES),
        format_line("Night falls.", colour=CHAT),
        format_line("Oda Reed -> GM: Psst"),
    )[1] == [
        'note "(softly) Now: run." --speaker "Oda Reed"',
        'note "(Oda Reed) brb" --speaker robin',
        'note "Oda Reed laughs." --speaker "Oda Reed"',
        'note "Night falls."',
        'note "(To GM) Psst" --speaker "Oda Reed" --secret',
    ]


@pytest.mark.parametrize(
    ("lines", "public"),
    [
        (
            [format_line("Eel 2: [ATTACK (M)] Bite [EFFECTS HIDDEN]", "d20+4 = 15")],
            ['"Bite attack: 15" --speaker "Eel 2"'],
        ),
        (
            [format_line("Eel 2: [SAVE] Wisdom (vs. DC 12) [HIDDEN]", "d20+3 = 14")],
            ['"Wisdom save: 14" --speaker "Eel 2"'],
        ),
        ([format_line("Eel 2: [SAVE VS] HIDDEN [DEX DC 13]", "13")], []),
        ([format_line("Damage [7] -> [to Eel 2] [STATUS: HIDDEN]")], ['"Damage [7] -> [to Eel 2]"']),
        ([format_line("Oda: [TOWER] [SAVE]", "d20 = 3"), format_line("Save [3] -> [for HIDDEN] [FAILURE]")], []),
        ([format_line("[TURN] HIDDEN", colour=CHAT), format_line("Effect ['HIDDEN'] -> [to Oda]", colour=CHAT)], []),
        ([format_line("GM: [TABLE] Ambushes = ", "d6 = 2"), format_line("HIDDEN")], []),
        ([format_line("Eel [Aquan]: [Translation] HIDDEN", colour=CHAT), format_line("HIDDEN", colour=CHAT)], []),
        ([format_line("[Oda 2] -> GM:\xa0HIDDEN", colour=CHAT)], []),
        ([format_line(" -> Oda [Aquan]: HIDDEN", colour=CHAT)], []),
    ],
)
def test_gm_only_text_is_secret(chatlog, lines, public):
    kept = chatlog(*lines)[1]
    assert [command.removeprefix("note ") for command in kept if "--secret" not in command] == public
    assert any("HIDDEN" in command for command in kept)


def test_database_identifies_player_characters(chatlog, tmp_path):
    write_database(tmp_path, "Unit 7")
    kept = chatlog(format_line("Unit 7: [INIT]", "d20+1 = 5"), format_line("Strahd: [INIT]", "d20+9 = 15"))[1]
    assert ["--secret" in command for command in kept] == [False, False, True]


@pytest.mark.parametrize("database", [None, "<root", "<root><options><REVL>on</REVL></options></root>"])
@pytest.mark.parametrize("colour", [ROLLS, CHAT, "#123456"])
def test_unknown_speaker_discloses_no_statistics(chatlog, tmp_path, database, colour):
    (tmp_path / "db.xml").write_text(database, "utf-8") if database else (tmp_path / "db.xml").unlink()
    chatlog(
        format_line("The Count: [ATTACK (M)] Bite +77", "1d20+77 = 90", colour),
        format_line("Attack [90] -> [at Oda] [vs DC 77] [HIT]", colour=colour),
        format_line("The Count: ", "1d20+77 = 91", colour),
        format_line("The Count: [SKILL] Gaze (DC 77)", "1d20 + 1 = 5", colour),
        format_line("The Count: [CAST] Charm", "77", colour),
        format_line("The Count: [EFFECT] Regeneration 77", colour=colour),
    )
    public_text = "\n".join(read_player_log(tmp_path / "campaign.db"))
    assert ("Bite attack: 90" in public_text) == ("REVL" in (database or ""))
    assert "77" not in public_text


@pytest.mark.parametrize(("option", "has_database"), [("off", True), (None, True), ("on", False)])
def test_gm_rolls_are_secret_unless_campaign_shows_them(chatlog, tmp_path, option, has_database):
    write_database(tmp_path, show_gm_rolls=option) if has_database else (tmp_path / "db.xml").unlink()
    chatlog(
        format_line("The Count: [ATTACK] Bite", "d20+1 = 9"),
        format_line("Attack [9] -> [at Oda]"),
        format_line("GM: ", "d6 = 2"),
    )
    assert read_player_log(tmp_path / "campaign.db") == []


@pytest.mark.parametrize("evidence", [" (Oda): brb", "Oda: [TOWER] Insight", "Oda -> GM: Psst", " -> Oda: Psst"])
def test_without_database_only_likely_players_have_public_totals(chatlog, tmp_path, evidence):
    (tmp_path / "db.xml").unlink()
    rolls = [format_line(f"{name}: [ATTACK] Bite", f"d20+1 = {total}") for name, total in (("Oda", 9), ("Eel", 17))]
    chatlog(*rolls, format_line(evidence, colour=CHAT))
    public_text = "\n".join(read_player_log(tmp_path / "campaign.db"))
    assert "Bite attack: 9" in public_text and "17" not in public_text


@pytest.mark.parametrize("text", ["Oda: [SAVE VS] Charm", "Eel: [SAVE VS] Charm", "Oda -> GM: Psst"])
@pytest.mark.parametrize("result", ["17", " = 17", "12+5 = 17"])
def test_result_without_dice_is_note(chatlog, text, result):
    summary, [command] = chatlog(format_line(text, result))
    assert summary["rolls"] == 0
    assert command.startswith("note") and ": 17" in command


@pytest.mark.parametrize(
    "start", ["<b>Session started at </b>", "<b>Chat log started at 19:02</b>", "<b>Session started</b>"]
)
def test_undated_start_begins_game_session(chatlog, tmp_path, start):
    speech, whisper = format_line("Oda: Hello", colour=CHAT), format_line("Oda -> GM: Psst")
    lines = [speech, start, speech, start, whisper, start, speech]
    assert chatlog(*lines)[0]["added"]["sessions"] == 3
    assert chatlog(*lines, speech, start, speech)[0]["added"] == {"notes": 2, "rolls": 0, "secrets": 0, "sessions": 1}


def test_start_without_time_uses_anchor_date(chatlog, tmp_path):
    chatlog('<a name="2025-02-01" /><b>Session started at </b>', format_line("Oda: Hello", colour=CHAT))
    assert export_commands(tmp_path / "campaign.db")[0] == "session --date 2025-02-01"


def test_reimport_adds_new_duplicate_lines(chatlog):
    notice, roll = format_line("5E ruleset v3.1.7\nCopyright 2015", colour=EMOTES), format_line("Oda: ", "d6 = 2")
    assert count_by_reason(chatlog(notice, roll, "<<<<<<< HEAD")[0]["skipped"]) == {
        "a system notice": 1,
        "damaged, and cannot be read": 1,
    }
    summary, _ = chatlog(notice, roll, roll, START.replace("19:02", "20:02"), roll, START.replace("-11", "-12"), notice)
    assert summary["added"] == {"notes": 0, "rolls": 2, "secrets": 0, "sessions": 0}
