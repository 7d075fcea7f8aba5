"""One test for each rule of Murdham's chapter on rest and recovery, in its order."""

from itertools import product

import pytest

INJURED_FIELDS = "str=8 max_str=9 agi=7 wit=6 health=2 skills=sorcery max_mana=3 mana=0"
KIT = "rations=1 waterskins=1 camping_kits=1"


@pytest.fixture
def create_mira(game):
    return lambda fields="", script="": game("murdham", f"add Mira {INJURED_FIELDS} {fields}\n{script}")


@pytest.fixture
def create_downtime_campaign(game):
    def create_campaign(fields="str=9 agi=7 wit=6"):
        return game("murdham", f"add Mira coins=128 {fields}\ngo Oakby --town\ngrant\ndowntime")

    return create_campaign


def test_rest_takes_one_watch(create_mira):
    create_mira(KIT).play("rest\nexpect day=1 watch=afternoon")


def test_two_watches_do_not_cause_groggy(create_mira):
    create_mira().play("watch travel\nwatch explore\nexpect Mira awake=2 groggy=no")


def test_third_watch_causes_groggy_immediately(create_mira):
    campaign = create_mira(script="watch travel\nwatch explore")
    assert "rolls 4 against WIT 3 (halved: groggy), and loses the trail" in campaign.run_and_render("forage --dice 5,4")
    campaign.play("expect Mira groggy=yes\nrest\nexpect Mira groggy=no awake=0")


def test_fourth_watch_must_be_rest(create_mira):
    campaign = create_mira(script="watch travel\nwatch travel\nwatch travel")
    campaign.assert_refused("watch travel", "must rest").assert_refused("forage", "must rest").play(
        "rest\nwatch travel"
    )


def test_rest_consumes_available_supplies(create_mira):
    create_mira(KIT).play("rest\nexpect Mira rations=0 water=0 camping_kits=1")


def test_good_rest_restores_points(game):
    campaign = game("murdham", f"add Mira str=6 max_str=9 agi=7 wit=6 health=1 max_mana=3 mana=0 {KIT}")
    campaign.play("rest\nexpect Mira str=7 health=7 max_health=7 mana=1")


@pytest.mark.parametrize(("eat", "drink", "sleep"), list(product([1, 0], repeat=3)))
def test_unmet_need_costs_ability_point(create_mira, eat, drink, sleep):
    sheet = create_mira(f"rations={eat} waterskins={drink} camping_kits={sleep}", "rest").sheet("Mira")
    good = eat and drink and sleep
    expected = (9, 7, 6, 9, 1) if good else (7 + eat, 6 + drink, 5 + sleep, 1 + eat, 0)
    assert tuple(sheet[field] for field in ("str", "agi", "wit", "health", "mana")) == expected


@pytest.mark.parametrize(
    ("coins", "expected"),
    [(5, "coins=1 str=9 wit=6"), (3, "coins=1 str=8 agi=7 wit=5"), (1, "coins=1 str=7 agi=6 wit=5")],
)
def test_town_services_cost_two_coins_each(create_mira, coins, expected):
    create_mira(f"coins={coins}").play(f"go Oakby --town\nrest\nexpect Mira {expected}")


def test_camp_without_supplies_spends_no_coins(create_mira):
    create_mira("coins=50 waterskins=1 water=0").play("rest\nexpect Mira coins=50 str=7 agi=6 wit=5")


@pytest.mark.parametrize(("terrain", "expected"), [("marsh", "str=12 agi=8 wit=4"), ("desert", "str=11 agi=7 wit=4")])
def test_animal_grazes_only_in_habitat(game, terrain, expected):
    campaign = game("murdham", "add Mule str=12 agi=8 wit=4 animal=yes habitat=Marsh")
    campaign.play(f"go There --wild --terrain {terrain}\nrest\nexpect Mule {expected}")


def test_forage_takes_watch_in_wilderness_only(create_mira):
    campaign = create_mira().play("forage --dice 2\nexpect watch=afternoon\ngo Oakby --town")
    campaign.assert_refused("forage --dice 2", "needs a wilderness")


def test_forage_rolls_d6(create_mira):
    campaign = create_mira().assert_refused("forage --dice 7", "Mira's d6")
    assert campaign.journal.run("forage").to_json()["dice"][0]["die"] == "d6"


@pytest.mark.parametrize(("strength", "expected_count"), [(1, 1), (4, 1), (5, 2), (12, 3)])
def test_butchering_yields_quarter_of_str(create_mira, strength, expected_count):
    create_mira().play(f"butcher Mira --str {strength}\nexpect Mira perishables={expected_count} awake=0")


def test_forage_1_allows_any_other_result(create_mira):
    campaign = create_mira("fishing_kits=1", "forage --dice 1").assert_refused("watch travel", "choose Mira")
    campaign.assert_refused("choose Mira choice", "fruit").play("choose Mira fish\nexpect Mira perishables=2")
    campaign.assert_refused("choose Mira fish", "no choice").play(
        "forage --dice 1 --pick fruit\nexpect Mira perishables=3"
    )


@pytest.mark.parametrize(("land", "expected_count"), [("", 1), ("--barren", 0)])
def test_forage_2_yields_fruit_unless_barren(create_mira, land, expected_count):
    create_mira().play(f"go There --wild {land}\nforage --dice 2\nexpect Mira perishables={expected_count}")


@pytest.mark.parametrize(
    ("kit", "land", "expected_text"),
    [(1, "", "2 perishable rations"), (0, "", "has no fishing kit"), (1, "--no-water", "no water")],
)
def test_forage_3_requires_fishing_kit_near_water(create_mira, kit, land, expected_text):
    campaign = create_mira(f"fishing_kits={kit}", f"go There --wild {land}")
    assert expected_text in campaign.run_and_render("forage --dice 3")
    assert campaign.sheet("Mira")["perishables"] == (2 if kit and not land else 0)


@pytest.mark.parametrize(("kit", "land", "expected_count"), [(1, "", 2), (0, "", 0), (1, "--no-critters", 0)])
def test_forage_4_requires_trapping_kit_near_critters(create_mira, kit, land, expected_count):
    create_mira(f"trapping_kits={kit}").play(
        f"go There --wild {land}\nforage --dice 4\nexpect Mira perishables={expected_count}"
    )


@pytest.mark.parametrize(("face", "expected_text"), [(6, "tracks it down"), (7, "loses the trail")])
def test_forage_5_tracks_prey_with_wit_roll(create_mira, face, expected_text):
    assert expected_text in create_mira().run_and_render(f"forage --dice 5,{face}")


def test_tracked_prey_yields_nothing_until_butchered(create_mira):
    campaign = create_mira(script="forage --dice 5,1\nexpect Mira perishables=0")
    assert "butchers the elk" in campaign.run_and_render("butcher Mira --str 14 --beast elk")


@pytest.mark.parametrize(("land", "expected"), [("--no-water", "water=2 agi=7"), ("--barren", "water=0 agi=6")])
def test_forage_6_provides_water_unless_barren(create_mira, land, expected):
    create_mira("waterskins=2 water=0").play(f"go There --wild {land}\nforage --dice 6\nrest\nexpect Mira {expected}")


def test_downtime_in_town_costs_64_coins_for_four_days(create_mira):
    campaign = create_mira("coins=70").assert_refused("downtime", "needs a town")
    campaign.play("go Oakby --town\ndowntime\nexpect Mira coins=6 in_downtime=yes\nexpect day=5 watch=morning")


def test_downtime_consumes_no_supplies(create_mira):
    create_mira(f"coins=64 {KIT}").play("go Oakby --town\ndowntime\nexpect Mira coins=0 rations=1 water=1 agi=7 wit=6")


def test_downtime_without_funds_is_refused(create_mira):
    campaign = create_mira("coins=60", "go Oakby --town")
    campaign.assert_refused("downtime", "Mira is 4ʂ short").assert_refused("downtime --force --why mercy", "short")


def test_downtime_restores_all_points(create_mira):
    campaign = create_mira("coins=64 omens=0", "adjust Mira agi-3 wit-2\ngo Oakby --town\ndowntime")
    campaign.play("expect Mira str=9 agi=7 wit=6 health=9 mana=3 omens=2")


def test_downtime_ends_temporary_afflictions(create_mira):
    campaign = create_mira("coins=64", "go Oakby --town")
    for until in ("watch", "rest", "downtime", "permanent"):
        campaign.play(f"afflict Mira {until}-long --until {until}")
    campaign.play("downtime\nexpect Mira afflictions=permanent-long")


def test_advancement_is_spent_once_in_downtime(create_mira):
    campaign = create_mira("coins=64", "go Oakby --town\ngrant").assert_refused(
        "advance Mira --mana", "only in downtime"
    )
    campaign.play("downtime").assert_refused("advance Mira --mana --raise str,agi", "exactly one")
    campaign.play("advance Mira --mana").assert_refused("advance Mira --mana", "no advancement")


def test_advance_limits_skills_to_six(create_downtime_campaign):
    campaign = create_downtime_campaign("str=9 agi=7 wit=6 skills=a,b,c,d,e").assert_refused(
        "advance Mira --skill A --train", "knows"
    )
    campaign.play("advance Mira --skill f --train\ngrant").assert_refused(
        "advance Mira --skill g --because x", "6 skills"
    )


def test_new_skill_requires_explanation_or_training(create_downtime_campaign):
    campaign = create_downtime_campaign().assert_refused("advance Mira --skill hunt", "--because")
    campaign.play("advance Mira --skill hunt --because practice\nexpect Mira coins=64\ngrant")
    campaign.play("advance Mira --skill swim --train\nexpect Mira coins=0 skills=hunt,swim\ngrant")
    campaign.assert_refused("advance Mira --skill ride --train", "64ʂ short")


def test_advance_raises_two_points_up_to_15(create_downtime_campaign):
    campaign = create_downtime_campaign("str=13 agi=14 wit=6").assert_refused("advance Mira --raise agi,agi", "past 15")
    campaign.assert_refused("advance Mira --raise wit", "two points").assert_refused(
        "advance Mira --raise wit,wit,wit", "two"
    )
    campaign.play("advance Mira --raise str,str\nexpect Mira str=15 max_str=15 health=15 max_health=15")


def test_advance_with_lucky_adds_omen_up_to_six(create_downtime_campaign):
    create_downtime_campaign().assert_refused("advance Mira --omen", "lucky")
    campaign = create_downtime_campaign("str=9 agi=7 wit=6 skills=lucky omens=5")
    campaign.play("advance Mira --omen\nexpect Mira omens=6 max_omens=6\ngrant").assert_refused(
        "advance Mira --omen", "6"
    )


def test_advance_with_sorcery_adds_mana_up_to_six(create_downtime_campaign):
    create_downtime_campaign().assert_refused("advance Mira --mana", "sorcery")
    campaign = create_downtime_campaign("str=9 agi=7 wit=6 skills=sorcery mana=5")
    campaign.play("advance Mira --mana\nexpect Mira mana=6 max_mana=6\ngrant").assert_refused(
        "advance Mira --mana", "6"
    )
