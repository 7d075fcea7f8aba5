"""Statistics and recaps of imported logs, including the real samples."""

import json

import pytest
from support.helpers import SHARED_DIRECTORY, import_leveldb_or_skip, requires_shared_directory

from campaign_journal.journals import Journal
from campaign_journal.journals.importers import import_log
from campaign_journal.projections.views.statistics import format_statistics

LOGS = SHARED_DIRECTORY / "logs"
EXPECTED = json.loads((LOGS / "expected.json").read_text("utf-8")) if LOGS.is_dir() else {}


@requires_shared_directory
@pytest.mark.parametrize(("name", "expected"), EXPECTED.items())
def test_real_log_has_expected_counts(shell, tmp_path, name, expected):
    if any((LOGS / name).rglob("CURRENT")):
        import_leveldb_or_skip()
    summary = import_log(LOGS / name, tmp_path / "campaign.db")
    stats = json.loads(shell("stats", "--json"))
    d20 = stats["dice"].get("d20", {"count": 0, "sum": 0})
    actual = summary | stats | {"d20_count": d20["count"], "d20_sum": d20["sum"]}
    assert {key: actual[key] for key in expected} == expected
    assert not summary["skipped"]
    assert summary["added"]["secrets"] >= expected.get("private", 0)
    assert import_log(LOGS / name, tmp_path / "campaign.db")["already_imported"] == summary["messages"]


@requires_shared_directory
@pytest.mark.parametrize("name", EXPECTED)
def test_real_log_recap_has_no_secrets(tmp_path, name):
    if any((LOGS / name).rglob("CURRENT")):
        import_leveldb_or_skip()
    import_log(LOGS / name, tmp_path / "campaign.db")
    with Journal.open(tmp_path / "campaign.db") as journal:
        for format in ("md", "html", "discord", "text"):
            assert "HIDDEN" not in "".join(journal.recap("all", format))


def render_stats_lines(game, *rolls):
    journal = game("freeform", "\n".join(f"logged-roll --speaker {arguments}" for arguments in rolls)).journal
    return [" ".join(line.split()) for line in format_statistics(journal.stats())]


def test_stats_group_speakers_case_insensitively(game):
    lines = render_stats_lines(
        game, "Vex --faces d20:20,d6:1", "VEX --faces d20:20,d20:1", "Tor --faces d6:6,d6:6,d6:6"
    )
    table = lines[lines.index("Who rolled") + 1 :]
    assert table[:3] == [
        "name rolls d20s average against 10.5 natural 20s natural 1s",
        "Vex 2 3 13.67 +3.17 2 1",
        "Tor 1 0 - - 0 0",
    ]
    assert lines[-2:] == ["19 0", f"20 2 {'█' * 30}"]


def test_stats_without_d20_use_main_die(game):
    lines = render_stats_lines(game, "Vex --faces d100:10,d100:11,d100:100,d6:2")
    assert "name rolls d100s average against 50.5" in lines
    assert [line.rstrip("█ ") for line in lines[-10:]][:3] == ["1–10 1", "11–20 1", "21–30 0"]


def test_unknown_die_has_no_expected_average(game):
    lines = render_stats_lines(game, "Vex --faces d?:18", "Vex --faces d?:20")
    assert {"d? 2 19.00 -", "Vex 2 2 19.00 1 0", "19 0"} <= set(lines)


@pytest.mark.parametrize(("speaker", "whole"), [("--speaker Vex", False), ("", True)])
def test_recap_samples_speakerless_secrets_only_in_imported_chat(game, speaker, whole):
    lines = [f'roll d6 {speaker} --dice 3\nnote "Turn {n}" --secret' for n in range(30)]
    recap = game("freeform", "\n".join(lines)).journal.recap(format="text", gm=True)[0]
    assert (recap.count("Turn ") == 30) == whole


def test_recap_truncates_long_roll_purpose(game):
    rolls = [f'roll d20 --speaker Vex --for "{"rule " * 100}" --dice 20'] * 20
    recap = game("freeform", "\n".join(rolls)).journal.recap(format="text")[0]
    assert "rule…" in recap and "rule " * 30 not in recap
