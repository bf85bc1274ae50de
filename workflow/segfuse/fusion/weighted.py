"""Weighted fusion: each class is a weighted sum of the teachers' channels, times an opinion."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from segfuse.arrays import UNLABELLED, Floats, Labels, Softmax, read_only
from segfuse.compiling import compiled
from segfuse.enlarge import enlarge
from segfuse.fusion.blend import blend

BLOCK = 2048  # pixels whose scores fit the processor's cache
LABEL_SHARE = 0.25  # of a vote: a label map has sharp edges where a softmax map may be small
BASE_VOTE = 0.005  # lets the judge give a pixel a class that no teacher thought of


class Votes(NamedTuple):
    labels: Labels
    """(T, N)"""
    of_labels: Floats
    """(T, C): their weights."""
    maps: Softmax
    """(M, C, N): the softmax maps of full size."""
    of_maps: Floats
    pooled: Floats
    """(C, N): the weighted sum of the smaller ones. Empty if there are none."""
    base: Floats


def weighted_scores(
    labels: Labels, softmax: Softmax, trust: Floats, opinion: Softmax | None = None
) -> Floats:
    """(C, N) scores, from labels (T, N), softmax (T, C, N), trust (T, C) and opinion (C, N)."""
    scores = np.empty(softmax.shape[1:], np.float32)
    factors = np.ones(scores.shape, np.uint8) if opinion is None else opinion
    votes = _votes(labels[:, None], dict(enumerate(softmax[:, :, None])), trust)
    _score(scores, 0, votes, read_only(factors))
    return scores


def fuse_weighted(
    labels: Labels,
    softmax: Mapping[int, Softmax],
    trust: Floats,
    opinion: Softmax,
    min_certainty: float,
) -> Labels:
    """The class with the highest score, or 255 if it has less than `min_certainty` of their sum.

    `softmax` has the maps of the teachers that have any, by index, and at any size.
    """
    factors = read_only(opinion).reshape(len(opinion), -1)
    fused = _fuse(_votes(labels, softmax, trust), factors, np.float32(min_certainty))
    return fused.reshape(labels.shape[1:])


def _votes(labels: Labels, softmax: Mapping[int, Softmax], trust: Floats) -> Votes:
    (teachers, height, width), classes = labels.shape, trust.shape[1]
    of_labels, of_maps = trust.copy(), trust * np.float32((1 - LABEL_SHARE) / 255)
    of_labels[list(softmax)] *= LABEL_SHARE
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for teacher, maps in softmax.items():
        by_shape.setdefault(maps.shape[1:], []).append(teacher)
    whole = by_shape.pop((height, width), [])
    # Enlarging is linear, so smaller maps are added up first, and enlarged once for each size.
    pools = [
        enlarge(
            reduce(np.add, (of_maps[t, :, None, None] * softmax[t] for t in alike)), (height, width)
        )
        for alike in by_shape.values()
    ]
    pooled = reduce(np.add, pools) if pools else np.empty((classes, 0), np.float32)
    stacked = np.array([softmax[teacher] for teacher in whole], np.uint8)
    return Votes(
        read_only(labels).reshape(teachers, -1),
        of_labels,
        stacked.reshape(len(whole), classes, height * width),
        of_maps[whole],
        pooled.reshape(classes, -1),
        BASE_VOTE * trust.sum(axis=0),
    )


@compiled
def _fuse(votes: Votes, opinion: Softmax, least: np.float32) -> Labels:
    classes, pixels = opinion.shape
    fused = np.full(pixels, UNLABELLED, np.uint8)
    for start in range(0, pixels, BLOCK):
        winner = fused[start : start + BLOCK]
        scores = np.empty((classes, len(winner)), np.float32)
        best, total = np.zeros(len(winner), np.float32), np.zeros(len(winner), np.float32)
        _score(scores, start, votes, opinion)
        for label in range(classes):
            for x in range(len(winner)):
                score = scores[label, x]
                winner[x] = blend(score > best[x], np.uint8(label), winner[x])
                best[x] = max(best[x], score)
                total[x] += score
        is_labelled = np.zeros(len(winner), np.bool_)
        for own in votes.labels:
            is_labelled |= own[start : start + BLOCK] != UNLABELLED
        winner[~is_labelled | (best < least * total)] = UNLABELLED
    return fused


@compiled
def _score(scores: Floats, start: int, votes: Votes, opinion: Softmax) -> None:
    """Fills `scores` for the pixels from `start` on."""
    labels, of_labels, maps, of_maps, pooled, base = votes
    for label in range(len(scores)):
        row = scores[label]  # numba would not know that an iterated row is contiguous
        row[:] = base[label]
        for teacher in range(len(labels)):
            own, weight = labels[teacher, start:], of_labels[teacher, label]
            for x in range(len(row)):
                row[x] += weight if own[x] == np.uint8(label) else np.float32(0)
        for teacher in range(len(maps)):
            _add(row, maps[teacher, label, start:], of_maps[teacher, label])
        if pooled.size:
            _add(row, pooled[label, start:], np.float32(1))
        factors = opinion[label, start:]
        for x in range(len(row)):
            row[x] *= np.float32(factors[x])


@compiled
def _add(total: Floats, values: Floats | Softmax, weight: np.float32) -> None:
    for x in range(len(total)):
        total[x] += weight * np.float32(values[x])
