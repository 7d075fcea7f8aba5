"""A recap reads a batch of slots ahead of the chapter that it writes, which must not affect the result."""

import pytest

from campaign_journal.projections.recap.prepared_slot import BATCH_SIZE

FIRST_SESSION = """
add Mira
add Tor
session
note --secret "The reeve lies."
note "[[Mira]] finds the key."
rename Mira Sable
rename Tor Mira
"""
SECOND_SESSION = """
session
reveal 5
note "[[Mira]] opens the door."
session
note "All is quiet."
"""


@pytest.mark.parametrize("roll_count", [0, BATCH_SIZE - 8])
def test_links_and_reveals_belong_to_their_session_wherever_a_batch_ends(game, roll_count):
    journal = game("freeform", FIRST_SESSION + "roll d6 --dice 3\n" * roll_count + SECOND_SESSION).journal
    first, second, third = journal.recap("all")[0].split("\n## Session ")[1:]
    assert "[[Sable|Mira]] finds the key." in first
    assert "[[Mira]] opens the door." in second
    assert ("Now revealed" in second, "Now revealed" in first + third) == (True, False)


@pytest.mark.parametrize(("gm", "expected_count"), [(False, 120), (True, 240)])
def test_whole_campaign_counts_only_the_dice_that_its_audience_sees(game, gm, expected_count):
    script = "add Mira\nsession\n" + "roll d20 --by Mira --dice 20\nroll d20 --by Mira --secret --dice 20\n" * 120
    assert (
        f"{expected_count} rolls, with {expected_count} natural 20s"
        in game("freeform", script).journal.recap("all", "md", gm)[0]
    )
