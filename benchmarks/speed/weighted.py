"""`weighted` per image, against the prototype in `DATA/tools`. Neither side runs a backbone."""

import runpy
import shutil
import time

import numpy as np
import torch
import transformers
import yaml
from PIL import Image

from segfuse.config.loading import load_config
from segfuse.parallel import parallel_map
from segfuse.pipeline.jobs.fusion import make_fusion
from segfuse.pipeline.run import Run
from timing import median_seconds, workflow

FEATURES, PATCH = 384, 14  # as DINOv2-small has them


def prototype_seconds(data, folder, to_run_class):
    """Per image, between the last two lines that it prints. Its fits and scores are left out."""
    prototype, moments = runpy.run_path(data / "tools/judge_prototype.py")["run"], []

    def head(_, labels, classes, balance):
        return torch.nn.Linear(FEATURES, classes).requires_grad_(False)

    prototype.__globals__.update(
        describe=lambda images, size: (torch.rand(FEATURES, 36, 48) for _ in images),
        fit=head,
        channel=lambda labels, policy: labels[0],
        iou=lambda predicted, truth, classes: torch.ones(classes),
        print=lambda *_, **__: moments.append(time.perf_counter()),
    )
    truths = next((folder / "teachers").iterdir())
    prototype(folder / "images", truths, folder / "teachers", torch.tensor(to_run_class), None)
    return (moments[-1] - moments[-2]) / len(list(truths.rglob("*.png")))


def compare(data, folder, title, config, to_run_class):
    shallow = transformers.ViTConfig(hidden_size=FEATURES, num_hidden_layers=0, patch_size=PATCH)
    transformers.logging.disable_progress_bar()
    transformers.ViTModel(shallow).save_pretrained(folder / "backbone")
    config |= {"fusion": {"method": "weighted"}, "judge": {"backbone": "backbone"}}
    config |= {"target": {"images": "images"}, "student": None}
    workflow(folder, config, "labels")
    run = Run(load_config([folder / "config.json"], {}))
    fusion, frames = make_fusion(run, run.config.fusion, {}), run.frames("target")
    baseline = prototype_seconds(data, folder, to_run_class)
    ours = median_seconds(lambda: list(parallel_map(fusion.labels, frames)), times=3)
    yield "The method", title, ours / len(frames), baseline
    shutil.rmtree(folder / "results/labels")
    yield "Workflow", title, workflow(folder, config, "labels") / len(frames), baseline


def camvid(data, folder):
    folder.mkdir()
    (folder / "camvid").symlink_to(data / "data/camvid")
    for kind in ("images", "teachers"):
        (folder / kind).symlink_to(data / "data/camvid" / kind)
    config = yaml.safe_load((data / "data/camvid.yaml").read_text())
    (folder / "camvid.yaml").write_text(yaml.safe_dump(config))
    run = Run(load_config([folder / "camvid.yaml"], {}))
    targets = run.class_map(next(iter(config["teachers"]))).targets
    return compare(data, folder, "157 of 480x360, 6 teachers", config, targets)


def full_size(data, folder, count=8):
    teachers = sorted(data.glob("data/full-size/*/"))
    (folder / "images").mkdir(parents=True)
    for teacher in teachers:
        (place := folder / "teachers" / teacher.name).mkdir(parents=True)
        maps = next(teacher.glob("*.npz"))
        for index in range(count):
            shutil.copy(maps, place / f"{index}.npz")
            shutil.copy(maps.with_suffix(".png"), place / f"{index}.png")
    labels = np.array(Image.open(maps.with_suffix(".png")))
    for index in range(count):
        Image.fromarray(10 * labels + index).convert("RGB").save(folder / f"images/{index}.jpg")
    config = {
        "classes": 19,
        "teachers": {t.name: {"predictions": f"teachers/{t.name}"} for t in teachers},
    }
    return compare(data, folder, f"{count} of 2048x1024, 4 teachers", config, list(range(19)))


def rows(data, folder):
    yield from camvid(data, folder / "camvid")
    yield from full_size(data, folder / "full-size")
