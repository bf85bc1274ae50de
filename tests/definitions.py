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


def channel(labels, policy, kernel):
    areas = claimed_areas(labels, policy)
    fused = np.full(labels.shape[1:], 255)
    for y, x in pixels(labels):
        support = {
            c: sum(max(abs(v - y), abs(u - x)) <= kernel // 2 for v, u in claimed)
            for c, claimed in enumerate(areas)
            if (y, x) in claimed
        }
        fused[y, x] = lowest_of_the_best(support)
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
