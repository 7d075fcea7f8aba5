"""Processes that are killed or that write concurrently. For a full-size run, set KILLS=1000 and pass `-s`."""

import os
import shutil
import time
from collections import Counter
from random import Random

import pytest
from support.helpers import get_gold
from support.waiting import TIMEOUT
from support.workers import (
    SCRIPT,
    create_journals_forever,
    merge_and_wait,
    play_scripts_forever,
    processes,
    spend_all_gold,
    write_corrections_forever,
    write_entries_forever,
)

from campaign_journal.journals import Journal, replay

KILL_COUNT = int(os.environ.get("KILLS", 24))


@pytest.fixture
def path(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        journal.play("add Vex gold=0\nadd Ash\n" + "adjust Vex gold+1\n" * 120)
    return tmp_path / "campaign.db"


def run_and_kill(worker_function, *args, delay):
    """Run `worker_function` in a process, kill it `delay` seconds after its first report, and return all reports."""
    reports, sender = processes.Pipe(duplex=False)
    process = processes.Process(target=worker_function, args=(sender.send, *args))
    process.start()
    sender.close()
    reported = [reports.recv()]
    time.sleep(delay)
    assert process.is_alive()
    process.kill()
    process.join()
    try:
        while True:
            reported.append(reports.recv())
    except EOFError, BrokenPipeError:
        return reported


@pytest.mark.parametrize(
    ("worker_function", "step"),
    [(write_entries_forever, 1), (write_corrections_forever, 1), (play_scripts_forever, len(SCRIPT))],
)
def test_killed_writer_loses_no_acknowledged_entry(path, worker_function, step):
    rng, acknowledged = Random(1), 0
    for round in range(KILL_COUNT // 4):
        if not round % 6:  # Six kills in a row hit each copy, which keeps `verify` quick.
            copy = shutil.copy(path, path.with_name(f"{round}.db"))
        reported = run_and_kill(worker_function, copy, delay=rng.uniform(0, 0.15))
        acknowledged += (reported[-1] - reported[0]) or 1
        with Journal.open(copy) as journal:
            head = journal.verify()["entries"]
            assert head in (reported[-1], reported[-1] + step)
            assert get_gold(journal) == head - 3
    print(f"\n{worker_function.__name__}: {KILL_COUNT // 4} kills, {acknowledged} entries acknowledged")


def test_killed_replay_leaves_complete_journal_or_none(tmp_path):
    rng = Random(1)
    for round in range(KILL_COUNT // 4):
        script = tmp_path / str(round) / "long.journal"
        script.parent.mkdir()
        script.write_text("".join(["new Test --rules freeform\nadd Vex gold=0\n", *SCRIPT]))
        last = run_and_kill(create_journals_forever, script, delay=rng.uniform(0, 0.25))[-1]
        if not script.with_name(f"{last}.db").exists():
            replay(script, script.with_name(f"{last}.db")).close()
            assert not list(script.parent.glob(".*"))
        for number in range(last + 1):
            with Journal.open(script.with_name(f"{number}.db")) as journal:
                assert (journal.verify()["entries"], get_gold(journal)) == (1502, 1500)


def test_killed_merge_stores_all_entries_or_none(path):
    other = shutil.copy(path, path.with_name("other.db"))
    with Journal.open(path) as journal, Journal.open(other) as other_journal:
        journal.run("note Only here")
        other_journal.play(["amend 4 gold+2\n", *SCRIPT])
    other_bytes, rng, outcomes = other.read_bytes(), Random(1), Counter()
    for round in range(KILL_COUNT // 6):
        copy = shutil.copy(path, path.with_name(f"{round}.db"))
        reported = run_and_kill(merge_and_wait, copy, other, delay=rng.uniform(0, 0.6) if round else 0)
        with Journal.open(copy) as journal:
            outcome = journal.verify()["entries"], get_gold(journal)
            assert outcome == (1625, 1621) or (outcome == (124, 120) and "merged" not in reported)
            outcomes[outcome] += 1
            journal.merge(other)
            assert (journal.head, get_gold(journal)) == (1625, 1621)
    assert other.read_bytes() == other_bytes
    print(f"\nKilled merges: {dict(outcomes)}")


def test_concurrent_processes_store_each_accepted_command_once(path):
    coins = max(120, KILL_COUNT * 8)
    with Journal.open(path) as journal:
        start = journal.run(f"adjust Vex gold={coins}").entry
    with processes.Pool(8) as pool:
        accepted = pool.starmap_async(spend_all_gold, [(path, worker) for worker in range(8)]).get(timeout=10 * TIMEOUT)
    with Journal.open(path) as journal:
        records = list(journal.audit_range(start + 1, journal.head))
        assert {record["entry"]: record["by"] for record in records if record["line"].startswith("give")} == {
            entry: f"w{worker}" for worker, entries in enumerate(accepted) for entry in entries
        }
        assert Counter(record["line"] for record in records) == {
            "give Vex Ash gold=1": coins,
            **{f"note shared{turn}": 1 for turn in range(10)},
        }
        assert (get_gold(journal), journal.verify()["drifted"]) == (0, [])
    print(f"\n8 writers: {[*map(len, accepted)]} commands accepted")
