"""Errors that a user can cause. Each holds its cause, the argument at fault and typed hints, so no code parses text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import override

from .hints import ForceHint, Hint, TextHint


class JournalError(Exception):
    """Base class of all errors. Nothing was written. `str(error)` is the command line's message.

    `cause` says what is wrong. `advice` and `more_advice` say what to do next, and are stored in `hints`: a string
    becomes a `TextHint`, and an empty one is dropped. `argument` is the name of the command's field at fault, if any.
    """

    exit_code = 1

    def __init__(self, cause: str = "", advice: str | Hint = "", *more_advice: str | Hint, argument: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.hints = tuple(TextHint(hint) if isinstance(hint, str) else hint for hint in (advice, *more_advice) if hint)
        self.argument = argument
        self.location = ""  # The script file and line that failed, printed above the cause.

    @property
    def advice(self) -> str:
        """The hints as the command line prints them, one per line."""
        return "\n".join(map(str, self.hints))

    def format_message(self, format_hint: Callable[[Hint], str] = str) -> str:
        """Return the location, the cause and the hints. A hint is omitted if `format_hint` returns "" for it."""
        message = f"{self.location}\n{self.cause}" if self.location else self.cause
        for hint in self.hints:
            if text := format_hint(hint):
                message += f" {text}" if hint.inline else f"\n{text}"
        return message

    @override
    def __str__(self) -> str:
        return self.format_message()


class Refusal(JournalError):
    """The rules refuse the command, or it has an unknown name or wrong dice, or a check failed."""

    @property
    def can_force(self) -> bool:
        """Whether `--force` would overrule this refusal."""
        return any(isinstance(hint, ForceHint) for hint in self.hints)


class UsageError(JournalError):
    """The input is not a well-formed command."""

    exit_code = 2


class StorageError(JournalError):
    """The journal cannot be read or written."""

    exit_code = 3


@contextmanager
def attribute_errors_to(argument: str) -> Iterator[None]:
    """Set `argument` on any `JournalError` that the block raises without one."""
    try:
        yield
    except JournalError as error:
        error.argument = error.argument or argument
        raise


def build_missing_extra_error(feature: str, extra: str) -> UsageError:
    """Return the error for a `feature` whose optional dependency group `extra` is not installed."""
    return UsageError(
        f'{feature} needs an extra. In the project\'s directory: pip install ".[{extra}]"\n'
        f'Or, if you installed with pipx: pipx install --force ".[{extra}]"'
    )
