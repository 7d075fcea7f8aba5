"""The prose of a recap: net changes, causes, field labels and open items."""

import re

import pytest
from selectolax.lexbor import LexborHTMLParser

MURDHAM_SCRIPT = 'add "Greta Voss" str=9 agi=9 wit=9 coins=50\nadd Osric str=9 agi=9 wit=9 skills=tough\nsession\n'
FREEFORM_SCRIPT = (
    "add Elara hp=30 max_hp=30 slots2=3 max_slots2=3 str_mod=1 lamp_oil=2\nadd Bo hp=30 max_hp=30\nsession\n"
)


def render_text_recap(campaign, gm=False):
    return campaign.journal.recap(format="text", gm=gm)[0]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "adjust Greta coins-16 camping_kits+1 coins-8 rations+2",
            "Greta Voss buys a camping kit and 2 rations for 24 coins.",
        ),
        (
            "adjust Greta coins-1 gear+awl\nadjust Greta coins-2 gear+torch:2",
            "Greta Voss buys an awl and 2 torches for 3 coins.",
        ),
        ("adjust Greta coins-16\nadjust Greta rations+2", "Greta Voss parts with 16 coins and gains 2 rations."),
        ("adjust Greta coins+19\nadjust Greta coins-4", "Greta Voss gains 15 coins."),
        ("adjust Greta health-3\nadjust Greta health+2", "Greta Voss loses 3 health and regains 2 health."),
        ("adjust Osric follows=Greta --for love", "Osric follows Greta Voss (love)."),
        ("adjust Osric coins+9 --for ferrying", "Osric gains 9 coins for ferrying."),
        ("adjust party coins+15", "Greta Voss and Osric each gain 15 coins."),
        ('adjust Osric health-8 --for "a wolf\'s bite"', "Osric loses 8 health to a wolf's bite."),
        (
            "adjust Greta coins-3 --for lodging\nadjust Greta coins-1",
            "Greta Voss parts with 3 coins (lodging).",
        ),
        ('watch explore --for "the lost goat"', "Greta Voss and Osric spend a watch exploring (the lost goat)."),
        (
            'adjust Osric "gear+Excalibur,chain mail,caltrops,the bell"',
            "Osric gains caltrops, chain mail, Excalibur and the bell.",
        ),
        (
            'adjust Osric "gear+knife:2,pot of honey:3,arrows:20,lamp oil:2"',
            "Osric gains 20 arrows, 2 knives, lamp oil ×2 and 3 pots of honey.",
        ),
    ],
)
def test_sheet_changes_are_netted_with_cause(game, script, expected):
    assert f"\n{expected}\n" in render_text_recap(game("murdham", MURDHAM_SCRIPT + script))


def test_link_in_cause_is_rendered(game):
    campaign = game(
        "murdham", f'{MURDHAM_SCRIPT}adjust Osric health-1 --for "[[Aldith]]\'s dog"\nwatch wait --for [[Aldith]]'
    )
    assert (
        "to [[Aldith]]'s dog. Greta Voss and Osric spend the watch waiting ([[Aldith]])." in campaign.journal.recap()[0]
    )


@pytest.mark.parametrize(
    ("rules", "script"),
    [
        ("sunder", 'add A marks=5 nerve=9 heart=9\nshort-rest\nprepare A "for [[Bo]]"'),
        ("sunder", 'add A marks=5 nerve=9 heart=9\nflavor A "for [[Bo]]"'),
        ("murdham", 'add A str=9 agi=9 wit=9\ngrant\nadvance A --skill hunt --because "a [[Bo]]" --force --why so'),
        ("5e", 'add A hp=9 slots1=1\ncast A 1 "the spell of [[Bo]]"'),
    ],
)
def test_link_in_ruleset_verb_is_rendered(game, rules, script):
    journal = game(rules, script).journal
    assert " [[Bo]]" in journal.recap()[0]
    assert len(journal.about("Bo")["entries"]) == 1


def test_rule_file_fight_reports_wounds_cost_and_fall(game):
    fight = "damage A 2\ndamage B 1\ndamage A 3\nheal A 1\ncast B 1 sleep\ncast B 1 sleep\ndamage B 8 --for fire"
    recap = render_text_recap(game("5e", f"add A hp=20\nadd B hp=9 slots1=2\nsession\n{fight}"))
    assert ("\nB is hurt by fire, and A too, at a cost of 14 HP and two level 1 slots. B goes down to fire.\n") in recap


def test_recap_uses_labels_for_field_names(game):
    script = "adjust Elara slots2-2 --for wards\nnote Later.\nadjust Elara max_hp+2 str_mod+1 lamp_oil-1"
    campaign = game("freeform", f"{FREEFORM_SCRIPT}{script}\nrule typed_dice=no\ntrack rope_feet")
    assert "Elara spends two level 2 slots on wards." in render_text_recap(campaign)
    page = LexborHTMLParser(campaign.journal.recap("all", "html")[0])
    page.strip_tags(["script", "style"])
    assert not re.findall(r"\w+_\w+|slots2", render_text_recap(campaign))
    # The page includes the log, which shows a house rule by its typed name.
    assert re.findall(r"\w+_\w+|slots2", page.text()) == ["typed_dice"]


def test_sampled_rolls_keep_naturals_and_gm_secrets(game):
    rolls = "".join(f"roll d20 --by Bo --dice {face}\n" for face in (20, 20, 20, 1, *range(5, 17)))
    campaign = game("freeform", f"{FREEFORM_SCRIPT}{rolls}roll d20 --secret --for ambush --dice 7")
    recap = render_text_recap(campaign)
    assert "16 rolls, from Bo, with three natural 20s and a natural 1." in recap
    assert "Among them: Bo rolls a natural 20, three times. Bo rolls a natural 1.\n" in recap
    assert "(secret) The GM rolls 7 for ambush." in render_text_recap(campaign, gm=True)


def test_gm_summary_counts_sampled_secrets(game):
    campaign = game("freeform", "roll d6 --secret\nnote --secret --speaker Owlbear Claw\n" * 20)
    assert "with 40 secrets" in render_text_recap(campaign, gm=True)


def test_dropped_die_is_not_a_natural(game):
    recap = render_text_recap(
        game("freeform", "roll 2d20kl --dice 20,4\nlogged-roll --faces d20:1x,d20:9\nroll 2d20kh+d4 --dice 1,20,1")
    )
    assert re.findall(r"rolls a natural (\d+)", recap) == ["20"]


def test_dice_section_reports_fairness_given_enough_rolls(game):
    assert "Bo's d6s lie outside chance" in render_text_recap(
        game("freeform", FREEFORM_SCRIPT + "roll d6 --by Bo --dice 1\n" * 30)
    )
    assert "chance" not in render_text_recap(game("freeform", FREEFORM_SCRIPT + "roll d6 --by Bo --dice 1\n" * 6))


def test_long_corrected_secret_is_marked_secret(game):
    assert "undone: (secret) “note" in render_text_recap(game("freeform", f"note --secret {'x' * 210}\nundo"), gm=True)


def test_open_items_list_quests_open_at_session_end(game):
    script = 'session\nquest Bell "Ring it."\nquest Plot --secret\nsession\nquest Bell --done Rung.\nsession'
    campaign = game("freeform", script)

    def get_open_items(session, gm=False):
        return campaign.journal.recap(session, "text", gm)[0].partition("For next time\n-------------\n\n")[2]

    assert (get_open_items(1), get_open_items(2)) == ("- Bell: Ring it.\n", "")
    assert get_open_items(2, gm=True) == "- (secret) Plot\n"
    assert "(secret) The quest “Plot” begins." in campaign.journal.recap(1, "text", gm=True)[0]
    campaign.play("reveal 4")
    assert get_open_items(2) == get_open_items(3) == "- Plot\n"


def test_open_item_shared_by_characters_is_merged(game):
    assert "- Greta Voss and Osric each have 1 advancement to spend.\n" in render_text_recap(
        game("murdham", f"{MURDHAM_SCRIPT}grant")
    )


def test_links_in_earlier_quest_resolve(game):
    page = LexborHTMLParser(game("freeform", "quest Bell For [[Aldith]].\nsession").journal.recap(format="html")[0])
    assert [page.css_first(anchor.attributes["href"]).css_first("b").text() for anchor in page.css("aside a")] == [
        "Bell",
        "Aldith",
    ]


def test_name_with_direction_marks_matches_plain_name(game):
    assert "\nTor joins the story and gains 2 luck.\n" in render_text_recap(
        game("freeform", "add \u2068Tor\u2069 luck=0\nadjust Tor luck+2")
    )
