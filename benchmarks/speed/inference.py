"""From image files to stored predictions, against a float32 loop over one image at a time."""

import shutil

import numpy as np
from PIL import Image

from pictures import CLASSES, lay_out, trained
from timing import script, segfuse, workflow

SAME_LABELS = 0.99


def config_for(checkpoint):
    teachers = {"it": {"checkpoint": checkpoint}}
    return {
        "classes": CLASSES,
        "target": {"images": "images"},
        "teachers": teachers,
        "student": None,
    }


def compare(checkpoint, folder, title):
    baseline = script(folder, "plain_torch.py", "infer", checkpoint, "images", "softmax")
    shutil.rmtree(folder / "softmax")
    yield "Workflow", title, workflow(folder, config_for(checkpoint), "labels"), baseline

    baseline = script(folder, "plain_torch.py", "infer", checkpoint, "images", "plain", "labels")
    ours = segfuse(folder, "predict", checkpoint, "images", "-o", "cli")
    yield "`segfuse predict`", title, ours, baseline
    for output in ("cli", "results/labels"):
        pairs = [(path, folder / output / path.name) for path in (folder / "plain").iterdir()]
        assert np.mean([np.equal(*map(Image.open, pair)).mean() for pair in pairs]) > SAME_LABELS


def rows(data, folder):
    lay_out(data, folder / "lessons", 40, (480, 360))
    checkpoint = trained(folder / "lessons", steps=40)  # random weights would give mere noise
    for count, (width, height) in [(150, (480, 360)), (20, (2048, 1024))]:
        lay_out(data, folder / str(width), count, (width, height))
        yield from compare(checkpoint, folder / str(width), f"{count} of {width}x{height}")
