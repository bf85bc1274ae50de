"""From confusion counts to IoU."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource, MaskFolder
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.scoring.confusion import confusion

type PerClass = NDArray[np.float64]
"""A value for each class, or NaN where it has none."""


def iou(counts: NDArray[np.int64]) -> PerClass:
    """In percent. An unlabelled pixel is a miss for its true class, and a false alarm for none."""
    hits = counts.diagonal()
    union = counts.sum(axis=1) + counts[:, :-1].sum(axis=0) - hits
    with np.errstate(invalid="ignore"):
        percent: PerClass = 100 * hits / union
    return percent


def class_mean(values: PerClass) -> float:
    """Leaves out the classes that have no value."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else float("nan")


def score(source: LabelSource, truth: MaskFolder, frames: Sequence[Frame]) -> PerClass:
    """The IoU of each class, from one confusion matrix over all frames."""
    classes = len(truth.classes)
    matrices = parallel_map(lambda f: confusion(source.labels(f), truth.labels(f), classes), frames)
    nothing = np.zeros((classes, classes + 1), np.int64)
    return iou(sum(with_progress(matrices, len(frames), "images"), nothing))
