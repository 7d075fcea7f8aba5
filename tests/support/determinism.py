"""Replaces the default dice and clock of journals in the test process, so that each run writes the same entries."""

from datetime import datetime, timedelta
from itertools import count
from random import Random, SystemRandom
from types import SimpleNamespace

from campaign_journal.journals import writer

START_TIME = datetime(2027, 1, 2, 12)


def replace_dice_and_clock(patch):
    """Use the `MonkeyPatch` `patch` to seed the dice, and to set a clock that advances one second for each write."""
    seconds = count()
    patch.setattr(SystemRandom, "randint", Random(0).randint)
    patch.setattr(writer, "datetime", SimpleNamespace(now=lambda: START_TIME + timedelta(seconds=next(seconds))))
