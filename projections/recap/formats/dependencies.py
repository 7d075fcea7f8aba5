"""Functions of a sheet that are called again only when a key that they read has changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, override

from campaign_journal.domain.state import Character

from ...views.state_diff import find_changed_keys, find_replaced_keys

_KEY_ORDER = "_"  # An internal pseudo-key: iteration reads it, and adding or removing a key changes it.


class _ReadRecorder(Character):
    """A copy of a sheet that adds each key that is read to `read_keys`."""

    __slots__ = ("read_keys",)
    read_keys: set[str]
    keys, values = Mapping.keys, Mapping.values  # type: ignore[assignment]

    @override
    def items(self) -> Any:
        self.read_keys.update(self)
        return dict.items(self)

    @override
    def __getitem__(self, key: str) -> Any:
        self.read_keys.add(key)
        return dict.__getitem__(self, key)

    @override
    def get(self, key: str, default: Any = None) -> Any:
        self.read_keys.add(key)
        return dict.get(self, key, default)

    @override
    def __contains__(self, key: Any) -> bool:
        self.read_keys.add(key)
        return dict.__contains__(self, key)

    @override
    def __iter__(self) -> Iterator[str]:
        self.read_keys.add(_KEY_ORDER)
        return dict.__iter__(self)


def find_changed_inputs(old: dict[str, Any], new: dict[str, Any]) -> set[str]:
    """Return the keys that a function of `old` must not have read, for its result to hold for `new` too."""
    if [*old] == [*new]:
        return find_replaced_keys(old, new)
    return find_changed_keys(old, new) | (old.keys() ^ new.keys()) | {_KEY_ORDER}


class TrackedFunctions[T]:
    """The `results` of `functions` for `sheet`, in the same order."""

    def __init__(self, functions: Sequence[Callable[[Character], T]], sheet: dict[str, Any]) -> None:
        self._functions = functions
        self._readers: dict[str, set[int]] = {}  # By key: the indexes of the functions that have ever read it.
        self._read_keys: list[set[str]] = [set() for _ in functions]
        recorder = _ReadRecorder(sheet)
        self.results = [self._call_function(index, recorder) for index in range(len(functions))]

    def update_results(self, sheet: dict[str, Any], changed_keys: Iterable[str]) -> set[int]:
        """Recompute the results that depend on `changed_keys`, which have changed in `sheet`. Return their indexes."""
        indexes: set[int] = set()
        for key in changed_keys:
            if key in self._readers:
                indexes |= self._readers[key]
        for index in indexes:
            self.results[index] = self._call_function(index, _ReadRecorder(sheet))
        return indexes

    def _call_function(self, index: int, recorder: _ReadRecorder) -> T:
        read_keys = recorder.read_keys = self._read_keys[index]
        known_key_count = len(read_keys)
        result = self._functions[index](recorder)
        if len(read_keys) > known_key_count:
            for key in read_keys:
                self._readers.setdefault(key, set()).add(index)
        return result
