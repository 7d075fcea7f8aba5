"""Formatting of Murdham's clock, sheet and status."""

from collections.abc import Iterable
from typing import Any, override

from campaign_journal.domain.events import Event, NumberAdjusted
from campaign_journal.domain.murdham import events
from campaign_journal.domain.murdham.afflictions import get_affliction_duration
from campaign_journal.domain.murdham.camp import get_cooking_capacity
from campaign_journal.domain.murdham.skills import is_automated_skill
from campaign_journal.domain.murdham.state import ABILITIES, MurdhamState
from campaign_journal.domain.murdham.turns import must_rest
from campaign_journal.domain.murdham.weather import get_water_requirement, is_exposed_to_precipitation, is_freezing
from campaign_journal.domain.state import format_names
from campaign_journal.domain.text import format_count, format_list

from ...wording import Wording, build_list_rows, format_with_maximum

PACK_ITEM_LABELS = {"rations": "ration", "perishables": "perishable"} | {
    f"{kit}_kits": f"{kit} kit" for kit in ("camping", "cooking", "fishing", "trapping")
}
TOTALS_BY_EVENT: dict[type[Event], tuple[str, str]] = {
    events.ForageRolled: ("food_found", "perishables"),
    events.CarcassButchered: ("food_found", "perishables"),
    events.AnimalMilked: ("food_found", ""),
    events.MealEaten: ("food_eaten", ""),
    events.RationsSpoiled: ("food_spoiled", "perishables"),
    events.WagePaid: ("coins_spent", "coins"),
    events.CoinsHustled: ("coins_gained", "amount"),
}


def estimate_supply_days(state: MurdhamState) -> tuple[int, int] | None:
    """Return the days of food and of water that the present characters can share, at one rest a day.

    Return None if none of them needs supplies.
    """
    party = state.get_present_characters()
    if not (consumers := [character for character in party if not state.can_graze(character)]):
        return None
    perishables, rations, water = (
        sum(character[field] for character in party) for field in ("perishables", "rations", "water")
    )
    if state.rules["spoil"]:
        cooked = sum(min(character["perishables"], get_cooking_capacity(state, character)) for character in party)
        perishables = min(perishables, len(consumers) + cooked)
    daily_water = sum(get_water_requirement(state, character) for character in consumers)
    spring_water = sum(get_water_requirement(state, character) for character in consumers if "_spring" in character)
    return (perishables + rations) // len(consumers), (water + spring_water) // daily_water


def _format_weather_status(state: MurdhamState) -> list[str]:
    if state.weather == "clear":
        return []
    exposure_checks = (("Without shelter", is_exposed_to_precipitation), ("Without warm clothes", is_freezing))
    sentences = [f"Weather: {state.weather}."]
    for label, is_exposed in exposure_checks:
        if exposed := [character for character in state.get_present_characters() if is_exposed(state, character)]:
            sentences.append(f"{label}: {format_names(exposed)}.")
    return [" ".join(sentences)]


def _build_skills_row(skills: list[str]) -> list[tuple[str, str]]:
    skills_text = ", ".join(f"{skill}*" if is_automated_skill(skill) else skill for skill in skills)
    legend = "   (* applied by the journal)" if any(map(is_automated_skill, skills)) else ""
    return [("Skills", skills_text + legend)] if skills else []


def _build_wage_row(sheet: dict[str, Any]) -> list[tuple[str, str]]:
    terms = [
        text.format(sheet[field]) for field, text in (("wage", "{}ʂ a day"), ("owed", "{}ʂ owed")) if sheet.get(field)
    ]
    return [("Wage", ", ".join(terms))] if terms else []


class MurdhamWording(Wording):
    @override
    def format_label(self, field: str) -> str:
        name = field.removeprefix("max_")
        return ("" if name == field else "maximum ") + (
            name.upper() if name in ABILITIES else super().format_label(name)
        )

    @override
    def format_time(self, clock: dict[str, Any]) -> str:
        return f"Day {clock['day']}, {clock['watch']}"

    @override
    def get_location(self, state: MurdhamState, character_ids: Iterable[int]) -> str:
        characters = (
            state.characters[character_id] for character_id in character_ids if character_id in state.characters
        )
        subject = next((character for character in characters if not state.has_flag(character, "stash")), None)
        subject = subject or next(
            (character for character in state.characters.values() if not state.get_absence_reason(character)), None
        )
        return str(subject["place"]) if subject else ""

    @override
    def format_pending_actors(self, state: MurdhamState) -> str:
        choosing = [character for character in state.get_present_characters() if "_choice" in character]
        down = [character for character in state.get_present_characters() if state.has_flag(character, "down")]
        waiting = (
            ("To be healed, or die", down),
            ("Still to act", state.get_pending_actors()),
            ("To choose", choosing),
        )
        return " ".join(f"{label}: {format_names(party)}." for label, party in waiting if party)

    @override
    def build_status(self, state: MurdhamState) -> tuple[dict[str, Any], list[str]]:
        party = state.get_present_characters()
        places: dict[str, list[str]] = {}
        for character in party:
            places.setdefault(character["place"], []).append(character.name)
        pending = [
            f"{character.name} is down, and dies unless healed."
            for character in party
            if state.has_flag(character, "down")
        ]
        pending += [
            f"{character.name} has "
            f"{'two forage results' if '_second_choice' in character else 'a forage result'} to choose."
            for character in party
            if "_choice" in character
        ]
        pending += [
            f"{character.name} is owed {owed}ʂ in wages."
            for character in party
            if (owed := state.get_optional_number(character, "owed"))
        ]
        pending += [
            f"{character.name} has {format_count(character['advancements'], 'advancement')} to spend."
            for character in party
            if character["advancements"]
        ]
        pending += [
            f"{character.name}: {affliction}, until {'the end of the watch' if until == 'watch' else until}."
            for character in party
            for affliction in character["afflictions"]
            if (until := get_affliction_duration(character, affliction)) != "permanent"
        ]
        food, water = estimate_supply_days(state) or (None, None)
        waiting, must_rest_names = (
            [character.name for character in state.get_pending_actors()],
            [character.name for character in party if must_rest(character)],
        )
        lines = [
            f"In {place}: {format_list(character_names)}." for place, character_names in places.items()
        ] + _format_weather_status(state)
        resting = [state.get_name(character_id) for character_id in state.get_pending_rests()]
        lines += [
            f"{label}: {format_list(character_names)}."
            for label, character_names in (
                ("Resting", resting),
                ("Still to act", waiting),
                ("Must rest", must_rest_names),
            )
            if character_names
        ]
        if food is not None and water is not None:
            lines.append(f"Food for {format_count(food, 'day')}, water for {format_count(water, 'day')}.")
        data = {
            "places": places,
            "to_act": waiting,
            "resting": resting,
            "must_rest": must_rest_names,
            "pending": pending,
        }
        return data | {"food_days": food, "water_days": water, "weather": state.weather}, lines + pending

    @override
    def summarize_sheet(self, sheet: dict[str, Any]) -> str:
        scores = ", ".join(f"{self.format_label(field)} {sheet[field]}" for field in (*ABILITIES, "health"))
        return f"{scores}, following {sheet['follows']}" if sheet["follows"] else scores

    @override
    def get_sheet_tags(self, sheet: dict[str, Any]) -> list[str]:
        if sheet.get("stash") is True:
            return super().get_sheet_tags(sheet)
        tags = [
            self.format_label(flag) for flag in ("animal", "down", "groggy", "in_downtime") if sheet.get(flag) is True
        ]
        leader = [f"follows {sheet['follows']}"] if sheet["follows"] else []
        return [*tags, *leader, *super().get_sheet_tags(sheet), f"in {sheet['place']}"]

    @override
    def build_sheet_rows(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        def format_gauges(*fields: str) -> str:
            return "   ".join(f"{self.format_label(field)} {format_with_maximum(sheet, field)}" for field in fields)

        sheet = self.get_game_fields(sheet)
        pack = [f"{sheet['coins']}ʂ"] if sheet["coins"] else []
        pack += [
            format_count(sheet[field], item_label) for field, item_label in PACK_ITEM_LABELS.items() if sheet.get(field)
        ]
        reserves = format_gauges("health", *(field for field in ("mana", "omens") if sheet[f"max_{field}"]))
        return [
            ("Abilities", format_gauges(*ABILITIES)),
            ("Reserves", f"{reserves}   awake {format_count(sheet['awake'], 'watch', 'watches')}"),
            ("Pack", ", ".join(pack) or "empty"),
            *([("Waterskins", f"{sheet['water']} of {sheet['waterskins']} full")] if sheet["waterskins"] else []),
            *build_list_rows(sheet, "gear"),
            *_build_skills_row(sheet["skills"]),
            *build_list_rows(sheet, "afflictions", "habitat", "advancements"),
            *_build_wage_row(sheet),
        ]

    @override
    def get_total_increments(self, event: Event) -> Iterable[tuple[str, int]]:
        if type(event) in TOTALS_BY_EVENT:
            total, field = TOTALS_BY_EVENT[type(event)]
            return [(total, getattr(event, field) if field else 1)]
        if type(event) is events.BillPaid:
            return [("coins_spent", event.coins), ("meals_bought", int(event.service == "meal"))]
        if type(event) is NumberAdjusted and event.field == "coins":
            return [("coins_gained" if event.amount > 0 else "coins_spent", abs(event.amount))]
        return ()
