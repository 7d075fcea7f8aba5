"""The current status of each quest, as the GM or the players know it.

A status change is `[title, status, entry number if secret or else 0]`. `State.quest_index` holds the changes by hash
bucket and by key, which is the normalized title. `State.quests` holds their order, as a string with one `_format_line`
for each. State is copied on write, and a string is copied and searched many times as fast as a list.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

from .state import State
from .text import normalize_name

_BUCKET_COUNT = 32  # A change copies one bucket of the index instead of all quests.


class QuestStatus(NamedTuple):
    """A quest's latest status. `secret` is true if a secret entry set it."""

    title: str
    status: str  # open, done or failed
    secret: bool


def get_known_quests(state: State, for_players: bool, prefix: str = "") -> dict[str, QuestStatus]:
    """Return the status of each quest whose key starts with `prefix`, by key, in order of last change.

    `for_players` omits secret changes.
    """
    quests: dict[str, QuestStatus] = {}
    for text in state.quests.split(f"\n{prefix}")[1:]:
        key_suffix, secret_entry, _ = text.split("\t", 2)
        key, is_visible = prefix + key_suffix, secret_entry == "0" or not for_players
        if is_visible and (quest := _find_status(state, key, for_players)):
            quests.pop(key, None)
            quests[key] = quest
    return quests


def find_known_quest(state: State, title: str, for_players: bool) -> QuestStatus | None:
    """Return the status of the quest `title`, or None if there is none. `for_players` omits secret changes."""
    return _find_status(state, normalize_name(title), for_players)


def count_quests(state: State) -> int:
    """Return the number of quests, including closed and secret ones."""
    return sum(map(len, state.quest_index.values()))


def _find_status(state: State, key: str, for_players: bool) -> QuestStatus | None:
    for title, status, secret_entry in reversed(_get_quest_changes(state, key)):
        if not (secret_entry and for_players):
            return QuestStatus(title, status, bool(secret_entry))
    return None


def _format_line(key: str, secret_entry: int) -> str:
    """Return the line of `State.quests` for one change. A key contains no line break and no tab."""
    return f"\n{key}\t{secret_entry}\t"


def _get_bucket_name(key: str) -> str:
    return str(crc32(key.encode()) % _BUCKET_COUNT)


def _get_quest_changes(state: State, key: str) -> Sequence[list[Any]]:
    """Return the status changes of the quest whose normalized title is `key`, oldest first."""
    return state.quest_index.get(_get_bucket_name(key), {}).get(key, ())


def _set_quest_changes(state: State, key: str, changes: list[list[Any]]) -> None:
    bucket_name = _get_bucket_name(key)
    state.quest_index = state.quest_index | {bucket_name: state.quest_index.get(bucket_name, {}) | {key: changes}}


def record_status_change(state: State, title: str, status: str, secret_entry: int) -> None:
    """Set the `status` of the quest `title`. A public change, whose `secret_entry` is 0, replaces earlier ones."""
    key = normalize_name(title)
    changes = _get_quest_changes(state, key)
    if not secret_entry:
        for _, _, earlier_entry in changes:
            state.quests = state.quests.replace(_format_line(key, earlier_entry), "", 1)
        changes = ()
    state.quests += _format_line(key, secret_entry)
    _set_quest_changes(state, key, [*changes, [title, status, secret_entry]])


def reveal_status_changes(state: State, entry_number: int) -> None:
    """Make public the status changes of the secret entry `entry_number`."""
    while entry_number and (key_end := state.quests.find(f"\t{entry_number}\t")) >= 0:
        key = state.quests[state.quests.rfind("\n", 0, key_end) + 1 : key_end]
        state.quests = state.quests.replace(_format_line(key, entry_number), _format_line(key, 0))
        changes = _get_quest_changes(state, key)
        _set_quest_changes(
            state, key, [[*change[:2], 0] if change[2] == entry_number else change for change in changes]
        )
