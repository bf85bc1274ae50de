"""Running one teacher as its job does, and what its answer should be."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

from projects import ROOT
from segfuse.pipeline.jobs import JOBS
from segfuse.pipeline.plan import open_plan, read_plan
from segfuse.pipeline.run import Run

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Lesson:
    """A project of noisy images, with the file `nets.py` beside its config."""

    def __init__(self, project):
        self.project, self.folder = project, project.folder
        project.config |= {"target": {"images": "images"}, "fusion": {}}
        self.draw((48, 64), (48, 64), (37, 53))
        shutil.copy(ROOT / "tests/nets.py", self.folder)

    def draw(self, *shapes):
        shutil.rmtree(self.folder / "images", ignore_errors=True)
        (self.folder / "images").mkdir(parents=True)
        self.images = []
        for index, (height, width) in enumerate(shapes):
            noise = np.random.default_rng(index).integers(256, size=(9, 11, 3), dtype=np.uint8)
            self.images.append(Image.fromarray(noise).resize((width, height)))
            self.images[-1].save(self.folder / f"images/{index:02}.png")

    def plan(self, teacher, **config):
        return open_plan([self.project.write(teachers={"it": teacher}, **config)], {}, True)

    def key(self, teacher):
        run = Run(self.plan(teacher).config)
        return run.teacher("it", "target").key(run.frames("target")[0])

    def predict(self, teacher, **config):
        """A label map and a softmax map per image, from the cache."""
        plan = self.plan(teacher, **config)
        plan.start()
        run = Run(read_plan(plan.file).config)
        JOBS["run_network"](run, "it")
        cached = run.predictions("it", "target")
        return [
            [array.read(pytest.fail) for array in cached.arrays(f)] for f in run.frames("target")
        ]

    def check(self, teacher, definition, **config):
        """`definition` gives the probabilities (1, C, H, W) of a Pillow image."""
        for image, (labels, softmax) in zip(
            self.images, self.predict(teacher, **config), strict=True
        ):
            with torch.no_grad():
                expected = definition(image)[0]
            assert np.abs(softmax - 255 * expected.numpy()).max() < 0.6
            chosen = expected.gather(0, torch.tensor(labels).long()[None])[0]
            assert (expected.amax(0) - chosen).max() < 1e-4  # the argmax, but for near ties
            assert len(np.unique(labels)) > 1


def as_input(image, mean=(0, 0, 0), std=(1, 1, 1)):
    pixels = (np.asarray(image) / 255 - mean) / std
    return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]


def up(maps, image, align_corners=False):
    size = image.height, image.width
    return functional.interpolate(maps, size, mode="bilinear", align_corners=align_corners)
