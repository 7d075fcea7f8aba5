"""The commands of every ruleset, dice notation and input limits."""

from datetime import datetime, timedelta, timezone

import pytest

from campaign_journal.domain.murdham import Forage, Rest
from campaign_journal.domain.sunder import Heal
from campaign_journal.journals import Journal, Refusal


@pytest.fixture
def campaign(game):
    return game(
        "murdham",
        "add Mira str=9 agi=7 wit=6 coins=5 gear=Rope\nadd Mirko str=9 agi=7 wit=6\nadd Tor str=9 agi=7 wit=6",
    )


def test_name_resolves_by_case_insensitive_unique_prefix(campaign):
    campaign.assert_refused("rest mir", "Mira or Mirko").assert_refused("rest Tro", "Did you mean Tor?").assert_refused(
        'rest ""', "No character"
    )
    campaign.play(
        "add Mir str=9 agi=7 wit=6\nwatch wait MIR, t\nexpect Mir awake=1\nexpect Tor awake=1\nexpect Mira awake=0"
    )
    campaign.assert_refused("add TOR str=9 agi=7 wit=6", "already").assert_refused(
        'add "A, B" str=9 agi=7 wit=6', "comma"
    )


def test_adjust_clamps_each_change_in_order(campaign):
    assert "loses 9 health, not 20" in campaign.run_and_render("adjust Mira health-20 health+2 coins+1 coins-6")
    campaign.play("expect Mira health=2 coins=0").assert_refused("adjust Mira coins-1 coins+5", "no coins")
    assert "No change to Tor's health" in campaign.run_and_render("adjust Tor health+1")


def test_maximum_change_clamps_value_only_downward(campaign):
    campaign.play(
        "adjust Mira max_omens-1\nexpect Mira omens=1\nadjust Mira max_omens+3\nexpect Mira omens=1 max_omens=4"
    )


def test_list_field_is_case_insensitive_set(campaign):
    campaign.play("adjust Mira skills+Hunt\nadjust Mira skills+HUNT,lore\nexpect Mira skills=lore,hunt")
    campaign.play("adjust Mira skills=\nexpect Mira skills=").assert_refused("adjust Mira skills-hunt", 'no "hunt"')


def test_negative_damage_roll_does_not_heal(campaign):
    campaign.play("adjust Mira health-2\nadjust Mira health-d4-3 --dice 1\nexpect Mira health=7")


def test_give_transfers_only_held_goods(campaign):
    campaign.play("away Tor\ngive Mira Tor coins=4 gear=rope\nexpect Tor coins=4 gear=Rope\nexpect Mira coins=1 gear=")
    campaign.assert_refused("give Mira Tor coins=2", "only 1").assert_refused("give Tor Mira coins=1", "away")
    campaign.assert_refused("give Mira Tor health=1", "cannot be handed").assert_refused(
        "give Mira Tor coins=-1", "at least one"
    )


def test_track_adds_counter_to_every_sheet(campaign):
    campaign.assert_refused("adjust Mira torches+1", "track torches").play(
        "track Torches\nadjust Mira torches+2\nexpect Tor torches=0"
    )
    campaign.assert_refused("track torches", "already").assert_refused("track coins", "already").assert_refused(
        "track name", "already"
    )


def test_freeform_add_declares_counters_bounded_by_maximum(game):
    campaign = game("freeform", "add Old hp=50\nadd Vex max_hp=31 gold=12\nadjust Vex hp-40 hp+99\nadjust Old hp+1")
    campaign.play("expect Vex hp=31\nexpect Old hp=51 gold=0\nadjust Vex max_hp=20\nexpect Vex hp=20")
    campaign.assert_refused("give Old Vex hp=1", "room for no more hp, with max_hp=")


def test_redundant_roster_command_is_refused(campaign):
    campaign.assert_refused("back Tor", "not away").play("away Tor").assert_refused("away Tor", "already away")
    campaign.play("retire Mirko").assert_refused("retire Mirko", "has retired").assert_refused("rest Mirko", "retired")


def test_expect_reports_mismatch_without_writing(campaign):
    campaign.assert_refused("expect Mira str=8 coins=5", "str: expected 8, actual 9").assert_refused(
        "expect day=2", "expected 2, actual 1"
    )
    assert campaign.journal.run("expect Mira str=9").entry is None
    assert campaign.journal.head == 4


@pytest.mark.parametrize(
    ("formula", "faces", "total"),
    [
        ("d20", "7", 7),
        ("2D6+3", "1,2", 6),
        ("2d6 - d4", "5,5,4", 6),
        ("4d6kh3", "1,6,2,3", 11),
        ("4d6dl1", "3,6,2,1", 11),
        ("3d6dh1", "3,6,2", 5),
        ("2d20kl", "14,3", 3),
        ("d%", "100", 100),
        ("4dF", "+,-,0,1", 1),
        ("3d6!", "6,6,1,2,3", 18),
        ("2d6x", "1,6,2", 9),
        ("3d6*10", "1,2,3", 60),
    ],
)
def test_roll_evaluates_dice_notation(campaign, formula, faces, total):
    assert campaign.journal.run(f"roll {formula} --dice {faces}").events[0].total == total


@pytest.mark.parametrize("formula", ["7", "d", "2d", "0d6", "d1!", "2d6 3", "3d6x10", "d6+"])
def test_roll_with_invalid_notation_is_refused(campaign, formula):
    campaign.assert_refused(f"roll {formula}", formula)


def test_invalid_dice_error_lists_required_dice(campaign):
    campaign.assert_refused("forage Mira Tor --dice 5", "3 dice", "Mira's d20 (tracking)", "Tor's d6 (foraging)")
    campaign.assert_refused("forage Mira --dice 2,3", "leave out 3").assert_refused("forage Mira --dice 0", "1 to 6")
    campaign.assert_refused("forage Mira Tor --dice Mira:2", "Tor's d6").assert_refused("rest --dice 3", "needs none")
    campaign.assert_refused("forage Mira --dice Tor:2", "Mira's d6").assert_refused(
        "forage Mira --dice two", "not a face"
    )


def test_named_dice_are_assigned_to_owners(campaign):
    dice = campaign.journal.run("forage Mira Tor --dice Tor:2 --dice Mira:5,7").to_json()["dice"]
    assert [(die["who"], die["face"], die["typed"]) for die in dice] == [
        ("Mira", 5, True),
        ("Mira", 7, True),
        ("Tor", 2, True),
    ]
    assert not campaign.journal.run("roll d6").to_json()["dice"][0]["typed"]


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("roll 1001d6", "1,000 dice"),
        ("roll 600d6+600d6", "1,000 dice"),
        ("roll d1000001", "1,000,000 sides"),
        ("note " + "x" * 100_001, "100,000"),
        ("rename Tor " + "x" * 201, "200"),
        ("adjust Tor coins+1000000001", "1,000,000,000"),
        ("adjust Tor coins+" + "9" * 5000, "1,000,000,000"),
        ("rule downtime_days=1000000", "365"),
    ],
    ids=lambda value: value[:24],
)
def test_limit_error_names_the_limit(campaign, line, limit):
    campaign.assert_refused(line, limit)


def test_add_beyond_character_limit_is_refused(game):
    game("freeform", "\n".join(f"add P{n}" for n in range(5000))).assert_refused("add One", "5,000 people")


def test_command_models_are_validated_like_lines(campaign):
    assert campaign.journal.record(Forage(who=["mira"], dice=[2])).entry == 5
    for command in (Rest(skip=[("Tor", ["dance"])]), Heal(who="Tor"), Rest(who=[99])):
        with pytest.raises(Refusal):
            campaign.journal.record(command)


def test_dry_run_shows_receipt_without_writing(campaign):
    assert "str 9 → 8" in campaign.run_and_render("rest --dry-run")
    assert "Amends entry 2" in campaign.run_and_render("amend 2 -- add Mira str=8 agi=7 wit=6 --dry-run")
    assert (campaign.journal.head, campaign.sheet("Mira")["str"]) == (4, 9)


def test_session_past_midnight_keeps_local_date(tmp_path):
    evening = datetime(2027, 1, 2, 22, 30, tzinfo=timezone(timedelta(hours=-3)))  # The 3rd already, in UTC.
    clock = [evening]
    with Journal.create(tmp_path / "a.db", "Late", "freeform", now=lambda: clock[0]) as journal:
        journal.run("session")
        clock[0] += timedelta(hours=3)
        journal.run("note still playing")
        journal.run("amend 2 -- session Retitled")
        assert [passage["lines"][0]["text"] for passage in journal.log()] == [
            "Session 1 begins: Retitled (2027-01-02).",
            "still playing",
        ]
        assert [record["at"] for record in journal.audit()][:2] == [
            "2027-01-02T22:30:00-03:00",
            "2027-01-03T01:30:00-03:00",
        ]


def test_comma_in_brackets_or_affliction_is_not_a_separator(game):
    campaign = game("murdham", 'add A str=9 agi=7 wit=6 "gear=rope (50 ft., hemp), axe"')
    assert campaign.sheet("A")["gear"] == ["axe", "rope (50 ft., hemp)"]
    campaign.play('afflict A "tired, sore" --until rest\nexpect A "afflictions=tired, sore"')
