"""Undo, redo, amend and insert, and their propagation to later entries."""

import pytest

from campaign_journal.domain.murdham import forage
from campaign_journal.journals import Conflict

DAY = """
add Mira str=9 agi=7 wit=6 waterskins=3 camping_kits=1 fishing_kits=1
add Tor str=9 agi=7 wit=6 waterskins=3 camping_kits=1 rations=1
forage Mira Tor --dice 3,2
rest
"""  # Entries 2 to 5.


@pytest.fixture
def day(game):
    return game("murdham", DAY)


def test_amend_receipt_lists_changed_outcomes(day):
    assert day.run_and_render("amend 4 --dice 4,4").splitlines() == [
        "[6] Amends entry 4",
        "  [4] amended (Day 1, morning, the wilds)",
        "    was: Mira forages and rolls 3: fish, 2 perishable rations.",
        "    was: Tor forages and rolls 2: fruit, 1 perishable ration.",
        "    now: Mira forages and rolls 4: critters, but has no trapping kit.",
        "    now: Tor forages and rolls 4: critters, but has no trapping kit.",
        "  [5] (Day 1, afternoon, the wilds)",
        "    was: Mira rests well: a perishable ration, a waterskin, a camping kit.",
        "    was: Tor rests well: a perishable ration, a waterskin, a camping kit.",
        "    now: Mira rests badly: nothing to eat, despite a waterskin and a camping kit.",
        "    now: Tor rests well: a ration, a waterskin, a camping kit.",
        "    Mira: str 9 → 8, health 9 → 8, maximum health 9 → 8",
        "    Tor: rations 1 → 0",
        "Net change:",
        "  Mira: str 9 → 8, health 9 → 8, maximum health 9 → 8",
        "  Tor: rations 1 → 0",
        "To reverse this: undo 6",
    ]


def test_receipt_summarizes_many_consequences(game):
    campaign = game("freeform", "add A gold=0\n" + "adjust A gold=5\nadjust A gold=0\n" * 20 + "adjust A gold+1")
    assert "Every sheet ends up as it was" in campaign.run_and_render("insert 3 -- adjust A gold+1")
    campaign = game("freeform", "add A hp=30 max_hp=30\n" + "adjust A hp-1\n" * 30)
    assert "22 more entries turn out differently" in campaign.run_and_render("insert 3 -- adjust A hp-29")


def test_redo_after_undo_restores_same_dice(day):
    day.play("roll 10d100")
    before = list(day.journal.log())
    day.play("undo\nundo\nundo\nexpect Mira perishables=0 awake=0\nredo\nredo\nredo").assert_refused(
        "redo", "nothing to redo"
    )
    assert list(day.journal.log()) == before


def test_correction_of_invalid_target_is_refused(day):
    day.assert_refused("undo 1", "starts the campaign").assert_refused("insert 1 -- note x", "starts").assert_refused(
        "undo 9", "no entry 9"
    )
    day.play("undo").assert_refused("undo 5", "undo 6").assert_refused("amend 5 -- rest", "undone").assert_refused(
        "amend 6 --dice 1", "correction"
    )
    day.assert_refused("insert 4 -- undo", "cannot be put").assert_refused("amend 4", "Say what changes", code=2)
    day.play("undo\nundo\nundo").assert_refused("undo", "nothing left")


def test_amend_dice_by_name_keeps_other_characters_dice(day):
    day.assert_refused("amend 4 --dice Mira:5", "Mira's d20").play("amend 4 --dice Mira:5,3")
    assert [(die["who"], die["face"]) for die in next(day.journal.log(verb="forage"))["dice"]] == [
        ("Mira", 5),
        ("Mira", 3),
        ("Tor", 2),
    ]


def test_unused_die_is_reused_after_reversal(game):
    campaign = game("murdham", "add A str=9 agi=7 wit=6\nadd B str=9 agi=7 wit=6\nforage --dice 4,2")
    campaign.play("insert 4 -- away A\nexpect B perishables=1")
    assert campaign.journal.stats()["dice"]["d6"] == {"count": 1, "sum": 2}
    campaign.play("undo 5")
    assert campaign.journal.stats()["dice"]["d6"] == {"count": 2, "sum": 6}


@pytest.fixture
def forage_campaign(game):
    """Undoing entry 4 brings B back into the forage, with no die."""
    return game("murdham", "add A str=9 agi=7 wit=6\nadd B str=9 agi=7 wit=6\naway B\nforage --dice 4")


def test_missing_die_conflict_lists_resolution_options(forage_campaign):
    forage_campaign.assert_refused("undo 4", "Entry 5", "B's d6", "--dice-for 5=", "--roll-missing", "--cascade")
    with pytest.raises(Conflict) as caught:
        forage_campaign.journal.run("undo 4")
    assert caught.value.entry == 5


def test_dice_for_requires_exactly_the_missing_dice(forage_campaign):
    forage_campaign.assert_refused("undo 4 --dice-for 5=2,2", "Too many").assert_refused(
        "undo 4 --dice-for 5=2 --dice-for 3=1", "lacks no dice"
    )
    forage_campaign.play("undo 4 --dice-for 5=2\nexpect B perishables=1")


def test_roll_missing_dice_survive_reversal(forage_campaign):
    forage_campaign.play("undo 4 --roll-missing")
    dice = next(forage_campaign.journal.log(verb="forage"))["dice"]
    assert [die["typed"] for die in dice[:2]] == [True, False]
    forage_campaign.play("undo 6\nundo 7")
    assert next(forage_campaign.journal.log(verb="forage"))["dice"] == dice


def test_cascade_undoes_conflicting_entries_reversibly(day):
    day.assert_refused("undo 3", "Entry 4", "--cascade")
    assert "Undone in all: 3 and 4" in day.run_and_render("undo 3 --cascade")
    day.play("expect Mira str=8\nundo 6\nexpect Mira str=9\nexpect Tor rations=1")


def test_cascade_does_not_apply_to_edited_slot(day):
    day.assert_refused("insert 4 --cascade -- adjust Mira coins-1", "no coins")
    day.play("adjust Tor rations-1\nundo\ninsert 5 -- adjust Tor rations-1").assert_refused(
        "undo 7 --cascade", "Entry 6"
    )


def test_reversal_is_refused_while_later_correction_is_active(day):
    day.play("amend 4 --dice 2,2\namend 4 --dice 4,4").assert_refused("undo 6", "First: undo 7")
    day.play("undo 7\nundo 6").assert_refused("undo 6", "already reversed").assert_refused("undo 8", "entry 9")
    assert [die["face"] for die in next(day.journal.log(verb="forage"))["dice"]] == [3, 2]


def test_inserted_entry_keeps_position_when_anchor_is_undone(day):
    day.play("insert 5 -- note second\ninsert 6 -- note first\ninsert 5 -- note third\nundo 5\namend 7 -- note 1st")
    assert [(passage["entry"], passage["lines"][0]["text"]) for passage in day.journal.log(verb="note")] == [
        (7, "1st"),
        (6, "second"),
        (8, "third"),
    ]


def test_correction_resolves_names_at_target_position(day):
    day.play("rename Tor Bryn").assert_refused("insert 5 -- adjust Bryn coins+1", "Bryn").play(
        "insert 5 -- adjust Tor coins+1"
    )
    day.play("amend 3 -- add Thor str=12 agi=7 wit=6\nexpect Bryn coins=1 max_str=12")
    day.assert_refused("insert 2 -- add Mira str=1 agi=1 wit=1", "Entry 2", "already a character")


def test_sheet_at_reads_corrected_or_recorded_history(day):
    day.play("amend 4 --dice 4,4\nadjust Mira coins+1\nundo 7")
    assert [day.sheet("Mira", at=n)["str"] for n in (4, 5, 6)] == [9, 8, 8]
    assert [day.sheet("Mira", at=n, as_recorded=True)["str"] for n in (5, 6)] == [9, 8]
    assert (day.sheet("Mira", at=7)["coins"], day.sheet("Mira", at=7, as_recorded=True)["coins"]) == (0, 1)


def test_amend_of_free_roll_reports_no_dependents(day):
    assert "Nothing depends on this roll" in day.play("roll d20 --dice 3").run_and_render("amend 6 --dice 18")


def test_undo_of_clamped_healing_removes_only_applied_amount(day):
    day.play("adjust Mira health-2\nadjust Mira health+9\nnote later\nundo 7\nexpect Mira health=7")


def test_reused_name_has_separate_field_history(game):
    campaign = game(
        "freeform", "add Ash gold=1\nadjust Ash gold+2\nrename Ash Bryn\nadd Ash gold=10\nadjust Ash gold+5"
    )
    campaign.play("amend 3 -- adjust Ash gold+3\nexpect Bryn gold=4\nexpect Ash gold=15")
    assert [[step["entry"] for step in campaign.journal.why(name, "gold")["changes"]] for name in ("Bryn", "Ash")] == [
        [2, 3],
        [5, 6],
    ]


def test_house_rule_change_does_not_affect_earlier_entries(game):
    campaign = game("murdham", "add A str=9 agi=7 wit=6 coins=20\ngo Oakby --town\nrest\nrule meal_price=9")
    campaign.play("expect A coins=16\ninsert 4 -- adjust A coins+1\nexpect A coins=17\nrest\nexpect A coins=6")


def test_unaffected_entry_keeps_outcome_after_rules_change(day, monkeypatch):
    monkeypatch.setitem(forage.PERISHABLES, "fish", 5)
    assert day.journal.rebuild() == 5
    assert day.journal.verify()["drifted"] == [4]
    assert day.journal.run("insert 4 -- adjust Mira coins+1").to_json()["changed"] == [6]
    assert day.sheet("Mira", at=4)["perishables"] == 2


def test_affected_entry_uses_current_rules_with_notice(day, monkeypatch):
    monkeypatch.setitem(forage.PERISHABLES, "fruit", 5)
    assert "The rules have changed" in day.run_and_render("insert 4 -- adjust Mira fishing_kits-1")
    assert day.sheet("Tor", at=4)["perishables"] == 5


def test_reveal_requires_earlier_unrevealed_secret(game):
    campaign = game("freeform", "note plain\nnote --secret hidden").assert_refused("reveal 2", "not a secret")
    get_player_lines = lambda: [passage["lines"][0]["text"] for passage in campaign.journal.players_view().log()][1:]  # noqa: E731
    assert get_player_lines() == ["plain"]
    campaign.play("reveal 3").assert_refused("reveal 3", "already revealed").assert_refused(
        "undo 3", "Entry 4 (reveal)"
    )
    campaign.assert_refused("insert 2 -- reveal 3", "not a secret")
    assert get_player_lines() == ["plain", "hidden"]
    campaign.play("undo")
    assert get_player_lines() == ["plain"]


def test_conflict_message_omits_live_play_hints(day):
    day.assert_refused("undo 3", "Tor, added by entry 3, is not in the story")
    with pytest.raises(Conflict) as caught:
        day.play("watch travel\nwatch travel\nwatch travel").journal.run("undo 5")
    assert "must rest" in str(caught.value)
    assert "--force" not in str(caught.value)
    assert "Type: rest" not in str(caught.value)


def test_undo_of_undone_insert_names_undoing_entry(day):
    day.play("insert 5 -- note x\nundo\nundo").assert_refused("undo 6", "Entry 6 was undone by entry 7")


def test_adjust_receipt_shows_rolled_amount(day):
    assert "loses 5 STR (d6 rolls 4)" in day.run_and_render("adjust Mira str=d6 --dice 4")
    assert "(d4-3 rolls -2)" in day.run_and_render("adjust Mira health-d4-3 --dice 1")


def test_amended_secret_is_hidden_until_revealed(game):
    campaign = game("freeform", "note --secret kiler\nroll d20 --secret")
    assert "now: (secret) killer" in campaign.run_and_render("amend 2 -- note killer")
    campaign.play("amend 3 -- roll d20+1 --for hiding")
    assert [passage["verb"] for passage in campaign.journal.players_view().log()] == ["new"]
    assert "now: slayer" in campaign.play("reveal 2").run_and_render("amend 2 -- note slayer")
    assert "slayer" in campaign.journal.recap()[0]


def test_gm_recap_summarizes_large_correction(game):
    campaign = game("freeform", "add A gold=0\n" + "adjust A gold+1\n" * 200 + "undo 2 --cascade")
    recap = campaign.journal.recap(format="text", gm=True)[0]
    assert (recap.count(" undone: "), "and 182 more" in recap) == (8, True)


def test_receipt_names_character_whose_change_no_longer_happens(game):
    campaign = game("freeform", "add Al hp=9 max_hp=9\nadd Bo hp=9 max_hp=9\nadopt 5e\ndamage Al,Bo 5\nlong-rest")
    lines = campaign.run_and_render("amend 5 -- damage Al 5").splitlines()
    assert lines[4:6] == ["    Bo: no longer hp 4 → 9", "Every sheet ends up as it was."]
