"""Resolving a path from an untrusted script or note."""

import os

import pytest
from support.helpers import IS_POSIX

from campaign_journal.journals.filesystem.paths import resolve_inside


def test_resolve_inside_accepts_only_paths_under_directory(tmp_path):
    for name in ("art/map.png", "notes/../art/map.png", str(tmp_path / "art/map.png")):
        assert resolve_inside(tmp_path, name) == tmp_path.resolve() / "art/map.png"
    for name in ("../map.png", "/map.png", str(tmp_path.parent / "map.png")):
        assert resolve_inside(tmp_path, name) is None


@pytest.mark.skipif(IS_POSIX, reason="only Windows has UNC paths")
@pytest.mark.parametrize("name", [r"\\host.invalid\share\map.png", "//host.invalid/share/map.png"])
def test_resolve_inside_rejects_unc_path_without_accessing_it(tmp_path, monkeypatch, name):
    resolved_paths = []

    def record_path(path, strict):
        resolved_paths.append(path)
        return path

    monkeypatch.setattr(os.path, "realpath", record_path)
    assert resolve_inside(tmp_path, name) is None
    assert resolved_paths == [tmp_path]
