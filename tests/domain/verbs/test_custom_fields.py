"""Custom fields and counted items."""

import re

import pytest

from campaign_journal.domain.verbs import Track
from campaign_journal.journals import Refusal

SHEETS = {"murdham": "str=9 agi=7 wit=6", "sunder": "marks=6 nerve=9 heart=8", "freeform": "hp=9 max_hp=9"}


@pytest.fixture(params=SHEETS)
def pair(request, game):
    return game(request.param, "\n".join(f"add {name} {SHEETS[request.param]}" for name in ("Ash", "Bo")))


@pytest.fixture
def campaign(game):
    return game("freeform", "add Vex hp=9 max_hp=9 gold=5 cha_mod=0\nadd Oda")


def test_gear_is_counted_in_every_game(pair):
    assert "adds dagger and torch ×3 to their gear" in pair.run_and_render("adjust Ash gear+torch:3,dagger")
    assert "gear −torch" in pair.run_and_render("adjust Ash gear-TORCH")
    pair.play("adjust Bo gear+Dagger\ngive Ash Bo gear=dagger,torch\nexpect Ash gear=torch")
    assert pair.sheet("Bo")["gear"] == ["Dagger:2", "torch"]
    pair.assert_refused("adjust Bo gear-dagger:3", "only 2").assert_refused("give Bo Ash gear=dagger:3", "only 2")
    pair.assert_refused("expect Bo gear=dagger,torch", "actual Dagger ×2, torch").assert_refused(
        "adjust Bo gear+axe:-1", "torch:3"
    )
    pair.play("adjust Bo gear=dagger×5,rope\nexpect Bo gear=rope,dagger:2,dagger:3")
    assert [step["total"] for step in pair.journal.why("Bo", "gear")["changes"]][-1] == ["Dagger:5", "rope"]


def test_rolled_item_count_can_be_amended(pair):
    pair.play("adjust Ash gear+arrow:2d6 --dice 3,4\nadjust Ash gear-arrow:2\namend 4 --dice 1,2")
    pair.play("expect Ash gear=arrow").assert_refused("add Cart --stash gear=arrow:2d6", "whole number")


def test_item_name_with_count_suffix_is_preserved(pair):
    pair.play('adjust Ash "gear+map 1:50:1"\nadjust Ash "gear+map 1:50"')
    assert pair.sheet("Ash")["gear"] == ["map 1:50:2"]
    assert "hands map 1:50 to" in pair.run_and_render('give Ash Bo "gear=map 1:50"')
    pair.play('expect Bo "gear=map 1:50:1"\ntrack psalms --list')
    assert "psalms +23:4" in pair.run_and_render("adjust Ash psalms+23:4")


def test_track_declares_each_field_kind_in_every_game(pair):
    pair.play("track Moods --list\ntrack loot --items\ntrack class --text\ntrack luck --min -2 --max 3")
    pair.play('adjust Ash moods+sad,sad loot+gem,gem class="half-orc bard" luck-5\nadjust Bo luck+9 moods+sad')
    pair.play('expect Ash moods=sad loot=gem:2 class="half-orc bard" luck=-2\nexpect Bo luck=3 class= loot=')
    pair.play("track silver --spent").assert_refused("adjust Ash silver-1", "no silver")
    pair.assert_refused("give Ash Bo moods=sad", "cannot be handed").assert_refused(
        "adjust Ash class+x", "track class --list"
    )
    assert pair.journal.record(Track(counter="grit", min=-1, max=0)).entry


def test_positive_minimum_is_initial_value(campaign):
    campaign.play("track level --min 1 --max 20\nadd Pell\nadjust Vex level+1\nexpect Vex level=2\nexpect Pell level=1")
    campaign.assert_refused("add Zed level=21", "1 to 20").assert_refused("add Zed level=0", "track level --min 0")


def test_track_redeclaration_converts_values_losslessly(campaign):
    campaign.play("track gold --spent\ntrack gold --max 4\nexpect Vex gold=4").assert_refused(
        "adjust Vex gold-5", "only 4"
    )
    campaign.assert_refused("track gold", "already").assert_refused("track gold --list", "would be lost")
    campaign.play("adjust Vex pet=owl\ntrack pet --list\nadjust Vex pet+cat\ntrack pet --items\nadjust Vex pet+cat")
    campaign.play("expect Vex pet=owl,cat:2").assert_refused("track pet --list", "cat ×2")
    assert [step["total"] for step in campaign.journal.why("Vex", "pet")["changes"]][1:3] == ["owl", ["owl"]]
    assert campaign.journal.diff(2)["changes"]


@pytest.mark.parametrize("options", ["--list --text", "--items --max 3", "--min 3 --max 2", "--max -1"])
def test_track_with_conflicting_options_is_refused(campaign, options):
    campaign.assert_refused(f"track x {options}", "--m", code=1 if options.startswith("--m") else 2)


def test_freeform_infers_field_kind_from_value(campaign):
    campaign.play("add Pell class=fighter str_mod=-1 gear=torch:3 skills=climb,swim conditions=prone")
    campaign.play('adjust Vex cha_mod=-1 conditions+poisoned "motto=live fast, die old" foes+orc xp=300')
    campaign.play("adjust Pell conditions+poisoned gear-torch str_mod-1 skills-swim")
    assert campaign.sheet("Pell").items() >= {"class": "fighter", "str_mod": -2, "gear": ["torch:2"]}.items()
    campaign.play('expect Vex cha_mod=-1 "motto=live fast, die old" foes=orc xp=300 class=')
    campaign.play("adjust Vex hp=-3 gold-9\nexpect Vex hp=0 gold=0\nexpect Pell conditions=poisoned,prone skills=climb")


@pytest.mark.parametrize("rules", SHEETS)
@pytest.mark.parametrize(
    "change", ["torches+3", "moods+sad", "loot+gem:2", "kit+50ft", "class=bard", "mod=-1", "speed=30ft", "damage=1d8+2"]
)
def test_unknown_field_error_includes_working_track_command(game, rules, change):
    campaign = game(rules, f"add Ash {SHEETS[rules]}")
    try:
        campaign.run_and_render(f"adjust Ash {change}")
    except Refusal as refusal:
        campaign.play(re.search("track .*", str(refusal))[0]).play(f"adjust Ash {change}")
    assert campaign.sheet("Ash")[change.replace("+", "=").partition("=")[0]]


def test_typo_or_ambiguous_value_declares_no_field(campaign):
    campaign.assert_refused("adjust Vex goldd=3", "Did you mean gold?", "track goldd").assert_refused(
        "add Zed ac=1O", "--text"
    )
    campaign.assert_refused("add Zed hp=-1", "track hp --min -1").assert_refused(
        "adjust Vex gold=lots", "track gold --text"
    )


@pytest.mark.parametrize("name", ["dead", "stash", "gear"])
def test_custom_counter_shadows_builtin_field(game, name):
    campaign = game("freeform", f"add Vex {name}=3\nadd Oda\nadd Cart --stash\nadjust party {name}+1\ndie Oda")
    assert f"{name} 4 → 5" in campaign.run_and_render(f"adjust party {name}+1")
    campaign.play(f"expect Oda {name}=1\nexpect Cart {name}=0")
    assert campaign.journal.status()["absent"] == {"dead": ["Oda"], "stash": ["Cart"]}


def test_list_change_log_contains_only_changed_items(campaign):
    campaign.play("adjust Vex gear+" + ",".join(f"item{n}" for n in range(300)))
    [line] = campaign.journal.run("adjust Vex gear+item7").to_json()["lines"]
    assert [(change["before"], change["after"]) for change in line["changes"]] == [(["item7"], ["item7:2"])]
