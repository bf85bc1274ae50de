"""Logistic regression on the components: the judge, and the cheap probes of `certainty`."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segfuse.arrays import Floats, Labels
from segfuse.judging.components import Components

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
        scale = torch.tensor(present / (self.components.variances + self.penalty)).sqrt().float()
        inputs = torch.from_numpy(self.components.values[rows]) * scale
        targets, class_weights = torch.tensor(labels[rows]).long(), torch.tensor(balanced).float()
        weights = (torch.tensor(self.weights) / scale).requires_grad_()
        bias = torch.tensor(self.bias, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [weights, bias], max_iter=steps, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            logits = functional.linear(inputs, weights, bias)
            value = functional.cross_entropy(logits, targets, class_weights)
            value = value + self.penalty / (2 * present) * (weights * scale).square().sum()
            value.backward()
            return value

        optimiser.step(loss)
        self.weights, self.bias = (weights.detach() * scale).numpy(), bias.detach().numpy()

    def logits(self) -> Floats:
        """(C, N)"""
        logits = torch.from_numpy(self.weights) @ torch.from_numpy(self.components.values).T
        return np.asarray(logits.numpy() + self.bias[:, None])
