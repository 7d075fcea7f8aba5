"""Only `reveal` and `--public` disclose a secret to the players. Corrections and additions do not."""

import re
from contextlib import suppress
from random import Random

import pytest

from campaign_journal.journals import JournalError


def get_player_text(campaign):
    view = campaign.journal.players_view()
    return str([list(view.log("all")), view.status(), view.sheet()])


@pytest.mark.parametrize("line", ["away Mira --for bite", "session Bitten", "reveal 3"])
def test_amending_secret_to_public_verb_is_refused(game, line):
    campaign = game("freeform", "add Mira hp=9\nnote --secret a\nnote --secret b")
    campaign.assert_refused(f"amend 4 -- {line}", "Entry 4 is secret", "insert 4")


def test_amending_secret_with_public_flag_is_refused(game):
    game("freeform", "topic Duke --secret").assert_refused("amend 2 -- topic Duke x --public", "--public", code=2)


def test_restoring_reveal_of_changed_secret_is_refused(game):
    campaign = game("freeform", "note --secret old\nreveal 2\nundo 3\namend 2 -- note vampire")
    campaign.assert_refused("undo 4", "reveal 2").play("undo 5\nundo 4").assert_refused("undo 6", "First: undo 3")
    assert "vampire" not in get_player_text(campaign)


@pytest.mark.parametrize(
    ("secret", "addition"),
    [
        ('quest "Unmask Duke" --secret', 'quest "unmask duke" vampire'),
        ('quest "Unmask Duke" --secret', 'topic "Unmask Duke" vampire'),
        ('quest "Unmask Duke" --secret\nquest Unmask --failed', 'quest "Unmask Duke" vampire'),
        ('quest Q\nquest Q --done\nquest Q --secret "again"', "quest Q vampire"),
        ("topic Duke --secret", "topic [[duke]] vampire"),
        ("topic Duke --secret", "quest Duke vampire"),
        ("topic Duke --secret --alias Karl", "topic Karl vampire"),
        ("topic Duke --secret", "topic Karl --alias Duke vampire"),
        ('topic Inn\nnote --secret "[[Duke]] waits"', "topic Duke vampire"),
        ("note x\ntopic Duke --secret", "insert 2 -- topic Duke vampire"),
        ("topic Duke --secret\nnote --secret x", "amend 3 -- topic Duke vampire"),
        ("topic Duke --secret\nreveal 2\ntopic Inn\nundo 3", "topic Duke vampire"),
    ],
)
def test_addition_to_secret_subject_is_secret(game, secret, addition):
    campaign = game("freeform", f"{secret}\n{addition}")
    assert "vampire" in str(list(campaign.journal.log("all")))
    assert "vampire" not in get_player_text(campaign)


@pytest.mark.parametrize(
    "script",
    [
        "topic Duke --secret hidden\ntopic Duke --public tall",
        "quest Duke --secret hidden\nquest Duke --public tall",
        'topic Duke --secret hidden\nnote "[[Duke]] arrives"\ntopic Duke tall',
        "add Duke\ntopic Duke --secret hidden\ntopic Duke tall",
        "quest Duke --secret\nreveal 2\nquest Duke tall",
    ],
)
def test_addition_to_known_subject_is_public(game, script):
    text = get_player_text(game("freeform", script))
    assert ("tall" in text, "hidden" in text) == (True, False)


def test_first_word_of_secret_quest_opens_no_public_quest(game):
    game("freeform", 'quest "Unmask Duke" --secret').assert_refused('quest Unmask "a vampire"', "Unmask Duke")


def test_hiding_quest_conflicts_with_its_public_additions(game):
    campaign = game("freeform", "quest Duke\nquest Duke tall").assert_refused(
        "amend 2 -- quest Duke --secret", "Entry 3"
    )
    campaign.play("amend 3 -- quest Duke tall --secret\namend 2 -- quest Duke --secret")
    assert "Duke" not in get_player_text(campaign)


@pytest.mark.parametrize("seed", range(10))
def test_random_corrections_disclose_no_secret_text(game, seed):
    rng, campaign = Random(seed), game("freeform", "add Mira hp=99")
    journal, secret_words = campaign.journal, set()
    for step in range(80):
        word, entry_number = f"word{step}", rng.randint(max(2, journal.head - 5), journal.head)
        command = rng.choice((f"note {word}", f"topic Duke {word}", f"quest Q {word}", f"away Mira --for {word}"))
        corrections = (
            "undo",
            "redo",
            f"undo {entry_number}",
            f"undo {entry_number} --cascade",
            f"amend {entry_number} -- {command}",
        )
        line = rng.choice((f"{command} --secret", f"reveal {entry_number}", *corrections))
        targets_secret = line.startswith("amend") and any(
            passage["secret"] for passage in journal.log("all") if passage["entry"] == entry_number
        )
        with suppress(JournalError):
            journal.run(line)
            if line.endswith("--secret") or targets_secret:
                secret_words.add(word)
        visible_words = set(re.findall(r"word\d+", get_player_text(campaign)))
        if line.startswith("reveal"):
            secret_words -= visible_words
        assert secret_words.isdisjoint(visible_words), line
    assert secret_words
