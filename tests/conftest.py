import gc
import os
import sys
from contextlib import ExitStack
from random import Random
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from support.browser import chromium, firefox, open_page, webkit  # noqa: F401 (fixtures)
from support.determinism import replace_dice_and_clock
from support.helpers import Campaign
from support.postgres import postgres  # noqa: F401 (a fixture)
from support.shell import Shell

from campaign_journal.journals import Journal

# Without cached bytecode, each subprocess would compile the whole package.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(20_000)  # As the program does.

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Start each test, and the set-up of its fixtures of any scope, with the same dice and the same time."""
    with pytest.MonkeyPatch.context() as patch:
        replace_dice_and_clock(patch)
        return (yield)


@pytest.fixture
def game():
    """Return a function of `rules` and `script` that starts a `Campaign` in a temporary journal."""
    with ExitStack() as stack:

        def start_campaign(ruleset_name, script=""):
            journal = stack.enter_context(Journal.draft(None, ruleset_name, user="gm", rng=Random(1)))
            journal.play(f"new Test --rules {ruleset_name}\n{script}")
            return Campaign(journal)

        yield start_campaign


@pytest.fixture
def shell(tmp_path):
    """Return a `Shell` that runs the `campaign` command in an empty directory."""
    return Shell(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """Return the keyword arguments that locate a new journal, once for each database."""
    if request.param == "sqlite":
        return {"location": tmp_path / "campaign.db"}
    return {"location": request.getfixturevalue("postgres").url, "campaign": uuid4().hex}
