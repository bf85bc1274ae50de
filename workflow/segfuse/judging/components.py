"""The principal components of the features: all that a strongly penalised classifier would use."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from segfuse.arrays import Floats
from segfuse.judging.features import Features
from segfuse.judging.sample import Sample
from segfuse.teachers.enlarge import values_at

COUNT = 128
PATCHES_PER_IMAGE = 256  # enough for a covariance


@dataclass(frozen=True)
class Components:
    centre: Floats
    """(D,)"""
    basis: Floats
    """(D, K), from the greatest variance down."""
    variances: Floats
    """(K,)"""
    values: Floats
    """(N, K), at the pixels of the sample."""


def find_components(features: Features, sample: Sample) -> Components:
    def grids() -> Iterator[Floats]:
        return (features.read(frame).astype(np.float32) for frame, _ in sample.spots)

    random = np.random.default_rng(0)
    patches = np.concatenate(
        [random.choice(grid.reshape(-1, grid.shape[2]), PATCHES_PER_IMAGE) for grid in grids()]
    )
    centre, spread = patches.mean(axis=0), np.maximum(patches.std(axis=0), 1)
    standard = (patches - centre) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    basis = axes[:, ::-1][:, :COUNT] / spread[:, None]
    values = [
        values_at(np.tensordot(grid - centre, basis, 1), spots)
        for grid, (_, spots) in zip(grids(), sample.spots, strict=True)
    ]
    return Components(centre, basis, variances[::-1][:COUNT].clip(1e-3), np.concatenate(values))
