"""`amend N FIELD=VALUE` and `undo A..B`."""

import pytest

SCRIPT = """add Vex hp=20 max_hp=20 gold=60
adjust Vex hp-d6 gold-10 gear+potion --dice 4 --for shopping --why haggled
note Rain."""


@pytest.fixture
def campaign(game):
    return game("freeform", SCRIPT)


def get_script_line(campaign, verb):
    return next(line.strip() for line in campaign.journal.export("script") if line.startswith(verb))


def test_amended_field_leaves_rest_of_entry(campaign):
    original = get_script_line(campaign, "adjust")
    assert get_script_line(campaign.play("amend 3 gold-50"), "adjust") == original.replace("gold-10", "gold-50")


def test_unnamed_field_is_appended(campaign):
    assert get_script_line(campaign.play("amend 2 xp=3 HP = 15"), "add") == "add Vex hp=15 max_hp=20 gold=60 xp=3"


def test_amended_person_field_uses_name_at_that_entry(game):
    scores = "str=9 agi=9 wit=9"
    campaign = game("murdham", f"add Mira {scores}\nadd Tor {scores}\nrename Mira Ash\namend 3 follows=Mira")
    assert campaign.sheet("Tor")["follows"] == "Ash"


@pytest.mark.parametrize(
    ("line", "fragment", "code"),
    [
        ("amend 4 hp=3", "has no fields to replace", 1),
        ("amend 2 hp+3", "only adjust takes + and -", 2),
        ("amend 3 5", "--dice 5", 2),
        ("amend 3 note Rain", "goes after --", 2),
        ("amend 3 hp-1 -- note Rain", "not both", 2),
        ("undo 1..3", "starts the campaign", 1),
        ("undo 3..9", "There is no entry 9", 1),
        ("undo 3..", "lacks a bound", 2),
    ],
)
def test_invalid_partial_edit_names_cause(campaign, line, fragment, code):
    campaign.assert_refused(line, fragment, code=code)


def test_range_is_one_correction(campaign):
    assert campaign.run_and_render("undo 3..4").startswith("[5] Undoes entries 3 to 4")
    campaign.play("expect Vex hp=20")
    assert campaign.run_and_render("redo").startswith("[6] Redoes entries 3 and 4")
    campaign.play("expect Vex hp=16")


def test_range_takes_back_its_corrections(campaign):
    sheets = campaign.journal.sheet()
    campaign.play("adjust Vex hp-1\namend 3 gold-50\ninsert 3 -- adjust Vex gold+5\namend 3 gold-1\nundo 5..8")
    assert campaign.journal.sheet() == sheets
    assert campaign.run_and_render("undo").startswith("[10] Undoes entry 4")


def test_range_is_refused_if_later_correction_changed_restored_entry(campaign):
    campaign.play("amend 3 gold-50\nnote Sun.\namend 3 gold-1").assert_refused("undo 5..6", "First: undo 7")


def test_range_cannot_disclose_earlier_version_of_secret(campaign):
    campaign.play("note --secret Duke\namend 5 -- note --secret Earl\nnote Sun.\nreveal 5")
    campaign.assert_refused("undo 6..7", "the players would see")
