"""Decoding and encoding pictures with Pillow. Import this module only where it is needed, since that is slow."""

import struct
import warnings
from hashlib import sha256
from io import BytesIO
from typing import Any

from PIL import ExifTags, Image, ImageOps, ImageSequence, JpegImagePlugin, UnidentifiedImageError

from campaign_journal.domain.errors import Refusal

from ..storage.pictures import Picture

EXTENSIONS = {"PNG": "png", "JPEG": "jpg", "WEBP": "webp", "GIF": "gif"}  # By Pillow's name for the format.
MAX_PIXELS = 80_000_000  # Of all frames together. A small file can decode to gigabytes.
MAX_FRAMES = 1_000
MAX_PREVIEW_SIZE = (1600, 1600)
WEBP_QUALITY = 90
PREVIEW_QUALITY = 80


def sanitize_picture(data: bytes, name: str) -> Picture:
    """Return the image file `data`, encoded again with only its pixels, colour profile, orientation and timing.

    Raise `Refusal`, calling it `name`, unless it is a complete PNG, JPEG, WebP or GIF within the limits.
    """
    output = BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(data), formats=[*EXTENSIONS]) as image:
            image_format = "JPEG" if isinstance(image, JpegImagePlugin.JpegImageFile) else str(image.format)
            image.save(output, image_format, **_build_save_options(image, data))
    except UnidentifiedImageError:
        raise Refusal(f"{name} is not a PNG, JPEG, WebP or GIF picture.", "Save it in one of those formats.") from None
    except Image.DecompressionBombError:
        raise Refusal(
            f"{name} is past the limit of {MAX_PIXELS // 10**6} million pixels, or of {MAX_FRAMES:,} frames.",
            "Scale it down.",
        ) from None
    except Exception:  # Pillow's decoders raise many types for malformed data.
        raise Refusal(f"{name} is damaged or truncated, so it cannot be shown.", "Save it again.") from None
    return Picture(f"{sha256(output.getvalue()).hexdigest()}.{EXTENSIONS[image_format]}", output.getvalue())


def _build_save_options(image: Image.Image, data: bytes) -> dict[str, Any]:
    """Return the arguments of `Image.save` that keep the appearance of `image`, the file `data`, and no metadata."""
    is_jpeg = isinstance(image, JpegImagePlugin.JpegImageFile)  # Its further frames are thumbnails and depth maps.
    frame_count = 1 if is_jpeg else getattr(image, "n_frames", 1)
    _check_size(image, frame_count)
    options: dict[str, Any] = {"comment": b"", "xmp": b"", "icc_profile": image.info.get("icc_profile")}
    if (orientation := _read_orientation(image)) in range(2, 9):
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    if isinstance(image, JpegImagePlugin.JpegImageFile):  # With the same tables, encoding again loses very little.
        options |= {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    elif image.format == "WEBP":
        options |= {"lossless": True} if b"VP8L" in data and b"VP8 " not in data else {"quality": WEBP_QUALITY}
    if frame_count > 1:
        has_still_image = bool(image.info.get("default_image"))  # An APNG's first frame may be outside the animation.
        durations, frames = [], []
        for frame in ImageSequence.Iterator(image):
            _check_size(frame, frame_count)  # A later frame of a GIF can enlarge the image.
            frame.load()  # A WebP frame has no duration until then.
            durations.append(frame.info.get("duration", 0))
            if has_still_image:
                frames.append(frame.copy())
        image.seek(0)
        options |= {"save_all": True, "duration": durations[has_still_image:], "append_images": frames[1:]}
        options |= {"loop": image.info["loop"]} if "loop" in image.info else {}
    return options


def _check_size(image: Image.Image, frame_count: int) -> None:
    """Raise `DecompressionBombError` if `frame_count` frames of the size of `image` are past the limits."""
    if frame_count > MAX_FRAMES or image.width * image.height * frame_count > MAX_PIXELS:
        raise Image.DecompressionBombError


def _read_orientation(image: Image.Image) -> object:
    """Return the EXIF orientation of `image`, or None. Viewers ignore malformed EXIF data, and so does this."""
    image.load()  # So that an error in the pixels is not taken for one in the EXIF data.
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except SyntaxError, ValueError, OSError, struct.error:
        return None


def create_preview(picture: Picture) -> tuple[str, bytes]:
    """Return the media type and bytes of a scaled-down still copy of `picture`."""
    output = BytesIO()
    with Image.open(BytesIO(picture.data), formats=[*EXTENSIONS]) as image:
        image.draft(None, MAX_PREVIEW_SIZE)
        preview = ImageOps.exif_transpose(image)
        if preview.mode.startswith("I"):  # Conversion would clip 16-bit grey.
            preview = preview.point(lambda value: value / 256)
        preview = preview.convert("RGBA" if preview.has_transparency_data else "RGB")
        preview.thumbnail(MAX_PREVIEW_SIZE)
        icc_profile = image.info.get("icc_profile") if image.mode.startswith("RGB") else None
        preview.save(output, "WEBP", quality=PREVIEW_QUALITY, method=2, icc_profile=icc_profile)
    return "image/webp", output.getvalue()
