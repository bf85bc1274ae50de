"""The kinds of array that the stages pass on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Labels = NDArray[np.uint8]
"""Class ids, (H, W) or stacked as (T, H, W)."""

type Softmax = NDArray[np.uint8]
"""Probabilities, (C, H, W), where 255 is 1."""

type Floats = NDArray[np.float32]

UNLABELLED = 255
MAX_CLASSES = 255


def as_labels(values: ArrayLike, name: str) -> Labels:
    """Any integers from 0 to 255, in the form that the kernels take."""
    array = np.asarray(values)
    if array.dtype.kind not in "biu":
        raise ValueError(f"{name} must hold integer class ids, not {array.dtype}")
    if array.dtype != np.uint8 and array.size and not 0 <= array.min() <= array.max() <= 255:
        raise ValueError(f"{name} must hold ids from 0 to 255, not {array.min()} to {array.max()}")
    return read_only(np.asarray(array, np.uint8))


def as_label_stack(values: ArrayLike) -> Labels:
    labels = as_labels(values, "labels")
    if labels.ndim != 3 or not len(labels):
        raise ValueError(
            f"labels must have the shape (teachers, height, width), not {labels.shape}"
        )
    return labels


def softmax(logits: Floats) -> Floats:
    """Over the first axis."""
    odds: Floats = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """numba compiles a kernel anew for each layout and write flag, so all input gets the same."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
