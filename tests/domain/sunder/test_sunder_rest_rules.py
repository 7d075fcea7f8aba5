"""One test for each rule of Sunder's section on resting, in its order; then our rulings."""

import pytest

PARTY = """
add Kael tier=2 marks=2 max_marks=20 finesse=8 nerve=6 nerve.die=6 heart=5 heart.die=8 beats=10
adjust Kael knacks+smithing weapons+swords gear+sword damaged+sword rest_actions+brew
add Lio marks=9 nerve=5 heart=7 knacks=weaving
"""


@pytest.fixture
def create_party(game):
    return lambda script="": game("sunder", PARTY + script)


def test_commands_require_matching_rest_state(create_party):
    campaign = create_party().assert_refused("end-rest", "No rest is open").assert_refused("heal Kael", "short-rest")
    campaign.play("short-rest").assert_refused("long-rest", "already open").assert_refused("pass 1", "end-rest")


def test_flavor_is_allowed_during_rest(create_party):
    create_party("short-rest\nflavor Kael sings --from Lio\nexpect Kael flavor=1\nexpect Lio flavor=0")


def test_short_rest_takes_four_hours(create_party):
    create_party("short-rest\nexpect hour=8\nend-rest\nexpect day=1 hour=12")


@pytest.mark.parametrize(
    "exertion", ["adjust Kael nerve.resistance-1", "adjust Kael heart.stress+1", "test Kael nerve --dice 3"]
)
def test_spending_resistances_or_stress_forfeits_short_rest(create_party, exertion):
    campaign = create_party(f"short-rest\nheal Kael\n{exertion}\nlearn Kael Drive --cost 3\nprepare Lio\nend-rest")
    campaign.play("expect Kael marks=2 beats=10 perks=\nexpect Lio beats=1")


def test_short_rest_allows_two_actions(create_party):
    create_party("short-rest\nheal Kael\nheal Kael").assert_refused("heal Kael", "no Rest Action left").play("heal Lio")


def test_unknown_rest_action_is_refused(create_party):
    create_party("short-rest").assert_refused("feature Kael juggle", "brew").assert_refused(
        "juggle Kael", "not a verb", code=2
    )


def test_class_feature_counts_as_rest_action(create_party):
    campaign = create_party("short-rest\nfeature Kael brew\nheal Kael").assert_refused(
        "feature Kael brew", "no Rest Action left"
    )
    assert "Kael completes “brew”" in campaign.run_and_render("end-rest")


def test_relief_clears_one_stress_track(create_party):
    campaign = create_party("adjust Kael nerve.stress+3 heart.stress+2\nshort-rest\nrelief Kael nerve\nend-rest")
    campaign.play("expect Kael nerve.stress=0 heart.stress=2")


def test_recover_restores_resistances_equal_to_roll(create_party):
    campaign = create_party("adjust Kael finesse.resistance-2 nerve.resistance-6\nshort-rest")
    campaign.assert_refused("recover Kael finesse", "nerve or heart").assert_refused(
        "recover Kael nerve --dice 7", "d6"
    )
    campaign.play("recover Kael heart --dice 7\nend-rest\nexpect Kael finesse.resistance=8 nerve.resistance=5")


def test_heal_restores_marks_equal_to_tier(create_party):
    create_party("short-rest\nheal Kael\nexpect Kael marks=2\nend-rest\nexpect Kael marks=4")


@pytest.mark.parametrize(("dice", "expected"), [("3,2", "damaged= beats=10"), ("20,2", "damaged=sword beats=11")])
def test_repair_outcome_follows_test_result(create_party, dice, expected):
    create_party(
        f"short-rest\nrepair Kael sword --using smithing --dice {dice}\nend-rest\n"
        f"expect Kael {expected} finesse.stress=0"
    )


def test_repair_requires_knack_or_weapon_proficiency(create_party):
    campaign = create_party("short-rest").assert_refused("repair Kael sword --using weaving", "smithing and swords")
    campaign.assert_refused("repair Kael shield --using swords", "damaged").play("repair Kael sword --using swords")


def test_craft_with_knack_creates_item(create_party):
    campaign = create_party("short-rest").assert_refused("craft Kael nail --using swords", "knacks")
    campaign.play("craft Kael nail --using smithing --dice 12,2\nend-rest\nexpect Kael gear=nail,sword beats=11")


def test_craft_accumulates_progress_across_rests(create_party):
    campaign = create_party("short-rest\ncraft Kael boat --using smithing --needs 3 --dice 20,1\nend-rest\nshort-rest")
    campaign.play("craft Kael BOAT --using smithing --dice 8,1\nend-rest\nexpect Kael gear=sword\nshort-rest")
    assert campaign.journal.status()["pieces"] == [{"name": "boat", "needs": 3, "progress": 2}]
    campaign.play("craft Lio boat --using weaving --dice 9,4\nend-rest\nexpect Lio gear=boat")
    assert campaign.journal.status()["pieces"] == []


def test_train_gives_advantage_until_next_rest(create_party):
    campaign = create_party("short-rest\ntrain Lio weaving\nend-rest").assert_refused(
        "test Lio heart --knack weaving --dice 9,1", "2d4"
    )
    campaign.play("test Lio heart --knack weaving --advantage --dice 9,1,1\nlong-rest\nexpect Lio trained=")


def test_learn_spends_beats_on_perk(create_party):
    campaign = create_party("short-rest\nlearn Kael Drive --cost 6").assert_refused(
        "learn Kael Burn --cost 5", "6 of them promised"
    )
    campaign.play("end-rest\nexpect Kael beats=4 perks=Drive")


def test_keep_watch_is_reported_at_rest_end(create_party):
    assert "Kael kept watch" in create_party("short-rest\nwatch Kael").run_and_render("end-rest")


def test_prepare_text_is_rendered(create_party):
    assert "Kael prepares: oils the hinges." in create_party("rest short").run_and_render(
        "preparing Kael oils the hinges"
    )


@pytest.mark.parametrize(
    ("actions", "beats"),
    [
        ("prepare Lio", 1),
        ("prepare Lio\nprepare Lio", 2),
        ("prepare Lio\nprepare Kael", 2),
        ("prepare Lio\nprepare Kael --alone", 1),
    ],
)
def test_prepare_earns_one_beat_or_two_together(create_party, actions, beats):
    create_party(f"short-rest\n{actions}\nend-rest\nexpect Lio beats={beats}")


def test_long_rest_clears_accumulated_penalties(create_party):
    campaign = create_party("adjust Lio nerve.resistance-3 heart.stress+4 exhaustion+2\nlong-rest Lio\nend-rest")
    campaign.play("expect Lio nerve.resistance=5 heart.stress=0 exhaustion=1")


def test_long_rest_allows_one_action_in_ten_hours(create_party):
    campaign = create_party("pass 10\nlong-rest\nheal Kael").assert_refused("heal Kael", "a Long Rest gives 1")
    campaign.play("end-rest\nexpect day=2 hour=4")


def test_long_rest_allows_unlimited_purchases(create_party):
    campaign = (
        create_party("short-rest")
        .assert_refused("buy Kael Leap --cost 1", "only in a Long Rest")
        .play("end-rest\nlong-rest")
    )
    campaign.play("buy Kael Leap --cost 4\nbuy Kael Dash --cost 6\nheal Kael").assert_refused(
        "buy Kael Fly --cost 1", "0 Beats"
    )
    campaign.play("end-rest --interrupted\nexpect Kael abilities=Dash,Leap marks=2")


def test_long_rest_restores_only_rolled_marks(create_party):
    create_party("long-rest\nend-rest --dice 8,8\nexpect Kael marks=18")


def test_marks_do_not_return_with_time_alone(create_party):
    create_party("pass 100\nshort-rest\nend-rest\nexpect Kael marks=2").assert_refused(
        "mend Kael nerve", "only in a Long Rest"
    )


def test_mend_rolls_one_die_per_tier(create_party):
    campaign = (
        create_party("long-rest").assert_refused("mend Kael nerve --dice 6", "2d6").play("mend Kael nerve --dice 6,5")
    )
    campaign.assert_refused("mend Kael heart", "already").play("heal Kael\nend-rest\nexpect Kael marks=15")


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ("--dice 20", "miff"),
        ("--dice 8", "crit"),
        ("--dice 9", "failure"),
        ("--dice 2", "mixed"),
        ("--dice 3", "success"),
        ("--skilled --dice 3,4", "crit"),
        ("--skilled --dice 3,1", "mixed"),
        ("--skilled --dice 20,4", "miff"),
        ("--skilled --knack smithing --dice 9,1,2", "mixed"),
        ("--risk 1 --dice 9,4,1", "miff"),
        ("--risk 2 --advantage --dice 2,4,3", "success"),
    ],
)
def test_pool_shifts_d20_result_one_step(create_party, options, result):
    campaign = create_party("adjust Kael finesse.resistance-2 finesse.stress+1")
    assert campaign.journal.run(f"test Kael finesse {options}").events[0].result == result
    sheet = campaign.sheet("Kael")
    assert sheet["beats"] == 10 + (result in ("miff", "failure", "mixed"))
    assert sheet["finesse.stress"] == 1 + (result in ("mixed", "success") or options == "--skilled --dice 3,4")


def test_highest_face_on_full_track_requires_fallout(create_party):
    campaign = create_party("adjust Kael finesse.stress+8").assert_refused(
        "adjust Kael finesse.resistance-1", "Fallout"
    )
    assert "Fallout is due" in campaign.run_and_render("test Kael finesse --skilled --dice 9,4")


def test_resistances_follow_potential_score(create_party):
    campaign = create_party("adjust Lio nerve.resistance-2 nerve+1\nexpect Lio nerve.resistance=4")
    campaign.assert_refused("test Lio wit", "no wit").assert_refused("adjust Lio wit.stress+1", "wit=8")
    assert "wit" not in campaign.sheet("Lio")
    campaign.play("adjust Lio wit=7 wit.die=d8\nexpect Lio wit.resistance=7 wit.stress=0 wit.die=8")


def test_long_rest_benefits_incapacitated_or_absent_characters(create_party):
    campaign = create_party("adjust Lio marks=0\nlong-rest").assert_refused("heal Lio", "incapacitated")
    campaign.play("heal Kael\naway Kael\nend-rest --dice Kael:1,1 --dice Lio:3")
    campaign.play("expect Kael marks=6\nexpect Lio marks=3 incapacitated=no")


def test_perk_lapses_without_enough_beats(create_party):
    assert "lapses" in create_party("short-rest\nlearn Kael Drive --cost 6\nadjust Kael beats-5").run_and_render(
        "end-rest"
    )


def test_house_rules_override_defaults(create_party):
    campaign = create_party("rule repeat_actions=no short_rest_actions=3 long_rest_refresh=no\nshort-rest\nheal Kael")
    campaign.assert_refused("heal Kael", "twice").play("watch Kael\nprepare Kael\nend-rest")
    campaign.play("adjust Lio heart.stress+1\nlong-rest Lio\nend-rest\nexpect Lio heart.stress=1")


def test_status_lists_rest_actions_by_character(create_party):
    lines = create_party("short-rest\nrelief Kael nerve").journal.status()["lines"]
    assert "    Kael: 1 Rest Action left; declared relief nerve." in lines
    assert "    Lio: 2 Rest Actions left; nothing declared." in lines


def test_murdham_verb_error_includes_hint(create_party):
    create_party().assert_refused("rest", "use short-rest or long-rest").assert_refused("forage Kael", "Murdham verb")


def test_prepare_rejects_character_name_as_text(create_party):
    create_party("short-rest").assert_refused("prepare Lio Kael", "prepare Kael")
