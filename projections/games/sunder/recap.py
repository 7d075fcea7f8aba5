"""Sunder's recap style.

It summarizes rests, and highlights Crits, Miffs, incapacitation, crafted items and purchases.
"""

from collections.abc import Iterable, Mapping
from typing import ClassVar, override

from campaign_journal.domain.events import Event
from campaign_journal.domain.state import Character
from campaign_journal.domain.sunder import events
from campaign_journal.domain.sunder.state import SunderState, get_potentials

from ...recap.routine import ActivityTemplate, RoutineActivity
from ...recap.style import Gauge, Prominence, RecapStyle, Role

HIGHLIGHTED_EVENTS = (
    *(events.ItemCrafted, events.ExperienceSpent, events.CharacterFell, events.RestForfeited),
    *(events.FalloutSuffered, events.DiedOfExhaustion, events.LevelGained),
)
OMITTED_EVENTS = (
    *(events.HoursPassed, events.RestJoined, events.TrainingFaded, events.BenefitsLost, events.MarksRolled),
    *(events.BeatsEarned, events.KnackTrained, events.WatchKept, events.FeatureUsed),
    *(events.MarksRegained, events.ResistancesRegained, events.StressCleared, events.ExhaustionEased),
)
HOURS = ActivityTemplate("", "an hour passes", "{count} hours pass")
HOURS_PER_DAY = 24
REST = ActivityTemplate("takes|take", "a {what} Rest", "{count} {what} Rests")
ROLES: dict[type[Event], Role] = {
    events.DamageTaken: "wound",
    events.FalloutSuffered: "wound",
    events.CharacterFell: "down",
    events.CharacterRose: "up",
    events.LevelGained: "advancement",
    events.DiedOfExhaustion: "fate",
}


class SunderRecap(RecapStyle):
    list_verbs: ClassVar[Mapping[str, tuple[str, str]]] = {
        **RecapStyle.list_verbs,
        **dict.fromkeys(("knacks", "perks", "abilities"), ("learns|learn", "loses|lose")),
        "damaged": ("damages the|each damage the", "mends the|each mend the"),
    }

    @override
    def get_prominence(self, event: Event, state: SunderState, verb: str) -> Prominence:
        if type(event) is events.TestRolled:
            if verb != "test":
                return "unsaid"  # The outcome of a Repair or a Craft is rendered when the rest ends.
            return "moment" if event.result in ("crit", "miff") else "plain"
        if type(event) is events.RestActionTaken:
            return "plain" if event.subject and event.action == "prepare" else "unsaid"
        if type(event) is events.RestEnded:
            return "moment" if event.interrupted else "unsaid"
        if type(event) is events.FalloutSuffered and not event.condition and verb == "damage":
            return "plain"
        if type(event) is events.StressTaken:
            return "unsaid" if event.amount else "moment"
        if type(event) in OMITTED_EVENTS:
            return "unsaid"
        return "moment" if type(event) in HIGHLIGHTED_EVENTS else super().get_prominence(event, state, verb)

    @override
    def get_role(self, event: Event, state: SunderState, verb: str) -> Role:
        if type(event) is events.TestRolled:
            return "action" if event.result in ("crit", "miff") else "check"
        return ROLES.get(type(event)) or super().get_role(event, state, verb)

    @override
    def get_losses(self, event: Event, state: SunderState) -> Iterable[tuple[str, str, int]]:
        if type(event) is events.DamageTaken:
            return [("Stress", "", event.stress)] if event.held and event.stress else []
        if type(event) is events.FalloutSuffered:
            return [("marks", "", event.marks)] if event.marks else []
        return super().get_losses(event, state)

    @override
    def get_routine_activities(self, event: Event, state: SunderState, verb: str) -> Iterable[RoutineActivity]:
        if type(event) is events.HoursPassed:
            if event.hours >= HOURS_PER_DAY:  # The headings of the periods show shorter times.
                yield RoutineActivity(0, HOURS, amount=event.hours)
        elif type(event) is events.RestJoined:
            yield RoutineActivity(event.who, REST, state.rest.title())

    @override
    def get_vital_field(self, state: SunderState) -> str:
        return "marks"

    @override
    def get_gauges(self, character: Character, state: SunderState) -> dict[str, Gauge]:
        def sum_track(track: str) -> Gauge:
            return Gauge(sum(character[f"{potential}.{track}"] for potential in get_potentials(character)))

        tracks = {"Resistances": sum_track("resistance"), "Stress": sum_track("stress")}
        return {
            "Marks": Gauge(character["marks"], character["max_marks"]),
            **tracks,
            "Beats": Gauge(character["beats"]),
        }

    @override
    def get_open_items(self, state: SunderState) -> Iterable[str]:
        if state.rest:
            yield f"A {state.rest.title()} Rest is still under way."
        yield from super().get_open_items(state)
