"""An entry whose earlier preceding state is restored regains its stored events, whatever the current rules."""

import shutil
from random import Random

import pytest
from support import random_play
from support.freeze import FROZEN_DIRECTORY
from support.helpers import Campaign

from campaign_journal.domain.murdham import forage
from campaign_journal.journals import Journal, JournalError

PARTY = """
add Mira str=9 agi=7 wit=6 waterskins=3 camping_kits=1 fishing_kits=1
add Tor str=9 agi=7 wit=6 waterskins=3 camping_kits=1 rations=1
forage Mira Tor --dice 3,2
rest
"""  # Entries 2 to 5.


def get_outcomes(journal):
    return [(slot.n, slot.events) for slot in journal.load_history().iter_slots() if slot.stands]


def try_run(journal, line):
    try:
        return journal.run(line)
    except JournalError:
        return None


def change_rules(monkeypatch, amount):
    for find in ("fish", "fruit"):
        monkeypatch.setitem(forage.PERISHABLES, find, amount)


@pytest.mark.parametrize(
    "script",
    [
        "undo\nundo\nredo\nredo",
        "undo 4\nundo 6",
        "undo 4\nundo 6\nundo 7\nundo 8",
        "undo 3 --cascade\nredo",
        "".join(f"insert 4 -- adjust Mira fishing_kits={count % 2} coins+1\n" for count in range(9)) + "undo\n" * 9,
        "amend 4 --dice 2,2\nundo",
        "amend 4 --dice 4,4\namend 4 --dice 3,2",
        "amend 4 --dice Mira:2\namend 4 --dice Mira:3",
        "amend 4 -- forage Mira\namend 4 -- forage Mira Tor",
        "amend 4 --for hunger",
        "insert 4 -- adjust Mira fishing_kits=0\nundo",
        "insert 4 -- adjust Mira fishing_kits=0\namend 6 -- note nothing\nundo 6",
        "insert 4 -- adjust Mira coins+1\ninsert 4 -- adjust Mira fishing_kits=0\nundo 6\nundo 7",
    ],
)
def test_returning_corrections_restore_stored_events(game, monkeypatch, script):
    journal = game("murdham", PARTY).journal
    expected = get_outcomes(journal)
    change_rules(monkeypatch, 5)
    journal.play(script)
    assert get_outcomes(journal) == expected


def test_redo_after_unrelated_change_restores_stored_events(game, monkeypatch):
    campaign = game("murdham", PARTY)
    change_rules(monkeypatch, 5)
    campaign.play("undo 4\ninsert 5 -- note x\namend 3 -- add Tor str=9 agi=7 wit=6 coins=9\nundo 6")
    assert campaign.sheet("Mira", at=4)["perishables"] == 2


def test_undo_restores_events_that_survived_by_coincidence(game, monkeypatch):
    campaign = game("murdham", "add A str=9 agi=7 wit=6\nforage A --dice 2")
    expected = get_outcomes(campaign.journal)
    change_rules(monkeypatch, 0)
    campaign.play("insert 3 --roll-missing -- adjust A skills+farming\nundo")
    assert get_outcomes(campaign.journal) == expected


def test_distant_entries_get_stored_events_back(game, monkeypatch):
    days = ("note x\n" * 120 + "forage --dice 3,2\nrest\n") * 3
    journal = game("murdham", PARTY + days).journal
    expected = get_outcomes(journal)
    change_rules(monkeypatch, 5)
    journal.run("insert 4 -- adjust Mira fishing_kits=0 rations=9")
    assert get_outcomes(journal)[-2] != expected[-2]
    journal.run("undo")
    assert get_outcomes(journal) == expected


def check_reversal_restores_outcomes(journal, rules, rng, before_correction=lambda: None):
    """Make a few random corrections, reverse them newest first, and return how many were made."""
    history = []
    for _ in range(rng.randint(1, 4)):
        before_correction()
        outcomes = get_outcomes(journal)
        if receipt := try_run(journal, random_play.generate_correction(rules, rng, journal.head)):
            history.append((receipt.entry, outcomes))
    for entry, expected in reversed(history):
        before_correction()
        journal.run(f"undo {entry}")
        assert get_outcomes(journal) == expected
    return len(history)


@pytest.mark.parametrize("seed", range(5))
def test_random_corrections_are_reversible_while_rules_change(seed, monkeypatch):
    rng = Random(seed)
    with Journal.draft(None, "murdham", rng=rng) as journal:
        journal.play(f"new Test --rules murdham\n{PARTY.replace('Mira', 'Ash').replace('Tor', 'Bo')}")
        for _ in range(5):
            for line in ("forage --dice 3,2", random_play.generate_command("murdham", rng, journal.head), "rest"):
                try_run(journal, line)
        reversal_count = 0
        for _ in range(10):
            reversal_count += check_reversal_restores_outcomes(
                journal, "murdham", rng, lambda: change_rules(monkeypatch, rng.randint(3, 9))
            )
            try_run(journal, random_play.generate_correction("murdham", rng, journal.head))
        assert reversal_count
        assert journal.verify()["drifted"]


@pytest.mark.parametrize(("name", "rules"), [("murdham-skills", "murdham"), ("sunder-curses", "sunder")])
def test_each_entry_of_released_journal_survives_undo_then_redo(tmp_path, name, rules):
    with Journal.open(shutil.copy(FROZEN_DIRECTORY / "format-1" / f"{name}.db", tmp_path)) as journal:
        expected = get_outcomes(journal)
        for n, _ in expected[1:]:
            Campaign(journal).play(f"undo {n} --cascade --roll-missing\nredo")
            assert get_outcomes(journal) == expected
        assert sum(check_reversal_restores_outcomes(journal, rules, Random(seed)) for seed in range(15))
