import pytest

from campaign_journal.journals import Forbidden, JournalError

PARTY = """
add Vex class=warlock level=5 dex=16 hp=30 gp=9 skills=stealth gear="healing potion"
add Strider class=fighter level=1 hp=9
"""


@pytest.mark.parametrize(
    ("line", "full_line"),
    [
        ("check stealth --dice 9", "check Vex stealth --dice 9"),
        ("check --dice 9 str", "check Vex str --dice 9"),
        ("check Ve stealth --dice 9", "check Vex stealth --dice 9"),
        ("cast 3 hex", "cast Vex 3 hex"),
        ("damage 5", "damage Vex 5"),
        ("adjust gp-2 gear+rope", "adjust Vex gp-2 gear+rope"),
        ('use "healing potion"', 'use Vex "healing potion"'),
        ("give Strider gp=2", "give Vex Strider gp=2"),
        ("give Vex Strider gp=2", "give Vex Strider gp=2"),
        ("1d20+5 --dice 9", "roll 1d20+5 --by Vex --dice 9"),
        ("1d20+5 adv --dice 9,2", "roll 1d20+5 adv --by Vex --dice 9,2"),
    ],
)
def test_seat_line_without_name_acts_for_own_character(game, line, full_line):
    journal, expected = game("5e", PARTY).journal, game("5e", PARTY).journal
    journal.seat("Vex").run(line)
    assert journal.load_history().get_slot(4).events == expected.run(full_line).events


@pytest.mark.parametrize("line", ["check Strider stealth", "damage Stri 5", "give Strider Vex gp=1", "check party dex"])
def test_seat_line_with_other_name_is_forbidden(game, line):
    with pytest.raises(Forbidden):
        game("5e", PARTY).journal.seat("Vex").run(line)


def test_misspelled_name_is_not_taken_as_next_argument(game):
    with pytest.raises(JournalError, match="Did you mean Strider"):
        game("5e", PARTY).journal.seat("Vex").run("use Stridder rope")


def test_seat_completes_line_without_name(game):
    seat = game("5e", PARTY).journal.seat("Vex")
    assert seat.complete("check ste") == ["check stealth"]
    assert seat.complete("check Vex ste") == ["check Vex stealth"]
