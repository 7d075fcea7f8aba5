"""The page selects buttons and form hints from an error's data, not from its message."""

import json

import pytest

from campaign_journal.domain.hints import CommandHint, ForceHint, OptionHint, SyntaxHint
from campaign_journal.journals import Journal, Refusal
from campaign_journal.server.page.dry_runs import is_command_available
from campaign_journal.server.page.labels import format_form_error

WELL_RULES = """
title = "Wells"
[fields]
water = {{ default = 0 }}
[procedures.draw]
help = "Draw water."
example = "draw Ana well"
who = "NAME"
arguments = {{ SOURCE = {{ choices = ["well", "river"] }} }}
steps = [{{ if = "{condition}", refuse = "{refusal}" }}, {{ adjust = "water+1" }}]
"""


@pytest.mark.parametrize("refusal", ["The well is dry.", "There is no water here."])
@pytest.mark.parametrize(("condition", "expected"), [("@water = 0", False), ("@source.well", True)])
def test_button_does_not_depend_on_refusal_wording(tmp_path, refusal, condition, expected):
    rules = tmp_path / "wells.toml"
    rules.write_text(WELL_RULES.format(condition=condition, refusal=refusal))
    with Journal.create(tmp_path / "campaign.db", "Wells", rules=str(rules)) as journal:
        journal.run("add Ana")
        assert (
            is_command_available(journal.ruleset, journal.load_history().state, journal.verbs()["draw"], "Ana")
            is expected
        )


@pytest.mark.parametrize(
    ("hint", "available", "unavailable"),
    [
        (ForceHint(), "No.\nTo overrule, tick “Force” and fill in “Why”.", "No."),
        (OptionHint("Say whose: --by NAME", ["--by"], inline=True), "No. Use “By”.", "No."),
        (CommandHint("long-rest Vex", "First"), "No.\nFirst: use “Long rest”.", "No."),
        (SyntaxHint("Put quotes around several words."), "No.", "No."),
        ("Take at most 3.", "No.\nTake at most 3.", "No.\nTake at most 3."),
    ],
)
def test_form_error_formats_hint_for_available_controls(hint, available, unavailable):
    assert format_form_error(Refusal("No.", hint), ["--force", "--by"], ["long-rest"]) == available
    assert format_form_error(Refusal("No.", hint)) == unavailable


def test_seat_form_error_omits_gm_and_command_line_hints(serve):
    server = serve()
    server.gm.post_command("away Mira")
    assert "use “Back”" in server.gm.post_form("record", _verb="forage", who="Mira")
    form = server.create_seat_client("Mira").post_form("record", _verb="forage", who="Mira")
    assert "cannot act" in form and "bring them in" not in form


def test_form_with_lone_surrogate_is_refused(serve):
    server = serve()
    body = json.dumps({"fields": {"_verb": ["note"], "text": ["half \ud83d"]}, "write": True})
    response = server.gm.post("page/record", content=body, headers={"Content-Type": "application/json"})
    assert 'class="refused"' in response.text and server.journal.head == 3
