"""Imports of small logs that are easy to misread. Text that players must never see contains HIDDEN."""

from pathlib import Path

import pytest
from support.imports import export_commands, read_player_log

from campaign_journal.journals import Journal, JournalError
from campaign_journal.journals.importers import import_log

CASES = Path(__file__).with_name("cases")


class SampleImport:
    """The result of importing the sample log `name` into the journal in `directory`."""

    def __init__(self, directory, name, **options):
        path = directory / "campaign.db"
        self.summary = import_log(CASES / name, path, **options)
        self.lines, self.player_text = export_commands(path), "\n".join(read_player_log(path))
        with Journal.open(path) as journal:
            self.stats, self.recap = journal.stats(), journal.recap("all", "text")[0]

    def get_dice_totals(self, name):
        return tuple(self.stats["dice"][name].values())


@pytest.fixture
def case(tmp_path):
    return lambda name, **options: SampleImport(tmp_path, name, **options)


@pytest.mark.parametrize(
    ("name", "shown", "hidden"),
    [
        ("hidden-dnd5e.db", ["Damp Kiss"], ["frog", "DC 23"]),
        ("hidden-pf2e.db", ["Claw: 26", "roll will now"], ["1d20 + 17", "31"]),
        ("hidden-others.db", ["A bolt flies.", "shown", "Back in five minutes."], ["Prince", "keeper part"]),
        ("hidden-roll20.html", ["The chest opens.", "Pip shivers"], ["mimic"]),
        ("fantasy-grounds.html", ["Is the ferry still running?", "Boathook"], ["rope", "Insight", "d20+4", "d100"]),
    ],
)
def test_hidden_content_is_imported_as_secret(case, name, shown, hidden):
    result = case(name)
    assert [text for text in shown if text not in result.player_text] == []
    assert [text for text in ["HIDDEN", "@UUID", *hidden] if text in result.player_text + result.recap] == []
    assert [text for text in hidden if not any(text in line and "--secret" in line for line in result.lines)] == []
    assert not any(case(name).summary["added"].values())


@pytest.mark.parametrize(("name", "rolls", "d20s"), [("discarded.db", 6, 12), ("discarded-roll20.html", 5, 7)])
def test_discarded_die_is_not_natural(case, name, rolls, d20s):
    result = case(name)
    assert (result.stats["rolls"], result.get_dice_totals("d20")[0]) == (rolls, d20s)
    assert (result.stats["natural_20s"], result.stats["natural_1s"]) == (0, 0)
    assert "A natural" not in result.recap


def test_5e_template_imports_only_displayed_rolls(case):
    assert case("discarded-roll20.html").lines[1:4] == [
        'logged-roll 1d20+3 --speaker Pip --faces d20:20x,d20:4 --total 7 --for "Stealth (with disadvantage)"',
        "logged-roll 1d20cs>20+3 --speaker Pip --faces d20:8 --total 11 --for Club",
        'roll 1d4 --speaker Pip --dice 2 --for "Club, damage"',
    ]


def test_compounded_die_is_split_into_faces(case):
    assert case("compound-roll20.html").lines[1:] == ["roll 1d6!! --speaker Pip --dice 6,6,3"]


def test_percentile_roll_is_one_public_d100(case):
    result = case("percentile.db")
    assert result.stats["dice"] == {"d100": {"count": 3, "sum": 3 + 76 + 64}}
    assert result.summary["added"]["secrets"] == 0
    assert all(text in result.player_text for text in ("An extreme success", "A failure", "A plain success"))


def test_coin_is_counted_separately_from_dice(case):
    result = case("coins.db")
    assert [result.get_dice_totals(die_name) for die_name in ("d2", "d20", "coin")] == [(1, 2), (3, 26), (3, 1)]
    assert (result.stats["natural_1s"], result.stats["averages"]["coin"]["expected"]) == (0, 0.5)


def test_logged_coin_round_trips_through_export(game):
    journal = game("freeform", "logged-roll --faces coin:1,Coin:0x").journal
    assert "logged-roll --faces coin:1,coin:0x" in "".join(journal.export())


def test_adjacent_tags_are_separated(case):
    assert "Boathook · Reach · Trip · Strength +2 · Trained +5" in case("tags.db").player_text


def test_inline_roll_is_decoded_as_latin_1(case):
    assert case("inline-latin1.db").lines[2] == "roll 1d6[Kälte] --speaker Pip --dice 4"


def test_card_without_html_uses_item_name(case):
    assert case("inline-latin1.db").lines[3:] == ['note "Frost Dart" --speaker Pip']


def test_isolated_message_does_not_start_session(case):
    result = case("stray-message.db")
    assert [line for line in result.lines if "session" in line] == [f"session --date 2025-01-{day}" for day in (11, 18)]
    assert "Buys lamp oil" in result.player_text


def test_speaker_option_distinguishes_identical_rows(case):
    assert case("roll-column.csv", die="d20", speaker="Oda").get_dice_totals("d20") == (4, 40)
    assert case("roll-column-other-player.csv", die="d20", speaker="Pell").get_dice_totals("d20") == (7, 74)
    assert case("roll-column.csv", die="d20", speaker="Oda").summary["already_imported"] == 4


def test_scattered_matches_require_speaker_option(case):
    case("roll-column.csv")
    with pytest.raises(JournalError, match=r"2 of these 3 rows.*--speaker NAME"):
        case("roll-column-other-player.csv")
    assert case("roll-column-other-player.csv", speaker="").stats["rolls"] == 5


def test_reimport_with_speaker_adds_no_duplicates(case):
    case("roll-column.csv")
    result = case("roll-column.csv", die="d20", speaker="Oda")
    assert (result.stats["rolls"], "without --speaker" in result.summary["warnings"][0]) == (4, True)


@pytest.mark.parametrize(
    ("code_page", "names"), [("cp1250", {"Łucja", "Przemysław", "Żaneta"}), ("cp1251", {"Ольга", "Мурка", "Иван"})]
)
def test_csv_code_page_is_detected(case, code_page, names):
    assert {person["name"] for person in case(f"names-{code_page}.csv").stats["people"]} == names


@pytest.mark.parametrize("code_page", ["cp1250", "cp1251"])
def test_reimport_matches_rows_imported_in_wrong_code_page(tmp_path, code_page):
    garbled = tmp_path / "garbled.csv"
    garbled.write_text((CASES / f"names-{code_page}.csv").read_text("cp1252"), "utf-8-sig")
    import_log(garbled, tmp_path / "old.db")
    assert import_log(CASES / f"names-{code_page}.csv", tmp_path / "old.db")["already_imported"] == 9


def test_mhtml_page_is_extracted(case):
    assert case("roll20-single-file.mhtml").lines[1:] == [f'note "Line {n} of three." --speaker Pip' for n in range(3)]


@pytest.mark.parametrize("format", [None, "foundry", "csv"])
def test_foundry_text_export_error_names_format(case, format):
    with pytest.raises(JournalError, match=r"Export Chat Log.*no whisper.*Data/worlds"):
        case("foundry-export.txt", format=format)


def test_fantasy_grounds_sample_has_expected_counts(case, tmp_path):
    sheets = "".join(f"<id><name>{name}</name></id>" for name in ("Oda", "Pell"))
    (tmp_path / "db.xml").write_text(f"<root><charsheet>{sheets}</charsheet></root>")
    result = case((CASES / "fantasy-grounds.html").copy_into(tmp_path))
    assert (result.stats["sessions"], result.stats["rolls"], result.summary["private"]) == (2, 6, 2)
    d20s = {person["name"]: person["dice"].get("d20") for person in result.stats["people"]}
    assert (d20s["Oda"], d20s["Pell"]) == ({"count": 2, "sum": 11 + 5}, {"count": 3, "sum": 20 + 6 + 1})
