"""Labelling new images with a student."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from segfuse.arrays import Labels
from segfuse.data.classes import Classes, palette
from segfuse.data.colours import painted
from segfuse.data.images import Frame, encode_image
from segfuse.data.masks import encode_mask
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.storage.hashing import digest
from segfuse.storage.outputs import Outputs, State, count_states
from segfuse.teachers.teacher import Prediction, Teacher

OVERLAYS, OPACITY = "overlays", 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labeller:
    student: Teacher
    classes: Classes
    outputs: Outputs
    with_overlays: bool
    label_ids: Labels | None
    """The Cityscapes labelId of each class, if those are to be written."""

    def label(self, frames: Sequence[Frame]) -> None:
        """Only the frames whose files are missing or out of date."""
        outputs = self.outputs
        outputs.refuse_foreign(name for frame in frames for name in self._names(frame))
        states = {n: outputs.state(n, self._key(f)) for f in frames for n in self._names(f)}
        due = [frame for frame in frames if State.DUE in map(states.get, self._names(frame))]
        if due:
            predictions = zip(due, self.student.predict(due, with_softmax=False), strict=True)
            list(with_progress(parallel_map(self._write, predictions), len(due), "images"))
        log.info("%d images labelled, %d up to date", len(due), len(frames) - len(due))
        count_states(states.items())

    def _names(self, frame: Frame) -> list[str]:
        return [f"{frame.name}.png", f"{OVERLAYS}/{frame.name}.jpg"][: 1 + self.with_overlays]

    def _key(self, frame: Frame) -> str:
        return digest(self.student.key(frame), self.label_ids is None)

    def _write(self, item: tuple[Frame, Prediction]) -> None:
        frame, (labels, _) = item
        for name, encode in zip(self._names(frame), [self._mask, self._overlay], strict=False):
            if not self.outputs.is_edited(name):
                self.outputs.write(name, encode(frame, labels), self._key(frame))

    def _mask(self, frame: Frame, labels: Labels) -> bytes:
        if self.label_ids is None:
            return encode_mask(labels, self.classes)
        return encode_image(Image.fromarray(np.take(self.label_ids, labels)))

    def _overlay(self, frame: Frame, labels: Labels) -> bytes:
        colours = painted(labels, palette(self.classes)).convert("RGB")
        return encode_image(Image.blend(frame.read(), colours, OPACITY), "JPEG", quality=90)
