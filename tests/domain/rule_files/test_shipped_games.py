"""The rules of 5e, Cairn and Mausritter that their scenarios and their own examples leave out."""

import pytest
from support.helpers import read_example_script

from campaign_journal.journals import Journal
from campaign_journal.journals.rule_checks import check_rules
from campaign_journal.journals.rule_files import list_shipped_games

SCORES = "str=10 dex=10 wil=10 hp=4"


@pytest.mark.parametrize("name", list_shipped_games())
def test_shipped_game_example_covers_every_procedure(name):
    assert check_rules(name)["examples"]
    with Journal.draft(None, name) as journal:
        journal.play(read_example_script(name))
        assert journal.ruleset.rulebook.rules["procedures"].keys() <= {row["verb"] for row in journal.log("all")}
        assert journal.run(read_example_script(name).rpartition("# To try: ")[2]).to_json()["net"]["changes"]


def test_amount_with_field_reference_requires_single_target(game):
    campaign = game("5e", "add A hp=9 con=14\nadd B hp=9\ndamage A d4+@con_mod --dice 1\nexpect A hp=6")
    campaign.assert_refused("heal A,B d4+@con_mod", "name just one")


def test_5e_death_saves_determine_outcome_at_zero_hp(game):
    campaign = game("5e", "add A hp=9\nadd B hp=9\nadd C hp=9\nadd D hp=9\ndamage party 17")
    campaign.play("""
        death-save A --dice 20
        expect A hp=1 conditions=
        death-save B --dice 9
        death-save B --dice 1
        expect B dead=yes
        death-save C --dice 10
        death-save C --dice 2
        death-save C --dice 19
        death-save C --dice 11
        expect C conditions=stable,unconscious death_successes=0 death_failures=0
    """).assert_refused("death-save C", "stable").assert_refused("heal B 3", "dead")
    campaign.play("""
        damage C 8
        expect C conditions=unconscious death_failures=1
        damage D 9
        expect D dead=yes
        adjust B dead=no hp=1
        expect B dead=no conditions= death_failures=0
    """)


def test_5e_check_bonus_and_hit_dice_follow_level(game):
    campaign = game("5e", "add A hp=9 level=5 dex=15 con=1 hit_die=6 exhaustion=1 xp=14000")
    assert "rolls 17 for DEX (14+3), and succeeds" in campaign.run_and_render(
        "check A dex --proficient --advantage --dc 17 --dice 3,14"
    )
    assert "rolls 3 for DEX" in campaign.run_and_render("check A dex --disadvantage --dice 3,14")
    assert "rolls 3 for DEX" in campaign.run_and_render("check A dex --disadvantage --advantage --dice 3")
    assert "A has the XP for a new level." in campaign.journal.status()["pending"]
    campaign.play(
        "level-up A --roll --dice 2\nexpect A level=6 max_hp=10 hit_dice=6\nadjust A level=2\nexpect A hit_dice=2"
    )
    campaign.play("adjust A level=20\nexpect A proficiency=6").assert_refused("level-up A", "level 20")


def test_5e_rest_updates_resources_and_hunger(game):
    campaign = game("5e", "track ki --recharge short-rest\ntrack rage --max 2 --recharge long-rest\nrule food=yes")
    campaign.play("""
        add A hp=9 ki=3 rage=0 hungry=3 exhaustion=5
        add B hp=0 max_hp=9 ki=1 rations=1
        adjust party ki=0
        short-rest
        expect A ki=3 rage=0
        long-rest
        expect A rage=2 hungry=4 exhaustion=4
        expect B hp=0 ki=0 rations=1
        long-rest --force --why "a dream"
        expect A exhaustion=5
        pass 23
        long-rest
        expect A dead=yes
        amend 12 -- long-rest --fed
        expect A dead=no hungry=0 exhaustion=4
    """)
    campaign.play("adjust B slots1+2 ki+5\nexpect B max_slots1=2 ki=1")
    campaign.assert_refused("short-rest A --spend B:1", "no part").assert_refused(
        "track luck --recharge dusk", "short-rest, long-rest or dawn"
    )


def test_cairn_procedures_give_expected_outcomes(game):
    campaign = game("cairn", f"add A {SCORES} armor=2\nadd B {SCORES}\nadjust B str-9 max_dex=20 dex=20")
    assert "no harm" in campaign.run_and_render("damage A 2")
    assert "scar" in campaign.run_and_render("damage A 6")
    assert "fails" in campaign.run_and_render("save B dex --dice 20")
    campaign.play("damage A B 2 + 3 --dice 1\nexpect A str=7 critical=no\nexpect B dead=yes")
    assert "reach" not in campaign.run_and_render("travel --path wild --to Ashby --dice 3")
    assert "reaches Ashby" in campaign.run_and_render("travel --path trail --to Ashby --dice 3")
    assert "is extreme" in campaign.run_and_render("weather winter --dice 5")
    assert "catastrophic" in campaign.run_and_render("weather spring --dice 6")
    assert "is nice" in campaign.run_and_render("weather summer --dice 2")


def test_cairn_supply_die_grows_with_party_up_to_d12(game):
    campaign = game("cairn", "\n".join(f"add {name} {SCORES}" for name in "ABCDEF"))
    campaign.play("supply --dice 12\nexpect A rations=36").assert_refused("supply B C D --dice 9", "d8")


def test_mausritter_long_rest_restores_attribute_after_level_up(game):
    game("mausritter", f"add A {SCORES} level=4 xp=10999 rations=3").assert_refused("level-up A", "11,000").play("""
        treasure 1
        level-up A --dice 11,10,1,1,1,1,6
        expect A level=5 grit=3 max_str=11 max_dex=10 hp=9 next_level=16000
        long-rest
        adjust A dex-3 wil-3
        long-rest --dice 6
        expect A dex=10 wil=7 rations=1
    """)


def test_mausritter_long_rest_keeps_die_after_correction(game):
    game("mausritter", f"add A {SCORES} rations=1").play("""
        adjust A str-3
        long-rest --dice 2
        amend 3 -- adjust A wil-5
        expect A str=10 wil=7
    """)
