"""The layout of the cache: `labels/<key>` and `softmax/<key>` for each prediction."""

import logging
from collections.abc import Sequence
from importlib import import_module
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image

from segfuse.arrays import UNLABELLED, Labels, Softmax
from segfuse.cache.arrays import ChunkArray
from segfuse.cache.groups import create_group
from segfuse.data.images import Frame
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress
from segfuse.teachers.teacher import Prediction, Teacher

LABELS = "labels"

log = logging.getLogger(__name__)


def softmax_group(scale: float) -> str:
    return "softmax" if scale == 1 else f"softmax-{scale:g}"


class CachedPredictions:
    """The part of the cache that belongs to one teacher. At a scale of 0 it keeps only labels."""

    def __init__(self, root: Path, teacher: Teacher, softmax_scale: float):
        self.root = root
        self.teacher = teacher
        self.has_class = teacher.has_class
        self.softmax_scale = softmax_scale

    def key(self, frame: Frame) -> str:
        return self.teacher.key(frame)

    def labels(self, frame: Frame) -> Labels:
        return self.arrays(frame)[0].read(lambda: self._predict([frame]))

    def has_softmax(self, frame: Frame) -> bool:
        return self.softmax_scale > 0 and self.teacher.has_softmax(frame)

    def softmax(self, frame: Frame) -> Softmax:
        return self.arrays(frame)[1].read(lambda: self._predict([frame]))

    def arrays(self, frame: Frame) -> list[ChunkArray]:
        key = self.key(frame)
        arrays = [ChunkArray(self.root / LABELS / key, ("y", "x"), UNLABELLED)]
        if self.has_softmax(frame):
            folder = self.root / softmax_group(self.softmax_scale) / key
            arrays.append(ChunkArray(folder, ("class", "y", "x"), 0))
        return arrays

    def missing(self, frames: Sequence[Frame]) -> list[Frame]:
        return [f for f in frames if not all(array.is_sound() for array in self.arrays(f))]

    def fill(self, frames: Sequence[Frame]) -> None:
        """Have the teacher predict what the cache lacks."""
        missing = self.missing(frames)
        self._predict(missing, len(frames) - len(missing))

    def _predict(self, frames: Sequence[Frame], found: int = 0) -> None:
        if frames:
            import_module("zarr")  # or results would pile up unstored while the first waits for it
            create_group(self.root / LABELS)
            if self.softmax_scale:
                create_group(self.root / softmax_group(self.softmax_scale))
            predictions = self.teacher.predict(frames, with_softmax=self.softmax_scale > 0)
            stored = parallel_map(self._store, zip(frames, predictions, strict=True))
            list(with_progress(stored, len(frames), "images"))
        log.info("%d images predicted, %d found in the cache", len(frames), found)

    def _store(self, item: tuple[Frame, Prediction]) -> None:
        frame, (labels, softmax) = item
        arrays = self.arrays(frame)
        if softmax is not None:
            arrays[1].write(self._shrink(softmax, frame))
        arrays[0].write(labels)

    def _shrink(self, softmax: Softmax, frame: Frame) -> Softmax:
        height, width = (ceil(side * self.softmax_scale) for side in frame.shape)
        if height >= softmax.shape[1] and width >= softmax.shape[2]:
            return softmax
        size = min(width, softmax.shape[2]), min(height, softmax.shape[1])
        return np.array([Image.fromarray(c).resize(size, Image.Resampling.BOX) for c in softmax])
