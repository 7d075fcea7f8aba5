"""Unquoted names and typos are resolved as intended, or refused with a usable hint."""

import pytest

PARTY = 'add "Old Tom" hp=9\nadd Vex hp=9\n'


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("die Old Tom shot by a guard", "Old Tom dies: shot by a guard."),
        ("die old tom", "Old Tom dies."),
        ('die "Old Tom" Tom fell', "Old Tom dies: Tom fell."),
        ("adjust old tom hp-1", "Old Tom loses 1 HP."),
        ("damage Old Tom Vex 2", "Old Tom takes 2 damage."),
        ("away Old Tom", "Old Tom is away."),
        ("split 5 gp Vex", "A sum of 5 gp goes to one person."),
    ],
)
def test_multiword_name_resolves_without_quotes(game, line, expected):
    assert expected in game("5e", PARTY).run_and_render(line)


def test_exact_name_is_not_merged_with_previous_word(game):
    game("5e", f"{PARTY}add Tom hp=9").play("away Old Tom\nexpect Tom away=yes")


@pytest.mark.parametrize(
    ("line", "hint", "code"),
    [
        ("give Vex OldTom gp=1", 'Did you mean "Old Tom"?', 1),
        ("split 10 gold", "Did you mean gp?", 1),
        ("damage 7 Vex", "A name belongs in that place", 1),
        ("damage Vex 2d6 --dice 9", "not a total", 1),
        ("forage Vex", "Use damage, heal, use, death-save, check", 1),
        ("check Vex dex adv", "Did you mean --advantage?", 2),
        ("save Old Tom Vex dex 15", "--dice 15", 2),
        ("death-save Vex 8", "--dice 8", 2),
    ],
)
def test_invalid_command_error_includes_hint(game, line, hint, code):
    game("5e", PARTY).assert_refused(line, hint, code=code)


def test_revival_error_hints_give_working_command(game):
    campaign = game("5e", f"{PARTY}damage Vex 9\ndeath-save Vex --dice 1\ndeath-save Vex --dice 1")
    campaign.assert_refused("heal Vex 5", "adjust Vex dead=no").assert_refused(
        "adjust Vex dead=no", "would die again", "hp=1"
    )
    campaign.play("adjust Vex dead=no hp=1\nexpect Vex hp=1 dead=no")


def test_give_all_transfers_money_but_not_scores(game):
    game("freeform", "add Oda gold=7 str=9\nadd Vex\ndie Oda").play("give Oda Vex all\nexpect Vex gold=7 str=0")


def test_quest_titled_with_first_word_of_open_quest_is_refused(game):
    campaign = game("freeform", 'quest Rob the vault\nquest --secret "Kill the king"')
    campaign.assert_refused("quest rob They have the key", 'quest "Rob the vault"')
    campaign.assert_refused("quest Kill", 'quest "Kill the king"')
    assert "begins" in campaign.run_and_render("quest Kill --force --why unrelated")


def test_recap_does_not_describe_rising_counter_as_wound(game):
    [recap] = game("freeform", "add Nyx stress=0 max_stress=9\nsession\nadjust Nyx stress+2").journal.recap()
    assert "Nyx gains 2 stress." in recap
    assert "down to" not in recap
