"""The `[card]` section and `buttons` of a rule file."""

import pytest

from campaign_journal.domain.rule_files.diagnostics import RuleFileError
from campaign_journal.journals.rule_checks import check_rules


@pytest.fixture
def check_5e_extension(tmp_path):
    def check_text(text):
        (tmp_path / "game.toml").write_text(f'extends = "5e"\n{text}', encoding="utf-8")
        return check_rules(tmp_path / "game.toml")

    return check_text


@pytest.mark.parametrize(
    ("tile", "cause"),
    [
        ('field = "conditons"', "conditions"),
        ('field = "down"', "field on the sheet"),
        ('label = "Rest"', "needs a field"),
        ('verb = "downtime"', "takes a NAME"),
        ('field = "hp", record = true', "go with verb"),
        ('verb = "check", record = true', "needs ABILITY"),
        ('verb = "cast", arguments = { LEVL = 1 }', "LEVEL"),
        ('verb = "cast", arguments = { LEVEL = 10 }', "from 0 to 9"),
        ('verb = "cast", arguments = { --ritual = false }', "takes true"),
        ('verb = "save", each = ["dex", "luck"], arguments = { ABILITY = "{key}" }', "luck"),
    ],
)
def test_invalid_tile_is_reported_at_its_line(check_5e_extension, tile, cause):
    with pytest.raises(RuleFileError) as caught:
        check_5e_extension(f"[card.Mine]\ntiles = [\n  {{ {tile} }},\n]")
    [diagnostic] = caught.value.diagnostics
    assert cause in diagnostic["cause"] and diagnostic["line"] == 4


def test_unknown_button_is_reported(check_5e_extension):
    with pytest.raises(RuleFileError, match="Did you mean cast"):
        check_5e_extension('buttons = ["casts"]')


def test_inherited_card_accepts_replaced_procedure(check_5e_extension):
    assert check_5e_extension('[procedures.check]\nsteps = [{ say = "All is well." }]')
