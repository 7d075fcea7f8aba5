"""The traversal from leaders to their followers, which the games and the seat permissions share."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from .state import Character, State


def collect_followers(
    state: State,
    leaders: Sequence[Character],
    leader_fields: Sequence[str],
    predicate: Callable[[Character, Character], bool] = lambda follower, leader: True,
) -> list[Character]:
    """Return `leaders`, then their followers breadth first, with each leader's followers in roster order.

    A follower holds its leader's id in one of `leader_fields`. A follower for which `predicate(follower, leader)` is
    false is left out, and so are the followers that are reached only through it.
    """
    followers_by_leader = defaultdict(list)
    for character in state.characters.values():
        for field in leader_fields:
            if leader_id := character.get(field):
                followers_by_leader[leader_id].append(character)
    party = list(leaders)
    visited_ids = {character.id for character in party}
    for leader in party:  # `party` is also the queue.
        for follower in followers_by_leader[leader.id]:
            if follower.id not in visited_ids and predicate(follower, leader):
                visited_ids.add(follower.id)
                party.append(follower)
    return party
