"""The filters of `audit`, and what players are told of corrections."""

from random import Random

import pytest

from campaign_journal.journals import JournalError, Refusal

SCRIPT = """add Vex gold=0
add Oda gold=0
session
adjust Vex gold+100 gear+amulet --for reward
give Vex Oda gold=5 --as Sam
session
amend 5 gold+10 gear+ring --why generous
adjust Oda gold+1
undo 9
undo 8
redo"""


@pytest.fixture
def journal(game):
    return game("freeform", SCRIPT).journal


def get_player_text(journal):
    lines = ("log --all", "why Vex gold", "recap --all", "recap --session 1", "recap")
    return "\n".join(journal.answer(f"{line} --players", limit=None) for line in lines)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"entry": 5}, [5, 8, 11, 12]),
        ({"entry": 8}, [8, 11, 12]),
        ({"entry": 5, "verb": "undo"}, [11]),
        ({"session": "all", "who": "Oda"}, [3, 6, 9, 10]),
        ({"session": "all", "user": "sam"}, [6]),
        ({"verb": "adjust"}, [9]),
    ],
)
def test_audit_filter_selects_entries(journal, filters, expected):
    assert [record["entry"] for record in journal.audit(**filters)] == expected


def test_audit_refuses_unknown_person(journal):
    with pytest.raises(Refusal, match="No character is called"):
        list(journal.audit(who="Zed"))


def test_corrected_entry_is_marked_for_players(journal):
    players = journal.players_view()
    assert [entry["verb"] for entry in players.log("all") if entry.get("corrected")] == ["adjust"]
    assert [step["amount"] for step in players.why("Vex", "gold")["changes"] if step.get("corrected")] == [10]
    assert "(Corrected.)" in journal.answer("recap --session 1")


def test_net_change_is_in_recap_of_correcting_session(journal):
    assert journal.answer("recap").count("Net change") == 1
    assert "Vex: gold 95 → 5" in journal.answer("recap")
    assert "Net change" not in journal.answer("recap --session 1")


def test_withdrawn_text_and_reason_are_not_shown_to_players(journal):
    assert not {"amulet", "generous"} & {*get_player_text(journal).split()}


def test_reversed_correction_leaves_no_trace(journal):
    journal.run("undo 12")
    assert "orrect" not in get_player_text(journal)


def test_secret_is_marked_only_if_corrected_after_reveal(game):
    journal = game("freeform", "note --secret Duke\namend 2 -- note Earl\nreveal 2").journal
    assert "corrected" not in journal.answer("log --players")
    journal.run("amend 2 -- note Baron")
    assert "Baron (corrected)" in journal.answer("log --players")


@pytest.mark.parametrize("seed", range(4))
def test_secret_entries_do_not_shape_correction_marks(game, seed):
    """Two journals get the same public commands, and one also gets secrets that are corrected."""
    journals = [game("freeform", "track gold --spent\nadd Vex gold=30\nadd Oda").journal for _ in range(2)]
    rng, entry_pairs = Random(seed), []
    for _ in range(25):
        secret = journals[1].run("note --secret hush").entry
        journals[1].run(rng.choice((f"undo {secret}", f"amend {secret} -- note psst", "roll d6 --secret")))
        lines = ("session", "adjust Vex gold+9", "give Vex Oda gold=9", "amend {} gold+1 --keep", "undo {} --keep")
        line, targets = rng.choice(lines if entry_pairs else lines[:3]), rng.choice(entry_pairs or [(0, 0)])
        try:
            entry_pairs.append(
                [journal.run(line.format(n)).entry for journal, n in zip(journals, targets, strict=True)]
            )
        except JournalError:
            continue
    assert get_player_text(journals[0]) == get_player_text(journals[1])


def test_audit_of_roll_by_character_names_die_owner(journal):
    journal.run("roll d20 --by Oda --dice 7")
    assert [die["who"] for die in next(iter(journal.audit(verb="roll")))["dice"]] == ["Oda"]
