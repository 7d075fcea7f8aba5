"""What `merge` does with each kind of entry and conflict."""

import json

import pytest
from support.copies import Copies, get_sheets, merge_from

from campaign_journal.journals import Conflict, Journal, Refusal, replay

SETUP = """new Test --rules freeform
add Mira hp=10 coins=10
add Tor hp=8 coins=1
note --secret poisoned well
adjust Mira hp-d6 --dice 2
"""


@pytest.fixture
def copies(tmp_path):
    with Copies(tmp_path) as copies:
        yield copies


@pytest.fixture
def diverge(copies):
    """Return a function that plays one script in each of two copies of `SETUP`, which ends at entry 5."""

    def play_in_copies(local_script, other_script, setup=SETUP):
        local, other = copies.create_copies(setup, rules=setup.split()[3])
        local.play(local_script)
        other.play(other_script)
        return local, other

    return play_in_copies


def read_players_text(journal):
    return json.dumps(list(journal.players_view().log("all")))


def assert_merging_back_converges(local, other):
    merge_from(other, local)
    assert get_sheets(other) == get_sheets(local)
    assert not merge_from(local, other).merged
    assert not merge_from(other, local).merged


def test_merged_entry_keeps_dice_author_time_seat_and_secrecy(diverge):
    local, other = diverge("note here", "add Wat hp=9\nroll d20 --secret")
    other.seat("Wat").run("roll 3d6", user="wendy")
    assert merge_from(local, other).merged == {6: 7, 7: 8, 8: 9}
    for merged, original in zip(local.audit_range(7, 9), other.audit_range(6, 8), strict=True):
        assert merged == original | {"entry": original["entry"] + 1}
    assert "d20" not in read_players_text(local)
    local.seat("Wat").run("undo", user="wendy")


def test_copy_that_is_only_ahead_is_taken_with_equal_hashes(diverge):
    local, other = diverge("", "roll d6\nundo\nnote more")
    merge_from(local, other)
    assert local.verify() == other.verify()


def test_dry_run_reports_the_result_without_writing(diverge):
    local, other = diverge("note here", "adjust Tor coins+5")
    preview = merge_from(local, other, dry_run=True, name="upload")
    assert local.head == 6
    assert "Would merge 1 entry from upload" in str(preview)
    assert preview.net == merge_from(local, other).net
    assert "Tor: coins 1 → 6" in str(preview)


def test_corrections_and_reveals_reach_renumbered_entries(diverge):
    local, other = diverge(
        "add Ash hp=1\nadjust Ash hp+1",
        "add Wat hp=9\nadjust Wat hp-d6 --dice 1\namend 7 --dice 4\nnote --secret ambush\nreveal 9\n"
        "insert 7 -- adjust Wat coins+3\nadjust Wat coins+50\nadjust Wat coins+60\nundo 12..13\nnote gone\nundo\nredo",
    )
    merge_from(local, other)
    local.play("expect Wat hp=5 coins=3\nexpect Ash hp=2")
    assert "ambush" in read_players_text(local)
    assert "gone" in read_players_text(local)
    assert next(local.audit_range(16, 16))["line"] == "undo 14..15"
    assert_merging_back_converges(local, other)


def test_follower_keeps_leader_who_was_added_in_other_copy(diverge):
    sheet = "str=5 agi=5 wit=5"
    setup = f"new Test --rules murdham\nadd Mira {sheet}"
    local, other = diverge(f"add Ash {sheet}", f"add Wat {sheet}\nadd Dog {sheet} follows=Wat", setup)
    merge_from(local, other)
    assert get_sheets(local)["Dog"]["follows"] == "Wat"


def test_name_added_in_both_copies_gives_two_characters(diverge):
    local, other = diverge("add Wat hp=3", "add Wat hp=5\nadjust Wat hp+1\namend 6 hp=7")
    assert 'rename "Wat (2)"' in str(merge_from(local, other))
    local.play('expect Wat hp=3\nexpect "Wat (2)" hp=8')
    assert_merging_back_converges(local, other)


def test_sessions_begun_in_both_copies_both_stand(diverge):
    local, other = diverge("session North", "session South")
    assert "undo 7" in str(merge_from(local, other))
    assert local.load_history().state.session == 2


def test_secret_quest_revealed_in_other_copy_becomes_public(diverge):
    local, other = diverge("quest Ring --secret", "quest Bell --secret\nreveal 6")
    merge_from(local, other)
    status = json.dumps(local.players_view().status())
    assert "Bell" in status
    assert "Ring" not in status


def test_conflict_writes_nothing(diverge):
    local, other = diverge("give Mira Tor coins=8", "note first\ngive Mira Tor coins=9")
    with pytest.raises(Conflict, match=r"(?s)Entry 7 of .*bob.db .*--keep.*--cascade") as caught:
        merge_from(local, other)
    assert (caught.value.entry, local.head) == (8, 6)


def test_keep_leaves_a_debt(diverge):
    local, other = diverge("give Mira Tor coins=8", "give Mira Tor coins=9")
    assert merge_from(local, other, keep=True).kept == [7]
    local.run("expect Mira coins=-7")


def test_cascade_records_entry_as_undone_and_reversible(diverge):
    local, other = diverge("give Mira Tor coins=8", "give Mira Tor coins=9")
    assert merge_from(local, other, cascade=True).undone == [7]
    assert_merging_back_converges(local, other)
    local.play("expect Mira coins=2\nundo 6\nundo 8\nexpect Mira coins=1")


def test_fork_that_ends_at_an_undone_entry_refuses_to_amend_it(diverge, copies):
    local, other = diverge("give Mira Tor coins=8", "give Mira Tor coins=9")
    merge_from(local, other, cascade=True)
    local.fork(7, copies.directory / "cut.db")
    with pytest.raises(Refusal, match="undone"):
        copies.open_copy("cut").run("amend 7 --for rent")


@pytest.mark.parametrize("correction", ["amend 6 -- give Mira Tor coins=1", "undo 6\ngive Mira Tor coins=1"])
def test_mistake_that_other_copy_corrected_is_no_conflict(diverge, correction):
    local, other = diverge("give Mira Tor coins=8", f"give Mira Tor coins=10\n{correction}")
    merge_from(local, other)
    local.run("expect Mira coins=1")
    assert_merging_back_converges(local, other)


def test_correction_that_other_copy_reversed_is_no_conflict(diverge):
    local, other = diverge("adjust Tor hp-1", "undo 3\nredo")
    merge_from(local, other)
    local.run("expect Tor hp=7")


@pytest.mark.parametrize(("options", "coins"), [({"keep": True}, -3), ({"cascade": True}, 5)])
def test_merged_correction_conflicts_with_local_entry(diverge, options, coins):
    local, other = diverge("give Mira Tor coins=8", "amend 2 coins=5 --cascade")
    with pytest.raises(Conflict, match=r"Entry 6 \(give\) would no longer work"):
        merge_from(local, other)
    merge_from(local, other, **options)
    assert get_sheets(local)["Mira"]["coins"] == coins


def test_entry_kept_in_other_copy_stays_kept(diverge):
    local, other = diverge("note here", "give Mira Tor coins=8\namend 2 coins=5 --keep")
    merge_from(local, other)
    local.run("expect Mira coins=-3")


def test_dice_for_supplies_dice_of_character_from_this_copy(diverge):
    local, other = diverge("add Wat hp=9", "adjust party hp-d4 --each --dice 1,1")
    with pytest.raises(Conflict, match="--dice-for 7=FACES"):
        merge_from(local, other)
    with pytest.raises(Refusal, match="Entry 6 lacks no dice"):
        merge_from(local, other, dice_for={6: "1", 7: "3"})
    merge_from(local, other, dice_for={7: "3"})
    local.run("expect Wat hp=6")


def test_dice_for_supplies_local_entry_after_merged_insert(diverge):
    local, other = diverge("adjust party hp-d4 --each --dice 1,1", "insert 5 -- add Wat hp=9")
    merge_from(local, other, dice_for={6: "Wat:4"})
    local.run("expect Wat hp=5")


@pytest.mark.parametrize(
    "script",
    [
        "adjust party hp-d4 --each\nundo\ninsert 5 -- add Wat hp=9\nundo 7 --roll-missing",
        "give Mira Tor coins=8\nundo\namend 2 coins=5\nundo 7 --keep",
        "adjust Mira coins-8\nundo\ngive Mira Tor coins=9\nundo 7 --cascade",
    ],
)
def test_reversal_brings_its_own_conflict_resolution(diverge, script):
    local, other = diverge("note here", script)
    merge_from(local, other)
    assert local.sheet() == other.sheet()


def test_undo_outlasts_redo_in_copy_that_lacked_it(diverge):
    local, other = diverge("undo 5", "undo 5")
    merge_from(local, other)
    other.run("redo")
    merge_from(local, other)
    local.run("expect Mira hp=10")
    assert_merging_back_converges(local, other)


def test_amendments_of_different_fields_combine(diverge):
    local, other = diverge("amend 2 hp=20", "amend 2 coins=30")
    assert not merge_from(local, other).notices
    local.run("expect Mira hp=18 coins=30")
    assert_merging_back_converges(local, other)


def test_amendment_of_same_dice_takes_incoming_version_with_notice(diverge):
    local, other = diverge("amend 5 --dice 3", "amend 5 --dice 4")
    assert "To go back: undo 7" in str(merge_from(local, other))
    local.run("expect Mira hp=6")
    assert_merging_back_converges(local, other)


def test_reversed_amendment_restores_local_amendment(diverge):
    local, other = diverge("amend 5 --dice 3", "amend 5 --dice 4\nundo")
    assert not merge_from(local, other).notices
    local.run("expect Mira hp=7")
    assert_merging_back_converges(local, other)


@pytest.mark.parametrize("line", ["undo 5", "reveal 4"])
def test_same_command_in_both_copies_takes_effect_once(diverge, line):
    local, other = diverge(line, line)
    expected = read_players_text(local)
    merge_from(local, other)
    assert read_players_text(local) == expected
    assert_merging_back_converges(local, other)
    assert read_players_text(other) == expected


@pytest.mark.parametrize("step", [1, -1])
def test_secret_revealed_in_one_copy_and_amended_in_other_is_not_disclosed(diverge, step):
    local, other = diverge(*["reveal 4", "amend 4 -- note --secret the mayor did it"][::step])
    with pytest.raises(Conflict, match="nobody revealed"):
        merge_from(local, other)
    merge_from(local, other, cascade=True)
    assert "mayor" not in read_players_text(local)


def test_command_delivered_to_both_copies_is_recorded_once(diverge):
    local, other = diverge("note here", "")
    for journal in (local, other):
        journal.run("adjust Tor coins+5", command_id="message-1")
    other.run("adjust Tor coins+20", command_id="message-2")
    merge_from(local, other)
    assert local.run("adjust Tor coins+20", command_id="message-2").repeated
    local.run("expect Tor coins=26")
    assert_merging_back_converges(local, other)


def test_different_commands_with_one_id_are_both_recorded(diverge):
    local, other = diverge("", "")
    local.run("adjust Tor coins+5", command_id=1)
    other.run("adjust Tor coins+20", command_id=1)
    merge_from(local, other)
    local.run("expect Tor coins=26")
    assert_merging_back_converges(local, other)


def test_entry_that_arrives_through_two_copies_is_recorded_once(copies):
    first, second, third = journals = copies.create_copies(SETUP, ("ann", "bob", "cy"))
    for journal, amount in zip(journals, (10, 100, 1000), strict=True):
        journal.run(f"adjust Tor coins+{amount}")
    merge_from(second, third)
    second.run("amend 7 coins+2000")
    for journal, other in ((first, third), (first, second), (third, first), (second, third)):
        merge_from(journal, other)
    assert [(get_sheets(journal)["Tor"]["coins"], journal.head) for journal in journals] == [(2111, 9)] * 3


def test_merge_is_stored_in_each_database(copies, address):
    [other] = copies.create_copies(SETUP, ["bob"])
    export = copies.directory / "all.jsonl"
    other.write(other.export("jsonl"), export)
    with replay(export, **address) as local:
        local.run("give Mira Tor coins=8")
        other.play("add Wat\n" + "adjust Wat coins+1\n" * 110 + "amend 2 hp=20\ngive Mira Wat coins=9")
        with pytest.raises(Conflict):
            merge_from(local, other)
        merge_from(local, other, keep=True, dry_run=True)
        assert local.head == 6
        merge_from(local, other, keep=True)
        local.fork(local.head, copies.directory / "fork.db")
    with Journal.open(**address) as local:
        local.play("expect Wat coins=119\nexpect Mira hp=18")
        assert local.verify() == copies.open_copy("fork").verify()
        assert not merge_from(local, other).merged


@pytest.mark.parametrize("verb", ["topic", "quest"])
def test_public_addition_to_local_secret_stays_public_in_merge_and_script(diverge, tmp_path, verb):
    local, other = diverge(f"{verb} Bell hidden --secret", f"{verb} Bell announced")
    merge_from(local, other)
    local.write(local.export("script"), tmp_path / "export.journal")
    with replay(tmp_path / "export.journal", tmp_path / "replayed.db") as replayed:
        for journal in local, replayed:
            assert "announced" in read_players_text(journal)
            assert "hidden" not in read_players_text(journal)


def test_plain_option_of_one_copy_does_not_disclose_secret_part_of_other(diverge):
    setup = f"{SETUP}note draft\n"
    local, other = diverge("amend 6 -- note --plain draft", 'amend 6 -- note "final %% hidden %%"', setup)
    merge_from(local, other)
    merge_from(other, local)
    for journal in local, other:
        assert "final" in read_players_text(journal)
        assert "hidden" not in read_players_text(journal)
