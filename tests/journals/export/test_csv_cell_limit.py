"""No cell of the CSV export is longer than Excel allows."""

import csv
import io

import pytest

from campaign_journal.domain.limits import MAX_TEXT_LENGTH
from campaign_journal.domain.verbs import Note


@pytest.mark.parametrize("unit", ["🎲", ";=", "a"])
def test_long_cell_continues_in_next_rows(game, unit):
    journal, text = game("freeform").journal, (unit * MAX_TEXT_LENGTH)[:MAX_TEXT_LENGTH]
    journal.record(Note(text=text))
    _, *rows = csv.DictReader(io.StringIO("".join(journal.export("csv"))))
    assert max(len(cell.encode("utf-16-le")) // 2 for row in rows for cell in row.values()) <= 32_767
    assert "".join(row["text"] for row in rows).replace("'", "") == text
