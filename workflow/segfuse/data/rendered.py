"""The ground truth of GTA5 and SYNTHIA, which is recognised by what its files hold."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data import cityscapes
from segfuse.data.images import decode_png, raw_mode
from segfuse.errors import SegfuseError, listed

# In the order of the Cityscapes classes. Lane markings (22) are ignored, as in the paper.
SYNTHIA_IDS = (3, 4, 2, 21, 5, 7, 15, 9, 6, 16, 1, 10, 17, 8, 18, 19, 20, 12, 11)
TELLING = ("road", "sidewalk", "sky")


def is_gta5(mask: Image.Image, classes: Sequence[str]) -> bool:
    """Its palette has the colours of Cityscapes at their labelIds, unlike one of ours."""
    if mask.mode != "P" or not mask.palette:
        return False
    colours = bytes(mask.palette.palette)
    return all(
        colours[3 * place : 3 * place + 3] == bytes(colour)
        and name not in classes[place : place + 1]
        for name in TELLING
        for place, colour in [cityscapes.CLASSES[name]]
    )


def is_synthia(mask: Image.Image) -> bool:
    """RGB in 16 bits, of which Pillow would keep the upper eight."""
    return raw_mode(mask) == "RGB;16B"


def read_gta5(mask: Image.Image, shape: tuple[int, int], classes: Sequence[str]) -> Labels:
    """Some of its label maps have another size than their image."""
    ids = np.asarray(mask.resize(shape[::-1], Image.Resampling.NEAREST))
    return np.take(cityscapes.id_table(cityscapes.LABEL_IDS, classes), ids)


def read_synthia(mask: Image.Image, classes: Sequence[str]) -> Labels:
    """The first channel has the class, and the second the instance."""
    if strangers := [name for name in classes if name not in cityscapes.CLASSES]:
        raise SegfuseError(
            f"is SYNTHIA ground truth, which has no class {listed(strangers)}. "
            "Use the classes 'synthia' or 'cityscapes'."
        )
    table = np.full(2**16, UNLABELLED, np.uint8)
    for name, own in zip(cityscapes.CLASSES, SYNTHIA_IDS, strict=True):
        if name in classes:
            table[own] = classes.index(name)
    return np.take(table, decode_png(mask)[..., 0])
