"""The judge in whole runs: what steers it, and what it redoes."""

import shutil

import numpy as np
import pytest
import torch
import transformers
import zarr
from numpy.testing import assert_array_equal

import definitions
from learning import run_here
from projects import NAMES, TEACHERS, Project, read, read_scores, read_table, save, work_done
from segfuse.errors import SegfuseError
from segfuse.judging.backbone import Backbone

WEIGHTED = {"method": "weighted"}


def save_backbone(folder):
    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(folder)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template") / "project").create()
    save_backbone(project / "backbone")
    project.printed = project.run(fusion={}, judge={"backbone": "backbone", "images": 4})
    return project


def test_a_sample_is_enough_to_find_the_experts(template):
    assert work_done(template.printed)["described"] == 4
    assert len(zarr.open(template.output / "cache", mode="r")["features"]) == 4
    assert list(template.policy().values()) == TEACHERS

    rows = read_table(template.output / "candidates.csv")
    assert {row["class"]: row["teacher"] for row in rows[:3]} == template.policy()
    means = {r["candidate"]: float(r["estimated_iou"]) for r in rows if r["class"] == "mean"}
    assert {*TEACHERS, "certainty", "agreement", "search from agreement"} <= means.keys()
    assert list(means.values()) == sorted(means.values(), reverse=True)
    assert means["skyer"] == pytest.approx(
        read_scores(template.output)["skyer", "target", "mean"], abs=5
    )


def test_a_changed_teacher_describes_no_image_and_features_are_not_pruned(finished, segfuse):
    assert "(the judge): features of 4 images" in segfuse("cache", finished.output, "--prune")
    save(finished / "skyer/top.png", np.zeros((32, 40)))
    assert work_done(finished.run("labels")) == {"skyer": 1, "fused": 1}


def test_scrambled_or_missing_ground_truth_changes_no_label(finished):
    def labels(output, **changes):
        fusion = WEIGHTED | {"min_certainty": 0.7}  # which shows the least change in a weight
        run_here(finished, output=output, cache="out/cache", fusion=fusion, **changes)
        return [(finished / f"{output}/labels/{name}.png").read_bytes() for name in NAMES]

    expected = labels("true")
    assert 0 < (read(finished / "true/labels/top.png") == 255).mean() < 1
    for path in (finished / "truth").rglob("*.png"):
        save(path, (read(path) + 1) % 3)
    assert labels("scrambled") == expected
    shutil.rmtree(finished / "truth")
    assert labels("missing", target={"images": "images"}) == expected


def test_calibration_overrules_the_teachers_and_counts_in_no_score(finished):
    """Only labels can tell that a teacher is right when all others swap two classes."""
    for name in NAMES:
        truth = read(finished / f"truth/{name}.png")
        shifted = np.roll(truth, 1, axis=1)
        save(finished / f"right/{name}.png", truth)
        save(finished / f"wrong/{name}.png", np.array([1, 0, 2])[truth])
        save(finished / f"worse/{name}.png", np.array([1, 0, 2])[shifted])
    for folder in ("images", "truth"):
        (finished / f"few-{folder}").mkdir()
        shutil.copy(finished / f"{folder}/top.png", finished / f"few-{folder}/renamed.png")
    shutil.copy(finished / "images/a/1.png", finished / "few-images/without-labels.png")
    teachers = {name: {"predictions": name} for name in ("right", "wrong", "worse")}

    run_here(finished, teachers=teachers)
    assert finished.policy()["sky"] != "right"
    run_here(finished, calibration={"images": "few-images", "labels": "few-truth"})
    assert_array_equal(finished.label("a/1"), read(finished / "truth/a/1.png"))

    counts = sum(
        definitions.confusion(*(read(finished / f"{f}/{name}.png") for f in ("worse", "truth")), 3)
        for name in NAMES
        if name != "top"
    )
    expected = 100 * counts[2, 2] / (counts[2].sum() + counts[:, 2].sum() - counts[2, 2])
    assert read_scores(finished.output)["worse", "target", "car"] == pytest.approx(
        expected, abs=1e-4
    )


def test_a_backbone_must_be_a_whole_vision_transformer(tmp_path):
    config = transformers.ResNetConfig(hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(config).save_pretrained(tmp_path / "resnet")
    with pytest.raises(SegfuseError, match="no vision transformer"):
        Backbone(tmp_path / "resnet", 100)
    save_backbone(tmp_path / "vit")
    shutil.copy(tmp_path / "resnet/model.safetensors", tmp_path / "vit")
    with pytest.raises(SegfuseError, match="it lacks"):
        Backbone(tmp_path / "vit", 100)
