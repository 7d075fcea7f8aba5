"""Runs `.journal` scripts, which have one command on each line."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from campaign_journal.domain.errors import JournalError, Refusal, StorageError
from campaign_journal.domain.text import normalize_name, truncate_text
from campaign_journal.domain.verbs import Adopt, New
from campaign_journal.domain.verbs.corrections import CorrectionCommand

from ..storage.picture_transfer import decode_picture, encode_picture
from ..storage.pictures import Picture
from ..writer import Writer
from .parser import ParsedCommand, parse_line

# `door: note --secret ...` defines a label, and `reveal door` uses it. Unlike an entry number, it survives edits.
_LABEL_DEFINITION = re.compile(r"\s*([^\W\d][\w-]*):\s+")
_LABEL_REFERENCE = re.compile(r"(\s*(?:reveal|undo|amend|insert)\s+)([^\W\d][\w-]*)", re.IGNORECASE)
_PICTURE_PREFIX = "@picture "  # `@picture ID BASE64` supplies a picture for later lines to attach.
_SPECIAL_LINE = re.compile(f"{_LABEL_DEFINITION.pattern}|{_LABEL_REFERENCE.pattern}|{_PICTURE_PREFIX}", re.IGNORECASE)
_RULE_CHANGING_COMMANDS = (New, Adopt, CorrectionCommand)  # The lines after one may be parsed with another ruleset.
_BATCH_SIZE = 100


def format_picture_line(picture: Picture) -> str:
    """Return the script line that holds `picture`."""
    return f"{_PICTURE_PREFIX}{picture.id} {encode_picture(picture)}\n"


def _parse_picture_line(line: str) -> Picture:
    """Return the picture in `line`, as `format_picture_line` wrote it. Raise `Refusal` if it was changed."""
    picture_id, _, text = line.removeprefix(_PICTURE_PREFIX).partition(" ")
    if not (picture := decode_picture(picture_id, text)):
        raise Refusal("This picture is edited or cut short: it does not match its id. Export the script again.")
    return picture


def is_command(line: str) -> bool:
    """Return whether `line` is neither blank nor a comment."""
    return line.lstrip()[:1] not in ("", "#")


def add_error_location(error: JournalError, script_name: str, line_number: int, line: str) -> JournalError:
    """Prefix `error` with `script_name`, `line_number` and `line`, unless it is a `StorageError`, and return it."""
    if not isinstance(error, StorageError):
        error.location = f"{script_name}, line {line_number}: {truncate_text(line, 120)}\n{error.location}".rstrip("\n")
    return error


class _LabelTable(dict[str, int]):
    """Maps the label of each script line so far to its entry number."""

    def resolve_line(self, line: str) -> tuple[str, str]:
        """Return the label that `line` defines or "", and its command with any label replaced by an entry number."""
        label = ""
        if definition := _LABEL_DEFINITION.match(line):
            label, line = normalize_name(definition[1]), line[definition.end() :]
            if label in self:
                raise Refusal(f'An earlier line has the label "{truncate_text(label)}" too. Change one of them.')
        if reference := _LABEL_REFERENCE.match(line):
            if normalize_name(reference[2]) not in self:
                raise Refusal(
                    f'No earlier line begins with "{truncate_text(reference[2])}:". Label the one that you mean.'
                )
            line = f"{reference[1]}{self[normalize_name(reference[2])]}{line[reference.end() :]}"
        return label, line


class _ScriptLine(NamedTuple):
    """A line that has been parsed, and not yet recorded."""

    number: int
    text: str
    label: str
    request: ParsedCommand


class _ScriptRunner:
    """Parses a batch of lines, and then records it. The CPU runs each stage faster alone than interleaved."""

    def __init__(self, writer: Writer, script_name: str) -> None:
        self._writer, self._script_name = writer, script_name
        self._labels = _LabelTable()
        self._batch: list[_ScriptLine] = []
        self._ruleset = writer.ruleset

    def add_line(self, line_number: int, line: str) -> None:
        """Parse `line` into the batch. Record the batch if it is full, or if its result can affect parsing."""
        if is_special := _SPECIAL_LINE.match(line):
            self.record_batch()
        try:
            if is_special and line.startswith(_PICTURE_PREFIX):
                self._writer.application.pictures.save_picture(_parse_picture_line(line))
                return
            label, text = self._labels.resolve_line(line.rstrip("\n")) if is_special else ("", line.rstrip("\n"))
            request = parse_line(text, self._ruleset)
        except JournalError as error:
            raise add_error_location(error, self._script_name, line_number, line) from None
        self._batch.append(_ScriptLine(line_number, line, label, request))
        if len(self._batch) >= _BATCH_SIZE or isinstance(request.command, _RULE_CHANGING_COMMANDS):
            self.record_batch()

    def record_batch(self) -> None:
        """Record the commands of the batch, and empty it."""
        if not self._batch:
            return
        writer, batch, self._batch = self._writer, self._batch, []
        for line_number, line, label, (command, dry_run, user, _) in batch:
            try:
                if dry_run:
                    writer.decide_dry_run(command)
                elif (entry := writer.record(command, user=user)) and label:
                    self._labels[label] = entry.n
            except JournalError as error:
                raise add_error_location(error, self._script_name, line_number, line) from None
        self._ruleset = writer.ruleset


def run_script(writer: Writer, script: str | Iterable[str], script_name: str) -> int:
    """Record each command of `script` with `writer`, and return the number of entries. Errors cite `script_name`."""
    initial_head, runner = writer.head, _ScriptRunner(writer, script_name)
    try:
        for line_number, line in enumerate(io.StringIO(script, newline=None) if isinstance(script, str) else script, 1):
            if is_command(line):
                runner.add_line(line_number, line)
    except JournalError:
        runner.record_batch()  # An error in an earlier line takes precedence over one in reading or parsing.
        raise
    runner.record_batch()
    return writer.head - initial_head
