"""Watch bookkeeping: selecting the characters who act, counting watches awake, and advancing the clock."""

from collections.abc import Callable, Sequence

from ..effects.timers import run_elapsed_timers
from ..followers import collect_followers
from ..hints import CommandHint
from ..state import Character, CharacterRef, format_names
from ..text import quote_name
from .abilities import MurdhamContext, require_no_one_down
from .afflictions import end_afflictions
from .events import ClockMoved, GrewGroggy, WatchSpent
from .rest_resolution import resolve_pending_rests
from .state import WATCHES, MurdhamState
from .wages import pay_wages

GROGGY_WATCH = 3


def must_rest(character: Character) -> bool:
    """Return whether `character` has been awake so long that their next action must be a rest."""
    return bool(character["awake"] >= GROGGY_WATCH)


def include_eligible_followers(
    state: MurdhamState, characters: list[Character], is_eligible: Callable[[Character, Character], bool]
) -> list[Character]:
    """Return `characters`, then each follower for whom `is_eligible(follower, leader)` is true."""
    return collect_followers(state, characters, ("follows",), is_eligible)


def is_with_leader(state: MurdhamState, follower: Character, leader: Character) -> bool:
    """Return whether `follower` is present and at the same place as `leader`."""
    return not state.get_absence_reason(follower) and follower["place"] == leader["place"]


def require_no_pending_choice(context: MurdhamContext, character: Character) -> None:
    """Refuse if `character` has a forage result left to choose."""
    if "_choice" in character:
        context.refuse_unless_kept(
            f"{character.name} has yet to choose what they foraged.",
            CommandHint(f"choose {quote_name(character.name)} fruit (or fish, critters, prey, water)", "First"),
        )


def select_watch_actors(
    context: MurdhamContext, refs: Sequence[CharacterRef], alone: bool, is_rest: bool
) -> list[Character]:
    """Return the characters `refs` and, unless `alone`, their eligible followers.

    If `refs` is empty, return everyone who has yet to act. A follower who must rest is eligible only if `is_rest`.
    """
    state = context.state

    def is_eligible(character: Character, leader: Character) -> bool:
        is_ready = (
            not state.has_acted(character) and "_choice" not in character and (is_rest or not must_rest(character))
        )
        return is_ready and is_with_leader(state, character, leader)

    require_no_one_down(context)
    party = context.get_actors(refs)
    if not refs:
        return [character for character in party if not state.has_acted(character)]
    for character in party:
        if state.has_acted(character):
            context.refuse_unless_kept(
                f"{character.name} has already acted in this watch. Still to act: "
                f"{format_names(state.get_pending_actors())}."
            )
    return party if alone else include_eligible_followers(state, party, is_eligible)


def spend_watch(context: MurdhamContext, party: list[Character], activity: str) -> None:
    """Record a watch of `activity` for `party`.

    A third watch awake makes a character groggy, and a fourth is refused unless forced.
    """
    for character in party:
        require_no_pending_choice(context, character)
    if overdue := [character for character in party if must_rest(character)]:
        names_text = " ".join(quote_name(character.name) for character in overdue[:12])
        context.refuse_unless_forced(
            f"After three watches awake, {format_names(overdue)} must rest.", CommandHint(f"rest {names_text}")
        )
    for character in party:
        context.emit(WatchSpent(who=character.id, activity=activity))
    for character in party:
        if must_rest(character) and not character["groggy"]:
            context.emit(GrewGroggy(who=character.id))


def close_watch_if_complete(context: MurdhamContext) -> None:
    """If everyone present has acted, resolve the pending rests, pay any wages that are due, and move the clock."""
    state = context.state
    has_begun = False
    for character in state.characters.values():
        if state.has_acted(character):
            has_begun = True
        elif not state.get_absence_reason(character):
            return
    if has_begun:
        resolve_pending_rests(context)
        if state.get_clock()["watch"] == WATCHES[-1]:
            pay_wages(context)
        advance_clock(context, 1)


def advance_clock(context: MurdhamContext, watch_count: int) -> None:
    """Advance the clock by `watch_count` watches, run the timers that are due, and end one-watch afflictions."""
    start = context.state.watches
    context.emit(ClockMoved(watches=watch_count))
    run_elapsed_timers(context, start)
    for character in context.state.characters.values():
        if character["afflictions"]:
            end_afflictions(context, character, "watch", ("watch",))
