"""Behaviour common to all imports, tested with Foundry logs."""

import json
import sys
from urllib.parse import quote

import pytest
from support.imports import (
    D20,
    count_by_reason,
    export_commands,
    make_die,
    make_record,
    make_roll,
    read_player_log,
    write_leveldb,
    write_records,
)

from campaign_journal.domain.dice.faces import format_die_name
from campaign_journal.journals import Journal, JournalError, replay
from campaign_journal.journals.importers import import_log
from campaign_journal.journals.writer import Writer


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "campaign.db"


@pytest.fixture
def chat(tmp_path, journal):
    """Return a function that imports its arguments as the records of a `messages.db`."""
    return lambda *records, **options: import_log(write_records(tmp_path / "messages.db", *records), journal, **options)


def test_import_orders_entries_by_time(chat, journal):
    chat(
        make_record("b", "17", 5, flavor="<b>Stealth</b>", rolls=[D20]),
        make_record("a", "<p>Fish &amp; salt</p><p>Go.</p>"),
    )
    assert export_commands(journal) == [
        "session --date 2024-03-02",
        r'note "Fish & salt\nGo." --speaker Vex --plain',
        'roll "1d20 + 3" --speaker Vex --dice 14 --for Stealth',
    ]
    with Journal.open(journal) as open_journal:
        assert open_journal.load_history().get_entry(4).at.startswith("2024-03-02T19:05:00")


@pytest.mark.parametrize(
    ("stored", "dice"),
    [
        ({"roll": json.dumps({"total": 4, "dice": [{"faces": 6, "rolls": [{"roll": 4}]}], "parts": ["_d0"]})}, "d6:4"),
        ({"roll": make_roll("2d8 +  + 1", 9, make_die(8, 3, 5))}, "d8:3,d8:5"),
        ({"rolls": [make_roll("max(1d4, 2)", 3, dice=[make_die(4, 3)])]}, "d4:3"),
        ({"rolls": [make_roll("max(1d4, 2)", 3, {"terms": ["1d4"], "rolls": [{"terms": [make_die(4, 3)]}]})]}, "d4:3"),
        (
            {"rolls": [make_roll("{1d6}kh", 2, {"rolls": [{"terms": [make_die(6, 2)]}], "results": [{"result": 2}]})]},
            "d6:2",
        ),
        ({"rolls": [make_roll("(1+0)d6", 5, {"number": {"term": {}}, "faces": 6, "die": make_die(6, 5)})]}, "d6:5"),
        ({"rolls": [make_roll("1df[luck]", -1, make_die(3, -1) | {"class": "FateDie"})]}, "dF:-1"),
    ],
)
def test_import_finds_dice_in_each_roll_format(chat, journal, stored, dice):
    assert chat(make_record("a", **stored))["rolls"] == 1
    with Journal.open(journal) as open_journal:
        [roll] = open_journal.load_history().get_entry(open_journal.head).events
    assert ",".join(f"{format_die_name(sides)}:{face}" for sides, face in roll.faces) == dice


def test_only_evaluated_inline_rolls_are_imported(chat, journal):
    result = quote(make_roll("1d6[X]", 4, make_die(6, 4))).replace("X", "%u0416")
    chat(make_record("a", f'<a class="inline-roll roll">1d8</a> or <a class="inline-roll" data-roll="{result}">4</a>'))
    assert export_commands(journal)[1:] == [
        'note "1d8 or 4" --speaker Vex',
        "roll 1d6[Ж] --speaker Vex --dice 4",
    ]


@pytest.mark.parametrize(
    "private",
    [
        make_record("x", "HIDDEN", 1, "HIDDEN", whisper=["u2"]),
        make_record("x", "17", 1, flavor="HIDDEN", blind=True, rolls=[D20]),
        make_record("x", "HIDDEN", -5000, whisper=["u2"]),
        make_record("x", "HIDDEN", 400, whisper=["u2"]),
        make_record("x", '<section class="secret">HIDDEN</section>', 1),
        make_record("x", '<div data-visibility="gm">HIDDEN</div>', 1),
    ],
)
def test_secret_message_does_not_change_player_recap(tmp_path, private):
    public = [make_record("a", "Hello"), make_record("b", "Again", 700)]
    recaps = []
    for name, records in (("with", [*public, private]), ("without", public)):
        import_log(write_records(tmp_path / "messages.db", *records), tmp_path / name)
        with Journal.open(tmp_path / name) as open_journal:
            recaps.append((open_journal.recap("all"), "HIDDEN" in open_journal.recap("all", gm=True)[0]))
    assert recaps == [(recaps[1][0], True), (recaps[1][0], False)]


def test_summary_counts_skipped_records(chat, journal):
    summary = chat(
        make_record("a", "Draft"),
        make_record("a", "Final"),
        make_record("b", "Gone"),
        {"_id": "b", "$$deleted": True},
        make_record("c", '<img src="map.png">'),
        make_record("d", "Still here", rolls=["{"]),
        {"$$indexCreated": {"fieldName": "x"}},
        {"_id": "e", "name": "An actor"},
        '{"_id": "f", "content": "Cut sh',
    )
    assert export_commands(journal)[1:] == ["note Final --speaker Vex", 'note "Still here" --speaker Vex']
    assert count_by_reason(summary["skipped"]) == {
        "replaced by a later version of the message": 1,
        "deleted in Foundry": 1,
        "neither text nor dice": 1,
        "a roll whose record is damaged; the rest of its message is kept": 1,
        "database index metadata": 1,
        "not a chat message": 1,
        "damaged, and cannot be read": 1,
    }


def test_summary_counts_values_truncated_to_limits(chat, journal):
    huge = make_roll("1001d6", 1001, make_die(6, *[1] * 1001))
    summary = chat(
        make_record("a", "x" * 100_001, alias="N" * 300),
        make_record("b", "\ud83c", 1),
        make_record("c", "", 2, rolls=[huge]),
    )
    assert summary["added"] == {"notes": 3, "rolls": 1, "secrets": 0, "sessions": 1}
    assert len(summary["changed"]) == 4
    assert export_commands(journal)[-1].endswith("--total 1001")


@pytest.mark.parametrize(("gap", "sessions"), [({}, 2), ({"gap": 1}, 3), ({"gap": 24}, 1)])
def test_gap_starts_game_session(chat, gap, sessions):
    assert (
        chat(make_record("a", "1"), make_record("b", "2", 359), make_record("c", "3", 719), **gap)["added"]["sessions"]
        == sessions
    )


def test_reimport_adds_only_new_messages(chat, journal, tmp_path):
    records = [
        make_record("a", "One"),
        make_record("b", "Two", 10, rolls=[D20]),
        make_record("c", "Three", 20),
        make_record("d", "Four", 2000),
    ]
    chat(*records[:2])
    assert not any(chat(*records[:2])["added"].values())
    assert chat(*records)["already_imported"] == 2
    import_log(tmp_path / "messages.db", tmp_path / "at-once.db")
    assert export_commands(journal) == export_commands(tmp_path / "at-once.db")


def test_reimport_hides_every_entry_of_message_that_became_private(chat, journal):
    chat(make_record("a", 'Oops "x"\nmore', rolls=[D20]), make_record("b", "Hello"))
    result = chat(make_record("a", 'Oops "x"\nmore', rolls=[D20], whisper=["u2"]), make_record("b", "Hello"))
    assert "now private: 3 and 4." in result["warnings"][0]
    assert ["Hello" in line for line in read_player_log(journal)] == [True]
    assert ["--secret" in line for line in export_commands(journal)[1:]] == [True, True, False]


@pytest.mark.parametrize("correction", ["undo 4", "reveal 3"])
def test_reimport_keeps_entry_that_user_made_public_again(chat, journal, correction):
    chat(make_record("a", "Oops"))
    chat(make_record("a", "Oops", whisper=["u2"]))
    with Journal.open(journal) as open_journal:
        open_journal.run(correction)
    chat(make_record("a", "Oops", whisper=["u2"]))
    assert "Oops" in "".join(read_player_log(journal))


@pytest.mark.parametrize("rules", ["murdham", "sunder", "freeform"])
def test_import_appends_under_any_ruleset(chat, journal, rules):
    with Journal.create(journal, "Ours", rules) as open_journal:
        open_journal.run("note Before")
    assert not chat(make_record("a", "17", rolls=[D20]), make_record("b", "Hello", 1))["created"]
    with Journal.open(journal) as open_journal:
        assert (open_journal.ruleset.name, open_journal.head, open_journal.verify()["entries"]) == (rules, 5, 5)
        assert "Vex: Hello" in open_journal.recap(format="text")[0]
        assert "Vex rolls 1d20 + 3: 17 (14)." in open_journal.answer("log --all")  # A recap omits an ordinary roll.


def test_reimport_preserves_corrections(chat, journal):
    records = [
        make_record("a", "17", rolls=[D20]),
        make_record("b", "Oops", 1),
        make_record("c", "Psst", 2, whisper=["u2"]),
    ]
    chat(*records)
    with Journal.open(journal) as open_journal:
        open_journal.play("amend 3 --dice 20\nundo 4\nreveal 5")
        assert not any(chat(*records)["added"].values())
        recap = open_journal.recap(format="text")
        assert "(23 in all)" in recap[0] and "Psst" in recap[0] and "Oops" not in recap[0]


def test_corrected_import_survives_export(chat, journal, tmp_path):
    chat(make_record("a", "17", rolls=[D20]), make_record("b", "Oops", 1), make_record("c", "Psst", 2, whisper=["u2"]))
    with Journal.open(journal) as open_journal:
        open_journal.play("amend 3 --dice 20\nundo 4\nreveal 5")
        recap = open_journal.recap(format="text")
        assert "(23 in all). (Corrected.)" in recap[0]
        # A script holds the corrected history without its corrections, so its replay marks no entry.
        for format, expected in (("script", [recap[0].replace(" (Corrected.)", "")]), ("jsonl", recap)):
            open_journal.write(open_journal.export(format), tmp_path / format)
            with replay(tmp_path / format, tmp_path / f"{format}.db") as copy:
                assert copy.recap(format="text") == expected
    assert import_log(tmp_path / "messages.db", tmp_path / "jsonl.db")["already_imported"] == 3


@pytest.mark.parametrize("existing", [False, True])
def test_interrupted_import_writes_nothing(chat, journal, tmp_path, monkeypatch, existing):
    if existing:
        chat(make_record("first", "Hello"))

    record = Writer.record

    def record_until_interrupt(writer, command, **options):
        if writer.head > 1200:  # Past the first pages, which the store already holds.
            raise KeyboardInterrupt
        return record(writer, command, **options)

    monkeypatch.setattr(Writer, "record", record_until_interrupt)
    with pytest.raises(KeyboardInterrupt):
        chat(*(make_record(f"m{n}", "Talk") for n in range(1300)))
    assert (
        len(export_commands(journal)) == 2
        if existing
        else [path.name for path in tmp_path.iterdir()] == ["messages.db"]
    )


def test_dry_run_counts_without_writing(chat, journal):
    assert chat(make_record("a", "One"), dry_run=True)["added"]["notes"] == 1
    assert not journal.exists()
    chat(make_record("a", "One"))
    assert chat(make_record("b", "Two"), dry_run=True)["added"]["notes"] == 1
    assert len(export_commands(journal)) == 2


def test_world_import_uses_current_databases(tmp_path, journal):
    world = tmp_path / "world"
    write_records(world / "world.json", {"title": "The Reed Fen"})
    stale = write_records(world / "data/messages.db", make_record("a", "Stale"))
    write_leveldb(world / "data/messages", make_record("a", "Fresh", alias=None, user=None, author="u7"))
    write_leveldb(world / "data/users", {"_id": "u7", "name": "Robin"})

    import_log(world, journal)
    assert export_commands(journal)[1:] == ["note Fresh --speaker Robin"]
    with Journal.open(journal) as open_journal:
        assert open_journal.load_history().state.title == "The Reed Fen"
    assert "Import that directory" in import_log(stale, journal)["warnings"][0]


def test_world_import_does_not_modify_source(tmp_path, journal):
    world = tmp_path / "world"
    write_leveldb(world / "data/messages", make_record("a", "Hello"))

    def snapshot_files():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in world.rglob("*") if path.is_file()}

    before = snapshot_files()
    import_log(world, journal)
    assert snapshot_files() == before


def test_speaker_defaults_to_user_name(chat, journal, tmp_path):
    assert "users.db" in chat(make_record("a", "One", alias=""))["warnings"][0]
    write_records(tmp_path / "users.db", {"_id": "u1", "name": "Robin"})
    assert not chat(make_record("b", "Two", 1, alias=""))["warnings"]
    assert export_commands(journal)[1:] == ['note One --speaker "User u1"', "note Two --speaker Robin"]


def test_damaged_leveldb_is_rejected(tmp_path, journal):
    directory = write_leveldb(tmp_path / "messages", make_record("a", "One"))
    next(directory.glob("*.sst")).unlink()
    with pytest.raises(JournalError, match="damaged or incomplete"):
        import_log(directory, journal)
    assert not journal.exists()


def test_missing_rocksdict_error_gives_install_commands(tmp_path, journal, monkeypatch):
    write_records(tmp_path / "messages/CURRENT", "MANIFEST-000001")
    monkeypatch.setitem(sys.modules, "rocksdict", None)
    with pytest.raises(JournalError, match=r'pip install ".\[leveldb\]"') as caught:
        import_log(tmp_path / "messages", journal)
    assert ("pipx install --python 3.14" in str(caught.value)) == (sys.version_info >= (3, 15))
    assert not journal.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_line_database_is_read_in_common_encodings(tmp_path, journal, encoding):
    lines = [json.dumps(make_record(message_id, "Café", alias="Zoë"), ensure_ascii=False) for message_id in "ab"]
    (tmp_path / "chat.txt").write_bytes("\r\n\r\n".join(lines).encode(encoding))
    import_log(tmp_path / "chat.txt", journal)
    assert export_commands(journal)[1:] == ["note Café --speaker Zoë"] * 2


@pytest.mark.parametrize("content", [b"", b"Dear diary, a total rout.\n", b"<html>Hi</html>", b"\x89PNG\0\x81\x8d\xff"])
def test_unknown_format_error_lists_supported_formats(tmp_path, journal, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(JournalError, match=r"Foundry.*Roll20.*CSV") as caught:
        import_log(tmp_path / "file", journal)
    assert caught.value.exit_code == 1
    assert not journal.exists()


def test_import_command_prints_summary(shell, tmp_path):
    write_records(
        tmp_path / "messages.db", make_record("a", "17", rolls=[D20]), make_record("b", "Psst", blind=True), "{"
    )
    assert shell("import", "messages.db").splitlines() == [
        "Read Foundry VTT chat: 2 messages (1 private), with 1 roll.",
        "  Skipped 1: damaged, and cannot be read (line 3)",
        "Made campaign.db: 1 note and 1 roll (1 secret), with 1 game session.",
    ]
    assert json.loads(shell("import", "messages.db", "--json"))["already_imported"] == 2


def test_import_command_rejects_invalid_arguments(shell, tmp_path):
    write_records(tmp_path / "messages.db", make_record("a", "Hello"))
    shell("import", "messages.db")
    assert "read as roll20, holds no message" in shell("import", "messages.db", "--format", "roll20", code=1)
    assert "is the journal itself" in shell("import", "campaign.db", code=1)
    assert "are for spreadsheets" in shell("import", "messages.db", "--die", "d20", code=2)


def test_reimport_hides_message_whose_entry_number_was_hidden_in_merged_copy(chat, journal, tmp_path):
    fork_path = tmp_path / "fork.db"
    chat(make_record("a", "Hello"))
    with Journal.open(journal) as open_journal:
        open_journal.fork(open_journal.head, fork_path)
    for whisper in [], ["u2"]:
        import_log(write_records(tmp_path / "other.db", make_record("b", "Theirs", 1, whisper=whisper)), fork_path)
    chat(make_record("c", "Oops", 2))
    with Journal.open(journal) as open_journal:
        open_journal.merge(fork_path)
    chat(make_record("c", "Oops", 2, whisper=["u2"]))
    assert ["Hello" in line for line in read_player_log(journal)] == [True]
