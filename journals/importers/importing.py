"""Run a complete import in one transaction, and summarise it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.text import truncate_text
from campaign_journal.domain.verbs import New

from ..filesystem.paths import Source, check_not_journal_file, get_source_path
from ..filesystem.progress import ProgressCallback, ignore_progress
from ..journal import Journal
from ..rule_files import DEFAULT_BASE_GAME, embed_rule_texts, read_any_file
from ..storage import Location, is_postgres_url, store_exists
from ..writer import WriterOptions, pause_garbage_collection
from .base import Importer, ImportOptions, ImportTarget
from .commands import CommandBuilder
from .log import ImportWarnings
from .sources import read_sources

type ImportSummary = dict[str, Any]
"""What `--json` prints: `journal`, `format`, `created`, `dry_run`, and the keys of each importer."""


class ImportResult(NamedTuple):
    """The summary of an import, as data and as the lines that the command line prints."""

    summary: ImportSummary
    lines: list[str]


def import_log(
    source: Source,
    location: Location,
    campaign: str | None = None,
    *,
    format: str | None = None,
    title: str | None = None,
    gap: float | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    die: str | None = None,
    date_format: str | None = None,
    speaker: str | None = None,
    sheet: str | None = None,
    dry_run: bool = False,
    progress: ProgressCallback = ignore_progress,
    **writer_options: Unpack[WriterOptions],
) -> ImportSummary:
    """Import the log at `source` into the journal at `location`, and return a summary.

    This is `import_files` for one source, with the `ImportOptions` of a log as keyword arguments.
    """
    options = ImportOptions(format, title, gap, columns or {}, die, date_format, speaker, sheet, dry_run)
    return import_files([source], location, campaign, options=options, progress=progress, **writer_options).summary


@pause_garbage_collection()
def import_files(
    sources: Sequence[Source],
    location: Location,
    campaign: str | None = None,
    *,
    options: ImportOptions | None = None,
    progress: ProgressCallback = ignore_progress,
    **writer_options: Unpack[WriterOptions],
) -> ImportResult:
    """Import the files or directories `sources` into the journal at `location`, all or nothing.

    If there is no journal, create one for the game that the sources require, or else a freeform one.
    """
    options = options or ImportOptions()
    importers = _read_importers(sources, location, options, progress)
    is_new = not store_exists(location, campaign)
    new_command = _build_new_command(importers, options.title) if is_new else None
    base_game = new_command.rules if new_command else None
    with (
        Journal.open_or_draft(location, campaign, base_game, options.dry_run, **writer_options) as journal,
        journal.write_batch() as writer,
    ):
        inner_paths = (path for importer in importers for path in importer.source_paths)
        journal.store.source_paths = [*map(get_source_path, sources), *inner_paths]
        if new_command:
            writer.record(new_command)
        elif options.title is not None and _format_title(options.title) != writer.state.title:
            raise UsageError(
                f'--title "{truncate_text(options.title)}" names a new journal, but this one is '
                f'"{writer.state.title}". Leave it out, or add: -j NEW.db'
            )
        target = ImportTarget("" if is_new and options.dry_run else journal.store.name, is_new, options.dry_run)
        for importer in sorted(importers, key=lambda importer: importer.is_snapshot and not is_new):
            importer.write_entries(writer, target, progress)
    return _build_result(importers, target)


def _read_importers(
    sources: Sequence[Source], location: Location, options: ImportOptions, progress: ProgressCallback
) -> list[Importer]:
    """Return the importers for `sources`. Raise `UsageError` if one cannot be read, or is the journal itself."""
    if not sources:
        raise UsageError("sources is empty. Name a file or a directory to import.")
    for source in sources:
        if source != "-" and not is_postgres_url(location):
            check_not_journal_file(source, location, "Name a log, or another journal with -j.")
    try:
        return read_sources(sources, options, progress)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or sources[0]}: {error.strerror}. Check the name.") from None


def _build_new_command(importers: list[Importer], title: str | None) -> New:
    """Return the first command of a new journal. The first of `importers` with a title or a game supplies it."""
    title = _format_title(title or next((importer.title for importer in importers if importer.title), ""))
    rules = next((importer.rules for importer in importers if importer.rules), DEFAULT_BASE_GAME)
    return embed_rule_texts(New(title=title or "Imported campaign", rules=rules), read_any_file)


def _format_title(title: str) -> str:
    return CommandBuilder(ImportWarnings()).format_label(title)


def _build_result(importers: list[Importer], target: ImportTarget) -> ImportResult:
    summary: ImportSummary = {
        "journal": target.name,
        "format": importers[0].format,
        "created": target.is_new,
        "dry_run": target.dry_run,
    }
    lines: list[str] = []
    for importer in importers:
        for key, value in importer.get_summary().items():
            summary[key] = summary.get(key, []) + value if isinstance(value, list) else value
        lines += importer.format_summary(target)
        target = target._replace(name=target.name or "the journal", is_new=False)  # Only the first creates it.
    return ImportResult(summary, lines)
