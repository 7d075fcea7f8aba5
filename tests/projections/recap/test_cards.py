"""The cards of the HTML recap, which are updated in part, always equal their edits and cards that are built in full."""

from collections import defaultdict

import pytest
from support.helpers import read_example_script

from campaign_journal.journals import Journal
from campaign_journal.projections.recap.formats.timeline import Timeline
from campaign_journal.projections.recap.prepared_slot import PreparedSlot
from campaign_journal.projections.templating import build_card_rows

EFFECT_SCRIPT = """
add Zed dex=12 class=rogue level=2 hp=9 focus=2 skills=stealth saves=dex
adjust Zed dex+4 --duration 1h --for elixir
pass 10m
adjust Zed focus-1
adjust Zed dex+2 skills+arcana
adjust Zed level+3
adjust Zed hit_dice-1
pass 2h
adjust Zed gp+3
"""


@pytest.mark.parametrize("game_name", ["5e", "cairn", "freeform", "mausritter", "murdham", "sunder"])
def test_updated_card_equals_rebuilt_card(game_name):
    with Journal.draft(None, game_name) as journal:
        journal.play(read_example_script(game_name) + EFFECT_SCRIPT * (game_name == "5e"))
        service = journal.players_view()
        state, slots = service.walk_session("all")
        slots = list(slots)
        style = journal.game.get_effective_game(journal.load_history().state).recap
    timeline, wording = Timeline(style, state), style.wording
    edited_cells = defaultdict(str)  # By card index and label.
    for step, slot in enumerate(slots, 1):
        timeline.add_slot(PreparedSlot(slot))
        for card_index, label, offset, old_text, new_text in timeline.edits[step]:
            text = edited_cells[card_index, label]
            edited_cells[card_index, label] = text[:offset] + new_text + text[offset:].removeprefix(old_text)
        assert {key: text for key, text in edited_cells.items() if text} == {
            (index, label): text for index, cells in enumerate(timeline.cards) for label, text in cells.items() if text
        }
        for character_id in slot.get_character_ids():
            sheet = wording.ruleset.get_sheet(state, character_id)
            heading = {"name": sheet["name"], "tags": " · ".join(wording.get_sheet_tags(sheet))}
            card_index = list(state.characters).index(character_id)
            assert timeline.cards[card_index] == heading | dict(build_card_rows(wording, sheet))
