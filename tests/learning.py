"""Training on a small project's ground truth, in this process."""

from projects import CLASSES, TINY, read_table
from segfuse.data.images import find_frames
from segfuse.data.masks import MaskFolder
from segfuse.networks.segmenter import load_segmenter
from segfuse.storage.outputs import Outputs
from segfuse.training.course import Course
from segfuse.training.loop import train
from segfuse.training.recipe import Recipe


def course(project, output="out", classes=CLASSES, **settings):
    recipe = Recipe(**TINY | {"epochs": None if "steps" in settings else 1} | settings)
    frames, masks = find_frames(project / "images"), MaskFolder(project / "truth", classes)
    return Course("it", Outputs(project / output), recipe, recipe.weights, classes, frames, masks)


def learn(project, **settings):
    train(planned := course(project, **settings))
    return load_segmenter(planned.checkpoint)


def curve(project, column, output="out"):
    rows = read_table(project / output / "curves/it/curves.csv")
    return [float(row[column]) for row in rows if row[column]]
