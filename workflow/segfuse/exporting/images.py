"""Images that every tool reads as segfuse does."""

from pathlib import Path

from segfuse.data.images import Frame, encode_image, open_image, orientation, raw_mode

FORMATS = {".png": "PNG", ".jpg": "JPEG"}


def nearest_suffix(frame: Frame) -> str:
    return ".jpg" if frame.path.suffix.lower() in (".jpg", ".jpeg") else ".png"


def portable_image(frame: Frame, suffix: str) -> Path | bytes:
    """The file itself if it will do, or else the image upright and in 8-bit RGB."""
    with open_image(frame.path) as image:
        is_plain = image.mode in ("RGB", "L") and raw_mode(image) != "RGB;16B"
        if image.format == FORMATS[suffix] and orientation(image) == 1 and is_plain:
            return frame.path.resolve()
    return encode_image(frame.read(), FORMATS[suffix], quality=100, subsampling=0)
