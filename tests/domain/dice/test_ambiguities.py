import pytest

from campaign_journal.domain import decision_context


@pytest.mark.parametrize(
    ("formula", "spellings"),
    [
        ("2d6ro<3+1", ["2d6ro<=2", "2d6ro<=3"]),
        ("2d6RO>4", ["2d6ro>=5", "2d6ro>=4"]),
        ("+d20+5", ["d20adv", " 1d20"]),
        ("-d20", ["d20dis", "-1d20"]),
    ],
)
def test_ambiguous_formula_is_refused_with_each_spelling(game, formula, spellings):
    campaign = game("freeform").assert_refused(f"roll -- {formula}", "two readings", *spellings)
    for spelling in spellings:
        assert campaign.journal.run(f"roll -- {spelling}").entry


def test_ambiguous_amount_is_refused(game):
    game("freeform", "add Vex hp=9").assert_refused("adjust Vex hp-2d6ro<3", "two readings")


def test_stored_ambiguous_formula_keeps_its_meaning(game, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(decision_context, "describe_ambiguity", lambda formula: "")
        campaign = game("freeform", "add Vex hp=20\nadjust Vex hp-2d6ro<3 --dice 4,4")
    campaign.play("amend 3 --dice 3,4,6\nexpect Vex hp=10")
