"""Replaying a script or a JSONL export into a journal, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple, Unpack

from campaign_journal.domain.errors import JournalError, Refusal, StorageError, UsageError
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.text import truncate_text

from ..filesystem.paths import Source, check_not_journal_file, get_source_name, get_source_path
from ..filesystem.progress import ProgressCallback, ignore_progress
from ..filesystem.text_input import open_text_lines
from ..game_registry import GameUnavailableError
from ..journal import Journal
from ..parsing.parser import parse_new_command, tokenize_line
from ..parsing.scripts import add_error_location, is_command
from ..pictures.files import make_picture_reader
from ..rule_files import RuleFileReader, make_directory_reader
from ..storage import Location, is_postgres_url, store_exists
from ..storage.verify import VerificationReport, report_corruption_as_tampering, verify_hash_chain
from ..writer import WriterOptions, pause_garbage_collection
from . import jsonl


class ReplayResult(NamedTuple):
    journal: Journal
    first_entry: int  # The first entry that the file wrote.
    created: bool


@contextmanager
def open_replay(
    source: Source,
    location: Location,
    campaign: str | None = None,
    *,
    dry_run: bool = False,
    until: int | None = None,
    progress: ProgressCallback = ignore_progress,
    **options: Unpack[WriterOptions],
) -> Iterator[ReplayResult]:
    """Replay `source` into the journal at `location`, and yield the result. Commit on exit, unless `dry_run`.

    `until` is the last entry to restore from a JSONL export.
    """
    if source != "-" and not is_postgres_url(location):
        check_not_journal_file(source, location, "Name a script or an export, or another journal with -j.")
    with open_text_lines(source, progress) as lines:
        directory = Path() if source == "-" else Path(source).parent
        file, read_rules = _peek_first_command(lines, source), make_directory_reader(directory)
        if jsonl.is_jsonl_export(file.first_line):
            with _restore_into_draft(file, None if dry_run else location, campaign, until) as journal:
                journal.store.source_paths = [get_source_path(source)]
                yield ReplayResult(journal, 1, created=True)
            return
        if until is not None:
            raise UsageError("--until is for a JSONL export. To stop a script early, delete its last lines.")
        ruleset = _parse_new_ruleset(file, read_rules)
        if not (ruleset or store_exists(location, campaign)):
            raise StorageError(
                f"{file.name}, line {file.first_line_number}: {truncate_text(file.first_line, 120)}\n"
                "That begins neither a campaign nor a JSONL export, and there is no journal to add it to. "
                'Name yours with -j, or begin the script with: new "TITLE" --rules RULESET'
            )
        with Journal.open_or_draft(
            location, campaign, ruleset.name if ruleset else None, dry_run, **options
        ) as journal:
            journal.store.source_paths = [get_source_path(source)]
            first_entry = journal.head + 1
            journal.play(file.lines, file.name, read_rules, make_picture_reader(directory))
            yield ReplayResult(journal, first_entry, created=bool(ruleset))


class _InputFile(NamedTuple):
    name: str
    first_line: str  # The first line that is neither blank nor a comment.
    first_line_number: int
    lines: Iterator[str]


def _peek_first_command(lines: Iterator[str], source: Source) -> _InputFile:
    """Find the first command in `lines` without consuming it. Raise `Refusal` if `source` has none."""
    name = get_source_name(source)
    for line_number, line in enumerate(lines, 1):
        if is_command(line):
            return _InputFile(name, line, line_number, chain(repeat("", line_number - 1), [line], lines))
    raise Refusal(f"{name} holds no command. A script has one on each line, as typed after `campaign`.")


@contextmanager
def _restore_into_draft(
    file: _InputFile, target: Location | None, campaign: str | None, until: int | None
) -> Iterator[Journal]:
    """Yield a new journal that has the entries of the JSONL export `file`, and save it at `target` on exit."""
    with Journal.draft(
        target, jsonl.load_ruleset_from_first_line(file.first_line, file.name, file.first_line_number).name, campaign
    ) as journal:
        with (
            report_corruption_as_tampering(f"{file.name}: "),
            pause_garbage_collection(),
            journal.write_batch() as writer,
        ):
            jsonl.restore_jsonl(writer, file.lines, file.name, until)
        yield journal


def _parse_new_ruleset(file: _InputFile, read_rules: RuleFileReader) -> Ruleset | None:
    """Return the ruleset of the `new` command that starts `file`, or None if it starts with another command."""
    try:
        new = parse_new_command(tokenize_line(file.first_line), read_rules)
    except JournalError as error:
        raise add_error_location(error, file.name, file.first_line_number, file.first_line) from None
    return new[1] if new else None


def replay(
    source: Source,
    location: Location,
    campaign: str | None = None,
    until: int | None = None,
    **options: Unpack[WriterOptions],
) -> Journal:
    """Replay the script or JSONL export `source` into the journal at `location`, and return the open journal.

    An export, or a script that starts with `new`, creates the journal. `until` is the last entry to restore from an
    export.
    """
    with open_replay(source, location, campaign, until=until, **options):
        pass
    return Journal.open(location, campaign, **options)


def verify_export(
    source: Source, head: str | None = None, progress: ProgressCallback = ignore_progress
) -> VerificationReport:
    """Verify the JSONL export `source` as `Journal.verify` verifies a journal. `head` is a hash that it must have."""
    with open_text_lines(source, progress) as lines:
        file = _peek_first_command(lines, source)
        try:
            with _restore_into_draft(file, None, None, None) as journal:
                return journal.verify(head)
        except GameUnavailableError as error:
            return {**verify_hash_chain(jsonl.parse_rows(file.lines), head), "unchecked": str(error)}
