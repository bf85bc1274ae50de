"""Sets of classes, and their colours."""

from collections import Counter
from colorsys import hsv_to_rgb
from functools import cache
from typing import Annotated

from pydantic import BeforeValidator

from segfuse.arrays import MAX_CLASSES
from segfuse.data import cityscapes, scenes
from segfuse.errors import SegfuseError
from segfuse.names import match_name

type Classes = tuple[str, ...]
"""Names, in the order of their ids."""

MEAN = "mean"  # stands for the mIoU in tables of scores
BUILT_IN = {
    "cityscapes": tuple(cityscapes.CLASSES),
    "synthia": tuple(c for c in cityscapes.CLASSES if c not in ("terrain", "truck", "train")),
    "scenes": scenes.CLASSES,
}


def parse_classes(given: object) -> Classes:
    """From the name of a built-in set, a number of classes, or names in a list or with commas."""
    if isinstance(given, str) and given.isdecimal():
        _check_count(int(given))
        return tuple(str(index) for index in range(int(given)))
    if isinstance(given, str) and "," not in given:
        return BUILT_IN[match_name(given, BUILT_IN, "set of classes")]
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(n and isinstance(n, str) for n in names):
        raise SegfuseError("expected a built-in set such as 'cityscapes', or a list of names.")
    _check_count(len(names))
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise SegfuseError(f"the class '{name}' is listed twice. Give each class its own name.")
    if MEAN in names:
        raise SegfuseError(f"'{MEAN}' stands for the mIoU, so it cannot name a class. Rename it.")
    return tuple(str(name) for name in names)


ClassList = Annotated[Classes, BeforeValidator(parse_classes)]


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_CLASSES:
        raise SegfuseError(f"there must be 1 to {MAX_CLASSES} classes, not {count}.")


@cache
def palette(classes: Classes) -> bytes:
    """256 RGB colours: those of Cityscapes for its names, spread hues for others, then black."""
    colours = bytearray(3 * 256)
    for index, name in enumerate(classes):
        hue = hsv_to_rgb(index * 0.618034 % 1, 0.75, 240 - 50 * (index % 3))
        colour = cityscapes.CLASSES[name][1] if name in cityscapes.CLASSES else hue
        colours[3 * index : 3 * index + 3] = map(round, colour)
    return bytes(colours)
