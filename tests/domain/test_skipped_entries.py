"""An `amend` gives the state of the corrected script, however a later entry reads the amended field."""

import pytest
from support.helpers import build_adopt_line

from campaign_journal.domain.changes import apply_change
from campaign_journal.domain.fields import Change
from campaign_journal.domain.freeform import Freeform
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.verbs import Adjust, Note, Session
from campaign_journal.journals import Journal
from campaign_journal.journals.storage import create_store
from campaign_journal.projections.game import Game

FIELDS = """
name = "game"
[clock]
[fields]
might = {}
score = {}
"""
PROCEDURE = """
[procedures.act]
who = "NAME"
"""


def play_script(ruleset, lines):
    """Return the final state of `lines`, played under `ruleset` after its `new`."""
    with create_store(None, None) as store:
        journal = Journal(store, Game(ruleset))
        journal.play("\n".join([f"new T --rules {ruleset.name}", *lines]))
        return journal.load_history().state


def assert_amend_equals_replay(ruleset, setup, lines):
    """Assert that amending `might` in Ash's `add`, after `setup` and before `lines`, equals playing it so."""
    amended = play_script(ruleset, [setup, "add Ash might=1", *lines, "amend 3 might=3"])
    original, corrected = (play_script(ruleset, [setup, f"add Ash might={value}", *lines]) for value in (1, 3))
    assert amended == corrected
    corrected.characters[3]["might"] = 1
    assert corrected != original


@pytest.mark.parametrize(
    ("rules", "line"),
    [
        pytest.param(f'{PROCEDURE}steps = [{{ adjust = "score+{{2, @might}}kh" }}]', "act Ash", id="pool"),
        pytest.param(
            f'{PROCEDURE}arguments.AMOUNT = {{ kind = "dice", default = "1+@might" }}\n'
            'steps = [{ adjust = "score+@amount" }]',
            "act Ash",
            id="default of an argument",
        ),
        pytest.param(
            'gp = { worth = 10 }\nsp = { worth = 1 }\npull = { formula = "@sp * @might" }',
            "adjust Ash gp+1.5",
            id="decimal of a coin",
        ),
        pytest.param('pull = { formula = "@sheet.score * @might" }', "adjust Ash score+2", id="@sheet"),
        pytest.param(
            'max_ki = { formula = "@might" }',
            "track ki --recharge dawn --max 9\nadjust Ash ki=0\npass 1d",
            id="maximum of a custom field",
        ),
    ],
)
def test_amend_reaches_rule_that_reads_field(rules, line):
    assert_amend_equals_replay(Freeform(), build_adopt_line(FIELDS + rules), [line])


def add_might_to_score(context):
    """Add the first character's `might` to the last character's `score`."""
    first, *_, last = context.state.characters.values()
    apply_change(context, last, Change("score", "+", str(first["might"])))


@pytest.mark.parametrize(
    ("parent", "line"), [(Session, "session"), (Note, "note Rain."), (Adjust, "adjust Bo score+1")]
)
def test_amend_reaches_subclass_of_shared_command(parent, line):
    class Extended(parent):
        def decide(self, context):
            super().decide(context)
            add_might_to_score(context)

    assert_amend_equals_replay(Freeform(Extended), "track score", ["add Bo", line])


@pytest.mark.parametrize("parent", [Freeform, Ruleset])
@pytest.mark.parametrize("hook", ["after_roster_change", "after_command"])
@pytest.mark.parametrize("setup", ["track score", build_adopt_line(FIELDS)], ids=["alone", "layered"])
def test_amend_reaches_hook_of_game(parent, hook, setup):
    def run_hook(self, context):
        if len(context.state.characters) > 1:
            add_might_to_score(context)

    game = type("Hooked", (parent,), {"name": "freeform", "add_declares_counters": True, hook: run_hook})
    assert_amend_equals_replay(game(), setup, ["add Bo", "adjust Bo score+1"])


@pytest.mark.parametrize(
    ("later_lines", "expected_score"),
    [
        pytest.param([], 2, id="at once"),
        pytest.param(["adjust Ash score+@might"], 3, id="after play that read the amended field"),
        pytest.param(["adjust Ash score+@might", "amend 7 score+@might+4"], 7, id="after a correction of later play"),
        pytest.param(["amend 4 score+@might"], 2, id="after a correction of earlier play"),
    ],
)
def test_undo_of_amend_reaches_entries_that_read_field(later_lines, expected_score):
    lines = ["track score", "add Ash might=1", "adjust Ash score+1"]
    lines += ["adjust Ash score+@might", "amend 3 might=3", *later_lines, "undo 6"]
    assert play_script(Freeform(), lines).characters[3]["score"] == expected_score
