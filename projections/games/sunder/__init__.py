"""The presentation of Sunder: its event renderers, sheet layout and recap style."""

from typing import TYPE_CHECKING

from campaign_journal.domain.sunder import RULESET
from campaign_journal.projections.game import Game
from campaign_journal.projections.wording import Wording

from .event_renderers import RENDERERS
from .sheet import SunderWording

if TYPE_CHECKING:
    from campaign_journal.projections.recap.style import RecapStyle


def _create_recap_style(wording: Wording) -> RecapStyle:
    from .recap import SunderRecap

    return SunderRecap(wording)


GAME = Game(RULESET, RENDERERS, SunderWording, _create_recap_style)
