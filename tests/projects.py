"""A small project on disk, and ways to run it as a user would."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

CLASSES = ("road", "sky", "car")
COLOURS = np.array([(90, 90, 90), (120, 180, 250), (220, 30, 30)], np.uint8)
NAMES = ["a/1", "a/2", "b/1", "b/x.y", "top"]
TEACHERS = ["roadie", "skyer", "carer"]  # each is right about one class, and mixes up the others
TINY = {"network": "deeplabv2-mobilenetv2", "weights": None, "epochs": 1, "batch": 2}


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(array, np.uint8)).save(path)


def read(path):
    with Image.open(path) as image:
        return np.array(image)


def command(*arguments, cwd, fails=False):
    result = subprocess.run(
        [BIN / arguments[0], *map(str, arguments[1:])],
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert bool(result.returncode) == fails, result.stdout
    assert "Traceback" not in result.stdout, result.stdout
    return result.stdout


def snakemake(*arguments, cwd, fails=False):
    snakefile = ROOT / "Snakefile"
    return command("snakemake", "-s", snakefile, "--cores", "all", *arguments, cwd=cwd, fails=fails)


def read_table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def read_scores(output):
    rows = read_table(output / "scores.csv")
    return {(row["name"], row["split"], row["class"]): float(row["iou"] or "nan") for row in rows}


def work_done(printed):
    """How many images each teacher predicted, how many were fused, and what was trained."""
    work = {}
    for name, count in re.findall(r"\[\w+ (.+)\] ([1-9]\d*) images predicted", printed):
        work[name] = work.get(name, 0) + int(count)
    if fused := re.search(r"([1-9]\d*) images fused", printed):
        work["fused"] = int(fused[1])
    if described := re.search(r"([1-9]\d*) images described", printed):
        work["described"] = int(described[1])
    return work | dict.fromkeys(re.findall(r"\[(.+)\] Training ", printed), 1)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "my.yaml"
        self.output = folder / "out"
        self.config = {
            "output": "out",
            "classes": CLASSES,
            "target": {"images": "images", "labels": "truth"},
            "teachers": {name: {"predictions": name} for name in TEACHERS},
            "fusion": {"policy": "oracle", "kernel": 3},
            "student": None,
        }

    def __truediv__(self, path):
        return self.folder / path

    def create(self):
        for seed, name in enumerate(NAMES):
            self.add_image(name, seed)
        return self

    def add_image(self, name, seed):
        random = np.random.default_rng(seed)
        truth = random.integers(3, size=(4, 5 + seed % 2)).repeat(8, 0).repeat(8, 1)
        save(self / f"images/{name}.png", COLOURS[truth])
        save(self / f"truth/{name}.png", truth)
        for good, teacher in enumerate(TEACHERS):
            muddle = (good + random.integers(1, 3, truth.shape)) % 3
            labels = np.where(truth == good, good, muddle)
            save(self / f"{teacher}/{name}.png", labels)
            softmax = np.where(np.arange(3)[:, None, None] == labels, 155 + 2 * good, 50 - good)
            np.save(self / f"{teacher}/{name}.npy", softmax.astype(np.uint8))

    def write(self, **changes):
        self.config |= changes
        self.file.write_text(yaml.safe_dump(self.config, sort_keys=False))
        return self.file

    def run(self, *arguments, fails=False, **changes):
        """From another folder than the config's, which relative paths must not depend on."""
        config = self.write(**changes)
        return command("segfuse", "run", config, *arguments, cwd=self.folder.parent, fails=fails)

    def stack(self, name):
        return np.stack([read(self / f"{teacher}/{name}.png") for teacher in TEACHERS])

    def label(self, name):
        return read(self.output / f"labels/{name}.png")

    def policy(self):
        return yaml.safe_load((self.output / "policy.yaml").read_text())
