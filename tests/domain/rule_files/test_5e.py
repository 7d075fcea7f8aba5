"""Classes, checks, spells, rests and levels in fifth edition."""

import shutil

import pytest
from support.freeze import FROZEN_DIRECTORY

from campaign_journal.domain.errors import Refusal
from campaign_journal.domain.permissions import Forbidden
from campaign_journal.journals import Journal


def get_slots(sheet):
    return "".join(str(sheet.get(f"max_slots{level}", 0)) for level in range(1, 10)).rstrip("0")


def get_rows(campaign, name):
    return dict(campaign.journal.wording.build_sheet_rows(campaign.sheet(name)))


@pytest.mark.parametrize(
    ("class_name", "hit_die", "saves", "slots_at_5", "slots_at_20"),
    [
        ("barbarian", 12, "str,con", "", ""),
        ("bard", 8, "dex,cha", "432", "433332211"),
        ("cleric", 8, "wis,cha", "432", "433332211"),
        ("druid", 8, "int,wis", "432", "433332211"),
        ("fighter", 10, "str,con", "", ""),
        ("monk", 8, "str,dex", "", ""),
        ("paladin", 10, "wis,cha", "42", "43332"),
        ("ranger", 10, "str,dex", "42", "43332"),
        ("rogue", 8, "dex,int", "", ""),
        ("sorcerer", 6, "con,cha", "432", "433332211"),
        ("warlock", 8, "wis,cha", "", ""),
        ("wizard", 6, "int,wis", "432", "433332211"),
    ],
)
def test_class_gives_same_sheet_by_add_and_level_up(game, class_name, hit_die, saves, slots_at_5, slots_at_20):
    max_hp = hit_die + 19 * (hit_die // 2 + 1)
    campaign = game("5e", f"add A class={class_name} hp={hit_die}\nadd B classes={class_name}:20 hp={max_hp}")
    campaign.play(f"expect A hit_die={hit_die} saves={saves}\n" + "level-up A\n" * 4)
    assert get_slots(campaign.sheet("A")) == slots_at_5
    campaign.play("level-up A\n" * 15)
    assert get_slots(campaign.sheet("A")) == slots_at_20
    assert campaign.sheet("A") == campaign.sheet("B") | {"name": "A"}


@pytest.mark.parametrize(
    ("classes", "slots", "expected"),
    [
        ("ranger:4,sorcerer:3", "432", "saves=str,dex pact_slots=0"),
        ("wizard:1,Fighter:5", "2", "saves=int,wis class=wizard hit_die=6"),
        ("warlock:11,paladin:1", "2", "pact_slots=3 pact_level=5 level=12"),
        ("warlock:17", "", "pact_slots=4 pact_level=5"),
    ],
)
def test_multiclass_sheet_follows_all_classes(game, classes, slots, expected):
    campaign = game("5e", f"add A classes={classes} hp=9\nexpect A {expected}")
    assert get_slots(campaign.sheet("A")) == slots


def test_value_given_to_add_overrides_class(game):
    game("5e", "add A class=wizard level=3 hp=9 hit_die=8 saves=con slots1=5 slots2=0").play("""
        level-up A
        expect A hit_die=8 max_hp=14 saves=con max_slots1=5 max_slots2=1
    """)


def test_adjusted_class_or_level_updates_sheet(game):
    campaign = game("5e", "add A hp=9 level=3").play("""
        adjust A class=wizard
        expect A classes=wizard:3 hit_die=6 saves=int,wis slots2=2
        adjust A level=1
        expect A classes=wizard max_slots1=2 slots2=0 hit_dice=1
        adjust A classes=rogue:2,fighter
        expect A class=rogue level=3 hit_die=8 saves=dex,int max_slots1=0
    """)
    assert "Spell slots" not in get_rows(campaign, "A")
    campaign.assert_refused("adjust A level+1", "several classes").assert_refused(
        "adjust A classes+rogue:18", "1 to 20"
    )


def test_new_larger_hit_die_is_available_after_smaller_are_spent(game):
    campaign = game("5e", "add A class=wizard level=3 hp=30\nshort-rest --spend A:2 --dice 1,1")
    campaign.play("level-up A --class barbarian\nexpect A max_hp=37")
    assert "Hit Dice 2/4 (1d12 + 1d6)" in get_rows(campaign, "A")["Health"]
    campaign.assert_refused("hit-die A 2 --dice 12,7", "d6").play("hit-die A 2 --dice 12,6")
    campaign.play("rule half_hit_dice=yes\nlong-rest")
    assert "Hit Dice 2/4 (1d12 + 1d6)" in get_rows(campaign, "A")["Health"]


def test_add_reports_assumptions_for_unknown_class(game):
    campaign = game("5e")
    assert "assumed to be d8" in campaign.run_and_render('add A class="blood hunter" level=3 hp=9')
    assert "assumed" not in campaign.run_and_render("add B class=Wizard hp=9")


@pytest.mark.parametrize(
    ("line", "fragments"),
    [
        ("check A stelth", ('"stelth"', "Did you mean stealth?")),
        ("add B hp=1 skills=arcanna", ('"arcanna"', "Did you mean arcana?")),
        ("add B hp=1 class=wizzard", ('"wizzard"', "Did you mean wizard?")),
        ("add B hp=1 classes=bard:2,rouge:1", ('"rouge"', "Did you mean rogue?")),
        ("level-up A --class sorceror", ('"sorceror"', "Did you mean sorcerer?")),
        ("level-up A --class bard:2", ("one class",)),
        ("level-up A --raise cn:2", ('"cn"', "Did you mean con?")),
        ("level-up A --raise str:11", ("above 20",)),
        ("add B hp=1 classes=bard:2,rogue:1 level=4", ("adds up to 3",)),
        ("use A potion", ('no "potion"',)),
        ("hit-die A", ("after a Short Rest",)),
    ],
)
def test_invalid_input_error_names_cause(game, line, fragments):
    game("5e", "add A class=bard hp=9").assert_refused(line, *fragments)


def test_check_rolls_bonus_for_each_character(game):
    campaign = game("5e", 'add A hp=9 dex=14 skills="sleight of hand"\nadd B hp=9 exhaustion=1')
    text = campaign.run_and_render("check party sleight-of-hand --proficient --bonus -d4 --dice 10,1,10,4")
    assert "A rolls 13 for Sleight of Hand" in text
    assert "B rolls 6 for Sleight of Hand" in text


def test_death_save_takes_advantage_and_bonus(game):
    campaign = game("5e", "add A hp=9\ndamage A 9")
    assert "keeps the 8 over the 1" in campaign.run_and_render("death-save A --advantage --bonus d4 --dice 1,8,2")
    campaign.play("expect A death_successes=1 death_failures=0")


def test_skill_bonus_is_not_stored(game):
    campaign = game("5e", "add A hp=9 class=rogue level=4 skills=stealth")
    assert "stealth" not in campaign.run_and_render("level-up A --raise dex:2")
    assert [change["total"] for change in campaign.journal.why("A", "stealth")["changes"]][-1] == 4


def test_cast_prefers_pact_slot_of_same_level(game):
    game("5e", "add A classes=warlock:3,wizard:3 hp=9\nadd B class=warlock level=3 hp=9").play("""
        cast A 1
        cast A 2
        cast A 3 --ritual
        cast A 0
        expect A slots1=3 slots2=2 pact_slots=1
        cast B 1 hex
        expect B pact_slots=1
        long-rest
        expect B pact_slots=2
    """).assert_refused("cast B 3", "no level 3")


@pytest.mark.parametrize("line", ["damage A 90", "damage A 999", "adjust A conditions+stunned", "long-rest"])
def test_incapacitation_ends_concentration(game, line):
    game("5e", f"add A class=cleric hp=90\ncast A 1 bless --concentration\n{line}").play("expect A concentration=")


@pytest.mark.parametrize(("amount", "dc"), [("3", 10), ("47 --half A", 11), ("70", 30)])
def test_damage_reports_concentration_dc(game, amount, dc):
    campaign = game("5e", "add A class=cleric hp=90 temp_hp=5\ncast A 1 bless --concentration")
    assert f"DC {dc} CON save" in campaign.run_and_render(f"damage A {amount}")


def test_seat_spends_only_own_hit_dice(game):
    campaign = game("5e", "add A hp=9 level=2\nadd B hp=9\nshort-rest")
    campaign.journal.seat("A").run("hit-die A")
    with pytest.raises(Forbidden):
        campaign.journal.seat("A").run("hit-die B")
    campaign.play("expect A hit_dice=1\npass 1m").assert_refused("hit-die A", "after a Short Rest")


@pytest.mark.parametrize("rations", [0, 2, 9])
def test_downtime_equals_daily_long_rests(game, rations):
    setup = f"rule food=yes half_hit_dice=yes\nadd A hp=9 level=4 hit_dice=0 exhaustion=3 hungry=1 rations={rations}"
    expected = game("5e", setup + "\npass 16\nlong-rest" * 7)
    actual = game("5e", setup + "\ndowntime 7")
    assert actual.journal.sheet() == expected.journal.sheet()
    actual.assert_refused("long-rest", "16 hours")


def test_long_rest_interval_counts_minutes(game):
    campaign = game("5e", "add A hp=9\npass 40m\nlong-rest\npass 15h30m")
    campaign.assert_refused("long-rest", "pass 0h30m").play("pass 0h30m\nlong-rest")


def test_long_rest_fills_restored_maximum(game):
    game("5e", "add A hp=20\nadjust A max_hp-5 --until long-rest\nlong-rest").play("expect A hp=20")


def test_expired_effect_restores_dependent_fields(game):
    campaign = game("5e", "add A class=wizard level=5 hp=9")
    slots = get_slots(campaign.sheet("A"))
    campaign.play("adjust A level-1 --duration 1h\nexpect A max_slots3=0\npass 1\nexpect A classes=wizard:5")
    assert get_slots(campaign.sheet("A")) == slots


def test_track_ac_is_still_accepted(game):
    game("5e", "track ac\nadd A hp=9 ac=15\nadjust A ac+1").play("expect A ac=16")


def test_adopted_rules_continue_released_journal(tmp_path):
    with Journal.open(shutil.copy(FROZEN_DIRECTORY / "format-2" / "5e.db", tmp_path)) as journal:
        journal.play("""
            track perception
            add Zed class=wizard level=4 hp=20 slots1=4 slots2=3 perception=14
            cast Zed 1
        """)
        with pytest.raises(Refusal, match="Zed's perception"):
            journal.run("adopt 5e")
        journal.play("""
            adopt 5e --force --why test
            level-up Zed
            expect Zed classes=wizard:5 slots1=3 max_slots1=4 slots3=2 int_save=3 perception=0
        """)


@pytest.mark.parametrize(
    ("word", "expected"),
    [("constitution", "con"), ("Strength", "str"), ("intelligence", "int"), ("intimidaton", "intimidation")],
)
def test_invalid_ability_error_suggests_abbreviation_or_near_match(game, word, expected):
    assert f"Did you mean {expected}?" in game("5e", "add A hp=9").journal.answer(f"check A {word}")


def test_ability_score_improvement_uses_field_labels(game):
    assert "(CON and INT)" in game("5e", "add A hp=9").journal.answer("level-up A --raise con:1,int:1")


def test_invalid_bonus_error_names_only_typed_formula(game):
    assert game("5e", "add A hp=9").journal.answer("check A dex --bonus @luck").startswith('The formula "@luck"')


def test_add_refuses_class_that_is_not_in_classes(game):
    game("5e", "").assert_refused("add A hp=9 class=wizard classes=cleric:2", "wizard, which is not in classes")


@pytest.mark.parametrize("options", ["", "--secret"])
def test_track_resource_logs_no_line_for_implied_maximum(game, options):
    answer = game("5e", "add A hp=9").journal.answer(f"track ki --recharge short-rest {options}")
    assert "count ki" in answer
    assert "maximum" not in answer


def test_cast_at_zero_hp_requires_force(game):
    campaign = game("5e", "add A class=cleric hp=9\ndamage A 9")
    campaign.assert_refused("cast A 1", "at 0 HP")
    campaign.play('cast A 1 --force --why "a reaction"\nexpect A slots1=1')


def test_concentration_on_unnamed_cantrip_is_called_cantrip(game):
    game("5e", "add A hp=9\ncast A 0 --concentration").play('expect A concentration="a cantrip"')
