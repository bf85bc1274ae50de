"""The fusion methods by name: what each reads for a frame, and which kernel it calls."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame
from segfuse.enlarge import enlarge
from segfuse.fusion import certainty
from segfuse.fusion.channel import claims_of, fuse_channel
from segfuse.fusion.mean import fuse_mean
from segfuse.fusion.pixel import fuse_pixel
from segfuse.fusion.weighted import fuse_weighted
from segfuse.judging.features import Features
from segfuse.judging.verdict import Verdict
from segfuse.labelling.options import FusionOptions
from segfuse.needs import Need
from segfuse.policies.evidence import Policy, owner_indices
from segfuse.storage.hashing import digest
from segfuse.teachers.teacher import StoredPredictions

VERSION = 2  # raise it when the same predictions would give other labels


@dataclass(frozen=True)
class Fusion(ABC):
    teachers: Mapping[str, StoredPredictions]
    options: FusionOptions
    policy: Policy
    verdict: Verdict | None = None
    features: Features | None = None

    @staticmethod
    def needs(options: FusionOptions) -> Need:
        return Need.NOTHING

    def key(self, frame: Frame) -> str:
        reads_softmax = Need.SOFTMAX in self.needs(self.options)
        scales = {each.softmax_scale for each in self.teachers.values() if reads_softmax}
        inputs = self._inputs(frame), sorted(scales), self.options.min_certainty
        return digest(VERSION, type(self).__name__, inputs)

    @abstractmethod
    def labels(self, frame: Frame) -> Labels: ...

    def _inputs(self, frame: Frame) -> object:
        return sorted(teacher.key(frame) for teacher in self.teachers.values())

    def _stack(self, names: Iterable[str], frame: Frame) -> Labels:
        return np.stack([self.teachers[name].labels(frame) for name in names])


class Channel(Fusion):
    @staticmethod
    def needs(options: FusionOptions) -> Need:
        return Need.POLICY | Need.SOFTMAX if options.min_certainty else Need.POLICY

    def labels(self, frame: Frame) -> Labels:
        trusted, options = self._trusted(), self.options
        if not trusted:
            return np.full(frame.shape, UNLABELLED, np.uint8)
        stack = self._stack(trusted, frame)
        owners = owner_indices(self.policy, trusted)
        fused = fuse_channel(
            stack, owners, options.kernel, fill=options.fill, outsiders=options.outsiders
        )
        if options.min_certainty:
            maps = [self.teachers[name].softmax(frame) for name in trusted]
            channels = [enlarge(maps[t or 0][c, None], frame.shape) for c, t in enumerate(owners)]
            claims = claims_of(stack, owners)
            found = certainty.of_channel(fused, claims, np.concatenate(channels), options.kernel)
            fused[found < options.min_certainty] = UNLABELLED
        return fused

    def _inputs(self, frame: Frame) -> object:
        keys = {name: self.teachers[name].key(frame) for name in self._trusted()}
        claims, options = [name and keys[name] for name in self.policy.values()], self.options
        return claims, frame.digest, options.kernel, options.fill, options.outsiders

    def _trusted(self) -> list[str]:
        return [name for name in self.teachers if name in self.policy.values()]


class Weighted(Fusion):
    @staticmethod
    def needs(options: FusionOptions) -> Need:
        return Need.VERDICT | Need.FEATURES

    def labels(self, frame: Frame) -> Labels:
        assert self.verdict
        names, (_, trust, judge, _) = self.verdict.teachers, self.verdict.findings
        if judge and self.features:
            opinion = judge.opinion(self.features.read(frame), frame.shape)
        else:
            opinion = np.ones((trust.shape[1], *frame.shape), np.uint8)
        rows = enumerate(self.teachers[name] for name in names)
        maps = {row: teacher.softmax(frame) for row, teacher in rows if teacher.has_softmax(frame)}
        stack = self._stack(names, frame)
        return fuse_weighted(stack, maps, trust, opinion, self.options.min_certainty)

    def _inputs(self, frame: Frame) -> object:
        assert self.verdict
        return self.verdict.key, [self.teachers[name].key(frame) for name in self.verdict.teachers]


class Pixel(Fusion):
    def labels(self, frame: Frame) -> Labels:
        fused = fuse_pixel(stack := self._stack(self.teachers, frame))
        if least := self.options.min_certainty:
            fused[certainty.of_pixel(fused, stack) < least] = UNLABELLED
        return fused


class Mean(Fusion):
    @staticmethod
    def needs(options: FusionOptions) -> Need:
        return Need.SOFTMAX

    def labels(self, frame: Frame) -> Labels:
        has_class = [teacher.has_class for teacher in self.teachers.values()]
        maps = np.stack([enlarge(it.softmax(frame), frame.shape) for it in self.teachers.values()])
        fused = fuse_mean(maps, has_class)
        if least := self.options.min_certainty:
            fused[certainty.of_mean(fused, maps, has_class) < least] = UNLABELLED
        return fused


METHODS: dict[str, type[Fusion]] = {
    "channel": Channel,
    "weighted": Weighted,
    "pixel": Pixel,
    "mean": Mean,
}
