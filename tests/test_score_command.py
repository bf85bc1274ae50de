import json

import numpy as np
import pytest

from projects import save


@pytest.fixture
def score(segfuse, tmp_path):
    def call(classes, *flags, **options):
        folders = tmp_path / "pred", tmp_path / "truth"
        return segfuse("score", *folders, "--classes", classes, *flags, **options)

    return call


def test_the_official_rules_on_paper(score, tmp_path):
    save(tmp_path / "truth/a.png", [[0, 0, 1, 255]])
    save(tmp_path / "pred/a.png", [[0, 255, 0, 3]])
    save(tmp_path / "truth/deep/b.png", [[1, 1, 1, 1, 0]])
    save(tmp_path / "pred/deep/b.PNG", [[1, 1, 1, 2, 0]])
    # Class 0: 2 hits, 1 miss (unlabelled), 1 false alarm. Class 1: 3 hits, 2 misses, over both
    # images together. Class 2: a false alarm. Class 3: only where the truth is ignored.
    assert json.loads(score(4, "--json")) == {
        "miou": pytest.approx(110 / 3),
        "iou": {"0": 50, "1": 60, "2": 0, "3": None},
    }
    table = [line.split() for line in score("a,[red]b,c,d").splitlines()]
    assert ["[red]b", "60.0"] in table
    assert ["mIoU", "36.7"] in table


def test_cityscapes_ground_truth_as_it_unpacks(score, tmp_path):
    stem = "aachen/aachen_000000_000019"
    save(tmp_path / f"truth/{stem}_gtFine_labelIds.png", [[7, 7, 26, 0, 9, 33]])
    save(tmp_path / f"truth/{stem}_gtFine_color.png", np.zeros((1, 6, 3)))
    save(tmp_path / f"truth/{stem}_gtFine_instanceIds.png", [[7, 7, 200, 0, 9, 201]])
    save(tmp_path / f"pred/{stem}_leftImg8bit.png", [[0, 13, 13, 5, 5, 18]])
    iou = json.loads(score("cityscapes", "--json"))["iou"]
    assert {k: v for k, v in iou.items() if v is not None} == {
        "road": 50,
        "car": 50,
        "bicycle": 100,
    }
    assert "Use the classes 'cityscapes'" in score(19, fails=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.png", [[0, 1]], "pred lacks a.png"),
        ("a.png", [[0], [1]], "a.png is 1x2, but"),
        ("a.png", [[0, 7]], "a.png holds the ids 7"),
        ("a.png", np.ones((1, 2, 3)), "a.png: has its grey values in three channels"),
        ("a.png", [[(1, 2, 3), (0, 0, 0)]], "a.png: is in colours, and #010203 is no class's"),
    ],
)
def test_bad_predictions_are_named(score, tmp_path, name, content, message):
    save(tmp_path / "truth/a.png", [[0, 1]])
    save(tmp_path / "pred" / name, content)
    assert message in score(2, fails=True)
