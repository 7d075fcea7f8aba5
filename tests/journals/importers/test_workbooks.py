"""Imports of workbooks, and errors for unsupported formats."""

from datetime import date, time
from zipfile import ZipFile

import pytest
from openpyxl import Workbook
from support.imports import count_by_reason, export_commands, import_text

from campaign_journal.journals import JournalError
from campaign_journal.journals.importers import import_log

HEADER = ["Character", "Total"]


def write_xlsx(path, modify_workbook=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if modify_workbook:
        modify_workbook(book)
    book.save(path)
    return path


def write_zip(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_workbook_row_ids_match_csv(tmp_path):
    rows = [["Our rolls"], [], ["Date", "Time", *HEADER, "Secret"], [date(2024, 3, 2), time(19, 5), "Zoë", 17, False]]
    import_log(write_xlsx(tmp_path / "rolls", Rolls=rows), tmp_path / "campaign.db")
    summary, lines = import_text(tmp_path, "Date,Time,Character,Total,Secret\n2024-03-02,19:05:00,Zoë,17,no")
    assert (summary["already_imported"], lines) == (1, ["logged-roll --speaker Zoë --total 17"])


def write_ods(path, *rows, columns=""):
    """Write an .ods file. Each of `rows` is its attributes followed by its cells, as text or as XML."""
    format_text_cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    table = "".join(
        f"<table:table-row {attributes}>"
        f"{''.join(cell if '<' in cell else format_text_cell(cell) for cell in cells)}</table:table-row>"
        for attributes, *cells in rows
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:body><table:table table:name="A">{columns}{table}</table:table></office:body>',
    }
    return write_zip(path, members)


def test_ods_layout_determines_secrecy(tmp_path):
    gap, covered = '<table:table-cell table:number-columns-repeated="2"/>', "<table:covered-table-cell/>"
    mark = '<table:table-cell table:number-rows-spanned="2" office:value-type="boolean" office:boolean-value="true"/>'
    column = "<table:table-column table:{}/>".format
    path = write_ods(
        tmp_path / "rolls.ods",
        ('table:number-rows-repeated="3"', gap),
        ("", gap, "Notes", "Who", "Total", "Secret"),
        ("", gap, "Cursed", "Vex", '<table:table-cell office:value-type="float" office:value="17"/>'),
        ('table:visibility="collapse" table:number-rows-repeated="2"', gap, "", "Eel", "2"),
        ("", gap, "", "Hag", "3", mark),
        ("", gap, "", "Imp", "4", covered),
        ("", gap, "", "Tor", "5"),
        columns=column('number-columns-repeated="2"') + column('visibility="filter"'),
    )
    import_log(path, tmp_path / "campaign.db")
    assert export_commands(tmp_path / "campaign.db")[1:] == [
        "logged-roll --speaker Vex --total 17",
        'note "Notes: Cursed" --speaker Vex --secret',
        *(
            f"logged-roll --speaker {who} --secret --total {n}"
            for who, n in [("Eel", 2)] * 2 + [("Hag", 3), ("Imp", 4)]
        ),
        "logged-roll --speaker Tor --total 5",
    ]


def test_hidden_cells_are_not_public(tmp_path):
    def modify_workbook(book):
        book["Rolls"].column_dimensions.group("A", "B", hidden=True)
        book["Rolls"].row_dimensions[3].hidden = True

    rolls = [["Character", "Natural", "Name", "Total"], ["The Prince", 1, "A beggar", 9], [None, None, "Imp", 3]]
    path = write_xlsx(tmp_path / "rolls.xlsx", modify_workbook, Rolls=rolls)
    assert "left out: Character (hidden) and Natural (hidden)." in import_log(path, tmp_path / "a")["warnings"][0]
    assert export_commands(tmp_path / "a")[1:] == [
        'logged-roll --speaker "A beggar" --total 9',
        "logged-roll --speaker Imp --secret --total 3",
    ]
    import_log(path, tmp_path / "b", columns={"natural": "Natural"})
    assert export_commands(tmp_path / "b")[1] == 'logged-roll --speaker "A beggar" --faces d?:1 --total 9'


@pytest.mark.parametrize("heading", ["Secret", "Visible to", "GM?"])
@pytest.mark.parametrize("value", ["#N/A", "#REF!", '=IF(B2>5,"yes","no")'])
def test_xlsx_error_in_secret_column_makes_row_secret(tmp_path, heading, value):
    path = write_xlsx(tmp_path / "rolls.xlsx", Rolls=[[*HEADER, heading], ["Hag", 9, value], ["Vex", 3]])
    assert import_log(path, tmp_path / "campaign.db")["private"] == 1


@pytest.mark.parametrize(
    ("attributes", "paragraph", "private_count"),
    [
        ('office:value-type="string" office:string-value="" calcext:value-type="error"', "<text:p>#N/A</text:p>", 1),
        ('office:value-type="float" office:value="0"', "<text:p>Err:502</text:p>", 1),
        ("", "", 1),
        ("", "<text:p/>", 0),
    ],
)
def test_ods_formula_without_result_makes_row_secret(tmp_path, attributes, paragraph, private_count):
    cell = f'<table:table-cell table:formula="of:=A1" {attributes}>{paragraph}</table:table-cell>'
    path = write_ods(tmp_path / "rolls.ods", ("", *HEADER, "Secret"), ("", "Hag", "9", cell))
    assert import_log(path, tmp_path / "campaign.db")["private"] == private_count


def test_error_total_is_reported(tmp_path):
    path = write_xlsx(tmp_path / "rolls.xlsx", Rolls=[[], [None, *HEADER], [None, "Vex", "#VALUE!"]])
    result = import_log(path, tmp_path / "campaign.db", columns={"total": "3"})
    assert count_by_reason(result["changed"]) == {"a total that is not a plain number, kept as text": 1}
    assert result["changed"][0]["first"] == "row 3 of Rolls"
    assert export_commands(tmp_path / "campaign.db")[1] == 'logged-roll --speaker Vex --for "total: #VALUE!"'


def test_row_imported_without_its_error_cell_is_not_added_again(tmp_path):
    import_text(tmp_path, "Who,Kind,Total\nVex,,3")
    assert import_text(tmp_path, "Who,Kind,Total\nVex,#REF!,3")[0]["already_imported"] == 1


@pytest.mark.parametrize("days", [1e9, 1e300, -1e10, -1e300])
def test_huge_duration_error_names_row(tmp_path, days):
    def format_as_duration(book):
        book["Rolls"]["C2"].number_format = "[h]:mm:ss"

    path = write_xlsx(tmp_path / "rolls.xlsx", format_as_duration, Rolls=[HEADER, ["Vex", 3, days]])
    with pytest.raises(JournalError, match="Row 2 of Rolls has a duration"):
        import_log(path, tmp_path / "campaign.db")


def test_distant_cell_is_rejected_only_if_its_sheet_is_read(tmp_path):
    path = write_xlsx(
        tmp_path / "rolls.xlsx", lambda book: book["Map"].cell(6000, 16384, 1), Rolls=[HEADER, ["Vex", 3]], Map=[]
    )
    with pytest.raises(JournalError, match=r"row 6,000 of Map.*limit of 20,000,000 cells"):
        import_log(path, tmp_path / "campaign.db")
    assert import_log(path, tmp_path / "campaign.db", sheet="Rolls")["rolls"] == 1


def test_xlsx_text_limit_counts_each_row_of_merged_cell(tmp_path):
    rows = [[*HEADER, "Notes"], ["Vex", 3, "a" * 32_000], *[["Vex", 3]] * 2200]
    path = write_xlsx(tmp_path / "rolls.xlsx", lambda book: book["Rolls"].merge_cells("C2:C2200"), Rolls=rows)
    with pytest.raises(JournalError, match="limit of 64 MB of text"):
        import_log(path, tmp_path / "campaign.db")


def test_xlsx_text_limit_counts_each_use_of_shared_string(tmp_path):
    with ZipFile(write_xlsx(tmp_path / "rolls.xlsx", Rolls=[])) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rows = '<row><c t="s"><v>0</v></c></row>' * 2200
    members["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    members["xl/sharedStrings.xml"] = f"<sst><si><t>{'a' * 32_000}</t></si></sst>"
    with pytest.raises(JournalError, match="limit of 64 MB of text"):
        import_log(write_zip(tmp_path / "rolls.xlsx", members), tmp_path / "campaign.db")


@pytest.mark.parametrize(
    ("column_count", "text", "limit"),
    [(1000, "a", "cells"), (1, "a" * 100, "text"), (1, '<text:s text:c="1000"/>', "text")],
)
def test_ods_limits_count_repeated_cells(tmp_path, column_count, text, limit):
    attributes = f'table:number-columns-repeated="{column_count}" office:value-type="string"'
    cell = f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"
    path = write_ods(tmp_path / "rolls.ods", ("", *HEADER), ('table:number-rows-repeated="1000000"', cell))
    with pytest.raises(JournalError, match=f"exceeds the limit of .* {limit}"):
        import_log(path, tmp_path / "campaign.db")


def test_each_roll_sheet_is_game_session(tmp_path):
    path = write_xlsx(tmp_path / "rolls.xlsx", Notes=[["Hi"]], Fen=[HEADER, ["Vex", 3]], Tor=[HEADER, ["Vex", 3]])
    assert import_log(path, tmp_path / "one.db", sheet="fen")["messages"] == 1
    summary = import_log(path, tmp_path / "all.db")
    assert summary["warnings"][0].startswith("Sheets read: Fen and Tor. Without rolls, and left out: Notes.")
    assert [line.split()[1] for line in export_commands(tmp_path / "all.db")] == [
        "Fen",
        "--speaker",
        "Tor",
        "--speaker",
    ]
    with pytest.raises(JournalError, match=r'no sheet "Bog"\. The workbook has Notes, Fen and Tor'):
        import_log(path, tmp_path / "one.db", sheet="Bog")


def test_xlsx_layout_determines_secrecy(tmp_path):
    def modify_workbook(book):
        book["Rolls"].merge_cells("C3:C4")
        book["Villains"].sheet_state = "hidden"

    rolls = [[*HEADER, "Secret"], ["Vex", 1], ["Hag", 2, "yes"], ["Imp", 3]]
    path = write_xlsx(
        tmp_path / "rolls.xlsx", modify_workbook, Rolls=rolls, Villains=[HEADER, ["Eel", 4]], GM=[HEADER, ["Rat", 5]]
    )
    import_log(path, tmp_path / "campaign.db")
    assert [line for line in export_commands(tmp_path / "campaign.db")[1:] if "--secret" not in line] == [
        "logged-roll --speaker Vex --total 1"
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"%PDF-1.7", "a PDF"),
        (b"SQLite format 3\0", "open it with -j"),
        (b"PK\x03\x04cut short", "damaged or truncated"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "no password"),
        (b"Vex: rolling 1d20\n(\n4\n)\n= 4\n", "copied from Roll20.*Show on One Page"),
        (b'<?xml version="1.0"?>\n<root version="4" release="8|CoreRPG:4">', "chatlog.html beside it"),
        (b'[\n {"_id": "a",\n  "speaker": {}}]', "list of Foundry messages"),
        ({"world/data/messages.db": "{}"}, "zip archive. Unzip it"),
        ({"Index/Document.iwa": ""}, "Numbers"),
        ({"xl/workbook.bin": ""}, r"\.xlsb.*as \.xlsx"),
        ({"xl/workbook.xml": "<"}, "cannot be read as a workbook"),
    ],
)
def test_unsupported_format_error_names_format(tmp_path, content, named):
    write_zip(tmp_path / "log", content) if type(content) is dict else (tmp_path / "log").write_bytes(content)
    with pytest.raises(JournalError, match=named):
        import_log(tmp_path / "log", tmp_path / "campaign.db")
