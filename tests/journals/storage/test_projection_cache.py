"""The cached summaries behind `why` and `stats` always agree with the history, and avoid decoding it."""

import copy
import importlib

import pytest
from support.helpers import compute_uncached_stats

from campaign_journal.journals import Journal, Tampered
from campaign_journal.journals.storage import projection_cache, stored_summaries
from campaign_journal.journals.storage.mapper import EntryMapper
from campaign_journal.projections.games import freeform
from campaign_journal.projections.views.field_history import format_field_history, iter_field_history

FILLER = "roll d6 --by Vex\n" * 100


@pytest.fixture
def journal(address):
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play(f"add Vex gold=0 hp=5\nroll d20 --secret\n{FILLER}adjust Vex gold+3\n{FILLER * 3}")
        yield journal


@pytest.fixture
def decoded_entries(monkeypatch):
    """Return a list that receives an entry's number each time that one of its slots is decoded."""
    numbers = []

    def record_calls(method):
        monkeypatch.setattr(
            EntryMapper, method.__name__, lambda self, n, *args: numbers.append(n) or method(self, n, *args)
        )

    record_calls(EntryMapper.decode_played_entry)
    record_calls(EntryMapper.decode_events)
    record_calls(EntryMapper.decode_revision)
    return numbers


def assert_cache_matches_history(views):
    assert views.stats() == compute_uncached_stats(views)
    for name in ("gold", "hp"):
        field = views.ruleset.get_field(views.load_history().state, name)
        assert [*views.why("Vex", name)["changes"]] == [
            *iter_field_history(views.game, *views.walk_session(), 2, field)
        ]


def test_summaries_follow_corrections_and_reveals_in_old_blocks(journal, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 1)
    lines = [
        *("reveal 3", "undo", "redo", "amend 50 --dice 6", "undo 104", "insert 250 -- adjust Vex hp+2 hp-2"),
        *("insert 150 -- roll d12 --secret", "reveal 411"),
    ]
    for line in lines:
        journal.run(line)
        assert_cache_matches_history(journal)
        assert_cache_matches_history(journal.players_view())
    assert journal.verify()["drifted"] == []
    assert [*journal.players_view().stats()["dice"]] == ["d6", "d12", "d20"]
    journal.run("amend 412 -- note No longer")
    assert [*journal.players_view().stats()["dice"]] == ["d6", "d20"]


@pytest.mark.parametrize("last", ["note Nothing", "insert 4 -- adjust Vex hp+1", "reveal 3"])
def test_read_decodes_only_needed_blocks(journal, address, decoded_entries, last):
    journal.run(last)
    with Journal.open(**address) as reader:
        decoded_entries.clear()
        assert reader.stats()["rolls"] >= reader.players_view().stats()["rolls"] >= 400
        assert min(decoded_entries) > 400
        assert len([*reader.why("Vex", "gold")["changes"]]) == 2
        assert not {*decoded_entries} & {*range(201, 401)}


def test_rebuild_applies_inserted_slots_in_history_order(address):
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play(f"track mood --text\nadd Vex\nadjust Vex mood=a\n{FILLER * 2}")
        journal.play("later: insert 5 -- adjust Vex mood=b\ninsert later -- adjust Vex mood=c")
        journal.rebuild()
        assert journal.load_history().state.find_character("Vex")["mood"] == "b"


def test_summary_is_computed_once_after_rebuild(journal, address, decoded_entries, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 1)
    expected_stats = journal.stats()
    journal.rebuild()
    assert journal.application.cache.list_streams("tally") == []
    assert journal.stats() == expected_stats
    with Journal.open(**address) as reader:
        decoded_entries.clear()
        assert reader.stats() == expected_stats
        assert min(decoded_entries) > 400


def test_read_after_large_correction_decodes_one_block(address, decoded_entries):
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play("add Vex hp=0 max_hp=1\n" + "adjust Vex hp+2\nadjust Vex hp=0\n" * 205)
        assert len(journal.run("insert 3 -- adjust Vex max_hp=2").to_json()["changed"]) > 400
    with Journal.open(**address) as reader:
        decoded_entries.clear()
        assert reader.sheet()["characters"][0]["max_hp"] == 2
        assert 0 < len(decoded_entries) < 30


def test_altered_summary_fails_verify_and_is_ignored_by_readers(journal):
    table = f"{journal.store.table_prefix}_snapshots"
    journal.store.execute(f"UPDATE {table} SET state = ? WHERE originator_id = 'tally/players'", [b"{}"])
    with pytest.raises(Tampered, match=r"Entry 100 has a snapshot.*rebuild"):
        journal.verify()
    assert_cache_matches_history(journal.players_view())


def test_why_caches_summaries_only_for_long_histories(journal, address, decoded_entries, monkeypatch):
    def list_cached_streams():
        return journal.application.cache.list_streams("steps")

    journal.play("adjust Vex gear+torch:2 --why Hush\n" * 100)
    assert_cache_matches_history(journal)
    assert list_cached_streams() == []
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 1)
    descriptions = [[*format_field_history(views.why("Vex", "gear"))] for views in (journal, journal.players_view())]
    assert "+torch ×2" in descriptions[0][-9] and "Hush" in descriptions[0][-9] and "Hush" not in str(descriptions[1])
    with Journal.open(**address) as reader:
        decoded_entries.clear()
        assert [
            [*format_field_history(views.why("Vex", "gear"))] for views in (reader, reader.players_view())
        ] == descriptions
        assert min(decoded_entries) > 500
    journal.verify()
    journal.store.execute(
        f"UPDATE {journal.store.table_prefix}_snapshots SET state = ? WHERE originator_id = ?",
        [b"[]", list_cached_streams()[0]],
    )
    with pytest.raises(Tampered, match="snapshot"):
        journal.verify()


def test_cache_of_other_code_version_is_recomputed_without_error(journal, address, decoded_entries):
    # A row's topic starts with the code version. The data differs too, as another release's may.
    journal.store.execute(
        f"UPDATE {journal.store.table_prefix}_snapshots SET topic = 'other' || topic, state = ?", [b"{}"]
    )
    with Journal.open(**address) as reader:
        reader.verify()
        decoded_entries.clear()
        reader.status()
        assert len(decoded_entries) == reader.head
        assert_cache_matches_history(reader)


@pytest.mark.parametrize("edited_file", ["__init__.py", "tables/weather.py"])
def test_code_version_changes_with_any_file_of_game_package(tmp_path, monkeypatch, edited_file):
    def compute_version(package_name, edit=""):
        (package := tmp_path / package_name).joinpath("tables").mkdir(parents=True)
        sources = {"__init__.py": "", "tables/weather.py": "", "game.py": "class Mixin: pass\n"}
        for name, source in (sources | {edited_file: edit}).items():
            (package / name).write_text(source, encoding="utf-8")
        monkeypatch.syspath_prepend(tmp_path)
        mixin = importlib.import_module(f"{package_name}.game").Mixin
        game = copy.copy(freeform.GAME)
        object.__setattr__(game, "ruleset", type("Rules", (mixin, type(game.ruleset)), {"__module__": "builtins"})())
        return projection_cache.compute_code_version(game)

    prefix = f"game_{len(edited_file)}"
    assert compute_version(f"{prefix}_a") == compute_version(f"{prefix}_b") != compute_version(f"{prefix}_c", "X = 2\n")
