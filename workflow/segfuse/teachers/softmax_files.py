"""Softmax maps and logits as `.npy` and `.npz` files."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segfuse.errors import SegfuseError
from segfuse.settings import Settings, one_of

SUFFIXES = (".npy", ".npz")
ARRAY_NAMES = ("probabilities", "logits")
FIRST, LAST = "classes_first", "classes_last"
LOGITS = "logits"
CERTAINTIES = {"probabilities": 1, "percent": 100, "bytes": 255}  # the value that stands for 1


class ArrayForm(Settings):
    """What the user has said of the files. The rest is told from each file."""

    layout: Annotated[str, one_of([FIRST, LAST], "layout")] | None = None
    """Of the arrays: `classes_first` or `classes_last`. Needed only where the shape fits both."""
    values: Annotated[str, one_of([LOGITS, *CERTAINTIES], "kind of value")] | None = None
    """`logits`, `probabilities` (0 to 1), `percent` (0 to 100) or `bytes` (0 to 255). Needed only
    where a pixel's values add up to none of those, and no value is negative."""


class Scores(NamedTuple):
    maps: NDArray[Any]
    """(classes, h, w), uint8 or float32."""
    certainty: int | None
    """The value that stands for a probability of 1. None for logits."""


def read_scores(path: Path, classes: int, image: tuple[int, int], form: ArrayForm) -> Scores:
    maps = read_maps(path, classes, form, image)
    if maps.dtype != np.uint8:
        maps = maps.astype(np.float32, copy=False)
    low, high = maps.min(), maps.max()
    if not np.isfinite(high):
        raise SegfuseError(f"{path} holds NaN or infinity. Check the network that made it.")
    values = form.values or _kind_of_values(maps, low, path)
    if values == LOGITS:
        return Scores(np.maximum(maps, -1e30, dtype=np.float32), None)  # the log of 0 is -inf
    certainty = CERTAINTIES[values]
    if not -0.25 * certainty <= low <= high <= 1.25 * certainty:  # resampling may overshoot
        raise SegfuseError(
            f"{path} runs from {low:.3g} to {high:.3g}, so it does not hold {values}. "
            "Correct `values:`."
        )
    return Scores(maps.clip(min=0) if low < 0 else maps, certainty)


def _kind_of_values(maps: NDArray[Any], low: float, path: Path) -> str:
    sample = maps[:, ::8, ::8]
    totals = sample.sum(axis=0, dtype=np.float32)
    is_rounded = np.array_equal(sample, sample.round())
    for values, certainty in CERTAINTIES.items():
        errors = totals / certainty - 1
        # Rounding to whole numbers can move a single pixel's total a long way.
        if abs(errors.mean()) < 0.25 if is_rounded and low >= 0 else abs(errors).max() < 0.05:
            return values
    if low < 0:
        return LOGITS
    raise SegfuseError(
        f"{path} holds no negative value, as logits would, and a pixel's values add up to "
        f"{totals.mean():.3g}, not to 1, 100 or 255. Say what they are with `values:` "
        f"({LOGITS}, {', '.join(CERTAINTIES)})."
    )


def read_maps(
    path: Path, classes: int, form: ArrayForm, image: tuple[int, int] | None = None
) -> NDArray[Any]:
    """(classes, h, w), no larger than the image."""
    stored = load_maps(path)
    layouts = {FIRST: stored, LAST: np.moveaxis(stored, 2, 0)}
    fitting = [
        maps
        for layout, maps in layouts.items()
        if form.layout in (None, layout)
        and len(maps) == classes
        and np.less_equal(maps.shape[1:], image or np.inf).all()
    ]
    fitting = [maps for maps in fitting if maps.shape[1:] == image] or fitting
    if not fitting:
        raise SegfuseError(
            f"{path} has the shape {stored.shape}, but should have {classes} classes as its first "
            f"or last axis, and a height and width of at most {image or 'its image'}. "
            "Check `classes:` and `layout:`."
        )
    if len(fitting) > 1:
        raise SegfuseError(
            f"{path} has the shape {stored.shape}, so its classes could be first or last. "
            f"Say which with `layout:` ({FIRST}, {LAST})."
        )
    return np.ascontiguousarray(fitting[0])


def load_maps(path: Path) -> NDArray[Any]:
    """With three axes, in the order of the file."""
    with path.open("rb") as file:
        try:
            stored = np.load(file)
            if not isinstance(stored, np.ndarray):
                names = [name for name in ARRAY_NAMES if name in stored][:1] or stored.files
                stored = stored[names[0]] if len(names) == 1 else None
        except Exception as error:  # a damaged header or archive can raise anything
            raise SegfuseError(
                f"{path} is not a whole NumPy file of numbers ({error}). Replace it."
            ) from None
    if stored is None:
        raise SegfuseError(f"{path} holds several arrays. Name one {' or '.join(ARRAY_NAMES)}.")
    maps = np.asarray(stored)
    maps = maps[0] if maps.ndim == 4 and len(maps) == 1 else maps  # a batch of one
    if maps.ndim != 3 or not maps.size or maps.dtype.kind not in "biuf":
        raise SegfuseError(
            f"{path} holds {maps.dtype} of the shape {maps.shape}. Save a value for each class "
            "and pixel, or else a label map as a PNG."
        )
    return maps
