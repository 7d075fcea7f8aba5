"""Scenario scripts of whole game sessions. A comment that starts with `#! ` is a command that must be refused."""

import pytest
from support.helpers import ROOT, Campaign

from campaign_journal.journals import Journal, replay


@pytest.mark.parametrize("script", sorted(ROOT.glob("tests/scenarios/*.journal")), ids=lambda script: script.stem)
def test_scenario_expectations_pass(script, tmp_path):
    first_part, *parts = script.read_text("utf-8").split("\n#! ")
    (tmp_path / "opening").write_text(first_part, encoding="utf-8")
    replay(tmp_path / "opening", tmp_path / "campaign.db").close()
    with Journal.open(tmp_path / "campaign.db") as journal:
        for part in parts:
            refused_line, _, remaining_lines = part.partition("\n")
            Campaign(journal).assert_refused(refused_line).play(remaining_lines)
        assert journal.verify()["drifted"] == []
