"""Detects that a shipped rule file has a higher `revision` than the copy that a journal plays by."""

import re
from functools import cache
from typing import TypedDict

from campaign_journal.domain.patterns import compile_lazily
from campaign_journal.domain.verbs import Adopt

from .rule_files import list_shipped_games, read_shipped_file
from .storage.stored_history import StoredHistory

# Parsing the TOML would add its import and several milliseconds to every `status`.
_NAME_PATTERN = compile_lazily(r"""^name *= *["']([\w-]+)["']""", re.MULTILINE)
_REVISION_PATTERN = compile_lazily(r"^revision *= *([0-9]{1,9})\b", re.MULTILINE)


class RulesUpdate(TypedDict):
    """A shipped `game` whose `revision` is higher than the journal's. `is_extended` if a file adds to that game."""

    game: str
    revision: int
    journal_revision: int
    is_extended: bool


def parse_revision(text: str) -> int:
    """Return the `revision` of the rule file `text`, or 1 if it has none."""
    return int(match[1]) if (match := _REVISION_PATTERN.search(text)) else 1


@cache
def _read_shipped_revision(game: str) -> int:
    return parse_revision(read_shipped_file(game))


def find_rules_update(history: StoredHistory) -> RulesUpdate | None:
    """Return the update for the shipped game that `history` plays or extends, or None if there is none."""
    rulebook = history.state.rulebook
    if (
        rulebook
        and rulebook.name in list_shipped_games()
        and rulebook.rules.get("revision", 1) >= _read_shipped_revision(rulebook.name)
    ):
        return None  # The usual case needs no stored entry.
    texts = history.get_rule_texts()
    if not texts or not (match := _NAME_PATTERN.search(texts[0])) or (game := match[1]) not in list_shipped_games():
        return None
    update = RulesUpdate(
        game=game,
        revision=_read_shipped_revision(game),
        journal_revision=parse_revision(texts[0]),
        is_extended=len(texts) > 1,
    )
    return update if update["revision"] > update["journal_revision"] else None


def format_rules_update(update: RulesUpdate) -> str:
    """Return the line of `status` that announces `update`."""
    game, kept = update["game"], "the sheets and your additions" if update["is_extended"] else "the sheets"
    return f"The built-in {game} rules are newer than this journal's. To move to them, keeping {kept}: adopt {game}"


def preserve_extension(command: Adopt, history: StoredHistory) -> Adopt:
    """Return `command`, with the journal's extending file added if it updates the shipped game under that file."""
    update = find_rules_update(history)
    if update and update["is_extended"] and command.text == (read_shipped_file(update["game"]),):
        return command.model_copy(update={"text": (*command.text, history.get_rule_texts()[-1])})
    return command
