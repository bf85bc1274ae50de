"""Label maps as pictures, in the colours of their classes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.classes import Classes, palette
from segfuse.errors import SegfuseError, listed

BLACK = bytes(3)


def painted(values: Labels, colours: bytes) -> Image.Image:
    """A palette image: it looks coloured, and keeps its values."""
    picture = Image.fromarray(values)
    picture.putpalette(colours)
    return picture


def is_picture(mask: Image.Image, classes: Classes) -> bool:
    """Image editors and optimisers put a palette's colours in an order of their own."""
    if mask.mode != "P" or not mask.palette or mask.palette.mode != "RGB":
        return mask.mode in ("RGB", "RGBA")
    own, ours = bytes(mask.palette.palette), palette(classes)
    if ours.startswith(own):
        return False
    places = {colour: index for index, colour in enumerate(_split(ours))}
    moves = [
        places[colour] != index if colour in places else None
        for index, colour in enumerate(_split(own))
        if colour != BLACK
    ]
    moved, in_place, foreign = map(moves.count, (True, False, None))
    return moved > 0 and (not foreign or moved >= max(in_place, foreign))


def ids_by_colour(mask: Image.Image, classes: Classes) -> Labels:
    """Black and transparent pixels are unlabelled."""
    pixels = np.asarray(mask.convert("RGBA"))
    codes = _codes(pixels) * (pixels[..., 3] > 0)
    known = _codes(np.frombuffer(palette(classes), np.uint8).reshape(-1, 3))
    order = np.argsort(known, kind="stable")
    ids = order[np.searchsorted(known[order], codes).clip(max=len(known) - 1)]
    if (strays := codes[known[ids] != codes]).size:
        if (pixels[..., :3] == pixels[..., :1]).all():  # black could be class 0, or unlabelled
            raise SegfuseError("has its grey values in three channels. Save it with one channel.")
        raise SegfuseError(
            f"is in colours, and {listed(f'#{code:06x}' for code in np.unique(strays))} is no "
            "class's colour. Check `classes`, or save the class ids as a grey PNG. In CVAT, give "
            "the labels the colours of cvat-labels.json."
        )
    return np.where(ids < len(classes), ids, UNLABELLED).astype(np.uint8)


def _split(colours: bytes) -> list[bytes]:
    return [colours[start : start + 3] for start in range(0, len(colours), 3)]


def _codes(pixels: NDArray[np.uint8]) -> NDArray[np.int32]:
    red, green, blue = (pixels[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue
