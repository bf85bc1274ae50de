"""The workflow on real data: six Cityscapes networks on 157 frames of CamVid."""

import json

import pytest
import yaml

from learning import run_in_process
from projects import command, read_scores, snakemake

TEACHERS = {
    "espnetv2": 56.4,
    "dicenet": 47.8,
    "cgnet": 47.8,
    "mininet": 42.8,
    "espnetv2_small": 42.6,
    "espnet": 35.3,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("camvid")


@pytest.mark.parametrize(
    ("fusion", "miou", "tolerance"),
    [
        ("{method: pixel}", 51.7, 0.1),
        ("{policy: oracle}", 58.6, 0.1),
        ("{method: mean}", 52.8, 0.3),
    ],
)
def test_scores_match_an_independent_implementation(test_data, folder, fusion, miou, tolerance):
    (folder / "changes.yaml").write_text(f"{{output: out, student: null, fusion: {fusion}}}")
    run_in_process(test_data / "data/camvid.yaml", folder / "changes.yaml")
    scores = read_scores(folder / "out")
    assert {name: round(scores[name, "target", "mean"], 1) for name in TEACHERS} == TEACHERS
    assert scores["labels", "target", "mean"] == pytest.approx(miou, abs=tolerance)


@pytest.mark.parametrize(("method", "least"), [("channel", 56.4 + 2), ("weighted", 58.6 + 3)])
def test_without_ground_truth_the_labels_beat_the_best_teacher(test_data, folder, method, least):
    config = test_data / "data/camvid.yaml"
    blind = json.dumps({"images": str(test_data / "data/camvid/images"), "labels": None})
    overrides = ["output=out", "student=null", f"fusion={{method: {method}}}", f"target={blind}"]
    snakemake("--configfile", config, "--config", *overrides, cwd=folder)
    assert not (folder / "out/scores.csv").exists()
    classes = ",".join(yaml.safe_load(config.read_text())["classes"])
    truth = test_data / "data/camvid/labels"
    arguments = ["score", "out/labels", truth, "--classes", classes, "--json"]
    assert json.loads(command("segfuse", *arguments, cwd=folder))["miou"] >= least
