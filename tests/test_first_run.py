"""`segfuse init`, `segfuse check`, and what a run says while it works."""

import itertools
import logging
import os
import pty
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from downloads import unpack
from learning import course, run_here, run_in_process
from projects import CLASSES, NAMES, TEACHERS, TINY, read, save
from segfuse import progress
from segfuse.config.loading import load_config
from segfuse.training.loop import train
from watching import counted, read_screen


@pytest.fixture
def init(segfuse, monkeypatch):
    """What it wrote, which must be a config."""

    def call(folder, *arguments):
        monkeypatch.chdir(folder)
        segfuse("init", *arguments)
        load_config([folder / "segfuse.yaml"], {})
        return yaml.safe_load((folder / "segfuse.yaml").read_text())

    return call


def test_init_finds_the_role_of_each_folder_and_the_config_runs(project, init, segfuse):
    (project / "preds").mkdir()
    (project / "carer").rename(project / "preds/my: #1")
    (project / "skyer").rename(project / "preds/student")
    config = init(project.folder)
    assert config["classes"] == 3
    assert config["target"] == {"images": "images", "labels": "truth"}
    assert config["teachers"] == {
        "my: #1": {"predictions": "preds/my: #1"},
        "student-2": {"predictions": "preds/student"},
        "roadie": {"predictions": "roadie"},
    }
    (project / "quick.yaml").write_text("{student: null, fusion: {policy: oracle}}")
    run_in_process(project / "segfuse.yaml", project / "quick.yaml")
    assert (read(project / "results/labels/top.png") == read(project / "truth/top.png")).all()

    assert "segfuse.yaml exists" in segfuse("init", fails=True)
    (project / "segfuse.yaml").unlink()
    assert init(project.folder) == config  # results are no teachers


def test_init_looks_only_where_it_is_told(project, init):
    config = init(project.folder, "images", "skyer", "--classes", "road,no,a: b")
    assert (config["target"], list(config["teachers"])) == ({"images": "images"}, ["skyer"])
    assert load_config([project / "segfuse.yaml"], {}).classes == ("road", "no", "a: b")


@pytest.mark.parametrize(
    ("layout", "target", "teachers"),
    [
        ({"cbst/masks": "skyer", "dacs/masks": "carer"}, {}, ["cbst", "dacs"]),
        (
            {"masks": "truth", "a/masks": "skyer", "ann_r50": "carer"},
            {"labels": "masks"},
            ["masks", "ann_r50"],
        ),
        ({"train_labels": "truth", "x": "skyer"}, {"labels": "train_labels"}, ["x"]),
        ({"a/test_preds": "skyer", "b/x": "carer"}, {}, ["preds", "x"]),
        ({"a_vis": "images", "x": "skyer"}, {}, ["x"]),
        ({"x/a": "skyer", "y/a": "carer", "z/x": "roadie"}, {}, ["x", "y", "x-2"]),
        (
            {"SegmentationClass": "truth", "SegmentationObject": "truth", "results": "skyer"},
            {"labels": "SegmentationClass"},
            ["results"],
        ),
    ],
)
def test_init_on_layouts_that_mislead(project, init, tmp_path, layout, target, teachers):
    for place, source in (layout | {"images": "images"}).items():
        shutil.copytree(project / source, tmp_path / "valencia" / place)
    (clutter := tmp_path / "valencia/notes").mkdir()
    (clutter / "logo.png").write_text("a pointer, and no image")
    save(tmp_path / "valencia/docs/site/photo.jpg", read(project / "images/top.png"))
    np.save(tmp_path / "valencia/class_weights.npy", np.ones(3))
    (clutter / "latest.pth").symlink_to("gone")
    config = init(tmp_path / "valencia")
    assert config["target"] == {"images": "images"} | target
    assert (list(config["teachers"]), "validation" in config) == (teachers, False)
    assert config["output"] not in layout


@pytest.mark.parametrize(
    "names",
    [
        ("train_images", "train_masks", "val_images", "val_masks"),
        ("train", "trainannot", "val", "valannot"),
        ("Images-Training", "GT-Training", "Images-Validation", "GT-Validation"),
    ],
)
def test_init_knows_splits_within_names(project, init, tmp_path, names):
    for place, source in zip([*names, "net"], ["images", "truth"] * 2 + ["skyer"], strict=True):
        shutil.copytree(project / source, tmp_path / "set" / place)
    config = init(tmp_path / "set")
    assert (*config["target"].values(), *config["validation"].values()) == names
    assert list(config["teachers"]) == ["net"]


def test_init_takes_no_images_for_predictions(project, init, tmp_path):
    for place, source in {"one/left": "images", "one/x": "skyer", "two/left": "images"}.items():
        shutil.copytree(project / source, tmp_path / "set" / place)
    config = init(tmp_path / "set")
    assert config["teachers"] == {"x": {"predictions": "one/x"}}


def test_init_drops_no_folder_in_silence(project, init):
    for place, source in {"gappy": "skyer", "pictured": "carer", "my_masks": "truth"}.items():
        shutil.copytree(project / source, project / "preds" / place)
    for file in project.folder.glob("preds/gappy/a/1.*"):
        file.unlink()
    save(project / "preds/pictured/vis/1.jpg", read(project / "images/top.png"))
    save(project / "preds/strange/other.png", [[1]])
    save(project / "images/a/1_mask.png", [[1]])
    for file in project.folder.glob("roadie/**/*.npy"):
        np.save(file, np.zeros((2, 2), np.uint8))
    config = init(project.folder, "images", "preds", "roadie")
    assert list(config["teachers"]) == ["gappy", "my_masks", "pictured", "roadie"]
    doubts = re.findall(r"# To do: (?:Is )?(\S+/\S+)", (project / "segfuse.yaml").read_text())
    assert doubts == ["images/a/1_mask.png", "preds/my_masks", "preds/strange"]


def test_a_target_may_follow_overrides(project):
    printed = project.run("--config", "output=elsewhere", "labels", "--dry-run")
    assert ("fuse" in printed, "write_report" in printed) == (True, False)


def test_init_knows_cityscapes(tmp_path, init):
    unpack(tmp_path)
    for file in (tmp_path / "cityscapes/leftImg8bit").rglob("*.png"):
        name = file.relative_to(tmp_path / "cityscapes/leftImg8bit")
        save(tmp_path / "preds/dacs" / name, read(file)[..., 0] % 19)
    config = init(tmp_path, "cityscapes", "preds")
    assert config["classes"] == "cityscapes"
    for key, split in {"target": "train", "validation": "val"}.items():
        assert list(config[key].values()) == [
            f"cityscapes/{it}/{split}" for it in ("leftImg8bit", "gtFine")
        ]
    assert config["teachers"] == {
        "dacs": {"predictions": "preds/dacs/train", "validation_predictions": "preds/dacs/val"}
    }


def test_init_takes_networks_and_says_what_it_cannot_know(project, init):
    train(trained := course(project))
    (project / "earlier").mkdir()
    shutil.copy(trained.checkpoint, project / "earlier")
    (project / "bare.pth").write_bytes(b"weights")
    config = init(project.folder, "images", "earlier", "bare.pth", "truth/a")
    assert config["classes"] == list(CLASSES)
    assert config["teachers"] == {"earlier": {"checkpoint": "earlier"}}
    doubts = re.findall(r"# To do: (\S+)", (project / "segfuse.yaml").read_text())
    assert doubts == ["bare.pth", "truth/a"]


def test_init_in_an_empty_folder_writes_a_form(tmp_path, segfuse):
    assert "there is no" in segfuse(
        "init", tmp_path / "typo", "-o", tmp_path / "a.yaml", fails=True
    )
    assert "Add your teachers" in segfuse("init", tmp_path, "-o", tmp_path / "a.yaml")
    assert yaml.safe_load((tmp_path / "a.yaml").read_text())["target"] == {"images": "images"}


def test_check_tries_each_teacher_and_writes_nothing(project, witness, segfuse):
    for name in NAMES:
        save(project / f"blind/{name}.png", 0 * read(project / f"truth/{name}.png"))
    folders = {"truth": "truth", "twin": "truth", "blind": "blind"}
    teachers = {name: {"predictions": folder} for name, folder in folders.items()}
    printed = segfuse("check", project.write(teachers=teachers))
    assert "blind sees road 100% (" in printed
    assert "The teacher 'blind' is far from the rest" in printed
    assert not project.output.exists()

    broken = counted(project) | {"classes": [*CLASSES, "bus"], "class_map": {"bus": "car"}}
    error = segfuse("check", project.write(teachers={"net": broken}), fails=True)
    assert error.startswith("Error: teachers.net: the network's output has")


def test_check_scales_one_images_time_to_the_run(project, witness, segfuse, monkeypatch):
    def estimate(seconds):
        ticks = itertools.count(step=seconds)
        monkeypatch.setattr("time.perf_counter", lambda: next(ticks))
        return re.search(r"Predicting: 0:(\d+):", segfuse("check", project.file))[1]

    for number, name in enumerate(NAMES):
        save(project / f"same/{name}.png", read(project / "images/top.png") + number)
    project.write(target={"images": "same"}, teachers={"net": counted(project)}, fusion={})
    assert (estimate(60), estimate(120)) == ("05", "10")


def test_check_counts_a_training_that_only_follows_another_job(project, segfuse):
    run_here(project, student=TINY)
    shutil.rmtree(project.output / "student")
    assert "Training:" not in segfuse("check", project.file)  # it is only copied anew
    save(project.output / "labels/top.png", 0 * project.label("top"))
    assert "Training:" in segfuse("check", project.file)


def test_progress_without_a_terminal_is_plain_lines(monkeypatch, caplog):
    ticks = itertools.count(step=4)
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(ticks))
    with caplog.at_level(logging.INFO):
        assert list(progress.with_progress(TEACHERS, 100, "images")) == TEACHERS
    assert caplog.messages == ["3 of 100 images, 0.25 images/s, 0:06:28 left"]


def test_progress_in_a_terminal_is_a_bar():
    script = (
        "import time; from segfuse.progress import with_progress\n"
        "list(with_progress(map(time.sleep, [0.4]), 2, 'images'))"
    )
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "OMP_NUM_THREADS": "999"}
    subprocess.run([sys.executable, "-c", script], stdout=terminal, env=environment, check=True)
    os.close(terminal)
    assert re.search(r"━.* 1 of 2 images, [\d.]+ images/s", read_screen(screen))


def test_help_loads_no_heavy_library():
    script = "import sys, segfuse.cli.app; print({'numpy', 'pydantic', 'rich'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
