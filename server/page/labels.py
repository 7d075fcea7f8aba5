"""Rewords help and errors, which are written for a command line, in the terms of a form."""

import re
from collections.abc import Collection

from campaign_journal.domain.command import Instruction
from campaign_journal.domain.hints import CommandHint, ForceHint, HelpHint, Hint, OptionHint, SyntaxHint, VerbHint
from campaign_journal.domain.text import collapse_whitespace, format_list
from campaign_journal.journals import JournalError

_OPTION = re.compile(r"(?<!\S)--([a-z][a-z-]*)( [A-Z]{2,}\b)?")


def format_label(name: str) -> str:
    """Return the label of the verb or argument `name`. A name with no vowel is an abbreviation, such as DC."""
    words = name.replace("-", " ").replace("_", " ")
    return words.capitalize() if re.search("[^b-df-hj-np-tv-xz]", words) else words.upper()


def replace_options_with_labels(text: str) -> str:
    """Return `text` with each option replaced by the label of its control."""
    return _OPTION.sub(lambda option: _quote_label(option[1]), text).replace("`", "")


def get_command_summary(command: type[Instruction]) -> str:
    """Return the first sentence of the help of `command`. The other sentences are about typing it."""
    return replace_options_with_labels(collapse_whitespace(command.__doc__ or "").partition(". ")[0].rstrip(".") + ".")


def format_form_error(error: JournalError, options: Collection[str] = (), verbs: Collection[str] = ()) -> str:
    """Return the message of `error` with no command-line syntax in its hints.

    A hint is kept if it refers to one of `options`, for which the form has controls, or to one of `verbs`, for which
    the page has buttons.
    """

    def format_hint(hint: Hint) -> str:
        match hint:
            case ForceHint():
                return "To overrule, tick “Force” and fill in “Why”." if "--force" in options else ""
            case OptionHint():
                labels = [_quote_label(option) for option in hint.options if option in options]
                return f"Use {format_list(labels, 'or')}." if labels else ""
            case CommandHint() if hint.verb in verbs:
                button = _quote_label(hint.verb)
                return f"{hint.label}: use {button}." if hint.label else f"Use {button}."
            case VerbHint() if all(verb in verbs for verb in hint.verbs):
                return hint.text
            case CommandHint() | VerbHint() | SyntaxHint() | HelpHint():
                return ""
        return str(hint)

    return replace_options_with_labels(error.format_message(format_hint))


def _quote_label(name: str) -> str:
    return f"“{format_label(name.removeprefix('--'))}”"
