"""The paper's whole experiment, on small trees and for a step or two."""

import shutil
from collections import Counter

import torch
import yaml

from downloads import unpack
from learning import run_in_process
from projects import ROOT, read_scores, read_table
from segfuse.config.loading import load_config
from segfuse.networks.catalogue import MOBILENETV2, NETWORKS
from segfuse.networks.drn import DrnD54
from segfuse.networks.mobilenetv2 import MobileNetV2
from segfuse.pipeline.plan import open_plan

SHORT = {"steps": 1, "batch": 2, "accumulate": 1}
SMALL = SHORT | {"size": "64x32", "source_size": "72x40", "crop": 32}


def write_small_project(folder, name, backbone=DrnD54):
    """The example as it is, and a file to lay over it. Nothing is fetched from the hub."""
    unpack(folder / "data")
    torch.save(backbone().state_dict(), folder / "data/drn_d_54-0e0534ff.pth")
    (folder / "examples").mkdir()
    example = shutil.copy(ROOT / f"examples/{name}-cityscapes.yaml", folder / "examples")
    given = load_config([folder / example], {})
    teacher = SMALL | {"weights": None}
    changes = {
        "teachers": {each: teacher | {"start": SMALL} for each in ("cbst", "mrkld", "rmrnet")}
        | {"dacs": teacher},
        "student": SHORT | {"start": SHORT},
        "probe": SHORT | {"start": SHORT},
        "students": {
            name: ({"weights": None} if student.repository else {})
            | ({"seeds": 2} if student.seeds else {})
            for name, student in given.students.items()
        },
    }
    changes["teachers"]["rmrnet"]["min_certainty"] = 0  # after one step, it is sure of nothing
    (folder / "small.yaml").write_text(yaml.safe_dump(changes))
    return folder / example, folder / "small.yaml"


def test_both_experiments_have_the_same_jobs(tmp_path):
    """So that running one of them will do."""
    gta5, synthia = (
        open_plan(write_small_project(tmp_path / name, name), {}, True)
        for name in ("gta5", "synthia")
    )
    assert (len(gta5.config.classes), len(synthia.config.classes)) == (19, 16)
    assert [job.title for job in gta5.jobs.values()] == [job.title for job in synthia.jobs.values()]


def test_the_experiment_gives_its_tables(tmp_path, monkeypatch):
    name, classes = "synthia", 16
    # Over thirty networks on their real backbones would take several minutes and gigabytes.
    for network, architecture in NETWORKS.items():
        monkeypatch.setitem(NETWORKS, network, architecture._replace(backbone=MOBILENETV2))
    for network in ("adaptsegnet", "rmrnet"):
        monkeypatch.setitem(NETWORKS, network, NETWORKS["twoheads-mobilenetv2"])
    monkeypatch.setattr("segfuse.deploying.timing.MOST_RUNS", 3)
    jobs = run_in_process(*write_small_project(tmp_path, name, MobileNetV2))

    # Four teachers, their two starts, and a start for each of the six networks
    counts = Counter(job.rule for job in jobs)
    assert (counts["train_teacher"], counts["probe"]) == (4 + 2 + 6, 4)
    output = tmp_path / f"runs/{name}-cityscapes"
    scores = read_scores(output)
    for each in ("cbst", "mrkld", "rmrnet", "dacs", "student", "end", "end2", "pixel"):
        assert 0 <= scores[each, "validation", "mean"] <= 100
    assert len(yaml.safe_load((output / "policy.yaml").read_text())) == classes
    table_s3 = read_table(output / "students.csv")
    complete = {row["network"] for row in table_s3 if all(row.values())}
    assert complete == {network for network in NETWORKS if network.startswith("deeplab")}
    table_s4 = Counter(row["name"] for row in read_table(output / "seeds.csv"))
    assert list(table_s4.values()) == [2 * (classes + 1)] * 3
    assert read_table(output / "synthia.csv")[0]["miou_13"]
    shutil.rmtree(output)
