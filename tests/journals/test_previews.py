"""A confirmed command has the outcome of its dry run."""

from random import Random

import pytest
from support import random_play
from support.helpers import RULESETS

from campaign_journal.journals import Journal, JournalError, Stale

PARTY = "add Mira str=9 agi=7 wit=6\nadd Tor str=9 agi=7 wit=6\n"


def test_preview_confirmed_after_reopening_keeps_rolled_dice(tmp_path):
    with Journal.create(tmp_path / "c.db", "T", "freeform") as journal:
        preview = journal.run("roll 9d1000", dry_run=True).to_json()
    with Journal.open(tmp_path / "c.db") as journal:
        receipts = [journal.run("roll 9d1000", confirm=preview["preview"], command_id="a") for _ in range(2)]
    assert [receipt.to_json()["dice"] for receipt in receipts] == [preview["dice"]] * 2
    assert not any(die["typed"] for die in preview["dice"])
    assert [receipt.repeated for receipt in receipts] == [False, True]


def test_cascade_preview_is_stale_after_new_entry(game):
    journal = game("murdham", PARTY).journal
    preview = journal.run("undo 3 --cascade", dry_run=True).preview
    journal.run("adjust Tor coins+1")
    with pytest.raises(Stale, match="moved on"):
        journal.run("undo 3 --cascade", confirm=preview)
    assert journal.head == 4


@pytest.mark.parametrize(
    ("line", "alter_token"),
    [
        ("roll d8", str),
        ("roll d6", lambda token: f"{token}.3"),
        ("roll d6", lambda token: ""),
        ("roll d6", lambda token: "a.b.c"),
    ],
)
def test_mismatched_preview_is_stale(game, line, alter_token):
    journal = game("freeform").journal
    with pytest.raises(Stale):
        journal.run(line, confirm=alter_token(journal.run("roll d6", dry_run=True).preview))
    assert journal.head == 1


def get_outcome(journal):
    return journal.sheet(), [(entry["lines"], [die["face"] for die in entry["dice"]]) for entry in journal.log("all")]


@pytest.mark.parametrize("ruleset", RULESETS)
def test_dry_run_result_is_reproduced_by_confirm_or_dice_options(game, ruleset):
    rng, hint_count = Random(3), 0
    opening = random_play.generate_setup_script(ruleset, rng).split("\n", 1)[1]
    confirm_journal, options_journal = (game(ruleset, opening).journal for _ in range(2))
    for turn in range(160):
        line = (random_play.generate_command if turn % 2 else random_play.generate_correction)(
            ruleset, rng, confirm_journal.head
        )
        try:
            dry_run = confirm_journal.run(line, dry_run=True)
        except JournalError:
            continue
        confirmed = confirm_journal.run(line, confirm=dry_run.preview).to_json()
        assert all(confirmed[key] == dry_run.to_json()[key] for key in confirmed.keys() - {"text", "dry_run"})
        options = dry_run.lines[-1].partition("give it: ")[2]
        hint_count += bool(options)
        outer, dashes, inner = line.partition(" -- ")
        options_journal.run(
            f"{outer.partition(' --dice ')[0] if '--dice ' in options else outer} {options}{dashes}{inner}"
        )
    assert get_outcome(confirm_journal) == get_outcome(options_journal)
    assert hint_count > 3


def test_dry_run_lists_rolled_dice_by_owner(game):
    campaign = game("murdham", f"{PARTY}away Tor\nforage --dice 4")
    assert "give it: --dice-for 5=" in campaign.run_and_render("undo 4 --roll-missing --dry-run")
    assert "give it: --dice Mira:" in campaign.play("back Tor").run_and_render("forage --dry-run")
    assert "give it" not in campaign.run_and_render("forage --dice 2,2 --dry-run")
    assert "give it" not in campaign.play("roll d20").run_and_render("amend 7 --dry-run -- roll d20+1")


def test_confirm_overrides_dry_run_option_in_line(game):
    journal, line = game("freeform").journal, "roll 9d1000 --dry-run"
    dry_run = journal.run(line)
    assert journal.run(line, confirm=dry_run.preview).events == dry_run.events
    assert journal.head == 2


def test_reveal_preview_shows_secret(game):
    assert "The reeve lies." in game("freeform", "note --secret The reeve lies.").run_and_render("reveal 2 --dry-run")


def test_long_note_preview_shows_differing_text(game):
    prefix = "The road goes on. " * 40
    output = game("freeform", f"note {prefix}It is a mimic.").run_and_render(
        f"amend 2 --dry-run -- note {prefix}It is a door."
    )
    assert [line.split()[-1] for line in output.splitlines()[2:4]] == ["mimic.", "door."]
