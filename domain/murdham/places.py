"""Places, their terrain, and the movement of characters between them."""

from functools import partial
from typing import Annotated, override

from ..arguments import Flag, Label
from ..command import GM_ONLY, Command, Party
from ..errors import Refusal, UsageError
from ..hints import CommandHint, OptionHint
from ..state import Character
from ..text import normalize_name, quote_name, suggest_name
from ..verbs.roster import Alone
from .abilities import MurdhamContext
from .events import PlaceDescribed, PlaceReached, ShelterLeft, SkinsFilled, SpringLeft
from .rest_resolution import resolve_rests
from .state import WILDS, MurdhamState, count_empty_skins
from .turns import include_eligible_followers, is_with_leader


class PlaceCommand(Command):
    """Base class of the commands that take options which describe a place."""

    town: Annotated[bool, Flag("--town", "The place is a town."), GM_ONLY] = False
    wild: Annotated[bool, Flag("--wild", "The place is a wilderness."), GM_ONLY] = False
    barren: Annotated[bool, Flag("--barren", "No fruit grows, and no spring rises."), GM_ONLY] = False
    no_water: Annotated[bool, Flag("--no-water", "No water to fish in."), GM_ONLY] = False
    no_critters: Annotated[bool, Flag("--no-critters", "No tiny animals to trap."), GM_ONLY] = False
    terrain: Annotated[str, Label("--terrain TERRAIN", "For animals' habitats, such as marsh."), GM_ONLY] = ""
    alone: Alone = False

    def _has_wilderness_options(self) -> bool:
        return self.wild or self.barren or self.no_water or self.no_critters

    def _has_place_options(self) -> bool:
        return self.town or self._has_wilderness_options() or bool(self.terrain)

    def _resolve_destination(self, context: MurdhamContext, place: str) -> str:
        """Return the stored name of `place`.

        Define or redefine it if place options are given, and refuse an unknown place without them.
        """
        existing_region = context.state.places.get(normalize_name(place))
        name = existing_region["name"] if existing_region else place
        if self.town and self._has_wilderness_options():
            raise UsageError("A place is a town or a wilderness. Keep --town, or the other flags.")
        if self._has_place_options():
            features = {"barren": self.barren, "water": not self.no_water, "critters": not self.no_critters}
            context.emit(PlaceDescribed(name=name, town=self.town, terrain=self.terrain, **features))
        elif not existing_region:
            hint = suggest_name(place, (region["name"] for region in context.state.places.values()))
            raise Refusal(
                f'"{place}" is a new place.',
                OptionHint("Add --town or --wild.", ["--town", "--wild"], inline=True),
                hint,
                argument="place",
            )
        return name


def leave_spring_and_shelter(context: MurdhamContext, party: list[Character]) -> None:
    """Emit `SpringLeft` and `ShelterLeft` for the members of `party` who have a spring or a shelter."""
    for key, event_type in (("_spring", SpringLeft), ("_shelter", ShelterLeft)):
        for character in party:
            if key in character:
                context.emit(event_type(who=character.id))


def move_party(context: MurdhamContext, party: list[Character], place: str) -> None:
    """Move `party` to `place`. If any of them leaves a pending rest, resolve the rests of that camp first."""
    movers = [character for character in party if character["place"] != place]
    if pending := context.state.get_pending_rests():
        camps = {character["place"] for character in movers if character.id in pending}
        resolve_rests(
            context, {id: plan for id, plan in pending.items() if context.state.characters[id]["place"] in camps}
        )
    leave_spring_and_shelter(context, movers)
    for character in party:
        context.emit(PlaceReached(who=character.id, place=place))


def get_meeting_place(state: MurdhamState, newcomer: Character | None = None) -> str:
    """Return the place for an added or returning character: that of the first other present character.

    If there is none, return the place of `newcomer`, or the wilds if `newcomer` is None.
    """
    others = (
        character
        for character in state.characters.values()
        if character is not newcomer and not state.get_absence_reason(character)
    )
    companion = next(others, newcomer)
    return str(companion["place"]) if companion else WILDS["name"]


def require_town(context: MurdhamContext, party: list[Character], activity: str) -> None:
    """Refuse, unless forced, if a member of `party` is not in a town. The error message names `activity`."""
    for character in party:
        if not context.state.get_region(character)["town"]:
            context.refuse_unless_forced(
                f"{activity} needs a town, and {character.name} is in {character['place']}.",
                CommandHint(f"go PLACE {quote_name(character.name)} --town", "First"),
            )


class Go(PlaceCommand):
    """Say where characters are. It takes no time."""

    verb = "go"
    example = "go Oakby --town"

    place: Annotated[str, Label("PLACE")]
    who: Party = ()

    @override
    def decide(self, context: MurdhamContext) -> None:
        party = context.get_actors(self.who)
        if self.who and not self.alone:
            party = include_eligible_followers(context.state, party, partial(is_with_leader, context.state))
        move_party(context, party, self._resolve_destination(context, self.place))


class Refill(Command):
    """Fill waterskins, free, in a town."""

    verb = "refill"
    example = "refill"
    seat = "who"

    who: Party = ()

    @override
    def decide(self, context: MurdhamContext) -> None:
        party = context.get_actors(self.who)
        require_town(context, party, "Refilling")
        for character in party:
            context.emit(SkinsFilled(who=character.id, skins=count_empty_skins(character)))
