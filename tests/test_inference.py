"""How networks are run: augmentation, tiles, batches and precision."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from nets import Small
from segfuse.errors import SegfuseError
from segfuse.inference import precision
from segfuse.inference.tiles import tiles
from segfuse.networks.procedure import Procedure, Size
from teaching import as_input, up

SMALL = {"factory": "nets:Small"}


def factory(name, **arguments):
    return {"factory": f"nets:{name}", "arguments": arguments}


def plain(image):
    return Small(stride=1).eval()(as_input(image)).softmax(1)


def brightest_channel(image):
    return as_input(image).softmax(1)


def test_channel_order_range_and_size(lesson):
    def definition(image):
        pixels = 255 * as_input(image.resize((50, 20), Image.Resampling.BICUBIC)).flip(1)
        normalised = (pixels - torch.tensor([100, 120, 140]).view(3, 1, 1)) / 60
        return up(Small().eval()(normalised), image, align_corners=True).softmax(1)

    keys = {"channels": "BGR", "pixel_range": 255, "mean": [100, 120, 140], "std": 60}
    lesson.check(
        SMALL | keys | {"size": "50x20", "resample": "bicubic", "align_corners": True}, definition
    )


@pytest.mark.parametrize("average", ["logits", "probabilities"])
def test_flips_and_scales(lesson, average):
    def definition(image):
        network, maps = Small().eval(), []
        for scale in (0.5, 1, 2):
            size = int(image.width * scale), int(image.height * scale)
            seen = as_input(image.resize(size, Image.Resampling.BILINEAR))
            maps += [network(seen), network(seen.flip(3)).flip(3)]
        if average == "logits":
            return (sum(up(logits, image) for logits in maps) / 6).softmax(1)
        return sum(up(logits.softmax(1), image) for logits in maps) / 6

    lesson.check(SMALL | {"scales": [0.5, 1, 2], "flip": True, "average": average}, definition)


def test_tiles_give_the_whole_image_if_they_overlap_by_what_the_network_sees(lesson):
    teacher = factory("Small", stride=1) | {"tile": "24x16"}
    lesson.check(teacher | {"overlap": 0.4}, plain)
    with pytest.raises(AssertionError):
        lesson.check(teacher | {"overlap": 0}, plain)


sides = st.integers(1, 60)


@given(sides, sides, st.integers(4, 70), st.sampled_from([0, 0.25, 0.9]))
def test_each_pixel_is_kept_from_one_tile_that_sees_it(width, height, side, overlap):
    counts = np.zeros((height, width), int)
    for rows, columns in tiles(Size(width, height), Procedure(tile=side, overlap=overlap)):
        seen = counts[rows.seen, columns.seen]
        assert seen.shape == (min(side, height), min(side, width))
        assert np.shares_memory(seen, counts[rows.kept, columns.kept])
        seen[rows.kept_of_seen, columns.kept_of_seen] += 1
    assert (counts == 1).all()


def test_only_very_large_images_are_tiled_unasked():
    assert len(tiles(Size(4096, 4096), Procedure())) == 1
    assert len(tiles(Size(6000, 4000), Procedure())) == 4 * 3


@pytest.mark.parametrize("keys", [{}, {"stride": 64}])
def test_sizes_that_the_stride_does_not_divide(lesson, keys):
    lesson.draw((64, 64), (37, 53), (37, 53), (5, 70))
    lesson.check(factory("u_net") | keys, brightest_channel)


@pytest.mark.parametrize(
    ("ending", "keys"),
    [("softmax", {}), ("channels_last", {}), ("dict", {}), ("pair", {"output": 1})],
)
def test_forms_of_output(lesson, ending, keys):
    lesson.check(factory("ending_in", ending=ending) | keys, plain)


def test_a_network_that_returns_class_ids(lesson):
    lesson.check(
        factory("ending_in", ending="argmax"),
        lambda image: torch.eye(3)[plain(image).argmax(1)].movedim(3, 1),
    )


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (factory("ending_in", ending="pair"), "`output:` must name"),
        (factory("ending_in", ending="nan"), "gives NaN for .*00.png"),
        (factory("ending_in", ending="error"), "fails on .*00.png at 64x48: ZeroDivisionError"),
        (factory("Small", classes=16), "does not fit 3 classes"),
        (factory("short_of_memory", most=0), "Set a smaller `tile:`"),
    ],
)
def test_networks_that_fail(lesson, teacher, message):
    with pytest.raises(SegfuseError, match=message):
        lesson.predict(teacher)


def test_out_of_memory_halves_the_batch(lesson, caplog):
    lesson.draw(*[(20, 30)] * 11, (30, 20))
    lesson.check(factory("short_of_memory", most=2) | {"batch": 8}, brightest_channel)
    assert [m for m in caplog.messages if "batches" in m] == [
        "Going on in batches of 4",
        "Going on in batches of 2",
    ]


@pytest.mark.parametrize(
    ("change", "keys", "factor"),
    [("scale", {}, 9), ("scale", {"precision": "full"}, 1), ("negate", {}, 1)],
)
def test_half_precision_is_used_only_if_it_keeps_the_labels(
    lesson, monkeypatch, change, keys, factor
):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)
    lesson.draw(*[(20, 30)] * 16)
    teacher = factory("in_half_precision", change=change) | keys
    lesson.check(teacher, lambda image: (factor * as_input(image)).softmax(1))


def test_synthias_classes_among_those_of_cityscapes(lesson):
    teacher = factory("Small", classes=16, stride=1) | {"classes": "synthia"}
    labels, softmax = lesson.predict(teacher, classes="cityscapes")[0]
    train_ids = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 15, 17, 18])
    own = Small(16, stride=1).eval()(as_input(lesson.images[0]))[0].argmax(0)
    assert_array_equal(labels, train_ids[own])
    assert labels.max() > 9
    assert not softmax[[9, 14, 16]].any()
