"""The `demo` command."""

import json
from pathlib import Path

import pytest


def test_demo_writes_corrected_recap_to_temp_directory(shell, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    output = shell.run_in_subprocess("demo", env={"TMPDIR": str(temporary)})
    (page,) = temporary.glob("*/recap.html")
    assert "now: Mira rests badly" in output
    assert f"\n  {page}\n" in output
    assert "Mira rests badly" in page.read_text("utf-8")
    assert not list(shell.directory.iterdir())


@pytest.mark.parametrize("rules", ["sunder", "freeform", "cairn"])
def test_demo_runs_for_each_game(shell, rules):
    result = json.loads(shell("demo", rules, "-o", "tour.html", "--json"))
    assert result["correction"]["net"]["changes"]
    assert Path(result["recap"]).samefile(shell.directory / "tour.html")


def test_demo_refuses_to_overwrite_files(shell):
    for name in ("mine.html", "campaign.db"):
        (shell.directory / name).write_text("mine")
    assert "--overwrite" in shell("demo", "freeform", "-o", "mine.html", code=1)
    assert "your journal" in shell("demo", "-o", "campaign.db", "--overwrite", code=1)
    assert {file.read_text() for file in shell.directory.iterdir()} == {"mine"}
