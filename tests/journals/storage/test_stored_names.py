"""The mapper writes attribute names to disk, so a renamed field would read as its default without an error."""

from support.stored_names import collect_stored_names, read_golden_names


def test_no_stored_name_or_default_has_changed():
    assert read_golden_names() - collect_stored_names() == set()


def test_every_stored_name_is_pinned():
    assert collect_stored_names() - read_golden_names() == set(), "Run: make reference"
