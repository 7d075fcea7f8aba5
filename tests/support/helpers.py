"""Shared test helpers: paths, skip markers, and a wrapper that runs commands in a journal."""

import os
import re
from importlib.resources import files
from pathlib import Path

import pytest

from campaign_journal.journals import JournalError
from campaign_journal.journals.parsing.tokenizer import join_words
from campaign_journal.projections.views.statistics import StatisticsAccumulator

ROOT = Path(__file__).parents[2]
RULESETS = ("murdham", "sunder", "freeform")
SHARED_DIRECTORY = ROOT.parent / "shared"
IS_POSIX = os.name == "posix"
requires_permission_bits = pytest.mark.skipif(not IS_POSIX, reason="Windows has no permission bits")
requires_symlinks = pytest.mark.skipif(not IS_POSIX, reason="a link takes special rights on Windows")
requires_signals = pytest.mark.skipif(not IS_POSIX, reason="Windows cannot send a signal to one process")
requires_moving_open_files = pytest.mark.skipif(not IS_POSIX, reason="Windows does not let an open file be moved")
requires_shared_directory = pytest.mark.skipif(
    not SHARED_DIRECTORY.is_dir(), reason="there is no ../shared beside this checkout"
)


def import_leveldb_or_skip():
    return pytest.importorskip("rocksdict", reason="the leveldb extra is not installed")


def build_rlimit_options(**limits):
    """Return `subprocess` options that apply `limits`, such as `FSIZE=1000`. On Windows they are empty."""
    if not IS_POSIX:
        return {}
    import resource

    def set_limits():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return {"preexec_fn": set_limits}


def read_example_script(ruleset):
    return (files("campaign_journal.journals") / "examples" / f"{ruleset}.journal").read_text("utf-8")


def build_adopt_line(text):
    """Return the command line that adopts the rule file `text`."""
    return join_words(["adopt", "--text", text])


def get_gold(journal, **options):
    """Return the gold of the character Vex. `options` are passed to `Journal.sheet`."""
    return Campaign(journal).sheet("Vex", **options)["gold"]


def compute_uncached_stats(views):
    """Return the statistics of `views`, computed from every slot without cached summaries."""
    tally = StatisticsAccumulator(views.wording)
    for slot in views.walk_session()[1]:
        tally.add_slot(slot)
    return tally.build_view(views.load_history().state)


class Campaign:
    """Wraps a journal with shortcuts for tests."""

    def __init__(self, journal):
        self.journal = journal

    def play(self, script):
        """Run `script` and return self. An `expect` line that is false fails the test."""
        self.journal.play(script)
        return self

    def run_and_render(self, line):
        """Run `line`, and return the text of its receipt."""
        return str(self.journal.run(line))

    def assert_refused(self, line, *fragments, code=1):
        """Assert that `line` fails with exit `code` and all `fragments` in its message, and changes nothing."""
        before = (self.journal.head, self.journal.sheet())
        with pytest.raises(JournalError) as caught:
            self.journal.run(line)
        assert caught.value.exit_code == code, caught.value
        for fragment in fragments:
            assert fragment in str(caught.value)
        assert (self.journal.head, self.journal.sheet()) == before
        return self

    def sheet(self, name, **options):
        """Return the sheet of the character `name`. `options` are passed to `Journal.sheet`."""
        return self.journal.sheet(name, **options)["characters"][0]


def remove_brief(text):
    """Return the plain-text recap `text` without its "In brief" sections."""
    return re.sub(r"In brief\n-*\n*.+\n\n", "", text)
