import json
from base64 import b64encode
from datetime import UTC, datetime
from html import escape

import pytest
from support.imports import count_by_reason, import_text

from campaign_journal.journals import Journal, JournalError


def make_message_id(number):
    return f"-O00000{number}abcdefghijkl"


def render_page(*messages):
    """Return an archive page. Each of `messages` is a tuple of CSS classes, heading and body."""
    return "\n".join(
        f'<div class="message {kind}" data-messageid="{make_message_id(number)}">'
        + (heading and f'<span class="tstamp">7:00PM</span><span class="by">{heading}:</span>')
        + f"{body}</div>"
        for number, (kind, heading, body) in enumerate(messages)
    )


def render_roll(formula, total, sides, *faces):
    dice = "+".join(f'<div class="diceroll d{sides}"><div class="didroll">{face}</div></div>' for face in faces)
    return (
        f'<div class="formula">{formula}</div><div class="formula formattedformula">({dice})</div>'
        f'<strong>=</strong><div class="rolled">{total}</div>'
    )


def render_inline_roll(formula, total, *terms, attribute="title"):
    groups = ("+".join(f'<span class="basicdiceroll">{face}</span>' for face in faces) for faces in terms)
    tooltip = f'<img src="q.png"> Rolling {formula} = ' + ("+".join(f"({group})" for group in groups) or formula)
    return f'<span class="inlinerollresult" {attribute}="{escape(tooltip)}">{total}</span>'


def render_msgdata(*messages):
    pages = [
        {make_message_id(number): {"who": "Vex", "type": "general", **fields}} for number, fields in enumerate(messages)
    ]
    return f'<script>var msgdata = "{b64encode(json.dumps(pages, ensure_ascii=False).encode()).decode()}";</script>'


def make_result(total, sides, *faces):
    return {"total": total, "rolls": [{"type": "R", "sides": sides, "results": [{"v": face} for face in faces]}]}


def test_message_without_heading_inherits_speaker(tmp_path):
    _, lines = import_text(
        tmp_path,
        render_page(
            ("general", "Vex", "Fish &amp; salt"),
            ("rollresult", "", render_roll("rolling 2d20kh1", 15, 20, 15, 4)),
            ("rollresult", "Tor", render_roll("rolling 2dF", 0, 6, "+", "-")),
            ("desc", "", "Night falls."),
        ),
    )
    assert lines == [
        'note "Fish & salt" --speaker Vex --plain',
        "roll 2d20kh1 --speaker Vex --dice 15,4",
        "roll 2dF --speaker Tor --dice 1,-1",
        'note "Night falls."',
    ]


def test_timestamp_is_decoded_from_id(tmp_path):
    import_text(tmp_path, render_page(("general", "Vex", "Hello")))
    with Journal.open(tmp_path / "campaign.db") as journal:
        recorded_at = datetime.fromisoformat(journal.load_history().get_entry(3).at)
    assert recorded_at == datetime.fromtimestamp((25 * 64**6 + sum(64**n for n in range(6))) // 1000, UTC)


@pytest.mark.parametrize("attribute", ["title", "original-title"])
def test_inline_rolls_are_read_from_their_tooltips(tmp_path, attribute):
    attack = render_inline_roll("1d20cs>19 + 1d4[d8 bless]", 13, [11], [2], attribute=attribute)
    card = f"<table><caption>Sword</caption><tr><td>{attack}</td><td>{render_inline_roll('2*3', 6)}</td></tr></table>"
    assert import_text(tmp_path, render_page(("general", "Vex", card)))[1] == [
        r'note "Sword\n13 · 6" --speaker Vex --plain',
        'logged-roll "1d20cs>19 + 1d4[d8 bless]" --speaker Vex --faces d20:11,d4:2 --total 13 --for Sword',
    ]


@pytest.mark.parametrize(
    "private",
    [
        ("private whisper", "(To GM)", "HIDDEN"),
        ("whisper", "(From HIDDEN)", "HIDDEN"),
        ("rollresult private", "HIDDEN", render_roll("(To GM)rolling 1d6", 3, 6, 3)),
        ("general hidden-message", "Vex", "HIDDEN"),
        ("some-new-kind", "Vex", "HIDDEN"),
    ],
)
def test_private_message_does_not_leak_into_adjacent_messages(tmp_path, private):
    summary, lines = import_text(
        tmp_path, render_page(("general", "Vex", "<div><b>Left open"), private, ("general", "", "After"))
    )
    assert summary["private"] == 1
    assert [("--secret" in line, "HIDDEN" in line) for line in lines] == [(False, False), (True, True), (False, False)]


def test_message_without_id_is_reported(tmp_path):
    summary, lines = import_text(
        tmp_path, render_page(("general", "Vex", "Hi")) + '<div class="message system">Tips</div>'
    )
    assert lines == ["note Hi --speaker Vex"]
    assert count_by_reason(summary["skipped"]) == {"no message id, as with Roll20's own notices": 1}


def test_msgdata_imports_each_message_type(tmp_path):
    group = {"total": 5, "rolls": [{"type": "G", "rolls": [make_result(5, 6, 5)["rolls"]], "results": [{"v": 5}]}]}
    _, lines = import_text(
        tmp_path,
        render_msgdata(
            {"content": "<sighs> Привет"},
            {"type": "rollresult", "origRoll": "{1d6}", "content": json.dumps(group)},
            {"type": "gmrollresult", "origRoll": "1d20", "content": json.dumps(make_result(7, 20, 7))},
            {"type": "whisper", "target": "gm", "content": "Psst"},
            {
                "rolltemplate": "simple",
                "content": "{{rname=Sword}} {{hit=$[[0]]}} {{bonus=$[[1]]}}",
                "inlinerolls": [{"expression": "1d8", "results": make_result(2, 8, 2)}, {"results": {"total": 3}}],
            },
        ),
    )
    assert lines == [
        'note "<sighs> Привет" --speaker Vex --plain',
        "roll {1d6} --speaker Vex --dice 5",
        "roll 1d20 --speaker Vex --secret --dice 7",
        "note Psst --speaker Vex --secret",
        r'note "rname: Sword\nhit: 2\nbonus: 3" --speaker Vex --plain',
        "roll 1d8 --speaker Vex --dice 2 --for Sword",
    ]


def test_message_in_both_forms_is_imported_once(tmp_path):
    shown = render_page(("general", "Vex", "Hi"))
    assert import_text(tmp_path, shown + render_msgdata({"content": "Hi"}))[1] == ["note Hi --speaker Vex"]
    assert import_text(tmp_path, shown)[0]["already_imported"] == 1


def test_truncated_archive_is_rejected(tmp_path):
    with pytest.raises(JournalError, match="truncated"):
        import_text(tmp_path, render_msgdata({"content": "Hi"})[:-30])


def test_emote_speaker_is_leading_public_name(tmp_path):
    talk = [("general", "Vex", "Hi"), ("general", "Vex Reed", "Ho"), ("whisper", "Hag", "Psst")]
    _, lines = import_text(
        tmp_path, render_page(*talk, ("emote", "", "Vex Reed's hat falls."), ("emote", "", "Hag grins."))
    )
    assert [line.rpartition("--speaker ")[2] for line in lines[3:]] == ['"Vex Reed"', "Someone"]


@pytest.mark.parametrize(
    ("formula", "total", "shown", "faces"),
    [("2d4!!", 10, (9, 1), "4,4,1,1"), ("2d4!p", 6, (4, 0, 2), "4,1,2"), ("1d4!!>3", 9, (9,), "--total 9")],
)
def test_exploded_die_restores_rolled_faces(tmp_path, formula, total, shown, faces):
    [line] = import_text(tmp_path, render_page(("rollresult", "Vex", render_roll(formula, total, 4, *shown))))[1]
    assert faces in line and ":9" not in line


def test_dropped_dice_are_not_naturals(tmp_path):
    typed = render_roll("2d20k1[x]", 9, 20, 1, 9).replace("diceroll d20", "diceroll d20 dropped", 1)
    tipped = render_inline_roll("2d20k1cs>19", 9, [1, 9]).replace("basicdiceroll", "basicdiceroll dropped", 1)
    import_text(tmp_path, render_page(("rollresult", "Vex", typed), ("general", "Vex", tipped)))
    with Journal.open(tmp_path / "campaign.db") as journal:
        assert (journal.stats()["dice"]["d20"]["count"], journal.stats()["natural_1s"]) == (4, 0)


def render_check(template, first="", second=""):
    bless = render_inline_roll("1d4", 2, [2])
    checks = (
        f'<div class="sheet-adv"><span class="{grey}">'
        f"{render_inline_roll('1d20+3', face + 3, [face])} + {bless}</span></div>"
        for face, grey in ((20, first), (4, second))
    )
    label = '<div class="sheet-label"><span>Stealth <span>(3)</span></span></div>'
    return f'<div class="sheet-rolltemplate-{template}">{"".join(checks)}{label}</div>'


@pytest.mark.parametrize(
    ("greyed", "kept"),
    [
        ({"first": "sheet-grey"}, 'd20:20x,d20:4 --total 7 --for "Stealth (with disadvantage)"'),
        ({"second": "sheet-grey"}, 'd20:20,d20:4x --total 23 --for "Stealth (with advantage)"'),
        ({}, 'd20:20,d20:4x --total 23 --for "Stealth (7 on the second die)"'),
    ],
)
def test_5e_d20_pair_is_merged(tmp_path, greyed, kept):
    assert import_text(tmp_path, render_page(("general", "Vex", render_check("simple", **greyed))))[1][1:] == [
        f"logged-roll 1d20+3 --speaker Vex --faces {kept}",
        "roll 1d4 --speaker Vex --dice 2 --for Stealth",
    ]


def make_attack(face, template="atkdmg", **overrides):
    fields = "{{rname=[^{club-u}](~x|y)}} {{r1=$[[0]]}} {{normal=1}} {{dmg1flag=1}} {{dmg1=$[[1]]}} {{crit1=$[[2]]}}"
    rolls = [
        ("1d20cs>19+3", make_result(face + 3, 20, face)),
        ("1d4", make_result(2, 4, 2)),
        ("1d4", make_result(4, 4, 4)),
    ]
    inlinerolls = [{"expression": formula, "results": results} for formula, results in rolls]
    return {"rolltemplate": template, "content": fields + " {{desc=Frogs}}", "inlinerolls": inlinerolls, **overrides}


@pytest.mark.parametrize(("face", "rolls"), [(18, 2), (19, 3)])
def test_critical_dice_count_only_on_a_critical_hit(tmp_path, face, rolls):
    assert import_text(tmp_path, render_msgdata(make_attack(face)))[0]["rolls"] == rolls


@pytest.mark.parametrize(
    ("archive", "public"),
    [
        (render_msgdata(make_attack(8, "npcaction")), "Club: 11, 2"),
        (render_msgdata({"who": "Sam (GM)", "playerid": "p"}, make_attack(8, playerid="p")), "Club: 11, 2"),
        (render_msgdata(make_attack(8, "another", who="Sam (GM)")), "Club: 11"),
        (render_page(("general", "Hag", render_check("npc", "sheet-grey"))), "Stealth: 7, 2"),
        (render_page(("general you", "Sam (GM)", ""), ("general you", "Hag", render_check("atk"))), "Stealth: 23, 2"),
    ],
)
def test_gm_template_is_reduced_to_public_summary(tmp_path, archive, public):
    lines = import_text(tmp_path, archive)[1]
    assert [line.partition(" --")[0] for line in lines if "--secret" not in line] == [f'note "{public}"']


def test_hidden_part_of_player_message_is_secret(tmp_path):
    hidden = f'Open<div style="display: none">HIDDEN {render_inline_roll("1d6[HIDDEN]", 3, [3])}</div>'
    fields = {"rolltemplate": "another", "content": "{{name=Open}} {{gm_note=HIDDEN}}"}
    _, lines = import_text(tmp_path, render_msgdata(fields) + render_page(("desc", "", ""), ("general", "Vex", hidden)))
    assert [("--secret" in line) for line in lines] == [("HIDDEN" in line) for line in lines] == [0, 1, 0, 1, 1]
