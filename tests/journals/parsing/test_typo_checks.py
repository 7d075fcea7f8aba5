"""A line or a script that may have been meant to keep a secret is refused if it is ambiguous."""

import pytest

from campaign_journal.journals import Refusal


def get_player_visible_texts(campaign):
    return [entry["lines"][0]["text"] for entry in campaign.journal.players_view().log("all")][1:]


@pytest.mark.parametrize(
    "words",
    [
        'note -- "--the reeve lies" --secret',
        "note -- --secret the reeve lies",
        "note -- the reeve lies —SECRET",
        "note --secret: the reeve lies",
        "note the reeve lies ---secret",
        "note -- the reeve lies --dry-run",
        "note the reeve lies -- secret",
        "note -- secret the reeve lies",
        "note — secret the reeve lies",
        'note "the reeve lies"--secret',
        "logged-roll -- -1+d6 --secret",
    ],
)
@pytest.mark.parametrize("correction", ["", "amend 2 -- ", "insert 2 -- "])
def test_option_inside_text_is_rejected(game, correction, words):
    game("freeform", "note first").assert_refused(correction + words, "before any --", code=2)


def test_mistyped_secret_after_em_dash_is_rejected(game):
    campaign = game("freeform").assert_refused("note the reeve lies —secert", "Did you mean --secret?", code=2)
    assert get_player_visible_texts(campaign.play("note a lever —and a door — secret no more")) == [
        "a lever —and a door — secret no more"
    ]


def test_quoted_option_text_survives_export(game):
    campaign = game("freeform", 'note "type --secret to hide"\nnote -- --secret')
    copy = game("freeform", "".join(list(campaign.journal.export("script"))[1:]))
    assert get_player_visible_texts(campaign) == get_player_visible_texts(copy) == ["type --secret to hide", "--secret"]


def test_script_label_resolves_to_entry_number(game):
    campaign = game(
        "freeform", "a: note one\nDoor: note --secret two\nreveal door\namend a -- note 1\ninsert a -- note 0"
    )
    assert get_player_visible_texts(campaign) == ["0", "1", "two"]


@pytest.mark.parametrize(
    ("script", "words"),
    [("note --secret x\nreveal door", "No earlier line"), ("a: note --secret x\na: note --secret y", "too")],
)
def test_missing_or_duplicate_label_is_refused(game, script, words):
    with pytest.raises(Refusal, match=words):
        game("freeform").play(script)


@pytest.mark.parametrize(
    "script",
    [
        'topic "Old Mill" --secret A ruin.\ntopic Old Mill hides a mimic',
        'quest "Kill the king" --secret\nquest Kill the king with a mimic',
    ],
)
def test_unquoted_name_of_secret_topic_stays_secret(game, script):
    assert get_player_visible_texts(game("freeform", script)) == []
