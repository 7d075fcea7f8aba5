"""The JSONL export: every entry on its own line, with the exact bytes that were hashed."""

import re
from collections.abc import Iterable, Iterator

from eventsourcing.persistence import StoredEvent

from campaign_journal.domain.ruleset import Ruleset

from ..filesystem.progress import ProgressCallback
from ..storage.hash_chain import ENTRIES_STREAM, INITIAL_HASH, CorruptEntryError, check_chain_link
from ..storage.history_reader import HistoryReader
from ..storage.mapper import make_game_loader
from ..storage.picture_transfer import decode_picture, format_jsonl_lines
from ..storage.pictures import PictureTable
from ..storage.verify import Tampered, report_corruption_as_tampering
from ..writer import Writer

_LINE_PREFIX = re.compile(r'\{"n":([0-9]{1,15}),"type":"([^"\\]*)",(?:"pictures":\{([^}]*+)\},)?(?="hash":")')
_PICTURE_MEMBER = re.compile(r'"([^"]*+)":"([^"]*+)"')


def export_jsonl(reader: HistoryReader, progress: ProgressCallback) -> Iterator[str]:
    """Return the lines of the export of every entry in `reader`, and report the entries read to `progress`."""

    def iter_rows() -> Iterator[StoredEvent]:
        for page in reader.iter_pages():
            progress(page[-1].originator_version, reader.head)
            yield from page

    return format_jsonl_lines(reader, iter_rows())


def is_jsonl_export(first_line: str) -> bool:
    return first_line.lstrip().startswith("{")


def _parse_row(line: str, entry_number: int, picture_table: PictureTable | None = None) -> StoredEvent:
    """Return the stored row in `line`, and save its pictures in `picture_table`, if given.

    Raise `CorruptEntryError` for `entry_number` if `line` is malformed.
    """
    line = line.strip()
    prefix = _LINE_PREFIX.match(line)
    if not prefix:
        raise CorruptEntryError(entry_number, "cannot be read: the line is torn, corrupt or reformatted.")
    for picture_id, text in _PICTURE_MEMBER.findall(prefix[3]) if prefix[3] else ():
        if not (picture := decode_picture(picture_id, text)):
            raise CorruptEntryError(entry_number, "has a picture that was edited: it does not match its hash.")
        if picture_table:
            picture_table.save_picture(picture)
    return StoredEvent(ENTRIES_STREAM, int(prefix[1]), prefix[2], b"{" + line[prefix.end() :].encode(errors="replace"))


def parse_rows(lines: Iterable[str], picture_table: PictureTable | None = None) -> Iterator[StoredEvent]:
    return (_parse_row(line, n, picture_table) for n, line in enumerate(filter(str.strip, lines), 1))


def load_ruleset_from_first_line(line: str, file_name: str, line_number: int) -> Ruleset:
    """Return the ruleset that `line`, entry 1 of an export, names. `file_name` and `line_number` are for errors."""
    with report_corruption_as_tampering(f"{file_name}, line {line_number}: "):
        row = _parse_row(line, 1)
        check_chain_link(row, 1, INITIAL_HASH)
        return make_game_loader(row)().ruleset


def restore_jsonl(writer: Writer, lines: Iterable[str], file_name: str, until: int | None) -> None:
    """Append the entries in `lines`, up to entry `until`, to the empty journal of `writer`.

    No command is decided again, so the entries are restored exactly. Raise `Tampered` at the first invalid line.
    """
    for line_number, line in enumerate(lines, 1):
        if writer.head == until:
            break
        if not line.strip():
            continue
        try:
            row = _parse_row(line, writer.head + 1, writer.application.pictures)
            # Decode before checking the hash: a truncated line or an unknown type is the more useful error.
            envelope = writer.application.mapper.to_domain_event(row)
            check_chain_link(row, writer.head + 1, writer.hash)
            if envelope.command_id and writer.find_entry_by_command_id(envelope.command_id):
                raise CorruptEntryError(envelope.entry.n, "repeats an earlier entry's command id.")
        except CorruptEntryError as error:
            hint = f"\nEntries 1 to {writer.head} are sound. To restore just those, add: --until {writer.head}"
            raise Tampered(
                f"{file_name}, line {line_number}: {error}{hint if writer.head else ''}", error.entry
            ) from None
        writer.append_row(envelope, row)
