"""Publishing again is exact and renders only when needed, and the players' copy never keeps a secret."""

import os
import shutil
from itertools import product

import pytest
from support.directories import read_directory_tree

from campaign_journal.journals import Refusal, publishing
from campaign_journal.journals.storage import stored_summaries

SCRIPT = "note [[Aldith]] waves from the pier\nnote --secret [[Aldith]] is a vampire"


@pytest.fixture
def journal(game, monkeypatch):
    monkeypatch.setattr(stored_summaries, "MIN_SAVED_SUMMARIES", 0)  # Cache the listing of a short campaign too.
    return game("freeform", SCRIPT).journal


def append_remark(page):
    page.write_text(page.read_text("utf-8") + "A remark.\n", encoding="utf-8")


def assert_refused_unchanged(journal, directory, format):
    before = read_directory_tree(directory)
    with pytest.raises(Refusal, match="may hold secrets"):
        journal.publish(directory, format)
    assert read_directory_tree(directory) == before


@pytest.mark.parametrize("format", ["site", "obsidian"])
@pytest.mark.parametrize("change", [append_remark, lambda page: page.rename(page.with_stem("renamed"))])
def test_changed_gm_page_blocks_players_copy(journal, tmp_path, format, change):
    journal.publish(tmp_path, format, gm=True)
    change(next(tmp_path.rglob("[Aa]ldith.*")))
    assert_refused_unchanged(journal, tmp_path, format)


def test_gm_copy_in_subdirectory_blocks_players_copy(journal, tmp_path):
    journal.publish(tmp_path / "gm", gm=True)
    assert_refused_unchanged(journal, tmp_path, "site")


def test_edited_page_quoting_entry_made_secret_blocks_players_copy(journal, tmp_path):
    journal.publish(tmp_path, "obsidian")
    append_remark(next(tmp_path.rglob("Aldith.md")))
    journal.run("amend 2 -- note --secret [[Aldith]] waves from the pier")
    assert_refused_unchanged(journal, tmp_path, "obsidian")


def test_edited_public_page_is_kept(journal, tmp_path):
    journal.publish(tmp_path, "obsidian")
    append_remark(next(tmp_path.rglob("Aldith.md")))
    assert len(journal.publish(tmp_path, "obsidian")["kept"]) == 1


@pytest.fixture
def render_calls(monkeypatch):
    """The names of the formats rendered so far, once for each rendering."""
    calls = []
    for name, render in publishing.FORMAT_RENDERERS.items():

        def record_call(publication, name=name, render=render):
            calls.append(name)
            return render(publication)

        monkeypatch.setitem(publishing.FORMAT_RENDERERS, name, record_call)
    return calls


def test_unchanged_campaign_is_rendered_once_for_each_format_and_audience(journal, tmp_path, render_calls):
    for is_first_round in (True, False):
        for format, gm in product(["site", "obsidian"], [False, True]):
            directory = tmp_path / f"{format}-{gm}"
            assert bool(journal.publish(directory, format, gm)["written"]) == is_first_round
            assert ("vampire" in str(read_directory_tree(directory))) == gm
    assert render_calls == ["site", "site", "obsidian", "obsidian"]


def test_publishing_again_restores_deleted_page(journal, tmp_path):
    journal.publish(tmp_path)
    expected = read_directory_tree(tmp_path)
    (tmp_path / "topics/aldith.html").unlink()
    assert journal.publish(tmp_path)["written"] == ["topics/aldith.html"]
    assert read_directory_tree(tmp_path) == expected


def test_publishing_again_detects_edit_with_same_size_and_time(journal, tmp_path):
    journal.publish(tmp_path)
    status = (page := tmp_path / "topics/aldith.html").stat()
    page.write_bytes(page.read_bytes().replace(b"waves", b"dives"))
    os.utime(page, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert journal.publish(tmp_path)["kept"] == ["topics/aldith.html"]


@pytest.mark.parametrize("line", ["note [[Aldith]] sails", "amend 2 -- note [[Aldith]] sails", "undo 2", "reveal 3"])
def test_publishing_after_write_matches_fresh_publication(journal, tmp_path, line):
    journal.publish(tmp_path / "updated")
    journal.run(line)
    assert journal.publish(tmp_path / "updated")["written"]
    journal.rebuild()
    journal.publish(tmp_path / "fresh")
    assert read_directory_tree(tmp_path / "updated") == read_directory_tree(tmp_path / "fresh")


def test_secret_entry_leaves_players_directory_untouched(journal, tmp_path):
    def read_files():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in tmp_path.rglob("*")}

    tmp_path /= "site"
    journal.publish(tmp_path)
    expected = read_files()
    journal.run("note --secret [[Aldith]] has a coffin")
    journal.publish(tmp_path)
    assert read_files() == expected


def test_changed_template_is_rendered_again(journal, tmp_path, monkeypatch, render_calls):
    templates = shutil.copytree(publishing.TEMPLATE_DIRECTORY, tmp_path / "templates")
    monkeypatch.setattr(publishing, "TEMPLATE_DIRECTORY", templates)
    journal.publish(tmp_path / "site")
    append_remark(templates / "site.html")
    journal.publish(tmp_path / "site")
    assert render_calls == ["site", "site"]
