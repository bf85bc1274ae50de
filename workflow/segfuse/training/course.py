"""All that one training takes. Its key can be had without torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.networks.card import FILE_NAME, read_card
from segfuse.storage.hashing import digest, file_digest
from segfuse.storage.outputs import WORK, Outputs
from segfuse.teachers.teacher import StoredPredictions
from segfuse.training.curves import Point
from segfuse.training.recipe import Recipe


class SoftTargets(NamedTuple):
    objective: str
    teachers: Sequence[StoredPredictions]
    temperature: float

    def key(self, frame: Frame) -> object:
        maps = sorted((teacher.key(frame), teacher.softmax_scale) for teacher in self.teachers)
        return self.objective, self.temperature, maps


@dataclass(frozen=True)
class Course:
    name: str
    outputs: Outputs
    recipe: Recipe
    weights: Path | None
    classes: Classes
    frames: Sequence[Frame]
    labels: LabelSource
    soft_targets: SoftTargets | None = None
    """What it learns from in place of the labels."""
    yardstick: LabelSource | None = None
    """What early stopping judges by in place of the labels."""
    unlabelled: Sequence[Frame] = ()
    """The images that a teacher adapts to."""

    @cached_property
    def _parts(self) -> tuple[list[Frame], list[Frame]]:
        return self.recipe.hold_back(self.frames)

    @property
    def taught(self) -> list[Frame]:
        return self._parts[0]

    @property
    def held_back(self) -> list[Frame]:
        return self._parts[1]

    @cached_property
    def folder(self) -> Path:
        """Named by content, so that nothing is trained twice."""

        def data(frame: Frame) -> str:
            sources = self.labels, self.soft_targets, self.yardstick
            return digest(frame.digest, [source and source.key(frame) for source in sources])

        weights = self.weights and file_digest(self.weights)
        images = sorted(map(data, self.frames)), sorted(each.digest for each in self.unlabelled)
        key = digest(self.recipe.identity(), weights, self.classes, images)
        return self.outputs.root / WORK / "training" / key

    @property
    def checkpoint(self) -> Path:
        return self.folder / FILE_NAME

    @property
    def is_done(self) -> bool:
        """Not if its checkpoint has since been cut short."""
        return self.checkpoint.exists() and read_card(self.checkpoint) is not None

    @property
    def state(self) -> Path:
        """There only while the training is unfinished."""
        return self.folder / "state-v1.pt"

    @property
    def points_file(self) -> Path:
        return self.folder / "points-v1.json"

    def points(self) -> list[Point]:
        return [Point(*fields) for fields in json.loads(self.points_file.read_bytes())]
