"""The notices that say when to merge, and the options of `merge`. `docs/copies.md` has the other examples."""

import json
import shutil

import pytest


@pytest.fixture
def campaign(shell):
    """Return a function that runs a line and returns its result. `campaign.db` and `laptop.db` have diverged."""

    def run_line(line, code=0):
        shell.run_line(line, code)
        return shell.last_result

    for line in ("new Test --rules freeform", "add Mira hp=9", "backup laptop.db", "add Tor hp=9"):
        run_line(line)
    run_line("-j laptop.db adjust party hp-d4 --each --dice 1")
    return run_line


@pytest.mark.parametrize(
    "name", ["campaign (Ann's conflicted copy 2027-01-02).db", "campaign.sync-conflict-20270102-101500-ABC.db"]
)
def test_status_reports_conflicted_copy_until_it_is_merged(campaign, tmp_path, name):
    shutil.copy(tmp_path / "laptop.db", tmp_path / name)
    suggested_line = campaign("status").stderr.splitlines()[-1].partition(": ")[2]
    campaign(f"{suggested_line} --roll-missing")
    assert not campaign("status").stderr


def test_restore_suggests_merge_only_if_entries_were_dropped(campaign):
    assert "merge campaign.replaced-" in campaign("restore laptop.db").stdout
    assert "merge" not in campaign("restore laptop.db").stdout


def test_merge_takes_dice_that_its_conflict_asks_for(campaign):
    assert "--dice-for 4=FACES" in campaign("merge laptop.db", code=1).stderr
    result = json.loads(campaign("merge laptop.db --dice-for 4=Tor:3 --json").stdout)
    assert result["merged"] == [{"source_entry": 3, "entry": 4}]
    campaign("expect Tor hp=6")


def test_diff_with_prints_json(campaign):
    assert json.loads(campaign("diff --json --with=laptop.db").stdout)["gone"] == ["Tor"]
