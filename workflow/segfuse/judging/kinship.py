"""Which teachers make the same mistakes, and so share one vote."""

import numpy as np

from segfuse.arrays import Floats, Labels
from segfuse.judging.components import Components

COMPONENTS = 64
# Each pair: the distance at which teachers stop being kin, and the share of the greatest distance
# that it may not pass, so that teachers who are all alike can still be told apart.
BY_FEATURES = 0.015, 0.15
BY_LABELS = 0.12, 0.5


def feature_distances(labels: Labels, components: Components, classes: int) -> Floats:
    """One less the cosine between linear fits of two teachers' labels to the features.

    What the images cannot explain drops out of such a fit. So a copy stays next to its original,
    however it is shifted or speckled, while networks that were trained apart do not.
    """
    white = components.values[:, :COMPONENTS] / np.sqrt(components.variances[:COMPONENTS])
    white -= white.mean(axis=0)
    ids = np.arange(classes, dtype=np.uint8)[:, None]
    fits = np.array([((own == ids).astype(np.float32) @ white).ravel() for own in labels])
    fits /= np.linalg.norm(fits, axis=1, keepdims=True) + 1e-6
    return np.asarray((1 - fits @ fits.T) * (1 - np.eye(len(fits))), np.float32)


def label_distances(labels: Labels) -> Floats:
    """The share of pixels on which two teachers differ."""
    return np.array([(labels != own).mean(axis=1) for own in labels], np.float32)


def kinship(distances: Floats, reach: tuple[float, float]) -> Floats:
    """(T, T): 1 for copies, and 0 for strangers."""
    radius = min(reach[0], reach[1] * float(distances.max())) + 1e-4
    return np.asarray(np.exp(-((distances / radius) ** 4)), np.float32)


def share_votes(claims: Floats, kin: Floats) -> Floats:
    """(T, C) weights that add up to 1 for each class. Kin split the weight of the best of them."""
    shared = claims.astype(np.float64) ** 2 / (kin @ claims + 1e-30)
    return np.asarray(shared / (shared.sum(axis=0) + 1e-30), np.float32)
