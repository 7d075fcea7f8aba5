"""Script, JSONL and CSV exports, and verification of an export."""

import csv
import io
import json
import os
from hashlib import sha256

import pytest
from support.helpers import read_example_script, requires_permission_bits

from campaign_journal.domain.verbs import Note
from campaign_journal.journals import Journal, Refusal, Tampered, UsageError, replay
from campaign_journal.journals.export.file_replay import verify_export
from campaign_journal.journals.filesystem import text_input
from campaign_journal.journals.importers import import_files, import_log


@pytest.fixture(scope="module")
def lines():
    with Journal.draft(None, "murdham") as journal:
        journal.play(read_example_script("murdham") + "amend 69 --dice 4\n")
        return list(journal.export("jsonl"))


@pytest.fixture
def save_export(tmp_path):
    def write_lines(lines):
        (tmp_path / "export.jsonl").write_text("".join(lines), encoding="utf-8")
        return tmp_path / "export.jsonl"

    return write_lines


def recompute_hashes(lines):
    """Yield `lines` with their hashes computed as `docs/format.md` describes."""
    previous = "0" * 64
    for line in lines:
        prefix, _, body = line.rstrip("\n")[:-1].partition(',"entry":')
        header = json.loads(prefix + "}")
        previous = sha256(f"{previous}\n{header['n']}\n{header['type']}\n{body}".encode()).hexdigest()
        yield line.replace(header["hash"], previous)


def test_hash_chain_matches_documentation(lines):
    assert list(recompute_hashes(lines)) == lines


def test_restored_export_has_identical_entries(lines, save_export, tmp_path):
    with replay(save_export(lines), tmp_path / "new.db") as journal:
        assert list(journal.export("jsonl")) == lines
        assert journal.verify()["head"] == json.loads(lines[-1])["hash"]
        assert journal.sheet("Mira")["characters"][0]["str"] == 8


CORRUPTIONS = {
    "torn last line": (lambda lines: [*lines[:-1], lines[-1][:200]], 78, "torn"),
    "corrupt middle line": (lambda lines: [*lines[:19], "\x00\x00garbage\n", *lines[20:]], 20, "corrupt"),
    "edited": (lambda lines: [*lines[:2], lines[2].replace('"coins":9', '"coins":99'), *lines[3:]], 3, "edited"),
    "removed": (lambda lines: lines[:9] + lines[10:], 10, "removed"),
    "reordered": (lambda lines: [*lines[:9], lines[10], lines[9], *lines[11:]], 10, "moved"),
    "doubled": (lambda lines: lines[:10] + lines[9:], 11, "moved"),
    "unknown event": (
        lambda lines: recompute_hashes(line.replace("CarcassButchered", "Gutted") for line in lines),
        23,
        "upgrade",
    ),
    "unknown verb": (
        lambda lines: recompute_hashes(line.replace('"butcher"', '"gut"') for line in lines),
        23,
        "upgrade",
    ),
}


@pytest.mark.parametrize(("damage", "entry", "cause"), CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_export_error_names_line_and_recovery_option(lines, save_export, tmp_path, damage, entry, cause):
    export, target = save_export(damage(lines)), tmp_path / "new.db"
    for check in (lambda: verify_export(export), lambda: replay(export, target)):
        with pytest.raises(Tampered, match=f"(?s)line {entry}: Entry {entry} .*{cause}.*--until {entry - 1}$"):
            check()
    assert not target.exists()
    with replay(export, target, until=entry - 1) as journal:
        assert list(journal.export("jsonl")) == lines[: entry - 1]


def test_expected_head_detects_truncated_or_rewritten_chain(lines, save_export):
    head = json.loads(lines[-1])["hash"]
    assert verify_export(save_export(lines), head[:8])["head_found_at"] == 78
    for forged in (lines[:-1], list(recompute_hashes(line.replace("billhook", "halberd") for line in lines))):
        assert verify_export(save_export(forged))["entries"] == len(forged)
        with pytest.raises(Tampered, match="No entry has the hash"):
            verify_export(save_export(forged), head)


def test_jsonl_export_is_exempt_from_file_size_limit(lines, save_export, tmp_path, monkeypatch):
    monkeypatch.setattr(text_input, "MAX_FILE_BYTES", 100)
    assert verify_export(save_export(lines))["entries"] == 78
    with pytest.raises(Refusal, match="512 MB"):
        replay(save_export([read_example_script("murdham")]), tmp_path / "new.db")


def test_script_export_labels_revealed_secrets(game):
    campaign = game("freeform", "note gone\nnote --secret kept\nnote --secret told\nreveal 4\nundo 2")
    script = "".join(campaign.journal.export("script"))
    assert script.splitlines()[1:] == ["note kept --secret", "secret-1: note told --secret", "reveal secret-1"]


def read_csv_export(campaign):
    text = "".join(campaign.journal.export("csv"))
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_csv_has_one_row_per_event_of_history(game):
    campaign = game("freeform", 'add Ðís hp=9\nadjust Ðís hp-d6 hp+1 --dice 4\nnote "a, \\"b\\"\\nc"\namend 3 --dice 2')
    rows = read_csv_export(campaign)
    assert len(rows) == campaign.journal.verify()["events"]
    assert [(row["character"], row["amount"], row["dice"]) for row in rows if row["entry"] == "3"] == [
        ("Ðís", "-2", "d6:2"),
        ("Ðís", "1", ""),
    ]
    assert rows[-1]["text"] == 'a, "b"\nc'


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_csv_escapes_formula_prefixes(game, text):
    rows = read_csv_export(
        game("freeform", f'note "--why={text}" "--as={text}" -- "{text}"\nnote x "--speaker={text}"')
    )
    for cell in (rows[1]["text"], rows[1]["why"], rows[1]["by"], rows[2]["character"]):
        assert cell.startswith("'")
        assert cell.endswith(text.strip())


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("text", ["Tally;=6*7;done", "a\n=1+1", 'a; "=1"', "a\t@A1", "a;\n -1", "a;+1"])
def test_csv_escapes_formulas_for_every_separator(game, separator, text):
    campaign = game("freeform")
    campaign.journal.record(Note(text=text, why=text, speaker=text))
    rows = csv.reader(io.StringIO("".join(campaign.journal.export("csv")), newline=""), delimiter=separator)
    assert [cell for row in rows for cell in row if cell.lstrip('" ').startswith(tuple("=+-@"))] == []
    assert json.loads(read_csv_export(campaign)[-1]["data"])["text"] == text


@requires_permission_bits
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_output_files_inherit_journal_permissions(tmp_path, mode):
    (tmp_path / "old").touch(0o666)
    with Journal.create(tmp_path / "campaign.db", "T", "freeform") as journal:
        (tmp_path / "campaign.db").chmod(mode)
        journal.write(journal.export("jsonl"), tmp_path / "new")
        journal.write(journal.recap(gm=True), tmp_path / "old", overwrite=True)
        journal.backup(tmp_path / "backup")
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {mode}


@requires_permission_bits
@pytest.mark.parametrize(("mode", "expected_mode"), [(0o600, 0o600), (0o440, 0o640), (0o777, 0o644)])
def test_new_journal_inherits_source_permissions(tmp_path, lines, mode, expected_mode):
    sources = {"script": "new T --rules freeform", "export": "".join(lines), "log": "Character,Total\nMira,7\n"}
    for name, text in sources.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
        (tmp_path / name).chmod(mode)
    original_umask = os.umask(0o022)
    try:
        replay(tmp_path / "script", tmp_path / "1.db").close()
        replay(tmp_path / "export", tmp_path / "2.db").close()
        import_log(tmp_path / "log", tmp_path / "3.db")
    finally:
        os.umask(original_umask)
    assert [(tmp_path / f"{n}.db").stat().st_mode & 0o777 for n in (1, 2, 3)] == [expected_mode] * 3


@requires_permission_bits
def test_output_from_private_directory_is_private(tmp_path):
    (tmp_path / "home").mkdir(0o700)
    with Journal.create(tmp_path / "home/campaign.db", "T", "freeform") as journal:
        journal.run("add Vex")
        journal.write(journal.export(), tmp_path / "script")
        journal.publish(tmp_path / "site", gm=True)
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "script", *(tmp_path / "site").rglob("*"))} == {0}


@requires_permission_bits
@pytest.mark.parametrize("sources", [("vault/Town.md", "vault/Villain.md"), ("vault",), ("world",)])
def test_imported_journal_inherits_permissions_of_every_source(tmp_path, sources):
    for name, mode in {"vault/Town.md": 0o644, "vault/Villain.md": 0o600, "world/chatlog.html": 0o600}.items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text('<font color="#000000">Oda: Hello.</font>', encoding="utf-8")
        path.chmod(mode)
    import_files([tmp_path / name for name in sources], tmp_path / "campaign.db")
    assert (tmp_path / "campaign.db").stat().st_mode & 0o777 == 0o600


def test_unknown_export_format_error_lists_formats(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "T", "freeform") as journal, pytest.raises(UsageError, match="jsonl"):
        journal.export("xml")
