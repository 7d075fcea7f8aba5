"""One read returns data of one journal, even if the journal is restored or replaced meanwhile."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest
from support.helpers import IS_POSIX

from campaign_journal.journals import Journal, StorageError, restore

LAZY_READS = {
    "script": lambda journal: journal.export("script"),
    "jsonl": lambda journal: journal.export("jsonl"),
    "csv": lambda journal: journal.export("csv"),
    "log": lambda journal: journal.log("all"),
    "players' log": lambda journal: journal.players_view().log("all"),
    "audit": lambda journal: journal.audit("all"),
    "search": lambda journal: journal.search("text"),
    "why": lambda journal: journal.why("Vex", "gold")["changes"],
}


@pytest.fixture(scope="module")
def backups(tmp_path_factory):
    """Two journals of one campaign that diverge after entry 2."""
    directory = tmp_path_factory.mktemp("backups")
    with Journal.create(directory / "first.db", "Test", "freeform") as journal:
        journal.run("add Vex gold=0")
        journal.backup(directory / "second.db")
    for name, count in (("first", 510), ("second", 120)):
        with Journal.open(directory / f"{name}.db") as journal:
            journal.play(f"adjust Vex gold+{count}\nnote {name} text\n" * count + "undo 5")
    return directory / "first.db", directory / "second.db"


@pytest.fixture
def path(backups, tmp_path):
    return shutil.copyfile(backups[0], tmp_path / "campaign.db")


def rename_over(source, target):
    os.replace(shutil.copyfile(source, target.with_name("download.db")), target)  # noqa: PTH105


def read_all(path, read):
    with Journal.open(path) as journal:
        return list(read(journal))


@pytest.mark.parametrize("read", LAZY_READS.values(), ids=LAZY_READS)
@pytest.mark.parametrize("replace", [restore, rename_over] if IS_POSIX else [restore])
def test_lazy_read_finishes_on_original_journal(path, backups, read, replace):
    with Journal.open(path) as journal:
        items = iter(read(journal))
        first_item = next(items)
        replace(backups[1], path)
        assert journal.run("note Not blocked").entry == 244
        assert [first_item, *items] == read_all(backups[0], read)


@pytest.mark.parametrize("name", ["script", "jsonl", "log", "audit"])
def test_lazy_read_of_overwritten_file_raises_instead_of_mixing(path, backups, name):
    with Journal.open(path) as journal:
        items = LAZY_READS[name](journal)
        next(items)
        shutil.copyfile(backups[1], path)
        with pytest.raises(StorageError, match="replaced while it was being read"):
            list(items)


def test_lazy_read_of_replaced_postgres_campaign_raises_instead_of_mixing(postgres):
    url = postgres.create_database()
    with Journal.create(url, "Test", "freeform", "fen") as journal:
        journal.play("note First\n" * 250)
    with Journal.open(url, "fen") as reader, Journal.open(url, "fen") as writer:
        lines = reader.export()
        next(lines)
        for table in ("events", "index", "snapshots"):
            postgres.execute_sql(f"DELETE FROM {writer.store.table_prefix}_{table} WHERE originator_version > 1", url)
        writer.play("note Second\n" * 250)
        with pytest.raises(StorageError, match="replaced while it was being read"):
            list(lines)


def test_reads_during_repeated_restores_each_match_one_journal(path, backups):
    reads = [
        LAZY_READS["script"],
        LAZY_READS["jsonl"],
        LAZY_READS["why"],
        lambda journal: journal.verify().items(),
        lambda journal: journal.sheet().items(),
        lambda journal: journal.stats().items(),
    ]
    cases = [(read, [read_all(backup, read) for backup in backups]) for read in reads]
    with ThreadPoolExecutor(1) as pool, Journal.open(path) as journal:
        restores = pool.submit(lambda: [restore(backup, path) for backup in islice(cycle(backups), 20)])
        is_last_round = False
        while not is_last_round:
            is_last_round = restores.done()
            for read, expected in cases:
                assert list(read(journal)) in expected
                assert read_all(path, read) in expected
        restores.result()
