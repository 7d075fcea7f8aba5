"""Typed advice on how to recover from an error.

`str(hint)` is the command line's wording. Other interfaces choose their wording by the hint's type and fields.
"""

from collections.abc import Container, Sequence
from typing import override

from msgspec import Struct


class Hint(Struct, frozen=True, kw_only=True):
    """Base class of hints. An `inline` hint continues the previous line of the message instead of starting one."""

    inline: bool = False


class TextHint(Hint, frozen=True):
    """Advice that holds in every interface and for every user."""

    text: str

    @override
    def __str__(self) -> str:
        return self.text


class SyntaxHint(TextHint, frozen=True):
    """Advice on how to type a line, such as where quotes go. A form omits it."""


class OptionHint(TextHint, frozen=True):
    """Advice to add one of `options`, such as `--by`. Users who may give none of them do not see `text`."""

    options: Sequence[str]


class OptionListHint(OptionHint, frozen=True):
    """Lists `options` in place of `{}` in `text`. A user sees only the options that they may give."""

    @override
    def __str__(self) -> str:
        *others, last = self.options
        return self.text.format(f"{', '.join(others)} and {last}" if others else last)


class ForceHint(OptionHint, frozen=True):
    """The GM can overrule the refusal."""

    text: str = 'To overrule, add: --force --why "the reason"'
    options: Sequence[str] = ("--force",)


class CommandHint(Hint, frozen=True):
    """A command to run. `line` starts with its verb, and `label` says what it achieves, such as "First".

    `requires` is a further verb that a user must be allowed to use, if `line` has the same effect as that verb.
    """

    line: str
    label: str = ""
    requires: str = ""

    @property
    def verb(self) -> str:
        return self.line.partition(" ")[0].rstrip(",")

    @property
    def options(self) -> list[str]:
        return [word for word in self.line.split() if word.startswith("--") and word != "--"]

    @override
    def __str__(self) -> str:
        return f"{self.label or 'Type'}: {self.line}"


class VerbHint(TextHint, frozen=True):
    """Advice in prose to use `verbs`. Users who may not use all of them do not see `text`."""

    verbs: Sequence[str]


class NameHint(Hint, frozen=True):
    """The known `name` that is closest to a misspelled one."""

    name: str

    @override
    def __str__(self) -> str:
        return f'Did you mean "{self.name}"?' if " " in self.name else f"Did you mean {self.name}?"


class HelpHint(Hint, frozen=True):
    """A pointer to the list of verbs, which `help_command` prints."""

    help_command: str = "campaign --help"

    @override
    def __str__(self) -> str:
        return f"For the verbs, see: {self.help_command}"


def parse_hint(text: str, verbs: Container[str]) -> Hint:
    """Return the hint for one line of a rule file's advice. `LABEL: VERB ...` is a command if VERB is in `verbs`."""
    label, _, line = text.partition(": ")
    hint = CommandHint(line, label)
    return hint if label and hint.verb in verbs else TextHint(text)
