"""A teacher that has already run elsewhere, and left a folder of predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Labels, Softmax
from segfuse.data.folders import files_by_name
from segfuse.data.images import Frame
from segfuse.data.masks import read_mask, require_files
from segfuse.errors import SegfuseError, listed
from segfuse.parallel import parallel_map
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers import softmax_files
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.enlarge import enlarge
from segfuse.teachers.teacher import Prediction

VERSION = 1  # raise it when the same files would give another prediction


class FolderTeacher:
    """Each frame has a label map, a softmax map or both, under its own name."""

    def __init__(self, folder: Path, class_map: ClassMap):
        self.folder = folder
        self.class_map = class_map
        self.has_class = class_map.has_class
        self.masks = files_by_name(folder, [".png"])
        self.maps = files_by_name(folder, softmax_files.SUFFIXES)

    def require(self, frames: Sequence[Frame], softmax: bool) -> None:
        require_files(frames, self.masks | self.maps, self.folder)
        if softmax and (bare := [frame.name for frame in frames if not self.has_softmax(frame)]):
            raise SegfuseError(
                f"{self.folder} has no softmax map (.npy or .npz) for {listed(bare)}, and this "
                "fusion method needs them. Add them, or use 'channel' or 'pixel'."
            )

    def key(self, frame: Frame) -> str:
        files = self.masks.get(frame.name), self.maps.get(frame.name)
        contents = [file and file_digest(file) for file in files]
        return digest(VERSION, contents, self.class_map.targets, self.has_class, frame.digest)

    def has_softmax(self, frame: Frame) -> bool:
        return frame.name in self.maps

    def predict(self, frames: Sequence[Frame]) -> Iterator[Prediction]:
        def read(frame: Frame) -> Prediction:
            softmax = self.softmax(frame) if self.has_softmax(frame) else None
            return Prediction(self.labels(frame), softmax)

        return parallel_map(read, frames)

    def labels(self, frame: Frame) -> Labels:
        if frame.name in self.masks:
            own = read_mask(self.masks[frame.name], frame, len(self.class_map.targets))
        else:
            own = enlarge(self._own_softmax(frame), frame.shape).argmax(axis=0).astype(np.uint8)
        return self.class_map.rename(own)

    def softmax(self, frame: Frame) -> Softmax:
        own = self._own_softmax(frame)
        if own.dtype == np.uint8 and self.class_map.is_identity:
            return own
        merged = np.zeros((len(self.has_class), *own.shape[1:]), np.float32)
        self.class_map.merge(own, into=merged)
        merged *= 1 if own.dtype == np.uint8 else 255
        return merged.round(out=merged).clip(max=255, out=merged).astype(np.uint8)

    def _own_softmax(self, frame: Frame) -> NDArray[Any]:
        return softmax_files.read_softmax(self.maps[frame.name], frame, len(self.class_map.targets))
