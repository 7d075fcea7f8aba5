"""Murdham's recap style.

It summarizes watches, foraging and good rests, and highlights bad rests, deaths, notable rolls and advancement.
"""

from collections.abc import Iterable
from typing import override

from campaign_journal.domain.events import Event
from campaign_journal.domain.murdham import events
from campaign_journal.domain.murdham.state import MurdhamState
from campaign_journal.domain.state import Character
from campaign_journal.domain.text import format_count, format_list

from ...recap.phrasing import format_count_in_words
from ...recap.routine import ARRIVAL, ActivityTemplate, ActivityTotal, RoutineActivity, summarize_totals
from ...recap.style import Gauge, Prominence, RecapStyle, Role
from ...sentence import Sentence, capitalize_first
from .event_renderers import format_activity
from .sheet import estimate_supply_days

WATCH = ActivityTemplate("spends|spend", "a watch {what}", "{count} watches {what}")
FORAGE = ActivityTemplate("forages|forage", "a ration", "{count} rations", zero="in vain", is_pooled=True)
REST = ActivityTemplate("rests|rest", "well", "well {times}")
EARNING = ActivityTemplate("earns|each earn", "a shilling", "{count} shillings")
FREEZING = ActivityTemplate("loses|each lose", "{count} health to the cold")
WAGES = ActivityTemplate("pays|each pay", "a shilling in wages", "{count} shillings in wages")
OMITTED_ACTIVITIES = ("forage", "wait", "guard")
LOW_SUPPLY_DAYS = 2
HIGHLIGHTED_EVENTS = (events.AdvancementSpent, events.AdvancementGranted, events.CharacterDowned)
OMITTED_EVENTS = (
    *(events.WatchSpent, events.PlaceDescribed, events.PlaceReached, events.SpringLeft),
    *(events.SkinsFilled, events.ChoiceLeftOpen, events.RationsSpoiled, events.ShelterLeft),
    *(events.AnimalMilked, events.RationsCooked, events.Recovered, events.CoinsHustled, events.ColdSuffered),
    *(events.RestBegun, events.RestDieRolled),
)
ROLES: dict[type[Event], Role] = {events.CharacterDowned: "down", events.AdvancementSpent: "advancement"}


class MurdhamRecap(RecapStyle):
    @override
    def get_prominence(self, event: Event, state: MurdhamState, verb: str) -> Prominence:
        if type(event) is events.RestTaken:
            return "moment" if event.unmet else "unsaid"
        if type(event) is events.ForageRolled:
            if event.lacking or event.perishables:
                return "unsaid"
            return "moment" if event.result == "water" else "plain"
        if isinstance(event, events.AbilityChecked):
            found_prey = type(event) is events.PreyTracked and event.passed
            is_lost = type(event) is events.WaySought and not event.passed
            return "moment" if found_prey or is_lost or event.face in (1, 20) else "plain"
        if type(event) is events.RollSpared:
            return "moment" if event.purpose == "tracking" else "unsaid"
        if type(event) is events.WagePaid:
            return "plain" if event.unpaid else "unsaid"
        if type(event) is events.TaleHeard:
            return "plain" if event.amount else "unsaid"
        if type(event) in OMITTED_EVENTS:
            return "unsaid"
        return "moment" if type(event) in HIGHLIGHTED_EVENTS else super().get_prominence(event, state, verb)

    @override
    def get_role(self, event: Event, state: MurdhamState, verb: str) -> Role:
        if type(event) is events.DownEnded:
            return "" if state.characters[event.who]["dead"] else "up"
        if type(event) is events.AbilityChecked and event.face not in (1, 20):
            return "check"
        return ROLES.get(type(event)) or super().get_role(event, state, verb)

    @override
    def get_routine_activities(self, event: Event, state: MurdhamState, verb: str) -> Iterable[RoutineActivity]:
        if type(event) is events.WatchSpent and event.activity not in OMITTED_ACTIVITIES:
            yield RoutineActivity(event.who, WATCH, format_activity(event.activity))
        elif type(event) is events.PlaceReached:
            yield RoutineActivity(event.who, ARRIVAL, event.place)
        elif type(event) is events.ForageRolled:
            yield RoutineActivity(event.who, FORAGE, amount=event.perishables)
        elif type(event) is events.RestTaken and verb != "downtime":
            yield RoutineActivity(event.who, REST)
        elif type(event) is events.CoinsHustled:
            yield RoutineActivity(event.who, EARNING, amount=event.amount)
        elif type(event) is events.ColdSuffered:
            yield RoutineActivity(event.who, FREEZING, amount=-event.amount)
        elif type(event) is events.WagePaid:
            yield RoutineActivity(event.payer, WAGES, amount=event.coins)

    @override
    def summarize_routine(
        self, totals: dict[ActivityTotal, list[int]], state: MurdhamState, day_count: int
    ) -> Iterable[Sentence]:
        """Yield the sentences that summarize `totals` over `day_count` days.

        If every present character shared the watches and rested well each day, start with a sentence such as "Three
        days on the road, fed and rested."
        """
        present_ids = {character.id for character in state.get_present_characters()}
        shared = [total for total, character_ids in totals.items() if set(character_ids) == present_ids]
        watches = [total for total in shared if total.template is WATCH]
        if day_count > 1 and watches and (rests := ActivityTotal(REST, "", day_count)) in shared:
            activities_text = format_list(total.detail for total in watches)
            yield Sentence(
                "{days} {spent}, fed and rested.",
                days=capitalize_first(format_count_in_words(day_count, "day")),
                spent=activities_text,
            )
            totals = {total: character_ids for total, character_ids in totals.items() if total not in (rests, *watches)}
        yield from summarize_totals(totals, state)

    @override
    def get_vital_field(self, state: MurdhamState) -> str:
        return "health"

    @override
    def get_gauges(self, character: Character, state: MurdhamState) -> dict[str, Gauge]:
        return {
            "health": Gauge(character["health"], character["max_health"]),
            "food": Gauge(character["rations"] + character["perishables"]),
            "water": Gauge(character["water"], character["waterskins"]),
            "coins": Gauge(character["coins"]),
        }

    @override
    def get_open_items(self, state: MurdhamState) -> Iterable[str]:
        yield from super().get_open_items(state)
        if must_rest_names := self.wording.build_status(state)[0]["must_rest"]:
            yield f"{format_list(must_rest_names)} must rest before anything else."
        supplies = dict(zip(("food", "water"), estimate_supply_days(state) or (), strict=False))
        if depleted_supplies := [supply for supply, days in supplies.items() if not days]:
            yield f"There is not enough {format_list(depleted_supplies, 'or')} for everyone to rest in camp."
        for supply, days in supplies.items():
            if 0 < days <= LOW_SUPPLY_DAYS:
                yield f"The {supply} will last {format_count(days, 'more day')}."
