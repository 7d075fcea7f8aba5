"""What `--attach` accepts, what it removes from a picture, and who may name a file."""

import subprocess
import sys
from io import BytesIO

import pytest
from PIL import ExifTags, Image, ImageSequence
from support.helpers import requires_symlinks
from support.pictures import LOCATION, attach_image, make_image, make_photograph

from campaign_journal.journals import Forbidden, Journal, Refusal, UsageError, replay
from campaign_journal.journals.pictures.files import MAX_PICTURE_BYTES, parse_picture

SECOND_FRAME = {"save_all": True, "append_images": [Image.new("RGB", (8, 6), "blue")], "duration": [100, 300]}


@pytest.fixture
def journal(game):
    return game("freeform", "add Mira").journal


@pytest.mark.parametrize(
    ("image_format", "options"),
    [(name, {}) for name in ("PNG", "JPEG", "WEBP", "GIF")]
    + [(name, SECOND_FRAME) for name in ("PNG", "MPO", "WEBP", "GIF")],
)
def test_stored_picture_keeps_no_metadata_except_orientation(image_format, options):
    data = parse_picture(make_photograph(image_format, **options)).data
    exif = Image.open(BytesIO(data)).getexif()
    assert LOCATION not in data
    assert dict(exif) == ({} if image_format == "GIF" else {ExifTags.Base.Orientation: 6})


@pytest.mark.parametrize("image_format", ["PNG", "WEBP", "GIF"])
def test_animation_keeps_frame_durations(image_format):
    image = Image.open(BytesIO(parse_picture(make_image("red", image_format, **SECOND_FRAME)).data))
    assert [frame.copy().info["duration"] for frame in ImageSequence.Iterator(image)] == [100, 300]


def test_animated_png_keeps_still_image_and_frames():
    frames = [Image.new("RGB", (8, 6), color) for color in ("blue", "tan")]
    data = make_image("red", "PNG", **SECOND_FRAME | {"append_images": frames, "default_image": True})
    original, stored = (
        [(frame.tobytes(), frame.info.get("duration")) for frame in ImageSequence.all_frames(Image.open(BytesIO(file)))]
        for file in (data, parse_picture(data).data)
    )
    assert stored == original


@pytest.mark.parametrize(("image_format", "mode"), [("PNG", "RGBA"), ("PNG", "P"), ("GIF", "P"), ("WEBP", "RGBA")])
def test_lossless_picture_keeps_its_pixels(image_format, mode):
    original, gradient = BytesIO(), Image.linear_gradient("L")
    image = Image.merge("RGBA", [gradient, gradient.rotate(90), gradient, gradient.point(lambda value: value or 1)])
    image.convert(mode).save(original, image_format, lossless=True)
    stored = Image.open(BytesIO(parse_picture(original.getvalue()).data))
    assert stored.convert("RGBA").tobytes() == Image.open(original).convert("RGBA").tobytes()


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "WEBP"])
def test_malformed_exif_data_is_dropped(image_format):
    assert LOCATION not in parse_picture(make_image("red", image_format, exif=b"Exif\0\0" + LOCATION)).data


def make_oversized_gif():
    """Return a small GIF whose header declares 9,000 × 9,000 pixels."""
    data = make_image(image_format="GIF")
    return data[:6] + (9_000).to_bytes(2, "little") * 2 + data[10:]


@pytest.mark.parametrize(
    ("make_data", "cause"),
    [
        (lambda: b"", "not a PNG, JPEG, WebP or GIF"),
        (lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>', "not a PNG, JPEG, WebP or GIF"),
        (lambda: make_image(image_format="BMP"), "not a PNG, JPEG, WebP or GIF"),
        (lambda: make_image(size=(500, 500))[:200], "damaged or truncated"),
        (lambda: make_image(image_format="JPEG", size=(500, 500))[:1500], "damaged or truncated"),
        (lambda: make_image() + bytes(MAX_PICTURE_BYTES), "limit of 10 MB"),
        (make_oversized_gif, "80 million pixels"),
    ],
)
def test_invalid_content_is_refused_whatever_its_name(journal, tmp_path, make_data, cause):
    (path := tmp_path / "map.png").write_bytes(make_data())
    with pytest.raises(Refusal, match=f"map.png .*{cause}"):
        journal.attach("note Map", make_image(), path)
    assert (journal.head, journal.application.pictures.list_ids()) == (2, set())


def test_command_line_attaches_files_to_notes_and_corrections(shell):
    for name, color in (("my map.txt", "red"), ("b.png", "blue"), ("c.png", "green")):
        (shell.directory / name).write_bytes(make_image(color))
    Journal.create(shell.directory / "campaign.db", "Test", "freeform").close()
    assert "2 pictures" in shell("note", "--attach", "my map.txt", "--attach", "b.png")
    receipt = shell("amend", 2, "--", "note", "--attach", "c.png", "The", "map")
    assert "2 pictures removed\n    1 picture attached" in receipt
    with Journal.open(shell.directory / "campaign.db") as journal:
        entry = [*journal.log()][-1]
        assert entry["lines"][0]["text"] == "The map"
        assert [*map(journal.load_picture, entry["pictures"])] == [make_image("green")]


@pytest.mark.parametrize("line", ["note Map --attach {}", "topic Oakby --attach {}", "insert 2 -- note --attach {}"])
def test_untrusted_line_reads_no_file(journal, tmp_path, line):
    (path := tmp_path / "map.png").write_bytes(make_image())
    for run_line in (journal.run, journal.play):
        with pytest.raises(Refusal, match="no file is read from here"):
            run_line(line.format(path))
    assert "no file is read from here" in journal.answer(line.format(path))
    with pytest.raises((Refusal, UsageError)):
        journal.attach(line.format(path), make_image("blue"))
    assert journal.head == 2


def test_seat_cannot_attach_stored_picture(journal):
    picture_id = attach_image(journal, "note --secret Map", "red")
    with pytest.raises(Forbidden, match="Only the GM can give --attach"):
        journal.seat("Mira").run(f"note Mine --attach {picture_id}")


@requires_symlinks
def test_script_reads_only_its_own_directory(tmp_path):
    (directory := tmp_path / "scripts").mkdir()
    for path in (tmp_path / "outside.png", directory / "inside.png"):
        path.write_bytes(make_image())
    (directory / "link.png").symlink_to(tmp_path / "outside.png")
    script = directory / "a.journal"
    for name in ("../outside.png", tmp_path / "outside.png", "link.png"):
        script.write_text(f"new Test --rules freeform\nnote --attach {name}")
        with pytest.raises(Refusal, match="in its own directory"):
            replay(script, tmp_path / "campaign.db")
    script.write_text("new Test --rules freeform\nnote --attach inside.png")
    with replay(script, tmp_path / "campaign.db") as journal:
        assert len(journal.application.pictures.list_ids()) == 1


def test_dry_run_stores_no_picture(journal):
    journal.attach("note Map", make_image(), dry_run=True)
    journal.play("note Later")
    assert not journal.application.pictures.list_ids()


def test_reading_journal_with_pictures_does_not_import_pillow(tmp_path):
    with Journal.create(tmp_path / "campaign.db", "Test", "freeform") as journal:
        attach_image(journal, "note Map", "red")
    code = (
        "import sys, campaign_journal.cli.commands.library as library\n"
        "journal = library.Journal.open(sys.argv[1]); journal.run('note Hello'); [*journal.log()]\n"
        "print('PIL' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "campaign.db"], text=True) == "False\n"
