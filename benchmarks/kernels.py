"""Time each kernel beside a baseline on one thread, and check that both give the same result.

    python benchmarks/kernels.py FOLDER

FOLDER has a subfolder per teacher, with label maps (`NAME.png`, 19 classes) and, for at least one
frame, softmax maps (`NAME.npz`, key `probabilities`, uint8).
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import segfuse

Array = NDArray[Any]
CLASSES = 19


def opencv_channel(labels: Array, policy: Sequence[int], kernel: int) -> Array:
    """One `boxFilter` per class, in the narrowest type, and no NumPy in the loop."""
    depth, dtype = (cv2.CV_8U, np.uint8) if kernel**2 < 256 else (cv2.CV_16U, np.uint16)
    fused = np.full(labels.shape[1:], 255, np.uint8)
    best = np.zeros(fused.shape, dtype)
    for label, teacher in enumerate(policy):
        claims = (labels[teacher] == label).view(np.uint8)
        support = cv2.boxFilter(
            claims, depth, (kernel, kernel), normalize=False, borderType=cv2.BORDER_CONSTANT
        )
        wins = cv2.bitwise_and(cv2.compare(support, best, cv2.CMP_GT), claims)
        cv2.copyTo(support, wins, best)
        cv2.add(claims, label - 1, fused, wins)
    return fused


def numpy_pixel(labels: Array) -> Array:
    votes = sum((labels == other).view(np.uint8) for other in labels)
    ranks = votes.astype(np.uint16) << 8 | (255 - labels)
    return 255 - ranks.max(axis=0).astype(np.uint8)


def numpy_mean(probabilities: Array) -> Array:
    return probabilities.sum(axis=0, dtype=np.uint16).argmax(axis=0)


def numpy_confusion(predicted: Array, truth: Array, classes: int) -> Array:
    cells = truth.astype(np.uint16) << 8 | predicted
    pairs = np.bincount(cells.ravel(), minlength=1 << 16).reshape(256, 256)
    return pairs[:classes, [*range(classes), 255]]


BASELINES: dict[str, Callable[..., Array]] = {
    "fuse_channel": opencv_channel,
    "fuse_pixel": numpy_pixel,
    "fuse_mean": numpy_mean,
    "confusion": numpy_confusion,
}


def compare(function: str, title: str, cases: Sequence[tuple[Any, ...]]) -> None:
    """Print a table row: the mean over the cases of the median of seven calls."""
    pair = getattr(segfuse, function), BASELINES[function]
    for case in cases:
        np.testing.assert_array_equal(*(call(*case) for call in pair))
    ours, theirs = (
        1000 * np.mean([median(repeat(partial(call, *case), number=1, repeat=7)) for case in cases])
        for call in pair
    )
    print(f"| `{function}` | {title} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}x |")


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    teachers = sorted(path for path in folder.iterdir() if path.is_dir())
    frames = [
        np.stack([Image.open(teacher / path.name) for teacher in teachers])
        for path in sorted(teachers[0].glob("*.png"))
    ]
    softmax = [
        np.stack([np.load(teacher / path.name)["probabilities"] for teacher in teachers])
        for path in sorted(teachers[0].glob("*.npz"))
    ]
    small = [np.ascontiguousarray(frame[:, ::4, ::4]) for frame in frames]
    noise = [random.integers(CLASSES, size=frames[0].shape, dtype=np.uint8)]
    crowd = [random.integers(150, size=(12, *frames[0].shape[1:]), dtype=np.uint8)]

    print("| Function | Input | segfuse (ms) | Baseline (ms) | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    for title, stacks, classes, kernel in [
        ("real", frames, CLASSES, 13),
        ("real, κ = 31", frames, CLASSES, 31),
        ("real, quarter size", small, CLASSES, 13),
        ("noise", noise, CLASSES, 13),
        ("noise, 12 teachers, 150 classes, κ = 31", crowd, 150, 31),
    ]:
        policies = random.integers(len(stacks[0]), size=(3, classes)).tolist()
        compare("fuse_channel", title, [(x, p, kernel) for x in stacks for p in policies])
    for title, stacks in [("real", frames), ("noise, 12 teachers", crowd)]:
        compare("fuse_pixel", title, [(stack,) for stack in stacks])
    compare("fuse_mean", "real, uint8", [(maps,) for maps in softmax])
    for title, stacks in [("real", frames), ("noise", noise)]:
        compare("confusion", title, [(stack[0], stack[1], CLASSES) for stack in stacks])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
