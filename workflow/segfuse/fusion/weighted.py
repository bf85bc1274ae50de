"""Weighted fusion: each class is a weighted sum of the teachers' channels, times an opinion."""

from collections.abc import Sequence

import numpy as np

from segfuse.arrays import UNLABELLED, Floats, Labels, Softmax, read_only
from segfuse.compiling import compiled
from segfuse.fusion.blend import blend

BLOCK = 2048  # pixels whose scores fit the processor's cache
LABEL_SHARE = 0.25  # of a vote: a label map has sharp edges where a softmax map may be small
BASE_VOTE = 0.005  # lets the judge give a pixel a class that no teacher thought of

type Weights = tuple[Floats, Floats, Floats]


def weighted_scores(
    labels: Labels, softmax: Softmax, trust: Floats, opinion: Softmax | None = None
) -> Floats:
    """(C, N) scores, from labels (T, N), softmax (T, C, N), trust (T, C) and opinion (C, N)."""
    scores = np.empty(softmax.shape[1:], np.float32)
    factors = np.ones(scores.shape, np.uint8) if opinion is None else opinion
    weights = _weights(trust, range(len(trust)))
    _score(scores, 0, read_only(labels), read_only(softmax), weights, read_only(factors))
    return scores


def fuse_weighted(
    labels: Labels,
    softmax: Softmax,
    having: Sequence[int],
    trust: Floats,
    opinion: Softmax,
    min_certainty: float,
) -> Labels:
    """The class with the highest score, or 255 if it has less than `min_certainty` of their sum.

    `softmax` is (len(having), C, H, W): the maps of the teachers whose indices `having` lists.
    """
    teachers, height, width = labels.shape
    flat = read_only(labels).reshape(teachers, -1)
    maps = read_only(softmax).reshape(len(having), len(opinion), height * width)
    factors = read_only(opinion).reshape(len(opinion), -1)
    fused = _fuse(flat, maps, _weights(trust, having), factors, np.float32(min_certainty))
    return fused.reshape(height, width)


def _weights(trust: Floats, having: Sequence[int]) -> Weights:
    """For the labels (T, C), for the softmax maps (len(having), C), and for nothing (C,)."""
    for_labels, rows = trust.copy(), list(having)
    for_labels[rows] *= LABEL_SHARE
    return for_labels, trust[rows] * (1 - LABEL_SHARE) / 255, BASE_VOTE * trust.sum(axis=0)


@compiled
def _fuse(
    labels: Labels, maps: Softmax, weights: Weights, opinion: Softmax, least: np.float32
) -> Labels:
    classes, pixels = opinion.shape
    fused = np.full(pixels, UNLABELLED, np.uint8)
    for start in range(0, pixels, BLOCK):
        winner = fused[start : start + BLOCK]
        scores = np.empty((classes, len(winner)), np.float32)
        best, total = np.zeros(len(winner), np.float32), np.zeros(len(winner), np.float32)
        _score(scores, start, labels, maps, weights, opinion)
        for label in range(classes):
            for x in range(len(winner)):
                score = scores[label, x]
                winner[x] = blend(score > best[x], np.uint8(label), winner[x])
                best[x] = max(best[x], score)
                total[x] += score
        is_labelled = np.zeros(len(winner), np.bool_)
        for own in labels:
            is_labelled |= own[start : start + BLOCK] != UNLABELLED
        winner[~is_labelled | (best < least * total)] = UNLABELLED
    return fused


@compiled
def _score(
    scores: Floats, start: int, labels: Labels, maps: Softmax, weights: Weights, opinion: Softmax
) -> None:
    """Fills `scores` for the pixels from `start` on."""
    for_labels, for_maps, base = weights
    for label in range(len(scores)):
        row = scores[label]  # numba would not know that an iterated row is contiguous
        row[:] = base[label]
        for teacher in range(len(labels)):
            own, weight = labels[teacher, start:], for_labels[teacher, label]
            for x in range(len(row)):
                row[x] += weight if own[x] == np.uint8(label) else np.float32(0)
        for teacher in range(len(maps)):
            channel, weight = maps[teacher, label, start:], for_maps[teacher, label]
            for x in range(len(row)):
                row[x] += weight * np.float32(channel[x])
        factors = opinion[label, start:]
        for x in range(len(row)):
            row[x] *= np.float32(factors[x])
