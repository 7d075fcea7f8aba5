"""A correction that reaches many blocks keeps the summaries that it does not change, and no others."""

import pytest

from campaign_journal.journals import Journal
from campaign_journal.journals.storage import stored_summaries

SCRIPT = "add Vex hp=30 dex=14\nadd Oda hp=20\n" + "".join(
    f'check Vex dex --for "lock {index}" --dice 9\ndamage Oda 1 --for "trap {index}"\nheal Oda 1\n'
    f'note --secret "[[Door {index}]] hides a lock."\ncheck Oda wis --dice 20\n'
    for index in range(62)
)


@pytest.fixture
def journal(address, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 2)  # So that three blocks make a long correction.
    with Journal.create(title="Test", rules="5e", **address) as journal:
        journal.play(SCRIPT)
        yield journal


def read_cached_views(journal):
    return [
        (views.stats(), [*views.search("lock")], views.topics(), [*views.why("Oda", "hp")["changes"]])
        for views in (journal, journal.players_view())
    ]


@pytest.mark.parametrize("line", ["amend 2 dex=18", "amend 3 hp=21", "amend 2 -- add Vexa hp=30", "undo 2 --cascade"])
def test_views_after_long_correction_equal_views_after_rebuild(journal, line):
    read_cached_views(journal)
    journal.run(line)
    journal.verify()
    views = read_cached_views(journal)
    journal.rebuild()
    assert views == read_cached_views(journal)


def test_statistics_and_topics_stay_cached_after_long_correction(journal, address):
    assert len(journal.run("amend 2 dex=18").to_json()["changed"]) == 63
    with Journal.open(**address) as reader:
        reader.store.execute(
            f"UPDATE {reader.store.table_prefix}_events SET state = ? WHERE originator_version IN (50, 150, 250)", [b""]
        )  # A reader that computed a summary of these blocks would fail.
        assert reader.stats()["rolls"] == reader.players_view().stats()["rolls"] == 124
        assert len(reader.topics()) == 62
