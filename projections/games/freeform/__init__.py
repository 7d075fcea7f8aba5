"""The presentation of a freeform game, which uses only the shared renderers and charts the user-defined counters."""

from campaign_journal.domain.freeform import RULESET
from campaign_journal.projections.game import Game

GAME = Game(RULESET)
