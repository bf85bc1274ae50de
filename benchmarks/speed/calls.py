"""The four Python calls, on one thread. Each must give what its baseline gives."""

import cv2
import numpy as np
import SimpleITK as sitk
from PIL import Image

import segfuse
from baselines.opencv_fusion import fuse_channel as opencv_channel
from timing import median_seconds

CLASSES, UNDECIDED = 19, 255


def numpy_mean(probabilities):
    return probabilities.sum(axis=0, dtype=np.uint16).argmax(axis=0)


def numpy_confusion(predicted, truth, classes):
    cells = truth.astype(np.uint16) << 8 | predicted
    pairs = np.bincount(cells.ravel(), minlength=1 << 16).reshape(256, 256)
    return pairs[:classes, [*range(classes), 255]]


def compare(name, title, baseline, cases):
    """The mean over the cases."""
    ours = getattr(segfuse, name)
    for case in cases:
        np.testing.assert_array_equal(ours(*case), baseline(*case))
    times = (np.mean([median_seconds(call, *case) for case in cases]) for call in (ours, baseline))
    return f"`{name}`", title, *times


def compare_votes(title, stacks):
    """SimpleITK leaves ties undecided. Its time leaves out converting the arrays."""
    times = []
    for stack in stacks:
        images = list(map(sitk.GetImageFromArray, stack))
        voted = sitk.GetArrayFromImage(sitk.LabelVoting(images, UNDECIDED))
        assert ((segfuse.fuse_pixel(stack) == voted) | (voted == UNDECIDED)).all()
        theirs = median_seconds(sitk.LabelVoting, images, UNDECIDED)
        times.append([median_seconds(segfuse.fuse_pixel, stack), theirs])
    return "`fuse_pixel`", title, *np.mean(times, axis=0)


def rows(data, _):
    cv2.setNumThreads(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    random, teachers = np.random.default_rng(0), sorted(data.glob("data/full-size/*/"))

    def stacks(pattern, read):
        names = sorted(path.name for path in teachers[0].glob(pattern))
        return [np.stack([read(teacher / name) for teacher in teachers]) for name in names]

    frames = stacks("*.png", Image.open)
    small = [np.ascontiguousarray(frame[:, ::4, ::4]) for frame in frames]
    noise = [random.integers(CLASSES, size=frames[0].shape, dtype=np.uint8)]
    crowd = [random.integers(150, size=(12, *frames[0].shape[1:]), dtype=np.uint8)]
    for title, inputs, classes, kernel in [
        ("Real", frames, CLASSES, 13),
        ("Real, κ = 31", frames, CLASSES, 31),
        ("Real, 512x256", small, CLASSES, 13),
        ("Noise", noise, CLASSES, 13),
        ("Noise, 12 teachers, 150 classes, κ = 31", crowd, 150, 31),
    ]:
        policies = random.integers(len(inputs[0]), size=(2, classes)).tolist()
        cases = [(stack, policy, kernel) for stack in inputs for policy in policies]
        yield compare("fuse_channel", title, opencv_channel, cases)

    yield compare_votes("Real", frames)
    yield compare_votes("Real, 512x256", small)
    yield compare_votes("Noise, 12 teachers, 150 classes", crowd)

    (softmax,) = stacks("*.npz", lambda path: np.load(path)["probabilities"])
    for title, maps in {
        "Real": softmax,
        "Real, 512x256": np.ascontiguousarray(softmax[..., ::4, ::4]),
        "Noise, 12 teachers, 150 classes, 512x256": random.integers(
            256, size=(12, 150, 256, 512), dtype=np.uint8
        ),
    }.items():
        yield compare("fuse_mean", title, numpy_mean, [(maps,)])

    for title, inputs, classes in [
        ("Real", frames, CLASSES),
        ("Real, 512x256", small, CLASSES),
        ("Noise, 150 classes", crowd, 150),
    ]:
        yield compare("confusion", title, numpy_confusion, [(*it[:2], classes) for it in inputs])
