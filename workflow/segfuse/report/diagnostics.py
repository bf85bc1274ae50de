"""Where the teachers disagree, and what overlap between their claims does to each class."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import UNLABELLED, Labels
from segfuse.data.classes import Classes
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.fusion.channel import claims_of, fuse_channel
from segfuse.fusion.pixel import fuse_pixel
from segfuse.parallel import parallel_map
from segfuse.policies.evidence import Policy, owner_indices
from segfuse.progress import with_progress
from segfuse.scoring.combinations import Combinations
from segfuse.storage.csv_files import encode_csv

BY_IMAGE, BY_CLASS = "disagreement.csv", "diagnostics.csv"
BOUNDS = ("teacher_iou", "lower_bound", "iou", "upper_bound")

type Counts = dict[str, NDArray[Any]]


class Dispute(NamedTuple):
    image: str
    disagreement: float
    overlap: float
    unclaimed: float


class Diagnosis(NamedTuple):
    """All in percent."""

    by_image: list[Dispute]
    """The most disputed comes first."""
    by_class: dict[str, list[float]]
    """Empty, unless the method is `channel`."""
    pairs: dict[str, list[list[float]]]
    """For each teacher, the pixels by their class in the majority's labels and in its own.

    The last row and column are unlabelled. Of two teachers, each has the other for a majority.
    """
    truth: list[list[float]]
    """The same for the ground truth. Empty if there is none."""

    def shares(self, teacher: str) -> NDArray[np.float64]:
        return np.asarray(np.sum(self.pairs[teacher], axis=0)[:-1])

    def dissent(self, teacher: str) -> float:
        """Of the pixels that both label, those that it and the majority label differently."""
        both = np.array(self.pairs[teacher])[:-1, :-1]
        return float(100 * (both.sum() - both.trace()) / (both.sum() or 1))

    def tables(self, policy: Policy) -> dict[str, bytes]:
        tables = {BY_IMAGE: encode_csv(Dispute._fields, self.by_image)}
        if policy:
            rows = zip(policy, policy.values(), *self.by_class.values(), strict=True)
            tables[BY_CLASS] = encode_csv(["class", "teacher", *self.by_class], rows)
        return tables

    def to_bytes(self) -> bytes:
        return json.dumps(self).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Diagnosis:
        by_image, *others = json.loads(content)
        return cls([Dispute(*row) for row in by_image], *others)


@dataclass(frozen=True)
class Examination:
    classes: Classes
    teachers: Mapping[str, LabelSource]
    policy: Policy
    """Empty, unless the method is `channel`."""
    kernel: int
    truth: LabelSource | None
    scored: Collection[Frame]

    def diagnose(self, frames: Sequence[Frame]) -> Diagnosis:
        by_image, totals = [], dict[str, NDArray[Any]]()
        results = with_progress(parallel_map(self._examine, frames), len(frames), "images")
        for frame, (shares, counts) in zip(frames, results, strict=True):
            by_image.append(Dispute(frame.name, *shares))
            totals |= {kind: totals.get(kind, 0) + more for kind, more in counts.items()}
        percent = totals["pairs"][0].sum() / 100
        return Diagnosis(
            sorted(by_image, key=lambda row: -row.disagreement),
            _by_class(totals) if self.policy else {},
            dict(zip(self.teachers, (totals["pairs"] / percent).tolist(), strict=True)),
            (totals["truth"] / percent).tolist() if "truth" in totals else [],
        )

    def _examine(self, frame: Frame) -> tuple[tuple[float, float, float], Counts]:
        names, maps = list(self.teachers), [each.labels(frame) for each in self.teachers.values()]
        owners = owner_indices(self.policy, names)
        if self.truth and frame in self.scored:
            maps += [fuse_channel(maps, owners, self.kernel)] if self.policy else []
            maps += [self.truth.labels(frame)]
        pixels = Combinations(np.stack(maps), len(self.classes))
        stack, scoring = np.split(pixels.labels, [len(names)])

        majority = fuse_pixel(stack[:, None])[0]
        references = stack[::-1] if len(stack) == 2 else [majority] * len(stack)
        counts = {"pairs": np.array(list(map(pixels.pairs, references, stack, strict=True)))}
        if len(scoring):
            counts["truth"] = pixels.pairs(majority, scoring[-1])
        disputes = [pixels.share(differ(*pair)) for pair in combinations(stack, 2)]
        disagreement = float(np.mean(disputes or 0))
        if not self.policy:
            return (disagreement, np.nan, np.nan), counts

        claims = claims_of(stack, owners)
        number = claimants(claims)
        is_contested, is_unclaimed = number > 1, number == 0
        counts["claimed"] = np.array([pixels.areas(claims), pixels.areas(claims, is_contested)])
        counts["voted"] = np.array(
            [pixels.areas(majority[None], it) for it in (True, is_unclaimed)]
        )
        if len(scoring):
            counts |= _against_truth(pixels, claims, is_contested, *scoring)
        return (disagreement, pixels.share(is_contested), pixels.share(is_unclaimed)), counts


def likeness(pairs: list[list[float]]) -> NDArray[np.float64]:
    """(C, C): the IoU of each of the majority's classes with each of the other side's."""
    both = np.array(pairs)[:-1, :-1]
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.asarray(100 * both / np.where(either > 0, either, np.nan))


def claimants(claims: Labels) -> NDArray[np.uint8]:
    """How many teachers claim each pixel."""
    return np.asarray((claims != UNLABELLED).sum(axis=0, dtype=np.uint8))


def differ(one: Labels, other: Labels) -> NDArray[np.bool_]:
    """Where both give a class, and not the same."""
    return np.asarray((one != other) & (np.maximum(one, other) != UNLABELLED))


def _against_truth(
    pixels: Combinations,
    claims: Labels,
    is_contested: NDArray[np.bool_],
    fused: Labels,
    truth: Labels,
) -> Counts:
    def hits_and_errors(maps: Labels, is_counted: NDArray[np.bool_]) -> NDArray[Any]:
        hits = pixels.areas(np.where(maps == truth, maps, UNLABELLED), is_counted)
        return np.array([hits, pixels.areas(maps, is_counted) - hits])

    is_known = truth != UNLABELLED
    return {
        "true": pixels.areas(truth[None]),
        "of claims": hits_and_errors(claims, is_known),
        "of contests": hits_and_errors(claims, is_known & is_contested),
        "of fusion": hits_and_errors(fused[None], is_known),
    }


def _by_class(totals: Counts) -> dict[str, list[float]]:
    (claimed, contested), (voted, unclaimed) = totals["claimed"], totals["voted"]
    with np.errstate(invalid="ignore"):
        columns = {"overlap": contested / claimed, "unclaimed": unclaimed / voted}
        bounds = _bounds(totals) if "true" in totals else [np.nan * claimed] * len(BOUNDS)
    columns |= zip(BOUNDS, bounds, strict=True)
    return {name: (100 * column).tolist() for name, column in columns.items()}


def _bounds(totals: Counts) -> list[NDArray[Any]]:
    true, (hits, errors) = totals["true"], totals["of claims"]
    contested_hits, contested_errors = totals["of contests"]
    fused_hits, fused_errors = totals["of fusion"]
    return [
        hits / (true + errors),
        (hits - contested_hits) / (true + errors),  # equation S7
        fused_hits / (true + fused_errors),
        hits / (true + errors - contested_errors),  # equation S6
    ]
