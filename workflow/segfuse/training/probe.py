"""The probe of Algorithm S1: a student of one teacher, and how sure it is of each class."""

from collections.abc import Sequence
from pathlib import Path

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.inference.model import Model
from segfuse.inference.runner import Runner
from segfuse.inference.standalone import TorchModule
from segfuse.scoring.certainty import mean_certainty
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
    return mean_certainty((result.softmax.cpu().numpy() for result in results), len(classes))
