"""The principal components of the features: all that a strongly penalised classifier would use."""

from dataclasses import dataclass

import numpy as np

from segfuse.arrays import Floats
from segfuse.data.images import Frame
from segfuse.enlarge import Spots, values_at
from segfuse.judging.features import Features
from segfuse.judging.sample import Sample
from segfuse.parallel import parallel_map

COUNT = 128
PATCHES_PER_IMAGE = 128  # enough for a covariance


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
    def some_patches(frame: Frame) -> Floats:
        grid = features.read(frame)
        random = np.random.default_rng(int(frame.digest, 16))
        return random.choice(grid.reshape(-1, grid.shape[2]), PATCHES_PER_IMAGE).astype(np.float32)

    def project(frame: Frame, spots: Spots) -> Floats:
        return values_at(np.tensordot(features.read(frame) - centre, basis, 1), spots)

    patches = np.concatenate(list(parallel_map(some_patches, (f for f, _ in sample.spots))))
    centre, spread = patches.mean(axis=0), np.maximum(patches.std(axis=0), 1)
    standard = (patches - centre) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    basis = axes[:, ::-1][:, :COUNT] / spread[:, None]
    values = list(parallel_map(lambda item: project(*item), sample.spots))
    return Components(centre, basis, variances[::-1][:COUNT].clip(1e-3), np.concatenate(values))
