"""How corrections resolve their target entry, recorded dice, character names and secrets."""

from contextlib import suppress
from random import Random

import pytest

from campaign_journal.domain.corrections.undo_targets import is_entry_active
from campaign_journal.journals import Conflict, Refusal

PARTY = "add Mira str=9 agi=7 wit=6\nadd Tor str=9 agi=7 wit=6\n"  # Entries 2 and 3.


def get_entry_dice(campaign, entry):
    [passage] = (item for item in campaign.journal.log("all") if item["entry"] == entry)
    return [(die["who"], die["face"], die["typed"]) for die in passage["dice"]]


def get_player_notes(campaign):
    return [item["lines"][0]["text"] for item in campaign.journal.players_view().log("all", verb="note")]


def test_undo_reverses_entries_in_typed_order(game):
    campaign = game("freeform")
    lines = ("note a", "note b", "amend 2 -- note A", "insert 3 -- note c", "amend 5 -- note C", "note d")
    histories = [get_player_notes(campaign)] + [get_player_notes(campaign.play(line)) for line in lines]
    for _ in range(2):
        assert [get_player_notes(campaign.play("undo")) for _ in lines] == histories[-2::-1]
        campaign.assert_refused("undo", "nothing left")
        assert [get_player_notes(campaign.play("redo")) for _ in lines] == histories[1:]
        campaign.assert_refused("redo", "nothing to redo")


def test_undo_targets_latest_active_entry(game):
    campaign = game("freeform", "note a\nnote b\nnote c\namend 4 -- note C\nundo 4\nundo")
    assert get_player_notes(campaign) == ["a"]
    assert get_player_notes(campaign.play("note d\nundo 7\nundo\nundo")) == ["a"]


@pytest.mark.parametrize("line", ["note b", "amend 2 -- note b", "insert 2 -- note b"])
def test_undo_of_other_users_entry_is_refused(game, line):
    campaign = game("freeform", "note a")
    campaign.journal.run(line, user="Bob")
    campaign.assert_refused("undo", "Bob", "undo 3").play("undo --as bob")
    assert get_player_notes(campaign) == ["a"]


def test_undo_of_anonymous_entry_is_allowed(game):
    campaign = game("freeform")
    campaign.journal.run("note a", user="")
    assert get_player_notes(campaign.play("undo")) == []


@pytest.mark.parametrize("since", ["note c", "amend 2 -- note A", "insert 2 -- note c", "note c\nundo\nredo"])
def test_redo_after_later_entry_is_refused(game, since):
    game("freeform", f"note a\nnote b\nundo\n{since}").assert_refused("redo", "nothing to redo")


def test_redo_reverses_numbered_undo(game):
    campaign = game("freeform", "note a\nnote b\namend 2 -- note A\nundo 4\nundo 3")
    assert (get_player_notes(campaign.play("redo")), get_player_notes(campaign.play("redo"))) == (
        ["a", "b"],
        ["A", "b"],
    )


def test_amended_insert_is_undone_by_number(game):
    campaign = game("freeform", "note a\ninsert 2 -- note b\namend 3 -- note B\nundo 3")
    assert (get_player_notes(campaign), get_player_notes(campaign.play("redo"))) == (["a"], ["B", "a"])


def test_amend_command_reuses_compatible_dice(game):
    campaign = game("freeform", "roll d1000000 --dice 7\nroll d1000000")
    rolled = get_entry_dice(campaign, 3)
    campaign.play("amend 2 -- roll 2d1000000+1\namend 3 -- roll d1000000 --for stealth")
    assert [(face == 7, typed) for _, face, typed in get_entry_dice(campaign, 2)] == [(True, True), (False, False)]
    assert get_entry_dice(campaign, 3) == rolled
    assert get_entry_dice(campaign.play("amend 3 -- note oops\namend 3 -- roll d1000000"), 3) == rolled
    assert get_entry_dice(campaign.play("amend 3 -- roll d1000000 --dice 5"), 3) == [(None, 5, True)]


def test_amend_reassigns_die_except_to_other_character(game):
    campaign = game("murdham", f"{PARTY}check Mira str --dice 9\nroll d20 --dice 13")
    campaign.play("amend 4 -- check Mira agi\namend 5 -- roll d20 --by Tor")
    assert get_entry_dice(campaign, 4) + get_entry_dice(campaign, 5) == [("Mira", 9, True), ("Tor", 13, True)]
    [(who, _, typed)] = get_entry_dice(campaign.play("amend 4 -- check Tor agi"), 4)
    assert (who, typed) == ("Tor", False)


def test_amend_preserves_exploded_dice(game):
    campaign = game("freeform", "add Mira hp=20\nroll d6! --dice 6,6,3\namend 3 -- roll d6! --by Mira")
    assert get_entry_dice(campaign, 3) == [("Mira", face, True) for face in (6, 6, 3)]
    campaign.play("amend 3 -- adjust Mira hp-d6!\nexpect Mira hp=5")


def test_amend_command_with_named_dice_keeps_other_dice(game):
    campaign = game("murdham", f"{PARTY}forage --dice 3,2\namend 4 -- forage --pick fish --dice Mira:1")
    assert get_entry_dice(campaign, 4) == [("Mira", 1, True), ("Tor", 2, True)]


def test_script_export_groups_dice_by_owner(game):
    campaign = game("murdham", f"{PARTY}forage --dice 3,2")
    *_, line = campaign.journal.export("script")
    assert line == "forage --dice Mira:3 --dice Tor:2\n"
    campaign.assert_refused(f"amend 4 -- {line.replace('3', '5')}", "Mira's d20").play("amend 4 --dice 4,4")
    assert list(campaign.journal.audit())[-1]["replaced"][0]["was"] == line.strip()


@pytest.mark.parametrize(
    "line",
    [
        "insert 3 -- adjust Tor coins+1",
        "amend 3 -- forage tor",
        "amend 3 --dice Tor:4",
        "insert 3 -- adjust Mira follows=Tor",
        "insert 3 -- note hello --by Tor",
    ],
)
@pytest.mark.parametrize("later", ["add Tor str=9 agi=7 wit=6", "rename Mira Tor\nrename Tor Mira"])
def test_later_full_name_is_not_resolved_as_prefix(game, line, later):
    campaign = game(
        "murdham", "add Torvald str=9 agi=7 wit=6\nforage --dice 2\ninsert 2 -- add Mira str=9 agi=7 wit=6 animal=yes"
    )
    campaign.play(later).assert_refused(line, "If you mean Torvald").play("insert 3 -- adjust Torv coins+1")


def test_former_name_is_not_resolved_as_prefix(game):
    campaign = game("freeform", "add Torvald hp=9\nadd Tor hp=9\nrename Tor Bryn")
    campaign.assert_refused("adjust Tor hp-1", "called Bryn").play('rename Bryn "Bryn the Bold"\nadjust Bryn hp-1')
    with pytest.raises(Exception, match="not in the story"):
        campaign.sheet("Tor", at=2)


def test_conflict_exposes_resolution_data(game):
    with pytest.raises(Conflict) as caught:
        game("murdham", f"{PARTY}away Tor\nforage --dice 4").journal.run("undo 4")
    conflict = caught.value
    assert (conflict.missing_text, conflict.can_cascade) == (("Tor's d6 (foraging)",), True)
    assert "--" not in conflict.cause


def test_amend_revealed_entry_with_secret_is_refused(game):
    campaign = game("freeform", "note --secret door\nreveal 2").assert_refused(
        "amend 2 -- note --secret mimic", "undo 3"
    )
    assert get_player_notes(campaign.play("undo 3\namend 2 -- note --secret mimic")) == []


def test_reversal_that_discloses_earlier_secret_version_is_refused(game):
    campaign = game("freeform", "note --secret mimic\namend 2 -- note door\nreveal 2").assert_refused(
        "undo 3", "undo 4"
    )
    assert get_player_notes(campaign.play("amend 2 -- note gate\nundo")) == ["door"]


def test_disclosure_error_names_amend_that_added_reveal(game):
    campaign = game("freeform", "note --secret mimic\nnote a\namend 2 -- note door\namend 3 -- reveal 2")
    assert get_player_notes(campaign.assert_refused("undo 4", "undo 5").play("undo 5\nundo 4")) == ["a"]


def test_refused_amend_includes_hint(game):
    campaign = game("murdham", f"{PARTY}forage --dice 3,2").assert_refused("amend 4 --dice Mira:5", "--roll-missing")
    campaign.assert_refused("amend 4 --secret", "go after --", code=2)


def test_undo_skips_reversed_amend(game):
    campaign = game("freeform", "note a\namend 2 -- note b\namend 2 -- note c\nundo\nundo\nundo 6\nredo")
    assert (get_player_notes(campaign), get_player_notes(campaign.play("undo"))) == (["a"], [])


@pytest.mark.parametrize("seed", range(3))
def test_undo_target_matches_exhaustive_search(game, seed):
    rng, journal = Random(seed), game("freeform", "note a").journal
    for _ in range(250):
        n, history = rng.randint(max(2, journal.head - 12), journal.head), journal.load_history()
        line = rng.choice(
            ("note a", f"amend {n} -- note b", f"insert {n} -- note c", f"undo {n}", "redo", "undo", "undo")
        )
        with suppress(Refusal):
            journal.run(line)
            if line == "undo":
                last = next(
                    item
                    for item in map(history.get_entry, range(history.head, 1, -1))
                    if is_entry_active(history, item)
                )
                assert journal.load_history().get_entry(journal.head).target == last.n


def test_secret_amend_propagates_up_to_its_reveal(game):
    campaign = game("freeform", "note --secret a\nnote b\nreveal 2\nnote c\namend 2 -- note A")
    assert campaign.journal.load_history().get_entry(6).through == 4
    campaign.assert_refused("undo 2", "Entry 4 (reveal)").assert_refused("insert 3 -- reveal 2", "Entry 4 (reveal)")


def test_redo_receipt_shows_revealed_secret_as_public(game):
    campaign = game("freeform", "note --secret mimic\nreveal 2\nundo")
    assert "Revealed:\n  mimic" in campaign.run_and_render("redo")
    assert "now: mimic" in campaign.play("undo 2 --cascade").run_and_render("redo")


def test_field_order_follows_corrected_history(game):
    campaign = game("freeform", "add Mira\ntrack a\ntrack b\ntrack a --max 9\n" + "note x\n" * 100 + "undo 3")
    assert [key for key in campaign.sheet("Mira") if key in "ab"] == ["b", "a"]


def test_amend_to_later_adopted_verb_is_refused(game):
    game("freeform", "add Mira hp=9\nnote a\nadopt 5e").assert_refused("amend 3 -- damage Mira 2", "adopted later")
