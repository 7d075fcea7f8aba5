"""Prints text and JSON. Text is wrapped and styled on a terminal, and plain elsewhere."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import click

from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.projections.text.escaping import CONTROL_CHARACTER_PATTERN, escape_control_characters

if TYPE_CHECKING:
    import rich.progress

# Matches the indent and any entry number or row label. Continuation lines are indented by its length.
_HANGING_INDENT = compile_lazily(r" *(?:\[\d+\] +(?:[+-]\d+ = \d+ +)?|(?:was|now): |│ |\S.{0,11}?  +)?")
_ENTRY_NUMBER = compile_lazily(r"^( *)(\[\d+\])")


def get_terminal_width() -> int | None:
    """Return the column count of standard output, or None if it is not a terminal.

    This does not use `isatty`, which is true for the NUL device on Windows.
    """
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80
    except OSError, ValueError:
        return None


def is_interactive() -> bool:
    """Return whether both standard input and standard output are terminals."""
    return sys.stdin.isatty() and get_terminal_width() is not None


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines` with control characters escaped. On a terminal, wrap them and, unless disabled, style them."""
    if not (width := get_terminal_width()):
        sys.stdout.writelines(f"{escape_control_characters(line)}\n" for line in lines)
        return
    for line in lines:
        progress_bar.stop()
        text = _wrap_line(escape_control_characters(line), width)
        click.echo(text if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else _style_line(text))


def _wrap_line(line: str, width: int) -> str:
    """Wrap `line` to `width` columns, indenting continuation lines past its entry number or label."""
    if len(line) <= width:
        return line
    import textwrap  # Kept out of start-up: only long lines on a terminal need it.

    indent = min(len(match[0]) if (match := _HANGING_INDENT.match(line)) else 0, width // 2)
    # A change such as "health 5 → 9" reads badly when split.
    non_breaking = re.sub(r"(\S+) (\S+) → ", "\\1\0\\2\0→\0", line)
    wrapped = textwrap.fill(non_breaking, width, subsequent_indent=" " * (indent or 2), break_on_hyphens=False)
    return wrapped.replace("\0", " ")


def _style_line(text: str) -> str:
    """Return `text` with ANSI styles: bold for a heading, cyan for a change, and dim for an entry number."""
    if not text.startswith(" "):
        return click.style(text, bold=True)
    if " → " in text:
        return click.style(text, fg="cyan")
    return _ENTRY_NUMBER.sub(lambda match: match[1] + click.style(match[2], dim=True), text)


def print_document(chunks: Iterable[str]) -> None:
    """Print the `chunks` of an export or a recap: unchanged, except that a terminal gets control characters escaped."""
    on_terminal = sys.stdout.isatty()
    for chunk in chunks:
        if on_terminal:
            progress_bar.stop()
        sys.stdout.write(escape_control_characters(chunk.replace("\r\n", "\n")) if on_terminal else chunk)


def print_json(data: Any) -> None:
    """Print the mapping `data` as JSON, with control characters escaped."""
    print_document(
        CONTROL_CHARACTER_PATTERN.sub(lambda control: f"\\u{ord(control[0]):04x}", chunk)
        for chunk in encode_json_chunks(data)
    )
    sys.stdout.write("\n")


def encode_json_chunks(data: Any) -> Iterator[str]:
    """Yield the mapping `data` as JSON text, in chunks. Values that are iterators are streamed as arrays, last."""
    streamed = {key: value for key, value in data.items() if isinstance(value, Iterator)}
    text = json.dumps({key: value for key, value in data.items() if key not in streamed}, ensure_ascii=False)
    pending_text = text[:-1]
    for key, items in streamed.items():
        pending_text += f'{"" if pending_text == "{" else ", "}"{key}": ['
        for index, item in enumerate(items):
            yield f"{',' if index else pending_text}\n{json.dumps(item, ensure_ascii=False)}"
            pending_text = ""
        pending_text += "]"
    yield pending_text + "}"


def print_result(as_json: bool, data: Any, lines: Iterable[str]) -> None:
    """Print `data` as JSON if `as_json` is set, and otherwise print `lines`."""
    print_json(data) if as_json else print_lines(lines)


def discard_output(stream: TextIO) -> None:
    """Redirect `stream` to the null device, so that Python's flush at exit does not fail and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_to_stderr(text: str) -> None:
    """Print `text` to standard error, with control characters escaped. A failure to write is ignored."""
    try:
        click.echo(escape_control_characters(text), err=True)
    except OSError:
        discard_output(sys.stderr)


class ProgressBar:
    """A progress callback that shows a transient bar on a terminal after `DISPLAY_DELAY` seconds of work."""

    DISPLAY_DELAY = 0.5

    def __init__(self) -> None:
        self._start_time: float | None = None
        self._bar: rich.progress.Progress | None = None
        self._is_suspended = False

    @contextmanager
    def suspend_updates(self) -> Iterator[None]:
        """Ignore progress inside the block, so that it neither shows the bar nor starts the delay."""
        self._is_suspended = True
        try:
            yield
        finally:
            self._is_suspended = False

    def __call__(self, done: int, total: int | None) -> None:
        if self._is_suspended:
            return
        self._start_time = self._start_time or time.monotonic()
        if self._bar is None and time.monotonic() - self._start_time > self.DISPLAY_DELAY and sys.stderr.isatty():
            from rich.console import Console  # Keeps rich out of start-up.
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task("Working")
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def stop(self) -> None:
        """Remove the bar if it is shown, and reset the delay."""
        if self._bar:
            self._bar.stop()
        self._start_time = self._bar = None


progress_bar = ProgressBar()
