"""Levels in an Archetype, bought with Beats in a Long Rest."""

from collections import Counter
from typing import Annotated, override

from ..arguments import Choice, Label
from ..command import Command, Who
from ..errors import Refusal, attribute_errors_to
from ..hints import OptionHint
from ..state import Character
from ..text import normalize_name
from .actions import PerkSlot, format_perk_name, require_available_beats, require_not_learned
from .events import LevelGained
from .rests import get_long_rest_actor
from .state import (
    MAX_LEVEL,
    POTENTIALS,
    compute_mark_limit,
    get_first_level_of_tier,
    get_tier_for_level,
    require_potential,
)
from .status_checks import SunderContext, sync_incapacitated_flag

COMMONER_MARKS = 1
INITIAL_MARKS_BY_ARCHETYPE = {
    **dict.fromkeys(("spellslinger", "summoner"), 2),
    **dict.fromkeys(("control", "face"), 3),
    **dict.fromkeys(("saboteur", "support"), 4),
    **dict.fromkeys(("frontliner", "halfcaster"), 5),
    **dict.fromkeys(("healer", "tank"), 6),
}


class Level(Command):
    """In a Long Rest, buy a level at once: a Knack or a Perk, and a point of a Potential or of Marks."""

    verb = "level"
    example = "level Kael frontliner --raise heart --knack climbing"
    seat = "who"

    who: Who
    archetype: Annotated[str, Label("ARCHETYPE")]
    raised: Annotated[str, Choice("--raise POTENTIAL|marks", (*POTENTIALS, "marks"), "What rises by 1.")]
    knack: Annotated[str, Label("--knack KNACK", "A new Knack.")] = ""
    perk: Annotated[str, Label("--perk PERK", "A new Perk.")] = ""
    slot: PerkSlot = ""

    @override
    def decide(self, context: SunderContext) -> None:
        if bool(self.knack) == bool(self.perk) or (self.slot and not self.perk):
            raise Refusal(
                "A level brings one Knack or one Perk.",
                OptionHint(
                    "Give --knack K, or else --perk P, which --in may follow.", ["--knack", "--perk"], inline=True
                ),
            )
        character = get_long_rest_actor(context, self.who, "A level is bought")
        level, price = (
            character.get(context.state.get_storage_key("level"), get_first_level_of_tier(character)) + 1,
            context.rule("level_price"),
        )
        if level > MAX_LEVEL:
            raise Refusal(f"{character.name} is at level {MAX_LEVEL}, the highest.")
        perk = format_perk_name(character, self.perk, self.slot)
        with attribute_errors_to("perk" if perk else "knack"):
            require_not_learned(context, character, "perks" if perk else "knacks", perk or self.knack)
        require_available_beats(context, character, "a level", price)
        gains = self._compute_initial_marks_gain(character, level)
        gains[self._get_raised_field(character, get_tier_for_level(level))] += 1
        if max_marks_gain := gains["max_marks"]:
            missing_marks = (
                compute_mark_limit(character["max_marks"] + max_marks_gain, character["exhaustion"])
                - character["marks"]
            )
            gains["marks"] = max(0, min(max_marks_gain, missing_marks))
        if self.raised != "marks":
            gains[f"{self.raised}.resistance"] = 1
        context.emit(
            LevelGained(
                who=character.id,
                archetype=self.archetype,
                level=level,
                tier=get_tier_for_level(level),
                beats=price,
                raised=self.raised,
                knack=self.knack,
                perk=perk,
                gains=dict(gains),
            )
        )
        sync_incapacitated_flag(context, character)

    def _compute_initial_marks_gain(self, character: Character, level: int) -> Counter[str]:
        """Return the gain in `max_marks` that replaces a commoner's one Mark with their first Archetype's Marks."""
        if (
            level == 1
            and character["max_marks"] == COMMONER_MARKS
            and (initial_marks := INITIAL_MARKS_BY_ARCHETYPE.get(normalize_name(self.archetype)))
        ):
            return Counter(max_marks=initial_marks - COMMONER_MARKS)
        return Counter()

    def _get_raised_field(self, character: Character, tier: int) -> str:
        """Return the field that `raised` increases. Refuse a Potential that has already been raised in `tier`."""
        if self.raised == "marks":
            return "max_marks"
        if [tier, require_potential(character, self.raised)] in character.get("_raised", ()):
            raise Refusal(
                f"{character.name}'s {self.raised} has already risen in Tier {tier}. Raise another, or marks.",
                argument="raised",
            )
        return self.raised
