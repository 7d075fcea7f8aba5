"""Classifies a line as a request for help, a query or a write."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from campaign_journal.domain.command import PROGRAM_VERBS
from campaign_journal.domain.verbs import Rule

from . import queries
from .parser import parse_arguments

if TYPE_CHECKING:
    from .query import Query

HELP_OPTIONS = ("--help", "-h")
HELP_WORDS = ("help", "?", *HELP_OPTIONS)


class HelpRequest(NamedTuple):
    """A request for help on the verb that `words` begin with, or for the list of verbs if there are no `words`."""

    words: Sequence[str]


class QueryRequest(NamedTuple):
    """A request to read. `as_json` is whether `--json` was given."""

    query: Query
    as_json: bool = False


class WriteRequest(NamedTuple):
    """Any other request. Its `words` are left to `parse_words`, since their grammar depends on the rules in force."""

    words: Sequence[str]


def parse_request(words: Sequence[str]) -> HelpRequest | QueryRequest | WriteRequest:
    """Classify the `words` of a line, without opening a journal. Raise `UsageError` for a malformed query."""
    verb = words[0].lower() if words else "help"
    if verb in HELP_WORDS or any(word in HELP_OPTIONS for word in takewhile("--".__ne__, words)):
        return HelpRequest([word for word in words if word.lower() not in HELP_WORDS])
    lists_rules = verb == Rule.verb and all(word.startswith("--") for word in words[1:])
    # The test of `PROGRAM_VERBS` keeps a write from loading `queries`.
    if lists_rules or (verb in PROGRAM_VERBS and verb in queries.QUERIES):
        query_type = queries.HouseRules if lists_rules else queries.QUERIES[verb]
        values, _ = parse_arguments(query_type, words[1:])
        as_json = values.pop("json", False)
        return QueryRequest(query_type(**values), as_json)
    return WriteRequest(words)
