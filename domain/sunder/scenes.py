"""Time and roleplay between rests."""

from typing import Annotated, override

from ..arguments import Name, Text
from ..arguments.time import Duration
from ..command import Command, Who
from ..effects.timers import run_elapsed_timers
from ..errors import Refusal
from ..game_time import HOURS, MINUTES_PER_HOUR
from ..hints import CommandHint
from ..state import CharacterRef
from .events import FlavorAwarded, HoursPassed
from .status_checks import SunderContext


class Pass(Command):
    """Move the clock, outside a rest."""

    verb = "pass"
    example = "pass 3"

    hours: Annotated[int | str, Duration("TIME", "Hours, or a time such as 10m, 1h30m or 2d.")]

    @override
    def decide(self, context: SunderContext) -> None:
        if context.state.rest:
            raise Refusal("A rest is open, and its end moves the clock.", CommandHint("end-rest", "First"))
        duration = self.hours * MINUTES_PER_HOUR if isinstance(self.hours, int) else HOURS.parse_duration(self.hours)
        hours, minutes = divmod(duration, MINUTES_PER_HOUR)
        start = context.state.get_current_time()
        context.emit(HoursPassed(hours=hours, minutes=minutes))
        run_elapsed_timers(context, start)


class Flavor(Command):
    """Award a new Flavor Token for roleplay."""

    verb = "flavor"
    example = 'flavor Lio "sings the old bridge song" --from Kael'
    seat = "giver"

    who: Who
    text: Annotated[str, Text("TEXT")] = ""
    giver: Annotated[CharacterRef | None, Name("--from NAME", "Who awards it. They lose none of their own.")] = None

    @override
    def decide(self, context: SunderContext) -> None:
        giver = None if self.giver is None else context.actor(self.giver).id
        character = context.state.find_character(self.who)
        if giver == character.id:
            context.refuse_unless_kept(
                f"{character.name} cannot give themselves a Flavor Token.", "Name another giver, or leave out --from."
            )
        context.emit(FlavorAwarded(who=character.id, text=self.text, giver=giver))
