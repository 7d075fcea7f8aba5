"""Listing, opening, creating and importing the campaigns of a directory or a database."""

import pytest

from campaign_journal.journals import Journal, JournalError, Refusal
from campaign_journal.journals.campaign_registry import open_registry


@pytest.fixture(params=["directory", "postgresql"])
def registry(request, tmp_path):
    if request.param == "postgresql":
        return open_registry(request.getfixturevalue("postgres").create_database())
    (tmp_path / "club").mkdir()
    return open_registry(tmp_path / "club")


def test_create_campaign_derives_unused_name_from_title(registry):
    assert registry.list_names() == []
    titles = ["Reed Fen", "reed  FEN!", "../../Søren's", "…", "Con"]
    names = [registry.create_campaign(title, "freeform") for title in titles]
    assert names == ["reed-fen", "reed-fen-2", "sørens", "untitled", "con-2"]
    assert registry.list_names() == sorted(names)
    with registry.open_journal("sørens") as journal:
        assert journal.status()["title"] == "../../Søren's"


def test_registry_refuses_paths_as_name_or_game(registry, tmp_path):
    Journal.create(tmp_path / "outside.db", "Outside", "freeform").close()
    with pytest.raises(Refusal, match="no campaign named"):
        registry.open_journal("../outside")
    with pytest.raises(Refusal, match="one of the games"):
        registry.create_campaign("Fen", str(tmp_path / "rules.toml"))


def test_list_names_omits_saved_copies(registry):
    for name in ("fen", "fen.format-2", "fen.format-1-2", "fen.replaced-2027-01-08-2350"):
        registry.create_campaign("Fen", "freeform", name)
    assert registry.list_names() == ["fen"]


@pytest.mark.parametrize("file_name", ["fen.db", "fen.jsonl"])
def test_import_campaign_keeps_every_entry(registry, tmp_path, file_name):
    with Journal.create(tmp_path / "fen.db", "Reed Fen", "5e") as original:
        original.play("add Mira hp=8\nroll d20\nundo 3")
        original.write(original.export("jsonl"), tmp_path / "fen.jsonl")
        with registry.open_journal(registry.import_campaign(tmp_path / file_name, "upload")) as imported:
            assert imported.verify() == original.verify()


def test_import_campaign_creates_nothing_from_tampered_export(registry, tmp_path):
    with Journal.create(tmp_path / "fen.db", "Reed Fen", "freeform") as original:
        original.play("note Rain\nnote Snow")
        (tmp_path / "fen.jsonl").write_text("".join(original.export("jsonl")).replace("Rain", "Hail"), "utf-8")
    with pytest.raises(JournalError, match="upload"):
        registry.import_campaign(tmp_path / "fen.jsonl", "upload")
    assert registry.list_names() == []
