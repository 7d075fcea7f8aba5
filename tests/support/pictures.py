"""Image files for the tests of attachments."""

from io import BytesIO

from PIL import ExifTags, Image, PngImagePlugin

LOCATION = b"Oakby 51.5N"


def make_image(color="red", image_format="PNG", size=(8, 6), **options):
    """Return an image file of one `color`. `options` are passed to `Image.save`."""
    output = BytesIO()
    Image.new("RGB", size, color).save(output, image_format, **options)
    return output.getvalue()


def make_photograph(image_format, **options):
    """Return a rotated image file that has `LOCATION` in all the metadata of `image_format`, and after its end."""
    exif, text_chunks = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.ImageDescription] = LOCATION.decode()
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({ExifTags.GPS.GPSLatitudeRef: "N", ExifTags.GPS.GPSLatitude: (51, 30, 0)})
    text_chunks.add_text("Location", LOCATION.decode())
    text_chunks.add(b"prVt", LOCATION)
    metadata = {"exif": exif, "xmp": b"<x>%b</x>" % LOCATION, "comment": LOCATION, "pnginfo": text_chunks}
    return make_image("green", image_format, **metadata, **options) + LOCATION


def attach_image(journal, line, color):
    """Record `line` with a picture of `color`, and return the picture's id."""
    entry = journal.attach(line, make_image(color)).entry
    return journal.load_history().get_entry(entry).command.attach[-1]
