"""Commands with several targets, stashes, deaths and `--for`."""

import pytest

from campaign_journal.domain.verbs import Adjust, Split
from campaign_journal.journals import Journal
from campaign_journal.journals.parsing.completion import Completer

MURDHAM = "\n".join(f"add {name} str=9 agi=7 wit=6 coins=5" for name in ("Ash", "Bo", "Cy"))


@pytest.fixture
def campaign(game):
    return game("murdham", MURDHAM)


def get_field_values(campaign, field):
    return [sheet[field] for sheet in campaign.journal.sheet()["characters"]]


def test_adjust_party_shares_one_amendable_roll(campaign):
    campaign.play("adjust Bo wit-5\nadjust party health-d6-@wit+6 coins+d4 --dice 3,2")
    assert (get_field_values(campaign, "health"), get_field_values(campaign, "coins")) == ([6, 1, 6], [7, 7, 7])
    campaign.play("amend 6 --dice 1,4")
    assert (get_field_values(campaign, "health"), get_field_values(campaign, "coins")) == ([8, 3, 8], [9, 9, 9])


def test_adjust_each_rolls_in_argument_order(campaign):
    campaign.play("adjust Cy, Ash health-d6 coins+d4 --each --dice 6,1,2,3\namend 5 --dice Cy:5,1")
    assert (get_field_values(campaign, "health"), get_field_values(campaign, "coins")) == ([7, 9, 4], [8, 5, 6])


def test_party_resolves_to_present_characters_after_correction(campaign):
    campaign.play("add Cart --stash\naway Bo\nadjust party coins+1\nundo 6\ninsert 7 -- die Cy")
    assert get_field_values(campaign, "coins") == [6, 6, 5, 0]


def test_character_named_party_shadows_party_keyword(campaign):
    campaign.play(
        "adjust party coins+1\ninsert 5 -- add Party str=9 agi=7 wit=6\nadjust PARTY coins+10\nsplit 4 coins party"
    )
    assert get_field_values(campaign, "coins") == [6, 6, 6, 15]
    with Journal.draft(None, "murdham") as copy:
        copy.play("".join(campaign.journal.export("script")))
        assert copy.sheet() == campaign.journal.sheet()


def test_adjust_party_skips_inapplicable_targets(game):
    campaign = game("freeform", "add A hp=1 max_hp=5 conditions=sad,wet\nadd B hp=1")
    campaign.play("adjust party hp=max conditions-sad\nexpect A hp=5 conditions=wet\nexpect B hp=1")
    campaign.assert_refused("adjust party conditions-sad", 'no "sad"').assert_refused(
        "adjust B hp=max", "no maximum", "max_hp="
    )


def test_adjust_party_is_refused_if_one_cannot_pay(campaign):
    campaign.play("adjust Cy coins=0").assert_refused("adjust party coins-1", "Cy has no coins")


def test_adjust_model_accepts_one_or_several_names(campaign):
    for who in ("Ash", 3, ("Ash", "Cy"), ["Bo"], "Ash,Bo", "party"):
        campaign.journal.record(Adjust(who=who, changes=("coins+1",)))
    campaign.journal.record(Split(amount=3, field="coins"))
    assert get_field_values(campaign, "coins") == [10, 10, 8]


def test_split_assigns_remainder_in_roster_order(campaign):
    campaign.play("split 5 coins Cy,Bo")
    assert get_field_values(campaign, "coins") == [5, 8, 7]
    campaign.play("split @coins-1 coins --from Bo")
    assert get_field_values(campaign, "coins") == [8, 3, 9]
    campaign.play("split 2d6 rations --dice 1,1\namend 7 --dice 6,2")
    assert get_field_values(campaign, "rations") == [3, 3, 2]
    campaign.assert_refused("split 4 coins --from Bo", "only 3").assert_refused("split 3 gear", "not a number")
    campaign.assert_refused("split coins 3", "amount comes first", code=2).assert_refused(
        "split 0 coins", "at least one"
    )


def test_stash_is_excluded_from_party_activities(campaign):
    campaign.play("add Cart --stash rations=9 waterskins=2 gear=tent\nwatch travel\nexpect watch=afternoon\nrest")
    campaign.play("expect Cart rations=9 water=2 dead=no\nexpect Ash str=8\ngive Cart Ash rations=1")
    campaign.assert_refused("rest Cart", "a stash").assert_refused("adjust Cart str=3", "only goods").assert_refused(
        "die Cart", "stash"
    )
    campaign.assert_refused("add Mule --stash str=3", "only goods")


def test_give_all_transfers_goods_of_dead_character(campaign):
    campaign.play("track luck\nadjust Cy waterskins+2 water-1 gear+torch:2 luck+1\nadjust Ash gear+torch")
    assert "Cy dies: crushed by the bell." in campaign.run_and_render("die Cy crushed by the bell")
    campaign.play(
        "give Cy Ash all\nexpect Ash coins=10 waterskins=2 water=1 gear=torch:3 luck=0\nexpect Cy str=9 omens=2"
    )
    campaign.assert_refused("give Cy Ash all", "carries nothing", "track luck --spent").assert_refused(
        "die Cy", "already"
    )


def test_death_persists_until_explicit_revival(campaign):
    campaign.play("watch travel Ash Bo\ndie Cy\nexpect watch=afternoon\nadjust Cy str-1\nexpect Cy dead=yes")
    campaign.play("adjust Cy dead=no\nexpect Cy dead=no\nadjust Cy str=0").assert_refused("adjust Cy dead=no", "at 0")
    campaign.play("adjust Cy str=1\nexpect Cy dead=no")


def test_sunder_tracks_counts_of_crafted_or_damaged_items(game):
    campaign = game("sunder", "add A marks=6 nerve=9 heart=8 gear=axe:2 damaged=axe\nadd B marks=6 nerve=9 heart=8")
    campaign.play("give A B gear=axe\nexpect B damaged=\ngive A B all\nexpect B gear=axe:2 damaged=axe")
    campaign.play("add Cart --stash\nadjust A knacks+lore marks-3\ndie B\nshort-rest")
    campaign.play("craft A net --using lore --dice 2,2\ncraft A net --using lore --dice 2,2\nend-rest")
    campaign.play("expect A gear=net:2")


def test_players_view_shows_purpose_but_not_reason(campaign):
    campaign.play('''adjust Ash health-8 --for "a wolf's bite" --why fudged\nwatch travel --for "the bounty"''')
    players = campaign.journal.players_view()
    lines = [line["text"] for passage in players.log() for line in passage["lines"]]
    assert {"Ash loses 8 health to a wolf's bite.", "For: the bounty"} <= set(lines)
    assert "fudged" not in str(list(players.log()))
    assert "wolf's bite" in list(players.why("Ash", "health")["changes"])[-1]["rule"]
    for export in ("script", "csv"):
        assert "the bounty" in "".join(campaign.journal.export(export))


def test_amend_purpose_keeps_dice(campaign):
    campaign.play("adjust party health-d6 --dice 4")
    assert "now: Bo loses 4 health to a pit" in campaign.run_and_render('amend 5 --for "a pit"')
    assert "gains 1 coin for luck" in campaign.run_and_render("insert 5 --for luck -- adjust Ash coins+1")


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("adjust pa", ["adjust party"]),
        ("adjust Ash,B", ["adjust Ash,Bo"]),
        ("adjust party health=", ["adjust party health=max"]),
        ("adjust Ash gear-to", ["adjust Ash gear-torch"]),
        ("give Ash Bo gear=torch,l", ['give Ash Bo "gear=torch,long rope"']),
        ("give Ash Bo al", ["give Ash Bo all"]),
        ("split 9 coi", ["split 9 coins"]),
        ("die pa", []),
    ],
)
def test_completion_offers_party_keyword_or_held_items(campaign, prefix, expected):
    journal = campaign.play('adjust Ash "gear+torch:3,long rope"').journal
    assert Completer([journal.ruleset], journal.load_history().state).complete_line(prefix) == expected
