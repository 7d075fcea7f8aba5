"""Murdham's rules outside its chapter on rest: skills, weather, guides, wages and 0 health."""

import pytest
from support.murdham import ABILITIES

from campaign_journal.domain.murdham import Check

CAMP_SUPPLIES = "rations=9 waterskins=9 camping_kits=1"
TOWN = "go Oakby --town\n"


def get_change_causes(campaign, name, field):
    return [step["rule"] for step in campaign.journal.why(name, field)["changes"]]


@pytest.mark.parametrize(
    ("skill", "face", "expected_count"),
    [("farming", 2, 2), ("fishing", 3, 4), ("hunt", 4, 3)],
    ids=["farming makes fruit give 2", "fishing makes fish give 4", "hunt makes critters give 3"],
)
def test_forage_skill_increases_only_its_own_result(create_party, skill, face, expected_count):
    campaign = create_party(A=f"skills={skill.title()} fishing_kits=1 trapping_kits=1")
    assert skill in campaign.run_and_render(f"forage --dice {face}")
    campaign.play(f"expect A perishables={expected_count}")
    assert skill in get_change_causes(campaign, "A", "perishables")[-1]
    other = 3 if face == 2 else 2
    campaign.play(f"amend 3 --dice {other}\nexpect A perishables={other - 1}")


def test_forage_skill_without_requirement_yields_nothing(create_party):
    campaign = create_party("go Waste --barren", A="skills=farming,fishing,hunt")
    campaign.play("forage --dice 2\nforage --dice 3\nforage --dice 4\nexpect A perishables=0")


def test_farming_doubles_butchering_after_rounding(create_party):
    campaign = create_party("butcher A --str 9\nexpect A perishables=6", A="skills=farming")
    assert "farming" in get_change_causes(campaign, "A", "perishables")[-1]


def test_milking_precedes_meal(create_party):
    campaign = create_party(A="skills=farming waterskins=1 camping_kits=1", B=CAMP_SUPPLIES, Goat="animal=yes")
    campaign.assert_refused("rest --milk B", "not an animal").assert_refused("rest B Goat --milk Goat", "farming")
    campaign.assert_refused("rest A --milk Goat", "not in this rest")
    campaign.play("rest --milk Goat --no-share\nexpect A str=9 perishables=0")


def test_hunt_skill_tracks_prey_without_roll(create_party):
    campaign = create_party(A="skills=hunt").assert_refused("forage --dice 5,4", "Too many dice")
    assert "hunt" in campaign.run_and_render("forage --dice 5")


def test_bushcraft_resolves_two_forage_rolls_in_order(create_party):
    campaign = create_party(A="skills=bushcraft", B="").assert_refused("forage A --dice 2", "Too few dice")
    output = campaign.run_and_render("forage --dice 5,20,2,2")
    assert output.index("loses the trail") < output.index("again, with bushcraft")
    campaign.play("expect A perishables=1\nexpect B perishables=1")


def test_bushcraft_roll_of_1_creates_separate_choice(create_party):
    campaign = create_party("forage --dice 1,1\nchoose A fish", A="skills=bushcraft,fishing fishing_kits=1")
    campaign.assert_refused("rest", "yet to choose").play("choose A fruit\nexpect A perishables=5")
    campaign.assert_refused("choose A fruit", "no choice").play(
        "forage --pick fish --dice 1,1\nexpect A perishables=13"
    )


@pytest.mark.parametrize("fields", ["skills=bushcraft", 'gear="navigation kit"'])
def test_guide_with_bushcraft_or_kit_skips_roll(create_party, fields):
    campaign = create_party(A=fields, B="")
    assert "no roll" in campaign.run_and_render("watch travel --to Crag --wild --guide A")
    campaign.play('expect B place=Crag\nwatch travel --to "the wilds" --guide B --dice 20\nexpect A place=Crag')


@pytest.mark.parametrize("weather", ["rain", "snow", "cold"])
def test_bushcraft_protects_camp_from_weather(create_party, weather):
    campaign = create_party(
        f"weather {weather}\ngo Fen C --wild",
        A=f"{CAMP_SUPPLIES} skills=bushcraft",
        B=CAMP_SUPPLIES,
        C=CAMP_SUPPLIES,
        D=CAMP_SUPPLIES,
    )
    assert "A's bushcraft" in campaign.run_and_render("rest A B C --now")
    campaign.play("rest D\nexpect A wit=9\nexpect B wit=9\nexpect C wit=8\nexpect D wit=8")
    assert (campaign.sheet("B")["health"] < 9) == (weather == "cold")


def test_bushcraft_does_not_replace_camping_kit(create_party):
    campaign = create_party("weather rain", A="skills=bushcraft rations=1 waterskins=1")
    assert "no good sleep, despite a ration and a waterskin." in campaign.run_and_render("rest")
    campaign.play("expect A wit=8")


def test_sleep_loss_names_weather_only_with_bed(create_party):
    campaign = create_party("weather snow\nrest", A=CAMP_SUPPLIES, B="")
    assert get_change_causes(campaign, "A", "wit")[-1] == "A rests without good sleep in the snow."
    assert get_change_causes(campaign, "B", "wit")[-1] == "B rests without good sleep."


@pytest.mark.parametrize("partial", ["yes", "no"])
def test_frugal_recovers_before_losses_regardless_of_partial_rest(create_party, partial):
    campaign = create_party(
        f"rule partial_rest={partial}", A="skills=frugal max_agi=10 health=2 mana=0 max_mana=3 waterskins=1"
    )
    assert "frugal" in campaign.run_and_render("rest")
    campaign.play("expect A str=8 agi=10 wit=8 health=8 mana=1")
    assert "frugal" in get_change_causes(campaign, "A", "mana")[-1]


def test_frugal_recovery_prevents_death(create_party):
    create_party("adjust A str=1\nrest\nexpect A str=1 dead=no", A="skills=frugal")


def test_lucky_restores_omen_only_if_alive(create_party):
    campaign = create_party(A="skills=lucky omens=0")
    assert "lucky" in campaign.run_and_render("rest")
    campaign.play("expect A omens=1\nadjust A wit=1\nrest\nexpect A dead=yes omens=1")


def test_lucky_restores_omen_daily_during_other_downtime(create_party):
    create_party(f"{TOWN}downtime B\nexpect A omens=4", A="skills=lucky omens=0 max_omens=6 coins=16", B="coins=64")


def test_bargaining_halves_prices_rounded_up(create_party):
    campaign = create_party(f"{TOWN}rule lodging_price=3", A="skills=bargaining coins=6", B="follows=A")
    assert "bargaining" in campaign.run_and_render("rest")
    campaign.play("expect A coins=0 wit=9\nexpect B wit=9\nadjust A coins=63").assert_refused(
        "downtime A B", "1ʂ short"
    )
    campaign.play("adjust A coins=128\ndowntime A B\ngrant\nadvance A --skill ride --train\nexpect A coins=0")


def test_follower_bargaining_gives_no_discount(create_party):
    create_party(f"{TOWN}rest\nexpect A coins=0", A="coins=8", B="follows=A skills=bargaining")


def test_storytelling_restores_omen_on_1(create_party):
    campaign = create_party(
        A=f"{CAMP_SUPPLIES} skills=storytelling omens=0",
        B=f"{CAMP_SUPPLIES} omens=0",
        C=f"{CAMP_SUPPLIES} omens=0",
        D=CAMP_SUPPLIES,
    )
    campaign.assert_refused("rest --perform B", "storytelling").play("rest --perform A --dice 1,4")
    campaign.play('expect A omens=0\nexpect B omens=1\nexpect C omens=0\nadjust A gear+"music instrument (lute)"')
    campaign.assert_refused("rest --perform A --dice 3,1", "d2")


def test_sheet_marks_automated_skills(create_party):
    journal = create_party(A="skills=Hunt,swimming").journal
    assert dict(journal.wording.build_sheet_rows(journal.sheet("A")["characters"][0]))["Skills"].startswith(
        "Hunt*, swimming "
    )


def test_cooking_kit_converts_four_perishables_after_meal(create_party):
    campaign = create_party("rest", A="cooking_kits=1 perishables=9", B="cooking_kits=2", C="perishables=3")
    campaign.play("expect A rations=4 perishables=0\nexpect B rations=0 str=9\nexpect C rations=0 perishables=0")
    campaign.play("give B A cooking_kits=2\nadjust A perishables+13\nrest\nexpect A rations=14")


@pytest.mark.parametrize("weather", ["rain", "snow", "hot", "cold"])
def test_weather_ignores_towns_and_animals(create_party, weather):
    campaign = create_party(
        f"weather {weather}\ngo Oakby A --town\ngo Waste Ox --barren", A=CAMP_SUPPLIES, Ox=f"animal=yes {CAMP_SUPPLIES}"
    )
    campaign.play("rest --camp\nexpect A wit=9 water=8 health=9\nexpect Ox wit=9 water=8 health=9")


@pytest.mark.parametrize("weather", ["rain", "snow"])
def test_precipitation_without_shelter_prevents_sleep(create_party, weather):
    campaign = create_party(
        f"weather {weather}\nrest\nrest\nexpect A wit=7\nweather clear\nrest\nexpect A wit=8", A=CAMP_SUPPLIES
    )
    assert weather in get_change_causes(campaign, "A", "wit")[1]


def test_shelter_covers_place_until_departure(create_party):
    campaign = create_party(
        "weather rain\ngo Fen D --wild", A=CAMP_SUPPLIES, B=CAMP_SUPPLIES, C=CAMP_SUPPLIES, D=CAMP_SUPPLIES
    )
    campaign.play(
        "watch shelter A B D --dice 20,9,10\nrest C\nrest\nrest\nexpect A wit=9\nexpect C wit=9\nexpect D wit=7"
    )
    campaign.play('go Fen A\ngo "the wilds" A\nwatch travel B\nwatch wait\nrest')
    campaign.play("expect A wit=8\nexpect B wit=8\nexpect C wit=9")


def test_shelter_does_not_protect_from_cold(create_party):
    create_party("watch shelter --dice 1\nweather cold\nrest --dice 1\nexpect A wit=8 health=8", A=CAMP_SUPPLIES)


def test_heat_does_not_consume_single_waterskin(create_party):
    campaign = create_party("weather hot\nrest\nexpect A water=1 agi=9", A="waterskins=3")
    assert "too little to drink in the heat" in campaign.run_and_render("rest")
    campaign.play("expect A water=1 agi=8")


def test_heat_pools_shared_waterskins(create_party):
    campaign = create_party("weather hot\nrest", A="waterskins=1", B="waterskins=1", C="waterskins=4")
    campaign.play("expect A agi=9 water=0\nexpect B agi=9 water=0\nexpect C agi=9 water=0\nundo\nrest --no-share")
    campaign.play("expect A agi=8 water=1\nexpect C agi=9 water=2")


def test_spring_meets_water_need_in_heat(create_party):
    create_party("weather hot\nforage --dice 6\nrest\nexpect A agi=9 water=1", A="waterskins=1")


def test_cold_damages_each_watch_without_warm_clothes(create_party):
    campaign = create_party("weather cold", A=CAMP_SUPPLIES, B=f'{CAMP_SUPPLIES} gear="warm clothes (furs)"')
    campaign.play(
        "forage --dice 2,2,4\nexpect A health=5\nrest --dice 1\nexpect A health=4 wit=8\nexpect B health=9 wit=9"
    )
    campaign.play("watch travel --to Oakby --town\nwatch travel --dice 4\nexpect A health=0 down=yes")
    assert "cold" in get_change_causes(campaign, "A", "health")[-1]


@pytest.mark.parametrize("action", ["watch wait", "rest"])
def test_cold_dice_follow_argument_order(create_party, action):
    create_party(
        f"weather cold\n{action} B A --dice 1,3\nexpect B health=8\nexpect A health=6", A=CAMP_SUPPLIES, B=CAMP_SUPPLIES
    )


def test_exploding_cold_rerolls_maximum_face(create_party):
    create_party("weather cold\nrule exploding_cold=yes\nwatch wait --dice 4,4,2\nexpect A health=1", A="")


def test_cold_damages_daily_during_other_downtime(create_party):
    campaign = create_party("weather cold\ngo Oakby B --town\ndowntime B --dice 1,1,1,2", A=CAMP_SUPPLIES, B="coins=64")
    campaign.play("expect A health=4 wit=5")


def test_failed_guide_roll_prevents_movement(create_party):
    campaign = create_party("forage --dice 6,2\nwatch travel --to Crag --wild --guide B --dice 10", A="", B="")
    campaign.play('expect A place="the wilds" awake=2\nrest\nexpect A agi=9')
    campaign.play("undo\namend 5 --dice 9\nexpect A place=Crag\nrest\nexpect A agi=8")


def test_guide_option_requires_eligible_traveller(create_party):
    campaign = create_party(f"{TOWN}watch wait\nwatch wait", A="", B="").assert_refused(
        "watch travel A --guide B", "not among"
    )
    campaign.assert_refused("watch explore --guide A", "Only travel", code=2)
    campaign.play("watch travel --guide A --dice 6\nexpect A place=Oakby")


def test_hustling_in_town_earns_d4_coins(create_party):
    campaign = create_party(A="", B="follows=A").assert_refused("watch hustle", "needs a town")
    campaign.play(f"{TOWN}watch hustle A --dice 4,1\nexpect A coins=4\nexpect B coins=1")
    campaign.play("watch Hustling --dice 1,1\nexpect A coins=5")


def test_unpaid_daily_wage_is_owed(create_party):
    campaign = create_party(
        "watch wait\nwatch wait\nexpect A coins=10", A="coins=10", B="follows=A wage=4", C="follows=A wage=8"
    )
    campaign.play("rest\nexpect A coins=0\nexpect B owed=0 coins=0\nexpect C owed=2")
    campaign.play("amend 2 -- add A str=9 agi=9 wit=9 coins=3\nexpect B owed=1\nexpect C owed=8")


def test_recap_reports_unpaid_wages_once(create_party):
    campaign = create_party(f"{TOWN}downtime A", A="coins=64", B=f"follows=A wage=2 {CAMP_SUPPLIES}")
    assert "".join(campaign.journal.recap("all", "text")).count("cannot pay") == 1


def test_wage_is_paid_each_downtime_day(create_party):
    create_party(f"{TOWN}downtime A B\nexpect A coins=0\nexpect B owed=6", A="coins=138", B="follows=A wage=4")


def test_day_ended_by_departure_pays_only_present_followers(create_party):
    campaign = create_party(
        "watch wait\nwatch wait\nrest A B --alone", A="coins=9", B="follows=A wage=1", C="follows=A wage=4"
    )
    campaign.play("away C\nexpect day=2\nexpect A coins=8\nexpect C owed=0")


@pytest.mark.parametrize("line", ["rest B", "watch wait B", "forage B", "downtime B"])
def test_down_character_blocks_watch_actions(create_party, line):
    campaign = create_party(f"{TOWN}adjust A health-9\nexpect A down=yes", A="", B="coins=64")
    campaign.assert_refused(line, "adjust A health+1", "die A").play("check B wit")


@pytest.mark.parametrize("line", ["adjust A health+1", "adjust A str+1 max_str+1 str+1", "die A", "adjust A wit=0"])
def test_healing_or_death_clears_down_flag(create_party, line):
    create_party(f"expect A down=yes\n{line}\nexpect A down=no\nrest", A="health=0", B="")


def test_revived_character_at_0_health_is_down(create_party):
    campaign = create_party("rest\nexpect A down=yes\ndie A\nadjust A dead=no\nexpect A down=yes", A="health=1")
    campaign.assert_refused("rest", "down")


def test_correction_to_0_health_conflicts_with_next_watch(create_party):
    create_party("adjust A health-2d6 --dice 1,1\nwatch wait", A="").assert_refused(
        "amend 3 --dice 6,6", "Entry 4", "down"
    )


def test_groggy_affliction_halves_scores_once(create_party):
    campaign = create_party("afflict A Groggy --until rest", A="")
    assert "AGI 5 (halved: groggy), and fails" in campaign.run_and_render("check A agi --dice 6")
    assert "STR 9, and passes" in campaign.run_and_render("check A str --dice 9")
    campaign.play("watch wait\nwatch wait\nwatch wait")
    assert "WIT 5" in campaign.run_and_render("check A wit")


def test_group_check_uses_best_score(create_party):
    campaign = create_party("adjust A wit=6\nafflict C groggy --until rest\nadjust B wit=7", A="", B="", C="")
    assert "B's WIT 7, and pass" in campaign.run_and_render("check A B C wit --dice 7")
    assert "and fail" in campaign.run_and_render("check A,C wit --dice 7")
    campaign.assert_refused("check A B wit --dice 7,7", "Too many dice")
    assert "passes" in str(campaign.journal.record(Check(who="B", ability="wit", dice=(7,))))


@pytest.mark.parametrize(
    ("item", "field"),
    [
        ("camping kit", "camping_kits"),
        ("Cooking Kits", "cooking_kits"),
        ("fishing_kit", "fishing_kits"),
        ("rope,trapping kit", "trapping_kits"),
        ("rations:3", "rations"),
        ("2 rations", "rations"),
        ("a camping kit", "camping_kits"),
        ("ration:d4", "rations"),
        ("ration (mouldy bread)", "rations"),
        ("perishable ration", "perishables"),
        ("waterskin", "waterskins"),
    ],
)
def test_supply_in_gear_error_names_field(create_party, item, field):
    campaign = create_party(A="").assert_refused(f'adjust A gear+"{item}"', f"{field}+")
    if "d4" not in item:
        campaign.assert_refused(f'add B {ABILITIES} gear="{item}"', f"{field}=").assert_refused(
            f'add Cart --stash gear="{item}"', field
        )


def test_repeated_skill_requires_power_name(create_party):
    campaign = create_party(f"{TOWN}grant\ndowntime", A="skills=witchcraft coins=64")
    campaign.assert_refused("advance A --skill witchcraft --because so", '"witchcraft (fog)"')
    campaign.assert_refused("adjust A skills+witchcraft", '"witchcraft (fog)"')
    campaign.play('advance A --skill "witchcraft (fog)" --because so\nexpect A skills="witchcraft,witchcraft (fog)"')


def test_buy_error_suggests_adjust(create_party):
    create_party(A="").assert_refused("buy A rope", "use adjust")
