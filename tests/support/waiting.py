"""Waiting for a condition. No test sleeps in the hope that something has happened, or asserts how long it took."""

import time

TIMEOUT = 90  # Seconds. It only ends a test that hangs, so it is far longer than any wait on a slow machine.


def wait_until(predicate):
    """Poll `predicate` until it returns a true value, and return that value. Fail after `TIMEOUT` seconds."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"The condition was not met in {TIMEOUT} seconds."
        time.sleep(0.01)
    return result
