"""How Markdown files become topics and game sessions."""

import pytest
from support.helpers import requires_symlinks
from support.imports import count_by_reason
from support.vaults import PUBLIC

from campaign_journal.journals import Journal, JournalError


def list_sessions(vault):
    """Return the date, the title and the note texts of each game session."""
    sessions = []
    for command in vault.list_commands():
        if command.verb == "session":
            sessions.append([command.date, command.title])
        elif sessions and command.verb == "note":
            sessions[-1].append(command.text)
    return sessions


@pytest.mark.parametrize(
    ("properties", "aliases"),
    [
        ("aliases: [the reeve, Al]", ["the reeve", "Al"]),
        ("alias: the reeve, Al", ["the reeve", "Al"]),
        ("Aliases:\n  - Aldith, the Elder\n  - No", ["Aldith the Elder", "No"]),
        ("aliases:", []),
        ("aliases: [Oakby]", []),
    ],
)
def test_aliases_are_read_from_properties(vault, properties, aliases):
    vault.import_notes({"Aldith": f"---\n{properties}\n---\nA reeve.", "Oakby": "A town."})
    assert vault.get_topics()["Aldith"]["aliases"] == aliases


def test_kind_comes_from_property_tag_or_directory(vault):
    vault.import_notes(
        {
            "NPCs/A": "---\ntype: Ghost\n---\n",
            "NPCs/B": "---\ntags: [location]\n---\n",
            "2 NPCs/Fen/C": "",
            "Misc/D": "",
        }
    )
    assert [topic["kind"] for topic in vault.get_topics().values()] == ["ghost", "place", "person", ""]


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("[[People/Old Tom]]", "[[Old Tom]]"),
        ("[[Old Tom#Youth]]", "[[Old Tom]]"),
        ("[[Old Tom#^a1b2]]", "[[Old Tom]]"),
        ("[[#Youth]]", "Youth"),
        (r"| [[Old Tom\|Tom]] |", "| [[Old Tom|Tom]] |"),
        ("[Tom](People/Old%20Tom.md#Youth)", "[[Old Tom|Tom]]"),
        ("[Tom](<People/Old Tom.md>)", "[[Old Tom|Tom]]"),
        ("![[Old Tom]]", "[[Old Tom]]"),
        ("[[Ships/Old Tom]]", "[[Old Tom (Ships)|Old Tom]]"),
        ("![[map.png|200]]", "(attachment: map.png)"),
        ("[site](https://example.org/a_(b))", "[site](https://example.org/a_(b))"),
    ],
)
def test_link_is_converted(vault, link, expected):
    vault.import_notes({"Index": link, "People/Old Tom": "A man.", "Ships/Old Tom": "A ship."})
    assert vault.get_topics()["Index"]["description"] == expected


def test_code_and_layout_are_left_out(vault):
    text = "# A\n> [!info]+ Title\n> Body `= this.age`\n\n```dataview\nLIST\n```\n"
    text += "<% tp.date %>\nEnd ^id1\n```\nletter\n```"
    vault.import_notes({"A": text})
    assert vault.get_topics()["A"]["description"] == "> Title\n> Body \n\nEnd\n```\nletter\n```"


def test_templates_and_drawings_are_skipped(vault):
    (vault.directory / ".obsidian").mkdir(parents=True)
    (vault.directory / ".obsidian/templates.json").write_text('{"folder": "Meta/Forms"}')
    notes = ["A", "z_Templates/B", "Meta/Forms/C", ".trash/D", "E.excalidraw"]
    summary = vault.import_notes(dict.fromkeys(notes, "text"))
    assert list(vault.get_topics()) == ["A"]
    assert count_by_reason(summary["skipped"]) == {"a template": 2, "a drawing": 1}


def test_long_note_is_imported_whole(vault):
    paragraphs = [f"Paragraph {number} of the saga." for number in range(12_000)]
    vault.import_notes({"Saga": "\n\n".join(paragraphs)})
    text = "\n\n".join(command.text.removeprefix("[[Saga]], continued:\n\n") for command in vault.list_commands())
    assert text.split("\n\n") == paragraphs


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_file_gives_same_topic(vault, encoding):
    vault.import_notes({"A": f"{PUBLIC}Séance at the café,\nà minuit.".replace("\n", "\r\n").encode(encoding)})
    assert vault.get_topics(for_players=True)["A"]["description"] == "Séance at the café,\nà minuit."


def test_sessions_are_ordered_by_number_with_dates(vault):
    vault.import_notes(
        {
            "Sessions/Session 10 - The Bell": "---\ndate: 2024-05-04T23:30:00-08:00\npublish: true\n---\nten",
            "Sessions/2024-03-09 Session 2": "two",
            "Log/First night": "---\nsessionNumber: 1\nrealWorldDate: March 2nd, 2024\n---\none",
            "Sessions/03": "three",
        }
    )
    assert list_sessions(vault) == [
        ["2024-03-02", "", "# First night\n\none"],
        ["2024-03-09", "", "two"],
        ["2024-03-09", "", "three"],
        ["2024-05-04", "The Bell", "# The Bell\n\nten"],
    ]


def test_note_of_two_sessions_keeps_later_numbers(vault):
    vault.import_notes({"Session 0": "zero", "Session 1-2": "both", "Session 3": "three"})
    assert [session[2:] for session in list_sessions(vault)] == [["both"], [], ["three"]]


@pytest.mark.parametrize("name", ["Session Prep/Session 4", "Session 4 prep", "Loot from session 4", "NPCs/Session 4"])
def test_note_that_records_no_session_is_topic(vault, name):
    assert vault.import_notes({name: "text"})["session_notes"] == 0


def test_ambiguous_date_needs_date_format(vault):
    with pytest.raises(JournalError, match=r"Session 1\.md.*--date-format"):
        vault.import_notes({"Session 1": "---\ndate: 03/04/2024\n---\none"})
    vault.import_notes(date_format="%d/%m/%Y")
    assert list_sessions(vault) == [["2024-04-03", "", "one"]]


def test_session_notes_join_or_precede_existing_sessions(vault):
    with Journal.create(vault.journal_path, "Fen", "murdham") as journal:
        journal.play("session A --date 2024-03-09\nnote played\nsession B --date 2024-03-23")
    vault.import_notes({f"Sessions/2024-03-{day}": day for day in ("02", "09", "30")})
    assert list_sessions(vault) == [
        ["2024-03-02", "", "02"],
        ["2024-03-09", "A", "played", "09"],
        ["2024-03-23", "B"],
        ["2024-03-30", "", "30"],
    ]


def test_topic_imported_later_stays_out_of_session_recap(vault):
    vault.import_notes({"Session 1": f"{PUBLIC}They met."})
    vault.import_notes({"Oakby": f"{PUBLIC}A town."})
    vault.import_notes({"Oakby": f"{PUBLIC}A city."})
    assert vault.get_topics(for_players=True)["Oakby"]["description"] == "A city."
    with vault.open_journal() as journal:
        assert "Oakby" not in "".join(journal.recap(1))


def test_session_note_added_later_is_inserted_in_order(vault):
    vault.import_notes({"Session 1": "one", "Session 3": "three"})
    vault.import_notes({"Session 2": "two", "Session 1": "one %%plan%%"})
    assert [session[2:] for session in list_sessions(vault)] == [["one", "For the GM:\n\n%%plan%%"], ["two"], ["three"]]


@requires_symlinks
def test_symbolic_links_are_not_followed(vault, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/B.md").write_text("outside")
    vault.write_notes({"A": "inside"})
    (vault.directory / "B.md").symlink_to(tmp_path / "outside/B.md")
    (vault.directory / "linked").symlink_to(tmp_path / "outside")
    assert count_by_reason(vault.import_notes()["skipped"]) == {"a symbolic link, which is not followed": 2}
    assert list(vault.get_topics()) == ["A"]


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, b"Half saved" + b"\0" * 50])
def test_damaged_file_is_refused_by_name(vault, content):
    with pytest.raises(JournalError, match=r"Broken\.md"):
        vault.import_notes({"A": "text", "Broken": content})
    assert not vault.journal_path.exists()


def test_dry_run_writes_nothing(vault):
    vault.import_notes({"A": "one"})
    summary = vault.import_notes({"A": "two", "B": "three"}, dry_run=True)
    assert (summary["added"]["notes"], summary["amended"], vault.get_head()) == (1, 1, 2)


@pytest.mark.parametrize(("options", "message"), [({"public": ["Nope"]}, "matches no note"), ({"die": "d6"}, "--die")])
def test_inapplicable_option_is_refused(vault, options, message):
    with pytest.raises(JournalError, match=message):
        vault.import_notes({"A": "text"}, **options)
