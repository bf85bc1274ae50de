"""Whole runs on folders of predictions."""

import json
import os

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

import definitions
from learning import run_here
from projects import (
    CLASSES,
    NAMES,
    TEACHERS,
    Project,
    read,
    read_scores,
    save,
    snakemake,
    work_done,
)

EXPERTS = dict(zip(CLASSES, TEACHERS, strict=True))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template") / "project").create()
    project.run()
    return project


def cached(project, kind, teacher, name):
    index = json.loads((project.output / "cache.json").read_text())
    return zarr.open(project.output / "cache", mode="r")[kind][
        index["teachers"][teacher]["target"][name]
    ]


def test_outputs(template):
    assert template.policy() == EXPERTS
    for name in NAMES:
        assert_array_equal(template.label(name), read(template / f"truth/{name}.png"))
    scores = read_scores(template.output)
    assert set(scores) == {
        (n, "target", c) for n in [*TEACHERS, "labels"] for c in [*CLASSES, "mean"]
    }
    assert scores["labels", "target", "mean"] == scores["skyer", "target", "sky"] == 100
    assert 25 < scores["skyer", "target", "road"] < 40  # half of it right, and as much wrong: 1/3


def test_the_cache_opens_with_plain_zarr(template):
    assert_array_equal(
        cached(template, "labels", "skyer", "b/x.y"), read(template / "skyer/b/x.y.png")
    )
    assert_array_equal(
        cached(template, "softmax", "skyer", "top"), np.load(template / "skyer/top.npy")
    )
    assert len(list(zarr.open(template.output / "cache", mode="r")["labels"].arrays())) == 15


def test_a_users_config_stands_alone_and_a_dry_run_writes_nothing(project):
    printed = snakemake("--dry-run", "--configfile", project.write(), cwd=project.folder)
    assert "import_predictions" in printed
    assert "will grow by about" in printed
    assert "draw_scenes" not in printed
    assert "train_" not in printed
    assert not project.output.exists()


def test_a_bad_config_stops_snakemake_with_a_plain_message(project):
    assert "Did you mean 'fusion'?" in project.run(fusoin={}, fails=True)


def test_classes_are_mapped_merged_and_dropped(project):
    own = {
        "classes": ["bus", "Sky", "van", "bird"],
        "class_map": {"bus": "car", "van": "car", "bird": None},
    }
    for name in NAMES:
        shape = read(project / f"truth/{name}.png").shape
        save(project / f"other/{name}.png", np.resize([0, 1, 2, 3, 255], shape))
        np.save(
            project / f"other/{name}.npy", np.array([60, 80, 70, 45], np.uint8).reshape(4, 1, 1)
        )
    run_here(project, teachers={"other": {"predictions": "other", **own}}, fusion={})
    assert project.policy() == {"road": None, "sky": "other", "car": "other"}
    assert project.label("top")[0, :5].tolist() == [2, 1, 2, 255, 255]
    assert cached(project, "softmax", "other", "top")[:, 0, 0].tolist() == [0, 80, 130]

    # Road is averaged over `roadie` alone, so its 155 there beats the (50 + 130) / 2 of car.
    teachers = project.config["teachers"] | {"roadie": {"predictions": "roadie"}}
    run_here(project, teachers=teachers, fusion={"method": "mean"})
    assert_array_equal(project.label("top"), read(project / "roadie/top.png"))
    assert not (project.output / "policy.yaml").exists()


def test_odd_names_stay_text(tmp_path):
    project = Project(tmp_path / "mein [Projekt] {job} $(é)}").create()
    name = "=a/b; touch {x} 'é"
    project.run(teachers={name: {"predictions": "skyer"}})
    assert set(project.policy().values()) == {name}
    assert read_scores(project.output)[f"'{name}", "target", "sky"] == 100


def test_moving_and_touching_redo_nothing(finished):
    for folder in ["images", "truth", *TEACHERS]:
        for path in (finished / folder).rglob("*"):
            path.touch()
    assert "Nothing to be done" in finished.run()


def test_renaming_and_reordering_teachers_redo_no_work(finished):
    teachers = {name.upper(): {"predictions": name} for name in reversed(TEACHERS)}
    assert work_done(finished.run(teachers=teachers)) == {}
    assert finished.policy()["sky"] == "SKYER"


def test_a_changed_prediction_is_noticed_whatever_its_time_and_so_is_the_way_back(finished):
    path = finished / "skyer/top.png"
    original, status = path.read_bytes(), path.stat()
    untouched = (finished.output / "labels/a/1.png").stat()

    save(path, np.where(np.arange(40) < 20, read(path), 0))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    printed = finished.run()
    assert work_done(printed) == {"skyer": 1, "fused": 1}
    assert "roadie]" not in printed
    assert_array_equal(
        finished.label("top"), definitions.channel(finished.stack("top"), [0, 1, 2], 3)
    )
    assert (finished.output / "labels/a/1.png").stat().st_mtime_ns == untouched.st_mtime_ns

    path.write_bytes(original)
    assert work_done(finished.run()) == {"fused": 1}
    assert read_scores(finished.output)["labels", "target", "mean"] == 100


def test_images_come_and_go(finished):
    finished.add_image("new", seed=10)
    (finished / "images/a/1.png").unlink()
    (finished / "images/a/2.png").unlink()
    save(finished.output / "labels/a/2.png", [[1]])
    assert work_done(finished.run("labels")) == {**dict.fromkeys(TEACHERS, 1), "fused": 1}
    assert [path.name for path in (finished.output / "labels/a").iterdir()] == ["2.png"]


def test_what_is_deleted_is_made_again(finished):
    (finished.output / "labels/top.png").unlink()
    (finished.output / "cache" / cached(finished, "labels", "carer", "a/1").path / "c.0.0").unlink()
    assert work_done(finished.run("labels")) == {"carer": 1, "fused": 1}


def test_a_damaged_chunk_is_computed_anew(finished):
    chunk = finished.output / "cache" / cached(finished, "labels", "carer", "a/1").path / "c.0.0"
    chunk.write_bytes(chunk.read_bytes()[:-9] + bytes(9))
    assert work_done(finished.run("labels")) == {"carer": 1}


def test_an_edited_policy_stops_the_run_until_it_is_passed_back(finished):
    policy = finished.output / "policy.yaml"
    policy.write_text(edited := policy.read_text().replace("roadie", "carer  # mine"))
    assert "policy.yaml has been edited" in finished.run(fails=True)
    finished.run("labels", fusion={"policy": "out/policy.yaml", "kernel": 3})
    assert policy.read_text() == edited
    assert_array_equal(
        finished.label("top"), definitions.channel(finished.stack("top"), [2, 1, 2], 3)
    )
