"""A teacher that segfuse runs itself."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from segfuse.data.images import Frame
from segfuse.storage.hashing import digest
from segfuse.teachers.class_map import ClassMap
from segfuse.teachers.kinds.common import GivenNetwork
from segfuse.teachers.teacher import Prediction

if TYPE_CHECKING:
    from segfuse.inference.model import Model

VERSION = 1  # raise it when the same weights, procedure and image would give another prediction


def network_key(network: GivenNetwork, class_map: ClassMap) -> str:
    procedure = network.procedure.model_dump(mode="json", exclude={"batch"})
    return digest(VERSION, network.identity(), procedure, class_map.targets, class_map.has_class)


class NetworkTeacher:
    def __init__(self, network: GivenNetwork, class_map: ClassMap, split: Sequence[Frame]):
        self.network = network
        self.class_map = class_map
        self.has_class = class_map.has_class
        self.split = split
        self._key = network_key(network, class_map)

    def key(self, frame: Frame) -> str:
        return digest(self._key, frame.digest)

    def has_softmax(self, frame: Frame) -> bool:
        return True

    def predict(self, frames: Sequence[Frame], with_softmax: bool) -> Iterator[Prediction]:
        # Most jobs want only the keys, and should not wait for torch.
        from segfuse.inference.precision import may_use_half
        from segfuse.inference.runner import Runner

        model, count = self._model, len(self.class_map.own)
        results = Runner(model, count, may_use_half(model, count, self.split)).run(frames)
        for frame in frames:
            labels = np.empty(frame.shape, np.uint8)
            softmax = np.empty((len(self.has_class), *frame.shape), np.uint8)
            for _, (rows, columns), own in results:
                labels[rows.kept, columns.kept] = self._labels(own)
                if with_softmax:
                    softmax[:, rows.kept, columns.kept] = self._softmax(own)
                # To look at the next result would hold this one back until that is computed.
                if (rows.kept.stop, columns.kept.stop) == frame.shape:
                    break
            yield Prediction(labels, softmax if with_softmax else None)

    @cached_property
    def _model(self) -> Model:
        return self.network.load(self.class_map.own)

    def _labels(self, own: Any) -> Any:
        targets = own.new_tensor(self.class_map.targets).byte()
        return targets.take(own.max(0).indices).cpu().numpy()

    def _softmax(self, own: Any) -> Any:
        merged = own
        if not self.class_map.is_identity:
            merged = own.new_zeros(len(self.has_class), *own.shape[1:])
            self.class_map.merge(own, into=merged)
        return (merged * 255).round_().byte().cpu().numpy()
