"""Softmax maps as `.npy` and `.npz` files."""

import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError

SUFFIXES = (".npy", ".npz")
ARRAY_NAME = "probabilities"


def read_softmax(path: Path, frame: Frame, classes: int) -> NDArray[Any]:
    """(classes, h, w), no larger than the frame: uint8 where 255 is 1, or else float32."""
    maps = load_maps(path)
    if len(maps) != classes or maps.shape[1] > frame.shape[0] or maps.shape[2] > frame.shape[1]:
        raise SegfuseError(
            f"{path} has the shape {maps.shape}, but should have {(classes, *frame.shape)}: "
            "classes, height, width. It may be smaller than its image, but not larger."
        )
    if maps.dtype != np.uint8:
        maps = maps.astype(np.float32, copy=False)
    one = 255 if maps.dtype == np.uint8 else 1
    total = maps[:, ::8, ::8].sum(axis=0).mean() / one
    # Loose enough for coarse rounding, and tight enough to catch logits and percentages.
    if not (0.75 < total < 1.25 and maps.min() >= 0 and maps.max() <= 1.01 * one):
        raise SegfuseError(
            f"{path} does not hold probabilities: its values run from {maps.min():.3g} to "
            f"{maps.max():.3g}, and a pixel's add up to {total * one:.3g}. Save the softmax as "
            "floats that add up to 1, or as uint8 that adds up to 255."
        )
    return maps


def load_maps(path: Path) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            stored = np.load(file)
            if not isinstance(stored, np.ndarray):
                stored = stored[stored.files[0] if len(stored.files) == 1 else ARRAY_NAME]
    except KeyError:
        raise SegfuseError(
            f"{path} holds several arrays. Name the softmax '{ARRAY_NAME}'."
        ) from None
    except (ValueError, EOFError, BadZipFile, zlib.error):
        raise SegfuseError(f"{path} is not a whole NumPy file of numbers. Replace it.") from None
    maps = np.asarray(stored)
    if maps.ndim != 3 or not maps.size or maps.dtype.kind not in "biuf":
        raise SegfuseError(
            f"{path} holds {maps.dtype} of the shape {maps.shape}. "
            "Save the softmax as (classes, height, width)."
        )
    return maps
