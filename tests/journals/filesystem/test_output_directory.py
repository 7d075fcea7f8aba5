"""Publishing again updates and removes the generated files, and never the user's files."""

import json
from hashlib import sha256

import pytest
from support.directories import read_directory_tree
from support.helpers import requires_symlinks

from campaign_journal.journals import Refusal, StorageError
from campaign_journal.journals.filesystem.output_directory import (
    MANIFEST_NAME,
    GeneratedFile,
    hash_content,
    update_output_directory,
)

INITIAL_FILES = {"index.html": "one\n", "topics/a.html": "a\n", "quests/q.html": "q\n"}


def build_files(texts):
    return {name: GeneratedFile(hash_content(text.encode()), text.encode) for name, text in texts.items()}


def write_file(data, path, overwrite, sync):
    assert sync == (path.name == MANIFEST_NAME)
    assert overwrite == path.exists() or path.name == MANIFEST_NAME
    path.write_bytes(data)


@pytest.fixture
def directory(tmp_path):
    update_output_directory(tmp_path / "site", "Test", build_files(INITIAL_FILES), write_file, False)
    return tmp_path / "site"


def publish_again(directory, files, campaign="Test", replace=False):
    return {
        outcome: names
        for outcome, names in update_output_directory(
            directory, campaign, build_files(files), write_file, replace
        ).items()
        if names
    }


def read_pages(directory):
    return {path: text for path, text in read_directory_tree(directory).items() if path != MANIFEST_NAME}


def test_update_matches_fresh_publication(directory, tmp_path):
    second = {"index.html": "two\n", "topics/a.html": "a\n"}
    assert publish_again(directory, second) == {
        "written": ["index.html"],
        "unchanged": ["topics/a.html"],
        "removed": ["quests/q.html"],
    }
    publish_again(tmp_path / "fresh", second)
    assert read_directory_tree(directory) == read_directory_tree(tmp_path / "fresh")
    assert not (directory / "quests").exists()


def test_edited_and_user_files_are_preserved(directory):
    user_files = {"index.html": "edited", "quests/q.html": "edited", "topics/b.html": "theirs", "notes.md": "theirs"}
    for name, text in user_files.items():
        (directory / name).write_text(text, encoding="utf-8")
    for text in ("two", "three"):
        result = publish_again(directory, {"index.html": text, "topics/b.html": text})
        assert (result["kept"], result["stale"]) == (["index.html", "topics/b.html"], ["quests/q.html"])
    publish_again(directory, {})
    assert read_pages(directory) == user_files


def test_converted_line_endings_and_deleted_pages_are_rewritten(directory):
    (directory / "index.html").write_bytes(b"one\r\n")
    (directory / "topics/a.html").unlink()
    assert publish_again(directory, INITIAL_FILES | {"index.html": "two"})["written"] == ["index.html", "topics/a.html"]


@pytest.mark.parametrize("remains", [b"", bytes(4)])
def test_pages_emptied_by_power_failure_are_rewritten_or_removed(directory, remains):
    for name in (*INITIAL_FILES, "theirs.html"):
        (directory / name).write_bytes(remains)
    assert publish_again(directory, {"index.html": "one\n", "topics/a.html": "new", "theirs.html": "new"}) == {
        "written": ["index.html", "topics/a.html"],
        "removed": ["quests/q.html"],
        "kept": ["theirs.html"],
    }


def test_interrupted_update_keeps_files_tracked(directory):
    def fail_on_quests(data, path, overwrite, sync):
        if path.name == "q.html":
            raise OSError(28, "No space left on device", str(path))
        write_file(data, path, overwrite, sync)

    with pytest.raises(StorageError, match="No space"):
        update_output_directory(
            directory, "Test", build_files(dict.fromkeys(["new.html", *INITIAL_FILES], "two")), fail_on_quests, False
        )
    publish_again(directory, dict.fromkeys(INITIAL_FILES, "three"))
    assert read_pages(directory) == dict.fromkeys(INITIAL_FILES, "three")


def test_other_campaign_pages_require_replace(directory):
    with pytest.raises(Refusal, match=r'holds the pages of "Test".*--replace'):
        publish_again(directory, {}, "Other")
    assert read_pages(directory) == INITIAL_FILES
    publish_again(directory, {"index.html": "other"}, "Other", replace=True)
    assert read_pages(directory) == {"index.html": "other"}


def test_corrupt_manifest_or_non_directory_is_refused(directory):
    with pytest.raises(Refusal, match="is a file"):
        publish_again(directory / "index.html", INITIAL_FILES)
    (directory / MANIFEST_NAME).write_text("<<<<<<<", encoding="utf-8")
    with pytest.raises(Refusal, match="damaged"):
        publish_again(directory, {})
    assert read_pages(directory) == INITIAL_FILES


def test_manifest_cannot_remove_files_outside_directory(directory, tmp_path):
    (outside := tmp_path / "outside.txt").write_bytes(b"x")
    files = {name: [sha256(b"x").hexdigest(), ""] for name in ("../outside.txt", str(outside), "gone")}
    (directory / MANIFEST_NAME).write_text(json.dumps({"campaign": "Test", "files": files}), encoding="utf-8")
    publish_again(directory, {})
    assert outside.exists()


@requires_symlinks
def test_symlinks_are_not_written_through(directory, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (directory / "sessions").symlink_to(tmp_path / "elsewhere")
    (directory / "search.html").symlink_to(tmp_path / "elsewhere/new")
    assert publish_again(directory, {"sessions/1.html": "", "search.html": ""})["kept"] == [
        "sessions/1.html",
        "search.html",
    ]
    assert not read_directory_tree(tmp_path / "elsewhere")
