"""Images that every tool reads as segfuse does."""

from io import BytesIO
from pathlib import Path

from PIL import ExifTags, Image

from segfuse.data.images import Frame, open_image, raw_mode

FORMATS = {".png": "PNG", ".jpg": "JPEG"}


def nearest_suffix(frame: Frame) -> str:
    return ".jpg" if frame.path.suffix.lower() in (".jpg", ".jpeg") else ".png"


def portable_image(frame: Frame, suffix: str) -> Path | bytes:
    """The file itself if it will do, or else the image upright and in 8-bit RGB."""
    with open_image(frame.path) as image:
        # The method of the base class, since that of PNGs decodes all pixels.
        is_upright = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) == 1
        is_plain = image.mode in ("RGB", "L") and raw_mode(image) != "RGB;16B"
        if image.format == FORMATS[suffix] and is_upright and is_plain:
            return frame.path.resolve()
    frame.read().save(file := BytesIO(), FORMATS[suffix], quality=100, subsampling=0)
    return file.getvalue()
