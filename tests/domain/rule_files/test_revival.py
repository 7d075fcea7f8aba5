"""The `revival` steps of a rule file."""

import pytest

from campaign_journal.journals import JournalError


def adopt_extension(campaign, change):
    text = f"extends = '5e'\n[[revival]]\nadjust = '{change}'"
    campaign.journal.record(campaign.journal.ruleset.commands["adopt"](text=(text,)))


def test_extension_adds_to_the_revival_steps_of_its_base(game):
    campaign = game("5e", "add Ed hp=9 gp=9 exhaustion=2")
    adopt_extension(campaign, "gp-5")
    campaign.play("die Ed\nadjust Ed dead=no\nexpect Ed exhaustion=1 gp=4")


def test_unknown_field_in_a_revival_step_is_reported_at_adoption(game):
    with pytest.raises(JournalError, match="luck"):
        adopt_extension(game("5e"), "luck-5")
