"""The fusion methods by name: what each reads for a frame, and which kernel it calls."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame
from segfuse.fusion.channel import fuse_channel
from segfuse.fusion.mean import fuse_mean
from segfuse.fusion.pixel import fuse_pixel
from segfuse.policies.choice import Policy
from segfuse.storage.hashing import digest
from segfuse.teachers.enlarge import enlarge
from segfuse.teachers.teacher import StoredPredictions

VERSION = 1  # raise it when the same predictions would give other labels


@dataclass(frozen=True)
class Fusion(ABC):
    teachers: Mapping[str, StoredPredictions]
    policy: Policy
    kernel: int

    needs_policy: ClassVar[bool] = False
    needs_softmax: ClassVar[bool] = False

    def key(self, frame: Frame) -> str:
        predictions = sorted(teacher.key(frame) for teacher in self.teachers.values())
        return digest(VERSION, type(self).__name__, predictions)

    @abstractmethod
    def labels(self, frame: Frame) -> Labels: ...


class Channel(Fusion):
    needs_policy = True

    def key(self, frame: Frame) -> str:
        keys = {name: self.teachers[name].key(frame) for name in self._trusted()}
        claims = [name and keys[name] for name in self.policy.values()]
        return digest(VERSION, type(self).__name__, self.kernel, claims, frame.digest)

    def labels(self, frame: Frame) -> Labels:
        trusted = self._trusted()
        if not trusted:
            return np.full(frame.shape, UNLABELLED, np.uint8)
        stack = np.stack([self.teachers[name].labels(frame) for name in trusted])
        policy = [trusted.index(name) if name else None for name in self.policy.values()]
        return fuse_channel(stack, policy, self.kernel)

    def _trusted(self) -> list[str]:
        return [name for name in self.teachers if name in self.policy.values()]


class Pixel(Fusion):
    def labels(self, frame: Frame) -> Labels:
        return fuse_pixel(np.stack([teacher.labels(frame) for teacher in self.teachers.values()]))


class Mean(Fusion):
    needs_softmax = True

    def key(self, frame: Frame) -> str:
        return digest(super().key(frame), [each.softmax_scale for each in self.teachers.values()])

    def labels(self, frame: Frame) -> Labels:
        teachers = self.teachers.values()
        maps = np.stack([enlarge(teacher.softmax(frame), frame.shape) for teacher in teachers])
        return fuse_mean(maps, [teacher.has_class for teacher in teachers])


METHODS: dict[str, type[Fusion]] = {"channel": Channel, "pixel": Pixel, "mean": Mean}
