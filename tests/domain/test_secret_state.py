"""Shared and secret fields, and secret rolls, as the GM uses them."""

import re

import pytest

from campaign_journal.domain.verbs import Adopt
from campaign_journal.journals import Forbidden, Journal, JournalError, Refusal

SETUP_SCRIPT = """
add Mira hp=20
add Tor hp=20
track doom --shared --secret --max 6
track curse --secret
adjust party doom+1
"""
HIDDEN_FIELD_RULES = 'name = "omens"\n[fields]\n{name} = {{ hidden = {hidden} }}\n'


@pytest.fixture
def campaign(game):
    return game("5e", SETUP_SCRIPT)


@pytest.mark.parametrize("query", ["sheet", "status"])
def test_shared_secret_field_is_shown_once_to_gm(campaign, query):
    text = campaign.journal.answer(query)
    assert (text.count("doom"), "The party (secret): doom 1/6" in text) == (1, True)
    assert "doom" not in campaign.journal.players_view().answer(query)


@pytest.mark.parametrize("option", ["", "--secret"])
def test_shared_field_has_one_value(game, option):
    game("freeform", f"add Mira\nadd Tor\nadd Cart --stash\ntrack heat --shared --min 1 {option}").play("""
        adjust party heat+2
        adjust Mira,Tor heat+1
        away Mira
        adjust Tor heat+1
        add Pip
        expect party heat=5
        adjust Pip heat+1
        expect Mira heat=6
    """).assert_refused("adjust Cart heat+1", "stash")


def test_secret_field_has_own_value_for_each_character(campaign):
    campaign.play("adjust Mira curse+2\nexpect Mira curse=2\nexpect Tor curse=0")
    assert "Secret        curse 2" in campaign.journal.answer("sheet Mira")


def test_maximum_of_secret_field_is_secret(campaign):
    campaign.play("track max_curse\nadjust Mira max_curse=2 curse+5\nexpect Mira curse=2")
    assert "curse" not in str(campaign.journal.players_view().sheet())


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("adjust Mira curse+1 hp-1", "would change hp"),
        ("adjust Mira hp+0 --secret", "would change hp"),
        ("damage Mira 3 --secret", "nothing public"),
        ("pass 1 --secret", "nothing public"),
        ("adjust Mira hp-@doom", "doom is a secret field"),
        ("roll d6+@doom --by Mira", "doom is a secret field"),
        ("add Pip hp=3 curse=1", "curse is a secret field"),
        ("reveal 6", "track doom --public"),
        ("track hp --secret", "already has hp"),
        ("track dead --secret", "already has dead"),
        ("track max_hp --secret", "maximum"),
        ("track curse --shared", "cannot take --shared"),
        ("track dom --public", "doom"),
    ],
)
def test_mixing_secret_and_public_is_refused(campaign, line, fragment):
    campaign.assert_refused(line, fragment)


def test_inferred_field_cannot_duplicate_secret_field(game):
    game("freeform", "track doom --secret").assert_refused("add Mira doom=3", "doom is a secret field")


def test_published_field_shows_value_without_history(campaign):
    campaign.play("adjust party doom+2 --for cultists\ntrack doom --public\nadjust party doom+1")
    view = campaign.journal.players_view()
    assert view.status()["party"] == {"doom": 4, "max_doom": 6}
    assert "cultists" not in view.answer("log") + view.answer("why party doom")
    assert [item["amount"] for item in campaign.journal.why("Tor", "doom")["changes"] if item["amount"]] == [1, 2, 1]


def test_correction_reaches_published_value(campaign):
    campaign.play("track doom --public\namend 6 -- adjust party doom+3")
    assert campaign.journal.players_view().status()["party"]["doom"] == 3


def test_hiding_published_field_conflicts_with_public_change(campaign):
    campaign.play("track doom --public\nadjust party doom+1").assert_refused("undo 7", "Entry 8", "secret field")


@pytest.mark.parametrize(
    ("rules", "sheet", "line"),
    [
        ("5e", "hp=9", "check Mira str"),
        ("cairn", "str=9 dex=9 wil=9 hp=3", "save Mira str"),
        ("murdham", "str=9 agi=7 wit=6", "check Mira wit"),
    ],
)
def test_secret_roll_is_hidden_until_revealed(game, rules, sheet, line):
    campaign = game(rules, f"add Mira {sheet}\ntrack doom --secret\n{line} --secret")
    view = campaign.journal.players_view()
    entry_count = len([*view.log()])
    campaign.play("reveal 4")
    assert (entry_count, len([*view.log()])) == (2, 3)
    with pytest.raises(Forbidden):
        campaign.journal.seat("Mira").run(f"{line} --secret")


def test_exported_script_reproduces_secret_state(campaign):
    campaign.play("adjust Mira curse+d6\ncheck Mira str --secret\ntrack doom --public")
    with Journal.draft(None, "5e") as copy:
        copy.play("".join(campaign.journal.export("script")))
        assert (copy.sheet(), copy.players_view().sheet()) == (
            campaign.journal.sheet(),
            campaign.journal.players_view().sheet(),
        )


def test_secret_state_survives_snapshots(campaign):
    campaign.play("adjust Mira curse+1\n" * 120 + "amend 6 -- adjust party doom+4").journal.rebuild()
    campaign.play("expect Mira curse=120 doom=4")


@pytest.mark.parametrize(("option", "hidden"), [("", "true"), ("--secret", "true"), ("--secret", "false")])
def test_adopting_second_field_of_same_name_is_refused(game, option, hidden):
    journal = game("freeform", f"add Mira\ntrack luck {option}").journal
    with pytest.raises(Refusal, match="luck"):
        journal.record(Adopt(text=(HIDDEN_FIELD_RULES.format(name="luck", hidden=hidden),)))


def test_tracking_name_of_hidden_field_is_refused(game):
    campaign = game("freeform")
    campaign.journal.record(Adopt(text=(HIDDEN_FIELD_RULES.format(name="luck", hidden="true"),)))
    campaign.assert_refused("track luck", "hidden field called luck")


@pytest.mark.parametrize(
    ("option", "ending"), [("--duration 1h", "pass 2"), ("--until long-rest", "long-rest"), ("--until dawn", "pass 1d")]
)
def test_secret_effect_ends_without_public_trace(campaign, option, ending):
    campaign.play(
        f"adjust Mira curse+2 {option} --for Hex\nadjust Mira hp+1 --duration 9d\npass 10m\nexpect Mira curse=2"
    )
    assert "(secret) Hex" in campaign.journal.answer("sheet Mira")
    assert "(secret) Hex" in campaign.run_and_render(ending)
    campaign.play("expect Mira curse=0")
    view = campaign.journal.players_view()
    assert "Hex" not in str([[*view.log()], view.sheet(), view.recap()])


def test_inserted_time_ends_secret_effect(campaign):
    campaign.play("adjust party doom+2 --duration 1h\npass 50m\nexpect party doom=3\ninsert 8 -- pass 10m")
    campaign.play("expect party doom=1")


def test_ending_secret_effect_by_name_is_secret(campaign):
    campaign.play("adjust Mira curse+2 --duration 1h --for Hex\nadjust Mira --end hex\nexpect Mira curse=0")
    assert "Hex" not in campaign.journal.players_view().answer("log")


def test_secret_effect_continues_after_field_is_published(campaign):
    campaign.play("adjust Mira curse+2 doom+1 --duration 1h --for Hex\ntrack curse --public\nexpect Mira curse=2")
    campaign.play("pass 1\nexpect Mira curse=0 doom=1")
    assert "Hex" not in campaign.journal.players_view().answer("log")


def test_secret_resources_recharge(campaign):
    campaign.play("""
        track doom --recharge dawn --regain 1
        track grudge --secret --max 3 --recharge short-rest
        adjust Mira grudge=1
        pass 2d
        expect Mira doom=3 grudge=1
        short-rest
        expect Mira grudge=3
    """).assert_refused("track doom --regain d4", "whole number")


def test_rule_file_with_secret_field_is_refused_with_track_hint(game):
    with pytest.raises(JournalError, match="track luck --secret"):
        game("freeform").journal.record(Adopt(text=('name = "omens"\n[fields]\nluck = { secret = true }\n',)))


def test_gm_site_marks_secret_fields(campaign, tmp_path):
    campaign.play("adjust Mira curse+2").journal.publish(tmp_path / "vault", "obsidian", gm=True)
    text = "".join(path.read_text("utf-8") for path in tmp_path.rglob("*.md"))
    assert "The party (secret): doom 1/6" in text
    assert re.search(r"Secret\W+curse 2", text)


def test_why_party_names_party_for_shared_field_of_rule_file(game, tmp_path):
    rule_file = tmp_path / "water.toml"
    rule_file.write_text('name = "water"\n[fields]\nwater = { shared = true, default = 4 }\n')
    journal = game("freeform", "add Mira").journal
    journal.adopt(rule_file)
    assert journal.why("party", "water")["name"] == "The party"


def test_why_party_omits_arrival_of_first_character(game):
    journal = game("freeform", "add Mira\ntrack heat --shared\nadjust party heat+1").journal
    assert [change["rule"] for change in journal.why("party", "heat")["changes"]] == ["The party gains 1 heat."]
