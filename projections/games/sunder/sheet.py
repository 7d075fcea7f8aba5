"""Formatting of Sunder's clock, sheet and status."""

from collections.abc import Iterable
from typing import Any, override

from campaign_journal.domain.events import Event
from campaign_journal.domain.game_time import format_time_of_day
from campaign_journal.domain.state import Character
from campaign_journal.domain.sunder import events
from campaign_journal.domain.sunder.state import (
    LIST_FIELDS,
    POTENTIALS,
    DeclaredAction,
    SunderState,
    get_declared_actions,
)
from campaign_journal.domain.text import format_count, format_list, truncate_text

from ...wording import Wording, build_list_rows

EXPERIENCE_UNITS = (("Zenith", 1000), ("Milestone", 100), ("String", 10), ("Beat", 1))
LABELS = {
    "flavor": "Flavor Tokens",
    "max_marks": "maximum Marks",
    "damaged": "damaged gear",
    "trained": "trained Knacks",
}
LOWERCASE_FIELDS = ("gear", "weapons", "conditions", "level", "archetypes")
TOTALS_BY_EVENT: dict[type[Event], tuple[str, str]] = {
    events.BeatsEarned: ("beats_earned", "amount"),
    events.ExperienceSpent: ("beats_spent", "beats"),
    events.MarksRegained: ("marks_regained", "amount"),
    events.StressTaken: ("stress_taken", "amount"),
    events.LevelGained: ("beats_spent", "beats"),
    events.DamageTaken: ("stress_taken", "stress"),
    events.RestActionTaken: ("rest_actions", ""),
    events.ItemCrafted: ("items_crafted", ""),
}


def format_experience(beats: int) -> str:
    """Return `beats` as text, with its breakdown into larger units: "12 Beats (1 String, 2 Beats)"."""
    total = format_count(beats, "Beat")
    parts = []
    for unit, size in EXPERIENCE_UNITS:
        count, beats = divmod(beats, size)
        parts += [format_count(count, unit)] if count else []
    return total if parts in ([], [total]) else f"{total} ({', '.join(parts)})"


def count_remaining_actions(state: SunderState, character: Character) -> int:
    """Return how many more Rest Actions `character` can take in the open rest."""
    if character["incapacitated"] or state.get_absence_reason(character):
        return 0
    return max(0, state.rules[f"{state.rest}_rest_actions"] - len(get_declared_actions(character)))


def _format_declared_action(action: DeclaredAction) -> str:
    return f"{action['action']} {truncate_text(action['subject'], 40)}".strip()


class SunderWording(Wording):
    @override
    def format_label(self, field: str) -> str:
        potential, _, part = field.partition(".")
        if potential in POTENTIALS:
            return f"{potential} {'Resistances' if part == 'resistance' else part}".strip().title()
        if field in LABELS or field not in self.ruleset.built_in_fields:
            return LABELS.get(field) or super().format_label(field)
        return super().format_label(field) if field in LOWERCASE_FIELDS else super().format_label(field).title()

    @override
    def format_time(self, clock: dict[str, Any]) -> str:
        return f"Day {clock['day']}, {format_time_of_day(clock)}"

    @override
    def format_pending_actors(self, state: SunderState) -> str:
        if not state.rest:
            return ""
        remaining = [
            f"{character.name} {count}"
            for character in state.get_resting_characters()
            if (count := count_remaining_actions(state, character))
        ]
        return (
            f"Rest Actions left: {format_list(remaining)}." if remaining else "No Rest Actions are left. Next: end-rest"
        )

    @override
    def build_status(self, state: SunderState) -> tuple[dict[str, Any], list[str]]:
        resting: list[dict[str, Any]] = [
            {
                "name": character.name,
                "actions_left": count_remaining_actions(state, character),
                "declared": [_format_declared_action(action) for action in character["_declared"]],
                "forfeited": character["_forfeited"],
            }
            for character in state.get_resting_characters()
        ]
        lines = [f"A {state.rest.title()} Rest is open." if state.rest else "No rest is open."]
        for row in resting:
            declared = f"declared {format_list(row['declared'])}" if row["declared"] else "nothing declared"
            forfeit = "; has forfeited the rest" if row["forfeited"] else ""
            lines.append(
                f"  {row['name']}: {format_count(row['actions_left'], 'Rest Action')} left; {declared}{forfeit}."
            )
        pending = [
            f"{character.name} is incapacitated."
            for character in state.get_present_characters()
            if character["incapacitated"]
        ]
        pending += [
            f"{character.name} has yet to repair: {format_list(character['damaged'])}."
            for character in state.get_present_characters()
            if character["damaged"]
        ]
        pending += [
            f"Unfinished: {piece['name']}, {piece['progress']} of {piece['needs']}." for piece in state.pieces.values()
        ]
        data = {
            "rest": {"length": state.rest, "characters": resting} if state.rest else None,
            "to_act": [row["name"] for row in resting if row["actions_left"]],
            "pieces": [dict(piece) for piece in state.pieces.values()],
            "pending": pending,
        }
        return data, lines + pending

    @override
    def summarize_sheet(self, sheet: dict[str, Any]) -> str:
        return f"Tier {sheet['tier']}, {sheet['marks']} of {format_count(sheet['max_marks'], 'Mark')} left"

    @override
    def get_sheet_tags(self, sheet: dict[str, Any]) -> list[str]:
        if sheet.get("stash") is True:
            return super().get_sheet_tags(sheet)
        return [
            *([f"level {sheet['level']}"] if "level" in self.get_game_fields(sheet) else []),
            f"Tier {sheet['tier']}",
            *(["incapacitated"] if sheet["incapacitated"] else []),
            *super().get_sheet_tags(sheet),
        ]

    @override
    def build_sheet_rows(self, sheet: dict[str, Any]) -> list[tuple[str, str]]:
        potentials = [
            (
                name.title(),
                f"{sheet[name]:<2}  d{sheet[f'{name}.die']:<2}  "
                f"Resistances {sheet[f'{name}.resistance']:<2}  Stress {sheet[f'{name}.stress']}",
            )
            for name in POTENTIALS
            if name in sheet
        ]
        return [
            ("Marks", f"{sheet['marks']} of {sheet['max_marks']} left"),
            *potentials,
            ("Experience", format_experience(sheet["beats"])),
            *build_list_rows(
                {"archetypes": []} | self.get_game_fields(sheet), "flavor", "exhaustion", "archetypes", *LIST_FIELDS
            ),
        ]

    @override
    def get_total_increments(self, event: Event) -> Iterable[tuple[str, int]]:
        if type(event) in TOTALS_BY_EVENT:
            total, field = TOTALS_BY_EVENT[type(event)]
            return [(total, getattr(event, field) if field else 1)]
        return ()
