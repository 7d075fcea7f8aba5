"""Detects mistyped options in free text, where a typo of `--secret` or `--why` would disclose a secret."""

import re
from collections.abc import Sequence

from campaign_journal.domain.command import Verb
from campaign_journal.domain.errors import UsageError
from campaign_journal.domain.hints import SyntaxHint
from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.text import truncate_text

from .syntax import get_syntax, make_usage_error
from .tokenizer import to_free_text

REASON_OPTION = "--why"
_MALFORMED_OPTION = compile_lazily(r"[-–—−‐]+([a-z][a-z_-]*)(?:=.*|\W*)", re.IGNORECASE | re.DOTALL)
_MISSPACED_OPTIONS = {
    "--secret": compile_lazily(r"^(?:--|[–—]) secret\b|^(?-i:secret )|^secret:|(?:--|[–—]) ?secret$", re.IGNORECASE),
    REASON_OPTION: compile_lazily(r"-- ?why\b", re.IGNORECASE),
}


def normalize_option(name: str) -> str:
    """Return the option for `name`, which has no leading dashes: `--dry-run` for `DRY_RUN`."""
    return f"--{name.lower().replace('_', '-')}"


def read_free_text(command: type[Verb], words: list[str]) -> list[str]:
    """Return `words` as free text. Raise `UsageError` if they are unquoted and hold a mistyped option of `command`."""
    text = to_free_text(words)
    if text != words[:1]:  # Neither one word nor one quoted string.
        check_no_option_in_text(command, words, " ".join(text))
    return text


def check_no_option_in_text(command: type[Verb], words: Sequence[str], text: str) -> None:
    """Raise `UsageError` if `words`, or `text` that joins them, contain a mistyped option of `command`."""
    options = get_syntax(command).options
    for word in words:
        if (match := _MALFORMED_OPTION.fullmatch(word)) and (option := normalize_option(match[1])) in options:
            raise make_option_in_text_error(command, word, option)
    for option, pattern in _MISSPACED_OPTIONS.items():
        if option in options and (match := pattern.search(text)):
            raise make_option_in_text_error(command, match[0], option)


def make_option_in_text_error(command: type[Verb], word: str, option: str) -> UsageError:
    """Return the error for `word`, which is in the free text of `command` but resembles `option`."""
    advice = f"For the option, type {option} before any --. If it is text, put all of the text in one pair of quotes."
    return make_usage_error(
        command, f'"{truncate_text(word)}" would be part of the text.', SyntaxHint(advice, inline=True)
    )
