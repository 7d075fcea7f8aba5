"""Quotes and backslashes in free text and in paths."""

import pytest

from campaign_journal.journals.parsing.tokenizer import split_words, to_path_text


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ('He said "run, now" and left', None),
        ("“Run,” he said, “now”", None),
        ('"Run" "now"', None),
        ('Mira:"Run"', None),
        ('"He said run"', "He said run"),
        (r'"He said \"run\""', 'He said "run"'),
        (r"He is 6\" tall", 'He is 6" tall'),
    ],
)
def test_free_text_drops_only_enclosing_quotes(game, typed, kept):
    journal = game("freeform", "note x").journal
    assert journal.run(f"note {typed} --secret").events[0].text == (kept or typed)
    journal.run(f"amend 2 -- note {typed}")
    assert [*journal.log()][1]["lines"][0]["text"] == (kept or typed)


@pytest.mark.parametrize("path", [r"C:\Users\nell\out.csv", r"\\nas\games\new.db"])
def test_windows_path_keeps_backslashes(path):
    assert [to_path_text(word) for word in split_words(f'"{path}" {path}')] == [path, path]
