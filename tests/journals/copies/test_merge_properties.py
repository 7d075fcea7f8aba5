"""Invariants of `merge`, over random play and corrections in three copies.

For a long run: MERGE_CAMPAIGNS=200 pytest tests/journals/copies/test_merge_properties.py
"""

import json
import os
from contextlib import suppress
from itertools import permutations
from random import Random

import pytest
from support import random_play
from support.copies import Copies, get_sheets, merge_from

from campaign_journal.journals import Conflict, Journal, JournalError

SEEDS = range(int(os.environ.get("MERGE_CAMPAIGNS", "2")))
GAMES = ("murdham", "sunder", "freeform", "5e")


def play_randomly(journal, game, rng, line_count):
    for _ in range(line_count):
        generate_line = random_play.generate_correction if rng.random() < 0.35 else random_play.generate_command
        with suppress(JournalError):
            journal.run(generate_line(game, rng, journal.head))


def list_identities(journal):
    """Return the hash that each entry had in the copy in which it was first written."""
    rows = map(json.loads, journal.export("jsonl"))
    return [row["entry"].get("origin", row["hash"]) for row in rows]


def assert_script_replays_to_same_sheets(journal, game):
    with Journal.draft(None, game) as replayed:
        replayed.play("".join(journal.export("script")))
        assert replayed.sheet() == journal.sheet()


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_merges_preserve_every_entry_once(tmp_path, game, seed):
    rng = Random(seed)
    with Copies(tmp_path) as copies:
        journals = copies.create_copies(random_play.generate_setup_script(game, rng), ("ann", "bob", "cy"), game)
        for _ in range(5):
            local, other = rng.sample(journals, 2)
            for journal in (local, other):
                play_randomly(journal, game, rng, 14)
            local_entries, other_entries = list_identities(local), list_identities(other)
            try:
                merge_from(local, other)
            except Conflict:
                assert list_identities(local) == local_entries
                merge_from(local, other, cascade=True, keep=rng.random() < 0.5, roll_missing=rng.random() < 0.5)
            merged_entries = list_identities(local)
            assert merged_entries[: len(local_entries)] == local_entries
            assert len(set(merged_entries)) == len(merged_entries)
            assert set(other_entries) <= set(merged_entries)
            assert not merge_from(local, other).merged
            assert local.head == len(merged_entries)
        for journal in journals:
            assert journal.verify()["drifted"] == []
            assert_script_replays_to_same_sheets(journal, game)
            assert len(list(journal.audit("all"))) == journal.head


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("seed", SEEDS)
def test_merge_reproduces_other_copy_if_local_entries_change_no_sheet(tmp_path, game, seed):
    rng = Random(seed)
    with Copies(tmp_path) as copies:
        local, other = copies.create_copies(random_play.generate_setup_script(game, rng), rules=game)
        for _ in range(2):
            local.play("note --secret Only here\nroll d20 --secret")
            play_randomly(other, game, rng, 40)
            merge_from(local, other)
            assert local.sheet() == other.sheet()
            # The secrets have shifted every entry number, and must leave no trace.
            assert list(local.players_view().log("all")) == list(other.players_view().log("all"))
            assert local.players_view().status() == other.players_view().status()


@pytest.mark.parametrize("seed", SEEDS)
def test_commutative_entries_give_same_sheets_in_every_copy(tmp_path, seed):
    rng = Random(seed)
    with Copies(tmp_path) as copies:
        journals = copies.create_copies("new Test --rules freeform\nadd Mira coins=0", ("ann", "bob", "cy"))
        for _ in range(25):
            journal, other = rng.sample(journals, 2)
            journal.run("adjust Mira coins+d6")
            entry = rng.randint(3, journal.head)
            with suppress(JournalError):
                journal.run(rng.choice((f"insert {entry} -- adjust Mira coins+d6", f"undo {entry}")))
            if rng.random() < 0.4:
                merge_from(journal, other)
        for journal, other in permutations(journals, 2):
            merge_from(journal, other)
        assert get_sheets(journals[0]) == get_sheets(journals[1]) == get_sheets(journals[2])
