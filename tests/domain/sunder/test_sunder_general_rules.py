"""Sunder's rules outside its section on resting: damage, Fallout, Exhaustion, curses, levels and Perks."""

import pytest


@pytest.fixture
def create_kael(game):
    def create_campaign(fields="", script=""):
        return game("sunder", f"add Kael max_marks=9 nerve=4 heart=6 {fields}\n{script}")

    return create_campaign


@pytest.mark.parametrize(("damage", "stress"), [(0, 0), (1, 1), (5, 1), (6, 2), (20, 4)])
def test_damage_converts_to_stress_rounded_up(create_kael, damage, stress):
    create_kael("", f"damage Kael nerve {damage}\nexpect Kael nerve.stress={stress} marks=9")


@pytest.mark.parametrize(("damage", "marks"), [(5, 8), (10, 8), (11, 6), (25, 6), (26, 3), (40, 1), (99, 0)])
def test_stress_overflow_causes_fallout(create_kael, damage, marks):
    campaign = create_kael("nerve.stress=3 nerve.resistance=3", f"damage Kael nerve {damage}")
    campaign.play(f"expect Kael nerve.stress=0 nerve.resistance=3 marks={marks} incapacitated={not marks}")
    assert "Fallout" in list(campaign.journal.why("Kael", "marks")["changes"])[-1]["rule"]


def test_damage_dice_correction_removes_fallout(create_kael):
    campaign = create_kael(
        "", "damage Kael nerve 2d12 --condition dazed --dice 12,9\nexpect Kael marks=6 conditions=dazed"
    )
    campaign.play("amend 3 --dice 2,9\nexpect Kael marks=9 nerve.stress=3 conditions=")
    campaign.assert_refused("damage Kael nerve -5", "less than 0").assert_refused("damage Kael might 5", "no might")


@pytest.mark.parametrize(("line", "marks"), [("5 --proof", 9), ("15 --proof", 8), ("5 --bane", 6), ("35 --bane", 2)])
def test_proof_or_bane_shifts_fallout_level(create_kael, line, marks):
    create_kael("nerve.stress=4", f"damage Kael nerve {line}\nexpect Kael marks={marks} nerve.stress=0")


def test_fallout_text_names_proof_or_bane(create_kael):
    campaign = create_kael("nerve.stress=4")
    assert "Major Fallout in Nerve, after Bane: 3 Marks" in campaign.run_and_render("damage Kael nerve 5 --bane")
    assert "Major Fallout in Nerve, after Proof: 3 Marks" in campaign.run_and_render("damage Kael nerve 30 --proof")
    assert "Severe Fallout in Nerve: 3 Marks" in campaign.run_and_render("damage Kael nerve 30 --bane")


def test_damage_with_fallout_forfeits_short_rest(create_kael):
    create_kael("nerve.stress=4", "short-rest\nheal Kael\ndamage Kael nerve 1\nend-rest\nexpect Kael marks=8")


@pytest.mark.parametrize(("level", "marks"), [("minor", 8), ("major", 6), ("severe", 6)])
def test_fallout_command_applies_level_cost(create_kael, level, marks):
    create_kael(
        "heart.stress=2 nerve.stress=1",
        f"fallout Kael heart {level}\nexpect Kael marks={marks} heart.stress=0 nerve.stress=1",
    )


def test_fallout_options_override_consequences(create_kael):
    campaign = create_kael(
        "", "fallout Kael heart minor --condition afraid --marks 0\nexpect Kael marks=9 conditions=afraid"
    )
    campaign.play("damage Kael nerve 40 --marks 3 --condition slowed\nexpect Kael marks=6 conditions=afraid,slowed")


def test_exhaustion_5_halves_mark_limit(create_kael):
    campaign = create_kael("", "adjust Kael exhaustion=5\nexpect Kael marks=5 max_marks=9\nadjust Kael marks+3")
    assert "too exhausted" in campaign.play("short-rest\nheal Kael").run_and_render("end-rest")
    campaign.play("expect Kael marks=5\nadjust Kael max_marks=6\nexpect Kael marks=3")
    campaign.play("adjust Kael exhaustion-1\nexpect Kael marks=3\nadd Lio marks=7 nerve=4 heart=4 exhaustion=5")
    campaign.play("expect Lio marks=4 max_marks=7")


def test_exhaustion_6_causes_death(create_kael):
    campaign = create_kael(
        "marks=2", "long-rest\nprepare Kael\nadjust Kael exhaustion=6\nexpect Kael dead=yes\nend-rest"
    )
    campaign.play("expect Kael dead=yes exhaustion=6 marks=2 beats=0").assert_refused("test Kael nerve", "dead")
    campaign.assert_refused("adjust Kael dead=no", "Exhaustion").play("adjust Kael exhaustion-1\nexpect Kael dead=no")
    campaign.play("die Kael\nadjust Kael exhaustion=0\nexpect Kael dead=yes")
    campaign.play("add Lio marks=7 nerve=4 heart=4 exhaustion=6\nexpect Lio dead=yes")


@pytest.mark.parametrize("script", ["mend Kael nerve --dice 2\nend-rest", "end-rest --dice 2"])
def test_long_rest_reduces_exhaustion_before_restoring_marks(create_kael, script):
    create_kael("exhaustion=5", f"long-rest\nheal Kael\n{script}\nexpect Kael exhaustion=4 marks=8")


def test_curse_prevents_rest_recovery(create_kael):
    campaign = create_kael("marks=2 nerve.stress=1 heart.resistance=2 exhaustion=2 conditions=Cursed")
    assert "cursed" in campaign.play("short-rest\nrelief Kael nerve\nrecover Kael heart").run_and_render("end-rest")
    campaign.play("long-rest\nheal Kael\nmend Kael nerve\nend-rest\nlong-rest\nprepare Kael")
    campaign.assert_refused("end-rest --dice 2", "Too many dice").play("end-rest")
    campaign.play("expect Kael marks=2 nerve.stress=1 heart.resistance=2 exhaustion=0 beats=1")


def test_curse_removed_during_rest_allows_recovery(create_kael):
    create_kael(
        "marks=2 conditions=cursed",
        "short-rest\nheal Kael\nadjust Kael conditions-cursed\nend-rest\nexpect Kael marks=3",
    )


def test_level_in_long_rest_applies_immediately(create_kael):
    line = "level Kael tank --raise heart --perk Drive --in nerve"
    campaign = (
        create_kael("beats=150").assert_refused(line, "Long Rest").play("short-rest").assert_refused(line, "Long Rest")
    )
    campaign.play(f"end-rest\nlong-rest\n{line}\nend-rest --interrupted")
    campaign.play(
        'expect Kael level=2 tier=1 heart=7 heart.resistance=7 beats=50 perks="Drive (nerve)" archetypes=tank'
    )


def test_level_price_excludes_reserved_beats(create_kael):
    campaign = create_kael("beats=101", "long-rest\nlearn Kael Drive").assert_refused(
        "level Kael tank --raise marks --knack a", "promised"
    )
    campaign.play(
        "rule level_price=98\nlevel Kael tank --raise marks --knack a\nexpect Kael beats=3 marks=10 max_marks=10"
    )


@pytest.mark.parametrize("options", ["", "--knack a --perk b", "--knack a --in nerve", "--knack lore", "--perk Drive"])
def test_level_requires_one_new_knack_or_perk(create_kael, options):
    create_kael("beats=100 knacks=lore perks=Drive", "long-rest").assert_refused(
        f"level Kael tank --raise marks {options}"
    )


def test_potential_is_raised_once_per_tier(create_kael):
    campaign = create_kael("beats=500 level=2", "long-rest\nlevel Kael tank --raise heart --knack a")
    campaign.assert_refused("level Kael tank --raise heart --knack b", "already risen in Tier 1")
    campaign.play("level Kael tank --raise marks --knack b\nlevel Kael face --raise heart --knack c")
    campaign.assert_refused("level Kael tank --raise heart --knack d", "Tier 2").play(
        "expect Kael level=5 tier=2 heart=8"
    )


@pytest.mark.parametrize(("level", "tier"), [(0, 0), (1, 1), (4, 1), (5, 2), (20, 5)])
def test_tier_follows_level(create_kael, level, tier):
    campaign = create_kael(f"level={level}", f"expect Kael tier={tier}\nadjust Kael level=9\nexpect Kael tier=3")
    campaign.assert_refused("adjust Kael tier+1", "level=").assert_refused(
        "add Lio marks=1 nerve=4 heart=4 level=5 tier=1", "Tier 2"
    )


def test_unset_level_defaults_to_first_of_tier(create_kael):
    campaign = create_kael(
        "tier=2", "expect Kael level=5\nadjust Kael tier+1\nexpect Kael level=9\nadjust Kael level-1"
    )
    campaign.play("expect Kael level=8 tier=2")
    assert sum(step["amount"] for step in campaign.journal.why("Kael", "level")["changes"]) == 8


def test_level_above_20_is_refused(create_kael):
    create_kael("level=20 beats=100", "long-rest").assert_refused("level Kael tank --raise marks --knack a", "highest")


def test_first_archetype_replaces_commoner_marks(game):
    campaign = game("sunder", "add Pip tier=0 marks=1 nerve=4 heart=4 beats=100\nlong-rest")
    campaign.play("level Pip Healer --raise marks --knack herbs\nexpect Pip level=1 tier=1 marks=7 max_marks=7")


def test_level_marks_gain_respects_exhaustion_limit(create_kael):
    create_kael(
        "exhaustion=5 beats=100", "long-rest\nlevel Kael tank --raise marks --knack a\nexpect Kael marks=5 max_marks=10"
    )


def test_perk_is_learned_once_per_potential(create_kael):
    campaign = create_kael("beats=20", "short-rest\nlearn Kael Drive --in nerve --cost 1")
    campaign.assert_refused("learn Kael drive --in nerve", "already").assert_refused(
        "learn Kael Drive --in might", "no might"
    )
    campaign.play('learn Kael Drive --in heart\nend-rest\nexpect Kael beats=16 perks="Drive (heart),Drive (nerve)"')
    campaign.play("short-rest").assert_refused("learn Kael Drive --in heart", "already").assert_refused(
        "learn Kael Hop", "--cost", code=2
    )


def test_flavor_from_self_is_refused(create_kael):
    create_kael().assert_refused("flavor Kael --from Kael", "themselves").play("flavor Kael\nexpect Kael flavor=1")
