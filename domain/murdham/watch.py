"""A watch spent on travel, or on anything else that is neither rest nor foraging."""

from typing import Annotated, override

from ..arguments import Label, Name
from ..command import Party
from ..errors import Refusal, UsageError
from ..hints import CommandHint, OptionHint, SyntaxHint, VerbHint
from ..state import Character, CharacterRef, format_names
from ..text import normalize_name, quote_name
from .abilities import MurdhamContext, roll_ability
from .events import CoinsHustled, RollSpared, WaySought
from .forage import Forage
from .places import PlaceCommand, leave_spring_and_shelter, move_party, require_town
from .rest import Rest
from .skills import get_skill_for_benefit
from .state import WILDS, has_gear_item
from .turns import close_watch_if_complete, select_watch_actors, spend_watch
from .weather import apply_cold_damage, seek_shelter

NAVIGATION_KIT = "navigation kit"
SHELTER, HUSTLE = "seeking shelter", "hustling"  # The activity names that events store.
ACTIVITY_ALIASES = dict.fromkeys(("shelter", "sheltering", "find shelter", SHELTER), SHELTER) | dict.fromkeys(
    ("hustle", HUSTLE), HUSTLE
)


class Watch(PlaceCommand):
    """Spend a watch on travel, shelter (a WIT roll each), hustle (d4 coins each, in a town) or anything else."""

    verb = "watch"
    example = 'watch travel --to "Reed Fen" --wild'
    seat = "who"

    activity: Annotated[str, Label("ACTIVITY").suggesting("travel", "explore", "shelter", "hustle")]
    who: Party = ()
    to: Annotated[str, Label("--to PLACE", "Where the watch ends.")] = ""
    guide: Annotated[CharacterRef | None, Name("--guide NAME", "Who rolls WIT to find the way, off the road.")] = None

    @override
    def decide(self, context: MurdhamContext) -> None:
        state, activity = context.state, normalize_name(self.activity)
        if self._has_place_options() and not self.to:
            raise UsageError(
                "The options describe a place, but no place is named.",
                OptionHint("Name it with: --to PLACE", ["--to"], inline=True),
            )
        if self.guide is not None and activity != "travel":
            raise UsageError(
                "Only travel takes a guide. Leave out --guide.",
                SyntaxHint("Or type: watch travel --guide NAME", inline=True),
            )
        if activity in ("rest", "forage"):
            if self.to:
                raise UsageError(f"{activity} takes no --to.", VerbHint("Use go first.", ["go"], inline=True))
            (Rest(who=self.who, alone=self.alone) if activity == "rest" else Forage(who=self.who)).decide(context)
            return
        if state.is_name_list(activity):
            raise Refusal(
                f"{self.activity} is a character's name, not an activity.",
                CommandHint(f"watch explore {quote_name(self.activity)}", "Say what they do first"),
            )
        party = select_watch_actors(context, self.who, self.alone, is_rest=False)
        stored_activity = ACTIVITY_ALIASES.get(activity, self.activity)
        spend_watch(context, party, stored_activity)
        self._resolve_movement(context, party, is_travel=activity == "travel")
        if stored_activity == SHELTER:
            seek_shelter(context, party)
        elif stored_activity == HUSTLE:
            _resolve_hustling(context, party)
        apply_cold_damage(context, party)
        close_watch_if_complete(context)

    def _resolve_movement(self, context: MurdhamContext, party: list[Character], is_travel: bool) -> None:
        """Move `party` to `to`, unless the guide loses the way. Travel from a town without `to` ends in the wilds."""
        is_lost = self.guide is not None and not _resolve_navigation(
            context, context.state.find_character(self.guide), party
        )
        if is_travel and not is_lost:
            leave_spring_and_shelter(context, party)
        destination = self.to and self._resolve_destination(context, self.to)  # Defined even if the party is lost.
        if is_lost:
            return
        if destination:
            move_party(context, party, destination)
        elif is_travel:
            move_party(
                context,
                [character for character in party if context.state.get_region(character)["town"]],
                WILDS["name"],
            )


def _resolve_navigation(context: MurdhamContext, guide: Character, party: list[Character]) -> bool:
    """Return whether `guide` finds the way, by a skill, a navigation kit or a WIT roll. `guide` must be in `party`."""
    if not any(character is guide for character in party):
        raise Refusal(
            f"{guide.name} is not among those who travel: {format_names(party)}.", "Choose one of them as --guide."
        )
    if cause := get_skill_for_benefit(guide, "is never lost") or (
        NAVIGATION_KIT if has_gear_item(guide, NAVIGATION_KIT) else ""
    ):
        context.emit(RollSpared(who=guide.id, purpose="guiding", cause=cause))
        return True
    return roll_ability(context, guide, "wit", "guiding", WaySought)


def _resolve_hustling(context: MurdhamContext, party: list[Character]) -> None:
    """Give each member of `party` d4 coins. They must be in a town."""
    require_town(context, party, "Hustling")
    for character in party:
        context.emit(CoinsHustled(who=character.id, field="coins", amount=context.roll(character, "hustling", 4)))
