"""A game's own wording and recap style keep working beneath an adopted rule file."""

from campaign_journal.domain.freeform import Freeform
from campaign_journal.domain.verbs import Adopt
from campaign_journal.projections.game import Game
from campaign_journal.projections.recap.style import RecapStyle
from campaign_journal.projections.wording import Wording

RULES = 'name = "omens"\n[fields]\nluck = { default = 3, max = 5, label = "Luck" }\n[recap]\nvital = "luck"\n'


class OwnWording(Wording):
    motto = "Onward"

    def build_sheet_rows(self, sheet):
        return [("Own", "row")]

    def format_pending_actors(self, state):
        return "Everyone"


class OwnRecap(RecapStyle):
    def get_vital_field(self, state):
        return "grit"

    def get_open_items(self, state):
        return ["Own item"]


def test_rule_file_adds_to_overrides_that_omit_super(game):
    journal = game("freeform", "add Mira").journal
    journal.record(Adopt(text=(RULES,)))
    state, own_game = journal.load_history().state, Game(Freeform(), wording=OwnWording, recap=OwnRecap)
    adopted = own_game.get_effective_game(state)
    assert adopted.wording.build_sheet_rows(journal.sheet()["characters"][0]) == [("Own", "row"), ("Sheet", "Luck 3/5")]
    assert (adopted.wording.motto, adopted.wording.format_pending_actors(state)) == ("Onward", "Everyone")
    assert (own_game.recap.get_vital_field(state), adopted.recap.get_vital_field(state)) == ("grit", "luck")
    assert adopted.recap.get_open_items(state) == ["Own item"]
