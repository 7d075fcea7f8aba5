"""Completes a seat's line with the name of its character, so that a player can type `check stealth`."""

from collections.abc import Sequence

from campaign_journal.domain.arguments import Name
from campaign_journal.domain.command import Command, Verb
from campaign_journal.domain.state import PARTY, State
from campaign_journal.domain.text import find_closest_name, match_prefix, normalize_name

from .syntax import get_syntax

MISSPELLING_CUTOFF = 0.8  # The similarity from which a word is a mistyped name, and not the next argument.


def starts_with_actor(verb: type[Verb]) -> bool:
    """Return whether the first positional argument of `verb` is required, and names the character who acts."""
    positionals, _, required = get_syntax(verb)
    return issubclass(verb, Command) and verb.seat in required and next(iter(positionals), None) == verb.seat


def omits_actor(verb: type[Verb], words: Sequence[str], state: State, actor_name: str) -> bool:
    """Return whether `words`, the positional words of `verb`, leave out the acting character `actor_name`.

    A word that may be a name is never taken for the next argument, so a line that names someone else is not rewritten.
    """
    if not starts_with_actor(verb):
        return False
    positionals, _, required = get_syntax(verb)
    first, second, *_ = (*(normalize_name(word).partition(",")[0] for word in words), "", "")
    if [type(argument_type) for argument_type in positionals.values()][1:2] == [Name]:  # As in `give FROM TO GOODS`.
        return first != normalize_name(actor_name) and not match_prefix(second, state.ids_by_name)
    if first == PARTY or first in state.ids_by_name:
        return False
    if len(words) < sum(name in positionals for name in required):
        return True
    names = state.ids_by_name
    return not (match_prefix(first, names) or find_closest_name(first, names, MISSPELLING_CUTOFF))
