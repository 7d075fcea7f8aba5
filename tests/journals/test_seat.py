"""A seat acts for one character, and none of its results depends on a secret."""

import os
from random import Random

import pytest
from support import random_play
from support.helpers import RULESETS

from campaign_journal.domain.verbs import Give, Note
from campaign_journal.journals import Forbidden, Journal, JournalError, Refusal

SETUP_SCRIPT = """
add Mira str=9 agi=7 wit=6 coins=9 rations=2
add Tor str=9 agi=7 wit=6 coins=9
add Pip str=4 agi=4 wit=4 follows=Mira
note --secret "The reeve lies."
"""


@pytest.fixture
def campaign(game):
    return game("murdham", SETUP_SCRIPT)


@pytest.fixture
def mira(campaign):
    return campaign.journal.seat("mira")


def test_seat_defaults_to_own_character(campaign, mira):
    assert mira.characters() == ["Mira", "Pip"]
    assert str(mira.run("note The ferry is gone.")).endswith("Mira: The ferry is gone.")
    for line in ("forage --dice 2", "forage Pip --dice 2", "give Mira Tor coins=4", "adjust Mira,Pip coins+1"):
        mira.run(line)
    campaign.play("expect Mira perishables=1 coins=6\nexpect Pip perishables=1\nexpect Tor awake=0 coins=13")


@pytest.mark.parametrize(
    "line",
    [
        *("forage Tor", "rest Mira Tor", "adjust party coins+1", "adjust Mira,Tor coins+1", "give Tor Mira coins=1"),
        *("note hi --by Tor", "note hi --speaker Vex", "note hi --secret", "note hi --as gm", "rest --force --why so"),
        *("reveal 5", "rule share=no", "track luck", "session", "add Zed", "grant", "downtime", "away Mira"),
        *("undo 5", "undo 5 --dry-run", "undo --cascade", "redo", "amend 5 -- note x", "insert 5 -- note x"),
        *("roll d20 --dry-run", "forage --dice 2 --dry-run", "adjust Mira follows=Tor", "watch travel --to X --town"),
    ],
)
def test_gm_only_line_is_forbidden_to_seat(campaign, mira, line):
    with pytest.raises(Forbidden) as caught:
        mira.run(line)
    assert "reeve" not in str(caught.value)
    assert campaign.journal.head == 5


def test_counter_named_follows_creates_no_follower(game):
    seat = game("freeform", "add Mira hp=3\nadd Tor hp=3 follows=2").journal.seat("Mira")
    assert (seat.id, seat.characters()) == (2, ["Mira"])
    with pytest.raises(Forbidden, match="acts only for Mira"):
        seat.run("adjust Tor hp-1")


def test_seat_rejects_new_field_or_character_id(game):
    journal = game("freeform", "add Mira hp=3\nadd Tor hp=3").journal
    with pytest.raises(Forbidden, match="only the GM can add a field"):
        journal.seat("Mira").run("adjust Mira luck=1")
    with pytest.raises(Refusal, match='No character is called "3"'):
        journal.seat("Mira").record(Give(who="Mira", to=3, goods=("hp=1",)))


def test_house_rule_forbids_typed_dice_to_seat(game):
    for ruleset in RULESETS:
        campaign = game(ruleset, random_play.generate_setup_script(ruleset, Random(1)).split("\n", 1)[1])
        seat = campaign.play("rule typed_dice=no\nroll d20 --dice 20").journal.seat("Ash")
        with pytest.raises(Forbidden, match="the journal rolls"):
            seat.run("roll d20 --dice 20")
        assert "--dice" not in seat.answer("help roll")
        assert not seat.run("roll d20").to_json()["dice"][0]["typed"]


def test_audit_shows_seat_and_dice_source(campaign, mira):
    mira.run("roll d20 --dice 20", user="ann")
    mira.run("roll d20")
    mira.run("undo")
    audit = campaign.journal.answer("audit")
    assert audit.count("by Mira, from Mira's seat") == 2
    assert all(expected in audit for expected in ("by ann, from Mira's seat", "(roll, typed)", "(roll, rolled)"))


@pytest.mark.parametrize("user", ["x\n[9] 2027-01-01 by gm", "x\u2028[9]", "x\r[9]", "x\x85[9]"])
def test_line_break_in_user_name_adds_no_audit_line(campaign, user):
    campaign.journal.record(Note(text=f"a{user}", why=f"b{user}", purpose=f"c{user}"), user=user)
    assert sum(line.startswith("[") for line in campaign.journal.answer("audit").splitlines()) == 6


def test_seat_undoes_only_own_last_entry(campaign, mira):
    assert not mira.can_undo()
    for line in ("adjust Mira coins-1", "adjust Mira coins-2"):
        mira.run(line)
    campaign.journal.seat("Tor").run("adjust Tor coins-3")
    campaign.assert_refused("undo", "Tor, from a player's seat", "undo 8")
    assert mira.can_undo()
    assert mira.answer("undo").splitlines()[:2] == ["Taken back:", "  Mira loses 2 coins."]
    assert "already taken back" in mira.answer("undo")
    campaign.play("expect Mira coins=8\nexpect Tor coins=6")


@pytest.mark.parametrize("since", ["give Tor Pip coins=12", "amend 6 -- give Mira Tor coins=5", "undo 6"])
def test_seat_undo_is_forbidden_after_dependent_entry_or_correction(campaign, mira, since):
    mira.run("give Mira Tor coins=4")
    campaign.play(since)
    with pytest.raises(Forbidden, match="GM"):
        mira.run("undo")
    assert campaign.journal.head == 7


def test_dependent_secret_does_not_block_seat_undo(game):
    campaign = game("freeform", "add Mira hp=1")
    seat = campaign.journal.seat("Mira")
    seat.run("adjust Mira hp+1")
    campaign.play("roll (@hp)d6 --by Mira --secret")
    seat.run("adjust Mira hp-1")
    campaign.play("roll (@hp)d6 --by Mira --secret")
    assert seat.answer("undo").startswith("Taken back")


def test_dependent_revealed_secret_blocks_seat_undo(game):
    campaign = game("freeform", "add Mira hp=1")
    seat = campaign.journal.seat("Mira")
    seat.run("adjust Mira hp+1")
    campaign.play("roll d6+@hp --by Mira --secret\nreveal 4")
    assert "depends on that" in seat.answer("undo")


def test_command_ids_are_scoped_to_seat(campaign, mira):
    campaign.journal.run("note --secret mimic", command_id="1")
    receipts = [item.run("note hi", command_id="1") for item in (mira, campaign.journal.seat("Tor"), mira)]
    assert [(item.repeated, item.entry, item.events) for item in receipts] == [(False, None, ())] * 2 + [
        (True, None, ())
    ]


def test_seat_is_bound_to_character_id(campaign, mira):
    with pytest.raises(Refusal, match="whole name"):
        campaign.journal.seat("Mi")
    campaign.play("rename Mira Bryn\nrename Tor Mira")
    assert mira.answer("note hi").endswith("Bryn: hi")
    campaign.play("undo 2 --cascade")
    assert "no longer in the story" in mira.answer("note hi")


SECRET_SCRIPTS = (
    *("note --secret hush", "note --secret --by {who} hush", "roll d20 --secret --by {who} --dice 3"),
    *("note --secret --speaker Vex [[hush]]", "insert 2 -- note --secret hush", "note --secret a\nundo"),
    *("note --secret a\namend {next} -- note b", "note --secret a\nreveal {next}\nundo"),
    *(
        "topic Vex --secret --alias hush --kind person spy",
        "topic {who} --secret --alias Vex2 spy",
        "quest Bell --secret",
        "quest q --secret\nquest q --done --secret",
        "roll d6+@luck --secret --by {who} --dice 3",
    ),
)
SEAT_LINES = (
    *("status", "sheet", "log --all", "log --who Vex", "log --grep hush", "log --verb reveal", "stats", "recap --all"),
    *("why {who} coins", "stats --who Vex", "sheet --at {n}", "diff {n}", "audit", "rule", "help", "undo {n}"),
    *("undo", "undo", "undo", "undo --dry-run", "reveal {n}", "amend {n} --dice 1", "note hi --dry-run"),
    *("topics", "about Vex", "about hush", "about Bell", "about {who}", "search spy", "note [[hush]] or [[Bell]]"),
)


def observe_seat(seat, line, command_id):
    """Return everything that `seat` can observe when it runs `line`: the result, `can_undo` and completions."""
    try:
        receipt = seat.run(line, command_id=command_id)
        result = (receipt.to_json(), receipt.entry, receipt.events, repr(receipt))
    except JournalError as error:
        result = (type(error), str(error), vars(error), seat.answer(line))
    return result, seat.can_undo(), [seat.complete(line[:length]) for length in (2, line.find(" ") + 1, len(line))]


@pytest.mark.parametrize("ruleset", [*RULESETS, "5e"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("TWIN_CAMPAIGNS", "1"))))
def test_seat_results_do_not_depend_on_secrets(ruleset, seed):
    rng, dice_rng, written_count = Random(seed), Random(), 0
    first, *adds = random_play.generate_setup_script(ruleset, rng).split("\n")
    with (
        Journal.draft(None, ruleset, rng=dice_rng) as without_secrets,
        Journal.draft(None, ruleset, rng=dice_rng) as with_secrets,
    ):
        without_secrets.play([first, *adds])
        with_secrets.play([first, "note --secret hush", *adds])
        variants = [
            (instance, instance.seat("Ash"), instance.seat("Bo")) for instance in (without_secrets, with_secrets)
        ]
        for turn in range(150):
            name, command_id = rng.choice(random_play.NAMES), str(rng.randrange(400))
            try:
                with_secrets.play(rng.choice(SECRET_SCRIPTS).format(who=name, next=with_secrets.head + 1))
                with_secrets.run("note --secret hush", command_id=command_id)
            except Refusal:  # For example, the character is away.
                pass
            line = random_play.generate_command(ruleset, rng, 9) if rng.random() < 0.6 else rng.choice(SEAT_LINES)
            line, seat_number, results = line.format(who=name, n=rng.randint(1, 9)), rng.choice((0, 1, 1, 2)), []
            for journal, *seats in variants:
                dice_rng.seed(turn)
                before = journal.head
                if seat_number:
                    results.append(observe_seat(seats[seat_number - 1], line, command_id))
                    written_count += journal.head - before
                elif not line.startswith(("undo", "amend", "reveal")):
                    journal.answer(line)
            assert results[:1] == results[1:], line
        assert written_count > 5
