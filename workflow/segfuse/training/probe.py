"""The probe of Algorithm S1: a student of one teacher, and how sure it is of each class."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.inference.model import Model
from segfuse.inference.runner import Runner
from segfuse.inference.standalone import TorchModule
from segfuse.scoring.iou import PerClass
from segfuse.training.recipe import ProbeRecipe
from segfuse.training.supervised import learn_labels


def probe(
    teacher: LabelSource,
    frames: Sequence[Frame],
    classes: Classes,
    recipe: ProbeRecipe,
    weights: Path | None,
) -> PerClass:
    taught, held_back = recipe.split(frames)
    student = learn_labels(taught, teacher, classes, recipe, weights)
    model = Model(TorchModule(student.network).forward, student.card.procedure)
    results = Runner(model, len(classes)).run(held_back)
    return mean_certainty((result.softmax for result in results), len(classes))


def mean_certainty(maps: Iterable[Tensor], classes: int) -> PerClass:
    """For each class, its mean softmax over the pixels that it wins, in all maps together."""
    totals, counts = torch.zeros(2, classes, dtype=torch.float64)
    for softmax in maps:
        certainties, labels = (values.cpu() for values in softmax.flatten(1).max(0))
        totals += labels.bincount(certainties.double(), minlength=classes)
        counts += labels.bincount(minlength=classes)
    return np.asarray((totals / counts).numpy())
