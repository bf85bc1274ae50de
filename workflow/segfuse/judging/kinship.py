"""Which teachers make the same mistakes, and so share one vote."""

import numpy as np

from segfuse.arrays import Floats, Labels
from segfuse.judging.components import Components
from segfuse.scoring.confusion import confusion

COMPONENTS = 64
# Each pair: the distance at which teachers stop being kin, and the share of the greatest distance
# that it may not pass, so that teachers who are all alike can still be told apart.
BY_FEATURES = 0.015, 0.15
BY_WITNESSES = 5e-4, 0.05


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


def covariances(labels: Labels, witness: int, classes: int) -> Floats:
    """(T, C, C): between each teacher's classes and those of the witness. Its own row is zero."""
    counts = [confusion(own, labels[witness], classes)[:, :classes] for own in labels]
    joint = np.array(counts) / labels.shape[1]
    joint[witness] = 0
    chance = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return np.asarray(joint - chance / joint.sum(axis=(1, 2), keepdims=True).clip(1e-9))


def witness_distances(labels: Labels, classes: int) -> Floats:
    """One less the cosine between two teachers' covariances with all others.

    Without images, the other teachers are what noise and shifts drop out against.
    """
    teachers = len(labels)
    dots, squares = np.zeros((2, teachers, teachers))
    for witness in range(teachers):
        profiles = covariances(labels, witness, classes).reshape(teachers, -1)
        dots += (products := profiles @ profiles.T)
        squares[:, witness] = products.diagonal()
    squares = (squares.sum(axis=1, keepdims=True) - squares).clip(1e-15)
    return np.asarray((1 - dots / np.sqrt(squares * squares.T)) * (1 - np.eye(teachers)))


def kinship(distances: Floats, reach: tuple[float, float]) -> Floats:
    """(T, T): 1 for copies, and 0 for strangers."""
    radius = min(reach[0], reach[1] * float(distances.max())) + 1e-5
    return np.asarray(np.exp(-((distances / radius) ** 4)), np.float32)


def share_votes(claims: Floats, kin: Floats) -> Floats:
    """(T, C) weights that add up to 1 for each class. Kin split the weight of the best of them."""
    shared = claims.astype(np.float64) ** 2 / (kin @ claims + 1e-30)
    return np.asarray(shared / (shared.sum(axis=0) + 1e-30), np.float32)
