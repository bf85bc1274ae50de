"""Channel-wise fusion from files to files, against a script that does it with OpenCV."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from timing import script, segfuse, workflow

CLASSES = 19


def lay_out(source, folder, count):
    """The frames are repeated, each time shifted, so that no two are alike."""
    maps = [np.array(Image.open(path)) for path in sorted(source.glob("*.png"))]

    def save(index):
        shifted = np.roll(maps[index % len(maps)], index // len(maps), axis=1)
        Image.fromarray(shifted).save(folder / f"{index}.png")

    folder.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(save, range(count)))


def compare(sources, folder, count):
    teachers = [source.name for source in sources]
    for source in sources:
        lay_out(source, folder / source.name, count)
    policy = {str(label): teachers[label % len(teachers)] for label in range(CLASSES)}
    (folder / "policy.json").write_text(json.dumps(policy))
    config = {
        "classes": CLASSES,
        "target": {"images": teachers[0]},  # fusion reads only the size of an image
        "teachers": {teacher: {"predictions": teacher} for teacher in teachers},
        "student": None,
    }
    first, second = (
        config | {"fusion": {"policy": each}} for each in (policy | {"0": teachers[1]}, policy)
    )
    options = "-o", "cli", "--classes", CLASSES, "--policy", "policy.json"
    baseline = script(folder, "opencv_fusion.py", "opencv", *teachers)
    for title, ours in {
        "`segfuse fuse`": segfuse(folder, "fuse", *teachers, *options),
        "Workflow, from nothing to the report": workflow(folder, first),
        "Workflow, from the cache to the report": workflow(folder, second),
    }.items():
        yield title, f"{count:,} frames", ours, baseline
    shutil.rmtree(folder / "results/labels")
    for title in ("Workflow, from the cache to the labels", "Workflow, nothing to do"):
        yield title, f"{count:,} frames", workflow(folder, second, "labels"), baseline

    for name in (f"{index}.png" for index in range(0, count, 7)):
        for output in ("cli", "results/labels"):
            found, expected = (Image.open(folder / each / name) for each in (output, "opencv"))
            np.testing.assert_array_equal(found, expected)


def rows(data, folder):
    for count in (10, 300, 2975):
        yield from compare(sorted(data.glob("data/full-size/*/")), folder / str(count), count)
