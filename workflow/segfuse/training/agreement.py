"""Comparing a network in training with labels."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.inference.model import Model
from segfuse.inference.runner import Result, Runner
from segfuse.inference.standalone import TorchModule
from segfuse.networks.procedure import Procedure
from segfuse.networks.segmenter import Segmenter
from segfuse.scoring.confusion import confusion

EVERYWHERE = 0.99
LOPSIDED = 0.9  # with more of the labels in one class, predicting only that is no proof of a fault


def softmax_maps(
    segmenter: Segmenter, frames: Sequence[Frame], changes: Procedure | None = None
) -> Iterator[Result]:
    procedure = (changes or Procedure()).over(segmenter.card.procedure)
    model = Model(TorchModule(deepcopy(segmenter.network).eval()).forward, procedure)
    return Runner(model, len(segmenter.card.classes)).run(frames)


def agreement(
    segmenter: Segmenter, frames: Sequence[Frame], labels: LabelSource
) -> NDArray[np.int64]:
    """The confusion counts."""
    classes = len(segmenter.card.classes)
    counts = np.zeros((classes, classes + 1), np.int64)
    for frame, _, softmax in softmax_maps(segmenter, frames):
        predicted = softmax.max(0).indices.byte().cpu().numpy()
        counts += confusion(predicted, labels.labels(frame), classes)
    return counts


def has_collapsed(counts: NDArray[np.int64]) -> bool:
    """Whether it sees one class everywhere, and the labels do not."""
    is_constant = counts.sum(axis=0).max() > EVERYWHERE * counts.sum()
    return bool(is_constant and counts.sum(axis=1).max() < LOPSIDED * counts.sum())
