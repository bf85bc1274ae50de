"""CBST (Zou et al., 2018): in rounds, learn from the surest own labels of each class."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import ceil, floor, prod

import numpy as np
import torch
from torch import Tensor, nn

from segfuse.data.images import Frame, shuffled
from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.crops import Crop
from segfuse.training.methods.mixed_crops import MixedCrops
from segfuse.training.methods.self_training import SelfTaught, confident
from segfuse.training.methods.settings import CbstSettings
from segfuse.training.methods.spatial_prior import SpatialPrior
from segfuse.training.team import Team

RARE_SHARE = 0.001
MOST_POOLED = 2**26  # pixels. Beyond it, only every n-th is kept


def thresholds(tops: Tensor, ids: Tensor, classes: int, share: float) -> Tensor:
    """For each class, the score that this share of the pixels reach that are predicted as it."""
    found = torch.ones(classes)
    for index in range(classes):
        own = tops[ids == index]
        if rank := floor(share * len(own) + 1e-9):
            found[index] = own.kthvalue(len(own) + 1 - rank).values
    return found


def in_round(number: int, first: float, increase: float, most: float) -> float:
    return min(first + number * increase, max(first, most))


class Cbst(SelfTaught):
    recipe: CbstSettings
    crops: MixedCrops

    def __init__(self, course: Course):
        super().__init__(course)
        self.is_rare = nn.Buffer(torch.zeros(len(course.classes), dtype=torch.bool))
        self._prior = SpatialPrior(course) if self.recipe.spatial_prior else None

    @property
    def epoch(self) -> int:
        return ceil(sum(self._round_sizes()) / self.recipe.rounds)

    def rounds(self) -> list[range]:
        steps, sizes = self.recipe.steps_for(self.epoch), self._round_sizes()
        ends = [ceil(steps * done / sum(sizes)) for done in accumulate(sizes, initial=0)]
        return [range(*bounds) for bounds in pairwise(ends)]

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        labels = self.own_labels(number, segmenter, team)
        source = shuffled(self.course.frames, self.recipe.seed * self.recipe.rounds + number)
        source, rare = source[: self._source_count(number)], np.flatnonzero(self.is_rare.tolist())
        self.crops = MixedCrops(self.course, labels, source, self.source_size, rare, number)
        self._first_position = self.rounds()[number].start * self.recipe.batch

    def crop(self, position: int) -> Crop:
        return self.crops[position - self._first_position]

    def label(
        self, frames: Sequence[Frame], number: int, segmenter: Segmenter, team: Team
    ) -> Iterator[Tensor]:
        classes = len(self.course.classes)
        stride = ceil(sum(prod(frame.shape) for frame in self.course.unlabelled) / MOST_POOLED)
        pool = [
            (top.cpu(), ids.byte().cpu())
            for scores in self._scores(frames, segmenter)
            for top, ids in [scores.flatten(1)[:, ::stride].max(0)]
        ]
        pooled = (pair for own in team.gather(pool) for pair in own)
        tops, ids = map(torch.cat, zip(*pooled, strict=True))
        self.is_rare.copy_(ids.bincount(minlength=classes) < RARE_SHARE * len(ids))
        least = thresholds(tops, ids, classes, in_round(number, *self.recipe.target_share))
        least = least.to(self.is_rare.device)[:, None, None]
        return (confident(scores / least, 1) for scores in self._scores(frames, segmenter))

    def _scores(self, frames: Sequence[Frame], segmenter: Segmenter) -> Iterator[Tensor]:
        maps = self.predict(frames, segmenter)
        return map(self._prior.weigh, maps) if self._prior else maps

    def _source_count(self, number: int) -> int:
        return round(in_round(number, *self.recipe.source_share) * len(self.course.frames))

    def _round_sizes(self) -> list[int]:
        targets = len(self.course.unlabelled)
        return [targets + self._source_count(number) for number in range(self.recipe.rounds)]
