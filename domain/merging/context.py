"""The options and the working data of one merge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from types import MappingProxyType
from typing import NamedTuple

from ..command import Command
from ..corrections.history import Entry, History, Slot
from ..corrections.propagation import suggest_dice_options
from ..decision import OpenJournal
from ..dice.faces import Faces
from ..errors import Refusal
from ..hints import Hint, OptionHint
from ..limits import MAX_NAME_LENGTH
from ..text import normalize_name, quote_name
from ..verbs import Add, Rename
from .renumbering import EntryNumberMap, renumber_slot


class MergeOptions(NamedTuple):
    """How a merge resolves conflicts. The keys of `dice_for` are entry numbers in the merged journal."""

    keep: bool = False
    cascade: bool = False
    roll_missing: bool = False
    dice_for: Mapping[int, Faces] = MappingProxyType({})


@dataclass
class MergeContext:
    """A merge into `journal` from `source`, which messages call `name`. `numbers` gains each merged entry."""

    journal: OpenJournal
    source: History
    name: str
    numbers: EntryNumberMap
    options: MergeOptions
    format_command: Callable[[Command], str]  # Returns the line of a resolved command in the journal's current state.
    unused_dice: dict[int, Faces]  # The part of `options.dice_for` that no entry has taken yet.
    deferred_bases: dict[int, Slot] = field(default_factory=dict)
    """For each slot whose incoming version was not applied, the base from which its next correction is merged."""
    undone_entries: set[int] = field(default_factory=set)  # The entries that the merge has undone at some point.
    notices: list[str] = field(default_factory=list)

    def renumber_slot(self, slot: Slot) -> Slot:
        """Return the source's `slot` with the numbers that it has in the journal."""
        return renumber_slot(slot, self.numbers, self.journal.ruleset)

    def list_later_corrections(self, slot: Slot, entry: Entry) -> list[int]:
        """Return the numbers of the source's corrections of its `slot` that follow its `entry`."""
        return [number for number in self.source.list_correcting_entries(slot) if number > entry.n]

    def with_unique_name(self, slot: Slot) -> Slot:
        """Return `slot`, with a number appended to the name that it gives if another character has that name."""
        command, ids_by_name = slot.command, self.journal.state.ids_by_name
        if not (slot.stands and isinstance(command, Add | Rename)):
            return slot
        owner_id = command.who if isinstance(command, Rename) else slot.n
        if ids_by_name.get(normalize_name(command.name), owner_id) == owner_id:
            return slot
        names = (command.name[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in map(" ({})".format, count(2)))
        name = next(name for name in names if normalize_name(name) not in ids_by_name)
        self.notices.append(
            f"Both copies have a character called {command.name}, so the one from {self.name} is {name}. "
            f"For another name: rename {quote_name(name)} NEW"
        )
        return slot._replace(command=command.model_copy(update={"name": name}))

    def check_all_dice_used(self) -> None:
        """Raise `Refusal` if `dice_for` names an entry that lacked no dice."""
        for number in self.unused_dice:
            raise Refusal(f"Entry {number} lacks no dice in this merge. Leave out --dice-for {number}.")


def suggest_merge_options(entry_number: int, lacks_dice: bool, can_keep: bool, cascade_label: str) -> list[Hint]:
    """Return a hint for each option of `merge` that resolves a conflict with entry `entry_number`."""
    return [
        *([suggest_dice_options(entry_number)] if lacks_dice else []),
        *([OptionHint("To let it stand as it was played, add --keep.", ["--keep"])] if can_keep else []),
        OptionHint(f"{cascade_label}, add --cascade.", ["--cascade"]),
    ]


def require_slot(history: History, number: int) -> Slot:
    """Return slot `number` of `history`, which an entry of the source refers to. Raise `Refusal` if there is none."""
    if slot := history.get_slot(number):
        return slot
    raise Refusal(f"The other copy refers to entry {number}, which is no entry of play. Check it with: verify")
