"""A journal that any release stored opens completely in this one."""

import json
import shutil

import pytest
from support.copies import get_sheets
from support.freeze import FROZEN_DIRECTORY, collect_journal_facts

from campaign_journal.journals import Journal, replay


@pytest.mark.parametrize(
    "facts_path", sorted(FROZEN_DIRECTORY.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_frozen_journal_opens_unchanged_and_accepts_writes(tmp_path, facts_path):
    expected = json.loads(facts_path.read_text())
    with Journal.open(shutil.copy(facts_path.with_suffix(".db"), tmp_path)) as journal:
        assert collect_journal_facts(journal) == expected
        journal.rebuild()
        assert collect_journal_facts(journal) == expected
        assert len(list(journal.audit("all"))) == expected["entries"]
        journal.write(journal.export("jsonl"), tmp_path / "export.jsonl")
        assert journal.run("note again", command_id="frozen").repeated
        assert journal.run("insert 2 -- note later").entry == expected["entries"] + 1
        assert journal.sheet() == expected["sheet"]
    with replay(tmp_path / "export.jsonl", tmp_path / "restored.db") as restored:
        assert collect_journal_facts(restored) == expected


@pytest.mark.parametrize("game_name", ["freeform", "cairn"])
def test_frozen_journal_script_export_and_merge_reach_same_sheets(tmp_path, game_name):
    source_path = shutil.copy(FROZEN_DIRECTORY / "format-2" / f"{game_name}.db", tmp_path)
    with Journal.open(source_path) as journal:
        journal.write(journal.export("script"), tmp_path / "export.journal")
        journal.fork(1, tmp_path / "fork.db")
        expected = get_sheets(journal)
    with replay(tmp_path / "export.journal", tmp_path / "replayed.db") as replayed:
        assert get_sheets(replayed) == expected
    with Journal.open(tmp_path / "fork.db") as fork:
        fork.run("note diverged")
        fork.merge(source_path)
        assert get_sheets(fork) == expected


def test_script_export_of_legacy_fraction_replays_to_same_value(tmp_path):
    with Journal.open(shutil.copy(FROZEN_DIRECTORY / "format-2" / "freeform.db", tmp_path)) as journal:
        journal.play("add Zed hp=9\nadjust Zed hp-1.5 --as-played")
        journal.run(f"insert {journal.head} --keep -- adjust Zed hp+1")  # The entry after it is no longer kept.
        journal.write(journal.export("script"), tmp_path / "export.journal")
        expected = journal.sheet("Zed")["characters"][0]["hp"]
    with replay(tmp_path / "export.journal", tmp_path / "replayed.db") as replayed:
        assert replayed.sheet("Zed")["characters"][0]["hp"] == expected == 9
