import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import definitions
from projects import ROOT
from segfuse import confusion, fuse_channel, fuse_mean, fuse_pixel
from strategies import ensembles, generators, kernels, patchy


@given(ensembles(), kernels)
def test_channel_is_its_definition(ensemble, kernel):
    labels, policy = ensemble
    fused = fuse_channel(labels, policy, kernel)
    assert fused.dtype == np.uint8
    assert_array_equal(fused, definitions.channel(labels, policy, kernel))


@given(ensembles(max_classes=6), kernels, st.booleans(), st.booleans(), generators)
def test_filling_and_outsiders_are_their_definition(ensemble, kernel, fill, outsiders, random):
    labels, policy = ensemble
    policy = [None if random.random() < 0.2 else teacher for teacher in policy]
    assert_array_equal(
        fuse_channel(labels, policy, kernel, fill=fill, outsiders=outsiders),
        definitions.channel(labels, policy, kernel, fill, outsiders),
    )


@given(ensembles(), generators)
def test_the_order_of_teachers_does_not_matter(ensemble, random):
    labels, policy = ensemble
    order = random.permutation(len(labels))
    assert_array_equal(
        fuse_channel(labels[order], order.argsort()[policy]), fuse_channel(labels, policy)
    )
    assert_array_equal(fuse_pixel(labels[order]), fuse_pixel(labels))


def test_channel_on_paper():
    labels = [[[0, 0, 2, 2, 2, 0, 2]], [[2, 1, 1, 1, 0, 1, 0]]]
    # Class 0 claims pixels 0, 1 and 5; class 1 claims 1, 2, 3 and 5; class 2 has no teacher.
    # In windows of 3 both conflicts are ties. In windows of 5, class 1 leads 3:2 and 2:1.
    assert fuse_channel(labels, [0, 1, None], 3).tolist() == [[0, 0, 1, 1, 255, 0, 255]]
    assert fuse_channel(labels, [0, 1, None], 5).tolist() == [[0, 1, 1, 1, 255, 1, 255]]


@pytest.mark.parametrize("kernel", [15, 17, 255, 257])
def test_window_counts_do_not_overflow(kernel):
    """Class 1 fills the window. Class 0 stays just short of what a narrower counter holds."""
    labels = np.ones((2, kernel, kernel), np.uint8)
    labels[0, : kernel // 2 + 1] = 0
    assert (fuse_channel(labels, [0, 1], kernel)[kernel // 2] == 1).all()


@given(ensembles())
def test_pixel_is_its_definition(ensemble):
    labels, _ = ensemble
    assert_array_equal(fuse_pixel(labels), definitions.pixel(labels))


def test_hundreds_of_teachers():
    labels = np.array([7] * 100 + [9] * 300 + [255] * 500, np.uint8).reshape(-1, 1, 1)
    assert fuse_pixel(labels).item() == 9
    assert fuse_channel(labels, [0] * 7 + [899, 0, 399]).item() == 9
    probabilities = np.full((900, 2, 1, 1), 255, np.uint8)
    probabilities[0, 0] = 254
    assert fuse_mean(probabilities).item() == 1


@given(
    st.tuples(
        st.integers(1, 5), st.sampled_from([1, 2, 5, 19]), st.integers(1, 3), st.integers(1, 40)
    ),
    st.sampled_from([np.uint8, np.int64, np.float16, np.float32, np.float64]),
    st.sampled_from([3, 256]),
    st.booleans(),
    generators,
)
def test_mean_is_its_definition(shape, dtype, levels, some_lack_classes, random):
    steps = random.integers(levels, size=shape)  # with few levels, ties abound
    probabilities = (steps / 256 if np.dtype(dtype).kind == "f" else steps).astype(dtype)
    has_class = random.random(shape[:2]) < (0.6 if some_lack_classes else 1)
    fused = fuse_mean(probabilities, has_class) if some_lack_classes else fuse_mean(probabilities)
    assert_array_equal(fused, definitions.mean(probabilities, has_class))


def test_mean_of_many_pixels_and_classes():
    probabilities = np.random.default_rng(0).integers(256, size=(3, 255, 97, 101), dtype=np.uint8)
    assert_array_equal(fuse_mean(probabilities), probabilities.sum(0).argmax(0))


@given(ensembles(), generators)
def test_confusion_is_its_definition(ensemble, random):
    labels, policy = ensemble
    truth = patchy(random, np.unique(labels), labels.shape[1:], 16)
    expected = definitions.confusion(labels[0], truth, len(policy))
    assert_array_equal(confusion(labels[0], truth, len(policy)), expected)


def test_any_layout_and_integer_type_will_do():
    labels = patchy(np.random.default_rng(0), [0, 1, 2, 255], (3, 20, 24), 3)
    for view in (labels.astype(np.int64), labels[:, ::-2, 1::3], labels.transpose(0, 2, 1)):
        assert_array_equal(fuse_channel(view, [2, 0, 1]), definitions.channel(view, [2, 0, 1], 13))
        assert_array_equal(fuse_pixel(view), definitions.pixel(view))
        assert_array_equal(confusion(view[0], view[1], 3), definitions.confusion(*view[:2], 3))


@pytest.mark.parametrize("shape", [(0, 5), (5, 0)])
def test_empty_images(shape):
    labels = np.zeros((2, *shape), np.uint8)
    assert fuse_channel(labels, [0, 1]).shape == fuse_pixel(labels).shape == shape
    assert fuse_mean(labels[None]).shape == shape
    assert not confusion(labels, labels, 2).any()


ZEROS = np.zeros((2, 3, 3), np.uint8)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (fuse_channel, (ZEROS, [0], 4), "odd"),
        (fuse_channel, (ZEROS, [0], -1), "odd"),
        (fuse_channel, (ZEROS, [0, 2]), r"policy\[1\] is 2"),
        (fuse_channel, (ZEROS, [-1]), r"policy\[0\] is -1"),
        (fuse_channel, (ZEROS, [0.5]), r"policy\[0\] is 0.5"),
        (fuse_channel, (ZEROS, [0] * 256), "1 to 255 classes"),
        (fuse_channel, (ZEROS, {0: 1, 1: 0}), "a teacher index per class"),
        (fuse_pixel, (ZEROS[0],), "teachers, height, width"),
        (fuse_pixel, (ZEROS[:0],), "teachers, height, width"),
        (fuse_pixel, (ZEROS + 0.5,), "integer"),
        (fuse_pixel, (np.full((1, 1, 1), 256),), "0 to 255"),
        (fuse_mean, (ZEROS,), "teachers, classes, height, width"),
        (fuse_mean, (np.full((1, 2, 1, 1), np.nan),), "NaN"),
        (confusion, (ZEROS[0], ZEROS, 2), "shape"),
        (confusion, (ZEROS + 5, ZEROS, 2), "predicted holds the id 5"),
        (confusion, (ZEROS, ZEROS + 2, 2), "truth holds the id 2"),
    ],
)
def test_bad_arguments_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize(
    "statement",
    [
        "from segfuse import confusion, fuse_channel, fuse_mean, fuse_pixel",
        "import segfuse.pipeline.summary, segfuse.pipeline.jobs, segfuse.cli.fuse",
    ],
)
def test_imports_load_neither_torch_nor_snakemake(statement):
    script = f"{statement}; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "segfuse.fusion.channel" in modules
    assert "numba" not in modules  # until a kernel is called
    assert not {"torch", "snakemake"} & set(modules)


def test_kernels_are_cached_where_the_package_cannot_be_written(tmp_path):
    """A file in a folder's place stops even root from writing there."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "workflow/segfuse", tmp_path / "segfuse", ignore=ignored)
    for blocker in ("segfuse/scoring/__pycache__", "no home"):
        (tmp_path / blocker).touch()

    def call(cache):
        settings = {"XDG_CACHE_HOME": str(tmp_path / cache), "NUMBA_DEBUG_CACHE": "1"}
        script = "import segfuse; print(segfuse.confusion([0], [0], 1))"
        command, environment = [sys.executable, "-c", script], os.environ | settings
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert f"data saved to '{tmp_path}/home/" in call("home")
    assert f"data loaded from '{tmp_path}/home/" in call("home")
    assert call("no home") == "[[1 0]]\n"
