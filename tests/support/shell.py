"""Runs the `campaign` command, in this process or in a subprocess."""

import io
import os
import shlex
import subprocess
import sys
from contextlib import chdir
from unittest.mock import patch

from support.waiting import TIMEOUT

from campaign_journal.cli.app import run_program

CAMPAIGN_COMMAND = [sys.executable, "-m", "campaign_journal.cli"]


def _get_checked_output(result, code):
    """Assert that `result` has exit `code`. Return its standard error if `code` is nonzero, else its output."""
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == code, result.stderr or result.stdout
    return result.stderr if code else result.stdout


class Shell:
    """Runs the `campaign` command in `directory`, with the environment `env`.

    A subprocess takes half a second to start, so use one only for what belongs to a process: its limits, signals,
    file descriptors, locks or imports. `last_result` is the `CompletedProcess` of the last call.
    """

    def __init__(self, directory):
        self.directory = directory
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("CAMPAIGN_")}
        self.last_result = None

    def __call__(self, *args, code=0, input="", env=None):
        """Run `args` in this process, and assert exit `code`. Return standard error if it is nonzero, else output."""
        stdin, stdout, stderr = (io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (input.encode(), b"", b""))
        with (
            chdir(self.directory),
            patch.dict(os.environ, self.env | (env or {}), clear=True),
            patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
        ):
            exit_code = run_program([*map(str, args)])
        outputs = (stream.detach().getvalue().decode() for stream in (stdout, stderr))
        self.last_result = subprocess.CompletedProcess(args, exit_code, *outputs)
        return _get_checked_output(self.last_result, code)

    def run_line(self, line, code=0, input=""):
        """Call this shell with the words of `line`."""
        return self(*shlex.split(line), code=code, input=input)

    def play(self, script):
        return self("replay", "-", input=script)

    def run_in_subprocess(self, *args, code=0, input="", env=None, **options):
        """Like calling this shell, but in a subprocess that is started with the `Popen` `options`."""
        with self.start_process(*args, env=env, encoding="utf-8", **options) as process:
            try:
                outputs = process.communicate(input, TIMEOUT)
            finally:
                process.kill()
        self.last_result = subprocess.CompletedProcess(args, process.returncode, *outputs)
        return _get_checked_output(self.last_result, code)

    def start_process(self, *args, env=None, command=CAMPAIGN_COMMAND, **options):
        """Start `command` with `args` and the `Popen` `options`. By default, its standard streams are pipes."""
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        return subprocess.Popen([*command, *map(str, args)], cwd=self.directory, env=self.env | (env or {}), **options)
