"""Where the teachers disagree, and what overlap between their claims does to each class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.fusion.channel import claims_of, fuse_channel
from segfuse.fusion.pixel import fuse_pixel
from segfuse.parallel import parallel_map
from segfuse.policies.evidence import Policy
from segfuse.progress import with_progress
from segfuse.scoring.confusion import confusion
from segfuse.storage.csv_files import Cell, encode_csv

BY_IMAGE, BY_CLASS = "disagreement.csv", "diagnostics.csv"

type Counts = NDArray[np.int64]
"""(kinds, C)"""


@dataclass(frozen=True)
class Diagnosis:
    teachers: Mapping[str, LabelSource]
    policy: Policy
    """Empty, unless the method is `channel`."""
    kernel: int
    truth: LabelSource | None
    scored: Collection[Frame]

    def tables(self, frames: Sequence[Frame]) -> dict[str, bytes]:
        by_name, counts = {}, np.zeros((11, len(self.policy)), np.int64)
        results = with_progress(parallel_map(self._examine, frames), len(frames), "images")
        for frame, (shares, more) in zip(frames, results, strict=True):
            by_name[frame.name] = [100 * share for share in shares]
            counts[: len(more)] += more
        worst_first = sorted(by_name, key=lambda name: -by_name[name][0])
        rows: list[list[Cell]] = [[name, *by_name[name]] for name in worst_first]
        by_image = {BY_IMAGE: encode_csv(["image", "disagreement", "overlap", "unclaimed"], rows)}
        return by_image | {BY_CLASS: self._by_class(counts)} if self.policy else by_image

    def _examine(self, frame: Frame) -> tuple[list[float], Counts]:
        stack = np.stack([teacher.labels(frame) for teacher in self.teachers.values()])
        if not self.policy:
            return [_disagreement(stack), np.nan, np.nan], np.zeros((0, 0), np.int64)
        names, classes = list(self.teachers), len(self.policy)
        owners = [names.index(name) if name else None for name in self.policy.values()]
        claims, majority = claims_of(stack, owners), fuse_pixel(stack)
        number = (claims != UNLABELLED).sum(axis=0, dtype=np.uint8)
        is_contested, is_unclaimed = number > 1, number == 0
        contested = claims[:, is_contested]

        areas = claims, contested, majority, majority[is_unclaimed]
        counts = [confusion(area, area, classes).diagonal() for area in areas]
        if self.truth and frame in self.scored:
            truth = self.truth.labels(frame)
            counts.append(confusion(truth, truth, classes).diagonal())
            fused = fuse_channel(stack, owners, self.kernel)[None]
            for maps, facts in (claims, truth), (contested, truth[is_contested]), (fused, truth):
                matrix = np.sum([confusion(each, facts, classes) for each in maps], axis=0)
                counts += [matrix.diagonal(), matrix[:, :-1].sum(axis=0) - matrix.diagonal()]
        shares = [np.count_nonzero(each) / number.size for each in (is_contested, is_unclaimed)]
        return [_disagreement(stack), *shares], np.array(counts)

    def _by_class(self, counts: Counts) -> bytes:
        claimed, contested, voted, unclaimed, true = counts[:5]
        hits, errors, contested_hits, contested_errors, fused_hits, fused_errors = counts[5:]
        with np.errstate(invalid="ignore"):
            columns = {
                "overlap": contested / claimed,
                "unclaimed": unclaimed / voted,
                "teacher_iou": hits / (true + errors),
                "lower_bound": (hits - contested_hits) / (true + errors),  # equation S7
                "iou": fused_hits / (true + fused_errors),
                "upper_bound": hits / (true + errors - contested_errors),  # equation S6
            }
        values = (100 * column for column in columns.values())
        rows = zip(self.policy, self.policy.values(), *values, strict=True)
        return encode_csv(["class", "teacher", *columns], rows)


def _disagreement(stack: Labels) -> float:
    """The share of pixels that two teachers give different classes, averaged over all pairs."""
    pairs = [
        np.count_nonzero((one != other) & (np.maximum(one, other) != UNLABELLED))
        for one, other in combinations(stack, 2)
    ]
    return float(np.mean(pairs or 0) / stack[0].size)
