"""Journals from release 0.1.0, which did not implement skills, 0 health, curses or Exhaustion.

Each journal has a .txt file with the output of `log --all` in that release.
"""

import shutil
from contextlib import ExitStack

import pytest
from support.freeze import FROZEN_DIRECTORY
from support.helpers import Campaign

from campaign_journal.journals import Journal
from campaign_journal.projections.views.log import format_log

FORMAT_1_DIRECTORY = FROZEN_DIRECTORY / "format-1"


@pytest.fixture
def open_legacy_campaign(tmp_path):
    with ExitStack() as stack:
        yield lambda name: Campaign(
            stack.enter_context(Journal.open(shutil.copy(FORMAT_1_DIRECTORY / f"{name}.db", tmp_path)))
        )


def render_log_lines(campaign):
    return list(format_log(campaign.journal.wording, campaign.journal.log("all")))


@pytest.mark.parametrize("name", ["murdham-skills", "sunder-curses"])
def test_legacy_log_matches_released_output(open_legacy_campaign, name):
    released = (FORMAT_1_DIRECTORY / f"{name}.txt").read_text("utf-8")
    expected = released.replace("  flavor 0 → 1", "  Flavor Tokens 0 → 1")  # That release printed no field labels.
    assert render_log_lines(open_legacy_campaign(name)) == expected.splitlines()


def test_log_shows_house_rule_name_as_typed(open_legacy_campaign):
    assert (
        "from here on, meal_price is 3."
        in render_log_lines(open_legacy_campaign("murdham-skills").play("rule meal_price=3"))[-1]
    )


def test_why_is_empty_for_unset_field(open_legacy_campaign):
    assert list(open_legacy_campaign("murdham-skills").journal.why("Osric", "follows")["changes"]) == []


@pytest.mark.parametrize("options", ["", "--roll-missing", "--cascade"])
@pytest.mark.parametrize(("name", "who"), [("murdham-skills", "Osric"), ("sunder-curses", "Kael")])
def test_correction_preserves_unaffected_legacy_entries(open_legacy_campaign, name, who, options):
    campaign = open_legacy_campaign(name)
    before, head = campaign.journal.sheet(), campaign.journal.head
    assert campaign.journal.run(f"insert 5 {options} -- rename {who} Other").to_json()["changed"] == [head + 1]
    campaign.play(f"rename Other {who}")
    assert campaign.journal.sheet() == before


def test_amended_legacy_entry_applies_current_skills(open_legacy_campaign):
    campaign = open_legacy_campaign("murdham-skills").assert_refused("amend 7 --dice 3,3", "Nan's 2d6")
    campaign.play("amend 7 --cascade --dice 3,2,2")
    assert [campaign.sheet(name, at=7)["perishables"] for name in ("Osric", "Nan")] == [4, 2]


def test_affected_legacy_roll_requires_current_dice(open_legacy_campaign):
    open_legacy_campaign("murdham-skills").assert_refused(
        "insert 7 -- adjust Osric fishing_kits=0", "Entry 7", "--dice-for 7"
    )


def test_legacy_price_does_not_overdraw_corrected_coins(open_legacy_campaign):
    campaign = open_legacy_campaign("murdham-skills").play("insert 12 -- adjust Osric coins=5")
    assert "bargaining" in " ".join(render_log_lines(campaign))
    campaign.play("expect Osric coins=1")


def test_affected_legacy_rest_at_zero_health_conflicts(open_legacy_campaign):
    campaign = open_legacy_campaign("murdham-skills").assert_refused(
        "insert 18 -- adjust Nan rations=0", "Entry 18", "Wat down"
    )
    campaign.play("insert 17 -- adjust Wat health+1\ninsert 18 -- adjust Nan rations=0\nexpect Nan rations=0")


def test_legacy_character_at_zero_health_is_down(open_legacy_campaign):
    campaign = (
        open_legacy_campaign("murdham-skills").play("undo 18\nexpect Wat down=yes").assert_refused("rest", "die Wat")
    )
    campaign.play("adjust Wat health+1\nexpect Wat down=no\nrest")


def test_legacy_character_at_exhaustion_6_dies_only_when_set_again(open_legacy_campaign):
    open_legacy_campaign("sunder-curses").play(
        "expect Kael dead=no\nadjust Kael exhaustion=6\nexpect Kael dead=yes marks=5"
    )


def test_legacy_wage_counter_stays_custom_field(open_legacy_campaign):
    campaign = open_legacy_campaign("murdham-skills").play(
        "rest\nrest\nrest\nexpect Osric coins=2\nexpect Wat wage=4 owed=0"
    )
    wording = campaign.journal.wording
    assert wording.format_counters(campaign.sheet("Wat")) == ["wage 4"]
    assert "Wage" not in dict(wording.build_sheet_rows(campaign.sheet("Wat")))


def test_legacy_level_counter_does_not_change_tier(open_legacy_campaign):
    campaign = open_legacy_campaign("sunder-curses").play(
        "adjust Kael level=1 exhaustion=0\nexpect Kael tier=2\nlong-rest Kael"
    )
    campaign.play("level Kael tank --raise heart --knack lore\nexpect Kael level=1 tier=2 heart=7")


def test_legacy_gear_kit_can_move_to_kit_field(open_legacy_campaign):
    open_legacy_campaign("murdham-skills").play(
        'adjust Osric gear-"cooking kit" cooking_kits+1\nexpect Osric cooking_kits=1 gear='
    )


def test_verify_reports_drift_only_for_changed_rules(open_legacy_campaign):
    assert open_legacy_campaign("sunder-curses").journal.verify()["drifted"] == [2, 7, 8, 12]


def test_script_export_keeps_legacy_flavor_token_from_self(open_legacy_campaign):
    script = "".join(open_legacy_campaign("sunder-curses").journal.export("script"))
    assert "flavor Kael --from Kael --as-played" in script
