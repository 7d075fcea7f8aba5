"""The format-independent model of imported characters."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

type FieldValue = bool | int | str | list[str] | Counter[str]
"""The value of a sheet field. A `Counter` holds the count of each item."""


class Resource(NamedTuple):
    """A limited-use feature or item, which becomes a counter."""

    label: str
    remaining: int
    maximum: int
    recharge: str = ""  # The keyword of `track --recharge`, or "" if it must be refilled manually.
    regain: str = ""  # The amount that a recharge adds, or "" if it fills the counter.


@dataclass
class ImportedCharacter:
    """A character as its source describes it. `values` maps sheet field names to values."""

    name: str
    source_id: str = ""  # Stable across exports and renames, or "" if the format has no IDs.
    values: dict[str, FieldValue] = field(default_factory=dict)
    resources: list[Resource] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # One sentence for each value that is uncertain or omitted.
    skip_reason: str = ""  # If set, the character is added only when `--only` names it.
    is_damaged: bool = False  # If true, only its name could be read.
    cells: list[tuple[str, str]] = field(default_factory=list)  # A spreadsheet row's headings and text.
    blank_headings: list[str] = field(default_factory=list)  # The headings of the cells that are empty.
    location: str = ""  # The line or row of `cells`.


@dataclass
class CharacterSource:
    """The characters in one file or world."""

    format: str
    label: str  # Such as "D&D Beyond".
    game: str  # Empty if the characters suit any game.
    characters: list[ImportedCharacter] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    name: str = ""  # The file or directory, for messages.
    title: str = ""  # The default title of a new journal.
    has_chat: bool = False  # Whether a chat log is imported with it.

    @property
    def omissions(self) -> str:
        """A description of the content that is never read, or "" for a spreadsheet."""
        return "biographies, notes and descriptions" if self.game else ""

    @property
    def cause(self) -> str:
        """The text that an entry gives as its cause."""
        return f"the {self.label.removeprefix('a ')} import"
