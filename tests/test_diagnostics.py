"""The tables of disagreement and overlap, and `compare:`."""

from itertools import combinations

import numpy as np
import pytest

import definitions
from projects import CLASSES, NAMES, TEACHERS, Project, read, read_scores, read_table, work_done

OWNERS = [1, 1, 0]  # two of the classes go to a teacher that is bad at them
POLICY = {name: TEACHERS[owner] for name, owner in zip(CLASSES, OWNERS, strict=True)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("diagnostics") / "project").create()
    compare = {"Pixel": None, "best": "oracle", "filled": {"policy": POLICY, "fill": True}}
    project.printed = project.run(fusion={"policy": POLICY, "kernel": 3}, compare=compare)
    return project


def area(maps, label):
    """Over all images."""
    return {(i, *pixel) for i, each in enumerate(maps) for pixel in definitions.area(each, label)}


def test_images_are_listed_by_disagreement(finished):
    rows = read_table(finished.output / "disagreement.csv")
    assert sorted(row["image"] for row in rows) == NAMES
    assert rows == sorted(rows, key=lambda row: -float(row["disagreement"]))
    for row in rows:
        stack = finished.stack(row["image"])
        claims = sum(stack[owner] == label for label, owner in enumerate(OWNERS))
        shares = [[a != b for a, b in combinations(stack, 2)], claims > 1, claims == 0]
        found = [float(row[key]) for key in ("disagreement", "overlap", "unclaimed")]
        assert found == pytest.approx([100 * np.mean(share) for share in shares], abs=1e-4)


def test_each_class_has_the_bounds_of_the_supplement(finished):
    stacks = [finished.stack(name) for name in NAMES]
    truths = [read(finished / f"truth/{name}.png") for name in NAMES]
    majorities = [definitions.pixel(stack) for stack in stacks]
    areas = [area([stack[t] for stack in stacks], c) for c, t in enumerate(OWNERS)]
    contested, scores = definitions.overlap(areas), read_scores(finished.output)

    rows = read_table(finished.output / "diagnostics.csv")
    assert [(row["class"], row["teacher"]) for row in rows] == list(POLICY.items())
    for label, (row, claimed) in enumerate(zip(rows, areas, strict=True)):
        true, voted = area(truths, label), area(majorities, label)
        expected = {
            "overlap": len(claimed & contested) / len(claimed),
            "unclaimed": len(voted.difference(*areas)) / len(voted),
            "teacher_iou": definitions.iou(claimed, true),
            "lower_bound": definitions.iou(claimed - (contested & true), true),
            "iou": scores["labels", "target", row["class"]] / 100,
            "upper_bound": definitions.iou(claimed - (contested - true), true),
        }
        assert {key: float(row[key]) / 100 for key in expected} == pytest.approx(expected, abs=1e-5)


def test_variants_are_scored_from_one_cache(finished):
    assert work_done(finished.printed) == dict.fromkeys([*TEACHERS, "fused"], len(NAMES))
    scores = read_scores(finished.output)
    assert scores["best", "target", "mean"] == 100
    truths = [read(finished / f"truth/{name}.png") for name in NAMES]
    voted = [definitions.pixel(finished.stack(name)) for name in NAMES]
    expected = definitions.iou(area(voted, 1), area(truths, 1))
    assert scores["Pixel", "target", "sky"] == pytest.approx(100 * expected, abs=1e-4)
    assert scores["filled", "target", "road"] != scores["labels", "target", "road"]
