"""A vault's embedded pictures are attached to the entries of their notes."""

import pytest
from support.helpers import requires_symlinks
from support.imports import count_by_reason
from support.pictures import make_image
from support.vaults import PUBLIC, VaultFixture


@pytest.fixture
def vault(tmp_path):
    vault = VaultFixture(tmp_path)
    for name, color in (("Art/old map.png", "red"), ("Art/lair.png", "blue"), ("../outside.png", "green")):
        (vault.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (vault.directory / name).write_bytes(make_image(color))
    return vault


def read_pictures(vault, for_players=True):
    with vault.open_journal() as journal:
        reader = journal.players_view() if for_players else journal
        return [reader.load_picture(id) for entry in reader.log("all") for id in entry.get("pictures", ())]


@pytest.mark.parametrize(
    "embed",
    [
        "![[old map.png]]",
        "![[Art/Old Map.PNG|200]]",
        "![a map](../Art/old%20map.png)",
        '![](<Art/old map.png> "Title")',
        '<img width=5 src="old map.png"/>',
    ],
)
def test_embed_becomes_attachment(vault, embed):
    vault.import_notes({"Places/Oakby": f"{PUBLIC}A village. {embed}"})
    assert read_pictures(vault) == [make_image("red")]
    assert vault.get_topics()["Oakby"]["description"] == "A village."


@pytest.mark.parametrize("secret", ["%% ![[lair.png]] %%", "> [!secret]\n> ![[lair.png]]", "<!-- ![[lair.png]] -->"])
def test_picture_in_gm_text_stays_secret(vault, secret):
    vault.import_notes({"Session 1": f"{PUBLIC}We arrive. ![[old map.png]]\n\n{secret}"})
    assert read_pictures(vault) == [make_image("red")]
    assert read_pictures(vault, for_players=False) == [make_image("red"), make_image("blue")]


@requires_symlinks
def test_picture_outside_directory_is_not_read(vault):
    outside = vault.directory.parent / "outside.png"
    (vault.directory / "link.png").symlink_to(outside)
    (vault.directory / "Linked").symlink_to(outside.parent)
    text = f"![[../outside.png]] ![]({outside}) ![[link.png]] ![[Linked/outside.png]] ![](%2E%2E/./outside.png)"
    summary = vault.import_notes({"Oakby": PUBLIC + text})
    assert read_pictures(vault, for_players=False) == []
    assert count_by_reason(summary["skipped"])["a picture that is not in the directory"] == 5


def test_ambiguous_or_invalid_picture_is_skipped(vault):
    (vault.directory / "GM").mkdir()
    (vault.directory / "GM/lair.png").write_bytes(make_image("black"))
    (vault.directory / "text.png").write_text("Not a picture")
    summary = vault.import_notes({"Oakby": f"{PUBLIC}![[lair.png]] ![[text.png]]"})
    assert read_pictures(vault) == []
    assert len(summary["skipped"]) == 2


def test_second_import_amends_only_changed_picture(vault):
    vault.import_notes({"Oakby": f"{PUBLIC}![[lair.png]]"})
    assert vault.import_notes()["already_imported"] == 1
    (vault.directory / "Art/lair.png").write_bytes(make_image("black"))
    assert vault.import_notes()["amended"] == 1
    assert read_pictures(vault) == [make_image("black")]


def test_changed_picture_makes_revealed_note_secret_again(vault):
    vault.import_notes({"Oakby": "![[lair.png]]"})
    vault.play_script("reveal 2")
    (vault.directory / "Art/lair.png").write_bytes(make_image("black"))
    vault.import_notes()
    assert read_pictures(vault) == []
