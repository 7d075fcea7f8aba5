"""`status` reports a newer built-in game, and `adopt` moves to it with every sheet intact."""

import shutil

import pytest
from support.freeze import FROZEN_DIRECTORY

from campaign_journal.domain.verbs import Adopt
from campaign_journal.journals import Journal
from campaign_journal.journals.rule_files import list_shipped_games, read_shipped_file
from campaign_journal.journals.rule_updates import parse_revision

EXTENSION = 'name = "ours"\nextends = "cairn"\nfields.renown = {}\nprocedures.boast.steps = [{ adjust = "renown+1" }]'


def open_copy(path, directory):
    return Journal.open(shutil.copy(path, directory))


def get_rules_text(journal):
    return "".join(journal.export("rules"))


@pytest.mark.parametrize("name", list_shipped_games())
def test_adopting_newer_game_keeps_sheets(tmp_path, name):
    with open_copy(FROZEN_DIRECTORY / "format-2" / f"{name}.db", tmp_path) as journal:
        assert journal.status()["lines"][-1].endswith(f": adopt {name}")
        before = journal.sheet()
        journal.run(f"adopt {name}")
        after = journal.sheet()
        assert "rules_update" not in journal.status()
        assert before["clock"].items() <= after["clock"].items()
        for old_sheet, new_sheet in zip(before["characters"], after["characters"], strict=True):
            # Cairn's rule for a full inventory is new in this revision.
            is_full = name == "cairn" and new_sheet["slots"] >= 10 and not new_sheet.get("dead")
            assert {key: new_sheet.get(key) for key in old_sheet} == old_sheet | ({"hp": 0} if is_full else {})
        journal.run("undo")
        assert journal.status()["rules_update"]["game"] == name


def test_adopting_newer_game_keeps_extension(tmp_path):
    with open_copy(FROZEN_DIRECTORY / "format-2" / "cairn.db", tmp_path) as journal:
        journal.record(Adopt(text=(get_rules_text(journal), EXTENSION), force=True, why="test"))
        journal.play("add Zed str=9 dex=9 wil=9 hp=3 gear=bow\nboast")
        assert "your additions: adopt cairn" in journal.status()["lines"][-1]
        journal.play("adopt cairn\nboast\nexpect Zed renown=2 slots=2")
        assert "rules_update" not in journal.status()


def test_players_status_omits_update(tmp_path):
    with open_copy(FROZEN_DIRECTORY / "format-2" / "cairn.db", tmp_path) as journal:
        assert "adopt" not in str(journal.seat(journal.status()["present"][0]).status())


@pytest.mark.parametrize("name", [*list_shipped_games(), "freeform"])
def test_new_campaign_has_no_update(game, name):
    assert "rules_update" not in game(name, "").journal.status()


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FROZEN_DIRECTORY.glob("*/*.db")) if path.stem in list_shipped_games()],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_game_changed_since_release_has_higher_revision(tmp_path, path):
    with open_copy(path, tmp_path) as journal:
        released, shipped = get_rules_text(journal), read_shipped_file(path.stem)
    assert released == shipped or parse_revision(shipped) > parse_revision(released)
