"""`--keep`: later entries that a correction would refuse stand as they were played."""

import pytest

from campaign_journal.journals import Conflict, Journal

GIFT = """track gold --spent
add Vex gold=60 gear=torch:3
add Oda
adjust Vex gold-10
give Vex Oda gold=50 gear=torch:3"""


def get_kept_entries(campaign):
    return [record["entry"] for record in campaign.journal.audit("all") if "kept" in record["tags"]]


def assert_script_replays(campaign):
    with Journal.draft(None, campaign.journal.ruleset.base.name) as replayed:
        replayed.play("".join(campaign.journal.export("script")))
        assert replayed.sheet() == campaign.journal.sheet()


@pytest.fixture
def gift(game):
    return game("freeform", GIFT)


def test_conflict_offers_keep_beside_cascade(gift):
    gift.assert_refused("amend 5 gold-50", "Entry 6", "add --keep", "add --cascade")


def test_debt_is_shown_in_receipt_status_sheet_and_audit(gift):
    assert "Kept as played, against the rules: 6." in gift.run_and_render("amend 5 gold-50 --keep")
    assert "In debt: Vex owes 40 gold." in gift.journal.answer("status")
    assert "Debts         40 gold" in gift.journal.answer("sheet Vex")
    assert get_kept_entries(gift) == [6]


def test_debt_blocks_spending_until_gains_pay_it_off(gift):
    gift.play("amend 5 gold-50 --keep")
    gift.assert_refused("adjust Vex gold-1", "Vex owes 40 gold").assert_refused("give Vex Oda gold=1", "owes")
    gift.play("adjust Vex gold+30\nexpect Vex gold=-10\nadjust Vex gold+11 gold-1\nexpect Vex gold=0")
    assert "debts" not in gift.journal.status()


def test_item_debt_counts_as_none_held_until_gains_pay_it_off(gift):
    gift.play("amend 3 gear=torch --keep\nexpect Oda gear=torch:3")
    assert gift.journal.status()["debts"] == [{"name": "Vex", "field": "gear", "item": "torch", "amount": 2}]
    gift.assert_refused("adjust Vex gear-torch").assert_refused("give Vex Oda all", "carries nothing")
    assert_script_replays(gift)
    gift.play("adjust Vex gear+torch\nadjust Vex gear+torch:2\nexpect Vex gear=torch")


def test_setting_a_list_replaces_its_debt(gift):
    gift.play("amend 3 gear=torch --keep\nadjust Vex gear=torch:2\nexpect Vex gear=torch:2")


def test_cured_entry_is_ordinary_until_the_cure_is_reversed(gift):
    gift.play("amend 5 gold-50 --keep")
    assert "[6] cured" in gift.run_and_render("amend 3 gold=100")
    assert get_kept_entries(gift) == []
    gift.play("undo\nexpect Vex gold=-40")
    assert get_kept_entries(gift) == [6]


def test_kept_entry_is_no_conflict_for_a_later_correction(gift):
    gift.play("amend 5 gold-50 --keep\namend 3 gold=70\nexpect Vex gold=-30")


def test_new_command_of_a_correction_is_not_kept(gift):
    gift.assert_refused("amend 5 gold-500 --keep", "Entry 5 would not work there")


@pytest.mark.parametrize("line", ["undo 4", "insert 6 -- retire Vex"])
def test_impossible_entry_is_still_a_conflict(gift, line):
    with pytest.raises(Conflict, match="--keep cannot") as caught:
        gift.journal.run(line.replace(" ", " --keep ", 1))
    assert caught.value.can_cascade
    assert not caught.value.can_keep


def test_keep_with_cascade_undoes_only_the_impossible(gift):
    gift.play("adjust Oda gold+1\nadd Bo\ngive Oda Bo gold=51\nundo 3 --keep --cascade\nexpect Oda gold=-50")


def test_seat_cannot_record_a_kept_entry(gift):
    with pytest.raises(Exception, match="Only the GM can give --as-played"):
        gift.journal.seat("Vex").run("adjust Vex gold-5 --as-played")


MIRA = "add Mira str=9 agi=9 wit=9 waterskins=2 camping_kits=1"
TOR = "add Tor str=9 agi=9 wit=9"
KAEL = "add Kael tier=1 marks=5 nerve=9 heart=9 beats=9"


@pytest.mark.parametrize(
    ("ruleset", "script", "correction", "expected"),
    [
        ("murdham", f"{MIRA} rations=3\n{TOR}\ngive Mira Tor rations=3\nrest", "rations=1", "Mira rations=-2"),
        (
            "murdham",
            f"{MIRA} perishables=3\n{TOR}\ngive Mira Tor perishables=3\nrest",
            "perishables=1",
            "Mira perishables=-2",
        ),
        (
            "murdham",
            f"{MIRA} coins=9\n{TOR} follows=Mira wage=2\nadjust Mira coins-9\nrest\nwatch wait\nwatch wait",
            "coins=1",
            "Mira coins=-8",
        ),
        ("sunder", f"{KAEL}\nlong-rest\nbuy Kael Leap --cost 5\nend-rest", "beats=2", "Kael beats=-3 abilities=Leap"),
        ("sunder", f"{KAEL}\nlong-rest\nlearn Kael Drive\nend-rest", "beats=1", "Kael beats=-2 perks=Drive"),
        ("5e", "add Oda level=3 hp=9 slots1=2\ncast Oda 1\ncast Oda 1", "slots1=1", "Oda slots1=-1"),
        ("5e", "add Oda level=3 hp=9 gp=30\nadjust Oda gp-30 hp-20", "gp=10", "Oda gp=-20 hp=0"),
        ("cairn", "add Ash str=9 dex=9 wil=9 hp=3 rations=2\nadjust Ash rations-2", "rations=1", "Ash rations=-1"),
    ],
)
def test_kept_entry_leaves_debt_in_every_game(game, ruleset, script, correction, expected):
    campaign = game(ruleset, script)
    sheets = campaign.journal.sheet()
    campaign.assert_refused(f"amend 2 {correction}", "add --keep")
    campaign.play(f"amend 2 {correction} --keep\nexpect {expected}")
    assert campaign.journal.status()["debts"]
    assert_script_replays(campaign)
    assert campaign.play("undo").journal.sheet() == sheets


def test_kept_entry_leaves_forage_choice_open(game):
    campaign = game("murdham", f"{MIRA}\nforage --dice 2\nwatch wait")
    campaign.play("amend 3 --dice 1 --keep\ninsert 4 -- choose Mira fruit")
    assert get_kept_entries(campaign) == []


def test_rule_file_reads_debt_as_none_left(game):
    campaign = game("5e", "add Oda level=3 hp=9 slots1=2 rations=1\ncast Oda 1\ncast Oda 1\nadjust Oda rations-1")
    campaign.play("amend 2 slots1=1 rations=0 --keep").assert_refused("cast Oda 1", "no level 1 spell slot left")
    campaign.play("rule food=yes\nlong-rest\nexpect Oda slots1=1 rations=-1 hungry=1")
