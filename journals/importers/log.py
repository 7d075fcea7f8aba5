"""The format-independent model of an imported log, and utilities that the readers share."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from campaign_journal.domain.arguments import LoggedFace
from campaign_journal.domain.dice.faces import get_face_range
from campaign_journal.domain.limits import MAX_NAME_LENGTH

from ..filesystem.progress import ProgressCallback
from .json_values import MALFORMED_DATA_ERRORS

_NAME_END = re.compile(r"\S(?!\w)")

UNKNOWN_SPEAKER = "Someone"  # An unnamed speaker other than the GM.
DAMAGED_MESSAGE = "damaged, and cannot be read"
DAMAGED_ROLL = "a roll whose record is damaged; the rest of its message is kept"
MIN_TIMESTAMP, MAX_TIMESTAMP = 10**8, 32 * 10**9  # 1973 to 2984.


class ImportedRoll(NamedTuple):
    """A roll as recorded in the log."""

    formula: str
    faces: tuple[LoggedFace, ...]
    total: str
    purpose: str = ""
    secret: bool = False  # A roll can be secret in a public message.

    @property
    def is_single_die(self) -> bool:
        """Whether the roll is one die with no modifier, so that its total discloses all of it."""
        return len(self.faces) == 1 and str(self.faces[0][1]) == self.total


class Message(NamedTuple):
    """A chat message or spreadsheet row."""

    id: str  # Stable across exports of the log.
    timestamp: float | None  # Seconds since 1970.
    speaker: str
    secret: bool
    text: str = ""
    rolls: tuple[ImportedRoll, ...] = ()
    secret_text: str = ""  # The part of a public message that only the GM saw.
    session: str = ""  # A spreadsheet's name for the game session.
    undated_start: int = 0  # The line number of the program start that it follows, if that start has no date.
    location: str = ""  # The line or row, for formats whose IDs mean nothing to users.

    @property
    def source_location(self) -> str:
        return self.location or f"message {self.id.partition('/')[2]}"

    @property
    def has_secret_part(self) -> bool:
        """Whether the message is public but has secret text or a secret roll."""
        return not self.secret and bool(self.secret_text or any(roll.secret for roll in self.rolls))

    @property
    def is_public(self) -> bool:
        """Whether players can see any part of the message."""
        return not self.secret and bool(self.text or any(not roll.secret for roll in self.rolls))


@dataclass
class ImportWarning:
    """The occurrences of one reason for skipping or changing data."""

    count: int = 0
    first_location: str = ""  # The location of the first occurrence in the log.


class ImportWarnings(dict[str, ImportWarning]):
    """A mapping from each reason to its `ImportWarning`."""

    def add(self, reason: str, location: str = "", count: int = 1) -> None:
        """Count `count` occurrences of `reason`, and store `location` if they are the first."""
        if count:
            self.setdefault(reason, ImportWarning(first_location=location)).count += count

    def serialize(self) -> list[dict[str, Any]]:
        """Return the `reason`, `count` and `first` location of each warning, for the JSON summary."""
        return [
            {
                "reason": reason,
                "count": warning.count,
                "first": warning.first_location[:100].encode(errors="replace").decode(),
            }
            for reason, warning in self.items()
        ]

    def format_skip_counts(self) -> str:
        """Return a sentence with the count of each reason for skipping, each after a space, for an error message."""
        return "".join(f" Skipped, {reason}: {warning.count:,}." for reason, warning in self.items())

    def format_lines(self, heading: str) -> Iterator[str]:
        """Yield one indented line of the summary for each warning, starting with `heading`."""
        for warning in self.serialize():
            first = f" ({'first: ' if warning['count'] > 1 else ''}{warning['first']})" if warning["first"] else ""
            yield f"  {heading} {warning['count']:,}: {warning['reason']}{first}"


@dataclass
class Log:
    """The messages of a log, with a record of what its reader skipped or changed."""

    format: str
    title: str = ""
    messages: list[Message] = field(default_factory=list)
    skipped: ImportWarnings = field(default_factory=ImportWarnings)
    changed: ImportWarnings = field(default_factory=ImportWarnings)
    warnings: list[str] = field(default_factory=list)
    path: Path | None = None  # The file or LevelDB directory that was read.
    has_no_speakers: bool = False  # If true, its rows cannot be distinguished from another player's.
    get_legacy_ids: Callable[[], Iterable[list[str]]] = tuple
    """Returns lists of IDs that an earlier release may have assigned, each in the order of `messages`."""
    get_ids_without_speaker: Callable[[], list[str]] = list
    """Returns the IDs that `messages` would have without the `--speaker` option."""


def make_face(sides: int | None, face: int, counted: bool = True) -> LoggedFace:
    """Return the stored form of `face` on a die with `sides`, marked with "x" unless it `counted`."""
    return (sides, face) if counted else (sides, face, "x")


def is_valid_face(sides: int, face: int) -> bool:
    low, high = get_face_range(sides)
    return low <= face <= high


def mark_discarded(faces: Iterable[LoggedFace]) -> list[LoggedFace]:
    """Return `faces` marked as not counted."""
    return [make_face(die[0], die[1], counted=False) for die in faces]


def join_lines(*texts: str) -> str:
    """Join the non-empty `texts` with newlines."""
    return "\n".join(filter(None, texts))


def find_leading_name(text: str, names: Container[str]) -> str:
    """Return the longest of `names` that `text` starts with, or ""."""
    ends = [match.end() for match in _NAME_END.finditer(text[:MAX_NAME_LENGTH])]
    return next((text[:end] for end in reversed(ends) if text[:end] in names), "")


def iter_with_progress[T](items: Sequence[T], progress: ProgressCallback) -> Iterator[T]:
    """Yield `items`, calling `progress` once per 1,000."""
    for start in range(0, len(items), 1000):
        progress(start, len(items))
        yield from items[start : start + 1000]


def parse_timestamp(milliseconds: Any) -> float | None:
    """Convert `milliseconds` since 1970 to seconds. Return None if it is invalid or out of range."""
    try:
        timestamp = float(milliseconds) / 1000
    except MALFORMED_DATA_ERRORS:
        return None
    if timestamp < MIN_TIMESTAMP:
        timestamp *= 1000  # Some scripts store seconds instead of milliseconds.
    return timestamp if MIN_TIMESTAMP < timestamp < MAX_TIMESTAMP else None
