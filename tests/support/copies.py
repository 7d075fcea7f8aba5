"""Copies of one campaign, for the tests of `merge`."""

from contextlib import ExitStack
from random import Random

from campaign_journal.journals import Journal


class Copies(ExitStack):
    """Creates journal files in `directory`, and closes them on exit. Each has its own user and its own dice."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory

    def open_copy(self, name):
        journal = self.enter_context(Journal.open(self.directory / f"{name}.db", user=name, rng=Random(name)))
        journal.store.execute("PRAGMA synchronous=OFF")
        return journal

    def create_copies(self, script, names=("ann", "bob"), rules="freeform"):
        """Play `script`, which begins with `new`, and return one copy of the result for each of `names`."""
        with Journal.draft(None, rules, rng=Random(0)) as journal:
            journal.play(script)
            for name in names:
                journal.backup(self.directory / f"{name}.db")
        return [self.open_copy(name) for name in names]


def merge_from(journal, other, **options):
    return journal.merge(other.store.path, **options)


def get_sheets(journal):
    """Return the sheets of `journal` by name, without the order of the roster."""
    return {sheet["name"]: sheet for sheet in journal.sheet()["characters"]}
