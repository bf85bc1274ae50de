"""A teacher that has already run elsewhere, and left a folder of predictions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from segfuse.arrays import Labels, Softmax
from segfuse.data.folders import files_by_name
from segfuse.data.images import Frame
from segfuse.data.masks import read_mask, require_files
from segfuse.enlarge import enlarge
from segfuse.errors import SegfuseError, listed
from segfuse.parallel import parallel_map
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.softmax_files import SUFFIXES, ArrayForm, Scores, read_scores
from segfuse.teachers.teacher import Prediction

VERSION = 1  # raise it when the same files would give another prediction


class FolderTeacher:
    """Each frame has a label map, a softmax map or both, under its own name."""

    softmax_scale = 1.0

    def __init__(self, folder: Path, class_map: ClassMap, form: ArrayForm):
        self.folder = folder
        self.form = form
        self.class_map = class_map
        self.has_class = class_map.has_class
        # The names of its classes count, since they decide what a colour means.
        self._reading = digest(
            form.layout, form.values, class_map.own, class_map.targets, self.has_class
        )
        self.masks = files_by_name(folder, [".png"])
        self.maps = files_by_name(folder, SUFFIXES)

    def refuse_empty(self) -> None:
        if not (self.masks or self.maps):
            raise SegfuseError(f"{self.folder} holds no .png, .npy or .npz files. Check the path.")

    def require(self, frames: Sequence[Frame], softmax: bool) -> None:
        require_files((f for f in frames if not self.has_softmax(f)), self.masks, self.folder)
        if softmax and (bare := [frame.name for frame in frames if not self.has_softmax(frame)]):
            raise SegfuseError(
                f"{self.folder} has no softmax map (.npy or .npz) for {listed(bare)}. Add "
                "them, or fuse without 'mean' and without a `min_certainty` for 'channel'."
            )

    def borrow(self, twins: Mapping[str, tuple[FolderTeacher, str]]) -> None:
        """Answer for each name with the files that a lender has under another."""
        loans = twins.items()
        self.masks = {name: it.masks[twin] for name, (it, twin) in loans if twin in it.masks}
        self.maps = {name: it.maps[twin] for name, (it, twin) in loans if twin in it.maps}

    def key(self, frame: Frame) -> str:
        files = self.masks.get(frame.name), self.maps.get(frame.name)
        contents = [file and file_digest(file) for file in files]
        return digest(VERSION, contents, self._reading, frame.digest)

    def has_softmax(self, frame: Frame) -> bool:
        return frame.name in self.maps

    def predict(self, frames: Sequence[Frame], with_softmax: bool) -> Iterator[Prediction]:
        def read(frame: Frame) -> Prediction:
            scores = self._scores(frame) if with_softmax and self.has_softmax(frame) else None
            return Prediction(self.labels(frame, scores), scores and self._as_softmax(scores))

        return parallel_map(read, frames)

    def labels(self, frame: Frame, scores: Scores | None = None) -> Labels:
        if frame.name in self.masks:
            own = read_mask(self.masks[frame.name], frame, self.class_map.own)
        else:
            maps = (scores or self._scores(frame)).maps
            own = enlarge(maps, frame.shape).argmax(axis=0).astype(np.uint8)
        return self.class_map.rename(own)

    def verify(self, frame: Frame) -> None:
        if frame.name in self.masks:
            read_mask(self.masks[frame.name], frame, self.class_map.own)
        if self.has_softmax(frame):
            self._scores(frame)

    def softmax(self, frame: Frame) -> Softmax:
        return self._as_softmax(self._scores(frame))

    def _scores(self, frame: Frame) -> Scores:
        file = Path(self.maps[frame.name])
        return read_scores(file, len(self.class_map.own), frame.shape, self.form)

    def _as_softmax(self, scores: Scores) -> Softmax:
        own, certainty = scores
        if own.dtype == np.uint8 and certainty == 255 and self.class_map.is_identity:
            return own
        if certainty is None:
            own = np.exp(own - own.max(axis=0))
        merged = np.zeros((len(self.has_class), *own.shape[1:]), np.float32)
        self.class_map.merge(own, into=merged)
        merged *= 255 / (certainty or own.sum(axis=0))
        return merged.round(out=merged).clip(max=255, out=merged).astype(np.uint8)
