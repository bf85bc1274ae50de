"""The means over 19, 16 and 13 classes, in which results from SYNTHIA are published."""

from collections.abc import Sequence

import numpy as np

from segfuse.data.classes import BUILT_IN, Classes
from segfuse.report.scores import Score
from segfuse.scoring.iou import class_mean
from segfuse.storage.csv_files import Cell, encode_csv

FILE_NAME = "synthia.csv"
THIRTEEN = tuple(name for name in BUILT_IN["synthia"] if name not in ("wall", "fence", "pole"))


def subsets(classes: Classes) -> list[Classes]:
    """None, unless the classes include SYNTHIA's."""
    sets = [BUILT_IN["cityscapes"], BUILT_IN["synthia"], THIRTEEN]
    return [each for each in sets if {*each, *BUILT_IN["synthia"]} <= set(classes)]


def subset_means(iou: Sequence[float], classes: Classes) -> dict[str, float]:
    by_name = dict(zip(classes, iou, strict=True))
    return {
        f"miou_{len(subset)}": class_mean(np.array([by_name[name] for name in subset]))
        for subset in subsets(classes)
    }


def synthia_csv(scores: Sequence[Score], classes: Classes) -> bytes:
    rows: list[list[Cell]] = [
        [s.name, s.split, *subset_means(s.iou, classes).values()] for s in scores
    ]
    return encode_csv(["name", "split", *subset_means(scores[0].iou, classes)], rows)
