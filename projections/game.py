"""`Game`: a ruleset together with the objects that render its events, sheets and recaps."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from campaign_journal.domain.events import Event
from campaign_journal.domain.ruleset import Ruleset
from campaign_journal.domain.state import State
from campaign_journal.domain.text import format_list

from .games.rule_files.event_renderers import RULE_FILE_RENDERERS
from .games.rule_files.sheet import RuleFileWording
from .text.effect_renderers import EFFECT_RENDERERS
from .text.event_renderers import SHARED_RENDERERS
from .wording import EventRenderer, Wording

if TYPE_CHECKING:
    from .recap.style import RecapStyle


class Game:
    """A ruleset and its presentation, as registered under the `campaign_journal.games` entry point.

    `sentences` has a renderer for each of the ruleset's own event types. `wording` and `recap` are the classes that
    format its sheets and its recaps. Raises `ValueError` if an event type has no renderer, so that no entry is stored
    that could not be rendered.
    """

    def __init__(
        self,
        ruleset: Ruleset,
        sentences: Mapping[type[Event], EventRenderer] | None = None,
        wording: type[Wording] = Wording,
        recap: Callable[[Wording], RecapStyle] | None = None,
    ) -> None:
        self.name = ruleset.name
        self.ruleset = ruleset
        self._presentation = (sentences, wording, recap)
        renderers = {**SHARED_RENDERERS, **EFFECT_RENDERERS, **RULE_FILE_RENDERERS, **(sentences or {})}
        self.wording: Wording = RuleFileWording(wording(ruleset, renderers))
        if missing_events := [name for name, event in ruleset.events.items() if event not in self.wording.renderers]:
            raise ValueError(f"{self.name} has no sentence for {format_list(missing_events)}")

    @cached_property
    def recap(self) -> RecapStyle:
        """The style of the game's recaps. It is created on first use, because only recaps need its modules."""
        from .games.rule_files.recap import RuleFileRecap
        from .recap.style import RecapStyle

        _, _, create_style = self._presentation
        return RuleFileRecap((create_style or RecapStyle)(self.wording))

    def get_effective_game(self, state: State) -> Game:
        """Return this game with the rule file that is in effect in `state`."""
        return (
            self
            if state.rulebook is self.ruleset.rulebook
            else _get_game_for_ruleset(self, self.ruleset.get_effective_ruleset(state))
        )


@lru_cache(maxsize=64)
def _get_game_for_ruleset(game: Game, ruleset: Ruleset) -> Game:
    """Return a game with the presentation of `game` and the rules of `ruleset`."""
    return game if ruleset is game.ruleset else Game(ruleset, *game._presentation)
