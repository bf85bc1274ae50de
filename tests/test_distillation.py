"""Whole runs that train networks."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from learning import run_here
from projects import NAMES, TEACHERS, TINY, Project, read, read_scores, save, snakemake, work_done


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template") / "project").create()
    teachers = {
        "roadie": {"predictions": "roadie", "validation_predictions": "roadie/a"},
        "skyer": {"predictions": "skyer"},
    }
    validation = {"images": "images/a", "labels": "truth/a"}
    project.printed = project.run(
        "--cores=1",  # as many threads as `run_here`, or the weights would differ
        teachers=teachers,
        validation=validation,
        fusion={"policy": "certainty"},
        probe=TINY,
        student=TINY,
    )
    return project


def test_each_teacher_is_probed_and_each_split_scored(template):
    assert {"probe roadie", "probe skyer", "train_student student"} <= work_done(
        template.printed
    ).keys()
    assert {key[:2] for key in read_scores(template.output)} == {
        *((name, "target") for name in ["roadie", "skyer", "labels", "student"]),
        *((name, "validation") for name in ["roadie", "student"]),
    }


def test_ground_truth_steers_nothing(template, project):
    project.config = template.config | {"target": {"images": "images"}, "validation": None}
    shutil.rmtree(project / "truth")
    run_here(project, teachers={name: {"predictions": name} for name in TEACHERS[:2]})
    for name in ["policy.yaml", "student/model.safetensors", *(f"labels/{n}.png" for n in NAMES)]:
        assert (project.output / name).read_bytes() == (template.output / name).read_bytes()
    assert not (project.output / "scores.csv").exists()


def test_a_corrected_label_is_kept_and_teaches_the_student(finished):
    save(finished.output / "labels/top.png", np.full((32, 40), 2))
    printed = finished.run("student")
    assert work_done(printed) == {"train_student student": 1}
    assert "Kept your edits to top" in printed
    assert (finished.label("top") == 2).all()


def test_a_student_serves_as_a_teacher(template, project):
    teachers = {
        "old": {"checkpoint": str(template.output / "student"), "class_map": {"car": "road"}}
    }
    run_here(project, teachers=teachers, fusion={})
    then, now = read_scores(template.output), read_scores(project.output)
    assert now["old", "target", "sky"] == then["student", "target", "sky"]
    assert now["old", "target", "car"] == 0


def test_the_fuse_command_judges_as_the_workflow_does(segfuse, project):
    run_here(project, teachers={name: {"predictions": name} for name in TEACHERS[:2]}, fusion={})
    folders = [project / name for name in TEACHERS[:2]]
    command = ["fuse", *folders, "-o", project / "direct", "--images", project / "images"]
    segfuse(*command, "--classes", "road,sky,car")
    assert (project / "direct/policy.yaml").read_text() == (project / "out/policy.yaml").read_text()
    assert_array_equal(read(project / "direct/top.png"), project.label("top"))


def test_the_built_in_example(tmp_path):
    """With fewer images and slimmer networks, to save time."""
    slim = "{network: twoheads-mobilenetv2, epochs: 3}"
    changes = [f"teachers={{coarse: {{epochs: 1}}, near: {slim}, balanced: {slim}}}"]
    changes += ["output=results", "validation={scenes: 20}"]
    changes += ["target={scenes: 30}", "student={network: twoheads-mobilenetv2, epochs: 10}"]
    printed = snakemake("--cores=1", "--config", *changes, cwd=tmp_path)
    scores = read_scores(tmp_path / "results")
    teachers = [scores[name, "target", "mean"] for name in ("coarse", "near", "balanced")]
    # Training differs a little from machine to machine, so these leave room.
    assert scores["labels", "target", "mean"] > max(np.mean(teachers), max(teachers) - 5)
    assert scores["student", "validation", "mean"] > scores["labels", "target", "mean"] - 5 > 55
    ending = printed[printed.rindex("mIoU") :]
    assert f"{scores['student', 'validation', 'mean']:.1f}" in ending
    assert str(tmp_path / "results/labels") in ending
