"""Invariants of Murdham and Sunder sheets under random commands and corrections."""

import os
from contextlib import suppress
from random import Random

import pytest
from support import random_play

from campaign_journal.journals import Journal, JournalError

SEEDS = range(int(os.environ.get("PROPERTY_CAMPAIGNS", "2")))


def check_murdham_sheet(sheet):
    assert sheet.get("down", False) == (sheet["health"] == 0 and not sheet["dead"])
    assert sheet["health"] <= sheet["max_health"]
    assert sheet["omens"] <= sheet["max_omens"]
    assert min(sheet.get(field, 0) for field in ("health", "coins", "water", "perishables", "rations", "owed")) >= 0


def check_sunder_sheet(sheet):
    assert 0 <= sheet["marks"] <= ((sheet["max_marks"] + 1) // 2 if sheet["exhaustion"] >= 5 else sheet["max_marks"])
    assert sheet["incapacitated"] == (sheet["marks"] == 0)
    assert sheet["exhaustion"] < 6 or sheet["dead"]
    assert "level" not in sheet or sheet["tier"] == (sheet["level"] + 3) // 4
    assert all(
        0 <= sheet[f"{stat}.stress"] <= sheet[f"{stat}.resistance"] <= sheet[stat] for stat in ("nerve", "heart")
    )
    assert sheet["beats"] >= 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("rules", "check_sheet"), [("murdham", check_murdham_sheet), ("sunder", check_sunder_sheet)])
def test_random_play_preserves_sheet_invariants(rules, check_sheet, seed):
    rng = Random(seed)
    with Journal.draft(None, rules, user="gm", rng=Random(seed)) as journal:
        journal.play(random_play.generate_setup_script(rules, rng))
        for _ in range(400):
            line = random_play.generate_correction if rng.random() < 0.05 else random_play.generate_command
            with suppress(JournalError):
                assert str(journal.run(line(rules, rng, journal.head)))
                for sheet in journal.sheet()["characters"]:
                    if not sheet.get("stash"):
                        check_sheet(sheet)
        assert journal.head > 30
        assert journal.recap("all", "text")
