"""A typed fraction is refused wherever a whole number is needed. Stored entries keep their meaning."""

import pytest
from support.helpers import read_example_script

from campaign_journal.domain.dice import whole_amounts
from campaign_journal.journals import JournalError

SUNDER_CHARACTER = next(line for line in read_example_script("sunder").splitlines() if line.startswith("add Kael"))
PARTY = "add Ana arrows=10 gear=torch:4\nadd Bo arrows=10"


@pytest.mark.parametrize("amount", ["1.5", "0.2", "1/2", "3*1.5", "d6+0.5", "1.5d6", "max(1.5,1)", "floor(d6/2)+1.5"])
@pytest.mark.parametrize(
    "line",
    [
        "adjust Ana arrows-{}",
        "adjust Ana arrows={}",
        "adjust party arrows+{}",
        "give Ana Bo arrows={}",
        "split {} arrows",
        "roll d4+{}",
        "insert 3 -- adjust Ana arrows-{}",
        "amend 4 -- adjust Ana arrows-{}",
    ],
)
def test_typed_fraction_is_refused(game, line, amount):
    campaign = game("freeform", f"{PARTY}\nadjust Ana arrows-1")
    with pytest.raises(JournalError, match="whole number"):
        campaign.journal.run(line.format(amount))
    assert campaign.journal.head == 4


@pytest.mark.parametrize(
    ("rules", "script", "line"),
    [
        ("freeform", PARTY, "adjust Ana gear-torch:1.5"),
        ("freeform", PARTY, "give Ana Bo gear=torch:1.5"),
        ("freeform", PARTY, "add Cy arrows=1.5"),
        ("5e", "add Vex max_hp=9", "damage Vex 2.5"),
        ("sunder", SUNDER_CHARACTER, "damage Kael might 7.5"),
    ],
)
def test_fractional_count_or_damage_is_refused(game, rules, script, line):
    game(rules, script).assert_refused(line, "whole number")


@pytest.mark.parametrize(
    ("amount", "remaining"), [("2.0", 8), ("2*1.5", 7), ("7/2", 7), ("ceil(1.5)", 8), ("d6*1.5 --dice 3", 6)]
)
def test_whole_or_computed_amount_is_accepted(game, amount, remaining):
    game("freeform", f"{PARTY}\nadjust Ana arrows-{amount}\nexpect Ana arrows={remaining}")


def test_stored_fraction_keeps_its_meaning_after_correction(game, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(whole_amounts, "check_whole_amount", lambda formula: None)
        campaign = game("freeform", f"{PARTY}\nadjust Ana arrows-1.5")
    campaign.play("insert 3 -- adjust Ana arrows=1\nexpect Ana arrows=0\nundo 5\nexpect Ana arrows=9")
    campaign.play('amend 4 --for "a volley"\nexpect Ana arrows=9')
