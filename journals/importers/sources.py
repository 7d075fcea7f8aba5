"""Choose the importers for the files and directories that a user names.

The readers are imported inside functions, so that `--help` and other formats do not load their libraries.
"""

from collections.abc import Sequence
from pathlib import Path

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.text import format_list, truncate_text

from ..filesystem.paths import Source, get_source_name
from ..filesystem.progress import ProgressCallback
from .base import Importer, ImportOptions
from .characters.model import CharacterSource
from .formats import LOG_FORMATS, NoMessagesError, has_log, read_content
from .log import Log
from .log_importer import LogImporter
from .notes.files import has_notes
from .sheets.characters import SPREADSHEET_FORMAT

FORMATS = (*LOG_FORMATS, "notes", "characters")


def read_sources(sources: Sequence[Source], options: ImportOptions, progress: ProgressCallback) -> list[Importer]:
    """Read `sources`, and return their importers in the order in which they write."""
    if options.gap is not None and not options.gap > 0:
        raise UsageError(f"--gap takes a number of hours above 0, not {options.gap:g}. Type it like: --gap 6")
    if options.format not in (None, *FORMATS):
        raise UsageError(f'--format takes {format_list(FORMATS, "or")}, not "{truncate_text(options.format or "")}".')
    if options.format == "notes" or (options.format is None and all(map(_is_notes_source, sources))):
        return [_read_notes_importer(sources, options, progress)]
    if options.public:
        raise UsageError(f"--public is for Markdown notes. Leave it out for {get_source_name(sources[0])}.")
    sources = _remove_companion_files(sources)
    contents = [content for source in sources for content in _read_contents(source, options, progress)]
    logs = [content for content in contents if isinstance(content, Log)]
    character_sources = [content for content in contents if isinstance(content, CharacterSource)]
    if len(logs) > 1:
        raise UsageError(f"Logs are imported one at a time, oldest first. Start with: {get_source_name(sources[0])}")
    importers: list[Importer] = [LogImporter(log, options.gap) for log in logs]
    if not character_sources:
        if options.only:
            raise UsageError(f"--only chooses characters, and {get_source_name(sources[0])} has none. Leave it out.")
        return importers
    from .characters.importer import CharacterImporter

    if not logs:
        has_spreadsheet = any(source.format == SPREADSHEET_FORMAT for source in character_sources)
        sheet_option_names = ("sheet", "columns") if has_spreadsheet else ()
        options.check_only("characters", "format", "title", "dry_run", "only", *sheet_option_names)
    return [CharacterImporter(character_sources, options.only), *importers]


def _remove_companion_files(sources: Sequence[Source]) -> list[Source]:
    """Return `sources` without the `db.xml` of a Fantasy Grounds log among them, which is read with that log."""
    from .fantasy_grounds.chatlog import CHATLOG_FILE_NAME, DATABASE_FILE_NAME

    companions = {path.with_name(DATABASE_FILE_NAME) for path in map(Path, sources) if path.name == CHATLOG_FILE_NAME}
    return [source for source in sources if Path(source) not in companions]


def _read_contents(source: Source, options: ImportOptions, progress: ProgressCallback) -> list[Log | CharacterSource]:
    """Return the log or the characters in `source`. A dnd5e world may have both."""
    path, party = Path(source), None
    if options.format in (None, "foundry", "characters") and (path.is_dir() or path.name == "actors.db"):
        from .foundry.party import read_party

        party = read_party(path, progress)
    contents: list[Log | CharacterSource] = [party] if party else []
    if not party or (options.format != "characters" and party.has_chat):
        try:
            contents.append(read_content(source, options, progress))
        except NoMessagesError:
            if not party:
                raise
    for content in contents:
        if isinstance(content, CharacterSource):
            content.name, content.has_chat = get_source_name(source), len(contents) > 1
    return contents


def _is_notes_source(source: Source) -> bool:
    """Return whether `source` is a Markdown file, or a directory of them that belongs to no virtual tabletop."""
    path = Path(source)
    return not (path.is_dir() and (has_log(path) or (path / "world.json").is_file())) and has_notes(path)


def _read_notes_importer(sources: Sequence[Source], options: ImportOptions, progress: ProgressCallback) -> Importer:
    from .notes.importer import NotesImporter
    from .notes.vault import read_vault

    if "-" in sources:
        raise UsageError("A note is known by its file's name, so it cannot be piped in. Name its file.")
    options.check_only("notes", "format", "title", "date_format", "dry_run", "public")
    return NotesImporter(read_vault([*map(Path, sources)], options, progress))
