"""The realistic campaign of the benchmarks plays under today's rules, and has the shape that the docs describe."""

import runpy

from support.helpers import ROOT

from campaign_journal.journals import Journal


def test_realistic_campaign_has_documented_shape(tmp_path):
    module = runpy.run_path(ROOT / "benchmarks" / "realistic_campaign.py")
    path = module["create_realistic_journal"](tmp_path, 12)
    lines = path.with_suffix(".journal").read_text(encoding="utf-8").splitlines()
    prose_count = sum(line.startswith(("note", "topic", "quest")) for line in lines)
    assert (round(prose_count / len(lines), 2), len({*lines}) > 0.9 * len(lines)) == (0.25, True)
    with Journal.open(path) as journal:
        assert (journal.head, journal.status()["session"], len(journal.topics())) == (1209, 12, 36)
