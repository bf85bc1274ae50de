"""Random label maps for the property-based tests."""

import numpy as np
from hypothesis import strategies as st

kernels = st.sampled_from([1, 3, 5, 7, 13, 15, 17, 31, 10**9 + 1])
generators = st.integers(0, 2**32).map(np.random.default_rng)


def patchy(random, ids, shape, patch):
    """Patches with specks, like real label maps. With `patch` 1 it is pure noise."""
    *teachers, height, width = shape
    coarse = random.choice(ids, (*teachers, height // patch + 1, width // patch + 1))
    maps = coarse.repeat(patch, -2).repeat(patch, -1)[..., :height, :width]
    return np.where(random.random(shape) < 0.1, random.choice(ids, shape), maps).astype(np.uint8)


@st.composite
def ensembles(draw, max_classes=255):
    """Label maps (T, H, W) in which a few classes occur, and a policy."""
    classes = draw(st.integers(1, max_classes))
    teachers = draw(st.integers(1, 6))
    # Rows both shorter and longer than a SIMD register.
    height, width = draw(st.sampled_from([(1, 1), (1, 9), (8, 1), (6, 7), (17, 19), (3, 131)]))
    random = draw(generators)
    ids = [*random.integers(classes, size=3), classes - 1, 255]
    labels = patchy(random, ids, (teachers, height, width), draw(st.sampled_from([1, 3, 16])))
    return labels, random.integers(teachers, size=classes).tolist()
