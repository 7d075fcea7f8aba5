"""Errors found in a rule file, each with the path of the key at fault."""

from collections.abc import Iterable
from typing import TypedDict, override

from ..errors import Refusal
from ..text import format_list, format_suggestion, truncate_text

MAX_DIAGNOSTICS = 20
MAX_EXPANDED_STEPS = 30_000

type KeyPath = tuple[str | int, ...]


class Diagnostic(TypedDict):
    """One error, as `check-rules --json` prints it."""

    line: int | None
    place: str  # The formatted key path, such as "procedures.camp, step 2, adjust".
    cause: str


class RuleFileError(Refusal):
    """The rule file `file_name` is invalid. `diagnostics` lists its errors."""

    def __init__(self, file_name: str, diagnostics: list[Diagnostic]) -> None:
        lines = [
            ", ".join(
                filter(
                    None, [file_name, f"line {diagnostic['line']}" if diagnostic["line"] else "", diagnostic["place"]]
                )
            )
            + f": {diagnostic['cause']}"
            for diagnostic in diagnostics
        ]
        if len(diagnostics) >= MAX_DIAGNOSTICS:
            lines.append("There may be more. Fix these, and check again.")
        super().__init__("\n".join(lines))
        self.diagnostics = diagnostics


_STEP_LISTS = ("steps", "always", "day_ends", "revival", "joining", "after_pass")


class DiagnosticLimitError(Exception):
    """Checking has stopped, because of too many errors or too much work."""


class DiagnosticCollector:
    """Collects errors in order, without duplicates: a routine is compiled once for each use, but reported once."""

    def __init__(self) -> None:
        self.errors: dict[tuple[KeyPath, str], None] = {}
        self._step_count = 0

    def add_error(self, path: KeyPath, cause: str) -> None:
        """Record `cause` at `path`. Raise `DiagnosticLimitError` once there are MAX_DIAGNOSTICS errors."""
        self.errors[path, cause] = None
        if len(self.errors) >= MAX_DIAGNOSTICS:
            raise DiagnosticLimitError

    def add_unknown_name(self, path: KeyPath, noun: str, name: object, known_names: Iterable[str]) -> None:
        """Record at `path` that there is no `noun` called `name`, and suggest the closest of `known_names`."""
        self.add_error(path, describe_unknown_name(noun, str(name), known_names))

    def count_steps(self, path: KeyPath, count: int) -> None:
        """Add `count` to the work done. Past MAX_EXPANDED_STEPS, record an error at `path` and stop checking."""
        self._step_count += count
        if self._step_count > MAX_EXPANDED_STEPS:
            self.add_error(
                path, f"With its routines and choices written out, the file passes {MAX_EXPANDED_STEPS:,} steps."
            )
            raise DiagnosticLimitError


class NullCollector(DiagnosticCollector):
    """Discards errors. It compiles the rules that a journal stores, which were checked when they were adopted."""

    @override
    def add_error(self, path: KeyPath, cause: str) -> None:
        pass

    @override
    def count_steps(self, path: KeyPath, count: int) -> None:
        pass


def describe_unknown_name(noun: str, name: str, known_names: Iterable[str]) -> str:
    """Return a message that there is no `noun` called `name`, with the closest of `known_names`, or all of them."""
    names = list(known_names)
    fallback = f"Use {format_list(names, 'or', limit=25)}." if 0 < len(names) <= 25 else ""
    return f'There is no {noun} "{truncate_text(name, 40)}". {format_suggestion(name, names, fallback)}'.rstrip()


def format_key_path(path: KeyPath) -> str:
    """Return `path` as messages show it, such as "procedures.camp, step 2, adjust"."""
    text = ""
    for parent, key in zip(("", *path), path, strict=False):
        if isinstance(key, int):
            noun = "step" if "routines" in path or parent in _STEP_LISTS else "item"
            text = f"{text.removesuffix('.steps')}, {noun} {key + 1}"
        else:
            text += f"{', ' if isinstance(parent, int) else '.' * bool(text)}{truncate_text(key, 40)}"
    return text
