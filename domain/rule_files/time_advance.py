"""Moving a rule file's clock, with a stop at each time at which something is due."""

from collections.abc import Callable, Sequence
from typing import Any

from ..decision_context import DecisionContext
from ..effects.timers import find_next_timer, run_timers
from ..events import Event
from ..game_time import TimeScale
from .events import TimePassed


def advance_clock(
    context: DecisionContext[Any],
    scale: TimeScale,
    duration: int,
    end_day: Callable[[int], None] | None,
    after_timers: Callable[[Sequence[Event]], None],
) -> None:
    """Move the clock by `duration` time units of `scale`, and run each timer on the way at its own time.

    `end_day` is called in the last tick of each day that ends, with that day's number, or with 0 if only one ends.
    `after_timers` is called with the events of the effects that end, and the resources that recharge, at one time.
    """
    time = context.state.get_current_time()
    end = scale.check_time_limit(time + duration)
    has_several_days = end // scale.day_length - time // scale.day_length > 1
    first_index, segment_start = len(context.events), time
    while time < end:
        day, previous_time = time // scale.day_length + 1, time
        midnight, timer = day * scale.day_length, find_next_timer(context, time)
        time = min(end, midnight if end_day else end, end if timer is None else max(timer, time + 1))
        if end_day and time == midnight:
            _move_clock_to(context, scale, midnight - scale.tick_length)
            end_day(day if has_several_days else 0)
            timer = find_next_timer(context, previous_time)
        _move_clock_to(context, scale, time)
        is_timer_due = timer is not None and timer <= time
        if (is_timer_due or time == end) and len(context.events) > first_index + 1:
            # One `TimePassed` is stored for each interval between timers.
            other_events = [event for event in context.events[first_index:] if type(event) is not TimePassed]
            context.events[first_index:] = [*other_events, _build_time_passed(scale, time - segment_start)]
        if is_timer_due:
            timer_index = len(context.events)
            run_timers(context, previous_time, time)
            after_timers(context.events[timer_index:])
            first_index, segment_start = len(context.events), time


def _move_clock_to(context: DecisionContext[Any], scale: TimeScale, time: int) -> None:
    if (duration := time - context.state.get_current_time()) > 0:
        context.emit(_build_time_passed(scale, duration))


def _build_time_passed(scale: TimeScale, duration: int) -> TimePassed:
    ticks, minutes = divmod(duration, scale.tick_length)
    return TimePassed(ticks=ticks, minutes=minutes)
