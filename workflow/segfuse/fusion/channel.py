"""Channel-wise fusion: each class comes from the one teacher that the policy trusts with it.

The kernel works a row at a time, in loops without branches or look-ups, which compile to SIMD.
Its casts keep the arithmetic in narrow lanes: numba would widen it to 64 bits.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segfuse.arrays import MAX_CLASSES, UNLABELLED, Labels, as_label_stack
from segfuse.compiling import compiled, inlined
from segfuse.fusion.blend import blend
from segfuse.fusion.pixel import fuse_pixel

type Counts = NDArray[np.unsignedinteger[Any]]
type Flags = NDArray[np.bool_]


def fuse_channel(
    labels: ArrayLike,
    policy: Sequence[int | None],
    kernel: int = 13,
    *,
    fill: bool = False,
    outsiders: bool = False,
) -> Labels:
    """Fuse label maps (T, H, W) into one, (H, W) uint8.

    Class c claims the pixels that teacher `policy[c]` labels c, or none if that is `None`.
    A contested pixel goes to the claimant with most claims in the `kernel` x `kernel` window
    around it, and to the lowest class id in a tie. An unclaimed pixel is 255.

    With `outsiders`, a contested pixel is open to all classes. With `fill`, an unclaimed pixel is
    too, and if nothing is claimed in its window, the teachers that have a class vote on it.
    """
    stack = as_label_stack(labels)
    count, height, width = stack.shape
    if not isinstance(kernel, Integral) or kernel < 1 or kernel % 2 == 0:
        raise ValueError(f"kernel must be a positive odd integer, not {kernel!r}")
    if isinstance(policy, Mapping) or not 1 <= len(policy) <= MAX_CLASSES:
        raise ValueError(
            f"policy must list a teacher index per class, for 1 to {MAX_CLASSES} classes"
        )
    owners = {label: teacher for label, teacher in enumerate(policy) if teacher is not None}
    for label, teacher in owners.items():
        if not isinstance(teacher, Integral) or not 0 <= teacher < count:
            raise ValueError(f"policy[{label}] is {teacher!r}, but teachers are 0 to {count - 1}")

    reach_y, reach_x = min(int(kernel) // 2, height), min(int(kernel) // 2, width)
    narrowest = np.min_scalar_type((2 * reach_y + 1) * (2 * reach_x + 1))
    columns = np.zeros((len(owners), width + 2 * reach_x), narrowest)
    classes = np.array(list(owners), np.uint8)
    teachers = np.array(list(owners.values()), np.intp)
    fused = _fuse(stack, classes, teachers, reach_y, reach_x, columns, bool(fill), bool(outsiders))
    if fill and owners:
        gaps = fused == UNLABELLED
        votes = stack[:, gaps][np.unique(teachers)]
        fused[gaps] = fuse_pixel(np.where(np.isin(votes, classes), votes, UNLABELLED)[:, None])[0]
    return fused


def claims_of(labels: Labels, policy: Sequence[int | None]) -> Labels:
    """(T, H, W): each teacher's labels where they are claims, and 255 elsewhere."""
    claims = np.full_like(labels, UNLABELLED)
    for label, teacher in enumerate(policy):
        if teacher is not None:
            claims[teacher] -= (labels[teacher] == label) * np.uint8(UNLABELLED - label)
    return claims


@compiled
def _fuse(
    labels: Labels,
    classes: Labels,
    teachers: NDArray[np.intp],
    reach_y: int,
    reach_x: int,
    columns: Counts,
    fill: bool,
    outsiders: bool,
) -> Labels:
    """`columns[i, reach_x + x]` counts the claims of `classes[i]` in column x of the window."""
    _, height, width = labels.shape
    fused = np.empty((height, width), np.uint8)
    claims = np.empty(width, np.uint8)
    is_open = np.zeros(width, np.bool_)
    best = np.empty(width, columns.dtype)
    scratch = np.empty((3, columns.shape[1]), columns.dtype)
    in_row = np.zeros((height, len(classes)), np.bool_)

    for y in range(-reach_y, height):
        entering, leaving = y + reach_y, y - reach_y - 1
        for i, label in enumerate(classes):
            rows, counts = labels[teachers[i]], columns[i, reach_x:]
            if entering < height:
                in_row[entering, i] = _tally(counts, rows[entering], label, 1)
            if leaving >= 0 and in_row[leaving, i]:
                _tally(counts, rows[leaving], label, -1)
        if y < 0:
            continue

        fused[y], claims[:], best[:] = UNLABELLED, 0, 0
        for i, label in enumerate(classes):
            if in_row[y, i]:
                _claim(fused[y], claims, labels[teachers[i], y], label)
        has_open = (fill or outsiders) and _open(is_open, claims, fill, outsiders)
        for i, label in enumerate(classes):
            row = labels[teachers[i], y]
            if has_open or (in_row[y, i] and _is_contested(claims, row, label)):
                support = _window_sums(columns[i], 2 * reach_x + 1, scratch)
                _contest(fused[y], best, support, row, label, is_open)
    return fused


@inlined
def _tally(counts: Counts, row: Labels, label: np.uint8, step: int) -> bool:
    """Add `step` to the counts where the row has the label, and say whether it has it at all."""
    found = False
    for x in range(len(row)):
        counts[x] += step if row[x] == label else 0
        found |= row[x] == label
    return found


@inlined
def _claim(fused: Labels, claims: Labels, row: Labels, label: np.uint8) -> None:
    for x in range(len(row)):
        claims[x] += row[x] == label
        fused[x] = min(fused[x], label if row[x] == label else np.uint8(UNLABELLED))


@inlined
def _open(is_open: Flags, claims: Labels, fill: bool, outsiders: bool) -> bool:
    for x in range(len(claims)):
        is_open[x] = (fill & (claims[x] == np.uint8(0))) | (outsiders & (claims[x] > np.uint8(1)))
    return bool(is_open.any())


@inlined
def _is_contested(claims: Labels, row: Labels, label: np.uint8) -> bool:
    contested = False
    for x in range(len(row)):
        contested |= (row[x] == label) & (claims[x] > np.uint8(1))
    return contested


@inlined
def _window_sums(values: Counts, size: int, scratch: Counts) -> Counts:
    """The sum of each run of `size` values, from runs of 1, 2, 4, ...: log2(size) passes."""
    sums = scratch[2, : len(values) - size + 1]
    sums[:] = 0
    runs, length, covered, spare = values, 1, 0, 0
    while True:
        if size & length:
            shifted = runs[covered:]
            for x in range(len(sums)):
                sums[x] += shifted[x]
            covered += length
        if covered == size:
            return sums
        shifted, doubled = runs[length:], scratch[spare, : len(runs) - length]
        for x in range(len(doubled)):
            doubled[x] = runs[x] + shifted[x]
        runs, length, spare = doubled, 2 * length, 1 - spare


@inlined
def _contest(
    fused: Labels, best: Counts, support: Counts, row: Labels, label: np.uint8, is_open: Flags
) -> None:
    """Classes come in rising order and must beat the best so far, so the lowest wins a tie."""
    for x in range(len(row)):
        offer = best.dtype.type(support[x] * ((row[x] == label) | is_open[x]))
        fused[x] = blend(offer > best[x], label, fused[x])
        best[x] = max(best[x], offer)
