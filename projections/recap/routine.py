"""Counting and summarizing routine activity.

Totals are kept per character, so a summary is true of every character that it names.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, groupby, pairwise
from typing import NamedTuple

from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from ..sentence import Sentence, capitalize_first
from .phrasing import Clause, build_group_subject, format_frequency, format_number, join_clauses

MAX_ITEMIZED_ROUTE_LENGTH = 6  # In places. A longer round trip is not listed leg by leg.
_TRAVEL_PATTERN = re.compile("the road|travel")


class ActivityTemplate(NamedTuple):
    """The wording of one type of routine activity.

    For example: `ActivityTemplate("spends|spend", "a watch {what}", "{count} watches {what}")`. `{what}` is the
    activity's `detail`. The amount is `{count}` ("three"), `{times}` ("three times") or `{figure}` ("3").
    """

    verb: str  # `singular|plural`. Empty if there is no character and the template is a whole sentence.
    singular: str
    plural: str = ""  # For an amount above 1. Defaults to `singular`.
    zero: str = ""  # For an amount of 0. If empty, the activity is omitted.
    is_pooled: bool = False  # Whether the amounts of all participants are added together.


ARRIVAL = ActivityTemplate("reaches|reach", "{what}")
"""The template for reaching the place in an activity's `detail`. Arrivals form a route, and are not counted."""


class RoutineActivity(NamedTuple):
    """One occurrence of a routine activity."""

    character_id: int  # 0 if the activity has no character.
    template: ActivityTemplate
    detail: str = ""
    amount: int = 1


class ActivityTotal(NamedTuple):
    """The summed amount of the activities that have the same `template` and `detail`."""

    template: ActivityTemplate
    detail: str
    amount: int
    suffix: str = ""  # The text for the other places on a route.


def sum_activities(activities: Iterable[RoutineActivity]) -> dict[ActivityTotal, list[int]]:
    """Return each total of `activities`, in order of first occurrence, with the ids of its characters."""
    amounts: dict[tuple[int, ActivityTemplate, str], int] = {}
    routes: dict[int, list[str]] = {}
    for character_id, template, detail, amount in activities:
        if template is ARRIVAL:
            route = routes.setdefault(character_id, [])
            route += [detail] if route[-1:] != [detail] else []
            # Reinsert the key, so that a route is ordered by its last arrival.
            amounts.pop((character_id, template, ""), 0)
            detail = ""
        amounts[character_id, template, detail] = amounts.get((character_id, template, detail), 0) + amount
    pooled_amounts: dict[tuple[ActivityTemplate, str], int] = {}
    for (_, template, detail), amount in amounts.items():
        pooled_amounts[template, detail] = pooled_amounts.get((template, detail), 0) + amount
    ids_by_total: dict[ActivityTotal, list[int]] = {}
    for (character_id, template, detail), amount in amounts.items():
        if template is ARRIVAL:
            total = _build_route_total(routes[character_id])
        else:
            total = ActivityTotal(template, detail, pooled_amounts[template, detail] if template.is_pooled else amount)
        if total.amount or template.zero:
            ids_by_total.setdefault(total, []).append(character_id)
    return ids_by_total


def _build_route_total(places: list[str]) -> ActivityTotal:
    """Return the total that describes a route through `places`, which are in order of arrival."""
    *earlier_places, destination = places
    if destination in earlier_places and len(places) <= MAX_ITEMIZED_ROUTE_LENGTH:
        return ActivityTotal(ARRIVAL, places[0], 1, f", then {', then '.join(places[1:])} again")
    waypoints = format_list(place for place in dict.fromkeys(earlier_places) if place != destination)
    return ActivityTotal(
        ARRIVAL, destination, 1, " again" * (destination in earlier_places) + (waypoints and f", by way of {waypoints}")
    )


def summarize_totals(ids_by_total: dict[ActivityTotal, list[int]], state: State) -> Iterator[Sentence]:
    """Yield a sentence for each run of totals that apply to the same characters.

    For example: `Mira and Tor spend two watches on the road and reach Reed Fen.`
    """
    # One watch of travel goes without saying, if the same characters then arrive.
    implied = {
        total
        for total, following in pairwise(ids_by_total)
        if following.template is ARRIVAL
        and total.amount == 1
        and ids_by_total[total] == ids_by_total[following]
        and _TRAVEL_PATTERN.search(f"{total.template.singular} {total.detail}")
    }
    for character_ids, totals in groupby(
        filterfalse(implied.__contains__, ids_by_total), lambda total: sorted(ids_by_total[total])
    ):
        if character_ids == [0]:
            yield from (Sentence("{news}.", news=capitalize_first(_format_total(total))) for total in totals)
            continue
        clauses = [
            Clause(verb, [_format_total(total) for total in same_verb_totals], suffix)
            for (verb, suffix), same_verb_totals in groupby(totals, lambda total: (total.template.verb, total.suffix))
        ]
        yield join_clauses(clauses).with_subject(build_group_subject(state, character_ids))


def _format_total(total: ActivityTotal) -> str:
    forms = total.template
    template = {0: forms.zero, 1: forms.singular}.get(total.amount) or forms.plural or forms.singular
    count, times = format_number(total.amount), format_frequency(total.amount)
    return str(Sentence(template, what=total.detail, count=count, times=times, figure=f"{total.amount:,}"))
