"""Behaviour of every store, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.helpers import get_gold

from campaign_journal.journals import Journal, Refusal, StorageError, Tampered
from campaign_journal.journals.storage.store import CURRENT_FORMAT

GOLD_SCRIPT = "add Vex gold=0\n" + "adjust Vex gold+1\n" * 248  # 250 entries, so two snapshots.


@pytest.fixture
def journal(address):
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.play(GOLD_SCRIPT)
        yield journal


def execute_raw_sql(journal, sql, *values):
    tables = {name: f"{journal.store.table_prefix}_{name}" for name in ("events", "index", "snapshots")}
    journal.store.execute(sql.format(**tables), values)


def get_cache_row(journal, stream, version):
    return journal.application.cache.get_row(stream, version)


def replace_in_stored_entry(journal, n, old, new):
    stored = journal.application.notification_log.select(n, 1)[0].state
    assert old in stored
    execute_raw_sql(journal, "UPDATE {events} SET state = ? WHERE originator_version = ?", stored.replace(old, new), n)


def test_second_reader_sees_written_entries(journal, address):
    journal.run("amend 3 -- adjust Vex gold+11")
    with Journal.open(**address) as reader:
        assert (get_gold(reader), get_gold(reader, at=200), get_gold(reader, at=200, as_recorded=True)) == (
            258,
            208,
            198,
        )
        journal.run("undo 251")
        assert get_gold(reader) == 248
        assert reader.verify() == journal.verify()


def test_create_refuses_existing_journal(journal, address):
    with pytest.raises(Refusal, match="already exists"):
        Journal.create(title="Other", rules="murdham", **address)
    assert journal.head == 250


def test_failed_creation_leaves_no_journal(address):
    with pytest.raises(Refusal), Journal.draft(rules="freeform", **address) as draft:
        draft.play("new Test --rules freeform\nadjust Nobody gold+1")
    with pytest.raises(StorageError, match=r"no journal|no campaign"):
        Journal.open(**address)


def test_failed_script_stores_nothing(journal):
    with pytest.raises(Refusal, match="line 1502"):
        journal.play("adjust Vex gold+1\n" * 1500 + "undo 3\nadjust Nobody gold+1")
    assert (journal.head, get_gold(journal), journal.verify()["entries"]) == (250, 248, 250)
    journal.play("adjust Vex gold+2\n" * 100)
    assert get_gold(journal, at=301) == 350


def test_retried_command_id_appends_once(journal, address):
    first = journal.run("adjust Vex gold+d100", command_id="msg-1")
    with Journal.open(**address) as other:
        other.run("note between")
        other.rebuild()
        retry = other.run("adjust Vex gold+d100", command_id="msg-1")
    assert (retry.entry, retry.events, retry.repeated, journal.head) == (first.entry, first.events, True, 252)


@pytest.mark.parametrize("shared", [True, False], ids=["one journal", "a journal each"])
def test_concurrent_threads_never_decide_on_stale_state(journal, address, shared):
    journal.run("add Ash")

    def spend_gold(_):
        with Journal.open(**address) as own_journal:
            try:
                return (journal if shared else own_journal).run("give Vex Ash gold=10").entry
            except Refusal:
                return None

    with ThreadPoolExecutor(8) as pool:
        assert sorted(filter(None, pool.map(spend_gold, range(32)))) == list(range(252, 276))
    assert (get_gold(journal), journal.verify()["drifted"]) == (8, [])


@pytest.mark.parametrize(
    "change", ["UPDATE {snapshots} SET state = 'junk'", "UPDATE {snapshots} SET topic = 'x'", "DELETE FROM {snapshots}"]
)
def test_missing_or_unreadable_snapshot_is_rebuilt(journal, address, change):
    valid_row = get_cache_row(journal, "block/2", 200)
    execute_raw_sql(journal, change)
    with Journal.open(**address) as reader:
        assert get_gold(reader) == 248
    assert valid_row is not None
    assert get_cache_row(journal, "block/2", 200) == valid_row


def test_altered_snapshot_fails_verify_until_rebuild(journal):
    altered_state = get_cache_row(journal, "block/1", 100).state.replace(b'"gold":98', b'"gold":99')
    execute_raw_sql(journal, "UPDATE {snapshots} SET state = ? WHERE originator_id = 'block/1'", altered_state)
    with pytest.raises(Tampered, match=r"Entry 100 has a snapshot.*rebuild"):
        journal.verify()
    assert journal.rebuild() == journal.verify()["entries"] == 250


def test_missing_index_row_fails_verify_until_rebuild(journal):
    journal.run("undo 3")
    execute_raw_sql(journal, "DELETE FROM {index} WHERE originator_version = 251")
    with pytest.raises(Tampered, match=r"Entry 251 is wrongly indexed.*rebuild"):
        journal.verify()
    journal.rebuild()
    assert (get_gold(journal), journal.verify()["entries"]) == (247, 251)


def swap_entries(journal, a, b):
    for old, new in ((a, 999), (b, a), (999, b)):
        execute_raw_sql(journal, "UPDATE {events} SET originator_version = ? WHERE originator_version = ?", new, old)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda journal: replace_in_stored_entry(journal, 120, b'"amount":1', b'"amount":9'), "edited"),
        (lambda journal: execute_raw_sql(journal, "DELETE FROM {events} WHERE originator_version = 120"), "removed"),
        (lambda journal: swap_entries(journal, 120, 130), "moved"),
    ],
    ids=["edited", "removed", "reordered"],
)
def test_verify_names_first_changed_entry(journal, change, cause):
    change(journal)
    with pytest.raises(Tampered, match=f"Entry 120 was .*{cause}") as caught:
        journal.verify()
    assert caught.value.entry == 120


@pytest.mark.parametrize("where", ["verb", "event"])
def test_stored_type_name_never_imports_code(journal, address, where, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit('it ran')")
    monkeypatch.syspath_prepend(tmp_path)
    if where == "verb":
        execute_raw_sql(journal, "UPDATE {events} SET topic = 'planted:Thing' WHERE originator_version = 240")
    else:
        replace_in_stored_entry(journal, 240, b"NumberAdjusted", b"planted:Thing")
    with Journal.open(**address) as reader, pytest.raises(StorageError, match=r"Entry 240 .*unknown.*upgrade"):
        reader.sheet()


def test_newer_format_entry_error_suggests_upgrade(journal, address):
    replace_in_stored_entry(journal, 1, b'"format":%d' % CURRENT_FORMAT, b'"format":99')
    with pytest.raises(StorageError, match=r"format 99.*Upgrade"):
        Journal.open(**address)


def test_out_of_range_entry_number_is_refused(journal):
    for options in ({"at": 999}, {"at": 999, "as_recorded": True}, {"at": 0}):
        with pytest.raises(Refusal, match="no entry"):
            get_gold(journal, **options)


def test_eventsourcing_environment_variables_are_ignored(address, monkeypatch):
    for prefix in ("", "CAMPAIGN_", "JOURNAL_", "APPLICATION_"):
        monkeypatch.setenv(f"{prefix}PERSISTENCE_MODULE", "eventsourcing.popo")
        monkeypatch.setenv(f"{prefix}SQLITE_DBNAME", ":memory:")
        monkeypatch.setenv(f"{prefix}COMPRESSOR_TOPIC", "zlib")
    with Journal.create(title="Test", rules="freeform", **address) as journal:
        journal.run("add Vex gold=3")
    monkeypatch.undo()
    with Journal.open(**address) as journal:
        assert get_gold(journal) == 3
