"""The jobs that train a network. They import torch only once there is something to train."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from segfuse.config.sections import TrainedSettings
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.pipeline.run import STUDENT_FILE, Run
from segfuse.storage.atomic import write_atomically
from segfuse.training.recipe import Recipe

log = logging.getLogger(__name__)


def train_teacher(run: Run, name: str) -> list[Path]:
    recipe = run.config.teachers[name]
    assert isinstance(recipe, TrainedSettings)
    checkpoint = run.trained_teacher(recipe)
    if not checkpoint.exists():
        write_atomically(checkpoint, _train(run, recipe, run.frames("source"), run.truth("source")))
    return [checkpoint]


def probe(run: Run, name: str) -> list[Path]:
    result, recipe = run.probe_result(name), run.config.probe
    assert recipe is not None
    if not result.exists():
        from segfuse.training.probe import probe

        teacher = run.predictions(name, "target")
        certainty = probe(teacher, run.frames("target"), run.classes, recipe, run.weights(recipe))
        write_atomically(result, json.dumps(certainty.tolist()).encode())
    return [result]


def train_student(run: Run, _: str) -> list[Path]:
    recipe, frames, labels = run.config.student, run.frames("target"), run.fused_labels()
    assert recipe is not None
    key = run.training_key(recipe, frames, labels)
    if run.outputs.is_current(STUDENT_FILE, key):
        log.info("The student is up to date")
    else:
        run.outputs.write(STUDENT_FILE, _train(run, recipe, frames, labels), key)
    return [run.output / STUDENT_FILE]


def _train(run: Run, recipe: Recipe, frames: Sequence[Frame], labels: LabelSource) -> bytes:
    from segfuse.training.supervised import learn_labels

    return learn_labels(frames, labels, run.classes, recipe, run.weights(recipe)).checkpoint()
