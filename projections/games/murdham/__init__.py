"""The presentation of Murdham: its event renderers, sheet layout and recap style."""

from typing import TYPE_CHECKING

from campaign_journal.domain.murdham import RULESET
from campaign_journal.projections.game import Game
from campaign_journal.projections.wording import Wording

from .event_renderers import RENDERERS
from .rest_renderers import REST_RENDERERS
from .sheet import MurdhamWording

if TYPE_CHECKING:
    from campaign_journal.projections.recap.style import RecapStyle


def _create_recap_style(wording: Wording) -> RecapStyle:
    from .recap import MurdhamRecap

    return MurdhamRecap(wording)


GAME = Game(RULESET, RENDERERS | REST_RENDERERS, MurdhamWording, _create_recap_style)
