"""A teacher that segfuse runs itself, from a checkpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from segfuse.data.images import Frame
from segfuse.storage.hashing import digest, file_digest
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.teacher import Prediction

VERSION = 1  # raise it when the same weights and image would give another prediction


class NetworkTeacher:
    def __init__(self, checkpoint: Path, class_map: ClassMap, keep_softmax: bool = True):
        self.checkpoint = checkpoint
        self.class_map = class_map
        self.has_class = class_map.has_class
        self.keep_softmax = keep_softmax
        self._identity = digest(VERSION, file_digest(checkpoint), class_map.targets, self.has_class)

    def key(self, frame: Frame) -> str:
        return digest(self._identity, frame.digest)

    def has_softmax(self, frame: Frame) -> bool:
        return self.keep_softmax

    def predict(self, frames: Sequence[Frame]) -> Iterator[Prediction]:
        # Most jobs want only the keys, and should not wait for torch.
        from segfuse.networks.inference import softmax_maps
        from segfuse.networks.segmenter import Segmenter

        for own in softmax_maps(Segmenter.load(self.checkpoint), frames):
            labels = self.class_map.rename(own.max(0).indices.byte().cpu().numpy())
            if self.keep_softmax:
                merged = own.new_zeros(len(self.has_class), *own.shape[1:])
                self.class_map.merge(own, into=merged)
                yield Prediction(labels, merged.mul_(255).round_().byte().cpu().numpy())
            else:
                yield Prediction(labels, None)
