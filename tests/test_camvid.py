"""The workflow on real data: six Cityscapes networks on 157 frames of CamVid."""

import pytest

from projects import read_scores, snakemake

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
    overrides = ["output=out", "student=null", f"fusion={fusion}"]
    snakemake("--configfile", test_data / "data/camvid.yaml", "--config", *overrides, cwd=folder)
    scores = read_scores(folder / "out")
    assert {name: round(scores[name, "target", "mean"], 1) for name in TEACHERS} == TEACHERS
    assert scores["labels", "target", "mean"] == pytest.approx(miou, abs=tolerance)
