"""The GM's Manage dialog: downloads, uploads, recaps and the audit."""

import io
import re
import sqlite3
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image
from support.pages import find_accessibility_violations, parse_html
from support.serving import PARTY
from support.waiting import TIMEOUT, wait_until

from campaign_journal.journals import Journal
from campaign_journal.journals.recaps import RECAP_FORMATS
from campaign_journal.journals.storage import sqlite
from campaign_journal.server import rate_limits
from campaign_journal.server.page.transfers import uploaded_files

STORY = f"{PARTY}session\nnote The ferry is gone.\nnote --secret The reeve lies.\n"
FREEFORM = "new Fen --rules freeform\n"
NOTES = {"Vault/People/Aldith.md": b"She poisons wells.", "Vault/Handouts/Letter.md": b"Come at dusk."}
ROLLS = {"rolls.csv": b"Character,Total,Natural\nVex,17,14\nOda,5,3\n"}


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(directory := tmp_path / "temporary"))
    directory.mkdir()
    return directory


def get_text(response):
    assert response.status_code == 200, response.text
    return " ".join(parse_html(response.text).text().split())


def create_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def post_upload(client, kind, files, options=None):
    parts = [("files", file) for file in files.items()]
    return client.post("page/upload", params={"kind": kind}, files=parts, data=options)


def get_confirmation(preview):
    button = parse_html(preview.text).css_first("[name=_preview]")
    assert button, preview.text
    return {"_preview": button.attributes["value"]}


def upload_and_confirm(server, kind, files, **options):
    """Preview an upload, assert that this wrote nothing, and confirm it. Return the text of both summaries."""
    head = server.journal.head
    preview = post_upload(server.gm, kind, files, options)
    assert server.journal.head == head
    texts = get_text(preview), get_text(post_upload(server.gm, kind, files, options | get_confirmation(preview)))
    assert "Recorded." in texts[1]
    assert server.journal.store.location not in "".join(texts) and "campaign-upload" not in "".join(texts)
    return texts


def test_every_menu_item_is_for_gm_only(serve):
    server = serve(STORY)
    items = parse_html(server.gm.get("page/manage").text).css("[data-view], [data-download]")
    paths = [item.attributes.get("data-view") or item.attributes["data-download"] for item in items]
    clients = (server.player, server.create_seat_client("Mira"), server.anonymous)
    assert len(paths) > 10
    for path in ("manage", "download/recap?session=1&format=md", *paths):
        assert [client.get(f"page/{path}").status_code for client in clients] == [403, 403, 401]
        assert server.gm.get(f"page/{path}").status_code == 200, path
    assert [post_upload(client, "notes", NOTES).status_code for client in clients] == [403, 403, 401]


def test_backup_download_opens_as_journal(serve, tmp_path):
    server = serve(STORY)
    response = server.gm.get("page/download/backup")
    assert re.fullmatch(r"Fen-[\d-]{10}\.db", response.headers["File-Name"])
    (tmp_path / "backup.db").write_bytes(response.content)
    with Journal.open(tmp_path / "backup.db") as backup:
        assert backup.verify() == server.journal.verify()


@pytest.mark.parametrize("gm", [False, True])
def test_recap_and_site_have_secrets_only_on_request(serve, gm):
    server, texts = serve(STORY), []
    for format in RECAP_FORMATS:
        query = {"session": 1, "format": format} | ({"gm": "on"} if gm else {})
        copied = parse_html(server.gm.get("page/recaps", params=query).text).css_first("textarea").text()
        assert (
            copied == server.gm.get("page/download/recap", params=query).text == server.journal.recap(1, format, gm)[0]
        )
        texts.append(copied)
    for format in ("site", "obsidian"):
        response = server.gm.get("page/download/site", params={"format": format} | ({"gm": "true"} if gm else {}))
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            texts.append(b"".join(map(archive.read, archive.namelist())).decode())
    assert {("ferry is gone" in text, "reeve lies" in text) for text in texts} == {(True, gm)}


def test_recap_brief_is_offered(serve):
    server, query = serve(STORY), {"session": 1, "format": "text", "brief": "on"}
    button = parse_html(server.gm.get("page/recaps", params=query).text).css_first("[data-download]")
    response = server.gm.get(f"page/{button.attributes['data-download']}")
    assert [response.text] == server.journal.recap(1, "text", brief=True) != server.journal.recap(1, "text")


def test_audit_filters_and_pages(serve):
    server = serve(STORY + "adjust Mira coins+1\namend 7 coins+2 --why misheard\n" + "note Rain\n" * 100)

    def list_entries(**filters):
        return [*map(int, re.findall(r"<small>\[(\d+)\]", server.gm.get("page/audit", params=filters).text))]

    assert list_entries() + list_entries(page=1) == [*range(4, 109)]
    assert list_entries(entry=7) == [7, 8] and list_entries(session="all", who="Tor", verb="add") == [3]
    assert "misheard" in get_text(server.gm.get("page/audit", params={"entry": 8}))
    assert (
        "Nobody" in parse_html(server.gm.get("page/audit", params={"who": "Nobody"}).text).css_first(".refused").text()
    )


@pytest.mark.parametrize("files", [NOTES, {"vault.zip": create_zip(NOTES | {"__MACOSX/Vault/._x.md": b"\0"})}])
def test_uploaded_notes_are_secret_unless_public(serve, files, temporary_directory):
    server = serve(STORY)
    preview, _ = upload_and_confirm(server, "notes", files, public="Handouts")
    assert "Would add" in preview
    assert [topic["name"] for topic in server.player.get_json("topics")["topics"]] == ["Letter"]
    assert "poisons" in str(server.gm.get_json("about", name="Aldith"))
    assert "Nothing is new" in get_text(post_upload(server.gm, "notes", NOTES, {"public": "Handouts"}))
    assert not [*temporary_directory.iterdir()]


def test_uploaded_characters_and_log_are_imported(serve):
    server = serve(FREEFORM)
    upload_and_confirm(server, "characters", {"party.csv": b"Name,HP\nVex,9\nOda,7\n"}, only="Vex")
    assert [character.name for character in server.journal.load_history().state.characters.values()] == ["Vex"]
    assert "2 rolls" in upload_and_confirm(server, "log", ROLLS)[1]
    assert {record["by"] for record in server.journal.audit("all", verb="logged-roll")} == {"gm"}


@pytest.mark.parametrize("topic", ["", "Aldith"])
def test_repeated_picture_confirmation_records_once(serve, topic):
    server, buffer = serve(STORY), io.BytesIO()
    Image.new("RGB", (4, 4)).save(buffer, "PNG")
    files, options = {"map.png": buffer.getvalue()}, {"text": "The fen", "topic": topic, "secret": "on"}
    options |= get_confirmation(post_upload(server.gm, "pictures", files, options))
    assert all("Recorded." in get_text(post_upload(server.gm, "pictures", files, options)) for _ in range(2))
    slot = server.journal.load_history().get_slot(7)
    assert server.journal.head == 7 and slot.secret and len(slot.command.attach) == 1


@pytest.mark.parametrize("download", ["backup", "export?format=jsonl"])
def test_restore_can_be_followed_by_merge_of_later_copy(serve, download):
    server = serve(STORY)
    earlier = {"earlier": server.gm.get(f"page/download/{download}").content}
    server.gm.post_command("adjust Mira coins+5")
    later = {"later": server.gm.get(f"page/download/{download}").content}
    preview, _ = upload_and_confirm(server, "restore", earlier)
    assert "lacks 1 entry" in preview and "5 → 0" in preview and server.journal.head == 6
    server.gm.post_command("note After")
    assert "Merged 1 entry from later" in upload_and_confirm(server, "merge", later)[1]
    assert server.journal.verify()["entries"] == 8


def test_postgresql_campaign_supports_all_but_restore(serve, postgres, tmp_path):
    server = serve(journal=Journal.create(postgres.create_database(), "Fen", "freeform", "fen"))
    assert "Added to this campaign" in upload_and_confirm(server, "notes", NOTES)[1]
    (tmp_path / "laptop.db").write_bytes(server.gm.get("page/download/backup").content)
    with Journal.open(tmp_path / "laptop.db") as laptop:
        laptop.run("note Rain")
    files = {"laptop.db": (tmp_path / "laptop.db").read_bytes()}
    assert "Merged 1 entry" in upload_and_confirm(server, "merge", files)[1]
    assert "cannot be replaced" in get_text(post_upload(server.gm, "restore", files))


def test_merge_conflict_is_resolved_by_option(serve, tmp_path):
    server = serve(f"{PARTY}adjust Mira coins+5")
    server.journal.backup(tmp_path / "laptop.db")
    with Journal.open(tmp_path / "laptop.db") as laptop:
        laptop.run("give Mira Tor coins=5")
    server.journal.run("adjust Mira coins-5")
    files = {"laptop.db": (tmp_path / "laptop.db").read_bytes()}
    conflict = get_text(post_upload(server.gm, "merge", files))
    assert "“Cascade”" in conflict and "--" not in conflict
    assert "Undone" in upload_and_confirm(server, "merge", files, cascade="on")[1]


def test_confirmation_of_changed_upload_is_dry_run(serve):
    server = serve(STORY)
    backup = {"backup.db": server.gm.get("page/download/backup").content}
    confirmation = get_confirmation(post_upload(server.gm, "restore", backup))
    server.journal.run("note Later")
    assert "confirm again" in get_text(post_upload(server.gm, "restore", backup, confirmation))
    confirmation = get_confirmation(post_upload(server.gm, "notes", NOTES))
    assert "confirm again" in get_text(post_upload(server.gm, "notes", NOTES, confirmation | {"public": "People"}))
    assert server.journal.head == 7


@pytest.mark.parametrize("kind", ["restore", "merge"])
def test_copy_of_another_campaign_is_refused(serve, kind):
    server, other = serve(STORY), serve(FREEFORM)
    response = post_upload(server.gm, kind, {"other.db": other.gm.get("page/download/backup").content})
    assert "another campaign" in get_text(response) and "_preview" not in response.text


@pytest.mark.parametrize("kind", ["characters", "notes", "pictures", "log", "merge", "restore"])
@pytest.mark.parametrize("content", [b"\0\xff\0" * 50, b"SQLite format 3\0" + b"x" * 200])
def test_malformed_file_error_names_it_as_uploaded(serve, kind, content):
    response = post_upload(serve().gm, kind, {"odd.md" if kind == "notes" else "odd.bin": content})
    assert "odd." in get_text(response) and "campaign-upload" not in response.text and "_preview" not in response.text


def test_file_name_cannot_leave_upload_directory(serve, tmp_path):
    server = serve()
    for name in ((tmp_path / "escaped.md").as_posix(), "../../../../../escaped.md", "a\\..\\..\\escaped.md"):
        for files in ({name: b"Text"}, {"vault.zip": create_zip({name: b"Text"})}):
            response = post_upload(server.gm, "notes", files)
            assert response.status_code == 400 and "not a valid relative file name" in response.text
    assert not [*tmp_path.rglob("escaped.md")]


def test_upload_past_limit_is_refused(serve, monkeypatch):
    server = serve()
    assert post_upload(server.gm, "notes", {"big.bin": b"x" * 3_000_000, **NOTES}).status_code == 200
    monkeypatch.setattr(uploaded_files, "MAX_UPLOAD_SIZE", 10_000)
    assert "limited to" in post_upload(server.gm, "notes", {"a.zip": create_zip({"a.md": b"x" * 10_001})}).text
    assert "not a zip" in post_upload(server.gm, "notes", {"a.zip": b"Text"}).text
    monkeypatch.setitem(rate_limits.GM_BODY_SIZE_LIMITS, rate_limits.UPLOAD_PATH, 1_000)
    assert post_upload(server.gm, "notes", {"a.md": b"x" * 1_001}).status_code == 413


def test_reads_continue_while_import_and_write_wait(serve, temporary_directory, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT", TIMEOUT)
    server = serve(FREEFORM)
    with closing(sqlite3.connect(server.journal.store.path)) as other_writer, ThreadPoolExecutor() as executor:
        other_writer.execute("BEGIN IMMEDIATE")  # A dry run needs no write lock, and the import waits for it.
        confirmation = get_confirmation(post_upload(server.gm, "log", ROLLS))
        upload = executor.submit(post_upload, server.gm, "log", ROLLS, confirmation)
        wait_until(lambda: upload.done() or [*temporary_directory.glob("campaign-upload-*")])
        write = executor.submit(server.gm.post_command, "note Meanwhile")
        for _ in range(10):
            server.player.get_json("log")
        assert not upload.done() and not write.done()
        other_writer.rollback()
        assert "Recorded." in get_text(upload.result()) and write.result()["entry"] == server.journal.head


def test_notes_archive_keeps_embedded_picture_through_amend(serve):
    server, buffer = serve(STORY), io.BytesIO()
    Image.new("RGB", (4, 4)).save(buffer, "PNG")
    upload_and_confirm(server, "notes", {"a.zip": create_zip({"Fen.md": "Wet ![[m.png]]", "m.png": buffer.getvalue()})})
    pictures = server.journal.load_history().get_slot(7).command.attach
    fields = {
        "_verb": "amend",
        "entry": 7,
        "_entry_verb": "topic",
        "_shown_verb": "topic",
        "name": "Fen",
        "text": "Dry",
    }
    preview = parse_html(server.gm.post_form("form", **fields)).css_first("[name=_preview]").attributes["value"]
    server.gm.post_form("record", **fields, _preview=preview)
    slot = server.journal.load_history().get_slot(7)
    assert pictures and (slot.command.text, slot.command.attach, slot.secret) == ("Dry", pictures, True)


def test_browser_uploads_directory_and_downloads_by_keyboard(serve, open_page, expect, tmp_path):
    for name, content in NOTES.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    server = serve(STORY)
    page = open_page(server.get_link("gm"), permissions=["clipboard-read", "clipboard-write"])

    def press_button(name):
        page.get_by_role("button", name=re.compile(f"^{name}")).press("Enter")

    def check_dialog(text):
        expect(page.locator("dialog")).to_contain_text(text)
        assert not find_accessibility_violations(page, "dialog")

    press_button("Manage")
    with page.expect_download() as download:
        press_button("Backup")
    assert Path(download.value.path()).read_bytes().startswith(b"SQLite") and "Fen" in download.value.suggested_filename
    check_dialog("Downloaded.")
    press_button("Recap")
    press_button("Copy the recap")
    check_dialog("Copied.")
    assert "ferry is gone" in page.evaluate("navigator.clipboard.readText()")
    press_button("Back$")
    press_button("Audit")
    check_dialog("The reeve lies.")
    press_button("Back$")
    press_button("Notes")
    page.get_by_label("Or a directory").set_input_files(tmp_path / "Vault")
    page.get_by_label("Public").fill("Handouts")
    page.keyboard.press("Enter")
    check_dialog("Nothing is recorded yet.")
    assert server.journal.head == 6
    press_button("Confirm")
    expect(page.locator("#upload-summary")).to_contain_text("Recorded.")
    assert "Come at dusk." in str(server.player.get_json("about", name="Letter"))


def test_zip_with_invalid_offset_is_reported_as_damaged(serve):
    archive = create_zip({"a.md": b"Text"})[:-6] + b"\xff\xff\x00\x00\x00\x00"
    assert "is damaged" in post_upload(serve(FREEFORM).gm, "notes", {"a.zip": archive}).text


def test_chatlog_uploaded_with_its_database_shows_player_rolls(serve):
    server = serve(FREEFORM)
    files = {
        "chatlog.html": b'<font color="#660066">Oda: [SKILL] Climb</font> [d20+1 = 5]<br />',
        "db.xml": b"<root><charsheet><id><name>Oda</name></id></charsheet></root>",
    }
    upload_and_confirm(server, "log", files)
    assert "Climb" in server.player.get("log").text
