"""Each kind of change, and how many images then go through a network or through fusion."""

import os
import shutil

import numpy as np
import pytest
import torch

from learning import run_here, run_in_process
from nets import Small
from projects import TINY, read, save
from segfuse.errors import SegfuseError
from segfuse.labelling import writing
from segfuse.pipeline.__main__ import run_job
from segfuse.pipeline.plan import open_plan
from segfuse.training import loop
from watching import counted, label_files

BOTH = {"probe of one", "probe of two"}


@pytest.fixture
def rerun(project, witness, monkeypatch):
    """Runs the project, and tells the images by network (1, 2, 3) or fusion, and what trained."""
    fused, trained = [], set()
    encode, train = writing.encode_mask, loop.train
    monkeypatch.setattr(writing, "encode_mask", lambda *given: fused.append(1) or encode(*given))
    monkeypatch.setattr(loop, "train", lambda course: trained.add(course.name) or train(course))
    monkeypatch.setattr("segfuse.deploying.timing.MOST_RUNS", 3)

    def run(**changes):
        fused.clear()
        trained.clear()
        run_here(project, **changes)
        return witness.take_counts() | ({"fused": len(fused)} if fused else {}), set(trained)

    torch.save(Small(seed=1).state_dict(), project / "one.pth")
    teachers = {"one": counted(project, seed=1) | {"weights": "one.pth"}}
    teachers["two"] = counted(project, seed=2)
    fusion = {"policy": {"road": "one", "sky": "two", "car": "two"}, "kernel": 3}
    short = TINY | {"epochs": None, "steps": 1}
    first = run(teachers=teachers, fusion=fusion, student=short, probe=short, compare=["certainty"])
    assert first == ({1: 5, 2: 5, "fused": 5}, BOTH | {"student"})
    return run


@pytest.fixture
def check(project, witness, segfuse):
    def printed():
        text = segfuse("check", project.write())
        assert set(witness.take_counts().values()) <= {2}  # a trial, of one image twice
        return text

    return printed


def stamps(project):
    return {path: path.stat().st_mtime_ns for path in (project.output / "labels").rglob("*.png")}


def test_what_leaves_the_content_alone_redoes_nothing(project, rerun, monkeypatch, tmp_path):
    nothing, before = ({}, set()), stamps(project)
    assert run_in_process(project.file) == []
    for path in [project / "one.pth", project / "nets.py", *(project / "images").rglob("*")]:
        path.touch()
    assert run_in_process(project.file) == []

    monkeypatch.setattr("segfuse.pipeline.graph.__version__", "a later one")
    assert rerun() == nothing
    moved = shutil.move(project / "images", tmp_path / "another disk")
    assert rerun(target={"images": str(moved), "labels": "truth"}) == nothing
    one, two = project.config["teachers"].values()
    fusion = {"policy": {"road": "z", "sky": "a", "car": "a"}, "kernel": 3}
    assert rerun(teachers={"a": two, "z": one}, fusion=fusion) == nothing
    assert rerun(cluster={"images_per_job": 2, "account": "mine"}) == nothing
    assert stamps(project) == before
    project.__init__(shutil.move(project.folder, tmp_path / "elsewhere"))
    assert run_in_process(project.file) == []


def test_one_teachers_weights_and_the_way_back(project, rerun, check):
    file = project / "one.pth"
    original = file.read_bytes()
    assert "A run would redo nothing." in check()
    torch.save(Small(seed=7).state_dict(), file)
    os.utime(file, (0, 0))

    printed = check()
    assert "run_network one: a change in its weights or settings (5 of 5 images" in printed
    assert "probe one: it follows run_network one" in printed
    assert "two:" not in printed
    assert rerun() == ({1: 5, "fused": 5}, {"probe of one", "student"})
    file.write_bytes(original)
    assert rerun() == ({"fused": 5}, set())


def test_a_setting_that_changes_no_label_rewrites_none_and_trains_no_student(project, rerun):
    before = stamps(project)
    project.config["teachers"]["two"]["overlap"] = 0.5  # it has no tiles
    assert rerun() == ({2: 5, "fused": 5}, {"probe of two"})
    assert stamps(project) == before


def test_a_teacher_comes_and_goes(project, rerun, check):
    project.config["teachers"]["three"] = counted(project, seed=3)
    assert "run_network three: it is new" in check()
    assert rerun() == ({3: 5}, {"probe of three"})  # the policy gives it no class
    del project.config["teachers"]["three"]
    assert rerun() == ({}, set())


def test_ten_images_come_change_and_go_but_more_need_confirming(project, rerun):
    project.config |= {"probe": None, "compare": [], "student": None}
    for number in range(10):
        project.add_image(f"new/{number}", 100 + number)
    assert rerun()[0] == {1: 10, 2: 10, "fused": 10}
    for number in range(10):
        project.add_image(f"new/{number}", 200 + number)
    assert rerun()[0] == {1: 10, 2: 10, "fused": 10}
    shutil.move(project / "images/new", project / "aside")
    assert rerun()[0] == {}
    assert len(stamps(project)) == 5

    shutil.move(project / "aside", project / "images/new")
    assert rerun()[0] == {"fused": 10}
    shutil.rmtree(project / "images/new")
    (project / "images/top.png").unlink()
    for confirmed in (None, 12):
        with pytest.raises(SegfuseError, match=r"11 of 15 images have .*removed_images: 11"):
            rerun(removed_images=confirmed)
    assert len(stamps(project)) == 15
    rerun(removed_images=11)
    assert len(stamps(project)) == 4


def test_settings_further_down(project, rerun, check):
    project.config["fusion"]["kernel"] = 9
    assert "fuse: a change in its settings" in check()
    before, found = label_files(project), rerun()
    assert found == ({"fused": 5}, set() if label_files(project) == before else {"student"})
    project.config["fusion"]["policy"] = "one"
    assert rerun() == ({"fused": 5}, {"student"})
    project.config["student"] = project.config["student"] | {"seed": 1}
    assert rerun() == ({}, {"student"})


def test_what_is_deleted_or_cut_short(project, rerun, check):
    shutil.rmtree(min((project.output / "cache/softmax").glob("*/")))
    (project.output / "labels/top.png").unlink()
    assert "have been deleted or changed (1 of 5 images" in check()
    counts, trained = rerun()
    assert (sorted(counts.values()), counts["fused"], trained) == ([1, 1], 1, set())

    student = project.output / "student/model.safetensors"
    whole = student.read_bytes()
    student.unlink()
    (kept,) = project.output.glob(".segfuse/training/*/model.safetensors")
    kept.write_bytes(whole[:-1000])
    assert rerun() == ({}, {"student"})
    assert len(student.read_bytes()) == len(whole)


def test_images_that_vanish_during_a_run_cost_no_labels(project):
    run_here(project)
    plan = open_plan([project.write(fusion={"method": "pixel"})], {}, True)
    plan.start()
    shutil.rmtree(project / "images/a")
    with pytest.raises(SegfuseError, match="not those that this run began with"):
        run_job(plan.receipt(plan.targets["labels"][-1]))
    assert len(stamps(project)) == 5


def test_a_correction_is_not_read_under_another_order_of_classes(project, segfuse):
    for softmax in project.folder.rglob("*.npy"):
        softmax.unlink()
    run_here(project)
    save(project.output / "labels/top.png", corrected := np.flip(project.label("top")))
    run_here(project, classes=["street", "sky", "car", "tram"])  # all ids keep their meaning
    error = segfuse("check", project.write(classes=["street", "car", "sky"]), fails=True)
    assert "labels/top.png while the classes sky, car had other ids" in error
    assert np.array_equal(project.label("top"), corrected)

    (project.output / "labels/top.png").unlink()
    run_here(project)
    save(project.output / "labels/top.png", corrected)
    run_here(project)
    assert np.array_equal(project.label("top"), corrected)


def test_faulty_corrections_are_listed_before_any_job(project, segfuse):
    run_here(project)
    save(project.output / "labels/top.png", [[0]])
    save(project.output / "labels/a/1.png", project.label("a/1") * 0 + 9)
    for _ in range(2):
        error = segfuse("check", project.file, fails=True)
        assert ("a/1.png holds the ids 9" in error, "top.png is 1x1" in error) == (True, True)


def test_a_corrected_label_trains_the_student_alone(project, rerun):
    file = project.output / "labels/top.png"
    save(file, np.flip(read(file)))
    assert rerun() == ({}, {"student"})
