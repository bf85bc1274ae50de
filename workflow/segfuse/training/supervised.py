"""Cross-entropy on label maps, whoever made them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.errors import SegfuseError
from segfuse.networks.segmenter import Segmenter
from segfuse.parallel import parallel_map
from segfuse.training.batches import Batches, Pixels
from segfuse.training.loop import train
from segfuse.training.recipe import Recipe

COUNTED_FRAMES = 500  # enough to tell rare classes from common ones
RAREST_SHARE = 1e-3  # bounds the weight of a class that hardly occurs


class Supervised:
    def __init__(self, batches: Batches, classes: int):
        self.batches = batches
        self.steps = len(batches)
        shares = _class_shares(batches.frames[:COUNTED_FRAMES], batches.source, classes)
        self.weights = (shares + RAREST_SHARE) ** -batches.recipe.class_balance

    def batch(self, step: int) -> tuple[Pixels, Labels]:
        return self.batches[step]

    def loss(self, segmenter: Segmenter, batch: tuple[Pixels, Labels]) -> Tensor:
        images, labels = map(torch.from_numpy, batch)
        logits = segmenter(images)
        if (labels == UNLABELLED).all():  # the mean over no pixel would be NaN
            return torch.sum(logits * 0)
        targets, weights = labels.to(logits.device).long(), self.weights.to(logits.device)
        return functional.cross_entropy(logits, targets, weights, ignore_index=UNLABELLED)


def learn_labels(
    frames: Sequence[Frame],
    source: LabelSource,
    classes: Classes,
    recipe: Recipe,
    weights: Path | None,
) -> Segmenter:
    return train(
        Supervised(Batches(frames, source, recipe), len(classes)), classes, recipe, weights
    )


def _class_shares(frames: Sequence[Frame], source: LabelSource, classes: int) -> Tensor:
    histograms = parallel_map(
        lambda f: np.bincount(source.labels(f).ravel(), minlength=256), frames
    )
    counts = sum(histograms, np.zeros(256))[:classes]
    if not counts.any():
        raise SegfuseError(
            "there is no labelled pixel to train on. Check the teachers' classes, and the policy."
        )
    return torch.tensor(counts / counts.sum(), dtype=torch.float32)
