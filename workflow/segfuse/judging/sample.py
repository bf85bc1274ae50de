"""A bounded sample of pixels, and what each teacher says about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from segfuse.arrays import UNLABELLED, Labels, Softmax
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.enlarge import Spots, values_at
from segfuse.parallel import parallel_map
from segfuse.teachers.teacher import StoredPredictions

PIXELS = 200_000
MOST_VALUES = 100_000_000  # pixels x teachers x classes: this bounds the memory
WINDOW = 13
STRIDES = 1.324717957244746 ** -np.arange(1, 3)  # Roberts' R2 sequence: more even than chance
CALIBRATION_HALF = 10  # so many labelled images get half of the sample


class Part(NamedTuple):
    """The target images, or the calibration images with their truth."""

    frames: Sequence[Frame]
    teachers: Sequence[StoredPredictions]
    truth: LabelSource | None = None


@dataclass(frozen=True)
class Sample:
    has_class: NDArray[np.bool_]
    """(T, C)"""
    spots: list[tuple[Frame, Spots]]
    """Where the N pixels are, in their order."""
    labels: Labels
    """(T, N)"""
    support: NDArray[np.uint8]
    """(T, N): how often the teacher gives the same label in the window around the pixel."""
    softmax: Softmax
    """(T, C, N). A teacher without softmax maps is certain of its labels."""
    known: Labels
    """(N,): the truth in calibration images, and 255 elsewhere."""

    def corrected(self, estimate: Labels) -> Labels:
        return np.where(self.known == UNLABELLED, estimate, self.known)


def draw_sample(parts: Sequence[Part], seed: int) -> Sample:
    has_class = np.array([teacher.has_class for teacher in parts[0].teachers])
    stakes = [len(part.frames) if part.truth else CALIBRATION_HALF for part in parts]
    pixels = min(PIXELS, MOST_VALUES / has_class.size)

    work = []
    for part, stake in zip(parts, stakes, strict=True):
        density = pixels * stake / sum(stakes) / sum(prod(frame.shape) for frame in part.frames)
        work += [(part, frame, min(density, 1)) for frame in part.frames]
    spots, *pieces = zip(*parallel_map(lambda item: _draw(*item, seed), work), strict=True)
    return Sample(has_class, list(spots), *(np.concatenate(each, axis=-1) for each in pieces))


def _draw(
    part: Part, frame: Frame, density: float, seed: int
) -> tuple[tuple[Frame, Spots], Labels, NDArray[np.uint8], Softmax, Labels]:
    maps = np.stack([teacher.labels(frame) for teacher in part.teachers])
    random = np.random.default_rng([seed, *frame.digest.encode()])
    steps = np.arange(ceil(density * maps[0].size))[:, None] * STRIDES
    points = ((random.random(2) + steps) % 1 * frame.shape).astype(np.intp)
    places = np.sort(points[:, 0] * frame.shape[1] + points[:, 1])
    places = places[(maps.reshape(len(maps), -1)[:, places] != UNLABELLED).any(axis=0)]
    known = np.full(len(places), UNLABELLED, np.uint8)
    if part.truth:
        known = part.truth.labels(frame).ravel()[places]
        places, known = places[known != UNLABELLED], known[known != UNLABELLED]
    rows, columns = np.unravel_index(places, frame.shape)
    spots, labels = Spots(rows, columns, frame.shape), maps[:, rows, columns]

    padded = np.pad(maps, [(0, 0), *[(WINDOW // 2,) * 2] * 2], constant_values=UNLABELLED)
    windows = sliding_window_view(padded, (WINDOW, WINDOW), axis=(1, 2))[:, rows, columns]
    support = (windows == labels[..., None, None]).sum(axis=(2, 3), dtype=np.uint8)

    softmax = [
        values_at(teacher.softmax(frame).transpose(1, 2, 0), spots).T.round()
        if teacher.has_softmax(frame)
        else 255 * (own == np.arange(len(teacher.has_class))[:, None])
        for teacher, own in zip(part.teachers, labels, strict=True)
    ]
    return (frame, spots), labels, support, np.array(softmax, np.uint8), known
