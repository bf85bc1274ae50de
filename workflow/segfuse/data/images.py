"""The images to label."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from segfuse.data.folders import files_by_name, refuse
from segfuse.errors import SegfuseError
from segfuse.storage.hashing import digest, file_digest

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm")
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


@contextmanager
def open_image(path: Path | str) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise SegfuseError(f"{path} is too large: {error} Cut it into parts.") from None
    except SegfuseError:
        raise
    except (OSError, SyntaxError, TypeError, ValueError) as error:  # Pillow raises all four
        raise SegfuseError(f"{path} is not a readable image ({error}). Replace it.") from None


def raw_mode(image: Image.Image) -> object:
    """Of a PNG that has not been loaded, as in `RGB;16B`. Its `mode` does not tell the bits."""
    return next((tile.args for tile in getattr(image, "tile", ())), None)


def orientation(image: Image.Image) -> object:
    """By EXIF, where 1 is upright. The method of PNGs would decode all pixels."""
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def encode_image(image: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def decode_png(image: Image.Image) -> NDArray[Any]:
    """The values of an opened file, by libpng."""
    assert isinstance(image, ImageFile.ImageFile)
    try:
        return imagecodecs.png_decode(Path(os.fsdecode(image.filename)).read_bytes())
    except imagecodecs.PngError as error:
        raise OSError(error) from None


@dataclass(unsafe_hash=True, slots=True)  # `cached_property` would cost each a dict
class Frame:
    """An image. Its `name`, the relative path less the suffix, pairs it with its other files."""

    name: str
    file: Path | str
    _digest: str = field(default="", init=False, compare=False)
    _shape: tuple[int, int] | None = field(default=None, init=False, compare=False)

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def digest(self) -> str:
        self._digest = self._digest or file_digest(self.file)
        return self._digest

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width as the image is shown."""
        self._shape = self._shape or self._read_shape()
        return self._shape

    def _read_shape(self) -> tuple[int, int]:
        """From the header alone."""
        with open_image(self.path) as image:
            # Pillow has turned a TIFF already.
            is_turned = orientation(image) in QUARTER_TURNS and image.format != "TIFF"
            return (image.width, image.height) if is_turned else (image.height, image.width)

    def verify(self) -> None:
        """That the file is whole, at a fraction of the cost of reading it."""
        with open_image(self.path) as image:
            if image.format == "PNG":
                image.verify()
            else:
                image.draft("L", (1, 1))
                image.load()

    def read(self) -> Image.Image:
        """In 8-bit RGB, and the right way up."""
        if self.digest != file_digest(self.path):  # results would be stored under the old key
            raise SegfuseError(f"{self.path} changed during this run. Run the same command again.")
        with open_image(self.path) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I;16"):  # which `convert` would clip to white
                return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
            return image.convert("RGB")


def frames_key(frames: Sequence[Frame]) -> str:
    return digest([f"{frame.digest} {frame.name}" for frame in frames])


def by_content(frames: Sequence[Frame]) -> list[Frame]:
    """In an order in which names play no part."""
    return sorted(frames, key=lambda frame: frame.digest)


def shuffled(frames: Sequence[Frame], seed: int) -> list[Frame]:
    """By content: copies count once, and names do not count."""
    distinct = {frame.digest: frame for frame in frames}
    return sorted(distinct.values(), key=lambda frame: digest(seed, frame.digest))


def find_frames(folder: Path, on_twins: Callable[[SegfuseError], None] = refuse) -> list[Frame]:
    frames = [Frame(*named) for named in files_by_name(folder, SUFFIXES, on_twins).items()]
    if not frames:
        raise SegfuseError(f"{folder} holds no images ({', '.join(SUFFIXES)}). Check the path.")
    return frames
