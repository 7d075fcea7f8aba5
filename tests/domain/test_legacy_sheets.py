"""Journals from the first release, in which gear was a set and counters had a minimum of 0."""

from pathlib import Path

import pytest
from support.helpers import Campaign

from campaign_journal.journals import Journal, replay


@pytest.fixture
def legacy_campaign(tmp_path, request):
    with replay(Path(__file__).with_name("first_release") / f"{request.param}.jsonl", tmp_path / "old.db") as journal:
        yield Campaign(journal)


@pytest.mark.parametrize("legacy_campaign", ["murdham"], indirect=True)
def test_legacy_gear_outcomes_survive_correction(legacy_campaign):
    assert legacy_campaign.sheet("Mira", at=6)["gear"] == ["axe", "dagger", "map 1:50:1", "rope", "torch:3:1"]
    assert [n for n in legacy_campaign.journal.verify()["drifted"] if n > 1] == [
        2,
        5,
        6,
        7,
    ]  # The current rules count items.
    legacy_campaign.play("amend 4 --dice 1\nexpect Mira gear=axe health=8\nexpect Tor gear=dagger,lamp stash=3 dead=no")
    assert legacy_campaign.sheet("Tor", at=7)["gear"] == ["dagger"]


@pytest.mark.parametrize("legacy_campaign", ["freeform"], indirect=True)
def test_legacy_counters_shadow_builtin_fields(legacy_campaign):
    assert legacy_campaign.journal.verify()["drifted"] == [4]
    legacy_campaign.play("die Vex\ngive Vex Oda gear=1\nexpect Vex dead=2 cha_mod=1\nexpect Oda gear=2 dead=0")


@pytest.mark.parametrize("legacy_campaign", ["murdham", "freeform"], indirect=True)
def test_legacy_script_export_reproduces_sheets(legacy_campaign):
    with Journal.draft(None, legacy_campaign.journal.status()["ruleset"]) as copy:
        copy.play("".join(legacy_campaign.journal.export("script")))
        assert copy.sheet() == legacy_campaign.journal.sheet()
