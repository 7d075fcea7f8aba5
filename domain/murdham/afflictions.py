"""Afflictions and traits, and when they end."""

from collections.abc import Container
from typing import Annotated, override

from ..arguments import Choice, Label
from ..command import Command, Who
from ..state import Character
from ..text import format_list, normalize_name
from .abilities import MurdhamContext
from .events import AfflictionEnded, AfflictionGained

TEMPORARY_DURATIONS = ("watch", "rest", "downtime")


def get_affliction_duration(character: Character, affliction: str) -> str:
    """Return when `affliction` ends for `character`: "watch", "rest", "downtime" or "permanent"."""
    return str(character.get("_until", {}).get(normalize_name(affliction), "permanent"))


def end_afflictions(context: MurdhamContext, character: Character, cause: str, durations: Container[str]) -> None:
    """End each affliction of `character` whose duration is in `durations`, recording `cause`."""
    for affliction in character["afflictions"]:
        if get_affliction_duration(character, affliction) in durations:
            context.emit(AfflictionEnded(who=character.id, affliction=affliction, cause=cause))


class Afflict(Command):
    """Add an affliction or trait, or change how long it lasts."""

    verb = "afflict"
    example = 'afflict Mira "sprained ankle" --until downtime'
    seat = "who"

    who: Who
    affliction: Annotated[str, Label("TEXT", is_variadic=True)]
    until: Annotated[str, Choice("--until WHEN", (*TEMPORARY_DURATIONS, "permanent"), "When it ends.")]

    @override
    def decide(self, context: MurdhamContext) -> None:
        context.emit(
            AfflictionGained(
                who=context.state.find_character(self.who).id, affliction=self.affliction, until=self.until
            )
        )


class Cure(Command):
    """Remove an affliction or trait."""

    verb = "cure"
    example = 'cure Mira "sprained ankle"'
    seat = "who"

    who: Who
    affliction: Annotated[str, Label("TEXT", is_variadic=True).suggesting(held_in=["afflictions"])]

    @override
    def decide(self, context: MurdhamContext) -> None:
        character = context.state.find_character(self.who)
        if not (affliction := character.find_item("afflictions", self.affliction)):
            afflictions_text = format_list(character["afflictions"]) or "no affliction"
            context.refuse_unless_kept(
                f'{character.name} does not suffer from "{self.affliction}". The sheet has {afflictions_text}.'
            )
        context.emit(AfflictionEnded(who=character.id, affliction=affliction or self.affliction, cause="cure"))
