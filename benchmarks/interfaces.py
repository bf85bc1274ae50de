"""Time channel-wise fusion from files to files, through the command line and the workflow.

    python benchmarks/interfaces.py FOLDER

FOLDER is as for kernels.py. Its frames are repeated, each time shifted, so that no two are alike.
The baseline is a script that reads, fuses and writes with OpenCV on all cores.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from kernels import CLASSES, opencv_channel
from PIL import Image

SEGFUSE = Path(sys.executable).with_name("segfuse")


def lay_out(source: Path, folder: Path, count: int) -> list[str]:
    teachers = sorted(path.name for path in source.iterdir() if path.is_dir())
    for teacher in teachers:
        (folder / teacher).mkdir()
        maps = [np.array(Image.open(path)) for path in sorted((source / teacher).glob("*.png"))]
        for index in range(count):
            shifted = np.roll(maps[index % len(maps)], index, axis=1)
            Image.fromarray(shifted).save(folder / teacher / f"{index}.png")
    policy = {str(label): teachers[label % len(teachers)] for label in range(CLASSES)}
    (folder / "policy.json").write_text(json.dumps(policy))
    config = {
        "classes": CLASSES,
        "target": {"images": teachers[0]},  # fusion reads only the size of an image
        "teachers": {teacher: {"predictions": teacher} for teacher in teachers},
        "fusion": {"policy": policy},
        "student": None,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return teachers


def opencv_script(folder: Path, teachers: list[str]) -> None:
    def fuse(name: str) -> None:
        maps = [cv2.imread(str(folder / each / name), cv2.IMREAD_UNCHANGED) for each in teachers]
        policy = [label % len(teachers) for label in range(CLASSES)]
        cv2.imwrite(str(folder / "opencv" / name), opencv_channel(np.stack(maps), policy, 13))

    (folder / "opencv").mkdir()
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        list(pool.map(fuse, [path.name for path in (folder / teachers[0]).iterdir()]))


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def compare(source: Path, folder: Path, count: int) -> None:
    def segfuse(arguments: str) -> None:
        subprocess.run(
            [SEGFUSE, *shlex.split(arguments)], cwd=folder, check=True, capture_output=True
        )

    teachers = lay_out(source, folder, count)
    folders = shlex.join(teachers)
    baseline = seconds(opencv_script, folder, teachers)
    for title, arguments in {
        "`segfuse fuse`": f"fuse {folders} -o cli --classes {CLASSES} --policy policy.json",
        "Workflow, filling the cache": "run config.json --config 'fusion={kernel: 11}'",
        "Workflow, from the cache": "run config.json",
        "Workflow, nothing to do": "run config.json",
    }.items():
        ours = seconds(segfuse, arguments)
        print(f"| {title} | {count} | {ours:.1f} | {baseline:.2f} | {baseline / ours:.2f}x |")
    for expected in (folder / "opencv").iterdir():
        for output in ("cli", "results/labels"):
            np.testing.assert_array_equal(
                Image.open(folder / output / expected.name), Image.open(expected)
            )


def main(source: Path) -> None:
    cv2.setNumThreads(1)  # the script's threads are over images
    print("| Interface | Frames | segfuse (s) | Baseline (s) | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    for count in (10, 600):
        with TemporaryDirectory() as folder:
            compare(source, Path(folder), count)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
