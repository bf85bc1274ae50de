"""Slow, literal definitions, which share no code with segfuse."""

from collections import Counter
from fractions import Fraction

import numpy as np


def pixels(labels):
    return list(np.ndindex(labels.shape[-2:]))


def area(labels, label):
    """A_c: the set of pixels that have the label."""
    return {pixel for pixel in pixels(labels) if labels[pixel] == label}


def claimed_areas(labels, policy):
    return [set() if t is None else area(labels[t], c) for c, t in enumerate(policy)]


def overlap(areas):
    claims = Counter(pixel for each in areas for pixel in each)
    return {pixel for pixel, count in claims.items() if count > 1}


def channel(labels, policy, kernel, fill=False, outsiders=False):
    areas = claimed_areas(labels, policy)
    fused = np.full(labels.shape[1:], 255)
    for y, x in pixels(labels):
        rivals = [c for c, claimed in enumerate(areas) if (y, x) in claimed]
        if (fill and not rivals) or (outsiders and len(rivals) > 1):
            rivals = range(len(areas))
        support = Counter(
            c for c in rivals for v, u in areas[c] if max(abs(v - y), abs(u - x)) <= kernel // 2
        )
        if fill and not support:
            votes = [labels[t, y, x] for t in set(policy) - {None}]
            support = Counter(c for c in votes if c != 255 and policy[c] is not None)
        fused[y, x] = lowest_of_the_best(support)
    return fused


def released(labels, softmax, policy):
    """The fusion of the authors' code, from its description. `softmax` runs from 0 to 255."""
    _, height, width = labels.shape
    fused = np.empty((height, width), int)
    for y, x in pixels(labels):
        claims = [c for c, t in enumerate(policy) if labels[t, y, x] == c]
        if len(claims) == 1:
            [winner], window, divisor = claims, (y, x), 1
        else:
            window, divisor = np.s_[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3], 25
            winner = np.argmax([(labels[t][window] == c).sum() for c, t in enumerate(policy)])
        certainty = Fraction(int(softmax[policy[winner], winner][window].sum()), 255 * divisor)
        fused[y, x] = winner if certainty >= Fraction(9, 10) else 255
    return fused


def pixel(labels):
    fused = np.empty(labels.shape[1:], int)
    for y, x in pixels(labels):
        fused[y, x] = lowest_of_the_best(Counter(v for v in labels[:, y, x].tolist() if v != 255))
    return fused


def mean(probabilities, has_class):
    fused = np.empty(probabilities.shape[2:], int)
    for y, x in pixels(probabilities):
        means = {
            c: sum(map(Fraction, probabilities[having, c, y, x].tolist())) / int(having.sum())
            for c, having in enumerate(has_class.T)
            if having.any()
        }
        fused[y, x] = lowest_of_the_best(means)
    return fused


def lowest_of_the_best(scores):
    return min((c for c in scores if scores[c] == max(scores.values())), default=255)


def confusion(predicted, truth, classes):
    counts = np.zeros((classes, classes + 1), int)
    for guess, fact in zip(predicted.flat, truth.flat, strict=True):
        if fact != 255:
            counts[fact, classes if guess == 255 else guess] += 1
    return counts


def iou(predicted, truth):
    """Equation S5, on sets of pixels. Two empty sets score 0."""
    return Fraction(len(predicted & truth), len(predicted | truth) or 1)
