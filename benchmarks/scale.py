"""How a run grows with the number of images: from nothing, and with nothing to do.

    python benchmarks/scale.py OUTPUT [COUNT...]

It fuses and scores three folders of predictions for images of 64x48. No network runs, whose fixed
costs would hide the growth. The memory is that of the largest process.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

TEACHERS = ["a", "b", "c"]
CONFIG = {
    "classes": 3,
    "target": {"images": "images", "labels": "truth"},
    "teachers": {name: {"predictions": name} for name in TEACHERS},
    "fusion": {"policy": dict(zip("012", TEACHERS, strict=True))},
    "student": None,
}


def draw(folder, count):
    random = np.random.default_rng(0)
    for kind in ["images", "truth", *TEACHERS]:
        for index in range(count):
            file = folder / kind / f"{index // 1000}/{index}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            blocks = random.integers(256 if kind == "images" else 3, size=(6, 8), dtype=np.uint8)
            Image.fromarray(blocks.repeat(8, 0).repeat(8, 1)).save(file)
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))


def run(folder):
    """Seconds, and megabytes."""
    start, segfuse = time.perf_counter(), Path(sys.executable).with_name("segfuse")
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(
            [segfuse, "run", "config.yaml"], cwd=folder, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    assert not status, f"see {folder}/log"
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(output, *counts):
    for count in map(int, counts or (2975, 30_000)):
        if not (folder := Path(output) / str(count)).exists():
            draw(folder, count)
        for name in ("from nothing", "nothing to do"):
            seconds, megabytes = run(folder)
            each = 1000 * seconds / count
            print(f"{count:6} {name:14} {seconds:6.1f} s {each:5.2f} ms each {megabytes:5.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
