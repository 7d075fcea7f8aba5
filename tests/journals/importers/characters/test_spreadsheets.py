"""Spreadsheets with a row for each character."""

import openpyxl
import pytest
from support.imports import read_player_log

from campaign_journal.journals import Refusal


def test_columns_choose_5e(directory):
    summary = directory.import_documents(
        "Our party\n\n"
        "Character Name;Class;Level;Strength;DEX;CON;Hit Points;Gold;Inventory;Player\n"
        "Vex;Rogue;3;10;16 (+3);12;9/21;1,200;torch x3, rope;Sam\n"
        "Tor;Paladin 2 / Sorcerer 1;3;16;10;14;26;;;Kim\n"
    )
    directory.run(
        "expect Vex class=Rogue dex=16 hp=9 max_hp=21 gp=1200 gear=rope,torch:3", "expect Tor hp=26 hit_die=10"
    )
    assert "this journal has no such field: player" in summary


def test_log_introduces_character_without_derived_bonuses(directory):
    directory.create_journal("5e")
    directory.import_documents("Name,Class,HP\nVex,rogue,9\n")
    assert read_player_log(directory.journal_path) == [
        "Vex joins the story: class rogue, level 1, HP 9/9.",
        "Vex's sheet takes its values from the spreadsheet import.",
    ]


def test_unknown_columns_create_freeform_fields(directory):
    directory.import_documents("Name,Edge,Momentum,Current Grit,Grit Max,Calling\nKira,2,-1,3,5,Warden\n")
    directory.run("expect Kira edge=2 momentum=-1 grit=3 max_grit=5 calling=Warden")
    assert directory.export_lines()[0].endswith("--rules freeform")


def test_existing_journal_supplies_game(directory):
    directory.create_journal("murdham")
    directory.import_documents("Name,Strength,Agility,Wit,Gold\nMira,9,7,6,12\n")
    directory.run("expect Mira str=9 agi=7 wit=6 coins=12")


def test_row_of_group_headings_is_skipped(directory):
    directory.import_documents("Details,,Stats\nName,Calling,Edge\nKira,Warden,2\n")
    directory.run("expect Kira edge=2")


def test_default_for_blank_cell_is_reported(directory):
    directory.create_journal("5e")
    assert "Level is blank, and is taken as 1." in directory.import_documents("Name,Level,HP\nVex,n/a,9\n")


def test_blank_cell_keeps_value_on_later_import(directory):
    directory.import_documents("Name,HP,Luck\nKira,3/5,2\n")
    directory.import_documents("Name,HP,Luck\nKira,,4\n")
    directory.run("expect Kira hp=3 max_hp=5 luck=4")


def test_value_above_implied_maximum_raises_it(directory):
    directory.create_journal("5e")
    directory.import_documents("Name,HP\nVex,9\n")
    directory.import_documents("Name,HP\nVex,15\n")
    directory.run("expect Vex hp=15 max_hp=15")


def test_hidden_and_private_cells_are_not_stored(directory):
    sheet = (workbook := openpyxl.Workbook()).active
    sheet.append(["Name", "Luck", "Curse", "GM plans", "Notes", "Secret"])
    sheet.append(["Kira", 2, "HIDDEN", "HIDDEN", "HIDDEN", None])
    sheet.append(["HIDDEN spy", 3, None, None, None, "yes"])
    sheet.append(["HIDDEN rival", 3])
    sheet.column_dimensions["C"].hidden = sheet.row_dimensions[4].hidden = True
    workbook.save(path := directory.path / "party.xlsx")
    directory.import_paths(path)
    directory.run("expect Kira luck=2")
    assert "HIDDEN" not in directory.read_stored_text()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Tor,lots,9", 'line 3, column "STR": str takes a whole number'),
        ("Tor,40,9", "line 3.*out of range"),
        ("Tor,#REF!,9", "line 3.*holds the error #REF!"),
        ("Tor,9,", "Tor cannot be imported.*needs hp"),
        ("Tor,9,9,9", "more cells in line 3"),
    ],
)
def test_invalid_row_is_refused_and_nothing_is_written(directory, row, message):
    directory.create_journal("5e")
    with pytest.raises(Refusal, match=message):
        directory.import_documents(f"Name,STR,HP\nVex,9,9\n{row}\n")
    assert directory.list_names() == []


def test_repeated_names_are_not_taken_for_characters(directory):
    with pytest.raises(Refusal, match="--column total=NAME"):
        directory.import_documents("Character,Score\nVex,12\nVex,7\n")


def test_format_option_reads_first_column_as_names(directory):
    directory.import_documents("Nom,Force,Total\nLéa,3,9\n", format="characters")
    directory.run("expect Léa force=3 total=9")
