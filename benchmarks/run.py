"""The main benchmark of `make bench`, which compares the journal with the baseline.

It prints Markdown. The arguments are campaign sizes.
"""

import os
import platform
import statistics
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import baseline
from campaigns import generate_campaign_script
from measuring import (
    BARE_IMPORTS,
    CAMPAIGN,
    compile_source,
    format_duration,
    measure_command,
    print_table,
    time_call,
    time_command,
)

from campaign_journal.journals import Journal, replay

DURABLE_COMMANDS = 300
ONE_SHOT_ROUNDS = 11


def compare_with_baseline(directory, ruleset, size):
    """Return the event count, and each job's (journal, baseline) seconds: the best of up to 5 interleaved rounds."""
    source = directory / f"{ruleset}-{size}.journal"
    source.write_text("\n".join(generate_campaign_script(ruleset, size)) + "\n", encoding="utf-8")
    times = {"replay": [], "rebuild": []}
    for _ in range(max(1, min(5, 100_000 // size))):
        journal_path, baseline_path = source.with_suffix(".db"), source.with_suffix(".baseline")
        for path in (journal_path, baseline_path):
            path.unlink(missing_ok=True)
        replay_time = time_call(lambda: replay(source, journal_path).close())  # noqa: B023
        with Journal.open(journal_path) as journal:
            facts = [fact for slot in journal.walk_session()[1] for fact in baseline.serialize_events(slot.events)]
            rebuild_time = time_call(journal.rebuild)
        append_time, aggregate_id = _time_baseline_append(baseline_path, facts)
        event_count = len(facts)
        del facts
        with baseline.open_application(baseline.PlainApplication, baseline_path) as application:
            times["rebuild"].append((rebuild_time, time_call(lambda: application.repository.get(aggregate_id))))  # noqa: B023
        times["replay"].append((replay_time, append_time))
    best = {job: tuple(map(min, zip(*pairs, strict=True))) for job, pairs in times.items()}
    return event_count, best | {
        "durable command": _time_durable_commands(journal_path, baseline_path, aggregate_id, ruleset, size)
    }


def _time_baseline_append(path, facts):
    """Save `facts` in a new aggregate at `path`. Return the seconds taken and the aggregate's id."""
    start = time.perf_counter()
    with baseline.open_application(baseline.PlainApplication, path) as application:
        campaign = baseline.Campaign()
        campaign.record_facts(facts)
        application.save(campaign)
    return time.perf_counter() - start, campaign.id


def _time_durable_commands(path, baseline_path, aggregate_id, ruleset, size):
    """Return the mean (journal, baseline) seconds of the next commands, one transaction each, on a copy of `path`."""
    copy = path.with_suffix(".copy")
    with Journal.open(path) as journal:
        journal.backup(copy)
    lines = islice(generate_campaign_script(ruleset, size + DURABLE_COMMANDS), size, None)
    totals = [0.0, 0.0]
    with (
        Journal.open(copy) as journal,
        baseline.open_application(baseline.SnapshottingApplication, baseline_path) as application,
    ):
        application.snapshots.put([baseline.Campaign.Snapshot.take(application.repository.get(aggregate_id))])
        journal.sheet()
        for line in lines:
            start = time.perf_counter()
            receipt = journal.run(line)
            totals[0] += time.perf_counter() - start
            facts = baseline.serialize_events(receipt.events) or [("Undone", {})]
            start = time.perf_counter()
            campaign = application.repository.get(aggregate_id)
            campaign.record_facts(facts)
            application.save(campaign)
            totals[1] += time.perf_counter() - start
    copy.unlink()
    baseline_path.unlink()
    return tuple(total / DURABLE_COMMANDS for total in totals)


def report_single_commands(journals):
    """Print each command's median time on `journals`, relative to the bare imports. The runs are interleaved."""
    verbs = [
        *("adjust Mira gear+rope", "undo", "status", "sheet", "sheet --at {entry}", "log --session {session}"),
        *("audit --session {session}", "recap --session {session}", "recap --session {session} --format html"),
        *("diff {entry}", "expect Mira away=no"),
    ]
    midpoints = {}
    for key, path in journals.items():
        with Journal.open(path) as journal:
            midpoints[key] = {"entry": journal.head // 2, "session": (journal.status()["session"] + 1) // 2}
    import_times, times = [], {(verb, key): [] for verb in verbs for key in journals}
    for _ in range(ONE_SHOT_ROUNDS):
        for verb in verbs:
            import_times.append(time_command(*BARE_IMPORTS))
            for key, path in journals.items():
                times[verb, key].append(time_command(CAMPAIGN, "-j", path, *verb.format(**midpoints[key]).split()))
    import_time = statistics.median(import_times)
    rows = [
        [
            f"`{verb.format(entry='N', session='K')}`",
            *(f"{statistics.median(times[verb, key]) / import_time:.2f}" for key in journals),
        ]
        for verb in verbs
    ]
    print_table(
        f"One-shot commands, in multiples of the bare imports ({format_duration(import_time)})",
        ["Command", *journals],
        rows,
    )


def report_long_jobs(journals):
    """Print the time and peak memory of each command that processes all of a journal in `journals`."""
    verbs = [
        *("replay {script}", "export --format jsonl -o {export}", "replay {export}", "rebuild", "verify", "export"),
        *("export --format csv", "log --all", "audit --all", "why Mira gear", "stats", "backup {copy}"),
    ]

    def measure_cell(verb, path):
        files = {
            "script": path.with_suffix(".journal"),
            "export": path.with_suffix(".jsonl"),
            "copy": path.with_suffix(".copy"),
        }
        words = verb.format(**files).split()
        target = files["copy"] if words[0] == "replay" else path
        seconds, peak = measure_command(CAMPAIGN, "-j", target, *words)
        files["copy"].unlink(missing_ok=True)
        return f"{format_duration(seconds)}, {peak:.0f} MB"

    names = {"script": "SCRIPT", "export": "JSONL", "copy": "FILE"}
    rows = ([f"`{verb.format(**names)}`", *(measure_cell(verb, path) for path in journals.values())] for verb in verbs)
    print_table("Long jobs, as commands: time and peak memory", ["Command", *journals], rows)


def report_corrections(journals):
    """Print the time of an insert that changes a sheet permanently, so that every later entry is decided again."""

    def measure_cell(distance, path):
        with Journal.open(path) as journal:
            if distance >= journal.head:
                return ""
            anchor = next(journal.get_query_service().walk_from_entry(journal.head - distance)[1]).n
            return format_duration(
                time_call(lambda: journal.run(f"insert {anchor} -- adjust Mira gear+mark{distance}"))
            )

    rows = (
        [f"{distance:,}", *(measure_cell(distance, path) for path in journals.values())]
        for distance in (50, 500, 5000, 50_000)
    )
    print_table("A correction on an open journal", ["Entries back", *journals], rows)


def main(sizes):
    compile_source()
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}")
    with tempfile.TemporaryDirectory() as name:
        directory, cases = Path(name), [(ruleset, size) for ruleset in ("murdham", "sunder") for size in sizes]

        def generate_rows():
            for ruleset, size in cases:
                event_count, jobs = compare_with_baseline(directory, ruleset, size)
                cells = [
                    f"**{baseline_time / journal_time:.1f}×** ({format_duration(journal_time)} "
                    f"/ {format_duration(baseline_time)})"
                    for journal_time, baseline_time in jobs.values()
                ]
                yield [f"{ruleset} {size:,}", f"{event_count:,}", *cells]

        columns = ["Campaign", "Events", "`replay`", "`rebuild`", "Durable command"]
        print_table("Speed relative to the baseline (journal time / baseline time)", columns, generate_rows())
        journals = {f"{ruleset} {size:,}": directory / f"{ruleset}-{size}.db" for ruleset, size in cases}
        report_single_commands(journals)
        report_long_jobs(journals)
        report_corrections(journals)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 10_000, 100_000])
