"""The classes of Cityscapes, and its way of naming and numbering ground truth."""

from collections.abc import Sequence

import numpy as np

from segfuse.arrays import UNLABELLED, Labels
from segfuse.errors import SegfuseError, listed

# The 19 classes that are scored, in the order of their trainIds: labelId and colour.
CLASSES = {
    "road": (7, (128, 64, 128)),
    "sidewalk": (8, (244, 35, 232)),
    "building": (11, (70, 70, 70)),
    "wall": (12, (102, 102, 156)),
    "fence": (13, (190, 153, 153)),
    "pole": (17, (153, 153, 153)),
    "traffic light": (19, (250, 170, 30)),
    "traffic sign": (20, (220, 220, 0)),
    "vegetation": (21, (107, 142, 35)),
    "terrain": (22, (152, 251, 152)),
    "sky": (23, (70, 130, 180)),
    "person": (24, (220, 20, 60)),
    "rider": (25, (255, 0, 0)),
    "car": (26, (0, 0, 142)),
    "truck": (27, (0, 0, 70)),
    "bus": (28, (0, 60, 100)),
    "train": (31, (0, 80, 100)),
    "motorcycle": (32, (0, 0, 230)),
    "bicycle": (33, (119, 11, 32)),
}

LAST_LABEL_ID = 33
IMAGE, TRUTH, LABEL_IDS, TRAIN_IDS = "_leftImg8bit", "_gtFine_", "labelIds", "labelTrainIds"


def label_ids(classes: Sequence[str], way_out: str = "Leave this option out.") -> Labels:
    """The labelId of each class, which is what the Cityscapes server scores."""
    if strangers := [name for name in classes if name not in CLASSES]:
        raise SegfuseError(f"Cityscapes has no class {listed(strangers)}. {way_out}")
    return np.array([CLASSES[name][0] for name in classes], np.uint8)


def advice_on(strays: Labels) -> str | None:
    """For ids that are no class's, if they might be labelIds."""
    if strays.max() > LAST_LABEL_ID or not set(np.unique(strays)) & {
        i for i, _ in CLASSES.values()
    }:
        return None
    return (
        "They look like Cityscapes labelIds. Convert them to trainIds, or for ground truth keep "
        f"the names X{IMAGE}.png and X{TRUTH}{LABEL_IDS}.png."
    )


def id_table(kind: str, classes: Sequence[str]) -> Labels:
    """For each of the `LABEL_IDS` or `TRAIN_IDS`, its place in `classes`, or 255 for none."""
    if strangers := [name for name in classes if name not in CLASSES]:
        raise SegfuseError(
            f"is Cityscapes ground truth, which has no class {listed(strangers)}. "
            "Use the classes 'cityscapes', or some of their names."
        )
    table = np.full(256, UNLABELLED, np.uint8)
    for train_id, (name, (label_id, _)) in enumerate(CLASSES.items()):
        if name in classes:
            table[label_id if kind == LABEL_IDS else train_id] = classes.index(name)
    return table
