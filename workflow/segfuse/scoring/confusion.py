"""Counting the confusion matrix."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segfuse.arrays import MAX_CLASSES, UNLABELLED, Labels, as_labels
from segfuse.compiling import compiled

EVERY_BYTE = np.uint64(0x0101010101010101)


def confusion(predicted: ArrayLike, truth: ArrayLike, classes: int) -> NDArray[np.int64]:
    """Count the pixels of two label arrays of one shape, as (classes, classes + 1).

    Rows are the truth, and columns the prediction; the last column is unlabelled (255).
    Pixels whose truth is 255 are left out. Matrices of several images add up.
    """
    guesses, facts = as_labels(predicted, "predicted"), as_labels(truth, "truth")
    if guesses.shape != facts.shape:
        raise ValueError(f"predicted has the shape {guesses.shape}, but truth has {facts.shape}")
    if not 1 <= classes <= MAX_CLASSES:
        raise ValueError(f"classes must be from 1 to {MAX_CLASSES}, not {classes}")

    pairs = _count_pairs(facts.ravel(), guesses.ravel())
    for name, seen in (("truth", pairs), ("predicted", pairs[:UNLABELLED].T)):
        if seen[classes:UNLABELLED].any():
            stray = classes + np.flatnonzero(seen[classes:].any(axis=1))[0]
            raise ValueError(f"{name} holds the id {stray}, but there are only {classes} classes")
    return pairs[:classes, [*range(classes), UNLABELLED]]


@compiled
def _count_pairs(rows: Labels, columns: Labels) -> NDArray[np.int64]:
    pairs = np.zeros((256, 256), np.int64)
    whole = len(rows) - len(rows) % 8
    row_words, column_words = rows[:whole].view(np.uint64), columns[:whole].view(np.uint64)
    # Real label maps come in long runs, so eight pixels in a row are mostly one pair.
    for word in range(len(row_words)):
        row, column = rows[8 * word], columns[8 * word]
        if row_words[word] == row * EVERY_BYTE and column_words[word] == column * EVERY_BYTE:
            pairs[row, column] += 8
        else:
            for x in range(8 * word, 8 * word + 8):
                pairs[rows[x], columns[x]] += 1
    for x in range(whole, len(rows)):
        pairs[rows[x], columns[x]] += 1
    return pairs
