"""The campaigns of a directory or of a PostgreSQL database, by name."""

import ntpath
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack, override

from campaign_journal.domain.errors import Refusal, StorageError, build_missing_extra_error
from campaign_journal.domain.text import normalize_name, truncate_text

from .filesystem.paths import Source
from .filesystem.progress import ignore_progress
from .journal import Journal
from .rule_files import list_all_games
from .storage import Location, is_postgres_url, store_exists
from .storage.verify import report_corruption_as_tampering
from .writer import WriterOptions

if TYPE_CHECKING:
    from .storage.postgres_catalog import PostgresCatalog

JOURNAL_SUFFIX = ".db"
MAX_GENERATED_NAME_LENGTH = 40
_SAVED_COPY_NAME = re.compile(r".*\.(format-\d+|replaced-[\d-]+)(-\d+)?")  # Written by an upgrade or by `restore`.
_IGNORED_FILE_NAME = re.compile(r"^\.|[\ud800-\udfff]")  # Hidden, or not valid in the file system's encoding.


class JournalAddress(NamedTuple):
    """The first two arguments of `Journal.open`."""

    location: Location
    campaign: str | None


class CampaignRegistry(ABC):
    """Lists, opens and creates campaigns. It holds no connection, and its methods block.

    A name from a request is safe to pass: only a name that `list_names` returns is ever opened.
    """

    def __init__(self, location: Location, **options: Unpack[WriterOptions]) -> None:
        self.location = location
        self.options = options

    @abstractmethod
    def _list_stored_names(self) -> list[str]:
        """Return the name of every journal, including saved copies."""

    @abstractmethod
    def get_address(self, name: str) -> JournalAddress:
        """Return the address that the campaign `name` has or would have. It does not validate `name`."""

    def open_database(self) -> PostgresCatalog | None:
        """Return a connection to the database that the campaigns share, or None if each has its own file."""
        return None

    def list_names(self) -> list[str]:
        """Return the sorted names of the campaigns, without the copies that an upgrade or a `restore` has saved."""
        names = (name for name in self._list_stored_names() if not _SAVED_COPY_NAME.fullmatch(name))
        return sorted(names, key=normalize_name)

    def open_journal(self, name: str) -> Journal:
        """Open the campaign `name`. Raise `Refusal` if there is none."""
        if name not in self.list_names():
            raise Refusal(f'There is no campaign named "{truncate_text(name)}".')
        return Journal.open(*self.get_address(name), **self.options)

    def create_campaign(self, title: str, game: str, name: str | None = None) -> str:
        """Create a campaign of `game`, and return its name: `name` if given, or an unused one made from `title`."""
        if game not in list_all_games():  # Any other value could be a path.
            raise Refusal("Choose one of the games.")
        name = name or self._choose_name(title)
        location, campaign = self.get_address(name)
        Journal.create(location, title, game, campaign, **self.options).close()
        return name

    def import_campaign(self, source: Source, source_name: str, name: str | None = None) -> str:
        """Create a campaign with the entries of `source`, a journal file or a JSONL export, and return its name.

        Messages refer to `source` as `source_name`. The name is chosen as in `create_campaign`.
        """
        from .copies.other_copy import open_other_copy  # These are kept out of start-up.
        from .export.jsonl import export_jsonl, restore_jsonl

        with open_other_copy(source, source_name) as history, report_corruption_as_tampering(f"{source_name}: "):
            name = name or self._choose_name(history.state.title)
            location, campaign = self.get_address(name)
            with (
                Journal.draft(location, history.application.game.ruleset.name, campaign) as journal,
                journal.write_batch() as writer,
            ):
                restore_jsonl(writer, export_jsonl(history.reader, ignore_progress), source_name, None)
        return name

    def _choose_name(self, title: str) -> str:
        """Return the first unused name for `title`."""
        return next(name for name in _generate_names(title) if not store_exists(*self.get_address(name)))


class DirectoryRegistry(CampaignRegistry):
    """The `*.db` files of a directory. A campaign's name is the stem of its file."""

    @override
    def _list_stored_names(self) -> list[str]:
        try:
            with os.scandir(self.location) as entries:
                file_names = [
                    entry.name for entry in entries if entry.is_file() and not _IGNORED_FILE_NAME.search(entry.name)
                ]
        except OSError as error:
            raise StorageError(f"Cannot list the campaigns in {os.fspath(self.location)}: {error.strerror}.") from None
        return [name.removesuffix(JOURNAL_SUFFIX) for name in file_names if name.endswith(JOURNAL_SUFFIX)]

    @override
    def get_address(self, name: str) -> JournalAddress:
        return JournalAddress(Path(self.location, name + JOURNAL_SUFFIX), None)


class PostgresRegistry(CampaignRegistry):
    """The campaigns of a database. A campaign's name is its `-c` value, in lower case."""

    @override
    def open_database(self) -> PostgresCatalog:
        try:
            from .storage.postgres_catalog import PostgresCatalog  # psycopg is optional, and slow to import.
        except ImportError:
            raise build_missing_extra_error("PostgreSQL", "postgres") from None
        return PostgresCatalog(os.fspath(self.location))

    @override
    def _list_stored_names(self) -> list[str]:
        with closing(self.open_database()) as catalog:
            return catalog.list_campaign_names()

    @override
    def get_address(self, name: str) -> JournalAddress:
        return JournalAddress(self.location, name)


def is_registry_location(location: Location, campaign: str | None) -> bool:
    """Return whether `-j location -c campaign` selects many campaigns: a directory, or a database with no `-c`."""
    is_directory = os.path.isdir(location) or os.fspath(location).endswith(("/", os.sep))  # noqa: PTH112 (Path("") is ".")
    return not campaign and (is_postgres_url(location) or is_directory)


def open_registry(location: Location, **options: Unpack[WriterOptions]) -> CampaignRegistry:
    """Return the registry of `location`, a directory or a PostgreSQL URL. It opens journals with `options`."""
    return (PostgresRegistry if is_postgres_url(location) else DirectoryRegistry)(location, **options)


def _generate_names(title: str) -> Iterator[str]:
    """Yield names for `title` that are valid in a URL and as a file's stem: `reed-fen`, `reed-fen-2` and so on."""
    characters = (
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in normalize_name(title).replace("'", "")[:MAX_GENERATED_NAME_LENGTH]
    )
    stem = "-".join("".join(characters).split()) or "untitled"
    if not ntpath.isreserved(stem):  # A Windows device name, such as `con`.
        yield stem
    yield from (f"{stem}-{number}" for number in count(2))
