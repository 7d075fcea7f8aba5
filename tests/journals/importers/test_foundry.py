"""Visibility of Foundry cards, and detection of damaged databases."""

import json
import shutil
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import import_leveldb_or_skip
from support.imports import D20, export_commands, make_die, make_record, make_roll, read_player_log, write_records

from campaign_journal.journals import JournalError
from campaign_journal.journals.importers import import_log
from campaign_journal.journals.importers.foundry.messages import read_records
from campaign_journal.journals.importers.foundry.participants import Participants
from campaign_journal.journals.importers.log import Log

USERS = [{"_id": "u1", "name": "Robin", "role": 1}, {"_id": "gm", "name": "Sam", "role": 4}]
ACTORS = [
    {"_id": "vex", "type": "character"},
    {"_id": "hag", "type": "npc", "ownership": {"default": 0, "gm": 3}},
    {"_id": "owl", "type": "npc", "ownership": {"u1": 3}},
]
CARD = '<div class="new-system"><h3>Hex <b class="dc">DC 19</b></h3><p>Frogs.</p><h4 class="dice-total">17</h4></div>'
CARD_WITH_HEADER = (
    '<div class="card"><div class="mech-header"><span>Ram</span></div><b class="title target">Prince</b></div>'
)


def read_messages(*records):
    read_records(records, Participants(USERS, ACTORS, list(records)), log := Log("foundry"))
    return log.messages


def make_actor_record(user, actor, content="", **fields):
    return make_record("a", content, user=user, speaker={"alias": "Vex", "actor": actor}, **fields)


@pytest.mark.parametrize(("user", "actor"), [("gm", "hag"), ("gm", "vex"), ("u1", "hag"), ("unknown", "vex")])
def test_gm_card_is_reduced_to_public_summary(tmp_path, user, actor):
    write_records(tmp_path / "users.db", *USERS)
    write_records(tmp_path / "actors.db", *ACTORS)
    import_log(
        write_records(tmp_path / "messages.db", make_actor_record(user, actor, CARD, rolls=[D20])),
        tmp_path / "campaign.db",
    )
    [seen] = read_player_log(tmp_path / "campaign.db")
    assert seen.startswith("Vex") and "Hex: 17" in seen
    assert export_commands(tmp_path / "campaign.db")[2:] == [
        'roll "1d20 + 3" --speaker Vex --secret --dice 14 --for Hex',
        r'note "Hex DC 19\nFrogs.\n17" --speaker Vex --secret --plain',
    ]


@pytest.mark.parametrize("actor", ["vex", "owl"])
def test_player_card_is_public(actor):
    [message] = read_messages(make_actor_record("u1", actor, CARD, rolls=[D20]))
    assert (message.text, message.has_secret_part) == ("Hex DC 19\nFrogs.\n17", False)


@pytest.mark.parametrize(
    ("record", "text", "secret"),
    [
        (make_actor_record("gm", "hag", "17", rolls=[D20]), "", False),
        (make_actor_record("gm", "hag", "17", rolls=[D20], flavor="Claw"), "Claw: 17", True),
        (
            make_actor_record(
                "gm", "", "17", rolls=[make_roll("1d20 + 3", 17, make_die(20, 14), **{"class": "D20Roll"})]
            ),
            "A roll: 17",
            True,
        ),
        (
            make_actor_record(
                "gm", "", "17", rolls=[make_roll("1d20 + 3", 17, make_die(20, 14), **{"class": "BasicRoll"})]
            ),
            "",
            False,
        ),
        (make_actor_record("gm", "hag", CARD_WITH_HEADER, rolls=[D20]), "Ram: 17", True),
        (make_actor_record("u1", "vex", '<a class="inline-dsn-hidden">Hit</a>', rolls=[D20]), "Hit", False),
        (
            make_actor_record("gm", "hag", "4", rolls=[make_roll("1d6", 4, make_die(6, 4))], flavor="Recharge"),
            "",
            False,
        ),
        (
            make_actor_record("gm", "hag", CARD.replace('"new-system"', '"x" data-hide="true"'), rolls=[D20]),
            "Hex",
            True,
        ),
        (
            make_actor_record("u1", "vex", f'<p>Listen</p><div class="gm-visible-only">{CARD}</div>', rolls=[D20]),
            "Listen",
            True,
        ),
        (
            make_actor_record(
                "gm", "hag", "17", rolls=[D20], flavor="Claw", flags={"midi-qol": {"GMOnlyAttackRoll": 1}}
            ),
            "Claw",
            True,
        ),
    ],
)
def test_roll_with_hidden_breakdown_is_secret(record, text, secret):
    [message] = read_messages(record)
    assert (message.text, [roll.secret for roll in message.rolls]) == (text, [secret])


@pytest.mark.parametrize(
    "part",
    [
        '<span class="midi-qol-target-name midi-qol-gmTokenName">HIDDEN</span>',
        '<div class="keeper-only-block">HIDDEN</div>',
        '<label class="midi-qol-saveDC">HIDDEN</label>',
        '<span class="revealed gm-only">HIDDEN</span>',
        "<p style='DISPLAY : none'>HIDDEN</p>",
        "<p hidden><b hidden>HIDDEN</b></p>",
        "<section data-concealed><header></header><div>HIDDEN</div></section>",
    ],
)
def test_hidden_part_of_player_card_is_secret(part):
    [message] = read_messages(make_actor_record("u1", "vex", f'<div class="chat-card"><p>Hit</p>{part}</div>'))
    assert (message.text, message.secret_text) == ("Hit", "HIDDEN")


WRAPPERS = st.sampled_from(["<div>{}</div>", "<p>Open</p>{}", "<b>{}</b>", "<h3>Hex {}</h3>", '<li class="x">{}</li>'])
MARKS = st.from_regex(r'<(span|div) (class="zz[a-z-]{1,8}"|data-zz[a-z]{1,5}|id="x")>', fullmatch=True)


@settings(max_examples=60)
@given(st.lists(WRAPPERS, max_size=4), MARKS, st.sampled_from(["content", "flavor"]), st.booleans())
def test_unknown_gm_markup_is_secret(wrappers, mark, field, with_roll):
    inline = f'<a class="inline-roll" data-roll="{quote(make_roll("1d6[HIDDEN]", 4, make_die(6, 4)))}">4</a>'
    html = f"{mark}HIDDEN {inline}</{mark[1:].split()[0]}>"
    for wrapper in wrappers:
        html = wrapper.format(html)
    [message] = read_messages(make_actor_record("gm", "hag", rolls=[D20] * with_roll) | {field: html})
    assert "HIDDEN" not in repr([message.text, *(roll for roll in message.rolls if not roll.secret)])
    assert "HIDDEN" in message.secret_text


@pytest.mark.parametrize(
    ("written", "seen", "aside"),
    [
        ("@UUID[Actor.abcdefgh12345678]{The Hag} and @Actor[abcdefgh12345678]", "The Hag and (a link)", ""),
        ("@UUID[Compendium.pf2e.conditionitems.Item.Frightened], &amp;Reference[prone]", "Frightened, prone", ""),
        ("@UUID[Item.a]{Pick}@UUID[Item.b]{Mail}", "Pick · Mail", ""),
        ("@Damage[(2d6+1)[fire]] in a @Template[type:cone|distance:15]", "(2d6+1)[fire] in a cone 15", ""),
        ("[[/r 1d6[cold]]]{a chill}, [[/damage 2d4]]", "a chill, 2d4", ""),
        ("[[/save dex 15]] or [[/check ability=str dc=12]]", "dex or str", "DC 15 dex\nDC 12 str"),
        ("@Check[type:will|dc:20|showDC:all] me@example.org [sic]", "DC 20 will me@example.org [sic]", ""),
    ],
)
def test_links_are_replaced_with_labels(written, seen, aside):
    assert [
        (message.text, message.secret_text)
        for message in read_messages(make_actor_record("gm", "", written), make_actor_record("u1", "", written))
    ] == [(seen, aside)] * 2


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('Knocked <a>prone</a><a class="apply"><i class="fas"></i></a> again.', "Knocked prone again."),
        ("<span>60 feet;</span> <span>Dagger</span> <span>(+3)</span><span>.</span>", "60 feet; Dagger (+3)."),
        ("<strong>Materials</strong>Chalk, <strong>un</strong>blessed", "Materials · Chalk, unblessed"),
    ],
)
def test_separator_is_inserted_only_between_tags(html, text):
    assert read_messages(make_actor_record("u1", "vex", html))[0].text == text


@pytest.mark.parametrize(
    ("message_type", "user", "actor", "is_secret"),
    [
        ("timePassed", "gm", "", True),
        ("timePassed", "u1", "vex", True),
        ("rest", "gm", "hag", True),
        ("turn", "gm", "hag", True),
        ("rest", "u1", "vex", False),
    ],
)
def test_recovery_rolls_are_public_only_for_own_character(message_type, user, actor, is_secret):
    recharge = make_roll("1d6", 5, make_die(6, 5), **{"class": "BasicRoll"})
    [message] = read_messages(
        make_actor_record(user, actor, "<p>A day passes.</p>", type=message_type, rolls=[recharge, D20])
    )
    assert (message.text, [roll.secret for roll in message.rolls]) == ("A day passes.", [is_secret] * 2)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"active": True, "rerolled": True, "count": 10}, (20, 1)),
        ({"active": False, "rerolled": True}, (20, 1, "x")),
        ({"rerolled": True}, (20, 1, "x")),
    ],
)
def test_rerolled_die_counts_only_while_active(flags, expected):
    term = make_die(20) | {"results": [{"result": 1, **flags}]}
    assert read_messages(make_actor_record("u1", "vex", rolls=[make_roll("1d20min10", 10, term)]))[0].rolls[
        0
    ].faces == (expected,)


@pytest.mark.parametrize(
    ("key", "value", "private_count"),
    [
        ("core.moduleConfiguration", {"anonymous": True}, 1),
        ("core.moduleConfiguration", {"anonymous": False}, 0),
        ("midi-qol.ConfigSettings", {"hideRollDetails": "all"}, 1),
        ("pf2e.metagame_tokenSetsNameVisibility", True, 1),
        ("pf2e.metagame_tokenSetsNameVisibility", False, 0),
    ],
)
def test_concealing_setting_makes_gm_rolls_secret(tmp_path, key, value, private_count):
    write_records(tmp_path / "users.db", *USERS)
    write_records(tmp_path / "settings.db", {"_id": "s", "key": key, "value": json.dumps(value)})
    records = (
        make_actor_record("gm", "hag", CARD, rolls=[D20]),
        make_actor_record("u1", "vex", rolls=[D20]) | {"_id": "b"},
    )
    assert import_log(write_records(tmp_path / "messages.db", *records), tmp_path / "j")["private"] == private_count


def test_damaged_settings_make_gm_rolls_secret(tmp_path):
    write_records(tmp_path / "users.db", *USERS)
    (tmp_path / "settings.db").write_text('{"_id": "s", "key": "core.moduleConfiguration", "value": "{')
    chat = write_records(tmp_path / "messages.db", make_actor_record("gm", "hag", CARD, rolls=[D20]))
    summary = import_log(chat, tmp_path / "j")
    assert summary["private"] == 1 and "Damaged settings" in summary["warnings"][0]


def test_uncommon_language_is_secret():
    spoken = [
        make_actor_record("gm", "hag", "Hm", style=2, flags={"polyglot": {"language": language}})
        for language in ("common", "sylvan")
    ]
    assert [message.secret for message in read_messages(*spoken)] == [False, True]


def test_ambiguous_penalty_die_has_no_face():
    tens = [make_die(10, face) | {"class": "CoC7DecaderDie"} for face in (10, 6)]
    resolved, ambiguous = read_messages(
        *(
            make_actor_record("u1", "vex", rolls=[make_roll("2dt+1d10", total, *tens, make_die(10, 10))])
            for total in (100, 70)
        )
    )
    assert (resolved.rolls[0][:3], ambiguous.rolls[0][:4]) == (
        ("d100", ((100, 100),), "100"),
        ("d100", (), "", "(100 or 60)"),
    )


@pytest.mark.parametrize(("sizes", "sessions"), [((30, 3, 30), 2), ((8, 3, 8), 3), ((2, 1, 1, 2), 2), ((1, 9, 1), 3)])
def test_small_group_between_long_sessions_is_merged(tmp_path, sizes, sessions):
    records = [make_record(f"{day}-{n}", "Hm", 1440 * day + n) for day, size in enumerate(sizes) for n in range(size)]
    assert (
        import_log(write_records(tmp_path / "messages.db", *records), tmp_path / "j")["added"]["sessions"] == sessions
    )


@pytest.fixture
def running(tmp_path):
    """Return a copy of an open database in which only the write-ahead log marks a message as a whisper."""
    with import_leveldb_or_skip().Rdict(
        str(tmp_path / "live"), import_leveldb_or_skip().Options(raw_mode=True)
    ) as database:
        database[b"!messages!a"] = json.dumps(make_record("a", "Oops")).encode()
        database.flush()
        database[b"!messages!a"] = json.dumps(make_record("a", "Oops", whisper=["gm"])).encode()
        database.flush_wal()
        return shutil.copytree(tmp_path / "live", tmp_path / "messages", ignore=shutil.ignore_patterns("LOCK"))


@pytest.mark.parametrize("harm", ["flipped", "cut", "missing", "stale", "no CURRENT"])
def test_damaged_write_ahead_log_is_rejected(tmp_path, running, harm):
    assert import_log(running, tmp_path / "whole.db")["private"] == 1
    log = max(running.glob("*.log"))
    data = log.read_bytes()
    {
        "flipped": lambda: log.write_bytes(data[:30] + bytes([data[30] ^ 1]) + data[31:]),
        "cut": lambda: log.write_bytes(data[:-5]),
        "missing": log.unlink,
        "stale": lambda: log.replace(log.with_name("000001.log")).write_bytes(b""),
        "no CURRENT": (running / "CURRENT").unlink,
    }[harm]()
    write_records(tmp_path / "messages.db", make_record("a", "From before the world was migrated"))
    with pytest.raises(JournalError, match=r"(damaged or incomplete|lacks \d+\.log).*Stop Foundry"):
        import_log(tmp_path, tmp_path / "campaign.db")
    assert not (tmp_path / "campaign.db").exists()
