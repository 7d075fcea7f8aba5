"""A player's recap is the same, byte for byte, whether or not a secret exists."""

import pytest

FORMATS = ("md", "html", "discord", "text")
SECRET_SCRIPT = """
note --secret HIDDEN plot [[Vex]]
topic Guest --secret --kind HIDDEN HIDDEN
quest HIDDEN --secret "[[HIDDEN]]"
roll d20 --secret --by Idle --dice 20 --why HIDDEN
logged-roll --secret --speaker HIDDEN --faces d20:1 --total 1
note --secret --speaker HIDDEN A speech so long and so well turned that it would be picked out of any chatter.
"""
SHEETS = {
    "murdham": "str=9 agi=9 wit=9 rations=9 waterskins=9 camping_kits=1",
    "sunder": "marks=6 nerve=9 heart=9",
    "freeform": "hp=9 max_hp=9",
}
ROUTINE = {
    "murdham": ["watch travel", "watch travel", "rest"] * 3,
    "sunder": ["pass 2", "short-rest", "end-rest", "pass 3"],
    "freeform": ["adjust Vex hp-1", "adjust Vex hp-2"],
}


def build_script_lines(rules):
    """Return a script with an empty last session, one message run at the sampling threshold, and one above it."""
    return [
        f"add Idle {SHEETS[rules]}",
        f"add Vex {SHEETS[rules]}",
        "session One --date 2027-01-02",
        *ROUTINE[rules],
        *(f"note --speaker Guest line {n}" for n in range(15)),
        "note [[Guest]] leaves.",
        f"add Late {SHEETS[rules]}",
        "session Two --date 2027-01-09",
        *(f"roll d20 --by Vex --dice {n % 20 + 1}" for n in range(22)),
        "session Three --date 2027-01-16",
    ]


@pytest.mark.parametrize("rules", SHEETS)
def test_player_recap_is_independent_of_secrets(game, rules):
    without_secrets = game(rules, "\n".join(build_script_lines(rules))).journal
    with_secrets = game(rules, "".join(line + SECRET_SCRIPT for line in build_script_lines(rules))).journal
    for format in FORMATS:
        for session in (0, 1, 2, None, "all"):
            assert with_secrets.recap(session, format) == without_secrets.recap(session, format)
        assert "HIDDEN plot" in "".join(with_secrets.recap(2, format, gm=True))


@pytest.mark.parametrize("format", FORMATS)
def test_revealed_secret_renders_as_public_entry(game, format):
    campaign = game("freeform", "note --secret The butler.\nnote After.")
    assert "butler" not in campaign.journal.recap(format=format)[0]
    campaign.play("reveal 2")
    public_campaign = game("freeform", "note The butler.\nnote After.")
    assert campaign.journal.recap(format=format) == public_campaign.journal.recap(format=format)
    campaign.play("undo")
    assert "butler" not in campaign.journal.recap(format=format)[0]
