"""The `campaign` command-line program."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    """Run the program with `sys.argv`, and exit with its exit code."""
    exit_code: int | None = None

    @atexit.register  # The first function to be registered is the last to run, after other threads have ended.
    def exit_without_teardown() -> None:
        """End the process before the interpreter frees each of its objects."""
        if exit_code is None:  # An exception is ending the program.
            return
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(exit_code)

    # The search for plugins reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.disable()  # Imports allocate many objects and no garbage.
    try:
        from .app import run_program

        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
        exit_code = run_program(sys.argv[1:])
    except KeyboardInterrupt:
        exit_code = 130
    sys.exit(exit_code)
