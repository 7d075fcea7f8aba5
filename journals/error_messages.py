"""Adapts the hints of an error to a player's seat and to a chat. The page's forms have their own wording."""

from collections.abc import Collection, Mapping
from copy import replace

from campaign_journal.domain.errors import JournalError, StorageError
from campaign_journal.domain.hints import (
    CommandHint,
    HelpHint,
    Hint,
    OptionHint,
    OptionListHint,
    TextHint,
    VerbHint,
)
from campaign_journal.projections.visibility import Audience

from .capabilities import Capabilities
from .parsing.syntax import get_syntax

HELP_VERB = "help"

type Permissions = Mapping[str, Collection[str]]
"""Maps each verb that a user may type to the options, such as `--dice`, that they may give it."""


def _build_permissions(capabilities: Capabilities) -> Permissions:
    """Return the verbs that `capabilities` permit, each with its permitted options."""
    permissions: dict[str, Collection[str]] = {HELP_VERB: ()}
    for verb in (*capabilities.get_commands().values(), *capabilities.get_queries().values()):
        withheld = capabilities.get_withheld_fields(verb)
        permissions[verb.verb] = {
            option for option, (name, _) in get_syntax(verb).options.items() if name not in withheld
        }
    return permissions


def restrict_hints(error: JournalError, capabilities: Capabilities) -> None:
    """Rewrite the hints of `error` in place, so that none advises a verb or an option outside `capabilities`."""
    permissions = _build_permissions(capabilities)
    error.hints = tuple(filter(None, (_restrict_hint(hint, permissions) for hint in error.hints)))


def _restrict_hint(hint: Hint, permissions: Permissions) -> Hint | None:
    """Return `hint` restricted to `permissions`, a hint to ask the GM, or None if no part of it applies."""
    match hint:
        case OptionHint():
            options = tuple(
                option for option in hint.options if any(option in permitted for permitted in permissions.values())
            )
            if not options:
                return None
            return replace(hint, options=options) if isinstance(hint, OptionListHint) else hint
        case CommandHint() if not _is_hint_permitted(hint, permissions):
            return TextHint(f"{hint.label}: ask the GM." if hint.label else "Ask the GM.", inline=hint.inline)
        case VerbHint() if not all(verb in permissions for verb in hint.verbs):
            return TextHint("Ask the GM.", inline=hint.inline)
    return _adapt_help_hint(hint)


def _is_hint_permitted(hint: CommandHint, permissions: Permissions) -> bool:
    """Return whether `permissions` include every verb and option that `hint` advises."""
    has_verbs = hint.verb in permissions and (not hint.requires or hint.requires in permissions)
    return has_verbs and all(option in permissions[hint.verb] for option in hint.options)


def format_chat_message(error: JournalError, audience: Audience) -> str:
    """Return the message of `error` for a chat, where there is no `campaign` program.

    Players get no storage details, which may name an entry.
    """
    if audience.is_players and isinstance(error, StorageError):
        return "The journal cannot be used just now. Tell the GM."
    return error.format_message(lambda hint: str(_adapt_help_hint(hint)))


def _adapt_help_hint(hint: Hint) -> Hint:
    """Return `hint`, with the `help` verb in place of `campaign --help` if it is a `HelpHint`."""
    return replace(hint, help_command=HELP_VERB) if isinstance(hint, HelpHint) else hint
