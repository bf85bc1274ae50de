"""Logistic regression on the components: the judge, and the cheap probes of `certainty`."""

import numpy as np

from segfuse.arrays import Floats, Labels
from segfuse.judging.components import Components
from segfuse.judging.descent import cross_entropy, descend

ROWS_PER_CLASS, MOST_ROWS = 4000, 40_000


class Classifier:
    """A class weighs its share of the pixels to the power of `-balance`. Fits build on another."""

    def __init__(self, components: Components, classes: int, penalty: float, balance: float):
        self.components = components
        self.penalty, self.balance = penalty, balance
        self.weights = np.zeros((classes, len(components.variances)), np.float32)
        self.bias = np.zeros(classes, np.float32)
        self.counts = np.zeros(classes, np.int64)

    def fit(self, labels: Labels, steps: int) -> None:
        """`labels` has a class, or 255, for each pixel of the sample."""
        classes = len(self.bias)
        self.counts = counts = np.bincount(labels, minlength=classes)[:classes]
        if not (present := int(np.count_nonzero(counts))):
            return
        # Common classes are thinned out, and their rows weigh more to make up for it.
        kept = np.minimum(counts, min(ROWS_PER_CLASS, MOST_ROWS // present))
        starts = counts.cumsum() - counts
        picks = [
            s + np.arange(k) * n // max(k, 1) for s, n, k in zip(starts, counts, kept, strict=True)
        ]
        rows = labels.argsort(kind="stable")[np.concatenate(picks)]
        balanced = (counts / counts.sum() + 1e-4) ** -self.balance * counts / kept.clip(1)

        # The loss is a mean over classes, so the penalty must be one too. Scaled by their
        # curvature, the weights converge in a few steps.
        scale = np.sqrt(present / (self.components.variances + self.penalty), dtype=np.float32)
        inputs, targets = self.components.values[rows] * scale, labels[rows]
        row_weights, decay = balanced.astype(np.float32)[targets], self.penalty / present * scale**2

        def loss(parameters: Floats) -> tuple[float, Floats]:
            weights, bias = parameters[:, :-1], parameters[:, -1:]
            value, gradient = cross_entropy(weights @ inputs.T + bias, targets, row_weights)
            gradients = [gradient @ inputs + decay * weights, gradient.sum(axis=1)]
            return value + (decay * weights**2).sum() / 2, np.column_stack(gradients)

        fitted = descend(loss, np.column_stack([self.weights / scale, self.bias]), steps)
        self.weights, self.bias = fitted[:, :-1] * scale, fitted[:, -1]

    def logits(self, rows: slice = slice(None)) -> Floats:
        """(C, N)"""
        return self.weights @ self.components.values[rows].T + self.bias[:, None]
