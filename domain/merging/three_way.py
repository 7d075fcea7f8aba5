"""The three-way merge of one slot that two copies may both have corrected."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from ..arguments import Changes
from ..command import Command, get_argument_types
from ..corrections.history import Slot
from ..fields import CHANGE_PATTERN
from ..secret_parts import has_secret_parts


class SlotMerger:
    """Applies the difference between a `base` and an `incoming` version of a slot to its `local` version.

    The units are an argument, a changed field, and the dice of one owner, purpose and size. If both sides changed one
    unit, `has_overlap` is set and the incoming value is taken, or the local one if `prefers_local`.
    """

    def __init__(self, prefers_local: bool) -> None:
        self._prefers_local = prefers_local
        self.has_overlap = False

    def merge_slots(self, base: Slot, local: Slot, incoming: Slot) -> Slot:
        """Return `local` with the changes from `base` to `incoming`. Its outcome is not yet decided."""
        versions = base, local, incoming
        dice = self._merge_groups([slot.dice + slot.spare for slot in versions], lambda die: die[:3])
        return local._replace(
            command=self._merge_commands(base.command, local.command, incoming.command),
            stands=self._merge_values(base.stands, local.stands, incoming.stands),
            **({} if dice == local.dice + local.spare else {"dice": dice, "spare": ()}),  # type: ignore[arg-type]
        )

    def _merge_values[T](self, base: T, local: T, incoming: T) -> T:
        if incoming in (base, local):
            return local
        self.has_overlap |= local != base
        return local if local != base and self._prefers_local else incoming

    def _merge_groups[T](self, versions: list[tuple[T, ...]], get_key: Callable[[T], Hashable]) -> tuple[T, ...]:
        """Merge the base, local and incoming `versions` of a sequence. Items with one key form one unit."""
        base, local, incoming = (_group_items(items, get_key) for items in versions)
        if incoming == base or local == base:
            return versions[1] if incoming == base else versions[2]
        groups = (self._merge_values(base[key], local[key], incoming[key]) for key in {**local, **incoming})
        return tuple(chain.from_iterable(groups))

    def _merge_commands(self, base: Command, local: Command, incoming: Command) -> Command:
        if base in (local, incoming) or not base.verb == local.verb == incoming.verb:
            return self._merge_values(base, local, incoming)
        arguments: dict[str, Any] = {}
        for name, argument_type in get_argument_types(type(local)).items():
            values = [getattr(command, name) for command in (base, local, incoming)]
            arguments[name] = (
                self._merge_groups(values, _get_changed_field)
                if isinstance(argument_type, Changes)
                else self._merge_values(*values)
            )
        if arguments.get("plain") and any(
            has_secret_parts(command) and vars(command)["text"] == arguments["text"] for command in (local, incoming)
        ):
            arguments["plain"] = False  # The other version's `--plain` would disclose the secret parts of this text.
        return local.model_copy(update=arguments)


def _group_items[T](items: Iterable[T], get_key: Callable[[T], Hashable]) -> Mapping[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return groups


def _get_changed_field(change: str) -> str:
    """Return the field that `change`, such as `hp-3`, applies to, or `change` itself if it is a keyword."""
    return match[1] if (match := CHANGE_PATTERN.fullmatch(change)) else change
