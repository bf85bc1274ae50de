"""Presets, and dropping uncertain pixels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import definitions
from projects import read, save


@pytest.fixture
def fuse(segfuse, tmp_path):
    def call(softmax, *flags):
        """`softmax` is (T, C, H, W), from 0 to 255."""
        for teacher, own in enumerate(np.array(softmax, np.uint8)):
            save(tmp_path / f"t{teacher}/it.png", own.argmax(0))
            np.save(tmp_path / f"t{teacher}/it.npy", own)
        folders = [tmp_path / f"t{teacher}" for teacher in range(len(softmax))]
        form = "--classes", len(softmax[0]), "--layout", "classes_first", "--values", "bytes"
        segfuse("fuse", *folders, "-o", tmp_path / "out", *form, *flags)
        return read(tmp_path / "out/it.png")

    return call


def test_the_preset_does_what_the_released_code_does(fuse, tmp_path):
    random = np.random.default_rng(0)
    truth = random.integers(4, size=(5, 6)).repeat(12, 0).repeat(12, 1)
    labels = np.where(
        random.random((3, 60, 72)) < 0.04, random.integers(4, size=(3, 60, 72)), truth
    )
    labels[0, :12, :24], labels[1, :12, :24], labels[2, :12, :24] = 1, 2, 0  # none is a claim
    top = random.integers(225, 256, labels.shape)[:, None]
    softmax = np.where(labels[:, None] == np.arange(4)[:, None, None], top, (255 - top) // 3)
    (tmp_path / "policy.yaml").write_text("{0: t0, 1: t1, 2: t2, 3: t0}")
    flags = "--policy", tmp_path / "policy.yaml", "--preset", "released"

    expected = definitions.released(labels, softmax, [0, 1, 2, 0])
    assert_array_equal(fuse(softmax, *flags), expected)
    plain = definitions.channel(labels, [0, 1, 2, 0], 5)
    assert ((plain == 255) & (expected != 255)).any()
    assert ((plain != 255) & (expected == 255)).any()

    overridden = fuse(softmax, *flags, "--min-certainty", 0, "--no-fill", "--no-outsiders")
    assert_array_equal(overridden, plain)


# Three teachers, two classes, and a row of three pixels.
FIRST_CLASS = np.array([[255, 255, 130], [255, 255, 130], [200, 0, 130]])
SOFTMAX = np.stack([FIRST_CLASS, 255 - FIRST_CLASS], axis=1)[:, :, None]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--method", "pixel", "--min-certainty", 0.6], [0, 0, 0]),  # of the votes: 1, 2/3, 1
        (["--method", "pixel", "--min-certainty", 0.7], [0, 255, 0]),
        (["--method", "pixel", "--preset", "released"], [0, 0, 0]),
        (["--method", "mean", "--min-certainty", 0.6], [0, 0, 255]),  # 0.93, 0.67, 0.51
        (["--method", "mean", "--preset", "released"], [0, 255, 255]),
        (["--policy", "t2", "--min-certainty", 0.75], [0, 1, 255]),  # 0.78, 1, 0.51
    ],
)
def test_certainty_on_paper(fuse, flags, expected):
    assert fuse(SOFTMAX, *flags).tolist() == [expected]
