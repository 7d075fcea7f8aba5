"""The callback through which a long job reports its progress."""

from collections.abc import Callable

ProgressCallback = Callable[[int, int | None], None]
"""Called with the amount of work done and the total amount, which is None if unknown."""


def ignore_progress(done: int, total: int | None) -> None:
    """Do nothing. This is the default `ProgressCallback`."""
