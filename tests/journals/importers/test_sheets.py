import pytest
from support.imports import count_by_reason, export_commands, import_text

from campaign_journal.journals import JournalError

SHEET = "Session,Character,Type of Roll,Total,Natural\n1,Zoë,Stealth,17,14\n2,Tor,Attack,-1,1\n"
ROLLS = [
    "logged-roll --speaker Zoë --faces d?:14 --total 17 --for Stealth",
    "logged-roll --speaker Tor --faces d?:1 --total=-1 --for Attack",
]


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        SHEET.replace(",", ";").replace("\n", "\r\n"),
        SHEET.replace(",", "\t").replace("\n", "\r"),
        SHEET.replace(",", ", "),
        "Our rolls,,,,\n\n" + SHEET + ",,,,\n-,-,-,-,-\nTotal,,,16,\n",
        SHEET.replace("17,14", "17.0,1.4E+1").replace("-1", "−1"),
        SHEET.replace("\n2", "\nSession,Character,Type of Roll,Total,Natural\n2"),
        ",NATURAL_VALUE,totalValue,Skill,PC,Episode\n0,14,17,Stealth,Zoë,1\n1,1,-1,Attack,Tor,2",
    ],
)
def test_csv_variants_import_identically(tmp_path, text):
    summary, lines = import_text(tmp_path, text)
    assert (lines, summary["added"]["sessions"]) == (ROLLS, 2)
    assert import_text(tmp_path, SHEET)[0]["already_imported"] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_csv_is_read_in_common_encodings(tmp_path, encoding):
    assert import_text(tmp_path, SHEET, encoding)[1] == ROLLS


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        ("Nat20,", "--faces d?:20"),
        ("Unknown,null", '--for "something unknown"'),
        ("#VALUE!,-2", '--faces d?:-2 --for "total: #VALUE!"'),
        ('"1,250",', "--total 1250"),
        ('"12,5",', "--total 12.5"),
    ],
)
def test_irregular_number_is_imported_as_roll(tmp_path, cells, kept):
    assert import_text(tmp_path, f"Who,Kind,Total,Natural\nVex,null,{cells}")[1] == [
        f"logged-roll --speaker Vex {kept}"
    ]


def test_die_option_applies_only_to_valid_faces(tmp_path):
    summary, lines = import_text(tmp_path, "Total,Natural\n14,14\n17,14\n30,25", die="d20")
    assert lines == [
        "roll d20 --dice 14",
        "logged-roll d20 --faces d20:14 --total 17",
        "logged-roll --faces d?:25 --total 30",
    ]
    assert count_by_reason(summary["changed"]) == {"a natural that no d20 shows, kept without a die": 1}


def test_summary_counts_non_roll_rows(tmp_path):
    summary, _ = import_text(tmp_path, "Our rolls\n" + SHEET + ",,,,\nTotal,,,16,\n")
    assert count_by_reason(summary["skipped"]) == {
        "above the header": 1,
        "an empty row": 1,
        "a summary or a comment, not a roll": 1,
    }


def test_column_option_assigns_roles(tmp_path):
    text = "Held,Wurf,Wo,Notes,Egal\nVex,12,Fen,Wet,x"
    with pytest.raises(JournalError, match="--column total=NAME"):
        import_text(tmp_path, text)
    with pytest.raises(JournalError, match=r'no column "Summe"\. The header has Held, Wurf'):
        import_text(tmp_path, text, columns={"total": "Summe"})
    summary, lines = import_text(tmp_path, text, columns={"total": "wurf", "speaker": "1", "notes": "Wo"})
    assert lines == ['logged-roll --speaker Vex --total 12 --for "Wet; Fen"']
    assert summary["warnings"][0].startswith("Columns left out: Egal.")


@pytest.mark.parametrize(
    ("column", "public", "private"),
    [("Secret?", "no", "maybe"), ("Visibility", "public", "GM"), ("Public", "yes", ""), ("Kind", "Attack", "GM roll")],
)
def test_visibility_column_makes_row_secret(tmp_path, column, public, private):
    _, lines = import_text(tmp_path, f"Total,{column}\n1,{public}\n2,{private}")
    assert ["--secret" in line for line in lines] == [False, True]


def test_reimport_adds_new_duplicate_rows(tmp_path):
    import_text(tmp_path, SHEET)
    summary, lines = import_text(tmp_path, SHEET + "2,Tor,Attack,-1,1\n")
    assert (summary["added"]["sessions"], lines) == (0, [*ROLLS, ROLLS[1]])


@pytest.mark.parametrize("blank", ["", "-", "null"])
def test_empty_session_is_filled_down(tmp_path, blank):
    assert import_text(tmp_path, SHEET.replace("\n2", f"\n{blank}"))[0]["added"]["sessions"] == 1


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-03-02", "2024-03-16T19:00"),
        ("02/03/2024", "16/03/2024"),
        ("3/2/24 7:00 PM", "3/16/24 7:00 PM"),
        ("Sat 2 March 2024", "Mar 16 2024"),
        ("45353", "45367"),
        ("1709377200", "1710586800000"),
    ],
)
def test_dates_separate_game_sessions(tmp_path, dates):
    import_text(tmp_path, f"Date,Total\n{dates[1]},2\n{dates[0]},1")
    assert export_commands(tmp_path / "campaign.db") == [
        "session --date 2024-03-02",
        "logged-roll --total 1",
        "session --date 2024-03-16",
        "logged-roll --total 2",
    ]


def test_mistyped_time_is_not_parsed_as_date(tmp_path):
    summary, lines = import_text(tmp_path, "Time,Total\n1:10:00,1\n1.12.30,2\n1:15:00,3")
    assert lines == [f"logged-roll --total {total}" for total in (1, 2, 3)]
    assert summary["warnings"][0].startswith("Columns left out: Time.")


def test_ambiguous_date_requires_format(tmp_path):
    with pytest.raises(JournalError, match=r"Line 2.*02/03/2024.*--date-format"):
        import_text(tmp_path, "Date,Total\n02/03/2024,1")
    import_text(tmp_path, "Date,Total\n02/03/2024,1", date_format="%d/%m/%Y")
    assert export_commands(tmp_path / "campaign.db")[0] == "session --date 2024-03-02"


def test_unclosed_quote_is_rejected(tmp_path):
    with pytest.raises(JournalError, match="Line 2 has a quotation mark"):
        import_text(tmp_path, SHEET.replace("Stealth", '"Stealth'))
    assert not (tmp_path / "campaign.db").exists()


@pytest.mark.parametrize(
    ("column", "public", "private"),
    [
        ("Visible to", "all", "Vex"),
        ("Visible to players?", "yes", "no"),
        ("Audience", "", "no"),
        ("GM?", "", "x"),
        ("Kind", "Dissonant Whispers", "Stealth (secret)"),
        ("Kind", "Blind Fighting", "Insight [blind]"),
        ("Notes", "a dmg roll", "hidden from Tor"),
        ("Who", "Secretary", "GM"),
        ("Not a known column", "table", "gm_only"),
        ("Session", "The Hidden Temple", "secret"),
    ],
)
def test_secret_keyword_makes_row_secret(tmp_path, column, public, private):
    _, lines = import_text(tmp_path, f"Total,Natural,{column}\n1,1,{public}\n2,2,{private}")
    assert ["--secret" in line for line in lines] == [False, True]


@pytest.mark.parametrize("options", [{}, {"columns": {"notes": "DM notes"}}])
def test_gm_column_is_always_secret(tmp_path, options):
    assert import_text(tmp_path, "Who,Total,DM notes\nVex,3,She is lied to", **options)[1] == [
        "logged-roll --speaker Vex --total 3",
        'note "DM notes: She is lied to" --speaker Vex --secret',
    ]


def test_secret_title_applies_unless_detection_is_disabled(tmp_path):
    text = "Secret rolls\n" + SHEET
    assert import_text(tmp_path, text, columns={"secret": ""})[0]["private"] == 0
    assert "now private: 3 and 5" in import_text(tmp_path, text)[0]["warnings"][-1]


def test_session_is_filled_down_from_secret_row(tmp_path):
    summary, _ = import_text(tmp_path, "Session,Who,Total\n1,Vex,3\n2,GM,4\n,Vex,5")
    assert summary["added"]["sessions"] == 2


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"die": "d20"}, "--column natural=Result"),
        ({"speaker": "Oda"}, "every row has one"),
        ({"date_format": "%d/%m/%Y"}, "needs dates"),
        ({"columns": {"time": "Clock"}}, "needs dates"),
        ({"columns": {"total": ["Total", "Clock"]}}, "takes one column"),
        ({"gap": 3}, "--gap"),
        ({"sheet": "Rolls"}, "is for workbooks"),
        ({"title": "Other"}, "names a new journal"),
    ],
)
def test_inapplicable_option_is_rejected(tmp_path, options, why):
    text = "Who,Total,Clock\nVex,3,19:00"
    for _ in range(2):
        import_text(tmp_path, text, title="Ours")
    with pytest.raises(JournalError, match=why):
        import_text(tmp_path, text, **options)
