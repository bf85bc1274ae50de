"""What the judge finds out about teachers whose faults are known, through `segfuse fuse`."""

import json
import shutil

import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal

from projects import read, save
from segfuse.data.scenes import CLASSES, draw_scene

IMAGES = 12
TEACHERS = ["a", "b", "c"]
CAR = CLASSES.index("car")


def blotted(truth, weak, random, share=0.4):
    """Of each weak class, that share of squares goes to another weak class."""
    squares = np.ix_(*(np.arange(side) // 8 for side in truth.shape))
    is_hit = (random.random(truth.shape) < share)[squares] & np.isin(truth, weak)
    return np.where(is_hit, random.choice(weak, truth.shape)[squares], truth)


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Each teacher is right about every third class. `poor` is right about none."""
    folder, random = tmp_path_factory.mktemp("street"), np.random.default_rng(0)
    labels = np.arange(len(CLASSES))
    for index in range(IMAGES):
        image, truth = draw_scene("", index)
        save(folder / f"images/{index}.png", image)
        save(folder / f"truth/{index}.png", truth)
        for good, name in enumerate(TEACHERS):
            save(folder / f"{name}/{index}.png", blotted(truth, labels[labels % 3 != good], random))
        poor = np.where(np.isin(truth, [0, 3]), 1, blotted(truth, labels, random))
        for copy in range(6):
            specks = random.integers(len(CLASSES), size=truth.shape)
            near = np.where(random.random(truth.shape) < 0.01, specks, poor)
            save(folder / f"poor{copy}/{index}.png", near)
            noisy = np.where(random.random(truth.shape) < 0.4, specks, poor)
            save(folder / f"noisy{copy}/{index}.png", noisy)
        for blind in range(3):  # they take every car for road, and get a few other things wrong
            unseen = np.where(truth == CAR, 0, truth)
            save(folder / f"blind{blind}/{index}.png", blotted(unseen, [1 + blind, 0], random, 0.1))
    return folder


@pytest.fixture
def miou(segfuse, street):
    def call(teachers, *flags, images=True):
        flags += ("--images", street / "images") if images else ()
        folders, classes = [street / name for name in teachers], ("--classes", "scenes")
        segfuse("fuse", *folders, "-o", street / "out", *classes, *flags)
        scores = segfuse("score", street / "out", street / "truth", *classes, "--json")
        return json.loads(scores)["miou"]

    return call


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("policy", ["auto", "agreement"])
def test_each_class_goes_to_its_expert(miou, street, policy, images):
    assert miou(TEACHERS, "--policy", policy, images=images) == 100
    chosen = yaml.safe_load((street / "out/policy.yaml").read_text())
    assert list(chosen.values()) == [TEACHERS[label % 3] for label in range(len(CLASSES))]
    assert (street / "out/candidates.csv").exists() == (policy == "auto")


def test_linear_probes_are_surest_of_clean_labels(miou):
    assert miou(TEACHERS, "--policy", "certainty") > miou(TEACHERS, "--policy", "a") + 10


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("method", ["channel", "weighted"])
@pytest.mark.parametrize("kind", ["poor", "noisy"])
def test_a_crowd_of_near_copies_has_one_vote(miou, method, images, kind):
    crowd = [*TEACHERS, *(f"{kind}{copy}" for copy in range(6))]
    alone = miou(crowd[:4], "--method", method, images=images)
    assert miou(crowd, "--method", method, images=images) > alone - 1 > 90
    assert miou(crowd, "--method", "pixel") < 80


def test_a_class_that_only_one_teacher_sees_is_not_outvoted(miou, street):
    miou(["blind0", "blind1", "blind2", "truth"])
    assert yaml.safe_load((street / "out/policy.yaml").read_text())["car"] == "truth"
    is_car = read(street / "truth/0.png") == CAR
    assert (read(street / "out/0.png")[is_car] == CAR).mean() > 0.8


def test_names_and_order_change_no_label(miou, street):
    flags = "--method", "weighted", "--min-certainty", 0.95
    miou(TEACHERS, *flags)
    expected = read(street / "out/0.png")
    (street / "out/0.png").unlink()
    shutil.copytree(street / "a", street / "z")
    miou(["c", "b", "z"], *flags)
    assert_array_equal(read(street / "out/0.png"), expected)
