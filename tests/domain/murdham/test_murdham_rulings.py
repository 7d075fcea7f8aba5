"""The rulings in `docs/murdham.md`, which cover the cases that the rulebook does not."""

import pytest
from support.murdham import ABILITIES


def test_add_applies_sheet_defaults(create_party):
    campaign = create_party(A="skills=tough,lucky,sorcery waterskins=2", B="follows=A health=12 water=1", C="health=4")
    campaign.play("expect A health=12 omens=3 mana=1 water=2\nexpect B omens=0 max_health=12 waterskins=1")
    campaign.play("expect C max_health=9\nadjust C skills+tough\nexpect C max_health=9")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("str=9 agi=9", "needs wit"),
        ("str=16 agi=9 wit=9", "animal=yes"),
        ("str=20 agi=9 wit=9 animal=yes", "0 to 19"),
        (f"{ABILITIES} max_str=8", "above max_str"),
        (f"{ABILITIES} mana=7", "0 to 6"),
        (f"{ABILITIES} coins=-1", "at least 0"),
        (f"{ABILITIES} groggy=yes", "kept by the rules"),
        (f"{ABILITIES} ration=1", "Did you mean rations?"),
    ],
)
def test_add_rejects_invalid_fields(create_party, fields, cause):
    create_party().assert_refused(f"add Mira {fields}", cause)


def test_str_change_updates_dependent_fields(create_party):
    campaign = create_party("adjust A health-7 str-3\nexpect A health=0 max_health=6 dead=no", A="", B="")
    campaign.play("adjust A max_str-9\nexpect A str=0 dead=yes").assert_refused("rest A", "dead")
    campaign.play('go Oakby --town\nadjust A max_str=5 str=2\nexpect A dead=no health=2 place="the wilds"')


def test_clock_advances_when_last_pending_actor_leaves(create_party):
    campaign = create_party("watch guard A", A="", B="", C="").assert_refused("rest A", "Still to act: B and C")
    campaign.play("away A\nback A\nrest B\nexpect watch=morning\naway C\nexpect watch=afternoon")


def test_character_name_as_activity_is_refused(create_party):
    create_party(Mira="").assert_refused("watch mira", "watch explore mira").play("watch resting\nexpect Mira str=8")


def test_only_eligible_followers_accompany_leader(create_party):
    campaign = create_party(
        'go Oakby A --town\nexpect B place=Oakby\nexpect C place="the wilds"', A="", B="follows=A", C=""
    )
    campaign.play("watch shopping A --alone\nexpect B awake=0\nwatch wait\naway A\nexpect B away=yes\nback A")
    campaign.play("watch wait\nrest A --alone\nwatch wait B\nrest C\nwatch explore A\nexpect B awake=3")
    campaign.assert_refused("adjust A follows=B", "their own leader")


def test_place_definition_persists_after_travel(create_party):
    campaign = create_party('go Oakby --town\nwatch travel\nexpect A place="the wilds"', A="")
    campaign.assert_refused("go Okby", "Did you mean Oakby?").play("watch travel --to OAKBY\nrefill")
    campaign.play("go Oakby --wild").assert_refused("refill", "needs a town")


def test_rest_shares_food_before_surplus_spoils(create_party):
    campaign = create_party(A="rations=2", B="perishables=2", C="", D="")
    assert (
        "A rests badly: nothing to drink and no good sleep, despite B's perishable ration"
        in campaign.run_and_render("rest")
    )
    campaign.play("expect A rations=0\nexpect D str=9\nadjust A perishables+9")
    assert "(5 spoiled)" in campaign.run_and_render("rest")


def test_lent_camping_kit_serves_one_character(create_party):
    create_party("rest\nexpect A camping_kits=2\nexpect B wit=9\nexpect C wit=8", A="camping_kits=2", B="", C="")


def test_skipped_supplies_are_shared(create_party):
    create_party(
        "rest --skip A:eat,sleep\nexpect A str=8 wit=8\nexpect B str=9 wit=9", A="rations=1 camping_kits=1", B=""
    )


@pytest.mark.parametrize(
    "script", ["rest --no-share", "rule share=no\nrest", "go Far B --wild\nrest", "rest A --now\nrest B"]
)
def test_separate_rests_share_nothing(create_party, script):
    create_party(f"{script}\nexpect A rations=1\nexpect B str=8", A="rations=2", B="")


@pytest.mark.parametrize(
    ("fields", "option", "expected"),
    [
        ("coins=4 rations=1 waterskins=1", "", "coins=0 rations=1 water=1"),
        ("coins=3 rations=1 waterskins=1", "", "coins=1 rations=0 water=0 wit=9"),
        ("coins=3 rations=1", "", "coins=1 rations=1 wit=8"),
        ("coins=1 rations=1", "", "coins=1 rations=0 str=9 agi=8"),
        ("coins=9 rations=1", "--camp", "coins=9 rations=0"),
        ("coins=9 waterskins=1", "--skip A:eat", "coins=7 water=0 str=8 agi=9 wit=9"),
    ],
)
def test_town_rest_without_funds_uses_supplies(create_party, fields, option, expected):
    create_party(f"go Oakby --town\nrest {option}\nexpect A {expected}", A=fields)


def test_absent_leader_pays_for_followers(create_party):
    create_party(
        "go Oakby --town\naway A --alone\nrest\nexpect A coins=4", A="coins=10", B="follows=A", C="follows=A animal=yes"
    )


def test_rest_restores_requested_ability_or_largest_loss(create_party):
    campaign = create_party("adjust A str-1 agi-2 wit-2\ngo Oakby --town", A="coins=20")
    campaign.play("rest\nexpect A agi=8\nrest --restore A:str\nexpect A str=9\nrest --restore A:str\nexpect A wit=8")


def test_travel_leaves_spring(create_party):
    create_party("forage --dice 6\nwatch travel\nrest\nexpect A agi=8", A="")


def test_forage_choice_uses_place_of_roll(create_party):
    create_party("forage --dice 1\ngo Waste --barren\nchoose A fruit\nexpect A perishables=1", A="")


def test_character_excluded_from_downtime_can_starve(game):
    campaign = game("murdham", f"add A {ABILITIES} coins=64\nadd B str=2 agi=9 wit=9\ngo Oakby --town\nwatch wait B")
    campaign.play(
        "downtime A\nexpect B dead=yes agi=7\nexpect day=5 watch=morning\nwatch wait\nexpect A in_downtime=no"
    )


def test_temporary_afflictions_expire_after_duration(create_party):
    campaign = create_party(
        "afflict A dazed --until watch\nafflict A sore --until rest\nafflict A scar --until rest", A=""
    )
    campaign.play(
        "adjust A afflictions+scar\nwatch wait\nexpect A afflictions=sore,scar\nrest\nexpect A afflictions=scar"
    )
    campaign.assert_refused("cure A sore", "scar").play("cure A SCAR\nexpect A afflictions=")


def test_give_transfers_full_waterskins_first(create_party):
    create_party(
        "adjust A waterskins+2\ngive A B waterskins=1\nexpect A water=1\nexpect B water=1",
        A="waterskins=1 water=0",
        B="",
    )


def test_learned_skill_bonus_respects_limit(create_party):
    campaign = create_party("go Oakby --town\ngrant\ngrant\ndowntime", A="coins=64 omens=6")
    campaign.play("advance A --skill Tough --because x\nadvance A --skill lucky --because y")
    campaign.play("expect A health=12 max_health=12 omens=6 max_omens=6")


def test_house_rules_override_defaults(create_party):
    campaign = create_party(
        "rule partial_rest=yes spoil=no downtime_days=2 downtime_price=1", A="health=1 perishables=3 coins=1"
    )
    campaign.play("rest\nexpect A health=9 agi=8 perishables=2\ngo Oakby --town\ndowntime\nexpect day=3")
    campaign.play("expect A perishables=2").assert_refused("rule shares=no", "Did you mean share?")


def test_forced_command_records_override(create_party):
    campaign = create_party("go Oakby --town", A="").assert_refused("forage --force", "--why", code=2)
    assert "The GM overrules: a garden" in campaign.run_and_render('forage --dice 2 --force --why "a garden"')
    assert "override" in list(campaign.journal.audit())[-1]["tags"]


def test_status_counts_days_of_supplies(create_party):
    status = create_party(
        "watch guard A", A="rations=3 perishables=5 waterskins=2", B="", C="animal=yes"
    ).journal.status()
    assert (status["food_days"], status["water_days"], status["to_act"]) == (2, 1, ["B", "C"])


def test_watch_rest_is_alias_of_rest(create_party):
    create_party(Mira="").play("watch rest\nexpect Mira str=8")
