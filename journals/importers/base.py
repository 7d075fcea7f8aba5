"""The interface between a reader and the shared import transaction."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.text import normalize_name, truncate_text

from ..filesystem.progress import ProgressCallback
from ..writer import Writer


@dataclass(frozen=True)
class ImportOptions:
    """The options of `campaign import`, as typed. One that cannot apply to the sources is an error."""

    format: str | None = None  # If None, it is detected.
    title: str | None = None  # The title of a new journal.
    gap: float | None = None  # The pause, in hours, that starts a game session.
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # A spreadsheet's columns, by role.
    die: str | None = None
    date_format: str | None = None
    speaker: str | None = None
    sheet: str | None = None
    dry_run: bool = False
    public: Sequence[str] = ()  # Directories or glob patterns of the notes that players may read.
    only: Sequence[str] = ()  # The names of the characters to import.

    def check_only(self, content: str, *supported_names: str) -> None:
        """Raise `UsageError` if an option other than `supported_names` is given. `content` names what is imported."""
        for name, value in vars(self).items():
            if name not in supported_names and value not in (None, False, (), [], {}):
                option = "column" if name == "columns" else name.replace("_", "-")
                raise UsageError(f"--{option} does not apply to {content}. Leave it out.")


def parse_column_options(pairs: Sequence[str]) -> dict[str, list[str]]:
    """Group the `ROLE=NAME` strings in `pairs` by role."""
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        role, equals, name = pair.partition("=")
        if not equals:
            raise UsageError(
                f'--column takes a role and a name, not "{truncate_text(pair)}". Type it like: total=Score'
            )
        columns.setdefault(normalize_name(role), []).append(name.strip())
    return columns


class ImportTarget(NamedTuple):
    """The journal that an import writes to."""

    name: str  # Empty if a dry run would create the journal.
    is_new: bool
    dry_run: bool

    def format_outcome(self, additions: str) -> str:
        """Return the sentence which says that the journal got `additions`, such as "5 rolls", or nothing if empty."""
        if self.is_new:
            return f"{'Would make a journal' if self.dry_run else f'Made {self.name}'}: {additions or 'nothing yet'}."
        if not additions:
            return f"Nothing is new to {self.name}."
        return f"{'Would add' if self.dry_run else 'Added'} to {self.name}: {additions}."


class Importer(ABC):
    """One type of content, such as a chat log or notes, that has been read from a source and is ready to write.

    A source may give several importers. `import_files` writes them in order, in one transaction.
    """

    format: str  # The `format` of the summary.
    title: str = ""  # The default title of a new journal.
    rules: str = ""  # The game of a new journal, or "" if the content suits any game.
    source_paths: Sequence[Path | None] = ()  # What it read inside a source, whose permissions limit a new journal's.
    is_snapshot: bool = False  # Whether it describes the present, so that an existing journal gets it last.

    @abstractmethod
    def write_entries(self, writer: Writer, target: ImportTarget, progress: ProgressCallback) -> None:
        """Record any commands and corrections through `writer`. An exception discards the whole import."""

    @abstractmethod
    def get_summary(self) -> dict[str, Any]:
        """Return this importer's keys of the JSON summary. Lists under the same key are joined across importers."""

    @abstractmethod
    def format_summary(self, target: ImportTarget) -> Iterator[str]:
        """Yield the lines that the command line prints after `write_entries`."""
