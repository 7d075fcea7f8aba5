"""Sort messages, and group them into game sessions.

Only public messages determine session boundaries, so the sessions disclose nothing about secret messages.
"""

from bisect import bisect_right
from itertools import accumulate, groupby, pairwise
from operator import attrgetter

from .log import Log, Message

SessionMessages = list[Message]
"""The messages of one game session. The session starts at the first public one."""

MAX_ISOLATED_MESSAGES = 4  # Public messages.


def group_by_session(messages: list[Message], gap_seconds: float, log: Log) -> list[SessionMessages]:
    """Group `messages` by session name if any has one, and otherwise at pauses of `gap_seconds`."""
    messages = sorted(_fill_missing_timestamps(messages, log), key=_get_timestamp)
    if any(message.session for message in messages):
        return _group_by_session_name(messages)
    public_times = [_get_timestamp(message) for message in messages if message.is_public]
    starts = [
        index for index in range(1, len(public_times)) if public_times[index] - public_times[index - 1] >= gap_seconds
    ]
    if log.format != "csv":  # Spreadsheet rows are never casual messages between sessions.
        starts = _drop_isolated_starts(starts, len(public_times))
    # A secret message joins the nearer session.
    boundaries = [(public_times[index - 1] + public_times[index]) / 2 for index in starts]
    sessions: list[SessionMessages] = [[] for _ in range(len(boundaries) + 1)]
    for message in messages:
        sessions[bisect_right(boundaries, _get_timestamp(message))].append(message)
    return [part for session in sessions for part in _split_at_undated_starts(session)]


def _split_at_undated_starts(messages: SessionMessages) -> list[SessionMessages]:
    """Split `messages` so that each undated program start with a public message has its own game session."""
    sessions: list[SessionMessages] = [[]]
    previous_start = None
    for start, group in groupby(messages, attrgetter("undated_start")):
        run = list(group)
        if any(message.is_public for message in run):
            if previous_start not in (None, start):
                sessions.append([])
            previous_start = start
        sessions[-1] += run
    return sessions


def _drop_isolated_starts(starts: list[int], message_count: int) -> list[int]:
    """Return the indexes in `starts`, except those of groups too small to be a game session.

    Such a group is one message between two sessions, or a few between two sessions ten times as large.
    """
    sizes = [after - before for before, after in pairwise([0, *starts, message_count])]
    longest_before, longest_after = list(accumulate(sizes, max)), list(accumulate(reversed(sizes), max))[::-1]
    return [
        start
        for start, size, *neighbor_sizes in zip(starts, sizes[1:], longest_before[1:], longest_after[1:], strict=True)
        if size > MAX_ISOLATED_MESSAGES or min(neighbor_sizes) < (2 if size == 1 else 10 * size)
    ]


def _get_timestamp(message: Message) -> float:
    return message.timestamp or 0


def _fill_missing_timestamps(messages: list[Message], log: Log) -> list[Message]:
    """Return `messages`, with each missing timestamp copied from the previous public message."""
    last_timestamp = next((message.timestamp for message in messages if message.timestamp and message.is_public), None)
    dated_messages = []
    for message in messages:
        if message.timestamp is None and last_timestamp:
            log.changed.add("no time of its own, so given that of the message before", message.source_location)
            message = message._replace(timestamp=last_timestamp)
        elif message.is_public:
            last_timestamp = message.timestamp
        dated_messages.append(message)
    return dated_messages


def _group_by_session_name(messages: list[Message]) -> list[SessionMessages]:
    sessions: dict[str, SessionMessages] = {message.session.casefold(): [] for message in messages if message.is_public}
    if not sessions:
        return [messages]
    current = next(iter(sessions.values()))
    for message in messages:
        current = sessions.get(message.session.casefold(), current)
        current.append(message)
    return list(sessions.values())
