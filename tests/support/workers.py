"""Functions that tests run in child processes, which must be able to import them."""

import itertools
import multiprocessing
import time

from support.helpers import IS_POSIX
from support.waiting import TIMEOUT

from campaign_journal.journals import Journal, Refusal, replay

# A forked process starts working at once, so a kill interrupts a write and not an import.
processes = multiprocessing.get_context("forkserver" if IS_POSIX else "spawn")
multiprocessing.set_forkserver_preload(["chardet", "support.old_formats", __name__])

SCRIPT = ["adjust Vex gold+1\n"] * 1500


def write_entries_forever(report, path):
    with Journal.open(path) as journal:
        while True:
            report(journal.run("adjust Vex gold+1").entry)


def write_corrections_forever(report, path):
    with Journal.open(path) as journal:
        while True:
            report(journal.run("insert 5 -- adjust Vex gold+1").entry)


def play_scripts_forever(report, path):
    with Journal.open(path) as journal:
        while True:
            report(journal.head)
            journal.play(SCRIPT)


def create_journals_forever(report, script):
    for number in itertools.count():
        report(number)
        replay(script, script.with_name(f"{number}.db")).close()


def merge_and_wait(report, path, other_path):
    with Journal.open(path) as journal:
        journal.progress = lambda done, total: report(done) if done == 1 else None
        journal.merge(other_path)
        report("merged")
        time.sleep(TIMEOUT)


def spend_all_gold(path, worker):
    """Give away gold until none is left, and return the entry numbers. Also send command ids that all workers share."""
    entries = []
    with Journal.open(path) as journal:
        for turn in itertools.count():
            if turn < 10:
                journal.run(f"note shared{turn}", command_id=f"shared-{turn}")
            try:
                entries.append(journal.run(f"give Vex Ash gold=1 --as w{worker}").entry)
            except Refusal:
                if turn >= 9:
                    break
    return entries
