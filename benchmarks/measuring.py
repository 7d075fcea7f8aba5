"""Shared benchmark helpers: timing a call or a command, and printing a Markdown table."""

import compileall
import gc
import subprocess
import sys
import time
from pathlib import Path

CAMPAIGN = str(Path(sys.executable).with_name("campaign"))
BARE_IMPORTS = [
    *(sys.executable, "-c"),
    "import click, eventsourcing.application, eventsourcing.sqlite, pydantic\nclass A(pydantic.BaseModel): a: int",
]
# A child's peak memory starts at its parent's, so the command is run from a small intermediate process.
_MEASUREMENT_SCRIPT = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def time_call(function, clock=time.perf_counter):
    """Return the seconds on `clock` that `function()` takes."""
    gc.collect()
    start = clock()
    function()
    return clock() - start


def measure_cpu_time(function):
    """Return the CPU seconds that `function()` takes."""
    return time_call(function, time.process_time)


def time_command(*command, clock=time.perf_counter):
    """Run `command` in a subprocess, and return the elapsed seconds on `clock`."""
    start = clock()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return clock() - start


def measure_command(*command):
    """Run `command` in a subprocess, and return its elapsed seconds and its peak memory in megabytes."""
    result = subprocess.run([sys.executable, "-c", _MEASUREMENT_SCRIPT, *command], capture_output=True, check=True)
    seconds, peak = map(float, result.stdout.split())
    return seconds, peak / 1024


def compile_source():
    """Compile the packages to bytecode, as pip does when it installs a wheel."""
    for package in ("cli", "domain", "journals", "projections"):
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)


def format_duration(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_table(title, columns, rows):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
