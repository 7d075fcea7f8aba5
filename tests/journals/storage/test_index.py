"""Lookups in the index, on both databases."""

import pytest

from campaign_journal.journals import Journal

REVEALED_ENTRIES = (2, 10, 100, 199, 999, 1000, 1001, 1099)
LAST_SECRET_ENTRY = 1100


@pytest.fixture
def path(tmp_path):
    """Return the path of a journal of secret notes, each of which has its entry number as its text."""
    lines = [f"note --secret Entry {n}." for n in range(2, LAST_SECRET_ENTRY + 1)]
    with Journal.create(path := tmp_path / "journal.db", "Test", "freeform") as journal:
        journal.play("\n".join([*lines, *(f"reveal {n}" for n in REVEALED_ENTRIES)]))
    return path


def test_reveal_lookup_matches_only_its_entry_number(location):
    with Journal.open(*location) as journal:
        texts = [line["text"] for entry in journal.players_view().log("all") for line in entry["lines"]]
    assert [text for text in texts if "Entry" in text] == [f"Entry {n}." for n in REVEALED_ENTRIES]
